"""Cells as a file holds them, before anything is known about headers or types."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from labeler.pools import limits
from labeler.pools.tables.cells import Spill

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


class Block(NamedTuple):
    """Some rows that follow each other. The fields are as in `Grid`, but count within the block."""

    columns: Sequence[pa.Array | pa.ChunkedArray]
    lines: np.ndarray
    """These count within the file."""
    row_numbers: np.ndarray
    row_span: int
    widths: np.ndarray


Rows = Iterable[tuple[int, Sequence[str]]]
"""Pairs of a line and its cells, for every row that pandas would read, empty or not."""


def gather(name: str, numbered: Rows) -> Grid:
    return stacked(name, blocks_of(name, numbered))


def blocks_of(name: str, numbered: Rows) -> Iterator[Block]:
    """A few rows at a time, so that memory stays small."""
    source, step = iter(numbered), 20
    while batch := list(islice(source, step)):
        filled = [at for at, (_, cells) in enumerate(batch) if any(map(str.strip, cells))]
        lines, rows = [batch[at][0] for at in filled], [batch[at][1] for at in filled]
        widths = np.fromiter(map(len, rows), np.int32, len(rows))
        limits.check_table_size(name, 0, widths.max(initial=0))
        columns = list(map(text_array, zip_longest(*rows, fillvalue="")))
        yield Block(columns, np.array(lines, int), np.array(filled, int), len(batch), widths)
        step = _ROWS_AT_ONCE


def stacked(name: str, blocks: Iterable[Block]) -> Grid:
    spill, span = Spill(), 0
    lines, numbers, widths = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0, np.int32)]
    for block in blocks:
        spill.add(block.columns)
        limits.check_table_size(name, spill.rows - 1, spill.width)  # One may be the header.
        lines.append(block.lines)
        numbers.append(block.row_numbers + span)
        widths.append(block.widths)
        span += block.row_span
    return Grid(
        spill.columns(), np.concatenate(lines), np.concatenate(numbers), span, np.hstack(widths)
    )
