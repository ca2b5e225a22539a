"""Answering, skipping, undoing and changing. Each is safe to send twice."""

from dataclasses import dataclass

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, NotFoundError
from labeler.sampling.strategies.strategy import Query
from labeler.service.access import (
    IS_MEMBER,
    LOCKED_PROJECT,
    MAX_ID,
    Person,
    find_project,
    require_editable,
)
from labeler.service.classes import class_index
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, as_seen_by, view_item
from labeler.service.labeling import leases
from labeler.service.labeling.next_item import GOLD_PHASE
from labeler.service.labels import log
from labeler.service.text import MAX_NOTE, checked_text
from labeler.store.models import Assignment, Item, Project
from labeler.store.states import EntryKind, QueryState, Status

WITHIN_REACH = 10
"""How many of a person's latest replies they can still change or undo."""

_QUERY = select(Assignment).where(Assignment.id == bindparam("query"))
_OWNED = _QUERY.with_only_columns(Assignment.project_id).where(
    Assignment.user_id == bindparam("user")
)
_PROJECT_OF_QUERY = LOCKED_PROJECT.add_columns(IS_MEMBER).where(
    Project.id == _OWNED.scalar_subquery(), Project.status != Status.DELETING
)

_CLOSED_BECAUSE = {
    QueryState.ANSWERED: "This query already has an answer. Change or undo that answer instead.",
    QueryState.SKIPPED: "This query was skipped. Undo the skip to answer it.",
    QueryState.UNDONE: "The reply to this query was undone.",
    QueryState.EXPIRED: "The lease on this query expired, so nothing was saved.",
    QueryState.RELEASED: "This query was taken back, so nothing was saved.",
}


@dataclass(frozen=True)
class Receipt:
    query_id: int
    project: str
    label: str | None
    spent: int
    budget: int


@dataclass(frozen=True)
class Reply:
    query_id: int
    item: ItemView
    label: str | None
    """None for a skip."""


def answer(site: Installation, actor: Person, query_id: int, label: str) -> Receipt:
    """Store an answer and spend one unit of budget. It is on disk when this returns.

    A pause does not refuse it: the person had the item in front of them, and did the work.
    """
    with site.database.write() as session:
        project, query = _own_query(session, actor, query_id)
        index, now = class_index(project, label), site.now()
        if query.state != QueryState.ANSWERED or query.label != index:
            _require_open(project, query, now)
            kind = EntryKind.GOLD_ANSWER if query.phase == GOLD_PHASE else EntryKind.ANSWER
            entry = {"label": index, "audit": query.audit, "seconds": _time_taken(query, now)}
            log.append(session, project, now, actor, kind, [_about(query) | entry])
            query.state, query.label = QueryState.ANSWERED, index
            project.spent += 1
        return _receipt(project, query)


def skip(site: Installation, actor: Person, query_id: int, note: str = "") -> Receipt:
    """Pass the item on to other people, at no cost."""
    note = checked_text(note.strip(), "A note", MAX_NOTE)
    with site.database.write() as session:
        project, query = _own_query(session, actor, query_id)
        if query.state != QueryState.SKIPPED:
            now = site.now()
            _require_open(project, query, now)
            entry = {"note": note, "seconds": _time_taken(query, now)}
            log.append(session, project, now, actor, EntryKind.SKIP, [_about(query) | entry])
            query.state = QueryState.SKIPPED
        return _receipt(project, query)


def undo(site: Installation, actor: Person, query_id: int) -> Receipt:
    """Withdraw an answer, with its cost, or a skip. The item becomes the actor's next query."""
    with site.database.write() as session:
        project, query = _own_query(session, actor, query_id)
        if query.state != QueryState.UNDONE:
            now = site.now()
            _require_within_reach(session, project, query)
            log.append(session, project, now, actor, EntryKind.UNDO, [_about(query)])
            project.spent -= query.state == QueryState.ANSWERED
            query.state, query.label = QueryState.UNDONE, None
            leases.release(session, project, now, query.user_id)
            _ask_again(session, project, query, now)
        return _receipt(project, query)


