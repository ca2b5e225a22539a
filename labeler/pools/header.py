"""Finds the row of column names, by how unlike the rows below it is."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from labeler.pools.labels import class_key
from labeler.pools.numbers import NO_NUMBER, looks_numeric

SAMPLE_ROWS = 200
_MOST_ROWS_ABOVE = 50
_MOST_COLUMNS = 60
_COMMON_NAME = re.compile(
    r"(.*[ _])?(id|text|label|class|name|file|filename|image|path|title|message|truth|category)s?"
)
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,7}([23]|\^-?\d)?")


class _Profile:
    """What the cells of one column are like."""

    def __init__(self, cells: list[str]) -> None:
        body = cells[min(len(cells) // 2, _MOST_ROWS_ABOVE) :]
        values = [cell for cell in body if cell.strip().lower() not in NO_NUMBER]
        most = 0.7 * len(values)
        self.used = sum(bool(cell.strip()) for cell in body) > len(body) / 2
        self.numeric = sum(map(looks_numeric, values)) > most
        self.whole = all(re.fullmatch(r"\s*[+-]?\d+\s*", cell) for cell in values)
        self.coded = sum(bool(re.search(r"\d", cell)) for cell in values) > most
        self.length = median(map(len, values)) if values else 0
        self.counts = Counter(class_key(cell) for cell in cells if cell.strip())
        self.repeats = len(self.counts) - 1 <= self.counts.total() / 2

    def vote(self, cell: str) -> int:
        """Above zero when the cell is like the column's values, below when it is like a name."""
        if cell.strip().lower() in NO_NUMBER:
            return 0
        if self.numeric:
            return 3 if looks_numeric(cell) else -3
        key = class_key(cell)
        if self.counts[key] > 1:
            return 2
        if _COMMON_NAME.fullmatch(key) and len(key.split()) <= 2:
            return -2
        if len(key.split()) > 4:
            return 2
        if self.coded and re.search(r"\d", key) and len(key) > self.length / 2:
            return 1
        return -1 if self.repeats or self.coded or len(key) < self.length / 2 else 0


def find_header(rows: list[list[str]], wanted: Sequence[str]) -> tuple[int | None, int]:
    """The header's index in `rows` (None without one), and the index of the first item.

    `wanted` are column names that the user gave, which settle the matter where they appear.
    """
    names = {class_key(name) for name in wanted if not name.strip().isdecimal()}
    top = rows[:_MOST_ROWS_ABOVE]
    named = [at for at, row in enumerate(top) if names and names <= set(map(class_key, row))]
    if len(rows[0]) > _MOST_COLUMNS:
        rows = [row[: _MOST_COLUMNS - 5] + row[-5:] for row in rows]
    profiles = [_Profile(list(cells)) for cells in zip(*rows, strict=True)]
    used = [at for at, profile in enumerate(profiles) if profile.used] or range(len(profiles))

    def filled(at: int) -> int:
        return sum(bool(rows[at][column].strip()) for column in used)

    def vote(at: int) -> int:
        return sum(profile.vote(cell) for profile, cell in zip(profiles, rows[at], strict=True))

    def is_item(at: int) -> bool:
        return vote(at) > 0 and not _is_numbered_header(rows[at], profiles)

    if len(rows) == 1:
        return (None, 0) if any(map(looks_numeric, rows[0])) else (0, 1)
    # The table starts at the first full row, or sooner at an item or a header with gaps.
    full = next((at for at in range(len(top)) if filled(at) == len(used)), 0)
    header = named[0] if named else None
    if header is None:
        first = next(
            (at for at in range(len(top)) if is_item(at) and 2 * filled(at) > len(used)), None
        )
        above = [
            at
            for at in range(full + 1 if first is None else first)
            if 2 * filled(at) > len(used) - 1
        ]
        above = [at for at in above if at <= full or vote(at) < -2]
        if first == 0 or not above:
            start = min(first or 0, full)
            while start > 0 and is_item(start - 1):
                start -= 1
            return None, start
        header = max(
            above,
            key=lambda at: (
                filled(at),
                not _is_units(rows[at], profiles, at - 1 in above),
                -vote(at),
                -at,
            ),
        )
        if filled(header) == 1 < len(used) and rows[header][used[0]].strip():
            return None, header + 1  # A title, over a table without names.
    below = header + 1
    has_units = below < len(rows) - 1 and _is_units(rows[below], profiles, True)
    return header, below + has_units


def _is_numbered_header(row: list[str], profiles: list[_Profile]) -> bool:
    """Names such as 0, 1, 2 or 2023, 2024, which would pass for values."""
    pairs = list(zip(row, profiles, strict=True))
    numbered = [(cell.strip(), profile) for cell, profile in pairs if looks_numeric(cell)]
    if len(numbered) < 2 or not all(cell.isdecimal() for cell, _ in numbered):
        return False
    if any(int(b) - int(a) != 1 for (a, _), (b, _) in pairwise(numbered)):
        return False
    fractions = sum(not profile.whole for _, profile in numbered)
    has_name = any(profile.vote(cell) < 0 for cell, profile in pairs)
    return has_name or (fractions >= 2 and len(numbered) >= 3) or len(numbered) >= 10


def _is_units(row: list[str], profiles: list[_Profile], below_names: bool) -> bool:
    """A row such as `cm, kg, (EUR)`."""
    cells = [(cell.strip(), profile) for cell, profile in zip(row, profiles, strict=True)]
    cells = [(cell, profile) for cell, profile in cells if cell.lower() not in NO_NUMBER]
    return (
        below_names
        and any(profile.numeric for _, profile in cells)
        and all(_UNIT.fullmatch(cell) and profile.vote(cell) <= 0 for cell, profile in cells)
    )
