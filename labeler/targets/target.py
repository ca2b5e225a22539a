"""What the guarantee needs to know of a target.

A target is met when a sum of losses, one for each exported label, is small enough. The guarantee
bounds that sum, whatever the losses mean; the target says what they are and how many it can bear.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.models.fit import Fit


@dataclass(frozen=True)
class Target(ABC):
    key: int
    """Tells a project's targets apart, in stored freezes too. `choice` says which are taken."""
    level: float
    """The share that is to be reached."""
    space: LabelSpace = field(default=ONE_CLASS, kw_only=True)

    loss_steps: ClassVar[int]
    """A bound on its loss is a multiple of one over this. With 1, every loss is 0 or 1."""
    other_levels: ClassVar[tuple[float, ...]]
    """The forecast also says what these would take."""
    search_reason: ClassVar[str]
    """Why an item with a high expected loss is asked about."""

    @property
    def label(self) -> int:
        """The class that it is about, if any."""
        return NO_LABEL

    def is_of_class(self, labels: np.ndarray) -> np.ndarray:
        """Whether each label has that class."""
        if self.label == NO_LABEL:
            return np.zeros(len(labels), bool)
        return self.space.has(labels, self.label)

    @property
    @abstractmethod
    def parameter(self) -> float:
        """The number, if any, that its losses depend on. A freeze stores it."""

    @abstractmethod
    def with_parameter(self, parameter: float) -> Self:
        """The same target, with the losses that a freeze fixed before the target changed."""

    # When it is done.

    @abstractmethod
    def losses(self, labels: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each row. One whose answer is NO_LABEL loses the most that it could."""

    @abstractmethod
    def cost_of_changing(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """The most that each row's loss can grow by when its label changes."""

    @abstractmethod
    def certain_rows(self, known: LabelArrays) -> int:
        """How many rows its share is a share of, as far as that needs no inferred label."""

    @abstractmethod
    def share(self, loss: Any, certain: Any, inferred: Any) -> Any:
        """The least share that is reached if the labels hold at most this loss.

        `inferred` counts the unanswered rows that have its `label`. All three may be arrays.
        """

    @abstractmethod
    def allowed_loss(self, rows: int) -> float:
        """The loss that always meets the target. `rows` are the certain and the inferred ones."""

    def allowance(self, settled: Labels) -> tuple[float, float] | None:
        """If its draws are uniform and meet the exact rule: the loss allowed, and more per find.

        `settled` are the labels that stood at the freeze.
        """
        return None

    def is_met(self, loss: Any, certain: Any, inferred: Any) -> Any:
        return self.share(loss, certain, inferred) >= self.level - 1e-12

    # What is asked next, and the forecast.

    @abstractmethod
    def expected_losses(self, fit: Fit, rows: np.ndarray, labels: Labels) -> np.ndarray:
        """By the model's chances, if `rows` are given these labels."""

    @abstractmethod
    def expected_allowance(
        self,
        known: LabelArrays,
        fit: Fit,
        rows: np.ndarray,
        labels: Labels,
        losses: np.ndarray,
        scaled: Callable[[np.ndarray], np.ndarray],
    ) -> float:
        """What `allowed_loss` will come to, given the unanswered rows' labels and losses.

        `scaled` is as in `ExpectedLosses`.
        """

    @abstractmethod
    def rows_to_search(self, ranked: np.ndarray, known: LabelArrays, coin: float) -> np.ndarray:
        """While the model still learns, which of these rows to ask about, best first.

        `ranked` have the highest expected losses, and `coin` is a random number below 1. With no
        rows, the strategy chooses.
        """

    # What people read.

    @abstractmethod
    def claim(self, classes: Sequence[str]) -> str:
        """What is promised. It completes "At least 95%", in the advice and the methods."""
