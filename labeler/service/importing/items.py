"""Imports of items: a new project's, and more for a project that has some."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import compress, repeat
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.graph.sample import sample_rows
from labeler.graph.spec import GraphSpec
from labeler.pools import limits
from labeler.pools.features.measuring import Measurer
from labeler.pools.ids import Ids
from labeler.pools.items import Items, settle_roles
from labeler.pools.kinds.base import NO_PART, THUMBNAIL, Part
from labeler.pools.labels.guesses import read_each
from labeler.pools.labels.known_items import KnownItems, known_items
from labeler.pools.labels.label_files import FileLabels
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column, Pool
from labeler.pools.read import More, first_pool, open_more, read_items
from labeler.pools.repeats import (
    ChangedItemsError,
    are_free_row_ids,
    content_codes,
    new_row_ids,
    repeated_rows,
)
from labeler.pools.tables.cells import take
from labeler.pools.tables.label_cells import typed_labels
from labeler.service.answer_log import entries, log
from labeler.service.events import Action
from labeler.service.importing import commit, guesses, labels, preparing, storing
from labeler.service.importing.batches import Arrival
from labeler.service.importing.labels import Given
from labeler.service.importing.plans import Features, Matches, Outcome, Plan, Preview
from labeler.service.importing.stored_measures import StoredMeasures
from labeler.service.items import stored
from labeler.service.items.stored import project_items
from labeler.service.items.views import find_rows
from labeler.service.jobs import claims
from labeler.service.jobs.work import Work
from labeler.service.lineage import space_of
from labeler.service.projects import copies, holding_out
from labeler.service.results.forecast_words import first_forecast_in_words
from labeler.store.item_blocks import ItemColumns
from labeler.store.items import id_array
from labeler.store.models import MediaPart, Project
from labeler.store.states import Status
from labeler.text_arrays import TEXT
from labeler.wording import counted, quoted


def plan_project(work: Work, project: Project) -> Plan:
    """Files: pool, and optionally table, embeddings, labels, truth and suggestions.

    Option: `truth_column`, of the truth file or else of the pool.
    """
    reading, truth_column = work.reading(project), str(work.option("truth_column") or "") or None
    if truth_column and "truth" not in work.files:
        reading = replace(reading, ignore_columns=(*reading.ignore_columns, truth_column))
    items, ids = read_items(work.files["pool"], reading, work.progress)
    if problem := copies.mismatch(reading, items.table.name, items.kind.name, items.table.header):
        raise InputError(problem)
    holding_out.check_size(project.test_items, len(ids))
    known = known_items(items, ids)
    given = _first_labels(work, project, items, known)
    labels.check_count(len(given))
    truth = _first_truth(work, project, items, known, truth_column)
    if work.files.keys() & {"labels", "truth"}:  # Columns that repeat these labels are hidden.
        beside = given.by_row(len(ids)) if truth is None else truth
        text, classes = space_of(project).text, project.question.classes
        distinct = np.unique(beside)
        typed = TypedLabels.of(None if one < 0 else text(one, classes) for one in distinct.tolist())
        settle_roles(items, reading, typed.take(np.searchsorted(distinct, beside)))
    paths = [path for purpose, path in work.files.items() if purpose.startswith("suggestions")]
    guessed = read_each(paths, known_items(items, ids), project.question.classes, space_of(project))
    items.table.notes += guessed.notes
    measurer = Measurer(items, ids, reading, work.progress)
    stage = preparing.first_stage(work, measurer)
    pool = first_pool(items, ids, measurer.fit(sample_rows(project.seed, len(ids), most=stage)))

    unknown, words = np.full(len(pool), -1), first_forecast_in_words(project, len(pool))
    forecast = {"forecast": words} if words else {}
    plan = Plan(
        Action.PROJECT_CREATED,
        counted(len(pool), "item"),
        pool.notes,
        result={"added": len(pool), "imported_labels": len(given)} | forecast,
        preview=replace(_preview(pool, given, unknown, unknown), matched_by=""),
        labels=(entries.ImportedLabel(row, label) for row, label in given.pairs()),
        features=Features(measurer, GraphSpec(**project.pool.graph), stage=stage),
        changes={
            "status": Status.ACTIVE,
            "kind": pool.kind,
            "columns": [column._asdict() for column in pool.columns],
        },
        stage=[lambda: _stage_items(work, 0, pool, np.ones(len(pool), bool), pool.ids, {})],
    )
    if stage:
        plan.switch.append(lambda session, own: preparing.order(session, own, measurer, reading))
    guesses.add_sources(work, project, plan, guessed.sources)
    if truth is not None:
        labels.add_truth(work, project, plan, truth)
    return plan


def _first_labels(work: Work, project: Project, items: Items, known: KnownItems) -> Given:
    """Those in the pool's label column, and over them those in the labels file."""
    typed = TypedLabels.blank(len(known.ids))
    if (at := items.column("label")) is not None:
        typed, inferred = typed_labels(items.table, at)
        items.table.notes += labels.left_out_notes(inferred.total)
    given = labels.given_labels(project, typed, known.ids)
    if "labels" not in work.files:
        return given
    pools = work.reading(project)
    reading = ReadOptions(blank_is_none=pools.blank_is_none, label_map=pools.label_map)
    found = labels.read(work.files["labels"], project, known, reading)
    items.table.notes += [*found.notes, *labels.left_out_notes(found.inferred)]
    more, merged = labels.of_file(project, found, known), given.by_row(len(known.ids))
    rows = np.append(given.rows, more.rows[merged[more.rows] < 0])
    merged[more.rows] = more.labels
    return Given(rows, rows, merged[rows])


