"""Finds the header above a table's items, and the totals and remarks below them."""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

import numpy as np

from labeler.pools.identifying import ID_NAME
from labeler.pools.labels.class_names import MISSING_MARKS, class_key
from labeler.pools.tables.numbers import NO_NUMBER, looks_numeric
from labeler.pools.tables.table import Table

SAMPLE_ROWS = 200
_MOST_ROWS_ABOVE = 50
_MOST_COLUMNS = 60
COMMON_NAME = re.compile(
    r"(.*[ _])?(id|text|label|class|name|file|filename|image|path|title|message|truth|category)s?"
)
_UNSPACED = re.compile("[\u3040-\u9fff]")
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,7}([23]|\^-?\d)?")

_SUMMARY = re.compile(
    r"(grand |sub)?(totals?|totale|totaal|sum|summe|suma|gesamt|average|mean)\b:?(.{0,12})",
    re.IGNORECASE,
)
CODE = re.compile(r"\S*\d\S*")  # Such as T-1021.

_MOST_HEADER_ROWS = 5
_LIKELY, _CERTAIN = 2, 4
"""How many signs show that a row below the header is a part of it."""
# What programs write below a column's name: an object, a type, a hashtag or a Markdown rule.
_TECHNICAL = re.compile(
    r"\{\s*[\"']\w+[\"']\s*:.*\}|#[a-z][\w+ ]*|:?-{3,}:?|(u?int|float)(eger|\d+)?|str(ing)?"
    r"|double|number|numeric|decimal|bool(ean)?|date(time)?|timestamp|object|text|(var)?char.{0,6}"
    r"|continuous|discrete|nominal|categorical|category",
    re.IGNORECASE,
)
_KIND_OF_ANSWER = re.compile(r"(open-ended )?response|other \(please specify\)", re.IGNORECASE)
_ORANGE_TYPE = re.compile(r"continuous|discrete|string|text|time|[cdst]|")
_ORANGE_FLAGS = re.compile(r"((class|meta|ignore|weight|[cmiw]|[^\s=]+=\S*)( +|$))*")
_QUESTION_CODE = re.compile(r"[QV]\d+\w*")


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
        self.keys = set(map(class_key, values))
        self.most_words = max((len(cell.split()) for cell in values), default=0)
        self.is_typed = self.numeric or (self.coded and self.most_words <= 3)
        self.is_complete = len(values) == len(body)
        self.has_questions = any(cell.rstrip().endswith("?") for cell in values)
        self.is_technical = any(_TECHNICAL.fullmatch(cell.strip()) for cell in values)

    def holds(self, cell: str) -> bool:
        """Whether the cell is plainly a value: a number, a date, a code or one of few categories.

        A tick box's column has only one value, and its heading is the same.
        """
        if not self.is_typed:
            return class_key(cell) in self.keys and len(self.keys) > 1
        if self.numeric:
            return looks_numeric(cell)
        is_short = len(cell.split()) <= self.most_words and not _TECHNICAL.fullmatch(cell)
        return is_short and bool(re.search(r"\d", cell))

    def heading_signs(self, name: str, cell: str) -> int:
        """How plainly a cell below the column's name says more about the column."""
        if cell.lower() in NO_NUMBER or cell == name:
            return 0
        is_question = cell.endswith("?") and not self.has_questions
        return (
            self.is_typed
            + (self.numeric and len(cell.split()) >= 3)
            + (self.is_typed and " " in cell and bool(ID_NAME.fullmatch(name)))
            + (_letters(cell) == _letters(name))
            + is_question * (1 + bool(_QUESTION_CODE.fullmatch(name)))
            + 2 * bool(_KIND_OF_ANSWER.fullmatch(cell) and len(name.split()) >= 3)
        )

    def vote(self, cell: str) -> int:
        """Above zero when the cell is like the column's values, below when it is like a name."""
        if cell.strip().lower() in NO_NUMBER:
            return 0
        if self.numeric:
            return 3 if looks_numeric(cell) else -3
        key = class_key(cell)
        if self.counts[key] > 1:
            return 2
        if COMMON_NAME.fullmatch(key) and len(key.split()) <= 2:
            return -2
        if len(key.split()) > 4:
            return 2
        if self.coded and re.search(r"\d", key) and len(key) > self.length / 2:
            return 1
        return -1 if self.repeats or self.coded or len(key) < self.length / 2 else 0


