"""Finding items by their text, label, status or annotator."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Select, Text, cast, func, select
from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.evidence import NO_LABEL
from labeler.pools.export import OUTWEIGHED
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.service.access import Person, find_user
from labeler.service.answer_log.ledger import Ledger
from labeler.service.answer_log.tally import ANSWERED, IMPORTED, INFERRED, SIMULATED
from labeler.service.classes import class_index
from labeler.service.installation import Installation
from labeler.service.items.item_status import (
    Inferred,
    ItemStatus,
    item_statuses,
    noted_rows,
    project_and_inferred,
)
from labeler.service.items.searching import holding
from labeler.service.items.stored import row_mask
from labeler.service.items.views import find_rows
from labeler.service.lineage import space_of
from labeler.service.paging import DEFAULT_LIMIT, Page, checked_stretch
from labeler.service.project_view import manager_view, view
from labeler.service.text import checked_text
from labeler.store.models import Assignment, Project, User
from labeler.store.states import QueryState

REMOVED = "removed"
STATUSES = {
    ANSWERED: "Answered",
    IMPORTED: "Imported",
    INFERRED: "Inferred",
    SIMULATED: "Simulated",
    "unlabeled": "Not answered or imported",
    "ruled": "Ruled by a manager",
    "gold": "Gold",
    "test": "In the test set",
    "disputed": "Answers differ",
    "tied": "Tied",
    OUTWEIGHED: "Answer outweighed",
    "unsettled": "Needs more answers",
    "skipped": "Skipped",
    "noted": "Unsure, or with a note",
    "suggested": "As suggested, and unchecked",
    "outdated": "Before a new class",
    REMOVED: "Removed",
}
MAX_SEARCH = 500


@dataclass(frozen=True)
class Filter:
    """An item must meet every condition that is given."""

    search: str = ""
    """Part of its id or of a cell, or its handle, in any letter case, with or without accents."""
    label: str | None = None
    """A class, or one of an item's tags. "None of these" finds the items with no tags."""
    status: str | None = None
    annotator: str | None = None
    """Someone who answered it."""

    def __post_init__(self) -> None:
        checked_text(self.search, "A search", MAX_SEARCH)
        if self.status and self.status not in STATUSES:
            raise InputError(f"The status is one of {', '.join(STATUSES)}; not {self.status!r}.")


def list_items(
    site: Installation,
    actor: Person,
    name: str,
    wanted: Filter,
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
    most_cells: int | None = None,
) -> Page[ItemStatus]:
    """In the pool's order, except that an item whose id is the search comes first."""
    stretch = checked_stretch(offset, limit)
    project, inferred = project_and_inferred(site, actor, name)
    rows = _matching_rows(site, project, inferred, wanted)
    with site.database.read() as session:
        named = list(find_rows(session, project, [wanted.search.strip()]).values())
    rows = np.concatenate([rows[np.isin(rows, named)], rows[~np.isin(rows, named)]])
    found = item_statuses(site, project, inferred, rows[stretch].tolist(), most_cells)
    return Page(found, len(rows), offset, limit)


def least_sure(
    site: Installation,
    actor: Person,
    name: str,
    label: str | None = None,
    offset: int = 0,
    limit: int = DEFAULT_LIMIT,
    most_cells: int | None = None,
) -> Page[ItemStatus]:
    """The items whose label is only inferred, least sure first."""
    stretch = checked_stretch(offset, limit)
    project, inferred = project_and_inferred(site, actor, name)
    rows = _matching_rows(site, project, inferred, Filter(label=label, status=INFERRED))
    total, confidence = len(rows), inferred.confidence[rows]
    if stretch.stop < total:
        near = confidence <= np.partition(confidence, stretch.stop)[stretch.stop]
        rows, confidence = rows[near], confidence[near]
    rows = rows[np.argsort(confidence, kind="stable")]
    found = item_statuses(site, project, inferred, rows[stretch].tolist(), most_cells)
    return Page(found, total, offset, limit)


def annotator_names(site: Installation, actor: Person, name: str) -> list[str]:
    """Everyone who has an answer in the project."""
    with manager_view(site, actor, name) as (session, _, ledger, _):
        wanted = select(User.name).where(User.id.in_(list(+ledger.answer_counts)))
        return list(session.scalars(wanted.order_by(User.key)))


