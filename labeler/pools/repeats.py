"""Finds the rows of a further file that a pool has already, and refuses changed ones."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.identifying import COUNTER_NAME, ID_NAME
from labeler.pools.ids import Ids
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.tables.cells import first_repeat, flags, is_among, places_in, release, take
from labeler.pools.tables.comparing import Codes, compare, pair_off, together
from labeler.pools.tables.label_columns import LABEL_NAME
from labeler.pools.tables.roles import MEASURED, names_each_row
from labeler.wording import counted, listing

_ROW_NUMBER = "^[0-9]{1,15}$"
_MOST_LEFT_OUT = 50  # Leaving out each column in turn holds all their codes at once.


class ChangedItemsError(InputError):
    """Stored items never change. Both arrays hold, for each given item, a stored row or -1."""

    def __init__(self, message: str, same: np.ndarray, changed: np.ndarray) -> None:
        super().__init__(message)
        self.same, self.changed = same, changed


def content_codes(ours: Iterable[bytes], theirs: Iterable[bytes]) -> Codes:
    """Codes for what no cell holds: a file, or an array's row."""
    seen: dict[bytes, int] = {}
    own = [seen.setdefault(hashlib.sha256(content).digest(), len(seen)) for content in ours]
    their = [seen.get(hashlib.sha256(content).digest(), -1) for content in theirs]
    return Codes(np.array(own), np.array(their))


def repeated_rows(
    stored: KnownItems, given: KnownItems, has_ids: bool, content: Codes | None
) -> np.ndarray:
    """For each given item, the row of the stored one that it is, or -1. Both have one header."""
    columns = [at for at in range(len(stored.columns)) if _tells_apart(stored, given, at, has_ids)]
    if has_ids:
        return _by_id(stored, given, columns, content)

    @cache
    def cells(at: int) -> Codes:
        return compare(stored.table, at, given.table, at, stored.columns[at].role)

    rows = np.full(len(given.ids), -1)
    for joint in accumulate(chain(filter(None, [content]), map(cells, columns)), _both):
        if not joint.found:  # A few columns mostly show that every row is new.
            break
    else:  # A row is new if the file holds it more often than the pool does.
        rows = pair_off(joint)
    others = _changed(stored, columns, cells, content, rows)
    if len(changed := np.sort(others[others >= 0])):
        raise ChangedItemsError(
            f"The file seems to hold {counted(len(changed), 'item')} of the project with changed "
            f"cells, starting with the id {listing([stored.ids[row] for row in changed[:5]])}. "
            "Stored items do not change, so leave those rows out. If they are new items, give "
            "them together with the unchanged rows.",
            rows,
            others,
        )
    return rows


def new_row_ids(stored: Ids, given: Ids, is_new: np.ndarray) -> Ids:
    """Ids for the new items of a file without ids. `given` are all its items' row numbers.

    In the first file grown longer, they keep those. Another file is numbered as if it stood below.
    """
    numbers = given.array.cast(pa.int64()).to_numpy()
    numbered = stored.array.filter(pc.match_substring_regex(stored.array, _ROW_NUMBER))
    free = max(len(stored), (pc.max(numbered.cast(pa.int64())).as_py() or 0) + 1)
    if is_new.all() or (numbers[is_new] < free).any():
        numbers = numbers + free - np.cumsum(~is_new)
    return Ids(numbers[is_new])


def are_free_row_ids(stored: Ids, wanted: Ids) -> bool:
    """Whether new items can have these in a project that goes by row numbers."""
    is_number = flags(pc.match_substring_regex(wanted.array, _ROW_NUMBER))
    is_taken = is_among(wanted.array, stored.array)
    return bool(is_number.all()) and not (is_taken.any() or first_repeat(wanted.array))


def _both(one: Codes, other: Codes) -> Codes:
    return together([one, other])


def _tells_apart(stored: KnownItems, given: KnownItems, at: int, has_ids: bool) -> bool:
    column = stored.columns[at]
    if column.role in ("id", "image", "label"):
        return False
    if column.visible:
        return True
    if has_ids or not given.table.filled(at).any():
        return False
    return not LABEL_NAME.fullmatch(column.name) or bool(stored.table.filled(at).all())


