"""An installation with one project of generated points, and annotators who know its truth."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.service.client import Client, free_port, server, wait_until_up
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.people import accounts, members, tokens
from labeler.service.projects.settings import ProjectSettings

PROJECT = "/api/v1/projects/timed"
_LABELER = [sys.executable, "-m", "labeler"]


class Annotator:
    def __init__(self, port: int, token: str, truth: np.ndarray) -> None:
        self.client, self._truth = Client(port, f"Bearer {token}"), truth
        self._query = self.client.send("POST", f"{PROJECT}/queries")
        self._answered = 0

    def round(self) -> float:
        """Seconds for one answer and the next query."""
        self._answered = self._query["id"]
        label = str(self._truth[int(self._query["item"]["id"])])
        return self._timed("PUT", "answer", {"label": label})

    def undo(self) -> float:
        """Seconds to undo the last answer, be asked for its item, and answer it again."""
        return self._timed("POST", "undo", None) + self.round()

    def _timed(self, method: str, action: str, body: Any) -> float:
        start = time.perf_counter()
        self.client.send(method, f"/api/v1/queries/{self._answered}/{action}", body)
        self._query = self.client.send("POST", f"{PROJECT}/queries")
        return time.perf_counter() - start


@dataclass(frozen=True)
class Stage:
    site: Installation
    truth: np.ndarray

    def token(self, name: str, role: str = "annotator") -> str:
        accounts.add_user(self.site, OPERATOR, name, role)
        members.add_member(self.site, OPERATOR, "timed", name)
        return tokens.create_token(self.site, OPERATOR, name)[1]

    @contextmanager
    def serving(self, *flags: str) -> Iterator[int]:
        port = free_port()
        env = {name: value for name, value in os.environ.items() if not name.startswith("LABELER_")}
        env |= {"LABELER_HOME": str(self.site.home), "LABELER_DATABASE_URL": self.site.database.url}
        with server([*_LABELER, "serve", "--port", port, *flags], env):
            wait_until_up(port, "/healthz")
            yield port


@contextmanager
def staged(points: np.ndarray, truth: np.ndarray, database: str | None = None) -> Iterator[Stage]:
    """With the default strategy and settings."""
    with (
        tempfile.TemporaryDirectory() as home,
        closing(Installation(Path(home), database)) as site,
    ):
        np.save(pool := Path(home, "pool.npy"), points)
        settings = ProjectSettings(["0", "1"], len(points), show_ids=True)
        create_project(site, OPERATOR, "timed", settings, Request("import"), {"pool": pool})
        yield Stage(site, truth)
