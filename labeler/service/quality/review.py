"""Items that wait for a manager: ties, skipped items, and labels that look like slips."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.documents import Label
from labeler.errors import InputError
from labeler.service.access import Person
from labeler.service.answer_log.ledger import Ledger
from labeler.service.answer_log.log import worker_names
from labeler.service.installation import Installation
from labeler.service.items.item_status import (
    Inferred,
    ItemStatus,
    item_statuses,
    project_and_inferred,
)
from labeler.service.lineage import label_name
from labeler.service.paging import DEFAULT_LIMIT, Page, checked_stretch
from labeler.service.project_view import view
from labeler.service.results.refresh import WRONG_IMPORTS
from labeler.store.models import Entry, Project, Result, User
from labeler.store.states import EntryKind

QUEUES = ("tied", "skipped", "doubted")


@dataclass(frozen=True)
class Said:
    person: str
    simulated: bool
    label: Label | None
    """None for a skip."""
    note: str = ""


@dataclass(frozen=True)
class Case:
    standing: ItemStatus
    replies: list[Said]
    """The answers that count, then the skips that stand."""
    likelier: Label | None
    """For a doubted imported label, the class that the other labels speak for."""


def queue_sizes(site: Installation, actor: Person, name: str) -> dict[str, int]:
    project, inferred = project_and_inferred(site, actor, name)
    with view(site, project.id) as (session, project, ledger, _):
        imports = _doubted_imports(session, project, ledger)
        return {queue: len(_waiting(ledger, inferred, imports, queue)) for queue in QUEUES}


def review_queue(
    site: Installation,
    actor: Person,
    name: str,
    queue: str = "tied",
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
    most_cells: int | None = None,
) -> Page[Case]:
    """Ties and skips come oldest first; doubted answers, then imported labels, worst first."""
    stretch = checked_stretch(offset, limit)
    project, inferred = project_and_inferred(site, actor, name)
    if queue not in QUEUES:
        raise InputError(f"The queue is one of {', '.join(QUEUES)}; not {queue!r}.")
    with view(site, project.id) as (session, project, ledger, _):
        imports = _doubted_imports(session, project, ledger)
        waiting = _waiting(ledger, inferred, imports, queue)
        rows = waiting[stretch]
        tally = ledger.tally
        votes = {row: [*tally.workers_votes(row), *tally.votes.get(row, ())] for row in rows}
        has_workers = bool(tally.imported_votes)
        skips = [q for own in ledger.skips.values() for q, row in own.items() if row in votes]
    skipped = _skips_by_row(site, skips)
    with site.database.read() as session:
        people = {user.id: (user.name, user.simulated) for user in session.scalars(select(User))}
        if has_workers:
            people |= {n: (name, False) for n, name in worker_names(session, project.id).items()}
    cases = []
    for standing in item_statuses(site, project, inferred, rows, most_cells):
        row = standing.item.row
        answers = [Said(*people[user], label_name(project, label)) for user, label in votes[row]]
        likelier = label_name(project, imports[row]) if row in imports else None
        cases.append(Case(standing, answers + skipped[row], likelier))
    return Page(cases, len(waiting), offset, limit)


def _doubted_imports(session: Session, project: Project, ledger: Ledger) -> dict[int, int]:
    """The likelier class of each doubted row that still has the label it was imported with."""
    stored, tally = Result.find(session, project.question, WRONG_IMPORTS), ledger.tally
    return {
        row: likelier
        for row, label, likelier in (stored.result["doubted"] if stored else [])
        if row in tally.imported and tally.labels.get(row) == label
    }


def _waiting(ledger: Ledger, inferred: Inferred, imports: dict[int, int], queue: str) -> list[int]:
    tally = ledger.tally
    if queue == "tied":
        return list(tally.tied)
    if queue == "skipped":
        skips = sorted(skip for own in ledger.skips.values() for skip in own.items())
        return list(dict.fromkeys(row for _, row in skips if row not in tally.labels))
    return [
        row
        for row in dict.fromkeys([*inferred.suspects.tolist(), *imports])
        if row in tally.labels and row not in tally.rulings and row not in tally.gold
    ]


def _skips_by_row(site: Installation, queries: list[int]) -> defaultdict[int, list[Said]]:
    wanted = (
        select(Entry.row, User.name, User.simulated, Entry.note)
        .join(User, User.id == Entry.user_id)
        .where(Entry.query_id.in_(queries), Entry.kind == EntryKind.SKIP)
        .order_by(Entry.query_id)
    )
    skips: defaultdict[Any, list[Said]] = defaultdict(list)
    with site.database.read() as session:
        for row, person, simulated, note in session.execute(wanted):
            skips[row].append(Said(person, simulated, None, note))
    return skips
