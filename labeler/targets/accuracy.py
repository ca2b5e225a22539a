"""An accuracy target: a share of all the exported labels must be right. For tags, their mean F1."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.models.fit import Fit
from labeler.targets.target import Target


@dataclass(frozen=True)
class Accuracy(Target):
    """Each label loses one minus its F1 with the answer. A wrong class loses 1."""

    ruled_out: float = 0.0
    """Under the exact rule, the least number of mistakes that it rules out. Otherwise 0."""

    loss_steps = 1
    other_levels = (0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)
    search_reason = "Its label is among the likeliest to be wrong."

    @property
    def parameter(self) -> float:
        return self.ruled_out

    def with_parameter(self, parameter: float) -> Self:
        return replace(self, ruled_out=parameter)

    def losses(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return 1 - self.space.f1(labels, answers)

    def cost_of_changing(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return self.space.most_lost(old, new)

    def certain_rows(self, known: LabelArrays) -> int:
        return known.covered

    def share(self, loss: Any, certain: Any, inferred: Any) -> Any:
        # A sealed batch may have lost all its items.
        return 1 - np.minimum(loss / np.maximum(certain, 1), 1)

    def allowed_loss(self, rows: int) -> float:
        return math.floor(round((1 - self.level) * rows, 6))

    def allowance(self, settled: Labels) -> tuple[float, float] | None:
        return (self.ruled_out - 1, 0.0) if self.ruled_out else None

    def expected_losses(self, fit: Fit, rows: np.ndarray, labels: Labels) -> np.ndarray:
        return 1 - fit.chance_of(labels, rows)

    def expected_allowance(
        self,
        known: LabelArrays,
        fit: Fit,
        rows: np.ndarray,
        labels: Labels,
        losses: np.ndarray,
        scaled: Callable[[np.ndarray], np.ndarray],
    ) -> float:
        return self.allowed_loss(known.covered)

    def rows_to_search(self, ranked: np.ndarray, known: LabelArrays, coin: float) -> np.ndarray:
        """The strategy takes imported labels as given, so their mistakes are sought here."""
        imported = ranked[known.unverified[ranked] != NO_LABEL]
        return imported if coin * len(ranked) < len(imported) else imported[:0]

    def claim(self, classes: Sequence[str]) -> str:
        return "of all the labels are what the annotators would have answered"


class MeanF1(Accuracy):
    """A set of tags can be partly right, so its losses are never rounded as counts."""

    loss_steps = 20

    def allowed_loss(self, rows: int) -> float:
        return (1 - self.level) * rows

    def claim(self, classes: Sequence[str]) -> str:
        return "of the tags match what the annotators would have answered, as the items' mean F1"
