"""A project's random draws of every kind, gathered into one sample."""

from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from labeler.evidence import NO_LABEL, Evidence, LabelArrays, Labels
from labeler.guarantee.freeze import Freeze
from labeler.label_space import LabelSpace
from labeler.sampling.design import Design, Round
from labeler.sampling.sample import Sample
from labeler.seeds import shuffle
from labeler.targets.choice import DEFAULT_TARGET_MARGIN

_ANSWERED_PER_GAP = 4
"""No log says how far a freeze's or a strategy's draws have come. They are taken to go on past a
row with no answer wherever so many later rows have one."""
_LEAST_LOSS = 0.01
_SCANNED = 512


@lru_cache(maxsize=4)
def first_design(size: int, class_count: int) -> Design:
    """Until there is a model, the draws are uniform."""
    return Design.uniform(size, class_count, DEFAULT_TARGET_MARGIN)


@dataclass(frozen=True)
class Draws:
    """What a sample needs beside the answers and the freezes."""

    rounds: Sequence[Round] = ()
    """Those of a goal that draws every query, oldest first. The last one's design is in force."""
    test_rows: Sequence[int] = ()
    """The test items that were drawn from the first `test_pool` rows, in their order."""
    test_pool: int = 0
    test_labels: Mapping[int, int] = field(default_factory=dict)
    removed: Collection[int] = ()
    withdrawn: Collection[int] = ()
    """As in `Sample`."""

    def begun(self, size: int, class_count: int) -> "Draws":
        return self if self.rounds else self.with_design(first_design(size, class_count))

    def with_design(self, design: Design) -> "Draws":
        return replace(self, rounds=[*self.rounds, Round(design, ())])

    def with_rows(self, rows: Sequence[int]) -> "Draws":
        *earlier, (design, drawn) = self.rounds
        return replace(self, rounds=[*earlier, Round(design, [*drawn, *rows])])

    @property
    def rows(self) -> np.ndarray:
        """All that the rounds drew, in their order."""
        each = [np.asarray(one.rows, np.intp) for one in self.rounds]
        return np.concatenate([np.empty(0, np.intp), *each])

    def is_open(self, known: LabelArrays) -> np.ndarray:
        """For every row, whether a new design is to draw from it."""
        is_open = known.answers == NO_LABEL
        is_open[self.rows] = False
        return is_open

    def next_rows(self, seed: int, known: LabelArrays, taken: Container[int]) -> list[int]:
        """The next draws, up to the first that can be asked now. None of them may be left out."""
        design, drawn = self.rounds[-1]
        order, made, rows = design.order(seed, len(self.rounds) - 1), set(drawn), []
        for start in range(0, len(order), _SCANNED):
            for row in (row for row in order[start : start + _SCANNED].tolist() if row not in made):
                rows.append(row)
                if known.answers[row] == NO_LABEL and row not in taken:
                    return rows
        return []

    def sample(
        self,
        known: LabelArrays,
        class_count: int,
        freezes: Sequence[Freeze],
        evidence: Evidence,
        seed: int,
    ) -> Sample:
        """Later answers leave it alone."""
        answers, removed = self._answers(known), np.fromiter(self.removed, np.intp)
        is_done = answers != NO_LABEL
        is_done[removed] = True
        others = self._other_rounds(is_done, class_count, known.space, freezes, evidence, seed)
        rounds = [*others, *self.rounds]
        for at, (design, rows) in enumerate(rounds):
            if len(removed) and not design.count:
                present = design.size - int(np.count_nonzero(removed < design.size))
                rounds[at] = Round(replace(design, present=present), rows)
        rounds.sort(key=lambda one: one.design.size)
        return Sample(answers, class_count, rounds, self.removed, self.withdrawn, space=known.space)

    def _answers(self, known: LabelArrays) -> Labels:
        """Only drawn rows get a manager's second look, so answers that had settled a row stand."""
        answers = np.maximum(known.answers, NO_LABEL)
        for row, blind in known.overruled.items():
            if right := known.space.winners(blind, known.standard):
                answers[row] = right[0]
        answers[list(self.test_labels)] = list(self.test_labels.values())
        return answers

    def _other_rounds(
        self,
        is_done: np.ndarray,
        class_count: int,
        space: LabelSpace,
        freezes: Sequence[Freeze],
        evidence: Evidence,
        seed: int,
    ) -> Iterator[Round]:
        """The test set, the strategy's uniform draws, and each freeze's checks."""
        if len(rows := _reached(np.array(self.test_rows, np.intp), is_done, is_done)):
            yield Round(Design.uniform(self.test_pool, class_count), rows.tolist())
        places = None
        if uniform := [one.item for one in evidence if one.uniform_draw]:
            order, places = shuffle(len(is_done), seed, 0)
            if len(rows := _reached(order, np.isin(np.arange(len(order)), uniform), is_done)):
                yield Round(Design.uniform(len(order), class_count), rows.tolist())
        for freeze in freezes:
            # Under a strategy that makes its own draws, a freeze only goes on with their order.
            is_shared = places is not None and bool(np.all(np.diff(places[freeze.order[:20]]) > 0))
            if not is_shared and len(rows := _reached(freeze.order, is_done, is_done)):
                yield Round(_design_of(freeze, class_count, space), rows.tolist())


def _reached(order: np.ndarray, is_draw: np.ndarray, is_done: np.ndarray) -> np.ndarray:
    """The start of the order that was asked, and the row after it, which may have been skipped."""
    gains = np.where(is_done[order], is_draw[order], -_ANSWERED_PER_GAP)
    length = int(np.append(0, np.cumsum(gains)).argmax())
    return order[: length + 1 if length else 0]


def _design_of(freeze: Freeze, class_count: int, space: LabelSpace) -> Design:
    """The frozen labels are its predictions, and the losses that it foresaw give its variance."""
    size, weights = len(freeze.labels), np.zeros(len(freeze.labels), np.float32)
    weights[freeze.order] = freeze.weights
    inverses = freeze.weights.sum(dtype=float) / freeze.weights / size
    foreseen = freeze.foreseen.max(axis=0)[: max(len(inverses) // 10, 1)]
    seen = foreseen @ inverses[: len(foreseen)] ** 2 / max(len(foreseen), 1)
    variance = float(seen + _LEAST_LOSS * inverses.sum() / size)
    classes = space.listed(freeze.labels)
    predictions = classes, (classes != NO_LABEL).astype(np.float16)
    return Design(weights, *predictions, 2 * variance, np.full(class_count, variance), size)
