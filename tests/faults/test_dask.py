"""A worker of a real Dask cluster is killed in the middle of an estimate."""

import sys

import pytest
from distributed import Client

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