def _by_id(
    stored: KnownItems, given: KnownItems, columns: list[int], content: Codes | None
) -> np.ndarray:
    rows = places_in(*(pc.utf8_trim_whitespace(own.ids.array) for own in (stored, given)))
    differs, places = np.zeros(len(rows), bool), np.flatnonzero(rows >= 0)
    if content:
        roles = (stored.columns[at].role for at in columns)
        cells = map(compare, repeat(stored.table), columns, repeat(given.table), columns, roles)
        content = together([*cells, content])
        differs[places] = content.ours[rows[places]] != content.theirs[places]
    elif len(places) and columns:
        differs[places] = _differ(stored, given, columns, places, rows[places])
    if len(differing := np.flatnonzero(differs)):
        raise ChangedItemsError(
            "The project has other items with the id "
            f"{listing([given.ids[row] for row in differing.tolist()], 5)}. "
            "A new item needs a new id, and a new file a new name.",
            np.where(differs, -1, rows),
            np.where(differs, rows, -1),
        )
    if content and all(column.role != "id" for column in stored.columns):
        return _pair_rest(content, rows)  # Their paths change when they are zipped again.
    return rows


def _differ(
    stored: KnownItems, given: KnownItems, columns: list[int], places: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Whether the given items at `places` have other cells than the stored ones in `rows`."""
    differs = np.zeros(len(places), bool)
    for at in columns:
        ours = take(stored.table.columns[at], rows).cast(pa.string())
        theirs = take(given.table.columns[at], places).cast(pa.string())
        if not ours.equals(theirs):
            codes = compare(stored.table, at, given.table, at, stored.columns[at].role)
            differs |= codes.ours[rows] != codes.theirs[places]
        release()
    return differs


def _pair_rest(codes: Codes, rows: np.ndarray) -> np.ndarray:
    """`rows`, with the given items that are still open paired with stored ones that are."""
    ours = codes.ours.copy()
    ours[rows[rows >= 0]] = ours.max() + 1
    ours = np.append(ours, codes.ours.max() + 1)  # So that every code has a count.
    more = pair_off(Codes(ours, np.where(rows < 0, codes.theirs, -1)))
    return np.where(rows < 0, more, rows)


def _changed(
    stored: KnownItems,
    columns: list[int],
    cells: Callable[[int], Codes],
    content: Codes | None,
    rows: np.ndarray,
) -> np.ndarray:
    """For each given item, the stored row of which it is another version, or -1."""
    count, same = len(stored.ids), rows >= 0
    if same.all() or same.sum() == count:
        return np.full(len(rows), -1)
    paired = rows
    for at in columns:  # A column that could have been the id leaves no doubt.
        if ID_NAME.fullmatch(stored.columns[at].name) and names_each_row(stored.table, at):
            paired = _pair_rest(cells(at), paired)
    # New items resemble old ones now and then. Only in a file that mostly repeats the pool is a
    # near match the item itself.
    again = 2 * same.sum() > len(rows)
    if again or 2 * len(rows) > count:
        alike = _near_matches(stored, {at: cells(at) for at in columns}, content, paired)
        if again or (alike >= 0).sum() > max(1, count / 2):
            paired = alike
    return np.where(same, -1, paired)


def _near_matches(
    stored: KnownItems, cells: dict[int, Codes], content: Codes | None, rows: np.ndarray
) -> np.ndarray:
    count, alike = len(stored.ids), rows
    for part in _parts(stored, cells, content):
        if len(np.unique(part.ours)) > 0.9 * count:
            alike = _pair_rest(part, alike)
    places = np.arange(len(rows))
    if 2 * (rows == places).sum() > count:  # In the pool's order, the place tells the item too.
        open_places = (alike < 0) & (places < count) & ~np.isin(places, alike)
        alike = np.where(open_places, places, alike)
    return alike


def _parts(stored: KnownItems, cells: dict[int, Codes], content: Codes | None) -> Iterator[Codes]:
    """Codes for each choice of columns that could still identify a row after an edit."""
    if content:
        yield content
    roles = {at: stored.columns[at].role for at in cells}
    measured = {at for at in cells if roles[at] in MEASURED}
    for choice in (measured, {at for at in cells if roles[at] == "text"}):
        if choice:
            yield together(cells[at] for at in choice)
    kept = [at for at in cells if not COUNTER_NAME.fullmatch(stored.columns[at].name)]
    if 1 < len(kept) <= _MOST_LEFT_OUT:
        after = list(accumulate((cells[at] for at in kept[:0:-1]), _both))
        before: list[Codes] = []
        for left_out in kept:
            others = before + ([after.pop()] if after else [])
            if measured - {left_out}:
                yield together(others)
            before = [together([*before, cells[left_out]])]
