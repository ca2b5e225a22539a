"""The kinds of entry in a project's log. The same types are appended and replayed.

A field is stored in the column of `store.models.Entry` that has its name, unless it names another.
"""

from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar

from labeler.store.models import stored_label
from labeler.store.states import EntryKind

_TYPES: dict[str, type["LogEntry"]] = {}


def _stored_in(column: str | None, default: Any = MISSING) -> Any:
    return field(default=default, metadata={"column": column})


@dataclass(kw_only=True)
class LogEntry:
    """`log.append` fills in the position, the question, the time and the author."""

    kind: ClassVar[EntryKind]
    position: int = 0
    question: int | None = None
    """Its number. None for an entry about the pool or the team, which counts for every question."""
    at: float = 0.0
    user_id: int | None = None
    import_id: int | None = None
    """The job that imported it. Once that import is undone, the entry no longer counts."""

    def __init_subclass__(cls, kind: EntryKind | None = None) -> None:
        if kind:
            cls.kind, _TYPES[kind] = kind, cls


@dataclass
class ItemEntry(LogEntry):
    row: int

    @property
    def voter(self) -> int | None:
        """Whose answer it is: an account's id, or an imported worker's number, which is below 0."""
        return None


@dataclass
class LabelEntry(ItemEntry):
    label: int | None
    """It is appended by places among today's classes, and stored by their codes."""


# What annotators do.


@dataclass(kw_only=True)
class Reply(ItemEntry):
    query_id: int
    user_id: int = 0
    guidelines: int | None = None
    """The version that was shown."""
    note: str = ""
    seconds: float | None = None

    @property
    def voter(self) -> int:
        return self.user_id


@dataclass(kw_only=True)
class Choice(Reply, LabelEntry):
    suggested: bool = False
    """Whether the label was among the suggestions shown."""
    saw_suggestions: bool = False
    """Whether any were shown. Only the other answers are blind, and count toward the standard."""
    unsure: bool = False
    uniform_draw: bool = False
    incidental: bool = False
    """The item was chosen for another question, whose answer is the one that was paid for."""
    simulated: bool = _stored_in(None, False)
    """It follows from the author's account."""
    asked_at: float | None = _stored_in(None, None)
    """It follows from the query."""


class Answer(Choice, kind=EntryKind.ANSWER):
    """A vote on the item, unless it took a suggestion."""


class GoldAnswer(Choice, kind=EntryKind.GOLD_ANSWER):
    """It tests the person, and says nothing about the item."""


class Change(Choice, kind=EntryKind.CHANGE):
    """Another label for the query's answer."""


class Skip(Reply, kind=EntryKind.SKIP):
    """The person is not asked about the item again."""


class Undo(Reply, kind=EntryKind.UNDO):
    """Withdraws the query's answer or skip."""


# What managers decide.


class Ruling(LabelEntry, kind=EntryKind.RULING):
    """A label that no answer overturns. Without a label, it withdraws the earlier rulings."""


class Gold(LabelEntry, kind=EntryKind.GOLD):
    """A known label, with which annotators are tested."""


class RetireGold(ItemEntry, kind=EntryKind.RETIRE_GOLD):
    """The item tests nobody any more, and keeps its label."""


class Requested(ItemEntry, kind=EntryKind.REQUEST):
    """The item is asked next, labeled or not."""


class Settle(ItemEntry, kind=EntryKind.SETTLE):
    """The answers so far decide the item."""


@dataclass
class PutBack(LogEntry, kind=EntryKind.PUT_BACK):
    row: int | None
    """The item whose skips are forgotten. None for all."""


@dataclass
class Require(LogEntry, kind=EntryKind.REQUIRE):
    """It voids the freezes so far."""

    answers_per_item: int = _stored_in("subject")


@dataclass
class VoterEntry(LogEntry):
    voter: int = _stored_in("subject")
    worker_name: str = _stored_in("note", "")


class SetAside(VoterEntry, kind=EntryKind.SET_ASIDE):
    """The voter's answers count toward no label. Like `Restore`, it voids the freezes so far."""


class Restore(VoterEntry, kind=EntryKind.RESTORE):
    """They count again."""


class Vouch(LogEntry, kind=EntryKind.VOUCH):
    """The labels imported so far count as answers."""


