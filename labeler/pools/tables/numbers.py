"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.pools.labels.class_names import MISSING_MARKS
from labeler.pools.tables.cells import flags, may_hold, parts

NO_NUMBER = MISSING_MARKS | {"-", "--", "–", "—", ".", "none", "missing", "unknown", "n.a.", "-nan"}
"""What stands for "no value" among numbers. Among words, most of these are values."""

_REWRITES = (
    (r"^\((.*[0-9].*)\)$", r"-\1"),  # Accountants' negatives: (12.5) and 12.5-.
    (r"^(.*[0-9])-$", r"-\1"),
    (r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$", r"\1"),
)


def _spelling(decimal: str, thousands: str) -> str:
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}([{thousands} '’][0-9]{{3}})+)"
    digits = rf"({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"^[+-]?({digits}(e[+-]?[0-9]+)?|inf|infinity|∞)$"


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_BARE = re.compile(r"-?[0-9]+(\.([0-9]{1,2}|[0-9]{4,}))?")
_PATTERNS = {mark: re.compile(spelling) for mark, spelling in _SPELLINGS.items()}


@dataclass
class Numbers:
    values: np.ndarray
    """NaN where a cell is missing, or is no number."""
    strays: np.ndarray
    """The rows that hold something other than a number."""
    mark: str
    doubtful: int | None = None
    """A row such as `1,234`, when nothing says which mark is the decimal one."""


def _marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number."""
    if _BARE.fullmatch(cell):
        return ["."] if "." in cell else [".", ","]
    plain = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    for pattern, replacement in _REWRITES:
        plain = re.sub(pattern, replacement, plain)
    return [mark for mark, pattern in _PATTERNS.items() if pattern.match(plain)]


def looks_numeric(cell: str) -> bool:
    return len(cell) < 400 and bool(_marks(cell))


def usual_decimal(columns: Iterable[list[str]]) -> str | None:
    """The decimal mark that these columns' numbers agree on, if any of them shows it."""
    shown = set()
    for cells in columns:
        marks = [_marks(cell) for cell in cells if cell]
        if sum(map(bool, marks)) > len(marks) / 2:
            shown |= {found[0] for found in marks if len(found) == 1}
    return shown.pop() if len(shown) == 1 else None


def among(cells: pa.ChunkedArray, marks: Iterable[str]) -> np.ndarray:
    """Which cells are one of `marks`, whatever their letter case or surrounding spaces."""
    wanted = pa.array(list(marks), pa.string())
    each = (pc.is_in(pc.ascii_lower(pc.utf8_trim_whitespace(own)), wanted) for own in parts(cells))
    return flags(pa.chunked_array(each, pa.bool_()))


def parse_numbers(
    cells: pa.ChunkedArray, stated: str | None, usual: str | None, separator: str | None
) -> Numbers:
    """Reads a column by the `stated` decimal mark, else by its own, else by the file's `usual`."""
    likely = stated or usual or ("," if separator == ";" else ".")
    is_open = not (stated or usual) and likely == "," and may_hold(cells, ",")
    if not is_open and (values := _plain_numbers(cells, likely)) is not None:
        doubtful = None if stated or likely == "," else _first_with_thousands(cells, values)
        return Numbers(values, np.empty(0, np.int64), likely, doubtful)

    plain = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(plain)).as_py():
        plain = pc.replace_substring(pc.utf8_normalize(plain, "NFKC"), "−", "-")
    percent = flags(pc.match_substring(plain, "%"))
    plain = pc.ascii_lower(plain)
    if pc.any(pc.match_substring_regex(plain, "[($€£¥₹%]|-$")).as_py():
        for pattern, replacement in _REWRITES:
            plain = pc.replace_substring_regex(plain, pattern, replacement)
    fits = {mark: flags(pc.match_substring_regex(plain, rule)) for mark, rule in _SPELLINGS.items()}
    lead = int(fits[","].sum()) - int(fits["."].sum())
    mark = stated or ("," if lead > 0 else "." if lead < 0 else usual)
    doubtful = None
    if mark is None:
        mark, doubtful = ".", _first_doubtful(plain, fits["."], separator)

    digits = pc.replace_substring_regex(plain, "[ '’,]" if mark == "." else "[ '’.]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, ",", "."), "∞", "inf")
    values = pc.if_else(pa.array(fits[mark]), digits, "nan").cast(pa.float64()).to_numpy()
    strays = np.flatnonzero(~fits[mark] & ~among(cells, NO_NUMBER))
    return Numbers(np.where(percent, values / 100, values), strays, mark, doubtful)


def _plain_numbers(cells: pa.ChunkedArray, mark: str) -> np.ndarray | None:
    """The column's values, if each cell is missing or is written as a program writes numbers."""
    if mark == "," and may_hold(cells, "."):
        return None
    values, start, is_bare = np.empty(len(cells)), 0, True
    for part in parts(cells):
        part, found = pc.replace_substring(part, ",", ".") if mark == "," else part, None
        if is_bare:
            with suppress(pa.ArrowInvalid):
                found = part.cast(pa.float64())
        if found is None:
            is_bare, part = False, pc.ascii_lower(pc.utf8_trim_whitespace(part))
            missing = pc.is_in(part, pa.array(NO_NUMBER - {"."} if mark == "," else NO_NUMBER))
            try:
                found = pc.if_else(missing, None, part).cast(pa.float64())
            except pa.ArrowInvalid:
                return None
        values[start : (start := start + len(part))] = flags(found)
    return values


def _first_doubtful(
    plain: pa.ChunkedArray, numeric: np.ndarray, separator: str | None
) -> int | None:
    if separator == ",":  # Where commas separate cells, the point is the decimal mark.
        return None
    commas = numeric & flags(pc.match_substring(plain, ","))
    if commas.any():
        return int(commas.argmax())
    # 950 beside 1.234, in the kind of file that goes with decimal commas.
    points = numeric & flags(pc.match_substring(plain, "."))
    if separator == ";" and points.any() and (numeric & ~points).any():
        return int(points.argmax())
    return None


def _first_with_thousands(cells: pa.ChunkedArray, values: np.ndarray) -> int | None:
    """30.704 beside 35225, as where only some of a sheet's numbers were typed as text."""
    whole = values == np.round(values)
    is_plain = whole | np.isnan(values)
    if is_plain.all() or not whole.any() or np.median(values[whole]) < 1000:
        return None
    grouped = flags(pc.match_substring_regex(cells, r"^[1-9][0-9]{0,2}\.[0-9]{3}$"))
    return int(grouped.argmax()) if (is_plain | grouped).all() and grouped.sum() > 1 else None
