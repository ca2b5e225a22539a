"""What a tally keeps of each item, and its evidence in order of time."""

from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple, TypeGuard

from labeler.evidence import NO_LABEL, Observation
from labeler.service.answer_log import entries
from labeler.service.answer_log.entries import ItemEntry
from labeler.voting.votes import Vote


class Closing(NamedTuple):
    """Why an answer was its item's last. It stays so when the setting or the team changes."""

    people: int
    """How many had to have answered."""
    early: bool = False
    """Because the label was beyond doubt."""
    by_manager: bool = False
    """Who had the answers so far decide. Like a ruling, that stands above the standard."""


class Ballot(NamedTuple):
    """The votes that decide an item, and how their winner is observed."""

    votes: Sequence[Vote]
    firm: bool
    imported: bool = False
    unverified: bool = False


class WorkersCounted(ItemEntry):
    """The point at which an item's imported answers decide it. It is in no log."""


class Outdated(ItemEntry):
    """The point among an item's entries at which a class was added. It is in no log."""


@dataclass(slots=True)
class ItemRecord:
    """All that is needed to count one item again."""

    entries: list[ItemEntry] = field(default_factory=list)
    """Those that still count, oldest first."""
    closings: dict[int, Closing] = field(default_factory=dict)
    """By the position of the answer that ended the asking."""
    first_observed_at: int | None = None
    has_simulated_answer: bool = False
    is_uniform_draw: bool = False
    """From its first answer until that is observed, if the item was drawn at random."""
    blind: tuple[int, ...] = ()
    repeat: int = NO_LABEL
    """Both as in `ItemVotes`."""
    is_repeated: bool = False
    """Whether its latest vote was a random repeat, asked after it had been decided."""
    decided_by: Closing | None = None
    """What last made its votes decide it."""

    def forget_votes(self) -> None:
        self.is_uniform_draw = self.is_repeated = False
        self.blind, self.repeat, self.decided_by = (), NO_LABEL, None


class TimedEvidence:
    """Observations, with the log position of each."""

    def __init__(self) -> None:
        self.observations: list[Observation] = []
        self.positions: list[int] = []
        self.is_shared = False
        """Others may hold the list, so it is copied before its past changes."""

    def mark_unverified(self, row: int) -> None:
        """The item's observations, which must be the latest ones."""
        at = len(self.observations) - 1
        while at >= 0 and (one := self.observations[at]).item == row:
            if one.label != NO_LABEL:
                self.observations[at] = Observation(
                    row, one.label, firm=True, free=one.free, unverified=True
                )
            at -= 1

    def replace(self, rows: Collection[int], start: int, recounted: "TimedEvidence") -> None:
        """Swap these items' observations for new ones. None lies before the position `start`."""
        first = bisect_left(self.positions, start)
        old = [*zip(self.positions[first:], self.observations[first:], strict=True)]
        new = [pair for pair in old if pair[1].item not in rows]
        new += zip(recounted.positions, recounted.observations, strict=True)
        new.sort(key=itemgetter(0))
        if new != old:
            if self.is_shared:
                self.observations, self.is_shared = self.observations.copy(), False
            self.positions[first:] = map(itemgetter(0), new)
            self.observations[first:] = map(itemgetter(1), new)


def is_vote(entry: ItemEntry) -> TypeGuard[entries.Answer]:
    return isinstance(entry, entries.Answer) and not entry.suggested