def _first_truth(
    work: Work, project: Project, items: Items, known: KnownItems, column: str | None
) -> np.ndarray | None:
    if path := work.files.get("truth"):
        label_map = work.reading(project).label_map
        reading = ReadOptions(label_column=column, label_map=label_map, blank_is_none=True)
        found = labels.read(path, project, known, reading)
        return labels.whole_truth(found, path.name, project, known)
    if column is None:
        return None
    table = items.table
    at = table.own_names().get(column, table.find(column))
    typed, inferred = labels.typed_in_column(project, table, at, blank_is_none=True)
    found = FileLabels(typed, np.arange(len(typed)), inferred.total)
    return labels.whole_truth(found, table.name, project, known)


def plan_items(work: Work, project: Project) -> Plan:
    """Files: pool, and optionally table and embeddings. Known items give only their labels.

    Options: batch, the name of the one that the new items form; and `batches.SENT`.
    """
    batch, first_row = Arrival.of(work, project), project.pool.item_count
    known, reading = StoredMeasures.of(work.site, project), work.reading(project)
    columns = [Column(**column) for column in project.pool.columns]
    if batch and batch.sent:
        more = batch.read_sent(project, reading, known.transform)
    else:
        more = open_more(work.files["pool"], reading, columns, known.transform, work.progress)
    pool = more.pool
    if pool.labels and project.questions[1:] and not reading.names_labels:
        pool = replace(pool, labels=None)
        pool.notes.append(
            "Any labels are left out, since the project asks several questions. Import the file "
            "as labels for each."
        )
    typed = labels.given_labels(project, pool.labels or TypedLabels.blank(0), pool.ids)
    with work.site.database.read() as session:
        removed = log.removed_rows(session, project.id)
        added_earlier = [] if batch else [*rows_by_import(session, project).values()]

    changed, problem = np.full(len(pool), -1), None
    try:
        is_compared = not batch or batch.may_repeat_items(project, known, more)
        rows = _known_rows(work, project, known, more) if is_compared else changed.copy()
    except ChangedItemsError as error:
        # Another version of an item that was removed is a new item.
        changed = np.where(np.isin(error.changed, [*removed]), -1, error.changed)
        rows, problem = np.maximum(error.same, changed), str(error) if changed.max() >= 0 else None
    is_undone = np.isin(rows, [row for row, was_undone in removed.items() if was_undone])
    if batch:  # Its rows follow each other, so what went with an undone import is new again.
        rows[is_undone], is_undone = -1, np.zeros(len(rows), bool)
    # Rows that went with an undone import come back. Those that a manager removed do not.
    returning, new, present = rows[is_undone].tolist(), rows < 0, np.where(is_undone, -1, rows)
    count, shared = int(new.sum()), np.unique(rows[np.isin(rows, np.hstack([[], *added_earlier]))])
    limits.check_table_size("With these items the project", first_row + count, len(columns))
    limits.check_feature_size("The project", first_row + count, project.pool.dimensions)
    added, rows[new] = count + len(returning), first_row + np.arange(count)
    # The first file, grown longer, must not undo labels that were corrected since.
    given = replace(typed, rows=rows[typed.places])
    compared = labels.compare(work, given, entries.FallbackLabel)
    measured = more.take(np.flatnonzero(new)) if added else None

    notes = pool.notes + labels.left_out_notes(pool.inferred)
    if pool.label_offer:
        notes.append(
            f"Column {quoted(pool.label_offer)} holds classes, "
            "which are imported only if it is the label column (--label-column)."
        )
    if added < len(pool):
        notes.append(f"Left out {counted(len(pool) - added, 'item')} that the project already has.")
    notes += compared.notes
    if project.question.truth and count:
        notes.append("The truth does not cover the new items. Give it again to measure against it.")
    plan = Plan(
        Action.LABELS_IMPORTED if given else None,
        work.from_files(counted(added, "item") if added else counted(len(given), "label")),
        notes,
        problem,
        result={"added": added, "imported_labels": compared.changes},
        preview=_preview(pool, typed, present, changed),
        labels=compared.to_log(),
        entries=[entries.BringBack(row, import_id=work.claim.job_id) for row in returning],
        effect={
            "rows": [first_row, first_row + count],
            "shared_rows": _as_ranges(shared),
            "holds": {"added": added + len(shared), "imported_labels": len(given)},
        },
    )
    if measured:
        graph, still_removed = GraphSpec(**project.pool.graph), removed.keys() - returning
        plan.action = Action.ITEMS_ADDED
        every, earlier = known.followed_by(measured), None if returning else known.geometry
        plan.features = Features(every, graph, still_removed, earlier, bool(batch))
        _add_rows(work, project, plan, more, new)
        if not batch:  # Extending the graph keeps the history, which is of the whole pool here.
            plan.switch.append(lambda _, locked: locked.raise_inputs_version())
    if batch:
        batch.add_to(plan, project, added)
    return plan


