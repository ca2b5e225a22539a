"""The labels that follow from a log's entries.

An item's label follows from its own entries and from how reliable people are: see `counting`. So
when an entry is withdrawn or changed, its item is counted again, and no other.
"""

from collections.abc import Callable, Collection, Sequence, Set
from dataclasses import replace

from labeler.evidence import ItemVotes
from labeler.service.answer_log import entries
from labeler.service.answer_log.counting import ANSWERED, IMPORTED, INFERRED, SIMULATED, Count
from labeler.service.answer_log.entries import ItemEntry
from labeler.service.answer_log.item_records import (
    Closing,
    ItemRecord,
    Outdated,
    TimedEvidence,
    WorkersCounted,
    is_vote,
)
from labeler.service.answer_log.split_labels import Places, SplitLabels
from labeler.voting.votes import people_in

__all__ = ["ANSWERED", "IMPORTED", "INFERRED", "SIMULATED", "Tally"]


class Tally(Count):
    """It takes the log's entries in turn, and counts again where one changes the past."""

    def __init__(self, removed: Collection[int] = ()) -> None:
        super().__init__(removed)
        self._last_new_class = entries.LabelsOutdated()
        self._split_labels = SplitLabels()

    def allowed(self) -> dict[int, tuple[int, ...]]:
        """What each item's label may be, where a class of it was split. A later label stands."""
        return self._split_labels.allowed(self.held_out, self.set_aside)

    # Taking new entries.

    def take(self, entry: entries.LogEntry) -> None:
        """The log's next entry, unless it takes back another. Some kinds change no label."""
        self._position = entry.position
        match entry:
            case ItemEntry():
                if entry.row not in self.removed:
                    self._take_for_item(entry)
            case entries.Require():
                self.required = entry.answers_per_item
                for row in list(self.unsettled):
                    self._count(row)
                    self._note_votes(row)
            case entries.VoterEntry():
                self.leave_out(entry.voter, isinstance(entry, entries.SetAside))
            case entries.Vouch() | entries.Unvouch():
                self.vouched_until = entry.position if isinstance(entry, entries.Vouch) else 0
                self._recount(self.imported - self._fixed)
            case entries.LabelsOutdated():
                self._last_new_class = entry
                for row, item in self._items.items():
                    item.entries.append(Outdated(row, position=entry.position))
                self._recount(list(self._items))

    def _take_for_item(self, entry: ItemEntry) -> None:
        row = entry.row
        if isinstance(entry, entries.Settle):
            if row in self.unsettled:
                self._close(row, Closing(people_in(self.votes[row]), by_manager=True))
        elif isinstance(entry, entries.Ruling) and entry.label is None:
            self._withdraw(row, lambda own: isinstance(own, entries.Ruling))
            self._recount([row])
        elif isinstance(entry, entries.Choice) and self._predates_a_class(entry):
            self._take_before_new_class(entry)
        else:
            self._items[row].entries.append(entry)
            if self._apply(entry):
                self._count(row)
            self._learn_if_due(entry)
        self._note_votes(row)

    def _predates_a_class(self, answer: entries.Choice) -> bool:
        return answer.asked_at is not None and answer.asked_at < self._last_new_class.at

    def _take_before_new_class(self, answer: entries.Choice) -> None:
        """Its item was on the screen without the class, so it counts as given just before that."""
        item, position = self._items[answer.row], self._last_new_class.position
        if (outdating := Outdated(answer.row, position=position)) not in item.entries:
            item.entries.insert(0, outdating)
        item.entries.insert(item.entries.index(outdating), replace(answer, position=position))
        item.closings[position] = Closing(self.required)
        self._recount([answer.row])

    def hold_out(self, drawn: Sequence[entries.HoldOut]) -> None:
        """What was learnt from these items is forgotten."""
        self._position, self.held_out_from = drawn[-1].position, drawn[-1].pool_size
        rows = [entry.row for entry in drawn if entry.row not in self.removed]
        for row in rows:
            self.held_out[row] = len(self.held_out)
        if answered := [row for row in rows if row in self._items]:
            self._recount(answered)
            self._learn()

    def take_imported_answers(
        self, answers: Sequence[entries.ImportedAnswer], position: int
    ) -> None:
        """A file's answers count together, since each worker is judged by all of the others."""
        self._position = position
        answers = [
            answer
            for answer in answers
            if answer.row not in self.removed
            if self.imported_votes.get(answer.row, {}).get(answer.worker) != answer.label
        ]
        for answer in answers:
            self._items[answer.row].entries.append(answer)
            self._apply(answer)
        self._learn()
        for row in dict.fromkeys(answer.row for answer in answers):
            self._take_for_item(WorkersCounted(row, position=position))

    # Changing the past.

    def revise(self, answer: entries.Choice, revised: entries.Choice | None, position: int) -> None:
        """Put another answer in the place of one, or none."""

        def is_it(entry: ItemEntry) -> bool:
            return isinstance(entry, entries.Choice) and entry.query_id == answer.query_id

        self._position, item = position, self._items.get(answer.row, ItemRecord())
        own = item.entries
        if (at := next((at for at, entry in enumerate(own) if is_it(entry)), None)) is None:
            self._withdraw(answer.row, is_it)  # Its item is removed, or its class was split.
            if revised:
                self.take(replace(revised, position=position))
            return
        for entry in own[at:]:
            if entry.position in item.closings and item.closings[entry.position].early:
                del item.closings[entry.position]
        own[at : at + 1] = [replace(revised, position=own[at].position)] if revised else []
        self.gold_answers.get(answer.user_id, {}).pop(answer.row, None)
        self._recount([answer.row])
        self._learn_if_due(answer)

    def leave_out(self, voter: int, aside: bool) -> None:
        """Set one person's answers aside, or restore them."""
        (self.set_aside.add if aside else self.set_aside.discard)(voter)
        self.gold_answers.pop(voter, None)
        items = self._items.items()
        self._recount([row for row, item in items if any(x.voter == voter for x in item.entries)])
        self._learn()

    def split_classes(self, split: Set[int], places: Places, position: int) -> None:
        """The classes with these stand-ins are split. An item labeled with one loses its label."""
        self._position, rows = position, []
        for row, item in self._items.items():
            is_open, label = row in self.unsettled, self.labels.get(row)
            ended = self._split_labels.take(self.space, split, places, item.entries, label, is_open)
            for entry in ended:
                self.gold_answers.get(entry.user_id or 0, {}).pop(row, None)
            rows += [row] * bool(ended)
        if rows:
            self._compared -= {row for row in rows if not self._items[row].entries}
            self._recount(rows)
            self._learn()
            self.item_votes = [one for one in self.item_votes if not self._has_any(one, split)]

    def _has_any(self, said: ItemVotes, classes: Set[int]) -> bool:
        labels = {*said.blind, *(vote.label for vote in said.votes)}
        return any(not classes.isdisjoint(self.space.classes_of(label)) for label in labels)

    def _withdraw(self, row: int, is_withdrawn: Callable[[ItemEntry], bool]) -> None:
        if item := self._items.get(row):
            item.entries = [entry for entry in item.entries if not is_withdrawn(entry)]
        self._split_labels.withdraw(row, is_withdrawn)

    def _recount(self, rows: Collection[int]) -> None:
        """Count these items afresh. Their observations take their old places in the evidence."""
        now, evidence, self._evidence = self._position, self._evidence, TimedEvidence()
        items = {row: self._items[row] for row in sorted(rows) if row in self._items}
        for row, item in items.items():
            self._recount_item(row, item, now)
            self._note_votes(row)
        start = min((item.first_observed_at or now for item in items.values()), default=now)
        evidence.replace(items, start, self._evidence)
        self._evidence = evidence

    def _recount_item(self, row: int, item: ItemRecord, now: int) -> None:
        self._unlabel(row)
        for by_row in (self.votes, self.imported_votes, self.accepted, self.rulings, self.gold):
            by_row.pop(row, None)
        self.imported.discard(row)
        self._fixed.discard(row)
        item.has_simulated_answer = False
        item.forget_votes()
        # Someone set aside still made up the number, so the others' votes decide without them.
        people, is_uncounted = set(), False
        for entry in item.entries:
            self._position = entry.position
            if self._apply(entry):
                is_uncounted = True
                self._await_answers(row)
            if is_vote(entry):
                people.add(entry.user_id)
            elif isinstance(entry, Outdated):
                self._outdate(row, entry.position)
                people, is_uncounted = set(), False
            closing = item.closings.get(entry.position)
            is_open = is_uncounted and row not in self._fixed
            if is_open and closing and len(people) >= closing.people:
                self._decide_by_votes(row, closing)
                is_uncounted = False
        self._position = now
        if is_uncounted and row not in self._fixed:
            self._count(row)

    def _outdate(self, row: int, position: int) -> None:
        """What was said of the item so far cannot rule out a class that was not on offer.

        So its label stays only as an unverified one, and anyone may be asked about it again. A
        manager who vouches for the imports afterwards knows of the class.
        """
        for said in (self.votes, self.accepted, self.rulings, self.gold):
            said.pop(row, None)
        for to_do in (self.unsettled, self.tied, self._divided):
            to_do.pop(row, None)
        for answered in self.gold_answers.values():
            answered.pop(row, None)
        self._fixed.discard(row)
        self._items[row].forget_votes()
        if row in self.labels and not (row in self.imported and position < self.vouched_until):
            self._evidence.mark_unverified(row)
            self.guessed.add(row)
            if row not in self.imported:
                self.outdated.add(row)
