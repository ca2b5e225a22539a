"""How far people agree. No SQL: each unit is the list of labels that one item was given."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.voting.records import beyond_chance, gap_in_errors
from labeler.voting.votes import RECORD_NEEDED, majority

# A gap must be both too large for chance and large enough to matter.
_CLEAR_GAP = 0.08


@dataclass(frozen=True)
class Score:
    correct: int | float = 0
    """A set of tags that is partly right counts for its F1."""
    checked: int = 0

    @classmethod
    def of(cls, matches: Counter[bool]) -> "Score":
        correct = round(matches[True], 6)
        return cls(int(correct) if correct % 1 == 0 else correct, round(matches.total()))

    @property
    def share(self) -> float | None:
        return self.correct / self.checked if self.checked else None

    def __add__(self, other: "Score") -> "Score":
        return Score(self.correct + other.correct, self.checked + other.checked)

    def clearly_below(self, other: "Score", tests: int) -> bool:
        """This is one of so many `tests`, any of which could single someone out by chance."""
        if min(self.checked, other.checked) < RECORD_NEEDED:
            return False
        if other.correct / other.checked - self.correct / self.checked < _CLEAR_GAP:
            return False
        gap = gap_in_errors((self.correct, self.checked), (other.correct, other.checked))
        return bool(gap >= beyond_chance(tests))


class Agreement:
    """How often each person matches most of the others who answered the same item.

    Someone set aside is still compared with the others; nobody is compared with them.
    """

    def __init__(
        self,
        items: Iterable[Mapping[int, int]],
        aside: Set[int] = frozenset(),
        space: LabelSpace = ONE_CLASS,
    ) -> None:
        """Each item gives its labels by person."""
        self._aside, self._space = aside, space
        self._own: defaultdict[int, Counter[bool]] = defaultdict(Counter)
        self._involving: defaultdict[int, Counter[bool]] = defaultdict(Counter)
        self._team: Counter[bool] = Counter()
        for said in items:
            self.add(said)

    def add(self, said: Mapping[int, int]) -> None:
        counted = [user for user in said if user not in self._aside]
        for user, label in said.items():
            common = self._majority([said[other] for other in counted if other != user])
            if common is None:
                continue
            match = matching(self._space, label, common)
            self._own[user].update(match)
            if user in counted:
                self._involving[user].update(match)
                # Two people agree or differ together, which is one comparison.
                if len(counted) > 2 or user == counted[0]:
                    self._team.update(match)

    def _majority(self, labels: Sequence[int]) -> int | None:
        """With tags, those that more than half gave. None if the people are split on one."""
        if not (self._space.multilabel and labels):
            return majority(labels)
        winners = self._space.winners(labels, len(labels))
        return winners[0] if len(winners) == 1 else None

    def of(self, user: int) -> Score:
        return Score.of(self._own[user])

    def apart_from(self, user: int) -> Score:
        """The others' score, less their comparisons with this person alone.

        Those would hide a careless person, by lowering each partner's score along with their own.
        """
        return Score.of(self._team - self._involving[user])


def matching(space: LabelSpace, label: int, other: int) -> Mapping[bool, Any]:
    """One comparison, as how much of it is a match and how much is none."""
    share = float(space.f1(label, other))
    return {True: share, False: 1 - share}


def krippendorff_alpha(
    units: Iterable[Sequence[int]], space: LabelSpace = ONE_CLASS
) -> float | None:
    """None unless items with several answers hold two different labels.

    Classes are nominal. Two sets of tags are as far apart as the number of tags that only one has.
    """
    totals: Counter[int] = Counter()
    observed, answers = 0.0, 0
    for unit in units:
        if len(unit) > 1:
            counts = Counter(one for label in unit for one in space.classes_of(label))
            totals.update(counts)
            answers += len(unit)
            observed += _differing_pairs(counts, len(unit)) / (len(unit) - 1)
    expected = _differing_pairs(totals, answers)
    return 1 - (answers - 1) * observed / expected if expected else None


def _differing_pairs(counts: Counter[int], answers: int) -> int:
    """Summed over the classes: the pairs of answers of which only the first has it."""
    return sum(count * (answers - count) for count in counts.values())
