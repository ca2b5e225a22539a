"""A labeling set aside to be checked, with the random order in which its rows are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labeler.evidence import NO_LABEL, Labels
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

    def answers_in_order(self, answers: Labels) -> Labels:
        """Those for the start of the order, as far as the draws have come.

        A stray answer further on, such as one for a likely mistake, does not make gaps of the
        rows before it.
        """
        given = answers[self.order[: (1 + _GAPS) * np.count_nonzero(answers != NO_LABEL)]]
        return given[: np.append(0, np.cumsum(np.where(given == NO_LABEL, -1, _GAPS))).argmax()]

    def draws(self, target: Target, given: Labels) -> Draws:
        """`given` are the answers for the start of the order."""
        start = slice(len(given))
        losses = target.losses(self.labels[self.order[start]], given)
        return Draws(losses, self.weights[start], self._weight_left[start])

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
    def _weight_left(self) -> np.ndarray:
        return np.cumsum(self.weights[::-1], dtype=float)[::-1]


_STORED = [field.name for field in fields(Freeze) if field.name != "standard"]


def in_force(freezes: Sequence[Freeze], standard: int) -> list[Freeze]:
    """Those since the standard last changed, oldest first."""
    return [*takewhile(lambda one: one.standard == standard, reversed(freezes))][::-1]


def drawn_order(weights: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Places in `weights`, each drawn from those left in proportion to its own."""
    return np.argsort(random.exponential(size=len(weights)) / weights)