class Layout(NamedTuple):
    header: int | None
    start: int
    """The index of the first item."""
    sure: bool = True
    names: list[str] | None = None
    """The columns' names, where two rows give them together."""


class _FirstRows:
    """The first rows of a file, each judged against the columns below."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.whole_rows = rows
        if len(rows[0]) > _MOST_COLUMNS:
            rows = [row[: _MOST_COLUMNS - 5] + row[-5:] for row in rows]
        self.profiles = [_Profile(list(cells)) for cells in zip(*rows, strict=True)]
        self.rows = rows[:_MOST_ROWS_ABOVE]
        used = [at for at, profile in enumerate(self.profiles) if profile.used]
        used = used or list(range(len(self.profiles)))
        self.fills = [sum(bool(row[at].strip()) for at in used) / len(used) for row in self.rows]
        self.votes = [sum(map(_Profile.vote, self.profiles, row)) for row in self.rows]

    def is_item(self, at: int) -> bool:
        # A title in a column of texts reads like one, but fills only that cell.
        enough = self.fills[at] > 0.5 or self.votes[at] >= 3
        return self.votes[at] > 0 and enough and not _is_numbered(self.rows[at], self.profiles)

    def could_name(self, at: int) -> bool:
        first, *others = map(str.strip, self.rows[at])
        if at and self.fills[at - 1] > 0.5 and self.is_technical(at):
            return False
        if first:
            return self.fills[at] > 0.5
        return self.fills[at] >= 0.5 or all(others)  # pandas gives its index no name.

    def is_units(self, at: int) -> bool:
        """A row such as `cm, kg, -, (EUR)`."""
        pairs = zip(map(str.strip, self.rows[at]), self.profiles, strict=True)
        cells = [(cell, profile) for cell, profile in pairs if cell.lower() not in MISSING_MARKS]
        return any(profile.numeric for _, profile in cells) and all(
            _UNIT.fullmatch(cell) and profile.vote(cell) <= 0 and not COMMON_NAME.fullmatch(cell)
            for cell, profile in cells
        )

    def _cells(self, at: int) -> list[tuple[str, _Profile]]:
        return list(zip(map(str.strip, self.rows[at]), self.profiles, strict=True))

    def is_technical(self, at: int) -> bool:
        cells = [(cell, profile) for cell, profile in self._cells(at) if cell]
        count = sum(bool(_TECHNICAL.fullmatch(cell)) > own.is_technical for cell, own in cells)
        has_values = any(own.is_typed and own.holds(cell) for cell, own in cells)
        return count >= max(2, 0.75 * len(cells)) and not has_values

    def is_echoed(self, at: int) -> bool:
        """Whether the next row repeats some of this one's names, which then look like values."""
        if at + 2 >= len(self.rows) or self.fills[at] < 1 or self._holds_values(at):
            return False
        names = [name for name in map(_letters, self.rows[at]) if name]
        pairs = zip(self.rows[at], self._cells(at + 1), strict=True)
        echoes = (
            own.is_typed and _letters(name) == _letters(cell) != "" for name, (cell, own) in pairs
        )
        return (
            any(echoes)
            and len(set(names)) == len(names)
            and self.heading_signs(at, at + 1) >= _LIKELY
        )

    def _holds_values(self, at: int) -> bool:
        return any(cell and profile.holds(cell) for cell, profile in self._cells(at))

    def _lacking(self, header: int, at: int) -> list[str]:
        """The columns in which the row is blank, though every item has a number, date or code."""
        return [
            name
            for name, (cell, profile) in zip(self.rows[header], self._cells(at), strict=True)
            if name.strip() and not cell and profile.is_typed and profile.is_complete
        ]

    def heading_signs(self, header: int, at: int) -> int:
        """That the row belongs to the header, as a survey's worded questions do."""
        if self.is_technical(at):
            return _CERTAIN
        held = [profile for cell, profile in self._cells(at) if cell and profile.holds(cell)]
        if any(profile.is_typed for profile in held):
            return 0
        pairs = zip(map(str.strip, self.rows[header]), self._cells(at), strict=True)
        lacking = self._lacking(header, at)
        is_no_item = len(lacking) > 2 and any(map(ID_NAME.fullmatch, lacking))
        is_no_item &= all(profile.vote(cell) <= 0 for cell, profile in self._cells(at))
        signs = sum(profile.heading_signs(name, cell) for name, (cell, profile) in pairs)
        return signs + is_no_item * len(lacking) - _CERTAIN * len(held)

    def is_split(self, at: int) -> bool:
        """Whether the next row completes this one's names, as below cells that span columns."""
        if at + 2 >= len(self.rows) or self._holds_values(at) or self._holds_values(at + 1):
            return False
        upper, lower = ([bool(cell.strip()) for cell in row] for row in self.rows[at : at + 2])
        if sum(upper) < 2 or not any(map(operator.lt, upper, lower)):
            return False
        lacking = self._lacking(at, at + 1)
        if at and all(map(operator.ne, upper, lower)):  # pandas names its index a row further down.
            return bool(lacking)
        return len(lacking) > 1 or any(map(ID_NAME.fullmatch, lacking))

    def layout(self, header: int, sure: bool = True, signs: int = _LIKELY) -> Layout:
        """With the rows below the header that are a part of it."""
        start, last = header + 1, min(header + _MOST_HEADER_ROWS, len(self.rows) - 1)
        if self.is_split(header) and (
            signs == _LIKELY or self.heading_signs(header, start) >= signs
        ):
            start, names = start + 1, _joined_names(*self.whole_rows[header : header + 2])
        else:
            names = None
        while start < last and (
            self.heading_signs(header, start) >= signs
            or (signs == _LIKELY and self.is_units(start))
        ):
            start += 1
        return Layout(header, start, sure, names)


