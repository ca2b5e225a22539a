"""A recall target: a share of a class's items must be exported as that class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.models.fit import Fit
from labeler.targets.target import Target
from labeler.wording import quoted

SEARCH_SHARE = 0.75
"""The share of queries that look for the class before any freeze. The rest teach the model."""


@dataclass(frozen=True)
class Recall(Target):
    """`key` is the class. Each missed item loses 1, and each false positive a little.

    With L rows labeled as the class, f of them falsely, and m items missed, the recall is
    (L − f) / (L − f + m). That reaches the target T just when m + f·(1 − T)/T ≤ L·(1 − T)/T,
    so a false positive loses (1 − T)/T.
    """

    frozen_parameter: float | None = None

    loss_steps = 20
    other_levels = (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98)
    search_reason = "May belong to a class with a recall target."

    @property
    def label(self) -> int:
        return self.key

    @property
    def parameter(self) -> float:
        """The loss of a false positive."""
        return self.frozen_parameter or min((1 - self.level) / self.level, 1.0)

    def with_parameter(self, parameter: float) -> Self:
        return replace(self, frozen_parameter=parameter)

    def losses(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        is_true = self.is_of_class(answers)
        is_missed = is_true | (answers == NO_LABEL)
        return np.where(self.is_of_class(labels), self.parameter * ~is_true, is_missed)

    def cost_of_changing(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        had, has = self.is_of_class(old), self.is_of_class(new)
        return (had != has) * (had + self.parameter * has)

    def certain_rows(self, known: LabelArrays) -> int:
        return int(np.count_nonzero(self.is_of_class(known.settled)))

    def share(self, loss: Any, certain: Any, inferred: Any) -> Any:
        """The worst case has as many missed items as the loss allows, or as many false ones."""
        most_missed = np.floor(loss + 1e-9)

        def recall(false: Any) -> Any:
            found = certain + inferred - false
            missed = np.minimum(loss - false * self.parameter, most_missed)
            return np.where(missed > 0, found / np.maximum(found + missed, 1e-12), 1.0)

        fewest, most = (
            np.clip(x / self.parameter, 0, inferred) for x in (loss - most_missed, loss)
        )
        return np.minimum(recall(fewest), recall(most))

    def allowed_loss(self, rows: int) -> float:
        return rows * (1 - self.level) / self.level

    def expected_losses(self, fit: Fit, rows: np.ndarray, labels: Labels) -> np.ndarray:
        chance = fit.chance_of_class(self.label, rows)
        return np.where(self.is_of_class(labels), self.parameter * (1 - chance), chance)

    def expected_allowance(
        self,
        known: LabelArrays,
        fit: Fit,
        rows: np.ndarray,
        labels: Labels,
        losses: np.ndarray,
        scaled: Callable[[np.ndarray], np.ndarray],
    ) -> float:
        members = np.where(self.is_of_class(labels), fit.chance_of_class(self.label, rows), losses)
        class_size = self.certain_rows(known) + scaled(members).sum()
        return float((1 - self.level) * class_size)

    def rows_to_search(self, ranked: np.ndarray, known: LabelArrays, coin: float) -> np.ndarray:
        """Until the class is first seen, the model has no idea where to look."""
        return ranked if coin < SEARCH_SHARE and self.certain_rows(known) else ranked[:0]

    def claim(self, classes: Sequence[str]) -> str:
        return f"of the {quoted(classes[self.label])} items are found"
