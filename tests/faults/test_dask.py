"""A worker of a real Dask cluster is killed in the middle of an estimate."""

import os
import signal
import sys

import pytest
from distributed import Client

from tests.processes import free_port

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

        def estimating():
            # The warm-up, which is no estimate, is sent as `run_capped` itself.
            tasks = cluster.run_on_scheduler(
                lambda dask_scheduler: [
                    (task.processing_on.address, repr(task.run_spec))
                    for task in dask_scheduler.tasks.values()
                    if task.processing_on
                ]
            )
            print(tasks)
            return [at for at, what in tasks]

        busy = crowd.wait_for(estimating, "an estimate to start")[0]
        os.kill(workers[names[busy]].pid, signal.SIGKILL)
        trial.check(server)
        assert len(cluster.scheduler_info()["workers"]) == 1
    assert not crowd.setbacks
