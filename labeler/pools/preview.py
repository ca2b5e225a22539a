"""What was understood of a file, for a manager to correct before anything is created."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.choice import check_measurable, default_features_note
from labeler.pools.features.fingerprints import distinct_count, sameness_notes
from labeler.pools.features.tables import fit_table, numbers_of
from labeler.pools.identifying import identifying_columns, sampled_rows
from labeler.pools.items import Items, check_numbers, checked_ids, prepared, settle_roles
from labeler.pools.kinds.base import Details, Part
from labeler.pools.labels.class_names import (
    MISSING_MARKS,
    class_key,
    encode_labels,
    match_class,
    tags_of,
)
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import HIDDEN_ROLES, Column
from labeler.pools.tables.cells import first_distinct, hashes, is_repeated, take
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.label_columns import FEW_VALUES, LABEL_NAME, most_classes
from labeler.pools.tables.numbers import NO_NUMBER, among
from labeler.pools.tables.roles import MEASURED, assign_roles
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import tags_in
from labeler.progress import silent

_MOST_LABELS = 2000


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
    labels: dict[str, int] = field(default_factory=dict)
    """For a hidden column of few values, how often it would give each label or tag."""


@dataclass
class Preview:
    kind: str
    other_kinds: list[str]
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
    items = prepared(open_items(Path(path), options, silent, quick=True), options)
    table, problem, gaps = items.table, None, {}
    try:
        settle_roles(items, options)
        checked_ids(items)
        check_measurable(items, options)
        if (label := items.column("label")) is not None:
            typed_labels(table, label)  # For its notes, and in case a cell is unclear.
        if not options.embeddings:
            gaps = check_numbers(items)
            _note_gaps(items, gaps)
    except InputError as error:
        problem = str(error)
    if not items.roles:
        items.roles, _ = assign_roles(table, ReadOptions(), items.known, measure=not items.media)
    duplicates = _duplicates(items)
    sameness = [] if options.embeddings else sameness_notes(len(table), len(table) - duplicates)
    return Preview(
        kind=items.kind.name,
        other_kinds=items.other_kinds,
        rows=len(table),
        header_row=table.header_row,
        separator=table.separator,
        encoding=table.encoding,
        sheet=table.sheet,
        sheets=table.sheets,
        columns=[_column(items, at, gaps.get(at)) for at in range(len(table.header))],
        duplicates=duplicates,
        notes=[*sameness, *table.notes, *filter(None, [default_features_note(items, options)])],
        first_item=[table.cell(0, at) for at in range(len(table.header))],
        identifying=_identifying(items),
        problem=problem,
        parts=next(items.media.first().parts()) if items.media else {},
        details=(items.media.details[0] or {}) if items.media and items.media.details else {},
    )


def _note_gaps(items: Items, gaps: dict[int, int]) -> None:
    """As measuring will, without looking again at the columns that are complete."""
    if items.from_array:
        numbers_of(items)
    roles = ["shown" if gaps.get(at) == 0 else role for at, role in enumerate(items.roles)]
    fit_table(replace(items, roles=roles), standardize=False)


def _column(items: Items, at: int, missing: int | None) -> ColumnPreview:
    table, role, cells = items.table, items.roles[at], items.table.columns[at]
    name, marks = table.header[at], {"number": NO_NUMBER, "category": MISSING_MARKS}.get(role, [""])
    if missing is None:
        missing = int(among(cells, marks).sum()) if cells.type == pa.string() else 0
    may_be_many = role in HIDDEN_ROLES and (role == "label" or LABEL_NAME.fullmatch(name))
    most = most_classes(table) if may_be_many else FEW_VALUES
    first = first_distinct(cells, 4 * most)
    blank = table.no_labels.get(name, ())
    examples = [cell[:200] for cell in first if cell.strip() and cell not in blank][:3]
    found = ColumnPreview(name, role, missing, examples, None, name in table.implied)
    is_short = len(first) <= 4 * most
    if role in HIDDEN_ROLES and table.tag_options:
        if tags_in(table, at, table.tag_options) is not None:
            found.labels, _ = _labels(table, at)
            found.values = encode_labels(list(found.labels))[0]
    elif role == "label" or (role in HIDDEN_ROLES and is_short):
        found.labels, unlabeled = _labels(table, at)
        found.missing = (
            unlabeled if role == "label" or LABEL_NAME.fullmatch(name) or blank else missing
        )
        found.values = _few(list(found.labels), most)
    elif is_short:
        found.values = _few(first, most)
    return found


def _few(cells: list[str], most: int) -> list[str] | None:
    values = encode_labels(cells)[0]
    return values if len(values) <= most else None


def _labels(table: Table, at: int) -> tuple[dict[str, int], int]:
    """How often the column gives each label or tag, the commonest first; and how often none."""
    given, inferred = typed_labels(replace(table, notes=[]), at)
    counts = Counter[str]()
    for label, count in given.over(inferred).counts().items():
        if (
            class_key(label) not in MISSING_MARKS
            or match_class(label, table.options.classes) is not None
        ):
            counts.update(dict.fromkeys(tags_of(label) if table.tag_options else [label], count))
    return dict(counts.most_common(_MOST_LABELS)), len(table) - counts.total()


def _identifying(items: Items) -> set[str]:
    table, rows = items.table, sampled_rows(len(items.table))
    columns = [Column(*pair) for pair in zip(table.header, items.roles, strict=True)]
    sample = [take(cells, np.array(rows)).cast(pa.string()).to_pylist() for cells in table.columns]
    ids = list(map(str, rows)) if items.id_column is None else sample[items.id_column]
    return identifying_columns(columns, rows, ids, list(map(list, zip(*sample, strict=True))))


def _duplicates(items: Items) -> int:
    for rows in (items.matrix, items.sketches):
        if rows is not None:
            return len(rows) - distinct_count(rows)
    rows, keys = np.arange(len(items.table)), np.zeros(len(items.table), np.int64)
    measured = [at for at, role in enumerate(items.roles) if role in MEASURED]
    for at in measured:  # Only the rows that are alike so far need the next column.
        keys = keys * 31 + hashes(take(items.table.columns[at], rows))
        if at != measured[0] or len(measured) == 1:
            is_alike = is_repeated(keys)
            rows, keys = rows[is_alike], keys[is_alike]
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0)) if measured else 0
