"""The one reader of tabular files: pools, truth files, labels, embeddings and predictions."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.export import GUARDED, is_export
from labeler.pools.formats.arrays import read_array_table
from labeler.pools.formats.catalog import FORMATS, format_of
from labeler.pools.formats.files import EmptyFileError, File
from labeler.pools.formats.grid import Grid, gather
from labeler.pools.formats.label_studio import from_flat, is_flat_export
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import Spill, flags, may_hold, parts, take
from labeler.pools.tables.layout import SAMPLE_ROWS, Layout, find_header, is_footer, stated_header
from labeler.pools.tables.numbers import among
from labeler.pools.tables.parts import join_files, join_sheets
from labeler.pools.tables.table import Table
from labeler.pools.tables.tool_labels import settle_labels
from labeler.wording import counted, listing, quoted


def read_table(path: Path, options: ReadOptions, by_item: bool = True) -> Table:
    """Without `by_item`, an item that several people labeled keeps a row for each."""
    return table_in(File(Path(path), options), by_item)


def table_in(file: File, by_item: bool = True) -> Table:
    table = join_files(file, _one_file) if format_of(file) == "folder" else _one_file(file)
    return settle_labels(table, by_item)


def _one_file(file: File) -> Table:
    form, options = format_of(file), file.options
    if form == "array":
        return replace(read_array_table(file.path), options=options)
    if (read := FORMATS[form].read) is None:
        raise InputError(f"{file.name} is a folder or a zip, where a table is needed.")
    file.check_size(FORMATS[form].is_loaded(file))
    file.progress(f"Reading {file.name}", 0)
    table = table_of(file.name, read(file), options)
    if form == "delimited" and table.is_export:
        table.columns = [_unguard(column) for column in table.columns]
        table.header = _unguard(pa.chunked_array([table.header])).to_pylist()
    elif is_flat_export(table):
        table = _by_task(table, options)
    return table


def _by_task(flat: Table, options: ReadOptions) -> Table:
    tasks = from_flat(flat, options)
    grid = gather(flat.name, enumerate((list(one.values()) for one in tasks.records), 1))
    grid.names, grid.implied, grid.unit = list(tasks.records[0]), tasks.implied, "task"
    grid.notes, grid.encoding = flat.notes + tasks.notes, flat.encoding
    return _as_table(flat.name, grid, options)


def table_of(name: str, grids: list[Grid], options: ReadOptions) -> Table:
    if not (grids := [grid for grid in grids if len(grid.lines) and grid.columns]):
        raise EmptyFileError(f"{name} is empty.")
    if isinstance(options.header, int):
        grids = [grid for grid in grids if options.header in grid.lines] or grids
    for grid in grids:
        grid.columns = [_clean(name, column) for column in grid.columns]
    if not (tables := list(filter(len, (_as_table(name, grid, options) for grid in grids)))):
        raise EmptyFileError(f"{name} has a header but no rows below it.")
    table = join_sheets(tables)
    limits.check_table_size(name, len(table), len(table.header))
    return table


def _clean(name: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pc.max(pc.binary_length(cells)).as_py() > limits.MAX_CELL_CHARACTERS:
        longest = pc.max(pc.utf8_length(cells)).as_py()
        limits.refuse_above(limits.MAX_CELL_CHARACTERS, longest, "characters in a cell", name)
    # NULs are the padding of fixed-width exports, and PostgreSQL cannot store them.
    return _replaced(cells, "\0", r"\x00", "")


def _unguard(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return _replaced(cells, "'", f"^'({GUARDED})", r"\1")


def _replaced(cells: pa.ChunkedArray, sign: str, pattern: str, by: str) -> pa.ChunkedArray:
    """The pattern is looked for only in a column that has the character `sign`."""
    if not may_hold(cells, sign):
        return cells
    spill = Spill()
    for part in parts(cells):
        spill.add([pc.replace_substring_regex(part, pattern, by)])
    return spill.columns()[0]


def _layout(name: str, grid: Grid, options: ReadOptions) -> Layout:
    if grid.names is not None or options.header == "none":
        return Layout(None, 0, names=grid.names)
    if isinstance(options.header, int):
        if options.header not in grid.lines:
            raise InputError(f"{name} has nothing in {grid.unit} {options.header} for a header.")
        stated = int(np.searchsorted(grid.lines, options.header))
        layout = stated_header(grid.rows(stated, SAMPLE_ROWS))
        layout = layout._replace(header=stated, start=stated + layout.start)
        _note_rows_above(grid, range(stated + 1, layout.start))
        return layout
    rows = grid.rows(0, SAMPLE_ROWS)
    if grid.headless and rows[0][0].strip() not in options.named_columns():
        return Layout(None, 0)
    if is_export(rows[0]):
        return Layout(0, 1)
    header, start, sure, _ = layout = find_header(rows, options.named_columns())
    if header is not None and not sure:
        grid.notes.append(
            f"Took {grid.unit} {grid.lines[header]} of {name} for column names: "
            f"{listing(rows[header])}. If it is an item, say so (--header none)."
        )
    if header is None and len(grid.columns) > 1:
        grid.notes.append(f"{name} has no header row, so its columns go by position (--header).")
    _note_rows_above(grid, [at for at in range(start) if at != header])
    return layout


def _note_rows_above(grid: Grid, skipped: Sequence[int]) -> None:
    if skipped:
        first = next(cell for cell in grid.rows(skipped[0], 1)[0] if cell.strip())
        grid.notes.append(
            f"Left out {counted(len(skipped), 'row')} above the items, starting with "
            f"{quoted(first)} in {grid.unit} {grid.lines[skipped[0]]} (--header)."
        )


def _as_table(name: str, grid: Grid, options: ReadOptions) -> Table:
    header, start, _, typed = _layout(name, grid, options)
    typed = typed or (grid.rows(header, 1)[0] if header is not None else [])
    typed = [cell.strip() for cell in typed] + [""] * (len(grid.columns) - len(typed))
    if grid.separator and typed[0].startswith("# "):  # As NumPy writes a header.
        typed[0] = typed[0][2:]
    body = [column.slice(start) for column in grid.columns]
    kept = [at for at, cells in enumerate(body) if typed[at] or _is_filled(cells)]
    names = _distinct([typed[at] or f"column {place}" for place, at in enumerate(kept, 1)])
    first = 0 if header is None else int(grid.row_numbers[header]) + 1
    table = Table(
        name,
        names,
        [body[at] for at in kept],
        grid.lines[start:],
        unit=grid.unit,
        notes=grid.notes,
        unnamed={own for own, at in zip(names, kept, strict=True) if not typed[at]},
        header_row=None if header is None else int(grid.lines[header]),
        separator=grid.separator,
        decimal=options.decimal,
        options=options,
        encoding=grid.encoding,
        sheet=grid.sheet,
        sheets=grid.sheets,
        hidden={own for own, at in zip(names, kept, strict=True) if at in grid.hidden},
        struck={
            own: [number - first for number in grid.struck[at] if number >= first]
            for own, at in zip(names, kept, strict=True)
            if at in grid.struck
        },
        implied={name: role for name, role in grid.implied.items() if name in names},
        files={names[kept.index(at)]: contents for at, contents in grid.files.items()},
        numbering=grid.row_numbers[start:] - first,
        row_span=grid.row_span - first,
    )
    if empty := table.row_span - np.count_nonzero(grid.row_numbers >= first):
        where = name if grid.sheet is None else f"the sheet {quoted(grid.sheet)}"
        table.notes.append(
            f"Left out {counted(int(empty), 'empty row')} of {where}. "
            "The other rows keep their numbers."
        )
    if grid.names is not None or not len(table):
        return table
    items = _item_rows(table, [typed[at] for at in kept])
    if not items.all():
        table = replace(table.take(np.flatnonzero(items)), notes=table.notes)
    if grid.widths is not None and len(table):
        widths = grid.widths[start:][items]
        expected = np.bincount(widths).argmax() if header is None else grid.widths[header]
        _check_widths(table, kept, widths, int(expected))
    return table


def _is_filled(cells: pa.ChunkedArray) -> bool:
    return not all(among(pa.chunked_array([own]), [""]).all() for own in parts(cells))


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, int] = {}
    for name in names:
        own = name
        while own in seen:
            seen[name] += 1
            own = f"{name} ({seen[name]})"
        seen[own] = 1
    return list(seen)


def _item_rows(table: Table, typed: list[str]) -> np.ndarray:
    """Which rows are items: not the header again, as in joined files, nor a totals row."""
    repeats = np.arange(len(table) if table.header_row is not None and len(typed) > 1 else 0)
    for name, cells in zip(typed, table.columns, strict=True):
        if len(repeats):
            left = parts(take(cells, repeats))
            own = (pc.equal(pc.utf8_trim(part, " \ufeff"), name) for part in left)
            repeats = repeats[flags(pa.chunked_array(own))]
    if len(repeats):
        table.notes.append(f"Left out {counted(len(repeats), 'repeat')} of the header row.")
    items = np.ones(len(table), bool)
    items[repeats] = False
    last = len(table) - 1
    while last > max(0, len(table) - 10) and is_footer(table, last):
        cells = (table.cell(last, at) for at in range(len(typed)))
        table.notes.append(
            f"Left out {table.unit} {table.lines[last]}, a total or a remark below the items: "
            f"{quoted(next(cell for cell in cells if cell.strip()))}."
        )
        items[last] = False
        last -= 1
    return items


def _check_widths(table: Table, positions: list[int], widths: np.ndarray, expected: int) -> None:
    for at, position in enumerate(positions):
        if position >= expected and (spilled := table.filled(at)).any():
            row = int(spilled.argmax())
            raise InputError(
                f"{table.place(row)} has {widths[row]} cells where {expected} are expected. "
                f"A cell that holds the separator {table.separator!r} needs quotes around it."
            )
    row = int(widths.argmin())
    present = sum(position < widths[row] for position in positions)
    if present < len(positions):
        table.shortest = (row, int(present))
