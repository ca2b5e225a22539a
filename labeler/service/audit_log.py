"""The audit trail: who changed what."""

import re

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.service.access import (
    MANAGING,
    Person,
    managed_project,
    memberships,
    require_role_somewhere,
)
from labeler.service.events import OF_A_QUESTION, Action
from labeler.service.installation import Installation
from labeler.service.paging import DEFAULT_LIMIT, Page, checked_stretch
from labeler.service.search import holds, pattern
from labeler.service.text import MAX_NOTE, checked_text, name_key
from labeler.store.models import Event, Project

_SHOWN = 160


def record(
    session: Session,
    at: float,
    actor: Person,
    action: Action | str,
    detail: str = "",
    project: Project | None = None,
    of_question: bool = False,
) -> None:
    """Note a change inside the transaction that makes it. A detail names every item it is about."""
    event = Event(at=at, actor=actor.name, action=action, detail=detail)
    if project:
        event.project_id, event.project_name = project.id, project.name
        event.log_position = project.log_length
        if of_question or action in OF_A_QUESTION:
            event.question = project.question.number
            if project.questions[1:]:
                event.detail = f"{detail} (question {project.question.name})".lstrip()
    session.add(event)


def list_events(
    site: Installation,
    actor: Person,
    name: str | None = None,
    search: str = "",
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
) -> Page[Event]:
    """One project's events, even after it was deleted, or all that are managed. Newest first."""
    checked_stretch(offset, limit)
    with site.database.read() as session:
        conditions = [] if name is None else [_of_project(session, actor, name)]
        conditions.append(~Event.inherited)
        if not actor.is_manager:
            require_role_somewhere(session, actor, MANAGING)
            conditions.append(Event.project_id.in_(memberships(actor, MANAGING)))
        if search := checked_text(search.strip(), "A search", MAX_NOTE):
            words = Event.actor + " " + Event.action + " " + Event.detail + " "
            conditions.append(holds(session, words + func.coalesce(Event.project_name, ""), search))
        total = session.execute(select(func.count(Event.id)).where(*conditions)).scalar_one()
        wanted = select(Event).where(*conditions).order_by(Event.id.desc())
        return Page(list(session.scalars(wanted.offset(offset).limit(limit))), total, offset, limit)


def deleted_projects(site: Installation, actor: Person) -> list[str]:
    with site.database.read() as session:
        return _deleted(session) if actor.is_manager else []


def excerpt(detail: str, search: str = "") -> str:
    """A long detail's start or, where it holds the search further on, the part around that."""
    found = re.search(pattern(search), detail) if search.strip() else None
    start = detail.rfind(", ", 0, found.start()) + 1 if found and found.end() > _SHOWN else 0
    return "…" * (start > 0) + detail[start : start + _SHOWN] + "…" * (len(detail) > start + _SHOWN)


def _of_project(session: Session, actor: Person, name: str) -> ColumnElement[bool]:
    try:
        return Event.project_id == managed_project(session, actor, name).id
    except NotFoundError:
        gone = [own for own in _deleted(session) if name_key(own) == name_key(name)]
        if not (gone and actor.is_manager):
            raise
        return Event.project_name.in_(gone)


def _deleted(session: Session) -> list[str]:
    names = select(Event.project_name).filter_by(action=Action.PROJECT_DELETED).distinct()
    return sorted(filter(None, session.scalars(names)))
