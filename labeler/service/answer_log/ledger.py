"""A project's log, replayed. No SQL: the same entries always give the same ledger.

Each entry passes the `ReplayFilter`. The `Ledger` notes what it says about people, and hands it to
the `Tally` if it bears on a label. A ledger is of one question, and what it says about the team's
replies and skips is the same for all of them.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from labeler.evidence import NO_LABEL
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.service.answer_log import entries
from labeler.service.answer_log.entries import LogEntry
from labeler.service.answer_log.tally import Tally
from labeler.service.classes import MAX_CLASSES
from labeler.service.lineage import Lineage
from labeler.store.models import FIRST_QUESTION

TIMED_ANSWERS = 200
"""The team's pace is that of so many of its latest answers."""
WITHIN_REACH = 10
"""How many of a person's latest replies they can still change or undo."""
CHANGING_THE_PAST = (
    entries.ClassesRegrouped,
    entries.ImportUndone,
    entries.Remove,
    entries.BringBack,
)
"""After one of these, the whole log is replayed through a new filter."""


class ReplayFilter:
    """How the past reads today: in today's classes, and without what was taken back."""

    def __init__(self, log: Sequence[LogEntry] = ()) -> None:
        """Of the log, it needs only the entries that are `CHANGING_THE_PAST`."""
        self.undone = {one.undone_import for one in log if isinstance(one, entries.ImportUndone)}
        self.removed: dict[int, int | None] = {}
        """By row: the import that it went with, or None if it was removed by itself."""
        for entry in log:
            if isinstance(entry, entries.Remove):
                self.removed[entry.row] = entry.undone_import
            elif isinstance(entry, entries.BringBack) and entry.import_id not in self.undone:
                self.removed.pop(entry.row, None)
        self.splits: dict[int, dict[int, tuple[int, ...]]] = {}
        """By the number of a regrouping: each split class's stand-in, with its parts."""
        self.space: LabelSpace = ONE_CLASS
        self._labels: dict[int, int] = {}

    def follow(self, lineage: Lineage) -> None:
        """Learn which of today's classes each new code means."""
        self.space = lineage.space
        for code in range(len(self._labels), len(lineage.names)):
            if len(places := lineage.places(code)) == 1:
                self._labels[code] = places[0]
            else:
                # Until its split, it is voted on like any class, under a number that none has.
                split = lineage.split_of(code)
                stand_in = self._labels[code] = MAX_CLASSES + 1 + split
                self.splits.setdefault(lineage.ended_at[str(split)], {})[stand_in] = tuple(places)

    def places(self, read: int) -> tuple[int, ...]:
        """Today's classes that a class allows, once it is read: one, unless it was split."""
        return next((split[read] for split in self.splits.values() if read in split), (read,))

    def read(self, entry: LogEntry) -> LogEntry:
        if isinstance(entry, entries.LabelEntry) and entry.label is not None:
            if self.space.multilabel:
                label = self.space.mapped(entry.label, self._labels)
            else:
                label = self._labels.get(entry.label, entry.label)
            return entry if label == entry.label else replace(entry, label=label)
        return entry


class Replied(NamedTuple):
    query_id: int
    row: int
    position: int
    """Of its latest entry, which a change raises."""


