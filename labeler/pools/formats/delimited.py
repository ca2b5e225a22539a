"""CSV, TSV and their relatives; and plain text with one item a line."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.export import is_export
from labeler.pools.formats.files import File, lines_in
from labeler.pools.formats.grid import Block, Grid, Rows, blocks_of, stacked
from labeler.pools.formats.regular_rows import Stretch, regular_rows, stretches
from labeler.pools.options import NO_SEPARATOR
from labeler.pools.tables.layout import CODE, COMMON_NAME, mean_words
from labeler.pools.tables.numbers import looks_numeric

# The comma comes last: it is the likeliest to stand in every row without separating anything.
_SEPARATORS = "\t;|,"
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
_DECLARATION = re.compile(r'"?sep=(.)"?[,;]*[\r\n]*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))


class _QuoteError(InputError):
    """Quotes that do not pair up as CSV requires."""


def read(file: File) -> list[Grid]:
    sample, stated = file.first_lines, file.options.separator
    declared = _DECLARATION.fullmatch(sample[0])
    separator = stated or (declared[1] if declared else _find_separator(sample))
    is_table = stated or declared or file.suffix in (".csv", ".tsv")
    if stated == NO_SEPARATOR or (not is_table and _are_texts(sample, separator)):
        grid = _whole_lines(file, separator)
    else:
        grid = _split_lines(file, separator, is_declared=bool(declared))
    grid.encoding, grid.unit = file.encoding, "line"
    return [grid]


def _split_lines(file: File, separator: str, is_declared: bool) -> Grid:
    padded = separator == " " or _is_padded(_sample_rows(file.first_lines, separator))

    def texts() -> Iterator[str]:
        source = file.texts()
        if is_declared:
            source = chain([re.sub(r"^[^\r\n]*", "", next(source))], source)
        if separator == " ":
            return ("".join(map(_between_spaces, lines_in(text))) for text in source)
        return source

    try:
        grid = stacked(file.name, _quoted_blocks(file.name, texts(), separator, padded))
        # In a TSV, two stray quotes some rows apart can pass for one cell of several lines.
        if separator == "\t" and (np.diff(grid.lines) > 1).any():
            literal = stacked(file.name, _literal_blocks(file.name, texts(), separator))
            if len(literal.lines) > len(grid.lines) and _is_regular(literal):
                grid = literal
    except _QuoteError:
        grid = stacked(file.name, _literal_blocks(file.name, texts(), separator))
        if not _is_regular(grid):
            raise
    grid.separator = None if separator == NO_SEPARATOR else separator
    return grid


def _whole_lines(file: File, found: str) -> Grid:
    grid = stacked(file.name, _literal_blocks(file.name, file.texts(), None))
    grid.headless = bool(grid.columns) and not _is_name(grid.rows(0, 1)[0][0])
    if found != NO_SEPARATOR:
        grid.notes.append(
            f"Read each line of {file.name} as one text. "
            f"If {found!r} separates columns, say so (--separator)."
        )
    return grid


def _between_spaces(line: str) -> str:
    """NumPy starts a header with "# ", which would push each name onto the next column."""
    is_header = line.startswith("# ") and not any(map(looks_numeric, line.split()))
    return (line[2:] if is_header else line).strip() + "\n"


def _is_blank(line: str, separator: str) -> bool:
    """A blank line is no row at all, as in pandas. `,,` and `""` are rows whose cells are empty."""
    return not line.strip(" \t\r\n") and separator not in line


def _quoted_blocks(
    name: str, texts: Iterator[str], separator: str, padded: bool
) -> Iterator[Block]:
    for stretch in (source := stretches(texts)):
        if block := regular_rows(stretch, separator, quoting=True, padded=padded):
            yield block
        else:
            yield from blocks_of(name, _quoted_rows(name, stretch, source, separator, padded))


def _quoted_rows(
    name: str, stretch: Stretch, more: Iterator[Stretch], separator: str, padded: bool
) -> Rows:
    """It goes on into `more` for as long as a stretch ends inside of a cell."""
    latest, is_open = "", False

    def watched() -> Iterator[str]:
        nonlocal latest, is_open
        for own in chain([stretch], more):
            for latest in lines_in(own.text):  # The cells alone do not tell `""` from a blank line.
                is_open = True
                yield latest
            if not is_open:
                return

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=padded, strict=True)
    line = stretch.first
    try:
        for row in reader:
            if len(row) > 1 or not _is_blank(latest, separator):
                yield line, row
            line, is_open = stretch.first + reader.line_num, False
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{name}, line {line}: a cell is longer than the limit of "
                f"{limits.MAX_CELL_CHARACTERS:,} characters, or its quote is never closed."
            ) from None
        raise _QuoteError(
            f"{name}, line {line}: a quote opens a cell and does not close it. "
            'Inside a quoted cell, write each quote twice ("").'
        ) from None


def _literal_blocks(name: str, texts: Iterator[str], separator: str | None) -> Iterator[Block]:
    """One row a line, for files whose writer never escaped a quote. None leaves lines whole."""
    for stretch in stretches(texts):
        is_plain = separator in ("\t", NO_SEPARATOR, None) or '"' not in stretch.text
        block = is_plain and regular_rows(stretch, separator or NO_SEPARATOR, quoting=False)
        if block and (separator or len(block.columns) == 1):
            yield block
        else:
            yield from blocks_of(name, _literal_rows(stretch, separator))


def _literal_rows(stretch: Stretch, separator: str | None) -> Rows:
    for number, line in enumerate(lines_in(stretch.text), stretch.first):
        if _is_blank(line, separator or NO_SEPARATOR):
            continue
        row = line.rstrip("\r\n").split(separator or "\n")
        if '"' in line and separator and separator not in ("\t", NO_SEPARATOR):
            with suppress(csv.Error):
                row = next(csv.reader([line], delimiter=separator, strict=True))
        yield number, row


def _is_regular(grid: Grid) -> bool:
    """Whether every row from the first full one on has the same number of cells."""
    assert grid.widths is not None
    full = grid.widths == grid.widths.max()
    return bool(full[full.argmax() :].all() and full.mean() > 0.5)


def _sample_rows(sample: list[str], separator: str, padded: bool = False) -> list[list[str]]:
    literal = separator == "\t" and all("\t" in line for line in sample if line.strip())
    rows = []
    with suppress(csv.Error):  # The full read reports it, with its line.
        for row in csv.reader(
            sample,
            delimiter=separator,
            quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
            skipinitialspace=padded,
        ):
            if any(map(str.strip, row)):
                rows.append(row)
    return rows


def _find_separator(sample: list[str]) -> str:
    """The separator that gives the largest share of rows one and the same number of cells."""
    if is_export(sample[0].rstrip().split(",")):
        return ","
    filled = [line.strip() for line in sample if line.strip()]
    if filled[1:] and filled[0].isidentifier() and all(map(_DECIMAL_COMMA.fullmatch, filled[1:])):
        return NO_SEPARATOR
    shares = {}
    for separator in _SEPARATORS:
        rows = _sample_rows(sample, separator, padded=True)
        widths = [len(row) for row in rows]
        if split := Counter(width for width in widths if width > 1):
            width, count = split.most_common(1)[0]
            below_title = widths[widths.index(width) :]
            regular = count >= 0.8 * len(below_title) and count >= max(2, 0.3 * len(widths))
            first = sample[0].split(separator)
            named = widths[0] > 1 and all(len(name.split()) <= 3 for name in first)
            if regular or named:
                # Splitting inside quoted cells leaves their quotes behind, which settles a tie.
                quotes = sum(cell.count('"') for row in rows for cell in row)
                shares[separator] = (count / len(widths), -quotes)
    if shares:
        return max(shares, key=lambda separator: shares[separator])
    words = [line.split() for line in filled[-20:]]
    numbers = [
        len(row) > 1 and sum(map(looks_numeric, row)) >= max(2, len(row) - 2) for row in words
    ]
    return " " if sum(numbers) > len(numbers) / 2 else NO_SEPARATOR


def _is_padded(rows: list[list[str]]) -> bool:
    """Whether a space follows every separator, as when people type."""
    second = [row[1] for row in rows if len(row) > 1 and row[1]]
    return sum(cell.startswith(" ") for cell in second) > 0.9 * len(second)


def _are_texts(sample: Sequence[str], separator: str) -> bool:
    """Whether each line is one text, in which `separator` is only punctuation."""
    lines = [line.strip() for line in sample if line.strip()]
    if mean_words(lines) < 2 or 2 * len(set(lines)) <= len(lines):
        return False
    if separator == NO_SEPARATOR:
        return True
    if separator not in ",;":
        return False
    # Prose has a space after a comma, and a program writes none.
    tight = re.compile(rf"{separator}(?!\s|$|\d{{3}}\b)")
    if (
        sum(bool(tight.search(line)) for line in lines)
        >= sum(separator in line for line in lines) / 2
    ):
        return False
    rows = [[cell.strip() for cell in line.split(separator)] for line in lines]
    if len(rows[0]) > 1 and any(map(_is_name, rows[0])):
        return False
    if sum(len(row) > 1 for row in rows) < 0.9 * len(rows):
        return True
    return not any(_is_column([row[at] for row in rows]) for at in (0, -1))


def _is_name(cell: str) -> bool:
    key = cell.strip().casefold()
    return len(key.split()) <= 2 and bool(COMMON_NAME.fullmatch(key))


def _is_column(cells: list[str]) -> bool:
    """Numbers, ids or labels, as someone might type them before or after each text."""
    coded = sum(looks_numeric(cell) or bool(CODE.fullmatch(cell)) for cell in cells)
    return coded > len(cells) / 2 or 2 * len(set(cells)) <= len(cells) + 1
