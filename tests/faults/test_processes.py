"""Processes are killed, or told to stop, while eight clients label."""

import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from labeler.service.dispatch import drain
from tests.processes import is_healthy, wait_for

pytestmark = pytest.mark.slow


def port_of(server):
    return urlsplit(server.address).port


def freeze_during_a_job(trial, worker):
    """Stop a worker at a moment when it holds a claim, and return its claims."""

    def frozen_with_claims():
        worker.send_signal(signal.SIGSTOP)
        claims = trial.claims()
        if not claims:
            worker.send_signal(signal.SIGCONT)
        return claims

    return wait_for(frozen_with_claims, "a job to start")


def test_a_killed_server_carries_on_where_it_stopped(trial, outlived_by):
    trial.create_project()
    server = trial.serve()
    crowd = trial.load(server)
    survivors = outlived_by(server)
    server.kill()
    crowd.wait_for(lambda: crowd.setbacks["no reply"], "the clients to notice")
    wait_for(lambda: not survivors(), "the server's worker to end")
    trial.check(trial.serve(port=port_of(server)))


def test_a_killed_workers_job_is_taken_over(trial, outlived_by):
    trial.create_project(strategy="s2-guided")
    server, worker = trial.serve("--no-worker"), trial.worker()
    crowd = trial.load(server)
    claims, survivors = freeze_during_a_job(trial, worker), outlived_by(worker)
    worker.kill()
    crowd.finish()
    assert not crowd.setbacks
    wait_for(lambda: not survivors(), "the worker's children to end")
    assert claims & trial.claims()
    trial.worker()
    trial.check(server)


def test_a_server_replaces_its_own_killed_worker(trial):
    trial.create_project()
    server = trial.serve()
    crowd = trial.load(server)
    wait_for(trial.claims, "a job to start")
    (worker,) = (child for child in psutil.Process(server.pid).children() if child.children())
    worker.kill()
    trial.check(server)
    assert not crowd.setbacks


def test_sigterm_lets_a_request_finish_and_hands_jobs_back(trial, outlived_by):
    trial.create_project()
    server = trial.serve()
    crowd = trial.load(server)
    wait_for(trial.claims, "a job to start")
    survivors = outlived_by(server)
    url, token = f"{server.address}/api/v1/projects/disc/settings", trial.tokens[0]
    options = {"json": {"guidelines": "Late."}, "headers": {"Authorization": f"Bearer {token}"}}
    crowd.allow(0)
    crowd.wait_for(lambda: len(crowd.handed) == len(crowd.acknowledged), "the clients to rest")
    with ThreadPoolExecutor() as aside:
        # With the database's lock held here, the request is still under way at the signal.
        with trial.site.database.write() as session:
            session.connection()
            under_way = aside.submit(requests.patch, url, **options)
            with pytest.raises(TimeoutError):
                under_way.result(2)
            server.terminate()
            wait_for(lambda: not is_healthy(server.address), "the server to take no more")
        assert under_way.result().json()["guidelines"] == "Late."
    assert server.wait(60) == 0
    assert not trial.claims()
    wait_for(lambda: not survivors(), "the server's worker to end")
    trial.check(trial.serve(port=port_of(server)))


def test_sigterm_lets_a_slow_download_end(trial):
    trial.create_project()
    drain(trial.site)
    server = trial.serve("--no-worker")
    download = HTTPConnection("127.0.0.1", port_of(server))
    with closing(download):
        token = {"Authorization": f"Bearer {trial.tokens[0]}"}
        download.request("GET", "/api/v1/projects/disc/exports/report", headers=token)
        reply = download.getresponse()
        server.terminate()
        with suppress(subprocess.TimeoutExpired):  # a server that did not wait would end here
            server.wait(2)
        assert reply.read().rstrip().endswith(b"</html>")
    assert server.wait(60) == 0
