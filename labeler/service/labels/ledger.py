"""A project's log, replayed into labels. No SQL: the same entries always give the same ledger."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from labeler.sampling.evidence import UNDECIDED, Observation
from labeler.sampling.voting import Records, Vote
from labeler.store.states import EntryKind

ANSWERED = "answered"
IMPORTED = "imported"
INFERRED = "inferred"
SIMULATED = "simulated"

TIMED_ANSWERS = 200
"""The team's pace is that of so many of its latest answers."""


class Line(NamedTuple):
    """The columns of a log entry that decide labels. Its kind says which are set."""

    position: int
    kind: str
    at: float
    user_id: int
    query_id: int
    row: int
    label: int | None
    subject: int
    audit: bool
    suggested: bool
    simulated: bool
    """Whether a simulated annotator wrote it."""


class Tally:
    """The labels that follow from the lines in force, taken in order."""

    def __init__(self, vouched_until: int = 0) -> None:
        self.vouched_until = vouched_until
        """A manager stands by the labels imported before this position."""
        self.evidence: list[Observation] = []
        self.labels: dict[int, int] = {}
        self.class_counts: Counter[int] = Counter()
        self.votes: dict[int, list[Vote]] = {}
        self.rulings: dict[int, int] = {}
        self.imported: set[int] = set()
        self.guessed: set[int] = set()
        """Items whose label nobody has checked or vouched for: imported, or only `accepted`."""
        self.accepted: dict[int, Vote] = {}
        """Answers that took a suggestion. People rubber-stamp, so these are no votes."""
        self.gold: dict[int, int] = {}
        """The label of each item that serves as a gold question."""
        self.gold_answers: defaultdict[int, dict[int, int]] = defaultdict(dict)
        """By person, then item."""
        self.unsettled: dict[int, int] = {}
        """How many more answers each started item needs, oldest item first."""
        self.tied: dict[int, None] = {}
        """The review queue, oldest first."""
        self.requested: dict[int, None] = {}
        """The items that a manager sent to be asked, oldest first, until each is settled anew."""
        self.records = Records()
        self.required = 1
        self._fixed: set[int] = set()
        self._simulated: set[int] = set()
        self._scored: set[int] = set()
        self._drawn_at_random: set[int] = set()

    def source(self, row: int) -> str:
        """Of a labeled item. One simulated vote is enough to make it no person's word."""
        if row in self.imported:
            return IMPORTED
        return SIMULATED if row in self._simulated and row not in self._fixed else ANSWERED

    def is_settled(self, row: int) -> bool:
        return row in self.labels and row not in self.guessed

    def support(self, row: int) -> float:
        """The share of a labeled item's answers that agree with it; 1 for a manager's word."""
        votes = self.votes.get(row)
        if not votes or row in self._fixed or row in self.imported:
            return 1.0
        return sum(vote.label == self.labels[row] for vote in votes) / len(votes)

    def cost(self, row: int) -> int:
        """How many answers it takes to settle an item, or to settle it anew; 0 if it is fixed."""
        people = {vote.user for vote in self.votes.get(row, ())}
        return 0 if row in self._fixed else max(self.required - len(people), 1)

    def take(self, line: Line) -> None:
        row, label = line.row, line.label
        if line.kind == EntryKind.REQUIRE:
            self._require(line.subject)
        elif line.kind == EntryKind.RETIRE_GOLD:
            self.gold.pop(row, None)
        elif line.kind == EntryKind.REQUEST:
            if row not in self._fixed:
                self.requested[row] = None
        elif label is None:
            return
        elif line.kind == EntryKind.ANSWER:
            if line.simulated:
                self._simulated.add(row)
            if line.suggested:
                self._accept(row, Vote(line.user_id, label))
            else:
                self._vote(row, Vote(line.user_id, label), line.audit)
        elif line.kind == EntryKind.GOLD_ANSWER:
            self.gold_answers[line.user_id][row] = label
            if row in self.gold:
                self.records.score(line.user_id, label == self.gold[row])
        elif line.kind == EntryKind.IMPORT:
            if row not in self._fixed and (row not in self.labels or self.source(row) != ANSWERED):
                self.imported.add(row)
                guess = line.position > self.vouched_until
                self._observe(Observation(row, label, firm=True, free=True, guess=guess))
        else:
            self._fix(row, label, line.kind)

    def _fix(self, row: int, label: int, kind: str) -> None:
        """A ruling or a gold label, which no answer overturns."""
        if kind == EntryKind.GOLD or row in self.gold:
            self.gold[row] = label
        if kind == EntryKind.RULING:
            self.rulings[row] = label
            self.imported.discard(row)
        elif self.labels.get(row) != label or self.source(row) == SIMULATED:
            self.rulings.pop(row, None)
            self.imported.add(row)
        self._fixed.add(row)
        self._observe(Observation(row, label, firm=True, free=True))

    def _accept(self, row: int, vote: Vote) -> None:
        self.accepted[row] = vote
        if not self.is_settled(row) and row not in self.votes:
            self.imported.discard(row)
            self._observe(Observation(row, vote.label, firm=True, guess=True))

    def _vote(self, row: int, vote: Vote, audit: bool) -> None:
        votes = self.votes.setdefault(row, [])
        votes.append(vote)
        if audit and len(votes) == 1:
            self._drawn_at_random.add(row)
        if row not in self._fixed:
            self._count(row)

    def _count(self, row: int) -> None:
        votes = self.votes[row]
        missing = self.required - len({vote.user for vote in votes})
        if missing > 0:
            if not self.is_settled(row) or row in self.requested:
                self.unsettled[row] = missing
            return
        label = self.records.settle(votes)
        by_several = self.required > 1
        if by_several and row not in self._scored:
            self._scored.add(row)
            self.records.score_against_each_other(votes)
        audit = row in self._drawn_at_random
        self._drawn_at_random.discard(row)
        self.imported.discard(row)
        firm, dissent = by_several and label != UNDECIDED, label not in (UNDECIDED, votes[-1].label)
        self._observe(Observation(row, label, audit, firm, dissent=dissent))

    def _require(self, answers: int) -> None:
        """Items already settled stay so."""
        self.required = answers
        for row in list(self.unsettled):
            self._count(row)

    def _observe(self, observation: Observation) -> None:
        row = observation.item
        self.evidence.append(observation)
        self.unsettled.pop(row, None)
        self.requested.pop(row, None)
        (self.guessed.add if observation.guess else self.guessed.discard)(row)
        if row in self.labels:
            self.class_counts[self.labels[row]] -= 1
        if observation.label == UNDECIDED:
            self.labels.pop(row, None)
            self.tied[row] = None
        else:
            self.labels[row] = observation.label
            self.class_counts[observation.label] += 1
            self.tied.pop(row, None)


