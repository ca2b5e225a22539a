"""Jobs that read labels from a file: work already done, gold labels, or the ground truth."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from labeler.errors import InputError
from labeler.pools.labels.class_names import match_labels
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.service import arrays, audit_log
from labeler.service.importing import pool_rows
from labeler.service.installation import Installation
from labeler.service.items.stored import stored_items
from labeler.service.items.views import all_ids
from labeler.service.jobs import claims
from labeler.service.jobs.work import Work
from labeler.service.project_view import view
from labeler.service.projects.managing import raise_basis
from labeler.service.text import name_key
from labeler.store.models import Project
from labeler.store.states import EntryKind
from labeler.wording import counted, listing


def import_labels(work: Work) -> None:
    """File: labels. With the option `gold` they become gold questions, and overrule answers."""
    site, project = work.site, work.project()
    given = labels_in_file(site, project, work.files["labels"], work.reading(project))
    gold = bool(work.option("gold"))
    with view(site, project.id) as seen:
        tally = seen.ledger.tally
        known = tally.gold if gold else tally.labels
        fresh = {row: label for row, label in given.items() if known.get(row) != label}
        kept = (
            set() if gold else {r for r in fresh if r in tally.labels and r not in tally.imported}
        )
    labels = {row: label for row, label in fresh.items() if row not in kept}
    pool_rows.write_labels(work, EntryKind.GOLD if gold else EntryKind.IMPORT, labels)
    notes = []
    if same := len(given) - len(fresh):
        notes.append(f"{counted(same, 'item')} had the same label already.")
    if kept:
        notes.append(f"{counted(len(kept), 'item')} kept the different label given here.")
    with site.database.write() as session:
        project, job = work.claim.lock(session)
        claims.finish(job, {"imported_labels": len(labels), "notes": notes})
        action = "imported gold labels" if gold else "imported labels"
        audit_log.record(
            session, site.now(), work.actor, action, f"{len(labels):,} labels", project
        )


def import_truth(work: Work) -> None:
    """File: truth. It is used only to measure the estimates against."""
    site, project = work.site, work.project()
    labels = labels_in_file(site, project, work.files["truth"], work.reading(project))
    version = save_truth(work, _whole_truth(labels, project.item_count))
    with site.database.write() as session:
        project, job = work.claim.lock(session)
        project.truth = version
        raise_basis(project)
        claims.finish(job, {"notes": []})
        audit_log.record(session, site.now(), work.actor, "gave a truth file", project=project)
    arrays.keep_only(site.database, project.id, arrays.TRUTH, version)


def labels_in_file(
    site: Installation, project: Project, path: Path, reading: ReadOptions
) -> dict[int, int]:
    with site.database.read() as session:
        ids = all_ids(session, project)
    reading = replace(reading, classes=tuple(project.classes))
    return match_labels(read_labels(path, ids, reading).items(), project.classes, ids)


def labels_in_column(site: Installation, project: Project, column: str) -> dict[int, int]:
    """The labels in one of the stored pool's own columns."""
    items = list(stored_items(site, project.id, project.item_count))
    names = [stored["name"] for stored in project.columns]
    rows = (json.loads(cells) for _, cells in items)
    return _column_labels(project, names, column, rows, [id_ for id_, _ in items])


def hiding_truth(work: Work, project: Project) -> ReadOptions:
    """How to read a pool one of whose columns may hold the truth."""
    reading, column = work.reading(project), work.option("truth_column")
    if not column or "truth" in work.files:
        return reading
    return replace(reading, ignore_columns=(*reading.ignore_columns, str(column)))


def labels_beside_pool(
    work: Work, project: Project, pool: Pool, purpose: str, column: str | None = None
) -> dict[int, int]:
    """From a second file, which shares with the pool's only the name of its id column."""
    id_column = next((c.name for c in pool.columns if c.role == "id"), None)
    reading = ReadOptions(id_column=id_column, label_column=column, classes=tuple(project.classes))
    typed = read_labels(work.files[purpose], pool.ids, reading)
    return match_labels(typed.items(), project.classes, pool.ids)


def truth_of_pool(work: Work, project: Project, pool: Pool) -> np.ndarray | None:
    column = str(work.option("truth_column") or "")
    if "truth" in work.files:
        labels = labels_beside_pool(work, project, pool, "truth", column or None)
    elif column:
        names = [known.name for known in pool.columns]
        labels = _column_labels(project, names, column, pool.rows(), pool.ids)
    else:
        return None
    return _whole_truth(labels, len(pool))


def save_truth(work: Work, truth: np.ndarray) -> str:
    version = work.claim.token
    arrays.save(work.site.database, work.claim.project_id, arrays.TRUTH, version, {"labels": truth})
    return version


def _whole_truth(labels: dict[int, int], count: int) -> np.ndarray:
    if len(labels) < count:
        raise InputError(f"The truth must label every item; {count - len(labels):,} have no label.")
    return np.array([labels[row] for row in range(count)], dtype=np.int16)


def _column_labels(
    project: Project, names: list[str], column: str, rows: Iterable[list[str]], ids: Sequence[str]
) -> dict[int, int]:
    positions = {str(number): number - 1 for number in range(1, len(names) + 1)}
    positions |= {name_key(name): position for position, name in enumerate(names)}
    if (position := positions.get(name_key(column))) is None:
        raise InputError(f"The pool has no column {column!r}. It has {listing(names, 20)}.")
    return match_labels(enumerate(cells[position] for cells in rows), project.classes, ids)