class Replies:
    """Each person's answers and skips that they have not undone."""

    def __init__(self) -> None:
        self.last_at: dict[int, float] = {}
        """By person: when they last answered, skipped, changed or undid."""
        self.answer_counts: Counter[int] = Counter()
        """By person, gold and set-aside answers included: what each has spent."""
        self.last_answered_at: dict[int, float] = {}
        self.answer_times: deque[float] = deque(maxlen=TIMED_ANSWERS)
        self._of: defaultdict[int, dict[int, entries.Reply]] = defaultdict(dict)
        self._last_query: dict[int, int] = {}

    def note(self, reply: entries.Reply) -> None:
        user, query = reply.user_id, reply.query_id
        self.last_at[user], self._last_query[user] = reply.at, query
        if isinstance(reply, entries.Undo):
            self.answer_counts[user] -= isinstance(self._of[user].pop(query, None), entries.Choice)
            return
        if query not in self._of[user] and isinstance(reply, entries.Choice):
            self.answer_counts[user] += 1
            self.last_answered_at[user] = reply.at
            self.answer_times.append(reply.at)
        self._of[user][query] = reply

    def within_reach(self, user: int) -> list[Replied]:
        """Newest first. A changed answer keeps its place."""
        return [
            Replied(one.query_id, one.row, one.position)
            for one in islice(reversed(self._of[user].values()), WITHIN_REACH)
        ]

    def latest_rows(self, user: int, count: int) -> set[int]:
        return {one.row for one in islice(reversed(self._of[user].values()), count)}

    def to_undo(self, user: int) -> int | None:
        """The query of the reply that they gave or changed last."""
        own = self._of[user]
        return last if (last := self._last_query.get(user)) in own else next(reversed(own), None)