class Unvouch(LogEntry, kind=EntryKind.UNVOUCH):
    """Every imported label is checked like an inferred one."""


@dataclass
class GuidelinesReplaced(LogEntry, kind=EntryKind.GUIDELINES_REPLACED):
    old_version: int = _stored_in("guidelines")
    old_text: str = _stored_in("note")


@dataclass
class ClassesNamed(LogEntry, kind=EntryKind.CLASSES_NAMED):
    change: str = _stored_in("note")
    """A `ClassChange`, as JSON."""
    undoes: int | None = _stored_in("subject", None)
    """The number of an earlier split or merge."""


class ClassesRegrouped(ClassesNamed, kind=EntryKind.CLASSES_REGROUPED):
    """A change in which some class ended: a split or a merge."""


class LabelsOutdated(LogEntry, kind=EntryKind.LABELS_OUTDATED):
    """A class was added, which nobody could choose before. Every label so far is unverified."""


# Imports, and the pool.


class ImportedLabel(LabelEntry, kind=EntryKind.IMPORT):
    """It gives way to answers."""


class FallbackLabel(LabelEntry, kind=EntryKind.FALLBACK_IMPORT):
    """It came with a file of items, and gives way to an earlier imported label too."""


class ImportBegun(LogEntry, kind=EntryKind.IMPORT_BEGUN):
    """A large import is logged in parts. They count only once its `ImportEnded` follows."""


class ImportEnded(LogEntry, kind=EntryKind.IMPORT_ENDED):
    """The import's entries since its latest `ImportBegun` now count."""


@dataclass
class ImportedAnswer(LabelEntry, kind=EntryKind.IMPORTED_ANSWER):
    worker: int = _stored_in("subject")
    worker_name: str = _stored_in("note", "")

    @property
    def voter(self) -> int:
        return self.worker


@dataclass
class AnswersImported(LogEntry, kind=EntryKind.ANSWERS_IMPORTED):
    count: int = _stored_in("subject")
    """So many of the latest imported answers now count."""


@dataclass
class ImportUndone(LogEntry, kind=EntryKind.IMPORT_UNDONE):
    undone_import: int = _stored_in("subject")
    description: str = _stored_in("note", "")


@dataclass
class Remove(ItemEntry, kind=EntryKind.REMOVE):
    undone_import: int | None = _stored_in("subject", None)
    """The import that it went with. None if it was removed by itself."""


class BringBack(ItemEntry, kind=EntryKind.BRING_BACK):
    """A removed item, and its answers, count again."""


@dataclass
class HoldOut(ItemEntry, kind=EntryKind.HOLD_OUT):
    pool_size: int = _stored_in("subject")
    """How many items this test item was drawn from."""


# The guarantee.


@dataclass
class Frozen(LogEntry, kind=EntryKind.FREEZE):
    batch: int
    arrays_version: str = _stored_in("note")
    standard: int = _stored_in("subject")


class FreezesVoided(LogEntry, kind=EntryKind.FREEZES_VOIDED):
    """The freezes so far prove nothing any more. They keep their share of the risk."""


class FreezesForgotten(LogEntry, kind=EntryKind.FREEZES_FORGOTTEN):
    """The classes have changed. That is a new question, which has all of the risk to spend."""


# Counting.


@dataclass
class Designed(LogEntry, kind=EntryKind.DESIGN):
    """The draws that follow are by this design. One with no arrays is uniform."""

    size: int = _stored_in("subject")
    arrays_version: str = _stored_in("note", "")


class Drawn(ItemEntry, kind=EntryKind.DRAW):
    """It is logged as the item is handed out, and nothing takes it back."""


def to_columns(entry: LogEntry) -> dict[str, Any]:
    return {column: getattr(entry, name) for name, column in _columns(entry.kind).items()}


def from_columns(stored: Any) -> LogEntry:
    """From a row of the table, as a model or as a named tuple."""
    columns = _columns(kind := stored.kind).items()
    values = {name: getattr(stored, column) for name, column in columns}
    if stored.tags is not None:
        values["label"] = stored_label(stored)
    return _TYPES[kind](**values)


@cache
def _columns(kind: str) -> dict[str, str]:
    """By field."""
    columns = {one.name: one.metadata.get("column", one.name) for one in fields(_TYPES[kind])}
    return {name: column for name, column in columns.items() if column}