def change(site: Installation, actor: Person, query_id: int, label: str) -> Receipt:
    """Correct one of the actor's latest answers, at no cost."""
    with site.database.write() as session:
        project, query = _own_query(session, actor, query_id)
        index = class_index(project, label)
        if query.state != QueryState.ANSWERED:
            raise ConflictError("This query has no answer to change.")
        if query.label != index:
            _require_within_reach(session, project, query)
            entry = _about(query) | {"label": index}
            log.append(session, project, site.now(), actor, EntryKind.CHANGE, [entry])
            query.label = index
        return _receipt(project, query)


def recent_replies(site: Installation, actor: Person, name: str) -> list[Reply]:
    """The answers and skips that the actor can still change or undo, newest first."""
    with site.database.read() as session:
        project = find_project(session, actor, name)
        wanted = _within_reach(project, actor.account_id).add_columns(Item)
        wanted = wanted.join(
            Item, (Item.project_id == Assignment.project_id) & (Item.row == Assignment.row)
        )
        found = session.execute(wanted).all()
        items = as_seen_by(session, actor, project, (view_item(project, item) for _, item in found))
        return [
            Reply(query.id, item, _label_name(project, query))
            for (query, _), item in zip(found, items, strict=True)
        ]


def _own_query(session: Session, actor: Person, query_id: int) -> tuple[Project, Assignment]:
    """The query, read under its project's lock."""
    given = {"query": query_id, "user": actor.account_id}
    if 0 < query_id <= MAX_ID and (found := session.execute(_PROJECT_OF_QUERY, given).first()):
        project, is_member = found
        if is_member or actor.is_manager:
            return project, session.scalars(_QUERY, given).one()
    raise NotFoundError(f"You have no query with the id {query_id}.")


def _require_open(project: Project, query: Assignment, now: float) -> None:
    require_editable(project)
    if query.state != QueryState.OPEN:
        raise ConflictError(_CLOSED_BECAUSE[QueryState(query.state)])
    if query.expires_at <= now:
        raise ConflictError(_CLOSED_BECAUSE[QueryState.EXPIRED])


def _within_reach(project: Project, user: int) -> Select[Assignment]:
    replied = Assignment.state.in_((QueryState.ANSWERED, QueryState.SKIPPED))
    own = select(Assignment).filter_by(project_id=project.id, user_id=user)
    return own.where(replied).order_by(Assignment.id.desc()).limit(WITHIN_REACH)


def _require_within_reach(session: Session, project: Project, query: Assignment) -> None:
    require_editable(project)
    if query.state not in (QueryState.ANSWERED, QueryState.SKIPPED):
        raise ConflictError("This query has no answer to undo.")
    if query not in session.scalars(_within_reach(project, query.user_id)).all():
        raise ConflictError(
            f"Only your last {WITHIN_REACH} answers can be changed. A manager can rule on others."
        )


def _ask_again(session: Session, project: Project, undone: Assignment, now: float) -> None:
    held = leases.sweep(session, project, now)
    answered_since = select(Assignment.id).where(
        Assignment.project_id == project.id,
        Assignment.row == undone.row,
        Assignment.id > undone.id,
        Assignment.state == QueryState.ANSWERED,
        Assignment.user_id == undone.user_id,
    )
    if (
        project.spent + len(held) < project.budget
        and all(lease.row != undone.row for lease in held)
        and session.scalar(answered_since.limit(1)) is None
    ):
        again = Query(undone.row, undone.phase, undone.reason, undone.audit)
        leases.grant(session, project, undone.user_id, again, now)


def _time_taken(query: Assignment, now: float) -> float | None:
    """Unknown if the clock has stepped back past the asking."""
    return now - query.asked_at if now >= query.asked_at else None


def _about(query: Assignment) -> dict[str, object]:
    return {"query_id": query.id, "row": query.row}


def _label_name(project: Project, query: Assignment) -> str | None:
    return None if query.label is None else project.classes[query.label]


def _receipt(project: Project, query: Assignment) -> Receipt:
    label = _label_name(project, query)
    return Receipt(query.id, project.name, label, project.spent, project.budget)
