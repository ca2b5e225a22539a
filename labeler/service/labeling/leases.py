"""Open queries, as leases on items. Everything here but `held` needs the project's lock."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import bindparam, insert, literal_column, select, update
from sqlalchemy.orm import Session

from labeler.service.access import lock_project
from labeler.service.lineage import Lineage
from labeler.store import prepared
from labeler.store.models import Assignment, Project
from labeler.store.states import QueryState, Status
from labeler.strategies.strategy import Query

if TYPE_CHECKING:
    from labeler.service.items.views import ItemView


class Lease(NamedTuple):
    """A query, in today's classes. It holds its item, and a unit of budget, while it is open."""

    id: int
    user_id: int
    row: int
    question: int
    """The number of the one that the item was chosen for. The next four fields are about it."""
    phase: str
    reason: str
    uniform_draw: bool
    suggested: Sequence[int]
    in_grid: bool
    state: str
    asked_at: float
    expires_at: float


# A literal, not a parameter, so that the databases use their index of open queries.
_IS_OPEN = Assignment.state == literal_column("'open'")
_OF_PROJECT = select(*(getattr(Assignment, column) for column in Lease._fields)).where(
    Assignment.project_id == bindparam("project")
)
_OPEN = _OF_PROJECT.where(_IS_OPEN)
_BY_ID = _OF_PROJECT.where(Assignment.id == bindparam("query"))
_GRANT = insert(Assignment)
_CHANGE = update(Assignment).where(Assignment.id == bindparam("query"))


class Leases:
    """A project's open queries. Each change is written at once.

    Outside `run_locked`, also raise the project's `row_version`, so that no cached copy is used.
    """

    def __init__(self, session: Session, project: Project) -> None:
        found = prepared.rows(session.connection(), _OPEN, {"project": project.id})
        self._project = project
        self.by_id: dict[int, Lease] = {}
        self._by_user: defaultdict[int, dict[int, Lease]] = defaultdict(dict)
        self.holders: dict[int, int] = {}
        """The person who holds each item."""
        self.views: dict[int, ItemView] = {}
        """By query: its item as its holder saw it."""
        self.changes = 0
        self._none_ends_before = -math.inf
        for row in sorted(found, key=lambda row: row.id):
            self._hold(self._read(row))

    def of(self, user: int) -> list[Lease]:
        """Oldest first."""
        return list(self._by_user[user].values())

    def find(self, session: Session, query_id: int) -> Lease | None:
        """A query in any state."""
        if lease := self.by_id.get(query_id):
            return lease
        given = {"project": self._project.id, "query": query_id}
        return next(map(self._read, prepared.rows(session.connection(), _BY_ID, given)), None)

    def sweep(self, session: Session, now: float) -> None:
        """Close the leases that ran out."""
        if now >= self._none_ends_before:
            ended = [lease for lease in self.by_id.values() if lease.expires_at <= now]
            self.close(session, ended, QueryState.EXPIRED)
            ends = (lease.expires_at for lease in self.by_id.values())
            self._none_ends_before = min(ends, default=math.inf)

    def grant(
        self,
        session: Session,
        user: int,
        question: int,
        choice: Query,
        now: float,
        suggested: Sequence[int] = (),
        in_grid: bool = False,
    ) -> Lease:
        """The caller has checked that the item is free, and that the budget has room."""
        lease = Lease(
            *(0, user, int(choice.item), question, choice.phase, choice.reason),
            *(choice.uniform_draw, list(suggested), in_grid, QueryState.OPEN, now),
            now + self._project.lease_seconds,
        )
        values = lease._asdict() | {"project_id": self._project.id}
        if suggested:
            codes = Lineage.of(self._project.about(question)).codes
            values["suggested"] = [codes[place] for place in suggested]
        del values["id"]
        return self._hold(
            lease._replace(id=prepared.insert_one(session.connection(), _GRANT, values))
        )

    def renew(self, session: Session, lease: Lease, now: float) -> Lease:
        ends = now + self._project.lease_seconds
        prepared.write(session.connection(), _CHANGE, {"query": lease.id, "expires_at": ends})
        return self._hold(lease._replace(expires_at=ends))

    def close(self, session: Session, queries: Iterable[Lease], state: str) -> None:
        """Give queries, open or not, any state but open."""
        for query in queries:
            given = {"query": query.id, "state": state}
            prepared.write(session.connection(), _CHANGE, given)
            self.changes += 1
            if self.by_id.pop(query.id, None):
                del self.holders[query.row], self._by_user[query.user_id][query.id]
                self.views.pop(query.id, None)

    def _read(self, stored: Iterable[Any]) -> Lease:
        lease = Lease._make(stored)
        if not (lease.suggested and self._project.find_question(lease.question)):
            return lease
        places = Lineage.of(self._project.about(lease.question)).places
        return lease._replace(suggested=[at for code in lease.suggested for at in places(code)])

    def _hold(self, lease: Lease) -> Lease:
        self.by_id[lease.id], self.holders[lease.row] = lease, lease.user_id
        self._by_user[lease.user_id][lease.id] = lease
        self._none_ends_before = min(self._none_ends_before, lease.expires_at)
        self.changes += 1
        return lease


def held(session: Session, project: Project, now: float) -> list[Lease]:
    return [lease for lease in Leases(session, project).by_id.values() if lease.expires_at > now]


def sweep(session: Session, project: Project, now: float) -> list[Lease]:
    """Close the leases that ran out, and give those that still hold."""
    leases = Leases(session, project)
    leases.sweep(session, now)
    project.row_version += 1
    return list(leases.by_id.values())


def release(session: Session, project: Project, now: float, user: int | None = None) -> None:
    """Take back one person's queries, or everyone's."""
    leases = Leases(session, project)
    leases.sweep(session, now)
    taken = list(leases.by_id.values()) if user is None else leases.of(user)
    leases.close(session, taken, QueryState.RELEASED)
    project.row_version += 1


def release_everywhere(session: Session, user: int, now: float) -> None:
    """It takes the lock of each project in which the person holds a query."""
    holding = select(Assignment.project_id).where(_IS_OPEN, Assignment.user_id == user)
    live = select(Project.id).where(Project.id.in_(holding), Project.status != Status.DELETING)
    for project_id in session.scalars(live.order_by(Project.id)).all():
        release(session, lock_project(session, project_id), now, user)
