"""Cells as a file holds them, before anything is known about headers or types."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa

from labeler.pools import limits

# With many more rows alive at once, Python's garbage collector takes most of the time.
_ROWS_AT_ONCE = 500


@dataclass
class Grid:
    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    """Each row's line or record in the file, from 1. Empty rows are not kept."""
    row_numbers: np.ndarray
    """Each row's number from 0, in a count that includes the empty rows."""
    row_span: int
    """How many rows there are, with the empty ones."""
    widths: np.ndarray | None = None
    """How many cells each row came with, where rows can differ."""
    names: list[str] | None = None
    """The column names, where the format gives them."""
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    sheets: list[str] = field(default_factory=list)
    hidden: set[int] = field(default_factory=set)
    """The columns that are hidden in the workbook."""
    struck: dict[int, list[int]] = field(default_factory=dict)
    """By column, the `row_numbers` of the cells that the workbook strikes through."""
    implied: dict[str, str] = field(default_factory=dict)
    """By column name, the roles that the format gives."""
    files: dict[int, pa.ChunkedArray] = field(default_factory=dict)
    """The bytes of each column that holds files, such as pictures. Its cells are their names."""
    headless: bool = False
    """Whether the first row is an item, unless the user says otherwise."""

    def rows(self, start: int, count: int) -> list[list[str]]:
        cells = [column.slice(start, count).to_pylist() for column in self.columns]
        return [list(row) for row in zip(*cells, strict=True)]


def cell_text(value: object) -> str:
    """A typed value, as a spreadsheet shows it by default."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)


def text_array(cells: Sequence[str]) -> pa.Array:
    try:
        return pa.array(cells, pa.string())
    except UnicodeEncodeError:  # Half an emoji, left by a program that cut the text short.
        return pa.array([cell.encode(errors="replace").decode() for cell in cells], pa.string())


def gather(name: str, numbered: Iterable[tuple[int, Sequence[str]]]) -> Grid:
    """Packs (line, cells) pairs into columns a batch at a time, so that memory stays small.

    Give every row that pandas would read, empty or not: items without ids are numbered by them.
    """
    span = 0

    def without_empty() -> Iterator[tuple[int, int, Sequence[str]]]:
        nonlocal span
        for span, (line, cells) in enumerate(numbered, 1):
            if any(map(str.strip, cells)):
                yield line, span - 1, cells

    filled = without_empty()
    chunks: list[list[pa.Array]] = []
    lines, numbers = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    widths = [np.empty(0, np.int32)]
    count, step = 0, 20
    while batch := list(islice(filled, step)):
        own_lines, own_numbers, rows = zip(*batch, strict=True)
        lines.append(np.array(own_lines))
        numbers.append(np.array(own_numbers))
        widths.append(np.fromiter(map(len, rows), np.int32, len(rows)))
        width = max(len(chunks), int(widths[-1].max()))
        limits.check_table_size(name, count + len(rows) - 1, width)  # One may be the header.
        chunks.extend([pa.repeat("", count)] for _ in range(width - len(chunks)))
        for column, cells in zip_longest(chunks, zip_longest(*rows, fillvalue="")):
            column.append(text_array(cells) if cells else pa.repeat("", len(rows)))
        count += len(rows)
        step = _ROWS_AT_ONCE
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    return Grid(
        columns, np.concatenate(lines), np.concatenate(numbers), span, np.concatenate(widths)
    )
