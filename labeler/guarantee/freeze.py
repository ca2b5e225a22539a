"""A labeling set aside to be checked, with the random order in which its rows are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.guarantee.bound import Draws
from labeler.label_space import loaded_labels, stored_labels
from labeler.targets.target import Target
from labeler.voting.standard import ONE_ANSWER

CONFIDENCE = 0.95
FIRST_SHARE = 0.9
"""Of the risk. Most projects freeze once.

It may never fall: stored freezes keep their risks, and later ones must still fit beside them.
"""
VOID = 0
"""The standard of a freeze that proves nothing any more. It keeps its share of the risk."""
_GAPS = 3
"""Draws are followed past this many rows with no answer for each answered one that comes after."""


def risk_of(earlier: int, first: float = FIRST_SHARE) -> float:
    """The risk that a freeze may take after so many others. All of them sum to 5%."""
    share = (1 - first) / (earlier * (earlier + 1)) if earlier else first
    return (1 - CONFIDENCE) * share


class Claim(NamedTuple):
    """A target as a freeze checks it."""

    target: Target
    """With the losses that were fixed at the freeze."""
    risk: float
    expected: np.ndarray
    """The model's expected loss for the first rows of the order. No bound uses it."""


@dataclass(frozen=True, eq=False)
class Freeze:
    """It never changes. Whoever stores one must store every one made, before using it."""

    labels: Labels
    """For every row that the pool then had."""
    order: NDArray[np.int32]
    """The rows that were not settled, copies and unchecked imports included, as they are drawn."""
    weights: NDArray[np.float32]
    """Of the rows of `order`; at least 1. Each was drawn from those left in proportion to it."""
    goals: NDArray[np.int64]
    risks: NDArray[np.float64]
    intruders: NDArray[np.float64]
    """For each target: its key, its part of the risk, and its `Target.parameter`.

    Stored freezes fix these names. The last is that of the first parameter that a target had: the
    loss for an item wrongly given the class that is sought.
    """
    foreseen: NDArray[np.float32]
    """For each target, its `Claim.expected`."""
    count: int
    """How many observations there were when it was made."""
    standard: int = ONE_ANSWER
    """The one that it checks by, or VOID. It is stored beside the arrays."""

    def claim(self, target: Target) -> Claim | None:
        """None if the target was set after the freeze."""
        if target.key not in (keys := self.goals.tolist()):
            return None
        at = keys.index(target.key)
        frozen = target.with_parameter(float(self.intruders[at]))
        return Claim(frozen, float(self.risks[at]), self.foreseen[at])

    @cached_property
    def is_drawn(self) -> NDArray[np.bool_]:
        """For each row, whether it is in `order`."""
        drawn = np.zeros(len(self.labels), bool)
        drawn[self.order] = True
        return drawn

    def may_draw(self, rows: np.ndarray) -> np.ndarray:
        """The same for these rows, which may have been added since."""
        return (rows < len(self.labels)) & self.is_drawn.take(rows, mode="clip")

    @cached_property
    def undrawn(self) -> np.ndarray:
        """The rows that the pool then had and `order` lacks, ascending."""
        return np.flatnonzero(~self.is_drawn).astype(np.int32)

    @cached_property
    def settled_labels(self) -> Labels:
        """Those of `undrawn`."""
        return self.labels[self.undrawn]

    def left_out(self, known: LabelArrays) -> np.ndarray:
        """The unsettled ones among those."""
        ends = np.array([known.rows.start, known.rows.stop], np.int32)
        rows = self.undrawn[slice(*self.undrawn.searchsorted(ends))]
        return rows[known.answers[rows] == NO_LABEL]

    def uncovered(self, known: LabelArrays) -> int:
        """How many unsettled rows it cannot draw, those that were added since included."""
        return len(self.left_out(known)) + known.unsettled(len(self.labels))

    def drawn_of_class(self, target: Target) -> int:
        """How many rows of `order` have the target's class in their frozen label."""
        if (label := target.label) not in self._class_sizes:
            has_it = target.is_of_class(self.labels) & self.is_drawn
            self._class_sizes[label] = int(np.count_nonzero(has_it))
        return self._class_sizes[label]

    def answers_in_order(self, known: LabelArrays) -> Labels:
        """Those for the start of the order, as far as the draws have come.

        A stray answer further on, such as one for a likely mistake, does not make gaps of the
        rows before it.
        """
        rows = self.order[: (1 + _GAPS) * len(known.marked)]
        given = known.checking(rows, self.labels[rows])
        return given[: np.append(0, np.cumsum(np.where(given == NO_LABEL, -1, _GAPS))).argmax()]

    def draws(self, target: Target, given: Labels) -> Draws:
        """`given` are the answers for the start of the order."""
        start = slice(len(given))
        losses = target.losses(self.labels[self.order[start]], given)
        weights = self.weights[start]
        return Draws(losses, weights, self._total_weight - weights.cumsum(dtype=float) + weights)

    def reordered(self, places: np.ndarray, weights: NDArray[np.float32]) -> "Freeze":
        """Before it is used: with `order[places]` as its order. `weights` go with the old one."""
        foreseen, count = self.foreseen, self.foreseen.shape[1]
        # Only the start of a long order has expected losses, so the rest takes their mean.
        usual = foreseen.sum(axis=1, keepdims=True) / max(count, 1)
        foreseen = np.hstack([foreseen, usual])[:, places[:count].clip(max=count)]
        return replace(self, order=self.order[places], weights=weights[places], foreseen=foreseen)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {name: np.asarray(getattr(self, name)) for name in _STORED}
        return arrays | stored_labels("labels", self.labels)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], standard: int) -> "Freeze":
        values: dict[str, Any] = {name: arrays[name] for name in _STORED}
        values |= {"labels": loaded_labels("labels", arrays), "count": int(arrays["count"])}
        return cls(**values, standard=standard)

    @cached_property
    def _total_weight(self) -> float:
        return float(self.weights.sum(dtype=float))

    @cached_property
    def _class_sizes(self) -> dict[int, int]:
        return {}


_STORED = [field.name for field in fields(Freeze) if field.name != "standard"]


def in_force(freezes: Sequence[Freeze], standard: int) -> list[Freeze]:
    """Those since the standard last changed, oldest first."""
    return [*takewhile(lambda one: one.standard == standard, reversed(freezes))][::-1]


def drawn_order(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Places in `weights`, each drawn from those left in proportion to its own."""
    return np.argsort(random.exponential(size=len(weights)) / weights)
