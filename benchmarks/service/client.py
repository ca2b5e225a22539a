"""A small HTTP client, so that the time measured is the server's."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import click
import numpy as np

_START_SECONDS = 900


class Client:
    def __init__(self, port: int, authorization: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)
        self._headers = {"Authorization": authorization, "Content-Type": "application/json"}

    def send(self, method: str, path: str, body: object = None) -> Any:
        encoded = None if body is None else json.dumps(body).encode()
        try:
            self._connection.request(method, path, encoded, self._headers)
            reply = self._connection.getresponse()
            text = reply.read()
        except OSError:
            self._connection.close()
            raise
        if reply.status >= 300:
            raise click.ClickException(f"{method} {path}: {reply.status} {text[:300]!r}")
        return json.loads(text) if text else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def server(command: Sequence[object], env: dict[str, str], **options: Any) -> Iterator[None]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, env=env, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


def wait_until_up(port: int, path: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            Client(port).send("GET", path)
            return
        time.sleep(0.02)
    raise click.ClickException(f"Nothing answered on port {port}.")


def milliseconds(seconds: Sequence[float], percentile: float) -> float:
    return float(np.percentile(seconds, percentile)) * 1000
