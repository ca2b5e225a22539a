"""One run of a standing job: the project as it stood when the run began, and where results go."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import delete

from labeler.estimation.schedule import checkpoints, due_in
from labeler.sampling.evidence import Observation
from labeler.service.estimates.computations import Document, Problem
from labeler.service.installation import Installation
from labeler.service.jobs.claims import Claim
from labeler.service.project_view import view
from labeler.store.models import Project, Result
from labeler.topology.settings import TopologySettings

Compute = Callable[..., Any]
"""Calls a function of `computations` with the arguments given, here or elsewhere."""


def compute_here(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@dataclass(frozen=True)
class Run:
    site: Installation
    claim: Claim
    compute: Compute
    project: Project
    problem: Problem
    evidence: list[Observation]
    labels: dict[int, int]

    @classmethod
    def begin(cls, site: Installation, claim: Claim, compute: Compute) -> "Run":
        with view(site, claim.project_id) as seen:
            project, tally = seen.project, seen.ledger.tally
            problem = problem_of(project, seen.cache.geometry(seen.session, project))
            evidence, labels = list(tally.evidence), dict(tally.labels)
        return cls(site, claim, compute, project, problem, evidence, labels)

    def digests(self, schedule: Callable[[int], list[int]] = checkpoints) -> dict[int, str]:
        """For each checkpoint reached, a fingerprint of all that its results depend on."""
        table = np.array(self.evidence, dtype=np.int64)
        running, digests, start = hashlib.sha256(str(self.project.basis).encode()), {}, 0
        for count in due_in(self.evidence, self.problem.pool.twin, schedule):
            running.update(table[start:count].tobytes())
            digests[count], start = running.hexdigest()[:24], count
        return digests

    def stored(self, kind: str) -> Result | None:
        with self.site.database.read() as session:
            return session.get(Result, (self.project.id, kind))

    def store(self, kind: str, result: Document) -> None:
        project = self.project
        with self.site.database.write(durable=False) as session:
            self.claim.lock(session)
            # Not `merge`, which would read the old result while annotators wait.
            session.execute(delete(Result).filter_by(project_id=project.id, kind=kind))
            session.add(
                Result(
                    project_id=project.id,
                    kind=kind,
                    revision=project.revision,
                    basis=project.basis,
                    log_length=project.log_length,
                    computed_at=self.site.now(),
                    result=result,
                )
            )


def problem_of(project: Project, geometry: Any) -> Problem:
    key = (project.id, project.created_at, project.pool_version)
    topology = TopologySettings(**project.topology)
    return Problem(key, geometry, len(project.classes), topology, project.seed)
