"""Random repeats show how often people agree, and so which standard their answers need.

One answer will do where two people would agree on at least the target share of the items. If they
would not, labels that match one answer each could miss the target by chance alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from labeler.voting.standard import CONSENSUS, ONE_ANSWER

PRIOR = 0.5, 2.0
"""A beta prior on the share of repeats that differ. Most teams agree on most items."""
LIKELY, UNLIKELY, RULED_OUT = 0.9, 0.25, 0.05
"""Chances that people differ too often. Between the first two, the choice is still open."""
MOST_WHILE_OPEN = 80
"""After this many repeats the likelier side is taken, since either standard then serves."""
ENOUGH_TO_WEIGH = 60
"""Under consensus, this many show how far to trust an answer against the model."""
FIRST_AT = 16
"""Before this many items are answered, a repeat would test only the person's memory."""
OPEN_RATE, WEIGHING_RATE, LOW_RATE = 1 / 3, 1 / 8, 0.03
EARLY_REPEATS = 8
"""These follow every second answer from FIRST_AT on, since an easy pool is frozen soon after."""


@dataclass(frozen=True)
class AgreementSample:
    repeats: int
    differed: float
    standard: int
    chance: float
    """That people differ on more items than the target allows to be wrong."""
    is_open: bool
    """Whether more repeats could soon change the standard."""

    @classmethod
    def of(cls, differs: Sequence[float], target: float, chosen: int | None) -> "AgreementSample":
        """`differs` says how far each repeat did, in order. `chosen` is a manager's standard."""
        repeats, differed = np.arange(len(differs) + 1), np.cumsum([0, *differs])
        chances = betaincc(PRIOR[0] + differed, PRIOR[1] + repeats - differed, 1 - target)
        needed = np.where(repeats < MOST_WHILE_OPEN, LIKELY, 0.5)
        # It never goes back to one answer, which would waste a freeze. One slip decides nothing.
        is_needed = bool(((chances >= needed) & (differed > 1)).any())
        is_doubtful = differed[-1] and chances[-1] > UNLIKELY and len(differs) < MOST_WHILE_OPEN
        return cls(
            len(differs),
            float(differed[-1]),
            chosen or (CONSENSUS if is_needed else ONE_ANSWER),
            float(chances[-1]),
            bool(is_doubtful and not is_needed and not chosen),
        )

    def is_awaited(self, answered: int) -> bool:
        """Whether a freeze should wait. Later on, all the repeats that it takes come at once."""
        return self.is_open and OPEN_RATE * answered < MOST_WHILE_OPEN

    def wanted(self, answered: int) -> int:
        """How many repeats there should be by now, with so many items answered."""
        if answered < FIRST_AT:
            return 0
        if self.is_open:
            return int(OPEN_RATE * answered)
        if self.standard != ONE_ANSWER:
            return min(int(WEIGHING_RATE * answered), ENOUGH_TO_WEIGH)
        if self.chance <= RULED_OUT:
            return 0
        return int(min(2 + (answered - FIRST_AT) / 2, EARLY_REPEATS + LOW_RATE * answered))
