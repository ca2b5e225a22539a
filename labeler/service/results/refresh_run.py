"""A job's run for one question: the project as it stood at the start, and where results go."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.evidence import ItemVotes, Observation
from labeler.guarantee.freeze import Freeze
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.loop.steps import Compute, Document
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.labels.class_names import described
from labeler.sampling.draws import Draws
from labeler.service import arrays
from labeler.service.answer_log.batches import batch_of
from labeler.service.answer_log.freezes import budget_of, targets_of
from labeler.service.answer_log.other_rows import StoredRows
from labeler.service.classes import guidelines_for
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.jobs.claims import Claim
from labeler.service.lineage import Lineage
from labeler.service.project_view import View, view, views
from labeler.service.results.guesses import stored_sources
from labeler.store.models import Project, Result
from labeler.voting.reliability import Reliability

logger = logging.getLogger(__name__)

CROWD, _CROWD_SECONDS = 30, 1.5
"""So many different people have answered within so many seconds."""
EFFORT_IN_A_CROWD = 0.2
"""A full fit would lack a thousand more of their answers, which are worth more than its finesse."""


def with_priors(site: Installation, project: Project, problem: Problem) -> Problem:
    """With what only a fit needs, some of it slow to get: class vectors and imported guesses."""
    vectors, sources = class_vectors(site, project), stored_sources(site, project)
    none = Lineage.of(project).none_place
    with site.database.read() as session:
        stored, prepared = Result.find(session, project.question, arrays.PREPARED), {}
        if stored and stored.result["pool_version"] == project.pool.pool_version:
            prepared = arrays.load(session, project.id, arrays.PREPARED, stored.result["version"])
    return replace(
        problem, class_vectors=vectors, guesses=sources, none_class=none, prepared=prepared
    )


@dataclass(frozen=True)
class Run:
    site: Installation
    claim: Claim
    compute: Compute
    project: Project
    problem: Problem
    """Without the priors, which only `loop` needs."""
    evidence: list[Observation]
    labels: dict[int, int]
    """Like the evidence, without the test items."""
    freezes: list[Freeze]
    votes: list[ItemVotes]
    reliability: Reliability
    budget: tuple[int, int]
    held_out: list[int]
    test_items_awaited: int
    test_labels: dict[int, int]
    """For scoring. Nothing learns from them."""
    draws: Draws
    others: StoredRows | None
    """Where the pool is sampled."""

    @classmethod
    def begin(cls, site: Installation, claim: Claim, compute: Compute) -> "Run":
        """For the question that `site` is about."""
        with view(site, claim.project_id) as seen:
            return cls._of(site, claim, compute, seen)

    @classmethod
    def begin_each(cls, site: Installation, claim: Claim, compute: Compute) -> list["Run"]:
        with views(site, claim.project_id) as each:
            return [cls._of(site, claim, compute, seen) for seen in each]

    @classmethod
    def _of(cls, site: Installation, claim: Claim, compute: Compute, seen: View) -> "Run":
        session, project, ledger, cache = seen
        site, tally = site.about(project.question.number), ledger.tally
        problem, now = cache.problem(session, project), site.now()
        if sum(abs(now - at) < _CROWD_SECONDS for at in ledger.last_answered_at.values()) >= CROWD:
            problem = replace(problem, effort=EFFORT_IN_A_CROWD)
        evidence, labels = list(tally.evidence), dict(tally.labels)
        freezes, held_out = cache.freezes(session, project), list(tally.held_out)
        voted = list(tally.item_votes), tally.reliability, budget_of(project, ledger)
        test = held_out, len(ledger.awaited_test_items()), ledger.test_labels()
        draws = cache.draws(session, project)
        for row in held_out:
            labels.pop(row, None)
        others = StoredRows(site.database, project, cache.fetched)
        return cls(
            *(site, claim, compute, project, problem, evidence, labels, freezes, *voted, *test),
            *(draws, others if problem.geometry.is_sampled else None),
        )

    @property
    def arrays_version(self) -> str:
        """For what this run stores."""
        return f"{self.claim.token}-{self.project.question.number}"

    @cached_property
    def loop(self) -> Loop:
        problem = with_priors(self.site, self.project, self.problem)
        loop = Loop(problem, self.project.strategy, self.compute, targets_of(self.project))
        loop.freezes, loop.reliability, loop.budget = self.freezes, self.reliability, self.budget
        loop.batch, loop.others = batch_of(self.project), self.others
        loop.stores_fits = self.claim.kind == kinds.FIT
        loop.hold_out([*self.held_out, *self.draws.removed])
        loop.follow(self.evidence, self.votes)
        loop.test_items_awaited, loop.draws = self.test_items_awaited, self.draws
        return loop

    def digests(self, counts: Sequence[int]) -> dict[int, str]:
        """For each of these lengths of the evidence, a fingerprint of what a snapshot depends on.

        The guesses are left out, so that a snapshot keeps those that there were when it was taken.
        So are the batches that have been added since.
        """
        digests, start = {}, 0
        inputs = self.project.inputs_version - self.project.pool.extensions
        running = hashlib.sha256(repr((inputs, class_texts(self.project))).encode())
        if sought := targets_of(self.project).sought:
            running.update(repr(sought).encode())
        if allowed := self.problem.allowed:
            running.update(repr(allowed).encode())
        if (focus := self.problem.focus) is not None:
            running.update(f"focus {focus}".encode())
        for count in counts:
            running.update(self._as_bytes(self.evidence[start:count]))
            digests[count], start = running.hexdigest()[:24], count
        return digests

    def _as_bytes(self, evidence: Sequence[Observation]) -> bytes:
        if self.problem.space.multilabel:  # A set of tags may be too wide for a machine integer.
            return "".join(map(repr, evidence)).encode()
        return np.array(evidence, dtype=np.int64).tobytes()

    def stored(self, kind: str) -> Result | None:
        with self.site.database.read() as session:
            return Result.find(session, self.project.question, kind)

    def store(self, kind: str, result: Document, as_of: Result | None = None) -> None:
        with self.site.database.write(durable=False) as session:
            self.claim.fence(session)
            self.replace(session, kind, result, as_of)

    def replace(
        self, session: Session, kind: str, result: Document, as_of: Result | None = None
    ) -> None:
        """The result reflects the project as this run found it, or as another result did."""
        reflected = as_of or self.project
        # Not `merge`, which would read the old result while annotators wait.
        session.execute(delete(Result).where(Result.of(self.project.question), Result.kind == kind))
        session.add(
            Result(
                project_id=self.project.id,
                question=self.project.question.number,
                kind=kind,
                revision=reflected.revision,
                inputs_version=reflected.inputs_version,
                log_length=reflected.log_length,
                computed_at=self.site.now(),
                result=result,
            )
        )


def class_texts(project: Project) -> tuple[str, ...]:
    """Empty unless the project measures text."""
    has_texts = kind_named(project.pool.kind).has_texts
    return described(project.question.classes, guidelines_for(project)) if has_texts else ()


def class_vectors(site: Installation, project: Project) -> np.ndarray | None:
    texts = class_texts(project)
    return _encoded(site, project.id, project.pool.pool_version, texts) if texts else None


@lru_cache(maxsize=64)
def _encoded(
    site: Installation, project_id: int, pool_version: int, texts: tuple[str, ...]
) -> np.ndarray | None:
    from labeler.pools.features.choice import text_vectors

    with site.database.read() as session:
        transform = arrays.load(session, project_id, arrays.TRANSFORM, pool_version)
    try:
        return text_vectors(transform, list(texts)) if transform else None
    except InputError as error:  # This machine lacks the encoder. The answers still give a fit.
        logger.warning("the class names are not used: %s", error, extra={"project_id": project_id})
        return None