def _letters(cell: str) -> str:
    return "".join(filter(str.isalnum, cell.casefold()))


def _joined_names(upper: list[str], lower: list[str]) -> list[str]:
    """A name that spans columns goes before each one's own: "Which did you use? - App"."""
    pairs = [(above.strip(), own.strip()) for above, own in zip(upper, lower, strict=True)]
    names, spanning = [], ""
    for (above, own), (beside, next_own) in pairwise([*pairs, ("", "")]):
        if above:
            spanning = above if own and next_own and not beside else ""
        names.append(f"{spanning} - {own}" if spanning and own else above or own)
    return names


def _fixed_layout(rows: list[list[str]]) -> Layout | None:
    """Of the formats that fix what each row of the header says, whatever it looks like."""
    if rows[0][0] == "TOA5" and len(rows) > 3:  # The logger, the names, units, and processing.
        return Layout(1, 4)
    if len(rows) < 4:
        return None
    # Orange writes the names, then each column's type or its categories, then flags if it has any.
    has_flags = True
    for _, kind, flags, *cells in zip(*rows, strict=True):
        values = {cell.replace(" ", "\\ ") for cell in cells} - {"", "?"}
        listed = set(re.split(r"(?<!\\) ", kind))
        is_list = len(listed) > 1 and bool(values) and values <= listed
        if kind in values or not (is_list or _ORANGE_TYPE.fullmatch(kind)):
            return None
        has_flags &= flags not in values and bool(_ORANGE_FLAGS.fullmatch(flags))
    if has_flags:
        return Layout(0, 3)
    return Layout(0, 2) if len(rows[1]) > 1 and all(rows[1]) else None


def stated_header(rows: list[list[str]]) -> Layout:
    """The first row is the header. Below it, only what cannot be an item is left out."""
    if (fixed := _fixed_layout(rows)) and fixed.header == 0:
        return fixed
    return _FirstRows(rows).layout(0, signs=_CERTAIN)


