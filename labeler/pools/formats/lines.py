"""Plain text with one item a line, whose commas and quotes are only punctuation."""

import re
from collections.abc import Sequence

from labeler.pools.tables.header import COMMON_NAME
from labeler.pools.tables.numbers import looks_numeric

_UNSPACED = re.compile("[\u3040-\u9fff]")
_CODE = re.compile(r"\S*\d\S*")


def are_texts(sample: Sequence[str], separator: str | None) -> bool:
    """Whether lines that `separator` would split, if any would, read better whole."""
    lines = [line.strip() for line in sample if line.strip()]
    words = sum(max(len(line.split()), len(_UNSPACED.findall(line)) / 2) for line in lines)
    if words < 2 * len(lines) or 2 * len(set(lines)) <= len(lines):
        return False
    if separator is None:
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
    if len(rows[0]) > 1 and any(map(is_name, rows[0])):
        return False
    if sum(len(row) > 1 for row in rows) < 0.9 * len(rows):
        return True
    return not any(_is_column([row[at] for row in rows]) for at in (0, -1))


def is_name(cell: str) -> bool:
    key = cell.strip().casefold()
    return len(key.split()) <= 2 and bool(COMMON_NAME.fullmatch(key))


def _is_column(cells: list[str]) -> bool:
    """Numbers, ids or labels, as someone might type them before or after each text."""
    coded = sum(looks_numeric(cell) or bool(_CODE.fullmatch(cell)) for cell in cells)
    return coded > len(cells) / 2 or 2 * len(set(cells)) <= len(cells) + 1
