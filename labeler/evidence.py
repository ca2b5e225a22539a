"""What is known about a pool's labels: as a list in order of time, and as arrays by row."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, islice
from operator import is_not
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labeler.label_space import NO_LABEL as NO_LABEL
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.voting.agreement_sample import ENOUGH_TO_WEIGH, AgreementSample
from labeler.voting.standard import ONE_ANSWER
from labeler.voting.votes import Vote

HELD_OUT = -2
"""In place of an answer: a test item. It is of no class, and is never drawn or asked about."""

_SCANNED = 1024

Labels = NDArray[Any]
"""Of the `dtype` of their `LabelSpace`."""


class Observation(NamedTuple):
    """An item's label as it stood after one answer. A later one for the item replaces it."""

    item: int
    label: int
    """As in `label_space`, or NO_LABEL while the item's answers are tied."""
    uniform_draw: bool = False
    """The item was drawn uniformly at random, so it can score the inferred labels."""
    firm: bool = False
    """Ruled on by a manager or settled by several people: never doubted or asked again."""
    free: bool = False
    """Imported or ruled, so it cost no budget."""
    dissent: bool = False
    """The answer itself was another class, and was outvoted by earlier ones."""
    unverified: bool = False
    """Imported, and nobody has vouched for it: it is checked like an inferred label."""


Evidence = Sequence[Observation]


class ItemVotes(NamedTuple):
    """What people have said of an item so far. A later one for the item replaces it.

    Models learn from observations; the guarantee goes by these. An item with no votes, such as one
    that is ruled on or imported, has the label of its last observation.
    """

    item: int
    votes: tuple[Vote, ...] = ()
    blind: tuple[int, ...] = ()
    """The labels of those given with no suggestion shown. Only they count toward the standard.

    A ruling takes the votes away and leaves these.
    """
    repeat: int = NO_LABEL
    """A later blind answer, if it was asked for without regard to the model or the first."""


@dataclass(frozen=True)
class Batch:
    """The rows that people are asked about, and that the guarantee is of."""

    name: str
    rows: range
    unlike: tuple[int, ...] = ()
    """A group of them that is unlike the earlier items, in the order to ask about them."""
    is_finished: bool = False
    """Nothing more is asked about it."""


def standing_labels(evidence: Evidence) -> dict[int, int]:
    """Each decided item's label."""
    latest = {observation.item: observation.label for observation in evidence}
    return {item: label for item, label in latest.items() if label != NO_LABEL}


