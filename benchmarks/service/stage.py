"""An installation of this code or of release 2, set up through its commands and its API."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from benchmarks.service.client import Client, free_port, server, wait_until_up
from labeler.studies.shapes import two_circles

API = "/api/v1"
_HERE = Path(__file__).parents[2]

release_option = click.option(
    "--release-2",
    "release",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run release 2 from this folder, as made by `git worktree add FOLDER 7e1542d`.",
)
database_option = click.option(
    "--database", metavar="URL", help="An empty database.  [default: a new SQLite one]"
)


class Pool(NamedTuple):
    file: Path
    truth: Sequence[str]
    ignored: Sequence[str] = ()


class Server(NamedTuple):
    port: int
    process: Any


@dataclass
class Stage:
    home: Path
    database: str
    release: Path | None
    """Where release 2 is, if that is what runs."""

    @property
    def title(self) -> str:
        return "Release 2" if self.release else "This code"

    def points(self, points: np.ndarray, truth: np.ndarray) -> Pool:
        np.save(file := self.home / "pool.npy", points)
        return Pool(file, list(map(str, truth.tolist())))

    def circles(self, size: int) -> Pool:
        return self.points(*two_circles(size))

    def create(self, port: int, pool: Pool, *names: str, **settings: object) -> None:
        """With the default strategy and settings. It needs a worker, and waits for the imports."""
        manager, jobs = self.manager(port), []
        wanted = {"classes": sorted(set(pool.truth)), "budget": len(pool.truth)} | settings
        wanted |= {"reading": {"ignore_columns": pool.ignored}, "show_ids": True}
        for name in names or ["timed"]:
            project = wanted | {"name": name, "pool": manager.upload(f"{API}/uploads", pool.file)}
            jobs.append(manager.send("POST", f"{API}/projects", project)["url"])
        for address in jobs:
            while (job := manager.send("GET", address))["state"] != "done":
                if job["state"] == "failed":
                    raise click.ClickException(job["error"])
                time.sleep(0.5)

    def manager(self, port: int) -> Client:
        return Client(port, self.managers_token)

    def member(self, port: int, name: str, project: str = "timed") -> str:
        """Adds an annotator, and gives their `Authorization` header."""
        manager = self.manager(port)
        manager.send("POST", f"{API}/users", {"name": name, "role": "annotator"})
        manager.send("PUT", f"{API}/projects/{project}/members/{name}")
        return f"Bearer {manager.send('POST', f'{API}/users/{name}/tokens', {})['token']}"

    @contextmanager
    def running(self, *arguments: object, **options: Any) -> Iterator[Any]:
        command = [sys.executable, "-m", "labeler", *arguments]
        with server(command, self._env, cwd=self.home, **options) as process:
            yield process

    @contextmanager
    def serving(self, *flags: str) -> Iterator[Server]:
        port = free_port()
        with self.running("serve", "--port", port, *flags) as process:
            wait_until_up(port, "/healthz")
            yield Server(port, process)

    @cached_property
    def managers_token(self) -> str:
        self.run("user", "add", "manager", "--role", "manager")
        return f"Bearer {self.run('user', 'token', 'manager').strip()}"

    @property
    def _env(self) -> dict[str, str]:
        own = {"LABELER_HOME": str(self.home), "LABELER_DATABASE_URL": self.database}
        return os.environ | own | {"PYTHONPATH": str((self.release or _HERE).absolute())}

    def run(self, *arguments: object) -> str:
        """What this `labeler` command prints."""
        return self.python("-m", "labeler", *arguments)

    def python(self, *arguments: object) -> str:
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=self._env, cwd=self.home, capture_output=True, text=True)
        if done.returncode:
            raise click.ClickException(done.stderr[-2000:])
        return done.stdout


@contextmanager
def staged(database: str | None = None, release: Path | None = None) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as home:
        yield Stage(Path(home), database or f"sqlite:///{home}/labeler.db", release)


def texts(file: Path) -> Pool:
    """A CSV file with the columns `text` and `label`."""
    with file.open(newline="", encoding="utf-8") as lines:
        truth = [row["label"] for row in csv.DictReader(lines)]
    return Pool(file.absolute(), truth, ["label"])
