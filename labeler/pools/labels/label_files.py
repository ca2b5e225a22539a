"""Files that give labels for a pool's items: work already done, or the truth."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labeler.errors import InputError
from labeler.pools.items import typed_labels
from labeler.pools.labels.class_names import MISSING_MARKS, class_key, match_class
from labeler.pools.labels.matching import find_id_column, match_names
from labeler.pools.options import ReadOptions
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.roles import LABEL_NAME
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted


def read_labels(path: Path, ids: Sequence[str], options: ReadOptions) -> dict[int, str]:
    """Labels by row: matched by id if the file has ids, else by position."""
    table = read_table(path, options)
    if options.header == "auto" and _header_is_item(table, ids, options):
        table = read_table(path, replace(options, header="none"))
    label = _stated_label_column(table, options)
    others = [at for at in range(len(table.header)) if at != label]
    if len(table.header) == 1:
        key = None
    elif options.id_column is not None and table.named(options.id_column) in others:
        key = table.find(options.id_column)
    else:
        key = find_id_column(table.header, table.cells, others, ids)
    if label is None:
        label = _label_column(table, [at for at in others if at != key], options)
    labels, _ = typed_labels(table, label)
    if key is None:
        _refuse_strange_ids(table, label)
        rows = _by_position(table, len(ids))
    else:
        rows = _by_id(table, key, ids)

    found: dict[int, str] = {}
    for at, (row, typed) in enumerate(zip(rows, labels, strict=True)):
        if typed is None:
            continue
        if row < 0:
            assert key is not None
            raise InputError(
                f"{table.place(at)}: the pool has no item with the id "
                f"{quoted(table.cell(at, key))}. Its ids look like {listing(ids[:3])}."
            )
        earlier = found.setdefault(row, typed)
        if earlier is not typed and class_key(earlier) != class_key(typed):
            raise InputError(
                f"{table.place(at)}: the id {quoted(ids[row])} is labeled twice, "
                f"as {quoted(earlier)} and as {quoted(typed)}."
            )
    return found


def _header_is_item(table: Table, ids: Sequence[str], options: ReadOptions) -> bool:
    """A short file gives few clues, but here we know what ids and classes look like."""
    if table.header_row is None or len(table.header) > 2:
        return False
    is_class = match_class(table.header[-1], options.classes) is not None
    return is_class or (len(table.header) == 2 and table.header[0] in ids)


def _stated_label_column(table: Table, options: ReadOptions) -> int | None:
    if options.label_column is not None and len(table.header) > 1:
        return table.find(options.label_column)
    return table.header.index("label") if table.is_export else None


def _label_column(table: Table, candidates: list[int], options: ReadOptions) -> int:
    classes = set(map(class_key, options.classes))

    def holds_classes(at: int) -> bool:
        values = set(map(class_key, set(table.cells(at)))) - MISSING_MARKS
        return bool(values) and values <= classes

    if len(candidates) == 1:
        return candidates[0]
    if len(named := [at for at in candidates if LABEL_NAME.fullmatch(table.header[at])]) == 1:
        return named[0]
    if len(fitting := list(filter(holds_classes, named or candidates))) == 1:
        return fitting[0]
    raise InputError(
        f"Name the column of {table.name} that holds the labels (--label-column). "
        f"Its columns are {listing(table.header)}."
    )


def _refuse_strange_ids(table: Table, label: int) -> None:
    """A label beside a name is meant to go by that name; its position may be anything."""
    if len(table.header) == 2 and len(table.parse(1 - label).strays) == len(table):
        cells = table.cells(1 - label)
        if len(set(cells)) == len(cells) and all(len(cell.split()) == 1 for cell in cells):
            raise InputError(
                f"Column {quoted(table.header[1 - label])} of {table.name} looks like ids, but "
                f"the pool has no item {quoted(cells[0])}. Name the pool's id column (--id-column)."
            )


def _by_id(table: Table, key: int, ids: Sequence[str]) -> list[int]:
    names = table.cells(key)
    distinct = list(dict.fromkeys(names))
    rows = dict(zip(distinct, match_names(distinct, ids).tolist(), strict=True))
    return [rows[name] for name in names]


def _by_position(table: Table, count: int) -> list[int]:
    if len(table) == count:
        return list(range(count))
    # In a lone column, an empty row is an item without a label.
    rows = table.lines - (table.header_row or 0) - 1
    if len(table.header) == 1 and rows[-1] == count - 1:
        return rows.tolist()
    hint = (
        " Say whether its first row is a header (--header)." if abs(len(table) - count) == 1 else ""
    )
    raise InputError(
        f"{table.name} has {counted(len(table), 'row')} for {counted(count, 'item')}, "
        f"and no id column to match them by.{hint}"
    )