def _matching_rows(
    site: Installation, project: Project, inferred: Inferred, wanted: Filter
) -> np.ndarray:
    keep = np.ones(project.pool.item_count, bool)
    if wanted.label or wanted.status:
        keep = _by_status(site, project, inferred, wanted)
    if project.pool.removed_count and wanted.status != REMOVED:
        with view(site, project.id) as seen:
            keep &= ~row_mask(project, seen.ledger.tally.removed)
    with site.database.read() as session:
        if wanted.annotator:
            answered = select(Assignment.row).filter_by(
                project_id=project.id,
                user_id=find_user(session, wanted.annotator).id,
                state=QueryState.ANSWERED,
            )
            keep &= row_mask(project, _selected_rows(session, answered))
    if search := wanted.search.strip():
        keep &= holding(site, project, search)
    return np.flatnonzero(keep)


def _by_status(
    site: Installation, project: Project, inferred: Inferred, wanted: Filter
) -> np.ndarray:
    with view(site, project.id) as seen:
        given = seen.ledger.tally.labels.copy()
        held_out = row_mask(project, seen.ledger.tally.held_out)
        voted = [*given, *seen.ledger.tally.tied]
        listed = _listed_rows(seen.ledger, wanted.status, voted)
    weighed = inferred.weighed(given, voted)
    given |= {row: one.label for row, one in weighed.items()}
    # The model chose the labels of the others, so they count as inferred.
    by_people = {row for row in given if row not in weighed or not weighed[row].note}
    if wanted.status in (ANSWERED, SIMULATED):
        listed = [row for row in listed if row in by_people]
    elif wanted.status == OUTWEIGHED:
        listed = [row for row, one in weighed.items() if one.note == OUTWEIGHED]
    elif wanted.status == "noted":
        with site.database.read() as session:
            listed = _selected_rows(session, noted_rows(project)).tolist()
    given_rows = np.fromiter(given, np.int64, len(given))
    has_label, keep = row_mask(project, given_rows), row_mask(project, listed)
    if not wanted.status:
        keep[:] = True
    elif wanted.status in (INFERRED, "unlabeled"):
        keep = ~row_mask(project, by_people)
        if wanted.status == INFERRED:
            keep &= ~held_out
            keep[len(inferred.labels) :] = False
            keep[: len(inferred.labels)] &= inferred.labels != NO_LABEL
    if wanted.label:
        space = space_of(project)
        labels = space.full(max(project.pool.item_count, given_rows.max(initial=0) + 1))
        labels[: len(inferred.labels)] = inferred.labels
        labels[given_rows] = space.array(given.values())
        keep &= has_label | ~held_out
        labels = labels[: project.pool.item_count]
        if space.multilabel and wanted.label == NONE_OF_THESE:
            keep &= labels == space.label_of(())
        else:
            keep &= space.has(labels, class_index(project, wanted.label))
    return keep


def _listed_rows(ledger: Ledger, status: str | None, voted: Iterable[int]) -> list[int]:
    """The rows that the ledger lists under a status. `voted` are those with a label or a tie."""
    tally = ledger.tally
    match status:
        case "answered" | "simulated":
            return [row for row in voted if tally.source(row) == status]
        case "skipped":
            return list(ledger.skipped())
        case "disputed":
            several = ((row, votes) for row, votes in tally.votes.items() if len(votes) > 1)
            return [row for row, votes in several if len({vote.label for vote in votes}) > 1]
    kept: dict[str | None, Iterable[int]] = {
        "imported": tally.imported,
        "suggested": tally.suggested,
        "outdated": tally.outdated,
        "ruled": tally.rulings,
        "gold": tally.gold,
        "test": tally.held_out,
        "removed": tally.removed,
        "tied": tally.tied,
        "unsettled": tally.unsettled,
    }
    return list(kept.get(status, ()))


def _selected_rows(session: Session, rows: Select) -> np.ndarray:
    """Fetched as one string: a million result rows would take seconds."""
    joined = session.scalar(select(func.aggregate_strings(cast(rows.subquery().c[0], Text), ",")))
    return np.fromstring(joined or "", np.int64, sep=",")
