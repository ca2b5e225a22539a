"""The same rounds in Label Studio Community, with everything that calls home turned off."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.service.client import Client, cpu_seconds, free_port, server, wait_until_up

_QUIET = {
    "LABEL_STUDIO_COLLECT_ANALYTICS": "false",
    "LABEL_STUDIO_SENTRY_DSN": "",
    "LABEL_STUDIO_FRONTEND_SENTRY_DSN": "",
    "LABEL_STUDIO_LATEST_VERSION_CHECK": "false",
    "LABEL_STUDIO_FEATURE_FLAGS_OFFLINE": "true",
}
_FORM = """<View><Text name="point" value="$point"/><Choices name="label" toName="point">
<Choice value="0"/><Choice value="1"/></Choices></View>"""
_IMPORTED_AT_ONCE = 20_000


def round_cost(program: Path, points: np.ndarray, count: int) -> float:
    """Its server's seconds of CPU for one answer and the next task."""
    with running(program) as (client, process):
        return _rounds(client, process, points, count)


@contextmanager
def running(program: Path) -> Iterator[tuple[Client, Any]]:
    port, token = free_port(), secrets.token_hex(20)
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "start", "--no-browser", "--data-dir", folder, "--log-level", "ERROR"]
        command += ["--internal-host", "127.0.0.1", "--port", str(port)]
        command += ["--username", "timed@example.org", "--password", secrets.token_hex(12)]
        command += ["--user-token", token, "--enable-legacy-api-token"]
        env = os.environ | _QUIET | {"LABEL_STUDIO_BASE_DATA_DIR": folder}
        with server(command, env, stderr=subprocess.DEVNULL) as process:
            wait_until_up(port, "/health")
            yield Client(port, f"Token {token}"), process


def _rounds(client: Client, process: Any, points: np.ndarray, count: int) -> float:
    made = client.send("POST", "/api/projects/", {"title": "timed", "label_config": _FORM})
    project = f"/api/projects/{made['id']}"
    for start in range(0, len(points), _IMPORTED_AT_ONCE):
        part = points[start : start + _IMPORTED_AT_ONCE]
        client.send("POST", f"{project}/import", [{"point": f"{x:.4f}, {y:.4f}"} for x, y in part])
    choice = {"from_name": "label", "to_name": "point", "type": "choices"}
    answer = {"result": [choice | {"value": {"choices": ["0"]}}]}
    task, processes = client.send("GET", f"{project}/next/"), [process, *process.children(True)]
    before = cpu_seconds(*processes)
    for _ in range(count):
        client.send("POST", f"/api/tasks/{task['id']}/annotations/", answer)
        task = client.send("GET", f"{project}/next/")
    return (cpu_seconds(*processes) - before) / count
