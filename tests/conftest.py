import os
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from sqlalchemy import Dialect, create_engine
from sqlalchemy.util import LRUCache
from werkzeug.security import generate_password_hash

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.language_model import sending
from labeler.service.people import accounts, members
from labeler.service.projects.settings import ProjectSettings
from labeler.store import database
from labeler.worker.executors import yield_to_annotators
from tests.language_model import stand_in
from tests.postgres import Postgres
from tests.receiver import receiving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Tests run at the workers' priority, or one test would starve the worker of the next."""
    yield_to_annotators()


def pytest_sessionfinish(session):
    """In CI everything that a test needs is installed, so a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LABELER_TEST_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """No test may reach the installation of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("LABELER_") and not name.startswith("LABELER_TEST_"):
                patch.delenv(name)
        patch.setenv("LABELER_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("LABELER_CACHE", str(tmp_path_factory.mktemp("cache")))
        # Nor does a test need the network or a model, unless it asks for `real_models`.
        patch.setenv("LABELER_TEXT_MODEL", "words")
        patch.setenv("LABELER_PICTURE_MODEL", "pixels")
        patch.setenv("LABELER_SOUND_MODEL", "spectra")
        yield


@pytest.fixture(scope="session", autouse=True)
def _less_work():
    """Each test would compile every statement anew, and a password is slow to hash on purpose."""
    shared = {"compiled_cache": LRUCache(2_000)}
    with pytest.MonkeyPatch.context() as patch:
        # Compiled statements are kept by dialect, of which each engine has its own.
        patch.setattr(Dialect, "__eq__", lambda one, other: type(one) is type(other))
        patch.setattr(Dialect, "__hash__", lambda one: hash(type(one)))
        patch.setattr(database, "create_engine", partial(create_engine, execution_options=shared))
        quickly = partial(generate_password_hash, method="scrypt:1024:8:1")
        patch.setattr(accounts, "generate_password_hash", quickly)
        yield


@pytest.fixture
def real_models(monkeypatch):
    """The default features as users get them, which a slow test may fetch from the model hub."""
    monkeypatch.delenv("LABELER_TEXT_MODEL")
    monkeypatch.delenv("LABELER_PICTURE_MODEL")
    monkeypatch.delenv("LABELER_SOUND_MODEL")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("LABELER_TEST_DATA") or beside).absolute()
    if not folder.is_dir():
        pytest.skip("LABELER_TEST_DATA names no folder of the public data sets")
    return folder


@pytest.fixture(scope="session")
def postgres():
    with Postgres.started() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """A new, empty PostgreSQL database."""
    with postgres.database() as url:
        yield url


@pytest.fixture(scope="session")
def new_postgres(postgres, tmp_path_factory):
    """As `new_home` is for SQLite."""
    with postgres.database() as url:
        Installation(tmp_path_factory.mktemp("new"), url).close()
        yield url


class Clock:
    def __init__(self):
        self.now = 1_800_000_000.0

    def __call__(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def database_url(request):
    """SQLite, unless the test's parameter is "postgres". It has no tables, unless for `site`."""
    if getattr(request, "param", "sqlite") != "postgres":
        yield None
        return
    template = request.getfixturevalue("new_postgres") if "site" in request.fixturenames else None
    with request.getfixturevalue("postgres").database(template) as url:
        yield url


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    """Copying it is far quicker than running the migrations for each test."""
    Installation(home := tmp_path_factory.mktemp("new") / "home").close()
    return home


@pytest.fixture
def site(tmp_path, database_url, clock, new_home):
    if not database_url and not (tmp_path / "home").exists():
        shutil.copytree(new_home, tmp_path / "home")
    with closing(Installation(tmp_path / "home", database_url, clock)) as opened:
        yield opened


@pytest.fixture
def manager(site):
    return accounts.add_user(site, OPERATOR, "manager", "manager")


@pytest.fixture
def make_annotator(site):
    def make(name, *projects):
        person = accounts.add_user(site, OPERATOR, name, "annotator")
        for project in projects:
            members.add_member(site, OPERATOR, project, name)
        return person

    return make


@pytest.fixture
def make_project(site, tmp_path):
    """Points `p0`, `p1`... in a square, `in` or `out` of a circle. Returns the true class by id.

    Annotators get the ids unless a test says otherwise, so that it can look their answers up.
    """

    def make(name="disc", items=60, budget=40, **chosen):
        points = np.random.default_rng(0).uniform(-1, 1, (items, 2))
        truth = {f"p{i}": "in" if np.hypot(*p) < 0.7 else "out" for i, p in enumerate(points)}
        lines = (
            f"{id_},{x:.5f},{y:.5f},{truth[id_]}\n"
            for id_, (x, y) in zip(truth, points, strict=True)
        )
        path = tmp_path / "disc.csv"
        path.write_text("id,x,y,side\n" + "".join(lines))
        request = Request("import", ReadOptions(id_column="id"), {"truth_column": "side"})
        wanted = ProjectSettings(["out", "in"], budget, **{"show_ids": True} | chosen)
        create_project(site, OPERATOR, name, wanted, request, {"pool": path})
        return truth

    return make


@pytest.fixture
def model_server(monkeypatch):
    """A stand-in for a language model, which the operator's settings name."""
    with stand_in() as server:
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(sending, "FIRST_PAUSE", 0.001)
        yield server


@pytest.fixture
def receiver(monkeypatch):
    """A receiver of webhooks, to which the operator's settings let them go."""
    with receiving() as server:
        monkeypatch.setenv("LABELER_WEBHOOK_URLS", server.url)
        yield server
