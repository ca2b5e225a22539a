"""Open queries. All but `held` need the project's lock.

Every question reads everyone's leases, so they are plain rows: objects would cost far more.
"""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, insert, literal_column, select, update
from sqlalchemy.orm import Session

from labeler.sampling.strategies.strategy import Query
from labeler.store.models import Assignment, Project
from labeler.store.states import QueryState


class Lease(NamedTuple):
    id: int
    user_id: int
    row: int
    phase: str
    expires_at: float


# A literal, not a parameter, so that the databases use their indexes of open queries.
_IS_OPEN = (Assignment.project_id == bindparam("project")) & (
    Assignment.state == literal_column("'open'")
)
_OPEN = select(*(getattr(Assignment, column) for column in Lease._fields)).where(_IS_OPEN)
_GRANT = insert(Assignment)


def held(session: Session, project: Project, now: float) -> list[Lease]:
    return [lease for lease in _open(session, project) if lease.expires_at > now]


def sweep(session: Session, project: Project, now: float) -> list[Lease]:
    """Close the leases that ran out, and give those that still hold."""
    leases = _open(session, project)
    holding = [lease for lease in leases if lease.expires_at > now]
    if len(holding) < len(leases):
        _change(session, project, Assignment.expires_at <= now, state=QueryState.EXPIRED)
    return holding


def grant(session: Session, project: Project, user: int, choice: Query, now: float) -> Lease:
    row, expires_at = int(choice.item), now + project.lease_seconds
    query = {
        "project_id": project.id,
        "user_id": user,
        "row": row,
        "phase": choice.phase,
        "reason": choice.reason,
        "audit": choice.audit,
        "state": QueryState.OPEN,
        "asked_at": now,
        "expires_at": expires_at,
    }
    key: Any = session.connection().execute(_GRANT, query).inserted_primary_key
    return Lease(key.id, user, row, choice.phase, expires_at)


def renew(session: Session, project: Project, lease: Lease, now: float) -> Lease:
    renewed = lease._replace(expires_at=now + project.lease_seconds)
    _change(session, project, Assignment.id == lease.id, expires_at=renewed.expires_at)
    return renewed


def release(session: Session, project: Project, now: float, user: int | None = None) -> None:
    """Take back one person's query, or everyone's."""
    taken = [lease.id for lease in sweep(session, project, now) if user in (None, lease.user_id)]
    _change(session, project, Assignment.id.in_(taken), state=QueryState.RELEASED)


def _open(session: Session, project: Project) -> list[Lease]:
    rows = session.connection().execute(_OPEN, {"project": project.id}).all()
    return list(map(Lease._make, rows))


def _change(
    session: Session, project: Project, which: ColumnElement[bool], **values: object
) -> None:
    change = update(Assignment).where(_IS_OPEN, which).values(values)
    session.connection().execute(change, {"project": project.id})