def find_header(rows: list[list[str]], wanted: Sequence[str]) -> Layout:
    """`wanted` are column names that the user gave, which settle the matter where they appear."""
    if len(rows) == 1:
        return Layout(None, 0) if any(map(looks_numeric, rows[0])) else Layout(0, 1)
    if fixed := _fixed_layout(rows):
        return fixed
    top = _FirstRows(rows)
    count = len(top.rows)
    above_items = list(takewhile(lambda at: not (at and top.is_item(at - 1)), range(count)))
    for at in above_items:
        if top.is_split(at):
            return top.layout(at)
    if names := {class_key(name) for name in wanted if not name.strip().isdecimal()}:
        for at in range(count):
            if names <= set(map(class_key, rows[at])):
                return top.layout(at)
    for at in filter(top.is_echoed, above_items):
        return top.layout(at)

    begin = next((at for at in range(count) if not _is_comment(rows[at])), 0)
    full = next((at for at in range(begin, count) if top.fills[at] == 1), begin)
    if top.is_item(full):
        end = next(at for at in range(begin, count) if top.is_item(at))
    else:  # Rows further down are candidates only if they are plainly no items.
        end = full + 1
        while end < count - 1 and top.votes[end] < max(-2, min(-1, top.votes[end - 1])):
            end += 1
    candidates = list(filter(top.could_name, range(begin, end)))
    if not candidates:
        return Layout(None, min(end, full))

    def merit(at: int) -> tuple[float, ...]:
        is_units = at - 1 in candidates and top.fills[at - 1] == 1 and top.is_units(at)
        return top.fills[at], not is_units, -top.votes[at], at

    header = max(candidates, key=merit)
    sure = top.votes[header] < -1 or len(rows[0]) > 2
    return top.layout(header, sure)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith(("# ", "```")) and not any(row[1:])


def _is_numbered(row: list[str], profiles: list[_Profile]) -> bool:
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


def is_footer(table: Table, row: int) -> bool:
    """Whether `row`, taken as the table's last, is no item."""
    cells = [column[row].as_py().strip() for column in table.columns]
    filled = [cell for cell in cells if cell]
    if len(filled) == 1 and filled[0].startswith("```"):
        return True
    if row < 2 or len(cells) == 1 or (table.is_export and cells[2]):  # Only items have a source.
        return False
    if len(filled) == 1 and cells[0] and not looks_numeric(cells[0]):
        if CODE.fullmatch(cells[0]):
            return False
        breaks = sum(column[row - 1].as_py().count("\n") for column in table.columns)
        apart = table.lines[row] - table.lines[row - 1] > 1 + breaks and len(cells) > 2
        above = table.columns[0].slice(max(0, row - 20), min(20, row)).to_pylist()
        return bool(apart) or all(map(looks_numeric, above))

    titled = [at for at, cell in enumerate(cells) if _SUMMARY.fullmatch(cell)]
    titled = [at for at in titled if table.columns[at].index(table.columns[at][row]).as_py() == row]
    # An export leaves its own columns empty for an item with no label.
    has_gaps = not all(cells[at] for at in table.own_names().values())
    if not titled and not has_gaps:
        return False
    numeric = [at for at, cell in enumerate(cells) if looks_numeric(cell)][:20]
    sums = [_sums_up(table.parse(at).values[: row + 1], bool(titled)) for at in numeric]
    if titled:
        title = _SUMMARY.fullmatch(cells[0])
        bare = title is not None and not title[3]  # "Total", but not "Total Recall".
        return any(sums) or (has_gaps and bare and len(cells) > 2)
    return row > 5 and len(sums) >= 2 and all(sums)


def _sums_up(values: np.ndarray, or_mean: bool) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    if np.count_nonzero(above) < 2:
        return False
    summaries = [above.sum(), above.mean()] if or_mean else [above.sum()]
    return bool(np.isclose(values[-1], summaries, rtol=1e-3, atol=0.006).any())


def mean_words(cells: Sequence[str]) -> float:
    """Of the filled cells. In scripts without spaces, two characters count as a word."""
    counts = [max(len(cell.split()), len(_UNSPACED.findall(cell)) / 2) for cell in cells]
    return float(np.mean([count for count in counts if count] or [0]))