class Ledger:
    def __init__(
        self, replay_filter: ReplayFilter | None = None, question: int = FIRST_QUESTION
    ) -> None:
        self.question, self.position = question, 0
        self.filter = replay_filter or ReplayFilter()
        self.tally = Tally(self.filter.removed.keys())
        self.replies = Replies()
        self.skips: dict[int, dict[int, int]] = {}
        """By person: the item of each query that they skipped."""
        self.set_aside = self.tally.set_aside
        self.answer_counts = self.replies.answer_counts
        self.last_answered_at = self.replies.last_answered_at
        self.answer_times = self.replies.answer_times
        self.answers: dict[int, entries.Choice] = {}
        """By query: the answer to this question as it now stands, read through the filter."""
        self.freezes: list[int] = []
        """The positions of those that count. No undo takes one back."""
        self.batch_frozen: dict[int, int] = {}
        """By position, the number of the batch that each is about."""
        self.void_until = 0
        """Those before this position only keep their share of the risk."""
        self.rounds: list[tuple[entries.Designed, list[int]]] = []
        """Each design, with the rows that it drew."""
        self.first_test_draws: list[entries.HoldOut] = []
        """The test items that were drawn before the pool grew. Later ones favour the new rows."""
        self.withdrawn: set[int] = set()
        """The items that were removed one by one, after someone had replied to them."""
        self.unfinished_imports: dict[int | None, list[LogEntry]] = {}
        """By import: the entries that wait for its end."""
        self._being_imported: list[entries.ImportedAnswer] = []
        self._regroupings = 0

    def freezes_of(self, batch: int) -> list[int]:
        """Each batch has all of the risk to spend on its own."""
        return [position for position in self.freezes if self.batch_frozen[position] == batch]

    def skipped_by(self, user: int) -> set[int]:
        return set(self.skips.get(user, {}).values())

    def skipped(self) -> set[int]:
        """Items that someone skipped and that still have no label."""
        return {row for row in self._skipped_rows() if row not in self.tally.labels}

    def _skipped_rows(self) -> set[int]:
        return {row for skips in self.skips.values() for row in skips.values()}

    def open_test_items(self) -> list[int]:
        """Those that need an answer, as they were drawn."""
        tally = self.tally
        rows = [row for row in tally.held_out if row not in tally.labels or row in tally.guessed]
        return [row for row in rows if row not in tally.tied]

    def awaited_test_items(self) -> list[int]:
        """Those of them that nobody has skipped."""
        if not (rows := self.open_test_items()):
            return []
        skipped = self._skipped_rows()
        return [row for row in rows if row not in skipped]

    def test_labels(self) -> dict[int, int]:
        """As far as the draw is answered, with NO_LABEL for those that were skipped or are tied.

        Any later ones that have an answer were asked for being hard.
        """
        tally, awaited = self.tally, self.awaited_test_items()[:1]
        reached = takewhile(lambda row: row not in awaited, tally.held_out)
        return {row: tally.labels[row] if tally.is_settled(row) else NO_LABEL for row in reached}

    def counts(self, entry: LogEntry) -> bool:
        return entry.question is None or entry.question == self.question

    def extend(self, stored: Sequence[LogEntry]) -> None:
        """Replay the log's next entries, those of other questions included."""
        self.tally.use_space(self.filter.space)
        self.tally.share_evidence()
        for entry_type, run in groupby(stored, type):
            if entry_type is entries.HoldOut:
                self.tally.hold_out(drawn := [x for x in run if isinstance(x, entries.HoldOut)])
                size = (self.first_test_draws or drawn)[0].pool_size
                self.first_test_draws += [one for one in drawn if one.pool_size == size]
                continue
            for entry in run:
                if isinstance(entry, entries.Reply):
                    self.replies.note(entry)
                    if self.filter.removed.get(entry.row, 0) is None:
                        self.withdrawn.add(entry.row)
                if self.counts(entry) and entry.import_id not in self.filter.undone:
                    self._take(self.filter.read(entry))
        if stored:
            self.position = stored[-1].position

    def _take(self, entry: LogEntry) -> None:
        match entry:
            case entries.Answer() | entries.GoldAnswer():
                self.answers[entry.query_id] = entry
                self.tally.take(entry)
            case entries.ImportBegun():
                self.unfinished_imports[entry.import_id] = []
            case entries.ImportEnded():
                for waiting in self.unfinished_imports.pop(entry.import_id):
                    waiting.position = entry.position
                    self._take(waiting)
            case _ if entry.import_id in self.unfinished_imports:
                self.unfinished_imports[entry.import_id].append(entry)
            case entries.ImportedAnswer():
                self._being_imported.append(entry)
            case entries.AnswersImported():
                # Any before these were left by an import that was cut short.
                answers, self._being_imported = self._being_imported[-entry.count :], []
                self.tally.take_imported_answers(answers, entry.position)
            case entries.Change():
                answer = self.answers[entry.query_id]
                changed = replace(answer, label=entry.label, suggested=entry.suggested)
                self.answers[entry.query_id] = changed
                self.tally.revise(answer, changed, entry.position)
            case entries.Undo():
                self._undo(entry)
            case entries.Skip():
                if entry.row not in self.tally.removed:
                    self.skips.setdefault(entry.user_id, {})[entry.query_id] = entry.row
            case entries.PutBack():
                self._put_back(entry.row)
            case entries.Designed():
                self.rounds.append((entry, []))
            case entries.Drawn():
                self.rounds[-1][1].append(entry.row)
            case entries.Frozen():
                self.freezes.append(entry.position)
                self.batch_frozen[entry.position] = entry.batch
            case entries.FreezesForgotten():
                self.freezes = []
            case entries.FreezesVoided() | entries.Require() | entries.VoterEntry():
                before = self.tally.required, len(self.set_aside)
                self.tally.take(entry)
                after = self.tally.required, len(self.set_aside)
                if isinstance(entry, entries.FreezesVoided) or before != after:
                    self.void_until = entry.position
            case entries.ClassesRegrouped():
                self._regroupings += 1
                splits = self.filter.splits.get(self._regroupings, {})
                self.tally.split_classes(splits.keys(), self.filter.places, entry.position)
            case entries.Remove() | entries.BringBack():
                pass  # The filter has read them already.
            case _:
                self.tally.take(entry)

    def _undo(self, undo: entries.Undo) -> None:
        if answer := self.answers.pop(undo.query_id, None):
            self.tally.revise(answer, None, undo.position)
        else:
            self.skips.get(undo.user_id, {}).pop(undo.query_id, None)

    def _put_back(self, row: int | None) -> None:
        self.skips = {
            user: {query: item for query, item in skips.items() if row not in (None, item)}
            for user, skips in self.skips.items()
        }
