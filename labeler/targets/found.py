"""A recall target on what people found: a share of a class's items must be answered as such."""

from typing import Any

import numpy as np

from labeler.evidence import NO_LABEL, Labels
from labeler.targets.choice import found_key
from labeler.targets.recall import Recall


class Found(Recall):
    """Each item of the class that is not settled loses 1, whatever label it is given."""

    loss_steps = 1

    @property
    def label(self) -> int:
        return found_key(self.key)

    @property
    def parameter(self) -> float:
        """The level that a freeze's exact rule is made for."""
        return self.frozen_parameter or self.level

    def losses(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return (self.is_of_class(answers) | (answers == NO_LABEL)).astype(float)

    def cost_of_changing(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.zeros(len(old))

    def share(self, loss: Any, certain: Any, inferred: Any) -> Any:
        return np.where(loss > 0, certain / np.maximum(certain + loss, 1), 1.0)

    def allowance(self, settled: Labels) -> tuple[float, float]:
        per_find = (1 - self.parameter) / self.parameter
        return per_find * int(np.count_nonzero(self.is_of_class(settled))), per_find
