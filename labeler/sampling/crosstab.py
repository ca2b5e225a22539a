"""The one estimator: means and ratios over the pool of any function of a row's kind and answer.

A ratio r is ruled out when the total of `top - r * bottom` is shown not to be 0 (Fieller 1954).
A row with no answer is given whichever class makes that hardest, so it widens the interval.
docs/method/counting.md has the reasoning and the measured coverage.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from labeler.evidence import NO_LABEL

if TYPE_CHECKING:
    from labeler.sampling.sample import Sample

RISK = 0.05
Z = 1.959964
"""The normal quantile for that risk, on two sides."""
_HEAVY_TAILS = 0.5
"""A Bartlett correction, for a variance that rests on a few large errors."""
_UNSEEN = 3
"""So many surprises may be expected, and yet one time in twenty none comes."""
_BOLDEST = 0.9
"""The most of its capital that a bet of the confidence sequence can lose on one draw."""
_TOLERANCE = 1e-6

Test = Callable[[np.ndarray], float]
"""Of a table of values: above 0 if their total over the pool is shown to be negative."""


@dataclass(frozen=True)
class Interval:
    estimate: float | None
    """None with no draw to go by."""
    low: float
    high: float
    open_below: float = 0.0
    open_above: float = 0.0
    """How much of each side is owed to rows with no answer, and not to chance."""

    def minus(self, other: "Interval") -> "Interval":
        """For estimates from different rows, by Newcombe's (1998) square-and-add method."""
        if self.estimate is None or other.estimate is None:
            return Interval(None, self.low - other.high, self.high - other.low)
        below, above = self.open_below + other.open_above, self.open_above + other.open_below
        down = math.hypot(
            self.estimate - self.low - self.open_below,
            other.high - other.estimate - other.open_above,
        )
        up = math.hypot(
            self.high - self.estimate - self.open_above,
            other.estimate - other.low - other.open_below,
        )
        gap = self.estimate - other.estimate
        return Interval(gap, gap - below - down, gap + above + up, below, above)


