import json
import time
from contextlib import ExitStack, closing, suppress

import numpy as np
import psutil
import pytest
import requests
from sqlalchemy import select

import labeler
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.people import accounts, tokens
from labeler.service.projects.settings import ProjectSettings
from labeler.store.models import Job
from tests.faults.crowd import Crowd
from tests.processes import LABELER, environment, running, serving, wait_for

CLIENTS = 8
BUDGET = 150


class Trial:
    """One project on real processes, eight clients, and what must hold after any fault."""

    def __init__(self, site, folder, cleanup):
        self.site, self.folder, self.cleanup = site, folder, cleanup
        self.env = environment(site, LABELER_LANES="2")
        self.tokens = []
        for number in range(CLIENTS):
            person = accounts.add_user(site, OPERATOR, f"simulated-{number}", "manager")
            self.tokens.append(tokens.create_token(site, OPERATOR, person.name)[1])

    def create_project(self, shape=(300, 2), imported=0, **chosen):
        """Points `in` or `out` of a circle. `s2` never asks about an item twice."""
        self.points = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
        sides = np.where(np.hypot(*self.points.T[:2]) < 0.8, "in", "out")
        self.truth = {str(row): str(side) for row, side in enumerate(sides)}
        np.save(pool := self.folder / "pool.npy", self.points)
        self.imported, files = dict(list(self.truth.items())[:imported]), {"pool": pool}
        if imported:
            files["labels"] = self.folder / "labels.csv"
            lines = (f"{id_},{label}\n" for id_, label in self.imported.items())
            files["labels"].write_text("id,label\n" + "".join(lines))
        settings = ProjectSettings(
            ["out", "in"], BUDGET, **{"strategy": "s2", "show_ids": True} | chosen
        )
        request = Request("import", ReadOptions())
        create_project(self.site, OPERATOR, "disc", settings, request, files)

    def serve(self, *flags, **options):
        return self.cleanup.enter_context(serving(self.env, *flags, **options))

    def start(self, *command, **options):
        return self.cleanup.enter_context(running(command, self.env, **options))

    def worker(self, *flags, **options):
        return self.start(*LABELER, "worker", *flags, **options)

    def load(self, *servers):
        """Returns while the clients are in full swing. They leave a third of the budget."""
        addresses = [server.address for server in servers]
        crowd = Crowd(addresses, self.tokens, self.truth, "disc")
        self.crowd = self.cleanup.enter_context(closing(crowd))
        crowd.allow(BUDGET * 2 // 3)
        crowd.reach(BUDGET // 5)
        return crowd

    def get(self, server, path):
        token = {"Authorization": f"Bearer {self.tokens[0]}"}
        reply = requests.get(f"{server.address}/api/v1/projects/disc{path}", headers=token)
        assert reply.ok, reply.text
        return reply

    def claims(self):
        with self.site.database.read() as session:
            return set(session.scalars(select(Job.claim).where(Job.claim.is_not(None))))

    def check(self, server):
        """Spend the rest of the budget, and return the estimates once they have caught up."""
        self.crowd.finish()
        self._check_answers(server)
        estimates = wait_for(lambda: self._fresh_estimates(server), "the estimates to catch up")
        labels = self.imported | dict(self.crowd.acknowledged.values())
        rows = sorted(map(int, labels))
        offline = labeler.persistence(self.points[rows], [labels[str(row)] for row in rows])
        assert labeler.bottleneck(estimates["answered"]["h1"], offline.h1) < 1e-5
        assert estimates["answered"]["labels"] == estimates["completed"]["labels"] == len(labels)
        return estimates

    def _check_answers(self, server):
        acknowledged = self.crowd.acknowledged
        log = map(json.loads, self.get(server, "/exports/answers?format=jsonl").text.splitlines())
        others = "import", "freeze", "guidelines-replaced"
        answers = (line for line in log if line["event"] not in others)
        stored = sorted((line["query"], (line["id"], line["label"])) for line in answers)
        assert stored == sorted(acknowledged.items())
        project = self.get(server, "").json()
        assert project["spent"] == project["budget"] == len(acknowledged) == BUDGET
        if self.get(server, "/settings").json()["strategy"] == "s2":
            assert len({item for _, item in self.crowd.handed.values()}) == BUDGET
        assert len(self.crowd.handed) == BUDGET

    def _fresh_estimates(self, server):
        found = self.get(server, "/estimate").json()
        revisions = {found[kind] and found[kind]["revision"] for kind in ("answered", "completed")}
        return revisions == {found["revision"]} and not found["failures"] and found


@pytest.fixture
def clock():
    return time.time


@pytest.fixture
def trial(site, tmp_path):
    with ExitStack() as cleanup:
        yield Trial(site, tmp_path, cleanup)


@pytest.fixture
def outlived_by():
    """Given a process, returns a function that lists those of its descendants that still run."""

    def watch(process):
        descendants = psutil.Process(process.pid).children(recursive=True)
        assert descendants
        return lambda: list(filter(_runs, descendants))

    return watch


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
