"""What a loop does with the rows outside a large pool's sample: join, label and search them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from labeler.by_row import held
from labeler.evidence import NO_LABEL, Evidence, LabelArrays
from labeler.graph.geometry import Block
from labeler.loop import steps
from labeler.loop.compute import Compute, compute_each
from labeler.loop.problem import Problem
from labeler.models.fit import Fit

BATCH_ROWS = 5000
"""A fit has so many rows of the batch that is being checked, or all of a smaller one."""


class OtherRows(Protocol):
    """The measures that a sampled geometry lacks."""

    @property
    def is_prepared(self) -> bool:
        """Whether every row has them by now."""

    def of_rows(self, rows: np.ndarray) -> Block | None:
        """Of those among these ascending rows that are measured so far, if any."""

    def blocks(self) -> Iterator[Block]:
        """Every measured row once."""


def joining(problem: Problem, others: OtherRows, rows: Iterable[int]) -> Problem:
    """So that a fit covers these rows too, as far as they are measured."""
    wanted = np.unique(np.fromiter(rows, np.intp))
    return replace(problem, joined=others.of_rows(wanted[~problem.geometry.holds(wanted)]))


def rows_of_batch(rows: range, seed: int) -> list[int]:
    """A fixed uniform sample of them."""
    random = np.random.default_rng([seed, *b"joined"])
    places = random.choice(len(rows), min(len(rows), BATCH_ROWS), replace=False)
    return [rows[at] for at in places.tolist()]


def with_likeliest(
    problem: Problem,
    others: OtherRows,
    evidence: Evidence,
    sought: Sequence[int],
    compute: Compute,
) -> Problem:
    """Joined also by the rows of the whole pool that are likeliest to be of a sought class."""
    if not (sieves := compute(steps.sieves, problem, evidence, sought)):
        return problem
    from labeler.models.ranking import RANKED, sift

    joined = problem.joined.rows if problem.joined else ()
    calls = ((sieves, *own) for own in _unseen(problem, others, np.asarray(joined, np.intp)))
    best, scores = list[Block](), np.empty((0, len(sieves)))
    for block, own in compute_each(compute, sift, calls):
        scores = np.concatenate([scores, own])
        kept = np.unique(np.argsort(-scores, axis=0, kind="stable")[:RANKED])
        best, scores = [Block.joined([*best, block]).take(kept)], scores[kept]
    if not (blocks := [*best, *filter(None, [problem.joined])]):
        return problem
    both = Block.joined(blocks)
    return replace(problem, joined=both.take(np.argsort(both.rows)))


def for_every_row(
    fit: Fit,
    problem: Problem,
    others: OtherRows,
    evidence: Evidence,
    known: LabelArrays,
    compute: Compute,
) -> Fit:
    """The fit with a label for each of `known.rows`. Any others get no chance of any class."""
    whole, wanted = fit.widened(), known.rows
    if len(wanted) > len(fit.rows) or not fit.covers(wanted).all():
        model = compute(steps.row_model, problem, evidence, fit)
        calls = ((model, *own) for own in _unseen(problem, others, fit.rows, wanted))
        for rows, labeled in compute_each(compute, steps.label_rows, calls):
            whole.likeliest[rows], whole.chances[rows] = labeled.likeliest, labeled.chances
            if whole.tags:
                whole.tags.put(rows, labeled.tags)
    lacking = np.flatnonzero(whole.labels == NO_LABEL)
    if np.any(known.answers[lacking] == NO_LABEL):
        raise LookupError("Some items have no features, so no label can be inferred for them.")
    whole.labels[lacking] = fit.space.commonest(held(fit.labels))[0]
    return whole


def _unseen(
    problem: Problem, others: OtherRows, seen: np.ndarray, among: range | None = None
) -> Iterator[tuple[Block, list[object]]]:
    """The blocks without the rows that are `seen`, each with its rows' guesses."""
    among = among or range(problem.geometry.size)
    for block in others.blocks():
        is_wanted = (among.start <= block.rows) & (block.rows < among.stop)
        if len(places := np.flatnonzero(is_wanted & ~np.isin(block.rows, seen))):
            own = block.take(places)
            yield own, [one.take(own.rows) for one in problem.guesses]
