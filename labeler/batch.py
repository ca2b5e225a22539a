"""What is reported of a batch. This module imports none of the numerical stack."""

from dataclasses import dataclass, field
from enum import StrEnum

from typing_extensions import TypedDict  # Pydantic cannot read `typing`'s before Python 3.12.

from labeler.advice import GuaranteeFigures
from labeler.errors import InputError
from labeler.strategies.names import GUIDED
from labeler.targets.choice import LABELS
from labeler.timestamp import Timestamp
from labeler.wording import counted, quoted

FIRST_NAME = "initial"
"""Of the items that were there before any batch was added."""
LONGEST_NAME = 80
EXAMPLES = 6
UNLIKE, WORSE = "unlike", "worse"
CHANGES = "changes"
"""The export of what has changed in sealed batches since they were delivered."""
MOST_SENT = 1000
"""How many items one request may send."""


class State(StrEnum):
    OPEN = "open"
    """It takes more items."""
    IMPORTING = "importing"
    FAILED = "failed"
    """Its items could not be imported, and are kept."""
    WAITING = "waiting"
    """The model has labeled it. People are checking an earlier one."""
    CHECKING = "checking"
    SEALED = "sealed"
    REMOVED = "removed"
    """All its items were removed before it was sealed."""


class Alert(TypedDict):
    kind: str
    """`unlike`: a group of items is unlike the earlier ones. `worse`: the model errs far more."""
    question: str | None
    """The one that the model errs on, where a project has several."""
    text: str
    items: int
    """How many are in the group, or how many mistakes had been found."""
    rows: list[int]
    """A few of them."""


class Verdict(TypedDict):
    """Of one question, and of this batch alone."""

    question: str | None
    """Null where a project has only one."""
    text: str
    guarantee: GuaranteeFigures
    shares: dict[str, float]
    """By class, its share of the batch's labels."""


@dataclass(frozen=True)
class BatchReport:
    name: str
    state: State
    items: int
    answers: int = 0
    """What it has cost. The count ends when it is sealed."""
    verdicts: list[Verdict] = field(default_factory=list)
    """One for each question, once it is being checked. They stay as they were when it is sealed."""
    alerts: list[Alert] = field(default_factory=list)
    added_at: Timestamp | None = None
    """When it was closed and imported, on a server."""
    sealed_at: Timestamp | None = None
    error: str | None = None
    """Why its items could not be imported."""

    @property
    def is_guaranteed(self) -> bool:
        return bool(self.verdicts) and all(one["guarantee"]["holds"] for one in self.verdicts)


@dataclass(frozen=True)
class SentItems:
    added: int
    known: int
    """How many had been sent before, or are in the project."""
    batches: list[str]
    """Those that the new ones went to."""
    closed: list[str]
    """Those of them that have reached their size."""


def checked_name(name: object) -> str:
    """It is part of addresses and of file names."""
    name = " ".join(str(name).split())
    is_plain = all(sign.isalnum() or sign in " -_.:+" for sign in name)
    if not (0 < len(name) <= LONGEST_NAME and is_plain and name[0].isalnum()):
        raise InputError(
            f"A batch's name has up to {LONGEST_NAME} letters, digits, spaces and signs of "
            f"-_.:+ and starts with a letter or a digit, unlike {quoted(name)}."
        )
    return name


def check_supported(goal: str, strategy: str) -> None:
    if goal != LABELS:
        raise InputError(
            f"Batches need the goal {LABELS}, since a batch is sealed with a label for every item. "
            f"The goal {goal} is of the whole pool."
        )
    if strategy != GUIDED:
        raise InputError(f"Batches need the strategy {GUIDED}. {strategy} asks in the whole pool.")


def unlike_alert(rows: list[int]) -> Alert:
    text = f"A group of about {counted(len(rows), 'item')} is unlike the earlier ones."
    return Alert(kind=UNLIKE, question=None, text=text, items=len(rows), rows=rows[:EXAMPLES])


def worse_alert(rows: list[int], answered: int, usual: float) -> Alert:
    """`rows` are the mistakes among so many `answered` items."""
    text = (
        f"The model does clearly worse than before: it was wrong on {len(rows):,} of the "
        f"{counted(answered, 'item')} checked. On earlier items it errs on about {usual:.0%}."
    )
    return Alert(kind=WORSE, question=None, text=text, items=len(rows), rows=rows[:EXAMPLES])
