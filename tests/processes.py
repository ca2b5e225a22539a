"""Running labeler's own commands as real processes, on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import requests

LABELER = [sys.executable, "-m", "labeler"]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=180):
    """The first true value of `condition()`. The limit only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return value


def environment(site, **more):
    """For a command that shares an installation with the test."""
    own = {"LABELER_HOME": str(site.home), "LABELER_DATABASE_URL": site.database.url}
    return os.environ | own | more


@contextmanager
def running(command, env, **options):
    with subprocess.Popen([str(part) for part in command], env=env, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


def is_healthy(address):
    try:
        return requests.get(f"{address}/healthz", timeout=10).ok
    except requests.RequestException:
        return False


@contextmanager
def serving(env, *flags, port=None, **options):
    """`labeler serve`, once it answers. The process has an `address`."""
    port = port or free_port()
    with running([*LABELER, "serve", "--port", port, *flags], env, **options) as server:
        server.address = f"http://127.0.0.1:{port}"
        wait_for(lambda: server.poll() is not None or is_healthy(server.address), "the server")
        assert server.poll() is None, "the server ended"
        yield server