class Crosstab:
    """A sample by kind of row and by class. A *table* has a value for each such pair.

    `kinds` gives each row's, from 0, or -1 to leave the row out. With None, all are of one kind.
    Making one reads the whole pool; each estimate then takes a few milliseconds.
    """

    def __init__(
        self, sample: "Sample", kinds: np.ndarray | None = None, kind_count: int | None = None
    ) -> None:
        assert not sample.space.multilabel, "Take one tag at a time, by `Sample.of_class`."
        is_whole = kinds is None and not sample.absent
        given = np.zeros(len(sample.answers), np.intp) if kinds is None else kinds.astype(np.intp)
        kinds = np.where(sample.is_present, given, -1)
        self._sample, self._steps = sample, sample.steps
        self.shape = kind_count or int(given.max(initial=0)) + 1, sample.class_count

        # Two more columns stand for "not predicted" and "not answered".
        count, unknown = self.shape[0], sample.class_count + 1
        cells = kinds * (unknown + 1) + np.where(
            sample.answers == NO_LABEL, unknown, sample.answers
        )

        def tally(some: np.ndarray) -> np.ndarray:
            counts = np.bincount(some[some >= 0], minlength=count * (unknown + 1))
            return counts.reshape(count, unknown + 1).astype(float)

        self._pool, rounds = tally(cells), len(sample.used)
        self._expected, self._closed = np.zeros((2, rounds, count, unknown + 1))
        self._squares, self._peaks = np.zeros((2, rounds, count, unknown))
        self._lightest = np.ones((rounds, count))
        width = 1 + max((one.design.likeliest.shape[1] for one in sample.used), default=0)
        self._classes = np.zeros((len(self._steps.rows), width), np.intp)
        self._chances = np.zeros(self._classes.shape)
        for at, (design, _) in enumerate(sample.used):
            predicted = design.predicted_in_all if is_whole else design.predicted(kinds, count)
            self._expected[at, :, :-1], self._squares[at] = predicted.counts, predicted.squares
            self._peaks[at], self._lightest[at] = predicted.peaks, predicted.lightest
            self._closed[at] = tally(np.append(cells[design.closed], cells[design.size :]))
            own = np.flatnonzero(self._steps.round == at)
            classes, chances = design.predictions(self._steps.rows[own])
            self._classes[own, : classes.shape[1]] = classes
            self._chances[own, : classes.shape[1]] = chances
        self._kinds = np.where(sample.counts_as_draw, given[self._steps.rows], -1)
        self._answers = np.where(sample.drawn_answers == NO_LABEL, unknown, sample.drawn_answers)

    @property
    def sizes(self) -> np.ndarray:
        """How many rows of each kind the pool has."""
        return self._pool.sum(axis=1).astype(int)

    @cached_property
    def draws(self) -> np.ndarray:
        """How many draws of each kind have an answer."""
        is_answered = (self._kinds >= 0) & (self._answers < self.shape[1])
        return np.bincount(self._kinds[is_answered], minlength=self.shape[0])

    def mean(self, table: ArrayLike, among: ArrayLike = True) -> Interval:
        """With an approximate 95% interval. `among` says which kinds to take it over."""
        is_in = np.broadcast_to(np.reshape(among, (-1, 1)), self.shape).astype(float)
        return self.ratio(np.multiply(table, is_in), is_in)

    def share(self, label: int) -> Interval:
        """Of one class, with the interval of `mean`."""
        return self.mean(np.arange(self.shape[1]) == label)

    def ratio(self, top: ArrayLike, bottom: ArrayLike) -> Interval:
        """Of two totals. `bottom` is never negative, and `top` is 0 wherever it is."""
        return self._interval(top, bottom, self._by_likelihood, self._by_likelihood)

    def anytime_share(self, label: int) -> Interval:
        """From a confidence sequence: all of them hold at once, so one may stop on their width."""
        top, bottom = self._tables(np.arange(self.shape[1]) == label, 1)
        tests = (partial(self._by_betting, self._bets(label, own)) for own in (top, bottom - top))
        return self._interval(top, bottom, *tests)

    def is_within(self, label: int, margin: float) -> bool:
        """Whether `anytime_share` reaches no further from its estimate. This is much quicker."""
        return not any(lacking > 0 for lacking, _ in self._evidence_lacking(label, margin))

    def draws_needed(self, label: int, margin: float) -> float:
        """About how many more it takes for `is_within`, were they all like the last one."""
        needed = 0.0
        for lacking, bets in self._evidence_lacking(label, margin):
            if not len(bets):
                return math.inf
            variance = self._variances(label)[-1]
            bet = min(margin / (variance + margin**2), bets[-1] * self._sample.size or math.inf)
            needed = max(needed, lacking / (bet * margin - bet**2 * variance / 2))
        return needed

    def latest_variance(self, table: ArrayLike) -> float:
        """Of the table's mean, as each of the later half of the answered draws estimated it."""
        (top,), size = self._tables(table), self._sample.size
        means = self._totals(top, False)[self._answers < self.shape[1]] / size
        return float(means[len(means) // 2 :].var()) if len(means) else 0.0

    def _evidence_lacking(self, label: int, margin: float) -> Iterator[tuple[float, np.ndarray]]:
        """For each side of the estimate: the log capital still to be won, and the bets so far."""
        top, bottom = self._tables(np.arange(self.shape[1]) == label, 1)
        if (estimate := self._estimate(top, bottom)) is None:
            yield math.inf, np.empty(0)
            return
        for sign, own in ((1, top), (-1, bottom - top)):
            table, bets = sign * (top - estimate * bottom) - margin * bottom, self._bets(label, own)
            yield 0 if self._by_answers(table) >= 0 else -self._by_betting(bets, table), bets

    def _tables(self, *tables: ArrayLike) -> list[np.ndarray]:
        return [np.broadcast_to(np.asarray(one, float), self.shape) for one in tables]

    def _interval(self, top: ArrayLike, bottom: ArrayLike, above: Test, below: Test) -> Interval:
        top, bottom = self._tables(top, bottom)
        if not (bottom[self.sizes > 0] > 0).any():
            return Interval(None, 0.0, 1.0)
        least, most = self._possible(top, bottom)
        if (estimate := self._estimate(top, bottom)) is None:
            return Interval(None, least, most)

        def reach(test: Test, sign: int) -> float:
            room = most - estimate if sign > 0 else estimate - least
            return _first_root(
                lambda by: test(sign * (top - estimate * bottom) - by * bottom), room
            )

        up, down = reach(above, 1), reach(below, -1)
        open_above, open_below = reach(self._by_estimate, 1), reach(self._by_estimate, -1)
        return Interval(
            estimate, estimate - down, estimate + up, min(open_below, down), min(open_above, up)
        )

    def _possible(self, top: np.ndarray, bottom: np.ndarray) -> tuple[float, float]:
        """The least and the greatest ratio that the answers leave open, whatever was drawn."""
        ratios = top[bottom > 0] / bottom[bottom > 0]
        return -self._greatest(-top, bottom, -ratios.max()), self._greatest(
            top, bottom, ratios.min()
        )

    def _greatest(self, top: np.ndarray, bottom: np.ndarray, ratio: float) -> float:
        """By Dinkelbach's method, which ends after a few steps. `ratio` is no greater than it."""
        answered, unknown, kinds = self._pool[:, :-2], self._pool[:, -1], np.arange(len(top))
        while True:
            counts = answered.copy()
            counts[kinds, (top - ratio * bottom).argmax(axis=1)] += unknown
            above, below = np.sum(counts * top), np.sum(counts * bottom)
            if above <= (ratio + 1e-12) * below:
                return float(ratio)
            ratio = above / below

    def _estimate(self, top: np.ndarray, bottom: np.ndarray) -> float | None:
        """A draw with no answer is taken at its prediction."""
        is_relevant = bottom.any(axis=1)
        least, most = self._possible(top, bottom)
        if not self._pool[is_relevant, -1].any():
            return most if np.sum(self._pool[:, :-2] * bottom) > 0 else None
        above, below = (
            self._totals(one, False) @ self._sample.step_weights for one in (top, bottom)
        )
        if below <= 0 or not self.draws[is_relevant].any():
            return None
        return float(np.clip(above / below, least, most))

    def _filled(self, table: np.ndarray, is_hopeful: bool = True) -> np.ndarray:
        """With the two further columns, and a last row for the rows that are left out."""
        filled = np.zeros((self.shape[0] + 1, self.shape[1] + 2))
        filled[:-1, :-2] = table
        if is_hopeful:
            filled[:-1, -1] = table.max(axis=1)
        return filled

    def _totals(self, table: np.ndarray, is_hopeful: bool = True) -> np.ndarray:
        """Each draw's estimate of the table's total. A hopeful one takes the most for no answer."""
        filled, steps = self._filled(table, is_hopeful), self._steps
        predicted = np.einsum(
            "ij,ij->i", filled[self._kinds[:, None], self._classes], self._chances
        )
        residuals = filled[self._kinds, self._answers] - predicted
        if not is_hopeful:
            residuals[self._answers > self.shape[1]] = 0
        earlier = np.cumsum(residuals) - residuals
        before = (self._before @ filled[:-1].ravel())[steps.round] + earlier - earlier[steps.first]
        return before + residuals / steps.chance

    @cached_property
    def _before(self) -> np.ndarray:
        """For each round, what the pool was thought to hold before its first draw."""
        return (self._expected + self._closed).reshape(-1, self._pool.size)

    def _shortfalls(self, table: np.ndarray) -> np.ndarray:
        """How far each prediction's value lies below the highest of its kind."""
        filled = self._filled(table)[:-1]
        return (filled[:, -1:] - filled[:, :-1]).clip(min=0)

    def _largest_surprises(self, table: np.ndarray) -> np.ndarray:
        """For each draw, the most that its residual over its chance could have been."""
        shortfalls = self._shortfalls(table)
        by_weight = ((self._peaks > 0) * shortfalls).max(axis=2) / self._lightest
        by_chance = np.einsum("rkc,kc->rk", self._peaks, shortfalls)
        return (
            np.minimum(by_weight, by_chance).max(axis=1)[self._steps.round]
            * self._steps.weight_left
        )

    def _by_answers(self, table: np.ndarray) -> float:
        return -float(np.sum(self._pool * self._filled(table)[:-1]))

    def _by_estimate(self, table: np.ndarray) -> float:
        return -float(self._totals(table) @ self._sample.step_weights)

    def _by_likelihood(self, table: np.ndarray) -> float:
        """The likelihood ratio of a Poisson count with the draws' variance and skew.

        Where the model errs both ways, that is the normal test. Until it has been seen to err at
        all, the variance says too little, so one unseen surprise is added to it, and the
        interval always reaches as far as a few.
        """
        weights, totals = self._sample.step_weights, self._totals(table)
        shortfall = -float(weights @ totals)
        surprise = self._unseen_surprise(table)
        errors = weights * (totals + shortfall)
        squares = errors**2
        if shortfall <= 0 or (variance := float(squares.sum())) < 1e-12 * shortfall**2:
            return shortfall / (_UNSEEN * surprise) - 1
        # Skew is believed as far as the errors are one-sided, since otherwise it is mostly noise.
        third = float(squares @ errors)
        size = third / variance * abs(third) / float(squares @ np.abs(errors))
        growth = max(size * shortfall / variance, -1 + 1e-9)
        bend = 2 * (growth - math.log1p(growth)) / growth**2 if abs(growth) > 1e-4 else 1
        heavy_tails = 1 + _HEAVY_TAILS * float(squares @ squares) / variance**2
        reach = Z * math.sqrt(variance * heavy_tails / bend + surprise**2)
        return shortfall / max(reach, _UNSEEN * surprise) - 1

    def _unseen_surprise(self, table: np.ndarray) -> float:
        """What one draw would add to the estimate, were some rows' answers the highest instead."""
        shortfalls, steps = self._shortfalls(table), self._steps
        added = np.einsum("rkc,kc->r", self._squares, shortfalls**2)
        room = np.einsum("rkc,kc->r", self._expected[..., :-1], shortfalls)
        sizes = (added / np.maximum(room, 1e-12))[steps.round] * steps.weight_left
        return 1 / float(np.sum(1 / np.maximum(sizes, 1e-9)[self._sample.step_weights > 0]))

    def _by_betting(self, bets: np.ndarray, table: np.ndarray) -> float:
        """The log capital of Waudby-Smith and Ramdas (2024), against its threshold."""
        risk = RISK / 2 / len(self._sample.starts)
        return float(np.log1p(-bets * self._totals(table)).sum()) + math.log(risk)

    def _bets(self, label: int, table: np.ndarray) -> np.ndarray:
        """For each draw, against too high a mean of the table, which is of the class or the rest.

        They follow from the designs alone. So a missing answer, which is taken at its worst, can
        only lower the capital below what the true answers would give.
        """
        sample, steps = self._sample, self._steps
        margins = np.array([one.design.margin for one in sample.used])[steps.round]
        best = margins / (self._variances(label) + margins**2) / max(sample.size, 1)
        expected = np.einsum("rkc,kc->r", self._expected[..., :-2], table)
        drawn = np.arange(len(margins)) - steps.first
        before = (expected + self._closed.sum(axis=(1, 2)))[steps.round] + drawn
        return np.minimum(best, _BOLDEST / np.maximum(before + self._largest_surprises(table), 1))

    def _variances(self, label: int) -> np.ndarray:
        """For each draw, the one that its design foresaw for the class's share."""
        designs = [one.design for one in self._sample.used]
        parts = np.array([one.variances[label] / one.variance for one in designs])
        return parts[self._steps.round] / self._steps.precision


def _first_root(rising: Callable[[float], float], end: float) -> float:
    """Where a rising function passes 0, kept between 0 and `end`."""
    if end <= 0 or rising(0.0) >= -1e-9:
        return 0.0
    return end if rising(end) <= 0 else float(brentq(rising, 0, end, xtol=_TOLERANCE))
