"""The queries that serve the guarantee: its random draws, and searches for likely losses."""

from collections.abc import Container
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labeler.evidence import NO_LABEL, LabelArrays
from labeler.guarantee.evaluation import Bound, Guarantee, withheld
from labeler.guarantee.expected_losses import ExpectedLosses
from labeler.guarantee.freeze import Freeze
from labeler.models.fit import Fit
from labeler.strategies.strategy import GOLDEN, HUNT, RANDOM, Query
from labeler.targets.choice import Targets
from labeler.targets.target import Target
from labeler.voting.standard import ONE_ANSWER

RANKED = 2000
"""Rows listed for each target: enough to last until the next fit."""
NARROWING = 0.6
"""The bound's excess over the truth falls as the number of draws to this power."""
HOPELESS = 1.15
"""With this many times the allowed loss expected even of the newest labels, learning resumes."""
TIGHTENING = 0.3
"""The share of draws while the guarantee holds, but keeps newer labels out of the export."""

_DRAWN = "Drawn at random, to check the frozen labels."


class _Ranking(NamedTuple):
    """The unanswered rows that are expected to lose most toward one target."""

    rows: np.ndarray
    losses: np.ndarray
    rest: float
    """The loss to expect of all other rows."""
    shortfall: float
    """The loss to expect of the newest labels, divided by that allowed."""


class Checking:
    """Made for one fit, one freeze and one set of targets; `known` may go on changing."""

    def __init__(
        self, fit: Fit | None, freeze: Freeze | None, known: LabelArrays, targets: Targets
    ) -> None:
        self.fit, self.freeze, self.known, self.targets = fit, freeze, known, targets
        self._votes_then = known.votes.copy()
        self._withheld: tuple[Guarantee | None, bool] = None, False

    def propose(
        self, guarantee: Guarantee, turn: int, taken: Container[int], is_ending: bool = False
    ) -> Query | None:
        """None leaves the query to learning. `turn` counts the queries so far.

        With `is_ending`, the budget is too short to go back to learning.
        """
        coin = GOLDEN * turn % 1
        if guarantee.holds:
            return self._draw(taken) if coin < TIGHTENING and self._lags(guarantee) else None
        if self.fit is None:
            return self._draw(taken)
        unmet = [target for target in self.targets.each if not guarantee.bounds[target.key].holds]
        target = max(unmet, key=lambda target: self._rankings[target].shortfall)
        bound, ranking = guarantee.bounds[target.key], self._rankings[target]
        if is_ending and bound.draws is not None and ranking.shortfall > HOPELESS:
            return self._draw(taken)
        if bound.draws is None or ranking.shortfall > HOPELESS:
            rows = target.rows_to_search(ranking.rows, self.known, coin)
            return self._first(rows, taken, HUNT, target.search_reason)
        if self._draw_gains_more(bound, ranking, guarantee):
            return self._draw(taken)
        rows = ranking.rows[self._is_worth_asking(ranking.rows)]
        return self._first(rows, taken, HUNT, target.search_reason) or self._draw(taken)

    def in_turn(self, query: Query | None, taken: Container[int]) -> Query | None:
        """A plain strategy's query; for a random one, the freeze's next if their orders differ."""
        if query is None or query.phase != RANDOM or self.freeze is None:
            return query
        draw = self._draw(taken) if self.freeze.is_drawn[query.item :][:1].any() else None
        return draw if draw and draw.item != query.item else query

    def any_unsettled(self, taken: Container[int]) -> Query | None:
        """For when the strategy has nothing left to ask."""
        if not self.known.unsettled():
            return None
        rows, target = self.known.rows, self.targets.each[0]
        ranked = self._rankings[target].rows if self.fit else range(0)
        likely = self._first(ranked, taken, HUNT, target.search_reason)
        return likely or self._first(rows, taken, HUNT, "Its label is not settled yet.")

    def _draw(self, taken: Container[int]) -> Query | None:
        return self._first(self.freeze.order, taken, RANDOM, _DRAWN) if self.freeze else None

    def _lags(self, guarantee: Guarantee) -> bool:
        """Whether the guarantee is of older labels than an export could have."""
        if self.fit is None or len(self.fit.labels) != self.known.size:
            return False
        if guarantee.freeze is not self.freeze:
            return True
        if self._withheld[0] is not guarantee:
            rows, _ = withheld(guarantee, self.known, self.fit)
            self._withheld = guarantee, bool((self.known.answers[rows] == NO_LABEL).any())
        return self._withheld[1]

    def _is_worth_asking(self, rows: np.ndarray) -> np.ndarray:
        """A likely mistake is asked about until it is settled, or an answer bears its label out."""
        is_worth = self.known.answers[rows] == NO_LABEL
        if self.known.standard != ONE_ANSWER and self.freeze is not None:
            for at in np.flatnonzero(is_worth & (rows < len(self.freeze.labels))):
                now = self.known.votes.get(row := int(rows[at]))
                if now is self._votes_then.get(row) or not now:
                    break  # Rows are asked in order, so the later ones are untouched too.
                is_worth[at] = any(vote.label != self.freeze.labels[row] for vote in now.votes)
        return is_worth

    def _draw_gains_more(self, bound: Bound, ranking: _Ranking, guarantee: Guarantee) -> bool:
        """Whether the next draw should lower the bound more than the likeliest loss would.

        The excess shrinks by NARROWING / draws of itself with each draw, which also finds as much
        as the earlier ones did on average. Asking about a likely loss removes just that.
        """
        assert bound.draws is not None
        left = ranking.losses[self._is_worth_asking(ranking.rows)]
        if not guarantee.draws or not len(left):
            return True
        excess = bound.loss - left.sum() - ranking.rest
        found = max(bound.draws.losses.sum() - guarantee.gaps, 0)
        return bool((NARROWING * excess + found) / guarantee.draws >= left[0])

    def _first(
        self, rows: np.ndarray | range, taken: Container[int], phase: str, reason: str
    ) -> Query | None:
        item = next((row for row in self.known.unsettled_among(rows) if row not in taken), None)
        return None if item is None else Query(item, phase, reason)

    @cached_property
    def _rankings(self) -> dict[Target, _Ranking]:
        assert self.fit is not None
        expected, rankings = ExpectedLosses(self.fit, self.known, self.freeze), {}
        for target in self.targets.each:
            newest = expected.losses(target, expected.newest)
            shortfall = float(expected.scaled(newest).sum()) / max(expected.allowed(target), 0.5)
            is_checked = self.freeze and self.freeze.claim(target) and shortfall <= HOPELESS
            losses = expected.losses(target, expected.frozen) if is_checked else newest
            top = np.argpartition(-losses, max(min(RANKED, len(losses) - 1), 0))[:RANKED]
            top = top[np.argsort(-losses[top], kind="stable")]
            rest = float(expected.scaled(losses).sum() - losses[top].sum())
            rankings[target] = _Ranking(expected.rows[top], losses[top], rest, shortfall)
        return rankings
