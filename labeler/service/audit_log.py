"""The audit trail: who changed what."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler.service.access import Person, managed_project, require_manager
from labeler.service.installation import Installation
from labeler.service.paging import DEFAULT_LIMIT, Page, checked_stretch
from labeler.service.text import MAX_NOTE, checked_text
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


def list_events(
    site: Installation,
    actor: Person,
    name: str | None = None,
    search: str = "",
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
) -> Page[Event]:
    """One project's events or, without a name, all. Newest first."""
    checked_stretch(offset, limit)
    conditions = []
    with site.database.read() as session:
        if name is not None:
            conditions.append(Event.project_id == managed_project(session, actor, name).id)
        require_manager(actor)
        if search := checked_text(search.strip(), "A search", MAX_NOTE):
            words = Event.actor + " " + Event.action + " " + Event.detail + " "
            words += func.coalesce(Event.project_name, "")
            conditions.append(words.icontains(search, autoescape=True))
        total = session.execute(select(func.count(Event.id)).where(*conditions)).scalar_one()
        wanted = select(Event).where(*conditions).order_by(Event.id.desc())
        return Page(list(session.scalars(wanted.offset(offset).limit(limit))), total, offset, limit)
