"""The labels that stand, as arrays with a place for every row."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from labeler.estimation.guarantee.freeze import NONE, Labels
from labeler.sampling.evidence import Observation


@dataclass(frozen=True, eq=False)
class Known:
    answers: Labels
    """What people answered, ruled or vouched for. NONE elsewhere, and while answers are tied."""
    guesses: Labels
    """Imported labels that nobody has checked. They are exported, and may be wrong."""

    @classmethod
    def of(cls, pool_size: int, evidence: Iterable[Observation] = ()) -> "Known":
        known = cls(np.full(pool_size, NONE, np.int16), np.full(pool_size, NONE, np.int16))
        for observation in evidence:
            known.note(observation)
        return known

    def note(self, observation: Observation) -> None:
        self.answers[observation.item] = NONE if observation.guess else observation.label
        self.guesses[observation.item] = observation.label if observation.guess else NONE

    @property
    def size(self) -> int:
        return len(self.answers)

    def over(self, inferred: Labels) -> Labels:
        """The labels of an export that holds these inferred ones."""
        labels = np.where(self.guesses == NONE, inferred, self.guesses)
        return np.where(self.answers == NONE, labels, self.answers)