@dataclass(eq=False)
class LabelArrays:
    """The labels that stand, with a place for every row."""

    answers: Labels
    """Of the *settled* rows: what the standard gives, or a manager ruled or vouched for."""
    unverified: Labels
    """Imported labels that nobody has checked. They are exported, and may be wrong."""
    held_out: int = 0
    standard: int = ONE_ANSWER
    votes: dict[int, ItemVotes] = field(default_factory=dict)
    """Of the rows that have any."""
    overruled: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """The blind answers of the rows that were ruled on afterwards."""
    ties: dict[int, tuple[int, ...]] = field(default_factory=dict)
    """Where several labels are right by the standard. `answers` has the first of them."""
    repeats: dict[int, float] = field(default_factory=dict)
    """For each row with a random repeat, oldest first: how far it differed, as one minus F1."""
    space: LabelSpace = ONE_CLASS
    batch: Batch | None = None
    """If they are `within` one."""
    noted: "array[int] | None" = None
    """Where only `note` changes the arrays: every row that they ever said anything of."""

    @classmethod
    def of(
        cls,
        pool_size: int,
        evidence: Iterable[Observation] = (),
        held_out: Collection[int] = (),
        space: LabelSpace = ONE_CLASS,
    ) -> "LabelArrays":
        answers = space.full(pool_size)
        known = cls(answers, answers.copy(), len(held_out), space=space)
        known.answers[list(held_out)] = HELD_OUT
        for observation in evidence:
            known.note(observation)
        return known

    def note(self, observation: Observation) -> None:
        """Set a row from its last observation and its `votes`."""
        item, label = observation.item, observation.label
        if self.noted is not None and self.answers[item] == self.unverified[item] == NO_LABEL:
            self.noted.append(item)
        self.answers[item] = NO_LABEL if observation.unverified else label
        self.unverified[item] = label if observation.unverified else NO_LABEL
        self.ties.pop(item, None)
        if item in self.votes:
            right = self.space.winners(self.votes[item].blind, self.standard)
            self.answers[item], self.unverified[item] = right[0] if right else NO_LABEL, NO_LABEL
            if len(right) > 1:
                self.ties[item] = right

    def note_votes(self, given: ItemVotes) -> None:
        """Follow it with `note`."""
        self.overruled.pop(given.item, None)
        if given.votes:
            self.votes[given.item] = given
        else:
            self.votes.pop(given.item, None)
            if given.blind:
                self.overruled[given.item] = given.blind
        if given.repeat != NO_LABEL:
            self.repeats[given.item] = 1 - float(self.space.f1(given.repeat, given.blind[0]))
        elif given.votes:  # A ruling leaves it, or ruling on disputes would hide them.
            self.repeats.pop(given.item, None)

    def copy(self) -> "LabelArrays":
        names = "answers", "unverified", "votes", "overruled", "ties", "repeats"
        copies = {name: getattr(self, name).copy() for name in names}
        return replace(self, **copies, noted=None if self.noted is None else self.noted[:])

    def within(self, batch: Batch | None, earlier: "LabelArrays | None" = None) -> "LabelArrays":
        """As a guarantee of this batch sees them: like test items, no other rows are part of it.

        What an `earlier` call gave is brought up to date, which spares a pass over the pool.
        """
        if batch is None or batch == self.batch:
            return self
        rows, ties = batch.rows, {row: tied for row, tied in self.ties.items() if row in batch.rows}
        if earlier and earlier.batch == batch and earlier.noted is self.noted is not None:
            answers, held_out, changed = earlier.answers, earlier.held_out, earlier.marked
            answers[changed] = self.answers[changed]
        else:
            answers = self.space.full(self.size, HELD_OUT)
            own = answers[rows.start : rows.stop] = self.answers[rows.start : rows.stop]
            held_out = self.size - int(np.count_nonzero(own != HELD_OUT))
        return replace(self, answers=answers, held_out=held_out, ties=ties, batch=batch)

    def judging(self, rows: np.ndarray, labels: Labels) -> Labels:
        """The `answers` for these rows, with each tie decided for their `labels` if it can be."""
        answers = self.answers[rows]
        for at in _places_of(self.ties, rows):
            if labels[at] in self.ties[int(rows[at])]:
                answers[at] = labels[at]
        return answers

    def checking(self, rows: np.ndarray, frozen: Labels) -> Labels:
        """The same as the outcomes of a freeze's checks, which a later ruling must not change.

        Managers rule where answers conflict, and only drawn rows get that second look. So a ruling
        stands in the export, while its row's check goes by the answers: by the standard if they
        had settled it, and otherwise by any that differs.
        """
        answers = self.judging(rows, frozen)
        for at in (at for at in _places_of(self.overruled, rows) if answers[at] >= 0):
            blind = self.overruled[int(rows[at])]
            if right := self.space.winners(blind, self.standard):
                answers[at] = frozen[at] if frozen[at] in right else right[0]
            elif (opposing := self.space.opposing(blind, frozen[at])) != frozen[at]:
                answers[at] = opposing
        return answers

    @property
    def rows(self) -> range:
        """Those of its batch, or else all."""
        return self.batch.rows if self.batch else range(self.size)

    @property
    def marked(self) -> np.ndarray:
        """Some of `rows`, ascending. All the others are unsettled, and have no imported label."""
        start, stop = self.rows.start, self.rows.stop
        if self.noted is None:
            is_marked = (self.answers != NO_LABEL) | (self.unverified != NO_LABEL)
            return start + np.flatnonzero(is_marked[start:stop])
        rows = np.sort(np.array(self.noted, np.intp))
        return rows[(np.diff(rows, prepend=-1) > 0) & (start <= rows) & (rows < stop)]

    @property
    def settled(self) -> Labels:
        """The `answers` of the rows that have one."""
        answers = self.answers[self.marked]
        return answers[answers >= 0]

    def unsettled(self, start: int = 0) -> int:
        """How many rows are, from this one on."""
        rows, marked = range(max(start, self.rows.start), self.rows.stop), self.marked
        return len(rows) - int(np.count_nonzero(self.answers[marked[marked >= start]] != NO_LABEL))

    def unsettled_among(self, rows: np.ndarray | range) -> Iterator[int]:
        """In their order, looking no further than is needed."""
        for start in range(0, len(rows), _SCANNED):
            block = np.asarray(rows[start : start + _SCANNED])
            yield from map(int, block[self.answers[block] == NO_LABEL])

    @property
    def size(self) -> int:
        return len(self.answers)

    @property
    def covered(self) -> int:
        """How many rows a guarantee is about: all but the test items."""
        return self.size - self.held_out

    def over(self, inferred: Labels) -> Labels:
        """These labels, under the imported and the settled ones."""
        labels = np.where(self.unverified == NO_LABEL, inferred, self.unverified)
        return np.where(self.answers < 0, labels, self.answers)