def rows_by_import(session: Session, project: Project) -> dict[int, np.ndarray]:
    """For each import in force, the rows that stay in the pool for as long as it is.

    Those are the rows that it added or brought back, and those in its file that another had.
    """
    undone = {one.undone_import for one in log.find(session, project.id, [entries.ImportUndone])}
    held = {
        job.id: [np.arange(*span) for span in [effect["rows"], *effect.get("shared_rows", ())]]
        for job in claims.done_jobs(session, project)
        if job.id not in undone and "rows" in (effect := job.arguments.get("effect", {}))
    }
    for entry in log.find(session, project.id, [entries.BringBack]):
        if entry.import_id in held:
            held[entry.import_id].append(np.array([entry.row]))
    return {import_id: np.concatenate(rows) for import_id, rows in held.items()}


def _as_ranges(rows: np.ndarray) -> list[list[int]]:
    """Sorted rows as pairs of a start and a stop, which keeps the job's row small."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else []
    return [[int(run[0]), int(run[-1]) + 1] for run in runs]


def _known_rows(work: Work, project: Project, measured: StoredMeasures, more: More) -> np.ndarray:
    """Each item's row in the project, or -1 if it is new."""
    pool = more.pool
    known, given, content = project_items(work.site, project), KnownItems.of_pool(pool), None
    if pool.media and pool.kind == project.pool.kind:
        ours = stored.stored_parts(work.site, project.id, range(measured.size), THUMBNAIL)
        theirs = (parts.get(THUMBNAIL, NO_PART) for parts in pool.media.parts(thumbnails_only=True))
        content = content_codes(_with_names(known, ours), _with_names(given, theirs))
    elif not pool.has_id_column and not any(column.visible for column in pool.columns):
        # An array that is too wide to show has no cells, so its numbers tell its rows apart.
        features = more.whole.features.astype(measured.geometry.features.dtype, copy=False)
        numbers = (row.tobytes() for row in features)
        content = content_codes((row.tobytes() for row in measured.each_features()), numbers)
    return repeated_rows(known, given, pool.has_id_column, content)


