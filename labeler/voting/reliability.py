"""The vote, which knows how reliable each person is on each class.

The model is Dawid and Skene's (1979). Where a person has met a class only a few times, their
record on it leans on their overall accuracy and on the mistakes that the whole team makes.
The model takes one person's word over another's only where their `Records` tell them apart.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from statistics import fmean, multimode
from typing import Any

import numpy as np

from labeler.label_space import NO_LABEL, LabelSpace, Tags
from labeler.voting.cases import Cases
from labeler.voting.records import Records
from labeler.voting.votes import RECORD_NEEDED, Vote, is_unanimous, majority

BEYOND_DOUBT = 50
"""A label that is so many times likelier than all others together needs no further answer."""

RELEARNING = 0.2
"""Reliability is learnt anew once this share of answers is new: all fits cost a few of the last."""

_ASSUMED_ACCURACY = 0.8
# How many imagined answers stand behind each assumption, until real ones outweigh them.
_FOR_ACCURACY = 10
_FOR_CLASS_RECORD = 2
_FOR_MISTAKES = 5
_FOR_CLASS_SHARE = 5
# Of two answers, the winner must be four times as likely. The margin narrows with each further
# answer, since a manager's one more opinion then adds less.
_WINNING_LEAD = math.log(4)
_LEAST_STRENGTH = 0.05
_MAX_ROUNDS = 50
_CONVERGED = 1e-3
_SPAN = 2**15  # Above any class's index.
_OF_THE_TEAM = ("mistakes", "mistaken_for")

Numbers = Any
"""One number or an array of them: learning and voting share their formulas."""


class Reliability:
    """What is known of how people answer. Given nothing, it trusts everyone alike."""

    def __init__(
        self, items: Sequence[Sequence[Vote]] = (), gold: Sequence[tuple[Vote, int]] = ()
    ) -> None:
        """Each of `items` is the votes of several people; each of `gold`, a vote and the truth."""
        self._class_count = 2
        self._rivals: dict[int, list[int]] = {}
        self._class_sizes: dict[int, float] = {}
        self._counts: dict[str, dict[int, float]] = {name: {} for name in _keys(0, 0, 0)}
        self._log_chances: dict[tuple[int, int, int], float] = {}
        self._strengths: dict[Vote, float] = {}
        self._records = Records(items, gold)
        if items or gold:
            self._learn(Cases(items, gold))

    def settle(self, votes: Sequence[Vote]) -> int:
        """The winning label, or NO_LABEL. A class that nobody gave never wins."""
        if is_unanimous(votes):
            return votes[0].label
        sides: defaultdict[int, list[int]] = defaultdict(list)
        for user, label in votes:
            sides[label].append(user)
        scores = {label: self._score(votes, label) for label in sides}
        first, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if scores[first] - scores[second] < _WINNING_LEAD / (len(votes) - 1):
            return NO_LABEL
        as_large = [label for label in sides if len(sides[label]) >= len(sides[first])]
        if all(self._tells_apart(sides, first, label) for label in as_large if label != first):
            return first
        most_given, *tied = multimode(vote.label for vote in votes)
        return NO_LABEL if tied else most_given

    def is_beyond_doubt(self, votes: Sequence[Vote]) -> bool:
        """Never on the word of fewer than two people with a record."""
        if len({user for user, _ in votes if self._has_record(user)}) < 2:
            return False
        if (label := self.settle(votes)) == NO_LABEL:
            return False
        others = {*(vote.label for vote in votes), *self._rivals.get(label, ())} - {label}
        best = self._score(votes, label)
        odds = sum(math.exp(min(self._score(votes, other) - best, 0)) for other in others)
        return bool(others) and odds * BEYOND_DOUBT <= 1

    def weight(self, user: int) -> float:
        """The log-odds that the person is right, over those of someone without a record.

        People who cannot be told apart share one record.
        """
        if not self._has_record(user):
            return 1.0
        alike = self._with_record - self._records.unlike(user)
        totals = (sum(map(self._counts[name].__getitem__, alike)) for name in ("right", "answers"))
        accuracy = _accuracy(*totals)
        odds, usual = (share / (1 - share) for share in (accuracy, _ASSUMED_ACCURACY))
        return max(math.log(odds) / math.log(usual), 0.0)

    def strength(self, vote: Vote) -> float:
        """How much likelier this vote is if its label is right than if a rival is, as a log.

        It is the mean over the people who cannot be told apart from this one. Where that is
        everyone, the label plays no part either.
        """
        if vote not in self._strengths:
            classes = vote.label, *self._rivals.get(vote.label, ())
            unlike = self._records.unlike(vote.user, classes)
            alike = [Vote(user, vote.label) for user in (self._with_record | {vote.user}) - unlike]
            self._strengths[vote] = (
                fmean(map(self._own_strength, alike)) if unlike else self._usual_strength
            )
        return self._strengths[vote]

    def _tells_apart(self, sides: Mapping[int, Sequence[int]], label: int, other: int) -> bool:
        """Whether someone who gave one label has a clearly different record from an opponent."""
        return any(
            not self._records.unlike(user, (label, other)).isdisjoint(sides[other])
            for user in sides[label]
        )

    @cached_property
    def _with_record(self) -> set[int]:
        return set(filter(self._has_record, self._counts["answers"]))

    @cached_property
    def _usual_strength(self) -> float:
        votes = [Vote(user, label) for user in self._with_record for label in self._rivals]
        return fmean(map(self._own_strength, votes or [Vote(0, 0)]))

    def _own_strength(self, vote: Vote) -> float:
        rivals = self._rivals.get(vote.label) or [vote.label + 1]
        otherwise = fmean(math.exp(self._log_chance(vote, rival)) for rival in rivals)
        return max(self._log_chance(vote, vote.label) - math.log(otherwise), _LEAST_STRENGTH)

    def _has_record(self, user: int) -> bool:
        return round(self._counts["answers"].get(user, 0)) >= RECORD_NEEDED

    def _score(self, votes: Sequence[Vote], truth: int) -> float:
        prior = math.log(self._class_sizes.get(truth, 0) + _FOR_CLASS_SHARE)
        return sum((self._log_chance(vote, truth) for vote in votes), prior)

    def _log_chance(self, vote: Vote, truth: int) -> float:
        case = vote.user, truth, vote.label
        if case not in self._log_chances:
            known = self._has_record(vote.user)
            counts = {
                name: self._counts[name].get(at, 0) if known or name in _OF_THE_TEAM else 0
                for name, at in _keys(*case).items()
            }
            self._log_chances[case] = math.log(self._chance(counts, truth == vote.label))
        return self._log_chances[case]

    def _chance(self, counts: Mapping[str, Numbers], is_right: Numbers) -> Numbers:
        """That this person gives this label to an item of this class."""
        accuracy = _accuracy(counts["right"], counts["answers"])
        share_of_mistakes = (counts["mistaken_for"] + _FOR_MISTAKES / (self._class_count - 1)) / (
            counts["mistakes"] + _FOR_MISTAKES
        )
        expected = is_right * accuracy + (1 - is_right) * (1 - accuracy) * share_of_mistakes
        return (counts["said"] + _FOR_CLASS_RECORD * expected) / (counts["met"] + _FOR_CLASS_RECORD)

    def _learn(self, cases: Cases) -> None:
        """By expectation-maximization, starting from each item's shares of the votes."""
        self._class_count, self._rivals = max(len(cases.rivals), 2), cases.rivals
        is_right = cases.truth == cases.label
        places = {
            name: np.unique(keys, return_inverse=True)
            for name, keys in _keys(cases.user, cases.truth, cases.label).items()
        }
        classes, class_of = np.unique(cases.candidate_class, return_inverse=True)
        belief = cases.shares(np.bincount(cases.candidate, is_right) + cases.candidate_is_gold)
        for _ in range(_MAX_ROUNDS):
            weights = belief[cases.candidate]
            only = {"right": weights * is_right, "mistakes": weights * ~is_right}
            totals = {
                name: np.bincount(place, only.get(name, weights))
                for name, (_, place) in places.items()
            }
            sizes = np.bincount(class_of, belief * ~cases.candidate_is_gold)
            counts = {name: totals[name][place] for name, (_, place) in places.items()}
            scores = np.bincount(cases.candidate, np.log(self._chance(counts, is_right)))
            scores += np.log(sizes + _FOR_CLASS_SHARE)[class_of]
            before, belief = belief, cases.chances(scores)
            if np.abs(belief - before).max() < _CONVERGED:
                break
        for name, (keys, _) in places.items():
            self._counts[name] = dict(zip(keys.tolist(), totals[name].tolist(), strict=True))
        self._class_sizes = dict(zip(classes.tolist(), sizes.tolist(), strict=True))


