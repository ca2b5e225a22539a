"""The disk under SQLite fills up: while eight clients label, or through an import."""

import errno
import io
import random
import resource
import subprocess
from base64 import b64encode
from contextlib import contextmanager, suppress

import psutil
import pytest
from sqlalchemy import text

from labeler.errors import DiskFullError
from labeler.pools.options import ReadOptions
from labeler.service.dispatch import run_claimed
from labeler.service.jobs import claims, uploads
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects.lifecycle import submit_project
from labeler.service.projects.settings import ProjectSettings
from tests.processes import LABELER, environment

pytestmark = pytest.mark.slow


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, or None for someone who may not mount one."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def database_url(small_disk):
    return small_disk and f"sqlite:///{small_disk}/labeler.db"


@contextmanager
def filled(folder):
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, pytest.raises(OSError) as refusal:
        while True:
            file.write(bytes(2**20))
    assert refusal.value.errno == errno.ENOSPC
    yield "disk is full"
    ballast.unlink()


@contextmanager
def forbidden_to_write(server):
    def limit_files(size):
        for process in [psutil.Process(server.pid), *psutil.Process(server.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    limit_files(0)
    yield "database"
    limit_files(resource.RLIM_INFINITY)


def test_a_full_disk_refuses_answers_plainly_until_there_is_room(trial, small_disk):
    trial.create_project()
    server = trial.serve()
    crowd = trial.load(server)
    crowd.wait_for(trial.claims, "a job to start")
    # A log that has grown to its usual size is used again, and takes answers on a full disk.
    trial.site.database.fetch_one(text("PRAGMA wal_checkpoint(TRUNCATE)"), {})
    with filled(small_disk) if small_disk else forbidden_to_write(server) as cause:
        crowd.allow(float("inf"))
        crowd.wait_for(lambda: crowd.setbacks.total() > 100, "the clients to be refused")
        assert trial.get(server, "").json()["spent"] == len(crowd.acknowledged)
    trial.check(server)
    assert all(cause in message for message in crowd.setbacks)


def upload_and_import(site, manager, megabytes):
    """Each row has a kilobyte that is stored, hardly compresses, and is not measured."""
    chance = random.Random(0)
    notes = (b64encode(chance.randbytes(750)).decode() for _ in range(megabytes * 1000))
    lines = (f"{row},{row % 7},{note}\n" for row, note in enumerate(notes))
    table = io.BytesIO(("x,y,note\n" + "".join(lines)).encode())
    pool = uploads.save_upload(site, manager, "large.csv", table)
    request = Request("import", ReadOptions(ignore_columns=("note",)))
    settings = ProjectSettings(["a", "b"], 10)
    job = submit_project(site, manager, "large", settings, request, {"pool": pool.id})
    (due,) = (due for due in claims.due_jobs(site) if due.id == job.id)
    run_claimed(site, claims.claim_job(site, due))
    return claims.get_job(site, manager, "large", job.id)


@pytest.fixture
def mounted(small_disk):
    return small_disk or pytest.skip("only root may mount a small disk")


def test_an_import_too_large_for_the_disk_leaves_room(site, manager, make_project, mounted):
    make_project()
    question = asking.ask(site, manager, "disc").question
    with pytest.raises(DiskFullError, match=str(mounted)):
        upload_and_import(site, manager, 60)
    assert (mounted / "labeler.db").stat().st_size < 2**20
    job = upload_and_import(site, manager, 21)
    assert job.state == "failed" and f"too full to store this: {mounted}" in job.error
    assert (mounted / "labeler.db").stat().st_size < 23 * 2**20, "only the upload is kept"
    assert answers.answer(site, manager, question.id, "in").spent == 1


def test_a_server_that_cannot_start_on_a_full_disk_names_it(site, mounted):
    env = environment(site, LABELER_HOME=str(mounted))
    with filled(mounted):
        command = [*LABELER, "serve", "--port", "0", "--no-worker"]
        ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=180)
    assert ended.returncode and str(mounted) in ended.stderr and "Traceback" not in ended.stderr
