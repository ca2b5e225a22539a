"""The audit trail: who changed what."""

from sqlalchemy.orm import Session

from labeler.service.access import Person
from labeler.store.models import Event, Project


def record(
    session: Session,
    at: float,
    actor: Person,
    action: str,
    detail: str = "",
    project: Project | None = None,
) -> None:
    """Note a change inside the transaction that makes it."""
    session.add(
        Event(
            at=at,
            actor=actor.name,
            project_id=project.id if project else None,
            project_name=project.name if project else None,
            action=action,
            detail=detail,
        )
    )
