"""Finds the columns that identify an item. Like an id, they may give its class away."""

import re
from collections.abc import Sequence

from labeler.pools.kinds.catalog import file_suffix
from labeler.pools.pool import Column

ID_NAME = re.compile(
    r"(?i:(.*[ _.-]|respon(se|dent)|record|item|ticket|task)?(id|uuid|guid))|.*[a-z](Id|ID)"
)
COUNTER_NAME = re.compile(
    r"index|idx|row|row[ _]?(id|no|num|number)|#|no\.|nr\.?|unnamed: 0|__index_level_\d+__", re.I
)

_SAMPLED = 200
_MOST = 0.8  # A few stray cells leave a column what it is.
_FEWEST_DISTINCT = 12  # Fewer cells can all differ by chance.
_FILE_COLUMN = re.compile(r"(.*[ _.-])?(file|f(ile)?[ _]?name|(file)?path|stem)", re.IGNORECASE)
_OTHER_FILE = re.compile(
    r".\.(dcm|svg|npy|txt|eml|msg|json|xml|csv|pdf|docx?|wav|mp[34]|flac|ogg|mov|avi)$", re.I
)
_PATH = re.compile(r"(\w:)?[./\\]*[^\W\d][\w.-]*([/\\][\w.-]+)+")
_WHOLE = re.compile(r"[0-9]{1,18}(\.0)?")


def sampled_rows(count: int) -> list[int]:
    return sorted({step * (count - 1) // (_SAMPLED - 1) for step in range(_SAMPLED)})


def identifying_columns(
    columns: Sequence[Column], rows: Sequence[int], ids: Sequence[str], cells: Sequence[list[str]]
) -> set[str]:
    """The id, the item's file, and any other id, file name or row number that is not measured.

    `ids` and `cells` are those of the pool's `sampled_rows`.
    """
    found = {name for name, role in columns if role in ("id", "image")}
    for at, (name, role) in enumerate(columns):
        if role == "shown":
            own = [each[at].strip() for each in cells]
            filled = {place: cell for place, cell in enumerate(own) if cell}
            if _counts(name, filled, rows) or _names(name, filled, ids):
                found.add(name)
    return found


def _counts(name: str, cells: dict[int, str], rows: Sequence[int]) -> bool:
    """Whether it numbers the rows: of this file, of each part of it, or before it was shuffled."""
    numbers = {
        rows[at]: int(cell.removesuffix(".0"))
        for at, cell in cells.items()
        if _WHOLE.fullmatch(cell)
    }
    if len(numbers) < max(2, _MOST * len(cells)):
        return False
    values = set(numbers.values())
    if COUNTER_NAME.fullmatch(name) or (name == "column 1" and 2 * len(values) >= len(numbers)):
        return True  # pandas gives its index no name.
    if len({number - row for row, number in numbers.items()}) <= max(1, len(numbers) // 6):
        return True
    all_differ = len(values) == len(numbers) >= _FEWEST_DISTINCT
    return all_differ and max(values) - min(values) <= 2 * rows[-1]


def _is_file_name(cell: str) -> bool:
    is_short = len(cell) < 256 and "\n" not in cell
    return is_short and bool(file_suffix().search(cell) or _OTHER_FILE.search(cell))


def _names(name: str, cells: dict[int, str], ids: Sequence[str]) -> bool:
    def mostly(count: int) -> bool:
        return count >= max(1, _MOST * len(cells))

    if _FILE_COLUMN.fullmatch(name) or mostly(sum(map(_is_file_name, cells.values()))):
        return True
    if len(cells) < min(_FEWEST_DISTINCT, len(ids) / 2):
        return False
    # An id that many items share, such as a shop's, describes them.
    return mostly(len(set(cells.values()))) and (
        bool(ID_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name))
        or mostly(sum(c in ids[at] or bool(_PATH.fullmatch(c)) for at, c in cells.items()))
    )
