"""One item, and everything that has happened to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from labeler.documents import Label, Timestamp
from labeler.errors import NotFoundError
from labeler.service.access import OPERATOR, Person, viewable_project
from labeler.service.answer_log import log
from labeler.service.answer_log.class_changes import Names
from labeler.service.answer_log.entries import ImportedAnswer, from_columns
from labeler.service.answer_log.ledger import Ledger
from labeler.service.answer_log.log import shown_worker
from labeler.service.installation import Installation
from labeler.service.items.item_status import ItemStatus, item_statuses, project_and_inferred
from labeler.service.items.views import find_rows
from labeler.service.project_view import view
from labeler.store.items import ids_of
from labeler.store.models import Assignment, Entry, User, stored_label
from labeler.store.states import EntryKind, QueryState

_REPLIES = (EntryKind.ANSWER, EntryKind.GOLD_ANSWER, EntryKind.SKIP)


@dataclass(frozen=True)
class Happening:
    at: Timestamp
    kind: str
    """A kind of log entry, or "asked" for a question that is open now."""
    person: str
    simulated: bool
    label: Label | None = None
    phase: str | None = None
    reason: str | None = None
    """Why the item was asked."""
    seconds: float | None = None
    note: str = ""
    unsure: bool = False
    suggested: bool = False
    """Whether the answer took a suggestion."""
    void: str | None = None
    """Why it does not count: "undone", "set aside" or "not imported"."""
    answered_as: Label | None = None
    """What the label was called then."""
    guidelines: int | None = None


@dataclass(frozen=True)
class History:
    standing: ItemStatus
    happenings: list[Happening]
    """Oldest first."""


def item_history(site: Installation, actor: Person, name: str, item_id: str) -> History:
    project, inferred = project_and_inferred(site, actor, name)
    with site.database.read() as session:
        row = find_rows(session, project, [item_id]).get(item_id)
    if row is None:
        raise NotFoundError(f"{project.name!r} has no item with the id {item_id!r}.")
    logged = (
        select(Entry, User, Assignment)
        .outerjoin(User, User.id == Entry.user_id)
        .outerjoin(Assignment, Assignment.id == Entry.query_id)
        .where(Entry.project_id == project.id, Entry.row == row, Entry.kind != EntryKind.DRAW)
        .where(log.of_question(project))
    )
    leased = (
        select(Assignment, User)
        .join(User)
        .where(Assignment.project_id == project.id, Assignment.row == row)
    )
    with view(site, project.id) as (session, project, ledger, _):
        # Sorted here: ordering in SQL would tempt the planner into reading the whole log.
        entries = sorted(session.execute(logged), key=lambda found: found[0].position)
        names = Names(session, project)
        happenings = [_happening(names, ledger, *found) for found in entries]
        happenings += [
            Happening(q.asked_at, "asked", user.name, user.simulated, None, q.phase, q.reason)
            for q, user in session.execute(leased)
            if q.state == QueryState.OPEN and q.expires_at > site.now()
        ]
    return History(item_statuses(site, project, inferred, [row])[0], happenings)


def ids_at(site: Installation, actor: Person, name: str, rows: Sequence[int]) -> list[str]:
    """The id of each row. Pages go by row, since an id need not survive an address or a form."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        if not all(0 <= row < project.pool.item_count for row in rows):
            raise NotFoundError(f"{project.name!r} has no such item.")
        ids = ids_of(session, project.id, rows)
    return [ids[row] for row in rows]


def _happening(
    names: Names,
    ledger: Ledger,
    entry: Entry,
    user: User | None,
    query: Assignment | None,
) -> Happening:
    reply = query if entry.kind in _REPLIES else None
    void, set_aside, label, answered_as = None, ledger.set_aside, None, None
    if (stored := stored_label(entry)) is not None:
        label, answered_as = names.today(stored), names.then(stored, entry.position)
    if entry.import_id in ledger.filter.undone or (reply and reply.state == QueryState.UNDONE):
        void = "undone"
    elif entry.import_id in ledger.unfinished_imports:
        void = "not imported"
    elif query and stored is not None and entry.user_id in set_aside:
        void = "set aside"
    if isinstance(answer := from_columns(entry), ImportedAnswer):
        void = void or ("set aside" if answer.worker in set_aside else None)
        worker = shown_worker(answer.worker_name)
        return Happening(
            entry.at, entry.kind, worker, False, label, void=void, answered_as=answered_as
        )
    return Happening(
        at=entry.at,
        kind=entry.kind,
        person=user.name if user else OPERATOR.name,
        simulated=bool(user and user.simulated),
        label=label,
        answered_as=answered_as,
        guidelines=entry.guidelines,
        phase=reply.phase if reply else None,
        reason=reply.reason if reply else None,
        seconds=entry.seconds,
        note=entry.note,
        unsure=entry.unsure,
        suggested=entry.suggested,
        void=void,
    )