def _places_of(wanted: Collection[int], rows: np.ndarray) -> list[int]:
    return np.flatnonzero(np.isin(rows, list(wanted))).tolist() if wanted else []


class EvidenceCursor:
    """Keeps `known` in step with evidence. Where the past changes, it goes back only that far."""

    def __init__(
        self, pool_size: int, held_out: Collection[int] = (), space: LabelSpace = ONE_CLASS
    ) -> None:
        self.known = LabelArrays.of(pool_size, held_out=held_out, space=space)
        self.known.noted = array("q", held_out)
        self._within: LabelArrays | None = None
        self.evidence: list[Observation] = []
        self.labels: dict[int, int] = {}
        """Each decided item's standing label."""
        self.paid = self.unverified = 0
        """How many observations cost budget, and how many items have an unverified label."""
        self.steps = 0
        """How many observations it has taken in or taken back."""
        self._latest: dict[int, Observation] = {}
        self._replaced: list[Observation | None] = []
        self._votes: Sequence[ItemVotes] = ()
        self._votes_read = 0
        self._sampled: tuple[object, AgreementSample] | None = None

    def grown(self, pool_size: int) -> "EvidenceCursor":
        """One that has followed the same, in a pool with more rows."""
        held_out = np.flatnonzero(self.known.answers == HELD_OUT).tolist()
        grown = EvidenceCursor(pool_size, held_out, self.known.space)
        grown.follow(self.evidence)
        grown.follow_votes(self._votes)
        return grown

    def within(self, batch: Batch | None) -> LabelArrays:
        """As `LabelArrays.within`. A later call changes what this one gave."""
        self._within = self.known.within(batch, self._within)
        return self._within

    def follow(self, evidence: list[Observation]) -> list[int]:
        """Take the same list grown longer, or another. Returns the items that may have changed."""
        old, touched = self.evidence, []
        if evidence is not old:
            places = range(min(len(self._replaced), len(evidence)))
            shared = next(compress(places, map(is_not, old, evidence)), len(places))
            for observation in reversed(old[shared : len(self._replaced)]):
                self.paid -= not observation.free
                self._stand(observation.item, self._replaced.pop())
                touched.append(observation.item)
        for observation in evidence[len(self._replaced) :]:
            self.paid += not observation.free
            self._replaced.append(self._latest.get(observation.item))
            self._stand(observation.item, observation)
            touched.append(observation.item)
        self.evidence = evidence
        self.steps += len(touched)
        return touched

    def follow_votes(self, votes: Sequence[ItemVotes]) -> None:
        """Take the same list grown longer, or another."""
        news = list(votes[self._votes_read :])
        if votes is not self._votes:
            news = [*map(ItemVotes, [*self.known.votes, *self.known.overruled]), *votes]
            self.known.repeats.clear()
        for given in (one for one in news if self.known.answers[one.item] != HELD_OUT):
            self.known.note_votes(given)
            self._settle(given.item)
        self._votes, self._votes_read = votes, len(votes)
        self.steps += len(news)

    def choose_standard(self, target: float, chosen: int | None) -> AgreementSample:
        """Judge the votes by a manager's standard, or by the one that the repeats call for."""
        if chosen:  # The repeats then decide nothing, and there may be one for every item.
            differs = list(islice(self.known.repeats.values(), ENOUGH_TO_WEIGH))
        else:
            differs = list(self.known.repeats.values())
        inputs = differs, target, chosen
        if self._sampled is None or self._sampled[0] != inputs:
            self._sampled = inputs, AgreementSample.of(*inputs)
        sample = self._sampled[1]
        if sample.standard != self.known.standard:
            self.known.standard = sample.standard
            for item in self.known.votes:
                self._settle(item)
        return sample

    def _settle(self, item: int) -> None:
        self.known.note(self._latest.get(item) or Observation(item, NO_LABEL))

    def _stand(self, item: int, observation: Observation | None) -> None:
        observation = observation or Observation(item, NO_LABEL)
        before = self._latest.get(item)
        self.unverified += observation.unverified - bool(before and before.unverified)
        self._latest[item] = observation
        self.known.note(observation)
        if observation.label == NO_LABEL:
            self.labels.pop(item, None)
        else:
            self.labels[item] = observation.label
