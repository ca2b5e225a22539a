"""Settling an item's answers by a vote that trusts each person as far as their record does."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from labeler.sampling.evidence import UNDECIDED

RECORD_NEEDED = 10
"""Until this many of a person's answers have been checked, they weigh what anyone does."""

_ASSUMED_ACCURACY = 0.8
# The winner must be twice as likely as the runner-up; anything closer is a tie.
_WINNING_LEAD = math.log(2)
_LEAST_WEIGHT = 0.05


class Vote(NamedTuple):
    user: int
    label: int


def majority(labels: Sequence[int]) -> int | None:
    """The label that more than half of these are, if there is one."""
    return next((label for label in set(labels) if 2 * labels.count(label) > len(labels)), None)


class Records:
    """How often each person matched a gold label, or the others who answered the same item."""

    def __init__(self) -> None:
        self.checked: Counter[int] = Counter()
        self.correct: Counter[int] = Counter()

    def score(self, user: int, correct: bool) -> None:
        self.checked[user] += 1
        self.correct[user] += correct

    def score_against_each_other(self, votes: Sequence[Vote]) -> None:
        for vote in votes:
            label = majority([other.label for other in votes if other.user != vote.user])
            if label is not None:
                self.score(vote.user, vote.label == label)

    def weight(self, user: int) -> float:
        """The log-odds of being right, drawn toward the assumed accuracy while checks are few."""
        accuracy = _ASSUMED_ACCURACY
        if self.checked[user] >= RECORD_NEEDED:
            accuracy = (self.correct[user] + _ASSUMED_ACCURACY * RECORD_NEEDED) / (
                self.checked[user] + RECORD_NEEDED
            )
        return max(math.log(accuracy / (1 - accuracy)), _LEAST_WEIGHT)

    def settle(self, votes: Sequence[Vote]) -> int:
        """The winning label, or UNDECIDED."""
        if all(vote.label == votes[0].label for vote in votes):
            return votes[0].label
        totals: defaultdict[int, float] = defaultdict(float)
        for vote in votes:
            totals[vote.label] += self.weight(vote.user)
        first, second = sorted(totals, key=totals.__getitem__, reverse=True)[:2]
        return first if totals[first] - totals[second] >= _WINNING_LEAD else UNDECIDED
