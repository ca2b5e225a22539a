"""The people whose answers were imported. They have no accounts, and belong to one project."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.store.models import Entry
from labeler.store.states import EntryKind


def worker_numbers(session: Session, project_id: int) -> dict[str, int]:
    """By the name in the file. The numbers count down from -1, so none is an account's id."""
    named = select(Entry.note, Entry.subject).filter_by(
        project_id=project_id, kind=EntryKind.IMPORTED_ANSWER
    )
    return {name: number for name, number in session.execute(named.distinct()) if number}


def worker_names(session: Session, project_id: int) -> dict[int, str]:
    """By number, as shown."""
    return {number: shown(name) for name, number in worker_numbers(session, project_id).items()}


def shown(name: str) -> str:
    """An account may have the same name."""
    return f"{name} (imported)"
