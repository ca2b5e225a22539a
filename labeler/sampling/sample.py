"""All of a project's random draws with their answers, and the weight that each draw gets.

Each draw gives an unbiased estimate of any total over the pool: the values of the rows that could
not be drawn, plus the predictions for the rest, plus the drawn row's residual divided by its
chance (Zrnic and Candès 2024). The sample's estimate is a weighted mean of those.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from labeler.evidence import NO_LABEL, Labels
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.sampling.crosstab import Crosstab
from labeler.sampling.design import Round


class Steps(NamedTuple):
    """Each has a place for every draw."""

    rows: np.ndarray
    round: np.ndarray
    first: np.ndarray
    """The place of its round's first draw."""
    weight_left: np.ndarray
    """Of the rows that it was drawn from."""
    chance: np.ndarray
    precision: np.ndarray
    """The inverse of the variance that its design foresaw, summed over the classes."""

    @classmethod
    def of(cls, rounds: Sequence[Round]) -> "Steps":
        none, first = np.empty(0, np.intp), 0
        parts = [(none, none, none, *np.empty((3, 0)))]
        for number, (design, drawn) in enumerate(rounds):
            rows = np.asarray(drawn, np.intp)
            weights = design.weights[rows].astype(float)
            left = np.maximum(design.total - np.cumsum(weights) + weights, weights)
            precision = (design.total / left) ** 2 / design.variance
            places = np.full(len(rows), number), np.full(len(rows), first)
            parts.append((rows, *places, left, weights / left, precision))
            first += len(rows)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Sample:
    answers: Labels
    """For every row, or NO_LABEL. Which of a row's answers counts must not depend on any draw."""
    class_count: int
    rounds: Sequence[Round] = ()
    """Oldest first."""
    absent: Collection[int] = frozenset()
    """The rows that are no part of the pool."""
    withdrawn: Collection[int] = frozenset()
    """Those of them that were removed after they were drawn. Others like them may remain, so they
    count as draws with no answer."""
    dropped: Collection[int] = frozenset()
    """Those whose draws get no weight."""
    space: LabelSpace = ONE_CLASS

    @property
    def size(self) -> int:
        """How many rows the pool has."""
        return len(self.answers) - len(self.absent)

    def crosstab(self, kinds: np.ndarray, kind_count: int | None = None) -> Crosstab:
        """As `Crosstab`. `kind_count` is needed only where the last kinds may have no row."""
        return Crosstab(self, kinds, kind_count)

    @cached_property
    def whole(self) -> Crosstab:
        return Crosstab(self)

    def of_class(self, label: int) -> "tuple[Sample, int]":
        """A sample with one class for each row, and this class's place in it.

        For a tag, that has the class 1 for the rows with the tag, and 0 for the rest.
        """
        if not self.space.multilabel:
            return self, label
        rounds = [Round(design.of_tag(label), rows) for design, rows in self.rounds]
        return self._recoded(self.space.has(self.answers[self._answered], label), 2, rounds), 1

    def each_class(self) -> "Iterator[tuple[Sample, int]]":
        return map(self.of_class, range(self.class_count))

    def of_values(self, values: np.ndarray, ends: Sequence[float]) -> "tuple[Sample, np.ndarray]":
        """For a number that each row's answer gives it: a sample whose classes are those numbers.

        They are returned too. `ends` are the least and the most that a row with no answer may get.
        """
        levels = np.union1d(values := values[self._answered], ends)
        rounds = [Round(design.unpredicted(len(levels)), rows) for design, rows in self.rounds]
        return self._recoded(np.searchsorted(levels, values), len(levels), rounds), levels

    def _recoded(self, classes: np.ndarray, count: int, rounds: Sequence[Round]) -> "Sample":
        """`classes` are those of the answered rows."""
        answers = ONE_CLASS.full(len(self.answers))
        answers[self._answered] = classes
        return replace(self, answers=answers, class_count=count, rounds=rounds, space=ONE_CLASS)

    def without(self, rows: Collection[int]) -> "Sample":
        """Of the rest of the pool, as if the draws of these rows had not been made."""
        gone = {int(row) for row in rows}
        return replace(self, absent={*self.absent, *gone}, dropped={*self.dropped, *gone})

    @cached_property
    def is_present(self) -> np.ndarray:
        return ~_mask(self.absent, len(self.answers))

    @cached_property
    def starts(self) -> list[int]:
        """The rounds that an estimate may start from: the first, and any after the pool changed."""
        pairs = enumerate(pairwise(one.design for one in self.rounds), start=1)
        return [0] + [
            at
            for at, (old, new) in pairs
            if (old.size, old.present) != (new.size, new.present) or new.weights[old.closed].any()
        ]

    @cached_property
    def used(self) -> Sequence[Round]:
        """The rounds that estimates go by. The answers of earlier ones still count for their rows.

        Rows that earlier draws could not reach, or that were withdrawn, widen the interval for as
        long as those are used. The start is the one that promises the narrowest, and no answer's
        class has a say in that.
        """
        choices = [[one for one in self.rounds[at:] if len(one.rows)] for at in self.starts]
        return min(choices, key=self._foreseen_width) if len(choices) > 1 else choices[0]

    @cached_property
    def steps(self) -> Steps:
        return Steps.of(self.used)

    @cached_property
    def step_weights(self) -> np.ndarray:
        """They sum to 1, if any draw has weight."""
        weights = self.steps.precision * self._is_kept
        return weights / (weights.sum() or 1)

    @cached_property
    def counts_as_draw(self) -> np.ndarray:
        """For each step, whether its row says something of the pool, or would with an answer."""
        is_withdrawn = _mask(self.withdrawn, len(self.answers))
        return (self.is_present | is_withdrawn)[self.steps.rows] & self._is_kept

    @cached_property
    def drawn_answers(self) -> np.ndarray:
        rows = self.steps.rows
        return np.where(self.is_present[rows], self.answers[rows], NO_LABEL)

    @property
    def draws(self) -> int:
        """How many have an answer."""
        return int(np.count_nonzero(self.counts_as_draw & (self.drawn_answers != NO_LABEL)))

    @property
    def gaps(self) -> int:
        """How many have none."""
        return int(np.count_nonzero(self.counts_as_draw)) - self.draws

    def latest_variances(self) -> np.ndarray:
        """For each class, that of its share as each of the later half of the draws estimated it."""
        each = self.each_class()
        return np.array(
            [own.whole.latest_variance(np.arange(own.class_count) == at) for own, at in each]
        )

    def row_weights(self) -> np.ndarray:
        """The sum of these times any value of a row is unbiased for the pool's total of it.

        They are the LURE weights of Farquhar, Gal and Rainforth (2021), scaled to a total. Each
        draw's share in them is fixed by its place alone, which makes that exact.
        """
        size, steps = len(self.answers), self.steps
        if not np.any(self.is_present & (self.answers == NO_LABEL)):
            return self.is_present.astype(float)
        if not len(steps.rows):
            return np.zeros(size)
        first = self.used[0].design
        left = np.maximum(first.size - len(first.closed) - np.arange(len(steps.rows)), 2)
        shares = 1 / (left * (left - 1.0))
        shares /= shares.sum()
        weights, by_round = np.zeros(size), np.bincount(steps.round, shares)
        for (design, _), share in zip(self.used, by_round, strict=True):
            weights[design.closed] += share
            weights[design.size :] += share
        later_in_round = np.cumsum(by_round)[steps.round] - np.cumsum(shares)
        np.add.at(weights, steps.rows, shares / steps.chance + later_in_round.clip(min=0))
        return weights * self.is_present

    @cached_property
    def _answered(self) -> np.ndarray:
        return np.flatnonzero(self.answers != NO_LABEL)

    @cached_property
    def _is_kept(self) -> np.ndarray:
        return ~_mask(self.dropped, len(self.answers))[self.steps.rows]

    def _foreseen_width(self, rounds: Sequence[Round]) -> float:
        if not rounds:
            return np.inf
        steps, is_unknown = Steps.of(rounds), self.is_present & (self.answers == NO_LABEL)
        missed = np.array([len(one.design.out_of_reach(is_unknown)) for one in rounds])
        lost = _mask(self.withdrawn, len(self.answers))[steps.rows] / steps.chance
        unknown = np.average(missed[steps.round] + lost, weights=steps.precision) / self.size
        return float(unknown + 3 / np.sqrt(steps.precision.sum()) + 3 / len(steps.rows))


def _mask(rows: Collection[int], size: int) -> np.ndarray:
    mask = np.zeros(size, bool)
    mask[list(rows)] = True
    return mask
