"""What to ask within one batch: what is new, then the checks, or else what teaches the model."""

from collections.abc import Container, Iterator, Set
from functools import cached_property, lru_cache

import numpy as np

from labeler.evidence import NO_LABEL, Batch, LabelArrays
from labeler.guarantee.checking import HOPELESS, Checking
from labeler.guarantee.evaluation import Guarantee, exact_rule_of
from labeler.guarantee.freeze import Freeze
from labeler.models.fit import Fit
from labeler.strategies.strategy import BISECTION, HUNT, RANDOM, Query
from labeler.targets.choice import Targets

UNLIKE_ASKED = 8
"""So many of an unlike group come first. What the model learns from them decides on the rest."""
EXPLORING_EVERY = 6
"""Where the model takes the boundary to be sharp, one query in so many looks far from it."""


def unlike_awaited(known: LabelArrays) -> int:
    """How many answers the batch's freeze waits for. Any will do, since an item may be skipped."""
    assert known.batch is not None
    answered = len(known.settled)
    return max(len(known.batch.unlike[:UNLIKE_ASKED]) - answered, 0)


@lru_cache(maxsize=4)
def _shuffled(rows: range, seed: int) -> np.ndarray:
    return rows.start + np.random.default_rng([seed, *b"batch"]).permutation(len(rows))


class BatchChecking(Checking):
    """Its `known` is the batch's. The fit may be from before the batch came."""

    def __init__(
        self, fit: Fit | None, freeze: Freeze | None, known: LabelArrays, targets: Targets
    ) -> None:
        assert known.batch is not None
        self.batch: Batch = known.batch
        is_covered = fit is not None and len(fit.labels) >= self.batch.rows.stop
        super().__init__(fit if is_covered else None, freeze, known, targets)

    def propose(
        self, guarantee: Guarantee, turn: int, taken: Container[int], is_ending: bool = False
    ) -> Query | None:
        unlike = np.array(self.batch.unlike[:UNLIKE_ASKED], np.intp)
        if query := self._first(unlike, taken, HUNT, "It is unlike the earlier items."):
            return query
        if not self._is_exact:
            return super().propose(guarantee, turn, taken, is_ending)
        target = self.targets.each[0]
        if query := self._first(self._left_out, taken, HUNT, target.search_reason):
            return query
        # A mistake that is found out of turn does not help the exact rule, but it does teach.
        is_hopeless = self.fit and self._rankings[target].shortfall > HOPELESS
        return None if is_hopeless and not is_ending else self._draw(taken)

    def to_learn(
        self, turn: int, open: Set[int], taken: Container[int], copies: np.ndarray, seed: int
    ) -> Query | None:
        """`copies` gives each row's lowest near-duplicate. One answer serves them all."""
        rows, batch = self.known.marked, self.batch.rows
        has_label = (self.known.answers[rows] >= 0) | (self.known.unverified[rows] != NO_LABEL)
        served = {*copies[rows[has_label]].tolist(), *copies[[*open, *self.known.votes]].tolist()}
        for ranked, phase, reason in self._lists(turn, seed):
            own = ranked[(ranked >= batch.start) & (ranked < batch.stop)]
            for row in self.known.unsettled_among(own):
                if copies[row] not in served and row not in taken:
                    return Query(row, phase, reason)
        return None

    def _lists(self, turn: int, seed: int) -> Iterator[tuple[np.ndarray, str, str]]:
        if fit := self.fit:
            yield fit.opening, RANDOM, "Is typical of a large group of items."
            if fit.has_sharp_boundary and not turn % EXPLORING_EVERY:
                yield fit.remote, RANDOM, "Lies in one of the largest regions with no answer yet."
            yield fit.boundary, BISECTION, "Lies where the inferred labels are least sure."
        rows = _shuffled(self.batch.rows, seed)
        if fit is None:
            yield rows, RANDOM, "Drawn at random."
        else:
            rows = rows[fit.covers(rows)]
            doubtful_first = rows[np.argsort(fit.confidence[rows], kind="stable")]
            yield doubtful_first, BISECTION, "Its inferred label is among the least sure."

    @cached_property
    def _is_exact(self) -> bool:
        claim = self.freeze and self.freeze.claim(self.targets.each[0])
        return bool(self.freeze and claim and exact_rule_of(self.freeze, *claim[:2]))

    @cached_property
    def _left_out(self) -> np.ndarray:
        """The rows that the freeze cannot draw, the most doubtful first."""
        assert self.freeze is not None
        rows = np.arange(self.batch.rows.start, self.batch.rows.stop)
        rows = rows[~self.freeze.is_drawn[rows]]
        return rows[np.argsort(self.fit.confidence[rows], kind="stable")] if self.fit else rows
