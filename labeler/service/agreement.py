"""How far people agree. No SQL: each unit is the list of labels that one item was given."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labeler.service.voting import RECORD_NEEDED

# A gap must be both too large for chance (one in 200, one-sided) and large enough to matter.
_CLEAR_Z = 2.576
_CLEAR_GAP = 0.08


@dataclass(frozen=True)
class Score:
    correct: int = 0
    checked: int = 0

    @property
    def share(self) -> float | None:
        return self.correct / self.checked if self.checked else None

    def __add__(self, other: "Score") -> "Score":
        return Score(self.correct + other.correct, self.checked + other.checked)

    def clearly_below(self, other: "Score") -> bool:
        """By the two-proportion z-test."""
        if min(self.checked, other.checked) < RECORD_NEEDED:
            return False
        gap = other.correct / other.checked - self.correct / self.checked
        pooled = (self.correct + other.correct) / (self.checked + other.checked)
        spread = math.sqrt(pooled * (1 - pooled) * (1 / self.checked + 1 / other.checked))
        return gap >= max(_CLEAR_GAP, _CLEAR_Z * spread)


def krippendorff_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """For nominal labels. None unless items with several answers hold two different labels."""
    totals: Counter[int] = Counter()
    observed = 0.0
    for unit in units:
        if len(unit) > 1:
            counts = Counter(unit)
            totals.update(counts)
            observed += _differing_pairs(counts) / (len(unit) - 1)
    expected = _differing_pairs(totals)
    return 1 - (totals.total() - 1) * observed / expected if expected else None


def _differing_pairs(counts: Counter[int]) -> int:
    return counts.total() ** 2 - sum(count**2 for count in counts.values())