class Ledger:
    """Keeps the lines in force, and tallies them afresh when one is withdrawn or changed."""

    def __init__(self) -> None:
        self.position = 0
        self.tally = Tally()
        self.skips: dict[int, dict[int, int]] = {}
        """By person: the item of each query that they skipped."""
        self.set_aside: set[int] = set()
        self.answer_counts: Counter[int] = Counter()
        """By person, gold and set-aside answers included: what each has spent."""
        self.last_answered_at: dict[int, float] = {}
        self.answer_times: deque[float] = deque(maxlen=TIMED_ANSWERS)
        self.freezes: list[int] = []
        """The positions of those that count. No undo takes one back."""
        self._vouched_until = 0
        self._in_force: dict[int, Line] = {}
        self._position_of_query: dict[int, int] = {}
        self._rulings_of_row: defaultdict[int, list[int]] = defaultdict(list)

    def skipped_by(self, user: int) -> set[int]:
        return set(self.skips.get(user, {}).values())

    def skipped(self) -> set[int]:
        """Items that someone skipped and that still have no label."""
        rows = {row for skips in self.skips.values() for row in skips.values()}
        return {row for row in rows if row not in self.tally.labels}

    def extend(self, lines: Iterable[Line]) -> None:
        rewritten = False
        try:
            for line in lines:
                rewritten |= self._file(line)
                if not rewritten and line.position in self._in_force:
                    self._take(line)
                self.position = line.position
        finally:
            if rewritten:
                self.tally = Tally(self._vouched_until)
                for line in self._in_force.values():
                    self._take(line)

    def _take(self, line: Line) -> None:
        if line.query_id is None or line.user_id not in self.set_aside:
            self.tally.take(line)

    def _file(self, line: Line) -> bool:
        """Note one line, and say whether it rewrites what came before."""
        match line.kind:
            case EntryKind.ANSWER | EntryKind.GOLD_ANSWER:
                self._position_of_query[line.query_id] = line.position
                self.answer_counts[line.user_id] += 1
                self.last_answered_at[line.user_id] = line.at
                self.answer_times.append(line.at)
            case EntryKind.FREEZE:
                self.freezes.append(line.position)
                return False
            case EntryKind.THAW:
                self.freezes = []
                return False
            case EntryKind.VOUCH | EntryKind.UNVOUCH:
                self._vouched_until = line.position if line.kind == EntryKind.VOUCH else 0
                return True
            case EntryKind.SKIP:
                self.skips.setdefault(line.user_id, {})[line.query_id] = line.row
                return False
            case EntryKind.PUT_BACK:
                self._put_back(line.row)
                return False
            case EntryKind.UNDO:
                return self._undo(line)
            case EntryKind.CHANGE:
                position = self._position_of_query[line.query_id]
                self._in_force[position] = self._in_force[position]._replace(
                    label=line.label, suggested=line.suggested
                )
                return True
            case EntryKind.SET_ASIDE:
                self.set_aside.add(line.subject)
                return True
            case EntryKind.RESTORE:
                self.set_aside.discard(line.subject)
                return True
            case EntryKind.RULING if line.label is None:
                for position in self._rulings_of_row.pop(line.row, []):
                    del self._in_force[position]
                return True
            case EntryKind.RULING:
                self._rulings_of_row[line.row].append(line.position)
        self._in_force[line.position] = line
        return False

    def _undo(self, line: Line) -> bool:
        position = self._position_of_query.pop(line.query_id, None)
        if position is None:
            self.skips.get(line.user_id, {}).pop(line.query_id, None)
            return False
        del self._in_force[position]
        self.answer_counts[line.user_id] -= 1
        return True

    def _put_back(self, row: int | None) -> None:
        self.skips = {
            user: {query: item for query, item in skips.items() if row not in (None, item)}
            for user, skips in self.skips.items()
        }