def _with_names(items: KnownItems, thumbnails: Iterable[Part]) -> Iterable[bytes]:
    """A file is the same under another folder, but not under another name."""
    pictures = (part.content for part in thumbnails)
    if items.id_column is None or items.columns[items.id_column].role != "image":
        return pictures
    names = (PurePosixPath(id_.replace("\\", "/")).stem.casefold() for id_ in items.ids)
    return (name.encode() + picture for name, picture in zip(names, pictures, strict=True))


def _preview(pool: Pool, given: Given, rows: np.ndarray, changed: np.ndarray) -> Preview:
    """All go by place in the file. `rows` are the stored ones, or -1 for a new item."""
    is_new, is_changed = rows < 0, (rows >= 0) & (changed >= 0)
    is_known = ~is_new & ~is_changed
    outcomes = {Outcome.NEW: is_new, Outcome.CHANGED: is_changed, Outcome.KNOWN: is_known}
    matches = Matches(outcomes, np.arange(len(rows)), rows, given.by_row(len(rows)))

    def cells(at: int) -> list[str]:
        own = zip(pool.columns, pool.cells, strict=True)
        return [column[at].cast("string").as_py() for (_, role), column in own if role != "label"]

    basis = "their ids" if pool.has_id_column else "their cells"
    basis = f"their {pool.media.kind.noun}s and names" if pool.media else basis
    return Preview(basis, [matches], cells, label_offer=pool.label_offer)


def _add_rows(work: Work, project: Project, plan: Plan, more: More, new: np.ndarray) -> None:
    """A new version of a removed item takes over its id, though only in the last transaction."""
    pool = more.pool
    first_row, ids = project.pool.item_count, pool.ids.take(np.flatnonzero(new))
    taken: dict[str, int] = {}
    with work.site.database.read() as session:
        if not pool.has_id_column:
            ids = _numbered(Ids(id_array(session, project)), more, new, plan.notes)
        elif project.pool.removed_count:
            taken = find_rows(session, project, ids)
    plan.stage.append(lambda: _stage_items(work, first_row, pool, new, ids, taken))
    plan.switch.append(lambda session, _: storing.hand_over_ids(session, project, taken))


def _numbered(known: Ids, more: More, new: np.ndarray, notes: list[str]) -> Ids:
    """An export's items keep their numbers if they can, since files of labels will go by those."""
    if more.exported_ids is not None:
        if are_free_row_ids(known, own := more.exported_ids.take(np.flatnonzero(new))):
            return own
        notes.append(
            "The new items get other ids than the export has, since the project goes by its own "
            "row numbers. Do not import labels by the export's ids alone."
        )
    return new_row_ids(known, more.pool.ids, new)


def _stage_items(
    work: Work,
    first_row: int,
    pool: Pool,
    new: np.ndarray,
    ids: Ids,
    taken: Mapping[str, int],
) -> None:
    kept, details = np.flatnonzero(new), None
    if pool.media and any(found := pool.media.details):
        details = pa.array(
            [json.dumps(found[at]) if found[at] else "" for at in map(int, kept)], TEXT
        )
    items = ItemColumns(ids.array, [take(cells, kept) for cells in pool.cells], details)
    storing.stage_items(work, first_row, [items], len(ids), taken)
    if media := pool.media:
        rows = (
            {"row": row, "name": name, **part._asdict()}
            for row, parts in enumerate(compress(media.parts(), new), first_row)
            for name, part in parts.items()
        )
        own = compress(media.details or repeat(None), new)
        count = sum(len(media.kind.part_names(each or {})) for each in own)
        batches = commit.in_parts(rows, stored.PARTS_AT_ONCE)
        commit.stage_rows(work, f"Storing {media.kind.noun}s", MediaPart, batches, count)
