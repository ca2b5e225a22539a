"""The disk under SQLite fills up while eight clients label, and is freed again."""

import errno
import resource
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def small_disk(tmp_path):
    """A file system of its own, or None for someone who may not mount one."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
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
    with filled(small_disk) if small_disk else forbidden_to_write(server) as cause:
        crowd.allow(float("inf"))
        crowd.wait_for(lambda: crowd.setbacks.total() > 100, "the clients to be refused")
        assert trial.get(server, "").json()["spent"] == len(crowd.acknowledged)
    trial.check(server)
    assert all(cause in message for message in crowd.setbacks)
