"""A small HTTP client, so that the time measured is the server's; and servers as processes."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click
import numpy as np
import psutil
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

_START_SECONDS = 900
_IDLE_SECONDS = 60
"""The server closes a connection that is idle for twice as long."""


class RefusedError(click.ClickException):
    def __init__(self, request: str, status: int, text: bytes) -> None:
        super().__init__(f"{request}: {status} {text[:300]!r}")
        self.status = status


class Client:
    def __init__(self, port: int, authorization: str = "") -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_START_SECONDS)
        self._headers = {"Authorization": authorization} if authorization else {}
        self._used_at = time.monotonic()

    def send(self, method: str, path: str, body: object = None) -> Any:
        encoded = None if body is None else json.dumps(body).encode()
        text = self.exchange(method, path, encoded, {"Content-Type": "application/json"})
        return json.loads(text) if text else None

    def submit(self, path: str, form: dict[str, str], accept: str = "text/html") -> bytes:
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": accept}
        return self.exchange("POST", path, urlencode(form).encode(), headers)

    def upload(self, path: str, file: Path) -> str:
        fields = {"file": FileStorage(BytesIO(file.read_bytes()), file.name)}
        boundary, body = encode_multipart(fields)
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
        return str(json.loads(self.exchange("POST", path, body, headers))["id"])

    def exchange(
        self, method: str, path: str, body: bytes | None = None, headers: Any = None
    ) -> bytes:
        if time.monotonic() - self._used_at > _IDLE_SECONDS:
            self._connection.close()
        self._used_at = time.monotonic()
        try:
            self._connection.request(method, path, body, self._headers | (headers or {}))
            reply = self._connection.getresponse()
            text = reply.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise ConnectionError(error) from error
        if reply.status >= 400:
            raise RefusedError(f"{method} {path}", reply.status, text)
        if cookie := reply.getheader("Set-Cookie"):
            self._headers["Cookie"] = cookie.partition(";")[0]
        return text


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def server(command: Sequence[object], env: dict[str, str], **options: Any) -> Iterator[Any]:
    words = [str(word) for word in command]
    with psutil.Popen(words, env=env, stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def cpu_seconds(*processes: psutil.Process) -> float:
    """Of all their threads, in the program and in the kernel."""
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def wait_until_up(port: int, path: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError, RefusedError):
            Client(port).exchange("GET", path)
            return
        time.sleep(0.05)
    raise click.ClickException(f"Nothing answered on port {port}.")


def milliseconds(seconds: Sequence[float], percentile: float) -> float:
    return float(np.percentile(seconds, percentile)) * 1000
