"""Jobs that read labels from a file: work already done, gold labels, or the ground truth."""

from collections.abc import Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.pools.items import Items, typed_labels
from labeler.pools.labels.class_names import match_labels
from labeler.pools.labels.known_items import KnownItems, known_items
from labeler.pools.labels.label_files import FileLabels, guess_notes, read_labels, refuse_guesses
from labeler.pools.options import ReadOptions
from labeler.service import arrays, audit_log
from labeler.service.events import Action
from labeler.service.importing import pool_rows
from labeler.service.installation import Installation
from labeler.service.items.known import project_items
from labeler.service.jobs import claims
from labeler.service.jobs.work import Work
from labeler.service.labels.lines import IMPORTED, SIMULATED
from labeler.service.project_view import view
from labeler.service.projects.managing import raise_basis
from labeler.store.models import Project
from labeler.store.states import EntryKind
from labeler.wording import counted


def import_labels(work: Work) -> None:
    """File: labels. With the option `gold` they become gold questions, and overrule answers."""
    site, project = work.site, work.project()
    items = project_items(site, project)
    found = _read(work.files["labels"], project, items, work.reading(project))
    given = match_labels(found.by_row.items(), project.classes, items.ids)
    gold = bool(work.option("gold"))
    labels, notes = labels_to_log(site, project, given, {IMPORTED, SIMULATED}, gold=gold)
    result = {"imported_labels": len(labels), "notes": guess_notes(found.guesses) + notes}
    finish_import(work, EntryKind.GOLD if gold else EntryKind.IMPORT, labels, result)


def finish_import(
    work: Work, kind: EntryKind, labels: dict[int, int], result: dict[str, Any]
) -> None:
    """End a job that brings nothing but `labels`."""
    pool_rows.write_labels(work, kind, labels)
    with work.site.database.write() as session:
        project, job = work.claim.lock(session)
        claims.finish(job, result)
        if labels:
            action = Action.GOLD_IMPORTED if kind == EntryKind.GOLD else Action.LABELS_IMPORTED
            detail = counted(len(labels), "label")
            audit_log.record(session, work.site.now(), work.actor, action, detail, project)


def labels_to_log(
    site: Installation,
    project: Project,
    given: dict[int, int],
    replaced: Set[str],
    *,
    gold: bool = False,
) -> tuple[dict[int, int], list[str]]:
    """Those of the `given` labels that change something, and notes on the others.

    An item's label gives way if its source is one of `replaced`, and always to gold.
    """
    with view(site, project.id) as seen:
        tally = seen.ledger.tally
        sources = {row: tally.source(row) for row in given if row in tally.labels}
        if gold:
            same = {row for row in given if tally.gold.get(row) == given[row]}
        else:
            same = {r for r in sources if tally.labels[r] == given[r] and sources[r] != SIMULATED}
    kept = set() if gold else {row for row in sources if sources[row] not in replaced} - same
    notes = [f"{counted(len(same), 'item')} had the same label already."] if same else []
    if kept:
        notes.append(f"{counted(len(kept), 'item')} kept the different label given here.")
    return {row: given[row] for row in given if row not in same and row not in kept}, notes


def import_truth(work: Work) -> None:
    """File: truth. It is used only to measure the estimates against."""
    site, project = work.site, work.project()
    known, path = project_items(site, project), work.files["truth"]
    found = _read(path, project, known, work.reading(project))
    version = save_truth(work, _whole_truth(found, path.name, project, known.ids))
    with site.database.write() as session:
        project, job = work.claim.lock(session)
        project.truth = version
        raise_basis(project)
        claims.finish(job, {"notes": []})
        audit_log.record(session, site.now(), work.actor, Action.TRUTH_GIVEN, project=project)
    arrays.keep_only(site.database, project.id, arrays.TRUTH, version)


def _read(path: Path, project: Project, known: KnownItems, reading: ReadOptions) -> FileLabels:
    return read_labels(path, known, replace(reading, classes=tuple(project.classes)))


def labels_in_file(
    site: Installation, project: Project, path: Path, reading: ReadOptions
) -> dict[int, int]:
    """The labels that people gave, by row."""
    known = project_items(site, project)
    found = _read(path, project, known, reading)
    return match_labels(found.by_row.items(), project.classes, known.ids)


def labels_in_column(site: Installation, project: Project, column: str) -> dict[int, int]:
    """The labels in one of the stored pool's own columns."""
    known = project_items(site, project)
    typed, _ = typed_labels(known.table, known.table.find(column))
    return match_labels(enumerate(typed), project.classes, known.ids)


def hiding_truth(work: Work, project: Project) -> ReadOptions:
    """How to read a pool one of whose columns may hold the truth."""
    reading, column = work.reading(project), work.option("truth_column")
    if not column or "truth" in work.files:
        return reading
    return replace(reading, ignore_columns=(*reading.ignore_columns, str(column)))


def labels_beside_pool(
    work: Work, project: Project, items: Items, ids: list[str]
) -> tuple[dict[int, int], np.ndarray | None]:
    """The labels that a new project starts from, and its truth, from columns or further files."""
    table, known, classes = items.table, known_items(items, ids), project.classes
    labels: dict[int, int] = {}
    if (at := items.column("label")) is not None:
        typed, guesses = typed_labels(table, at)
        labels = match_labels(enumerate(typed), classes, ids)
        table.notes += guess_notes(len(guesses))
    if "labels" in work.files:
        found = _read(work.files["labels"], project, known, ReadOptions())
        labels |= match_labels(found.by_row.items(), classes, ids)
        table.notes += guess_notes(found.guesses)

    column = str(work.option("truth_column") or "") or None
    if "truth" in work.files:
        path = work.files["truth"]
        found = _read(path, project, known, ReadOptions(label_column=column))
        return labels, _whole_truth(found, path.name, project, ids)
    if column:
        typed, guesses = typed_labels(table, table.own_names().get(column, table.find(column)))
        found = FileLabels({row: own for row, own in enumerate(typed) if own}, len(guesses))
        return labels, _whole_truth(found, table.name, project, ids)
    return labels, None


def save_truth(work: Work, truth: np.ndarray) -> str:
    version = work.claim.token
    arrays.save(work.site.database, work.claim.project_id, arrays.TRUTH, version, {"labels": truth})
    return version


def _whole_truth(found: FileLabels, name: str, project: Project, ids: Sequence[str]) -> np.ndarray:
    refuse_guesses(found.guesses, name)
    labels, count = match_labels(found.by_row.items(), project.classes, ids), len(ids)
    if len(labels) < count:
        missing = counted(count - len(labels), "has", "have")
        raise InputError(f"The truth must label every item; {missing} no label.")
    return np.array([labels[row] for row in range(count)], dtype=np.int16)
