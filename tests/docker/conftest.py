import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DOCKER = Path(__file__).parents[2] / "docker"


@pytest.fixture(scope="session")
def compose_program():
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]):
            usage = subprocess.run([*program, "config", "--help"], capture_output=True, text=True)
            if "--format" in usage.stdout:
                return program
    pytest.skip("Docker Compose 2 or later is not installed")


@pytest.fixture
def compose(compose_program):
    """The compose file's services as Docker Compose resolves them. It needs no engine."""

    def services(**settings):
        command = [*compose_program, "--file", DOCKER / "compose.yaml", "--env-file", os.devnull]
        resolved = subprocess.run(
            [*command, "config", "--format", "json"],
            env=os.environ | {"COMPOSE_PROFILES": ""} | settings,
            capture_output=True,
            text=True,
        )
        if resolved.returncode:
            raise ValueError(resolved.stderr)
        return json.loads(resolved.stdout)["services"]

    return services


@pytest.fixture(scope="session")
def stages():
    """The Dockerfile's stages, each a list of (instruction, the rest of its line)."""
    found = []
    for line in (DOCKER / "Dockerfile").read_text().splitlines():
        if line.startswith("FROM"):
            found.append([])
        if line and not line.startswith("#"):
            found[-1].append(tuple(line.split(" ", 1)))
    return found
