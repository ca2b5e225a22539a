"""Appending to a project's log, and reading it back."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, bindparam, insert, select
from sqlalchemy.orm import Session

from labeler.service.access import Person, find_user
from labeler.service.answer_log import entries
from labeler.service.answer_log.entries import LogEntry
from labeler.service.answer_log.ledger import CHANGING_THE_PAST, ReplayFilter
from labeler.service.lineage import Lineage
from labeler.store import prepared
from labeler.store.models import Assignment, Entry, Project, User, label_columns
from labeler.store.states import EntryKind

E = TypeVar("E", bound=LogEntry)

_CHANGING_NO_LABEL = {
    *(entries.Skip, entries.PutBack, entries.RetireGold, entries.Requested),
    *(entries.Frozen, entries.ClassesNamed, entries.GuidelinesReplaced),
    *(entries.Designed, entries.Drawn),
}
_OF_NO_QUESTION = {
    *(entries.Remove, entries.BringBack, entries.HoldOut, entries.ImportUndone),
    *(entries.GuidelinesReplaced, entries.SetAside, entries.Restore, entries.Require),
    *(entries.Skip, entries.Undo, entries.PutBack),
}

_APPEND = insert(Entry)
_LOG = (
    select(*Entry.__table__.columns, User.simulated, Assignment.asked_at)
    .outerjoin(User, User.id == Entry.user_id)
    .outerjoin(Assignment, Assignment.id == Entry.query_id)
    .where(Entry.project_id == bindparam("project"))
)
_AFTER = _LOG.where(Entry.position > bindparam("after")).order_by(Entry.position)


def append(
    session: Session,
    project: Project,
    at: float,
    actor: Person,
    new: Iterable[LogEntry],
    for_every_question: bool = False,
) -> None:
    """Add entries, with labels of today's classes. The caller holds the project's lock."""
    for entry_type, run in groupby(new, lambda entry: type(entry)):
        question = lineage = None
        if not (for_every_question or entry_type in _OF_NO_QUESTION):
            question = project.question.number
            if project.question.lineage or project.question.multilabel:
                lineage = Lineage.of(project)
        common: dict[str, Any] = {"project_id": project.id, "question": question}
        common |= {"kind": entry_type.kind.value, "at": at, "user_id": actor.id}
        rows = [entries.to_columns(entry) | common for entry in run]
        for position, row in enumerate(rows, project.log_length + 1):
            row["position"] = position
            if lineage and "label" in row:
                label = row["label"]
                coded = None if label is None else lineage.space.mapped(label, lineage.codes)
                row |= label_columns(coded, lineage.multilabel)
        prepared.write(session.connection(), _APPEND, *rows)
        project.log_length += len(rows)
        if entry_type not in _CHANGING_NO_LABEL:
            project.revision += 1


def entries_after(session: Session, project_id: int, position: int) -> list[LogEntry]:
    """With their labels as stored."""
    given = {"project": project_id, "after": position}
    return list(map(_read, prepared.rows(session.connection(), _AFTER, given)))


def find(
    session: Session, project_id: int, types: Iterable[type[E]], *where: ColumnElement[bool]
) -> list[E]:
    """The entries of exactly these types, oldest first."""
    wanted = _LOG.where(Entry.kind.in_([one.kind for one in types]), *where)
    found: list[Any] = list(map(_read, session.execute(wanted, {"project": project_id})))
    # Ordering in SQL would tempt the planner into reading the whole log.
    return sorted(found, key=lambda entry: entry.position)


def of_question(project: Project) -> ColumnElement[bool]:
    """The entries that count for the project's question."""
    return (Entry.question == project.question.number) | Entry.question.is_(None)


def _read(row: Any) -> LogEntry:
    entry = entries.from_columns(row)
    if isinstance(entry, entries.Choice):
        entry.simulated, entry.asked_at = bool(row.simulated), row.asked_at
    return entry


def removed_rows(
    session: Session, project_id: int, coming: Iterable[LogEntry] = ()
) -> dict[int, int | None]:
    """As `ReplayFilter.removed`: now, or once the `coming` entries are appended."""
    return ReplayFilter([*find(session, project_id, CHANGING_THE_PAST), *coming]).removed


def worker_numbers(session: Session, project_id: int) -> dict[str, int]:
    """The people whose answers were imported, by the name in the file.

    They have no accounts. Their numbers count down from -1, so none is an account's id.
    """
    named = select(Entry.note, Entry.subject).filter_by(
        project_id=project_id, kind=EntryKind.IMPORTED_ANSWER
    )
    return {name: number for name, number in session.execute(named.distinct()) if number}


def worker_names(session: Session, project_id: int) -> dict[int, str]:
    """By number, as shown."""
    numbers = worker_numbers(session, project_id)
    return {number: shown_worker(name) for name, number in numbers.items()}


def find_voter(session: Session, project: Project, name: str) -> tuple[int, str]:
    """The number and name of a worker, as shown, or else of an account."""
    for number, worker in worker_names(session, project.id).items():
        if worker == name:
            return number, worker
    user = find_user(session, name)
    return user.id, user.name


def shown_worker(name: str) -> str:
    """An account may have the same name."""
    return f"{name} (imported)"
