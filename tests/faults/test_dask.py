"""A real Dask cluster is busy, or loses a worker in the middle of an estimate."""

import os
import sys
import time
from functools import partial

import numpy as np
import pytest
from distributed import Client

from labeler.errors import InputError
from labeler.loop.compute import Parallel, compute_each
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.worker import runners
from labeler.worker.encoding import encoding_on
from labeler.worker.executors import run_capped
from labeler.worker.settings import Caps
from tests.processes import free_port, wait_for

pytestmark = pytest.mark.slow

DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_the_cluster_finishes_a_killed_workers_estimate(trial):
    address = f"tcp://127.0.0.1:{free_port()}"
    trial.start(*DASK, "scheduler", "--host", address, *ON_LOOPBACK)
    one_process = ["--nthreads", 1, "--no-nanny", "--local-directory", trial.folder, *ON_LOOPBACK]
    workers = {
        name: trial.start(*DASK, "worker", address, "--name", name, *one_process) for name in "ab"
    }
    trial.create_project()
    with Client(address, timeout=180, set_as_default=False) as cluster:
        cluster.wait_for_workers(2, timeout=180)
        names = {at: about["name"] for at, about in cluster.scheduler_info()["workers"].items()}
        server = trial.serve("--scheduler", address)
        crowd = trial.load(server)
        # Until the first estimate, what the cluster is running may be only the warm-up.
        wait_for(lambda: trial.get(server, "/estimate").json()["answered"], "the first estimate")
        crowd.allow(len(crowd.acknowledged) + 30)
        busy = wait_for(lambda: [at for at, tasks in cluster.processing().items() if tasks], "work")
        workers[names[busy[0]]].kill()
        trial.check(server)
        assert len(cluster.scheduler_info()["workers"]) == 1
    assert not crowd.setbacks


@pytest.fixture
def cluster(trial):
    """One worker, with no nanny to replace it."""
    address = f"tcp://127.0.0.1:{free_port()}"
    trial.start(*DASK, "scheduler", "--host", address, *ON_LOOPBACK)
    one_process = ["--nthreads", 1, "--no-nanny", "--local-directory", trial.folder, *ON_LOOPBACK]
    trial.start(*DASK, "worker", address, *one_process)
    with Client(address, timeout=180, set_as_default=False) as client:
        client.wait_for_workers(1, timeout=180)
        yield address


def test_only_a_tasks_own_time_counts_against_its_cap(cluster, monkeypatch):
    monkeypatch.setattr(runners, "_EMPTY_CLUSTER_SECONDS", 0.5)
    with runners.open_runner(cluster) as runner:
        assert runner.run(partial(run_capped, Caps(), abs, -1), None) == 1
        runner.start(partial(time.sleep, 3))
        assert runner.run(partial(abs, -2), limit=1) == 2
        with pytest.raises(ZeroDivisionError):
            runner.run(partial(divmod, 1, 0), None)
        with pytest.raises(runners.LostError) as lost:
            runner.run(partial(run_capped, Caps(seconds=1), time.sleep, 600), None)
        assert lost.value.seconds_run >= 1
    with runners.open_runner(cluster) as runner, pytest.raises(InputError, match="no workers"):
        runner.run(int, None)


def test_several_threads_give_the_cluster_tasks_at_once(cluster):
    with runners.open_runner(cluster) as runner:
        compute = Parallel(lambda *call: runner.run(partial(*call), None), lambda: 3)
        assert runner.slots() == 1
        assert [*compute_each(compute, abs, ([-n] for n in range(7)))] == list(range(7))


def test_the_cluster_encodes_and_this_machine_takes_over_when_it_cannot(cluster):
    def vectors(name, load):
        texts = [(row, f"text {row}".encode(), row) for row in range(20)]
        with encoding_on(cluster):
            return cached_vectors(name, texts, 20, encoder(), 8, lambda _: None, load=load)

    def encoder():
        return lambda rows: np.array([[row, os.getpid()] for row in rows], np.float32)

    def missing():
        raise InputError("This machine lacks the model.")

    spread, alone = vectors("one", encoder), vectors("other", missing)
    assert spread[:, 0].tolist() == alone[:, 0].tolist() == list(range(20))
    assert os.getpid() not in spread[:, 1] and set(alone[:, 1]) == {os.getpid()}
    np.testing.assert_array_equal(vectors("one", missing), spread)  # They were kept here.
