"""Splits stretches of delimited text with Arrow, where that surely gives what `csv` would.

Arrow is ten times as quick, but forgives misplaced quotes and tells no line numbers.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from labeler.pools import limits
from labeler.pools.formats.grid import Block
from labeler.pools.tables.cells import flags

_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+")
_MOST_LINES_CARRIED = 1000


class Stretch(NamedTuple):
    """Whole lines of a file."""

    text: str
    first: int
    """The number of its first line."""
    line_count: int


def stretches(texts: Iterable[str]) -> Iterator[Stretch]:
    """Each ends outside of quotes, if their number tells where that is."""
    first = 1
    for text in filter(None, _between_quotes(texts)):
        count = text.count("\n") + (text[-1] not in "\r\n")
        if "\r" in text:
            count += text.count("\r") - text.count("\r\n")
        yield Stretch(text, first, count)
        first += count


def _between_quotes(texts: Iterable[str]) -> Iterator[str]:
    carried = ""
    for more in texts:
        text = carried + more
        end, is_open = len(text), '"' in text and text.count('"') % 2 == 1
        for _ in range(_MOST_LINES_CARRIED):
            if not (is_open and end):
                break
            start = text.rfind("\n", 0, end - 1) + 1
            end, is_open = start, text.count('"', start, end) % 2 == 0
        end = len(text) if is_open or not end else end
        yield text[:end]
        carried = text[end:]
    yield carried


def regular_rows(
    stretch: Stretch, separator: str, quoting: bool, padded: bool = False
) -> Block | None:
    """None unless all rows have as many cells, none is blank, and all quotes pair up."""
    text, first, line_count = stretch
    quoting = quoting and '"' in text
    if not separator.isascii() or text.startswith("\ufeff"):
        return None
    if padded and (quoting or (separator == " " and "  " in text)):
        return None
    raw = text.encode(errors="surrogatepass")
    if quoting and not _are_quotes_paired(raw, separator):
        return None
    if (table := _split(raw, _width(text, separator, quoting), separator, quoting)) is None:
        return None
    columns = [pc.utf8_ltrim(own, " ") for own in table.columns] if padded else table.columns
    heights = np.ones(len(table), np.int64)
    if quoting and len(table) < line_count:
        heights += sum(flags(pc.count_substring_regex(own, r"\r\n?|\n")) for own in columns)
    if heights.sum() != line_count or _has_blank_row(columns):
        return None
    lines, widths = first + heights.cumsum() - heights, np.full(len(table), len(columns), np.int32)
    return Block(columns, lines, np.arange(len(table)), len(table), widths)


def _are_quotes_paired(raw: bytes, separator: str) -> bool:
    ends = rf"\x{ord(separator):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
    return pc.match_substring_regex(pa.scalar(raw), rf"\A{cell}(?:[{ends}]{cell})*\z").as_py()


def _width(text: str, separator: str, quoting: bool) -> int:
    """Of the first row, or 0 if that cannot be read."""
    lines = (line[0] for line in _LINE.finditer(text))
    try:
        return len(next(csv.reader(lines, delimiter=separator, quotechar='"' if quoting else None)))
    except csv.Error:
        return 0


def _split(raw: bytes, width: int, separator: str, quoting: bool) -> pa.Table | None:
    if not 0 < width <= limits.MAX_COLUMNS:
        return None
    names = list(map(str, range(width)))
    try:
        return pa.csv.read_csv(
            pa.BufferReader(raw),
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(raw) + 1),
            pa.csv.ParseOptions(
                delimiter=separator, quote_char=quoting and '"', newlines_in_values=quoting
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None


def _has_blank_row(columns: list[pa.ChunkedArray]) -> bool:
    is_blank = np.ones(len(columns[0]), bool)
    for cells in columns:
        is_blank &= flags(pc.equal(pc.utf8_trim_whitespace(cells), ""))
        if not is_blank.any():
            return False
    return True
