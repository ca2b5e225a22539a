"""The labels that follow from a log's entries.

An item's label follows from its own entries and from how reliable people are. So when an entry is
withdrawn or changed, its item is counted again, and no other.

The usual way of an answer is `take`, `_apply`, `_count`, `_close`, `_decide` and `_observe`.
Then `_note_votes` hands the item's votes to the guarantee.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import NamedTuple, TypeGuard

from labeler.evidence import NO_LABEL, ItemVotes, Observation
from labeler.service.answer_log import entries
from labeler.service.answer_log.entries import ItemEntry, LabelEntry
from labeler.voting.reliability import RELEARNING, Reliability
from labeler.voting.votes import RECORD_NEEDED, Vote, is_unanimous, people_in

# Where a label can come from.
ANSWERED = "answered"
IMPORTED = "imported"
INFERRED = "inferred"
SIMULATED = "simulated"


class _Closing(NamedTuple):
    """Why an answer was its item's last. It stays so when the setting or the team changes."""

    people: int
    """How many had to have answered."""
    early: bool = False
    """Because the label was beyond doubt."""
    by_manager: bool = False
    """Who had the answers so far decide. Like a ruling, that stands above the standard."""


class _Ballot(NamedTuple):
    """The votes that decide an item, and how their winner is observed."""

    votes: Sequence[Vote]
    firm: bool
    imported: bool = False
    unverified: bool = False


class _WorkersCounted(ItemEntry):
    """The point at which an item's imported answers decide it. It is in no log."""


class _Outdated(ItemEntry):
    """The point among an item's entries at which a class was added. It is in no log."""


@dataclass(slots=True)
class _Item:
    """All that is needed to count one item again."""

    entries: list[ItemEntry] = field(default_factory=list)
    """Those that still count, oldest first."""
    closings: dict[int, _Closing] = field(default_factory=dict)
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
    decided_by: _Closing | None = None
    """What last made its votes decide it."""

    def forget_votes(self) -> None:
        self.is_uniform_draw = self.is_repeated = False
        self.blind, self.repeat, self.decided_by = (), NO_LABEL, None


class _Evidence:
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

    def replace(self, rows: Collection[int], start: int, recounted: "_Evidence") -> None:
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