class TagReliability(Reliability):
    """Each tag of an item is a vote of its own, between 0 and 1.

    All tags share one record, so it says how often a person overlooks a tag, or adds a wrong one.
    """

    def __init__(
        self, space: Tags, items: Sequence[Sequence[Vote]], gold: Sequence[tuple[Vote, int]]
    ) -> None:
        self._space = space
        checks = (self._by_tag([vote, Vote(0, truth)]) for vote, truth in gold)
        super().__init__(
            [one for votes in items for one in self._by_tag(votes)],
            [(vote, truth.label) for pairs in checks for vote, truth in pairs],
        )

    def settle(self, votes: Sequence[Vote]) -> int:
        """NO_LABEL while any tag is tied. Where the records decide nothing, its majority does."""
        label = votes[0].label
        for tag in self._space.disputed([vote.label for vote in votes]):
            sides = _on_tag(votes, tag)
            if (side := super().settle(sides)) == NO_LABEL:
                if (most := majority([vote.label for vote in sides])) is None:
                    return NO_LABEL
                side = most
            label = label & ~(1 << tag) | side << tag
        return label

    def is_beyond_doubt(self, votes: Sequence[Vote]) -> bool:
        return all(map(super().is_beyond_doubt, self._by_tag(votes)))

    def _by_tag(self, votes: Sequence[Vote]) -> list[list[Vote]]:
        """The votes on each tag that anyone gave, and on as many that nobody did.

        With all of the latter, everyone would look perfect. With none, every "no" would look wrong.
        """
        given = self._space.classes_of(reduce(or_, (vote.label for vote in votes)))
        denials = [Vote(vote.user, 0) for vote in votes]
        return [*(_on_tag(votes, tag) for tag in given), *[denials] * max(len(given), 1)]


def reliability_of(
    space: LabelSpace, items: Sequence[Sequence[Vote]] = (), gold: Sequence[tuple[Vote, int]] = ()
) -> Reliability:
    if isinstance(space, Tags):
        return TagReliability(space, items, gold)
    return Reliability(items, gold)


def _on_tag(votes: Sequence[Vote], tag: int) -> list[Vote]:
    return [Vote(user, label >> tag & 1) for user, label in votes]


def _keys(user: Numbers, truth: Numbers, label: Numbers) -> dict[str, Numbers]:
    """Under what each count is kept, for a person who gave `label` to an item of class `truth`."""
    met = user * _SPAN + truth
    return {
        "answers": user,
        "right": user,
        "met": met,
        "said": met * _SPAN + label,
        "mistakes": truth,
        "mistaken_for": truth * _SPAN + label,
    }


def _accuracy(right: Numbers, answers: Numbers) -> Numbers:
    return (right + _FOR_ACCURACY * _ASSUMED_ACCURACY) / (answers + _FOR_ACCURACY)
