"""What was understood of a file, for a manager to correct before anything is created."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.choice import check_measurable, default_features_note
from labeler.pools.features.fingerprints import distinct_count, sameness_notes
from labeler.pools.features.tables import apply_table, fit_table
from labeler.pools.identifying import identifying_columns, sampled_rows
from labeler.pools.items import Items, checked_ids, settle_roles, typed_labels
from labeler.pools.kinds.base import Details, Part
from labeler.pools.labels.class_names import MISSING_MARKS, encode_labels
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import HIDDEN_ROLES, Column
from labeler.pools.tables.label_columns import FEW_VALUES
from labeler.pools.tables.numbers import NO_NUMBER, among
from labeler.pools.tables.roles import MEASURED, assign_roles
from labeler.pools.tables.tag_columns import tags_in
from labeler.progress import silent


@dataclass
class ColumnPreview:
    name: str
    role: str
    missing: int
    examples: list[str]
    values: list[str] | None
    """The distinct values, where they are few enough to be classes; or the tags in them."""
    is_implied: bool = False
    """Whether the file's format says what the column is."""


@dataclass
class Preview:
    kind: str
    rows: int
    header_row: int | None
    separator: str | None
    encoding: str | None
    sheet: str | None
    sheets: list[str]
    columns: list[ColumnPreview]
    duplicates: int
    """How many items measure the same as an earlier one."""
    notes: list[str]
    first_item: list[str]
    identifying: set[str]
    """The columns that annotators see only if the project shows ids."""
    problem: str | None
    """Why the file cannot be imported with these options, if it cannot."""
    parts: dict[str, Part]
    """Those of the first item, as are the `details`."""
    details: Details


def preview_pool(path: Path, options: ReadOptions) -> Preview:
    """Raises only when there are no columns to show. A lesser fault is the preview's `problem`."""
    items = open_items(Path(path), options, silent, quick=True)
    table, problem = items.table, None
    try:
        settle_roles(items, options)
        checked_ids(items)
        check_measurable(items, options)
        if (label := items.column("label")) is not None and options.multilabel:
            typed_labels(table, label)  # For its notes, and in case a cell is unclear.
        if not options.embeddings:
            apply_table(items, fit_table(items, standardize=False))
    except InputError as error:
        problem = str(error)
    if not items.roles:
        items.roles, _ = assign_roles(table, ReadOptions(), items.known, measure=not items.media)
    duplicates = _duplicates(items)
    sameness = [] if options.embeddings else sameness_notes(len(table), len(table) - duplicates)
    return Preview(
        kind=items.kind.name,
        rows=len(table),
        header_row=table.header_row,
        separator=table.separator,
        encoding=table.encoding,
        sheet=table.sheet,
        sheets=table.sheets,
        columns=[_column(items, at) for at in range(len(table.header))],
        duplicates=duplicates,
        notes=[*sameness, *table.notes, *filter(None, [default_features_note(items, options)])],
        first_item=[table.cell(0, at) for at in range(len(table.header))],
        identifying=_identifying(items),
        problem=problem,
        parts=next(items.media.first().parts()) if items.media else {},
        details=next(iter(items.media.details if items.media else ()), None) or {},
    )


def _column(items: Items, at: int) -> ColumnPreview:
    role, cells = items.roles[at], items.table.columns[at]
    marks = {"number": NO_NUMBER, "category": MISSING_MARKS, "label": MISSING_MARKS}.get(role, [""])
    missing = int(among(cells, marks).sum()) if cells.type == pa.string() else 0
    if blank := items.table.no_labels.get(items.table.header[at]):
        cells = cells.filter(~np.isin(cells.to_numpy(), list(blank)))
        missing = len(items.table) - len(cells)
    distinct = cells.unique()
    first = distinct.slice(0, 4 * FEW_VALUES).cast(pa.string()).to_pylist()
    values = encode_labels(first)[0]
    few = len(first) == len(distinct) and len(values) <= FEW_VALUES
    examples = [cell[:200] for cell in first if cell.strip()][:3]
    name = items.table.header[at]
    is_implied = name in items.table.implied
    if (options := items.table.tag_options) and role in HIDDEN_ROLES:
        tags = tags_in(items.table, at, options)
        return ColumnPreview(name, role, missing, examples, tags, is_implied)
    return ColumnPreview(name, role, missing, examples, values if few else None, is_implied)


def _identifying(items: Items) -> set[str]:
    table, rows = items.table, sampled_rows(len(items.table))
    columns = [Column(*pair) for pair in zip(table.header, items.roles, strict=True)]
    sample = [cells.take(rows).cast(pa.string()).to_pylist() for cells in table.columns]
    ids = list(map(str, rows)) if items.id_column is None else sample[items.id_column]
    return identifying_columns(columns, rows, ids, list(map(list, zip(*sample, strict=True))))


def _duplicates(items: Items) -> int:
    for rows in (items.matrix, items.sketches):
        if rows is not None:
            return len(rows) - distinct_count(rows)
    groups = np.zeros(len(items.table), np.int64)
    measured = [at for at, role in enumerate(items.roles) if role in MEASURED]
    for at in measured:
        codes = items.table.columns[at].combine_chunks().dictionary_encode().indices.to_numpy()
        distinct, groups = np.unique(groups * len(groups) + codes, return_inverse=True)
        if len(distinct) == len(groups):
            return 0
    return len(groups) - int(groups.max()) - 1 if measured else 0
