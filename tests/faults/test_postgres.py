"""Two web processes and a worker on PostgreSQL, while eight clients label."""

import pytest

from tests.postgres import Postgres
from tests.processes import is_healthy

pytestmark = pytest.mark.slow


@pytest.fixture
def database():
    with Postgres.started(durable=True) as server:
        yield server


@pytest.fixture
def database_url(database):
    return database.url


@pytest.fixture
def servers(trial):
    trial.create_project()
    trial.worker()
    return trial.serve("--no-worker"), trial.serve("--no-worker")


def test_one_web_process_finishes_what_a_killed_one_began(trial, servers):
    crowd = trial.load(*servers)
    servers[0].kill()
    trial.check(servers[1])
    assert crowd.setbacks.keys() == {"no reply"}


def test_every_process_outlasts_a_crash_of_the_database(trial, servers, database):
    crowd = trial.load(*servers)
    crowd.wait_for(trial.claims, "a job to start")
    crowd.allow(len(crowd.acknowledged) + 30)
    database.crash()
    try:
        crowd.wait_for(lambda: crowd.setbacks.total() > 20, "the clients to be refused")
        assert not is_healthy(servers[0].address)
    finally:
        database.start()
    trial.check(servers[0])
    assert all("database is not answering" in message for message in crowd.setbacks)
    assert all(is_healthy(server.address) for server in servers)
