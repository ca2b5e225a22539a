"""The answers of a simulation or a notebook, which have no log to replay."""

from collections.abc import Hashable

from labeler.evidence import NO_LABEL, ItemVotes, Observation
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.loop.loop import Loop
from labeler.voting.reliability import RELEARNING, reliability_of
from labeler.voting.votes import RECORD_NEEDED, Vote, people_in


class AnswerBook:
    """Turns answers into the two lists that `Loop.follow` takes."""

    def __init__(self, space: LabelSpace = ONE_CLASS) -> None:
        self._space = space
        self.evidence: list[Observation] = []
        self.votes: list[ItemVotes] = []
        self.reliability = reliability_of(space)
        self._latest: dict[int, ItemVotes] = {}
        self._labels: dict[int, int] = {}
        self._people: dict[Hashable, int] = {}
        self._compared = self._learnt_from = 0

    def show_to(self, loop: Loop) -> None:
        loop.reliability = self.reliability
        loop.follow(self.evidence, self.votes)

    def has_answered(self, item: int, person: Hashable = None) -> bool:
        """With no `person`, whether anyone has. A ruling speaks for everyone."""
        if (given := self._latest.get(item)) is None:
            return False
        users = [vote.user for vote in given.votes]
        return person is None or not users or self._people.get(person) in users

    def answer(
        self,
        item: int,
        label: int,
        person: Hashable = None,
        uniform_draw: bool = False,
        free: bool = False,
    ) -> None:
        """With no `person`, the answer counts as a new person's."""
        user = self._people.setdefault(object() if person is None else person, len(self._people))
        before = self._latest.get(item, ItemVotes(item))
        is_repeat = uniform_draw and bool(before.votes)
        votes, repeat = (*before.votes, Vote(user, label)), label if is_repeat else before.repeat
        self._note(ItemVotes(item, votes, (*before.blind, label), repeat))
        if before.votes and person is not None:
            self._learn_if_due()
        standing = self.reliability.settle(votes)
        # A repeat that confirms a label has nothing to teach a model.
        if not (is_repeat and label == standing == self._labels[item]):
            dissent = standing not in (NO_LABEL, label)
            is_draw = uniform_draw and not before.votes
            self._observe(Observation(item, standing, is_draw, free=free, dissent=dissent))

    def correct(self, item: int, label: int) -> None:
        """A ruling: it replaces the item's answers, and is not asked about again."""
        self._note(ItemVotes(item, blind=self._latest.get(item, ItemVotes(item)).blind))
        self._observe(Observation(item, label, firm=True, free=True))

    def _note(self, votes: ItemVotes) -> None:
        self._latest[votes.item] = votes
        self.votes.append(votes)

    def _observe(self, observation: Observation) -> None:
        self._labels[observation.item] = observation.label
        self.evidence.append(observation)

    def _learn_if_due(self) -> None:
        self._compared += 1
        if self._compared >= self._learnt_from + max(RECORD_NEEDED, RELEARNING * self._learnt_from):
            compared = [one.votes for one in self._latest.values() if people_in(one.votes) > 1]
            self.reliability = reliability_of(self._space, compared)
            self._learnt_from = self._compared
