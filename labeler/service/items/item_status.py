"""Where items stand: their labels, where those came from, and what is still owed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from labeler.documents import Label, Remark
from labeler.evidence import NO_LABEL, LabelArrays
from labeler.models.fit import Fit
from labeler.pools.export import OUTWEIGHED
from labeler.service.access import Person
from labeler.service.answer_log.ledger import Ledger
from labeler.service.answer_log.tally import INFERRED
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, previews, view_item
from labeler.service.lineage import label_name
from labeler.service.project_view import results_view, view
from labeler.service.results.fitting import (
    SUREST,
    Weighed,
    exported_fit,
    unchecked_confidence,
    weighed_labels,
)
from labeler.store.items import items_at
from labeler.store.models import Assignment, Entry, Project, User
from labeler.store.states import QueryState


@dataclass(frozen=True)
class ItemStatus:
    item: ItemView
    """With every column, the ignored ones too, unless it is a preview."""
    label: Label | None
    source: str | None
    """As in an export: answered, imported, inferred or simulated."""
    confidence: float | None
    answers: int
    """How many count toward its label."""
    flags: list[str]
    """Of ruled, gold, removed, tied, outweighed, unsettled, disputed, skipped, suggested, outdated
    and test."""
    said: list[Label]
    """The label of each answer that counts, oldest first."""
    notes: list[Remark]
    """Oldest first. They are for managers only."""


@dataclass(frozen=True)
class Inferred:
    """As an export would hold them. Items added since lie past its end."""

    labels: np.ndarray
    confidence: np.ndarray
    suspects: np.ndarray
    fit: Fit | None = None
    known: LabelArrays | None = None

    def has(self, row: int) -> bool:
        """In a large pool, a row outside the sample has no label until all are given one."""
        return row < len(self.labels) and bool(self.labels[row] != NO_LABEL)

    def weighed(self, voted: Mapping[int, int], rows: Iterable[int]) -> dict[int, Weighed]:
        return weighed_labels(self.fit, self.known, voted, rows) if self.known else {}

    @classmethod
    def nothing(cls) -> "Inferred":
        return cls(np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(0, np.int64))


def project_and_inferred(site: Installation, actor: Person, name: str) -> tuple[Project, Inferred]:
    with results_view(site, actor, name) as (session, project, _, cache):
        judged = cache.judged(session, project)
    stored = exported_fit(site, project, judged)
    if not stored:
        return project, Inferred.nothing()
    return project, Inferred(
        stored.labels, stored.confidence.clip(max=SUREST), stored.suspects, stored, judged.known
    )


def item_statuses(
    site: Installation,
    project: Project,
    inferred: Inferred,
    rows: Sequence[int],
    most_cells: int | None = None,
    *,
    with_notes: bool = True,
) -> list[ItemStatus]:
    """For a page's worth of rows, in the order given. With `most_cells`, as previews."""
    with site.database.read() as session:
        if most_cells is None:
            stored = items_at(session, project.id, rows)
            items = {
                item.row: view_item(session, project, item, every_column=True) for item in stored
            }
        else:
            items = previews(session, project, rows, most_cells)
        notes = _notes(session, project, rows if with_notes else [])
    with view(site, project.id) as seen:
        skipped = seen.ledger.skipped()
        return [
            _status(items[row], notes[row], seen.project, seen.ledger, skipped, inferred)
            for row in rows
        ]


def noted_rows(project: Project) -> Select:
    """Once for each reply that stands, and has a note or is marked unsure."""
    stands = Assignment.state.in_((QueryState.ANSWERED, QueryState.SKIPPED))
    replies = select(Entry.row).join(Assignment, Assignment.id == Entry.query_id).where(stands)
    return replies.where(Entry.project_id == project.id, Entry.unsure | (Entry.note != ""))


def _notes(session: Session, project: Project, rows: Sequence[int]) -> dict[int, list[Remark]]:
    remarks = (
        noted_rows(project)
        .add_columns(Entry.position, Entry.query_id, User.name, User.simulated)
        .add_columns(Entry.note, Entry.unsure)
        .join(User, User.id == Assignment.user_id)
        .where(Entry.row.in_(rows))
    )
    # Sorted here: ordering in SQL would tempt the planner into reading the whole log.
    found = sorted(session.execute(remarks), key=lambda one: one.position)
    notes = defaultdict[int, list[Remark]](list)
    # A reply to several questions has an entry for each.
    for row, _, *said in dict.fromkeys((one.row, *one[2:]) for one in found):
        notes[row].append(Remark(*said))
    return notes


def _status(
    item: ItemView,
    notes: list[Remark],
    project: Project,
    ledger: Ledger,
    skipped: set[int],
    inferred: Inferred,
) -> ItemStatus:
    tally, row = ledger.tally, item.row
    votes = tally.votes.get(row) or tally.workers_votes(row)
    weighed = inferred.weighed(tally.labels, [row]).get(row)
    holds = {
        "ruled": row in tally.rulings,
        "gold": row in tally.gold,
        "removed": row in tally.removed,
        "tied": row in tally.tied,
        OUTWEIGHED: weighed is not None and weighed.note == OUTWEIGHED,
        "unsettled": row in tally.unsettled,
        "disputed": len({vote.label for vote in votes}) > 1,
        "skipped": row in skipped,
        "test": row in tally.held_out,
        "suggested": row in tally.guessed and not (row in tally.imported or row in tally.outdated),
        "outdated": row in tally.outdated,
    }
    flags = [flag for flag, held in holds.items() if held]
    said = [label_name(project, vote.label) for vote in votes]
    confidence: float | None
    if weighed:
        label, confidence = weighed.label, weighed.confidence
        source = INFERRED if weighed.note else tally.source(row)
    elif row in tally.labels:
        label, source, confidence = tally.labels[row], tally.source(row), tally.support(row)
        if row in tally.guessed:
            confidence = unchecked_confidence(inferred.fit, {row: (label, confidence)})[row]
    elif inferred.has(row) and not (holds["test"] or holds["removed"]):
        label, source, confidence = inferred.labels[row], INFERRED, inferred.confidence[row]
    else:
        return ItemStatus(item, None, None, None, len(votes), flags, said, notes)
    rounded = None if confidence is None else round(float(confidence), 4)
    return ItemStatus(
        item, label_name(project, label), source, rounded, len(votes), flags, said, notes
    )