class Tally:
    """Its public collections are keyed by row, so that a page or a round never scans the pool."""

    def __init__(self, removed: Collection[int] = ()) -> None:
        # What managers have set.
        self.removed = frozenset(removed)
        """The items whose entries are passed over."""
        self.required = 1
        self.set_aside: set[int] = set()
        self.vouched_until = 0
        """A manager stands by the labels imported before this position."""
        self.held_out: dict[int, int] = {}
        """Each test item's place in the draw. They get labels, from which nothing is learnt."""
        self.held_out_from = 0
        """How many items the pool had at the last draw."""

        # What people have said.
        self.votes: dict[int, list[Vote]] = {}
        self.accepted: dict[int, Vote] = {}
        """Answers that took a suggestion. People rubber-stamp, so these are no votes."""
        self.imported_votes: dict[int, dict[int, int]] = {}
        """By item, then worker. They decide an imported label, which answers here replace."""
        self.rulings: dict[int, int] = {}
        self.gold: dict[int, int] = {}
        """The label of each item that serves as a gold question."""
        self.gold_answers: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By person, then item."""

        # What follows from it.
        self.labels: dict[int, int] = {}
        self.class_counts: Counter[int] = Counter()
        self.imported: set[int] = set()
        self.guessed: set[int] = set()
        """Items with an unverified label: imported and not vouched for, accepted or outdated."""
        self.outdated: set[int] = set()
        """Items whose label was answered or ruled before the newest class was on offer."""
        self.reliability = Reliability()
        self.item_votes: list[ItemVotes] = []
        """What the guarantee goes by. It only grows, and the last for an item stands."""

        # What is left to do, oldest first.
        self.unsettled: dict[int, int] = {}
        """How many more answers each started item may need."""
        self.tied: dict[int, None] = {}
        """The review queue."""
        self.requested: dict[int, None] = {}
        """The items that a manager sent to be asked, until each is settled anew."""

        self._position = 0
        self._last_new_class = entries.LabelsOutdated()
        self._items: defaultdict[int, _Item] = defaultdict(_Item)
        self._evidence = _Evidence()
        self._noted: dict[int, ItemVotes] = {}
        """The last of `item_votes`, for each item that has answers there."""
        self._fixed: set[int] = set()
        """Items with a ruling or a gold label."""
        self._split_labels: dict[int, tuple[tuple[int, ...], list[LabelEntry]]] = {}
        """For an item whose class was split: the parts, and the entries that gave it that class."""
        self._compared: set[int] = set()
        """Items whose answers say something of people's reliability."""
        self._divided: dict[int, _Ballot] = {}
        """Decisions that were not unanimous, which better knowledge of people may overturn."""
        self._answers_learnt_from = self._answers_since = 0

    # Reading.

    @property
    def evidence(self) -> list[Observation]:
        """It only grows. Where the past changes, a new list takes its place."""
        return self._evidence.observations

    @property
    def has_comparisons(self) -> bool:
        """Whether anyone's answer can be checked against another, or against gold."""
        return bool(self._compared or self.gold_answers)

    @property
    def left_out(self) -> Collection[int]:
        """The items that no guarantee is about and no strategy asks for."""
        return self.removed.union(self.held_out) if self.removed else self.held_out

    @property
    def suggested(self) -> set[int]:
        """The items whose label rests on an answer that took a suggestion."""
        return self.guessed - self.imported - self.outdated

    def allowed(self) -> dict[int, tuple[int, ...]]:
        """The parts of each item's label, where that was split. A later label stands over it."""
        return {
            row: parts
            for row, (parts, given) in sorted(self._split_labels.items())
            if row not in self.held_out and any(one.voter not in self.set_aside for one in given)
        }

    def source(self, row: int) -> str:
        """Of a labeled item. One simulated vote is enough to make it no person's word."""
        if row in self.imported:
            return IMPORTED
        is_simulated = row in self._items and self._items[row].has_simulated_answer
        return SIMULATED if is_simulated and row not in self._fixed else ANSWERED

    def gives_way_to_imports(self, row: int) -> bool:
        """An import replaces no gold label, and none that a person gave here."""
        return row not in self._fixed and (row not in self.labels or self.source(row) != ANSWERED)

    def is_settled(self, row: int) -> bool:
        return row in self.labels and row not in self.guessed

    def support(self, row: int) -> float:
        """The share of a labeled item's answers that agree with it; 1 for a manager's word."""
        votes: Sequence[Vote] = () if row in self._fixed else self.votes.get(row, ())
        if row in self.imported:
            votes = self._divided[row].votes if row in self._divided else ()
        return sum(vote.label == self.labels[row] for vote in votes) / len(votes) if votes else 1.0

    def cost(self, row: int) -> int:
        """The most answers it takes to settle an item, or to settle it anew; 0 if it is fixed."""
        missing = self.required - people_in(self.votes.get(row, ()))
        return 0 if row in self._fixed or row in self.removed else max(missing, 1)

    def workers_votes(self, row: int) -> list[Vote]:
        return [*map(Vote._make, self.imported_votes.get(row, {}).items())]

    def imported_answers(self) -> dict[tuple[int, int], int]:
        """By item and worker, those set aside included."""
        return {
            (row, entry.worker): entry.label
            for row in self._compared
            for entry in self._items[row].entries
            if isinstance(entry, entries.ImportedAnswer) and entry.label is not None
        }

    def count_at(self, position: int) -> int:
        """How much of the evidence was in by this position of the log."""
        return bisect_right(self._evidence.positions, position)

    def share_evidence(self) -> None:
        """From now on others may hold the list, so its past must stay as it is."""
        self._evidence.is_shared = True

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
                    item.entries.append(_Outdated(row, position=entry.position))
                self._recount(list(self._items))

    def _take_for_item(self, entry: ItemEntry) -> None:
        row = entry.row
        if isinstance(entry, entries.Settle):
            if row in self.unsettled:
                self._close(row, _Closing(people_in(self.votes[row]), by_manager=True))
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
        if (outdating := _Outdated(answer.row, position=position)) not in item.entries:
            item.entries.insert(0, outdating)
        item.entries.insert(item.entries.index(outdating), replace(answer, position=position))
        item.closings[position] = _Closing(self.required)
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
            self._take_for_item(_WorkersCounted(row, position=position))

    def _apply(self, entry: ItemEntry) -> bool:
        """Let one of an item's entries take effect. True for a vote, which is yet to be counted."""
        row = entry.row
        if entry.voter in self.set_aside:
            return False
        match entry:
            case entries.Answer() if entry.label is not None:
                return self._add_answer(entry, Vote(entry.user_id, entry.label))
            case entries.ImportedLabel() if entry.label is not None:
                # A repeated label changes nothing, so one that was vouched for stays so.
                if row not in self.imported or self.labels.get(row) != entry.label:
                    self._import(row, [Vote(0, entry.label)], entry.position)
            case entries.FallbackLabel() if entry.label is not None:
                if row not in self.labels or self.source(row) == SIMULATED:
                    self._import(row, [Vote(0, entry.label)], entry.position)
            case entries.ImportedAnswer() if entry.label is not None:
                self.imported_votes.setdefault(row, {})[entry.worker] = entry.label
                self._compared.add(row)
            case _WorkersCounted() if votes := self.workers_votes(row):
                self._import(row, votes, entry.position)
            case entries.GoldAnswer() if entry.label is not None:
                self.gold_answers[entry.user_id][row] = entry.label
            case entries.Ruling() | entries.Gold() if entry.label is not None:
                self._fix(row, entry.label, is_ruling=isinstance(entry, entries.Ruling))
            case entries.RetireGold():
                self.gold.pop(row, None)
            case entries.Requested() if row not in self._fixed:
                self.requested[row] = None
        return False

    def _add_answer(self, answer: entries.Answer, vote: Vote) -> bool:
        row, item = answer.row, self._items[answer.row]
        voters = (earlier.user for earlier in self.votes.get(row, ()))
        if answer.incidental and self.required > 1 and vote.user in voters:
            # The item takes different people, and came to this one again for another question.
            return False
        item.has_simulated_answer |= answer.simulated
        if answer.suggested:
            self.accepted[row] = vote
            if not self.is_settled(row) and row not in self.votes:
                self.imported.discard(row)
                self._observe(Observation(row, vote.label, firm=True, unverified=True))
            return False
        votes = self.votes.setdefault(row, [])
        votes.append(vote)
        if len(votes) > 1:
            self._compared.add(row)
        elif answer.uniform_draw:
            item.is_uniform_draw = True
        item.is_repeated = answer.uniform_draw and item.decided_by is not None
        if not answer.saw_suggestions:
            # Until its first decision, an item goes to several people whatever they say.
            is_random = answer.uniform_draw or not (item.decided_by or row in self._fixed)
            if is_random and item.blind and item.repeat == NO_LABEL:
                item.repeat = vote.label
            item.blind += (vote.label,)
        return row not in self._fixed

    def _import(self, row: int, votes: Sequence[Vote], position: int) -> None:
        if self.gives_way_to_imports(row):
            unverified = position > self.vouched_until
            self._decide(row, _Ballot(votes, True, imported=True, unverified=unverified), free=True)

    def _fix(self, row: int, label: int, is_ruling: bool) -> None:
        """A ruling or a gold label, which no answer overturns."""
        if not is_ruling or row in self.gold:
            self.gold[row] = label
        if is_ruling:
            self.rulings[row] = label
            self.imported.discard(row)
        elif self.labels.get(row) != label or self.source(row) == SIMULATED:
            self.rulings.pop(row, None)
            self.imported.add(row)
        self._fixed.add(row)
        self._observe(Observation(row, label, firm=True, free=True))

    # How votes settle an item.

    def _count(self, row: int) -> None:
        """After a vote: stop asking about the item, or wait for more."""
        votes = self.votes[row]
        if (people := people_in(votes)) >= self.required:
            self._close(row, _Closing(self.required))
        elif self.reliability.is_beyond_doubt(votes):
            self._close(row, _Closing(people, early=True))
        else:
            self._await_answers(row)

    def _await_answers(self, row: int) -> None:
        if not self.is_settled(row) or row in self.requested:
            self.unsettled[row] = self.cost(row)

    def _close(self, row: int, closing: _Closing) -> None:
        item = self._items[row]
        last = next(filter(_is_vote, reversed(item.entries)))
        item.closings[last.position] = closing
        self._decide_by_votes(row, closing)

    def _decide_by_votes(self, row: int, closing: _Closing) -> None:
        votes, item = self.votes[row], self._items[row]
        uniform_draw, item.is_uniform_draw = item.is_uniform_draw, False
        by_several = closing.people > 1 and people_in(votes) > 1
        item.decided_by, ballot = closing, _Ballot(tuple(votes), firm=by_several)
        self._decide(row, ballot, uniform_draw, is_repeat=item.is_repeated)

    def _decide(
        self,
        row: int,
        ballot: _Ballot,
        uniform_draw: bool = False,
        free: bool = False,
        is_repeat: bool = False,
    ) -> None:
        """The ballot's winner becomes the label. Without one, the item is tied."""
        label = self.reliability.settle(ballot.votes)
        if label == NO_LABEL:
            self._observe(Observation(row, label, uniform_draw, free=free))
        else:
            dissent = not free and label != ballot.votes[-1].label
            # A random repeat that confirms a label has nothing to teach a model.
            confirms = is_repeat and not dissent and label == self.labels.get(row)
            is_news = not confirms or row in self.imported
            (self.imported.add if ballot.imported else self.imported.discard)(row)
            marks = uniform_draw, ballot.firm, free, dissent, ballot.unverified
            self._observe(Observation(row, label, *marks), is_news)
        if not is_unanimous(ballot.votes):
            self._divided[row] = ballot

    def _observe(self, observation: Observation, is_news: bool = True) -> None:
        """Give an item its label, or its tie, and add that to the evidence."""
        row, item = observation.item, self._items[observation.item]
        if is_news and row not in self.held_out:
            self._evidence.observations.append(observation)
            self._evidence.positions.append(self._position)
        if item.first_observed_at is None or self._position < item.first_observed_at:
            item.first_observed_at = self._position
        self._unlabel(row)
        if observation.label == NO_LABEL:
            self.imported.discard(row)
            self.tied[row] = None
        else:
            self.labels[row] = observation.label
            self.class_counts[observation.label] += 1
            if observation.unverified:
                self.guessed.add(row)

    def _unlabel(self, row: int) -> None:
        if row in self.labels:
            self.class_counts[self.labels.pop(row)] -= 1
        for by_row in (self.unsettled, self.requested, self.tied, self._divided):
            by_row.pop(row, None)
        self.guessed.discard(row)
        self.outdated.discard(row)

    def _note_votes(self, row: int) -> None:
        """Append the item to `item_votes`, if what stands there is out of date."""
        if row not in self.votes and row not in self._noted:
            return
        item, now = self._items[row], ItemVotes(row)
        is_labeled_otherwise = row in self._fixed or row in self.imported or row in self.held_out
        if item.decided_by and not (item.decided_by.by_manager or is_labeled_otherwise):
            now = ItemVotes(row, tuple(self.votes[row]), item.blind, item.repeat)
        elif row in self._fixed or (item.decided_by and item.decided_by.by_manager):
            now = ItemVotes(row, blind=item.blind)
        before = self._noted.pop(row, ItemVotes(row))
        if not now.votes and before.repeat != NO_LABEL == item.repeat:
            # A repeat outlasts its item's votes, as after a ruling, unless it is withdrawn first.
            self.item_votes.append(before._replace(repeat=NO_LABEL))
        if now != before:
            self.item_votes.append(now)
        if now.votes or now.blind:
            self._noted[row] = now

    # Learning how reliable people are.

    def _learn_if_due(self, entry: ItemEntry) -> None:
        if entry.voter is not None and entry.row not in self.held_out:
            is_gold = isinstance(entry, entries.GoldAnswer)
            self._answers_since += is_gold or entry.row in self._compared
            if self._answers_since >= max(RECORD_NEEDED, RELEARNING * self._answers_learnt_from):
                self._learn()

    def _learn(self) -> None:
        """Then overturn the labels that clearly lose."""
        items = [
            votes
            for row in sorted(self._compared - self.held_out.keys())
            if people_in(votes := [*self.votes.get(row, ()), *self.workers_votes(row)]) > 1
        ]
        gold = [
            (Vote(user, label), self.labels[row])
            for user, own in sorted(self.gold_answers.items())
            for row, label in sorted(own.items())
            if row in self._fixed and row not in self.held_out
        ]
        self.reliability = Reliability(items, gold)
        self._answers_learnt_from, self._answers_since = sum(map(len, items)) + len(gold), 0
        for row, ballot in list(self._divided.items()):
            winner = self.reliability.settle(ballot.votes)
            is_overturned = winner not in (NO_LABEL, self.labels.get(row))
            if is_overturned and row not in self.requested and row not in self.unsettled:
                self._decide(row, ballot, free=True)
                self._note_votes(row)

    # Changing the past.

    def revise(self, answer: entries.Choice, revised: entries.Choice | None, position: int) -> None:
        """Put another answer in the place of one, or none."""

        def is_it(entry: ItemEntry) -> bool:
            return isinstance(entry, entries.Choice) and entry.query_id == answer.query_id

        self._position, item = position, self._items.get(answer.row, _Item())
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

    def split_classes(self, splits: Mapping[int, tuple[int, ...]], position: int) -> None:
        """The classes with these stand-ins are split. An item labeled with one loses its label."""
        self._position = position
        rows = [
            row
            for row, item in self._items.items()
            if any(_label_of(entry) in splits for entry in item.entries)
        ]
        for row in rows:
            self._split_item(row, splits)
        if rows:
            self._compared -= {row for row in rows if not self._items[row].entries}
            self._recount(rows)
            self._learn()

    def _split_item(self, row: int, splits: Mapping[int, tuple[int, ...]]) -> None:
        own, label = self._items[row].entries, self.labels.get(row)
        split = [x for x in own if isinstance(x, LabelEntry) and x.label in splits]
        parts = {part for entry in split for part in splits[entry.label or 0]}
        if label is not None and label in splits:
            self._split_labels[row] = splits[label], [x for x in split if x.label == label]
        if label is not None and label not in splits:
            # Outvoted answers still made up the number.
            for entry in split:
                own[own.index(entry)] = replace(entry, label=None)
        elif row in self.unsettled or any(_label_of(entry) in parts for entry in own):
            own[:] = [entry for entry in own if entry not in split]
        else:
            own[:] = [entry for entry in own if _label_of(entry) is None and not _is_vote(entry)]
        for entry in split:
            self.gold_answers.get(entry.user_id or 0, {}).pop(row, None)

    def _withdraw(self, row: int, is_withdrawn: Callable[[ItemEntry], bool]) -> None:
        if item := self._items.get(row):
            item.entries = [entry for entry in item.entries if not is_withdrawn(entry)]
        parts, given = self._split_labels.pop(row, ((), []))
        if kept := [entry for entry in given if not is_withdrawn(entry)]:
            self._split_labels[row] = parts, kept

    def _recount(self, rows: Collection[int]) -> None:
        """Count these items afresh. Their observations take their old places in the evidence."""
        now, evidence, self._evidence = self._position, self._evidence, _Evidence()
        items = {row: self._items[row] for row in sorted(rows) if row in self._items}
        for row, item in items.items():
            self._recount_item(row, item, now)
            self._note_votes(row)
        start = min((item.first_observed_at or now for item in items.values()), default=now)
        evidence.replace(items, start, self._evidence)
        self._evidence = evidence

    def _recount_item(self, row: int, item: _Item, now: int) -> None:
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
            if _is_vote(entry):
                people.add(entry.user_id)
            elif isinstance(entry, _Outdated):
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


def _is_vote(entry: ItemEntry) -> TypeGuard[entries.Answer]:
    return isinstance(entry, entries.Answer) and not entry.suggested


def _label_of(entry: ItemEntry) -> int | None:
    return entry.label if isinstance(entry, LabelEntry) else None
