"""How an item's entries decide its label, and what people's answers say of their reliability.

The usual way of an answer is `_apply`, `_count`, `_close`, `_decide` and `_observe`. Then
`_note_votes` hands the item's votes to the guarantee. `tally` says when an item is counted.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from labeler.evidence import NO_LABEL, ItemVotes, Observation
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.service.answer_log import entries
from labeler.service.answer_log.entries import ItemEntry
from labeler.service.answer_log.item_records import (
    Ballot,
    Closing,
    ItemRecord,
    TimedEvidence,
    WorkersCounted,
    is_vote,
)
from labeler.voting.reliability import RELEARNING, Reliability, reliability_of
from labeler.voting.votes import RECORD_NEEDED, Vote, is_unanimous, people_in

# Where a label can come from.
ANSWERED = "answered"
IMPORTED = "imported"
INFERRED = "inferred"
SIMULATED = "simulated"


class Count:
    """Its public collections are keyed by row, so that a page or a round never scans the pool."""

    def __init__(self, removed: Collection[int] = ()) -> None:
        self.space: LabelSpace = ONE_CLASS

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
        """How many of the labels have each class."""
        self.imported: set[int] = set()
        self.guessed: set[int] = set()
        """Items with an unverified label: imported and not vouched for, accepted or outdated."""
        self.outdated: set[int] = set()
        """Items whose label was answered or ruled before the newest class was on offer."""
        self.reliability = Reliability()
        self.item_votes: list[ItemVotes] = []
        """What the guarantee goes by. The last for an item stands. It only grows, until a split."""

        # What is left to do, oldest first.
        self.unsettled: dict[int, int] = {}
        """How many more answers each started item may need."""
        self.tied: dict[int, None] = {}
        """The review queue."""
        self.requested: dict[int, None] = {}
        """The items that a manager sent to be asked, until each is settled anew."""

        self._position = 0
        self._items: defaultdict[int, ItemRecord] = defaultdict(ItemRecord)
        self._evidence = TimedEvidence()
        self._noted: dict[int, ItemVotes] = {}
        """The last of `item_votes`, for each item that has answers there."""
        self._fixed: set[int] = set()
        """Items with a ruling or a gold label."""
        self._compared: set[int] = set()
        """Items whose answers say something of people's reliability."""
        self._divided: dict[int, Ballot] = {}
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

    def use_space(self, space: LabelSpace) -> None:
        """Before the first entry, and whenever a tag is added."""
        if space.multilabel != self.space.multilabel:
            self.reliability = reliability_of(space)
        self.space = space

    def share_evidence(self) -> None:
        """From now on others may hold the list, so its past must stay as it is."""
        self._evidence.is_shared = True

    # What an entry does to its item.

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
            case WorkersCounted() if votes := self.workers_votes(row):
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
            self._decide(row, Ballot(votes, True, imported=True, unverified=unverified), free=True)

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
            self._close(row, Closing(self.required))
        elif self.reliability.is_beyond_doubt(votes):
            self._close(row, Closing(people, early=True))
        else:
            self._await_answers(row)

    def _await_answers(self, row: int) -> None:
        if not self.is_settled(row) or row in self.requested:
            self.unsettled[row] = self.cost(row)

    def _close(self, row: int, closing: Closing) -> None:
        item = self._items[row]
        last = next(filter(is_vote, reversed(item.entries)))
        item.closings[last.position] = closing
        self._decide_by_votes(row, closing)

    def _decide_by_votes(self, row: int, closing: Closing) -> None:
        votes, item = self.votes[row], self._items[row]
        uniform_draw, item.is_uniform_draw = item.is_uniform_draw, False
        by_several = closing.people > 1 and people_in(votes) > 1
        item.decided_by, ballot = closing, Ballot(tuple(votes), firm=by_several)
        self._decide(row, ballot, uniform_draw, is_repeat=item.is_repeated)

    def _decide(
        self,
        row: int,
        ballot: Ballot,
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
            for one in self.space.classes_of(observation.label):
                self.class_counts[one] += 1
            if observation.unverified:
                self.guessed.add(row)

    def _unlabel(self, row: int) -> None:
        for one in self.space.classes_of(self.labels.pop(row, NO_LABEL)):
            self.class_counts[one] -= 1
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
        self.reliability = reliability_of(self.space, items, gold)
        self._answers_learnt_from, self._answers_since = sum(map(len, items)) + len(gold), 0
        for row, ballot in list(self._divided.items()):
            winner = self.reliability.settle(ballot.votes)
            is_overturned = winner not in (NO_LABEL, self.labels.get(row))
            if is_overturned and row not in self.requested and row not in self.unsettled:
                self._decide(row, ballot, free=True)
                self._note_votes(row)
