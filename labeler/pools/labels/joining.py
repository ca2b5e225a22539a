"""Finds the item that each row of a second file is about: labels, embeddings or predictions.

Ids come first, then the columns that the files share. Position counts only where nothing
contradicts it, and what could be read in two ways is refused.
"""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from labeler.errors import InputError
from labeler.pools.identifying import COUNTER_NAME, ID_NAME
from labeler.pools.ids import Ids
from labeler.pools.labels.class_names import class_key
from labeler.pools.labels.known_items import KnownItems, Naming, match_names, naming, only_naming
from labeler.pools.tables.comparing import Codes, compare, mostly_distinct, pair_off, together
from labeler.pools.tables.label_columns import LABEL_NAME
from labeler.pools.tables.roles import MEASURED, names_each_row
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted

_MOST_SEARCHED = 100

ITEM_NAME = re.compile(r"ids?|item([ _]id)?", re.IGNORECASE)
_MOST_TRIED = 20

RowValue = Callable[[int], Hashable | None]
"""Gives what a row says of its item, such as its label, or None if it says nothing."""


@dataclass
class Shared:
    """A column of the second file that is a copy of one of the pool's."""

    column: int
    codes: Codes
    numbers: tuple[np.ndarray, np.ndarray] | None = None
    """The pool's and the file's, where the file's may have been rounded."""
    rounding: float = 0

    def agrees(self, rows: np.ndarray) -> np.ndarray:
        """Whether each cell is that of the item in `rows`. A row without an item agrees."""
        same = (self.codes.ours[rows] == self.codes.theirs) | (rows < 0)
        if self.numbers:
            ours, theirs = self.numbers
            same |= np.isclose(ours[rows], theirs, rtol=1e-6, atol=self.rounding)
        return same


@dataclass
class Join:
    table: Table
    rows: np.ndarray
    """For each row of the table, its item's row in the pool, or -1."""
    key: int | None = None
    """The column of ids, if the rows go by one."""
    shared: Sequence[int] = ()
    """Otherwise the columns that they go by."""

    def name(self, row: int) -> str:
        """How the table refers to a row's item."""
        if self.key is None and not self.shared:
            return str(self.table.row_numbers[row])
        columns = self.shared if self.key is None else [self.key]
        return ", ".join(self.table.cell(row, at) for at in columns)

    @property
    def basis(self) -> str:
        """What the rows go by, to complete "matched by"."""
        if self.key is not None:
            return f"the ids in column {quoted(self.table.header[self.key])}"
        if self.shared:
            return f"the cells in {listing([self.table.header[at] for at in self.shared])}"
        return "their position alone"

    def stranger(self, row: int, known: KnownItems) -> InputError:
        start, name = f"{self.table.place(row)}: the pool has no item with", quoted(self.name(row))
        if self.key is not None:
            return InputError(f"{start} the id {name}. Its ids look like {listing(known.ids[:3])}.")
        if not self.shared:
            return InputError(f"{start} this row number: that row of its file was left out.")
        columns = listing([self.table.header[at] for at in self.shared])
        return InputError(
            f"{start} {name} in {columns}. Leave the pool's cells as they were, or add its ids."
        )


def join(
    table: Table,
    known: KnownItems,
    among: Sequence[int],
    says: RowValue,
    id_column: str | None = None,
    unit: str = "row",
    by_position: bool = True,
) -> Join:
    """`among` are the columns that may tell the items apart. `unit` is what to call a row."""
    named = columns_by_name(table, known, among)
    stated = table.named(id_column) if id_column else None
    key = stated if stated in among else _id_column(table, known, among, named)
    shared = _telling_columns(table, known, {at: own for at, own in named.items() if at != key})
    if key is not None:
        namings = _by_id(table, known, key, named.get(key), sure=key == stated or table.is_export)
        texts = [one for one in shared if known.columns[named[one.column]].role == "text"]
        is_foreign = key != stated and not any(one.found for one in namings)
        if is_foreign and texts and all(one.codes.found > 0.5 for one in texts):
            return _by_cells(table, known, shared, says)  # Another tool has numbered them anew.
        if fitting := [one for one in namings if not _contradicted(one, shared, known)]:
            return Join(table, only_naming(table, fitting).rows, key)
        if not known.by_row:
            raise InputError(
                f"The ids in column {quoted(table.header[key])} of {table.name} belong to other "
                "items than the cells beside them do. Remove whichever columns are wrong."
            )

    others = [at for at in among if at not in named and at != key][:_MOST_TRIED]
    shared += _columns_by_content(table, known, others)
    namings = [one for at in others for one in _renamed_ids(table, known, at, bool(shared))]
    if fitting := [one for one in namings if all(s.agrees(one.rows).all() for s in shared)]:
        best = only_naming(table, fitting)
        return Join(table, best.rows, best.column)
    if shared:
        return _by_cells(table, known, shared, says)
    _refuse_unknown_ids(table, known, among)
    if not by_position:
        raise InputError(
            f"{table.name} needs a column named 'item', or say which it is (--id-column). "
            f"Its columns are {listing(table.header)}."
        )
    return Join(table, _by_position(table, known, unit))


def _id_column(
    table: Table, known: KnownItems, among: Sequence[int], named: dict[int, int]
) -> int | None:
    """The pool's id column; one that could have been; or a column that is plainly called `id`."""
    ids = [at for at in named if named[at] == known.id_column] or [
        at
        for at, own in named.items()
        if ID_NAME.fullmatch(table.header[at]) and names_each_row(known.table, own)
    ]
    ids.sort(key=lambda at: table.header[at] != known.columns[named[at]].name)  # `id`, not `_id`.
    ids += [at for at in among if at not in named and ITEM_NAME.fullmatch(table.header[at])]
    return ids[0] if ids else None


def _spare_ids(known: KnownItems) -> dict[str, Ids]:
    """The columns that name each item without being its id, as in a project that goes by row."""
    return {
        f"the pool's {quoted(column.name)}": Ids(known.table.columns[at])
        for at, column in enumerate(known.columns)
        if column.role != "id" and ID_NAME.fullmatch(column.name)
        if names_each_row(known.table, at)
    }


def _by_id(table: Table, known: KnownItems, key: int, own: int | None, sure: bool) -> list[Naming]:
    if own is not None and own != known.id_column and names_each_row(known.table, own):
        return [naming(table, key, Ids(known.table.columns[own]), "ids")]
    targets = {"row numbers from 0" if known.by_row else "the pool's ids": known.ids}
    if known.by_row and not sure:
        targets |= _spare_ids(known)
    return [naming(table, key, ids, meaning) for meaning, ids in targets.items()]


def _contradicted(ids: Naming, shared: Sequence[Shared], known: KnownItems) -> bool:
    """Whether the shared cells speak against these ids.

    Beside real ids some cells may have been corrected. Beside row numbers all must agree, since
    those may count another file's rows.
    """
    if known.by_row and ids.meaning.startswith("row"):
        return not all(one.agrees(ids.rows).all() for one in shared)
    return any((~one.agrees(ids.rows) & (one.codes.theirs >= 0)).mean() > 0.5 for one in shared)


def _renamed_ids(table: Table, known: KnownItems, at: int, checked: bool) -> list[Naming]:
    """The ways in which a column of another name could hold ids.

    `checked` says that shared columns will confirm the match, so a weaker sign is enough.
    """
    if not mostly_distinct(table.columns[at]):
        return []
    name, whole = table.header[at], table.holds_whole_numbers(at)
    nameless = name in table.unnamed and table.header_row is None
    meant = checked or nameless or ID_NAME.fullmatch(name)
    targets: dict[str, Ids] = {}
    if whole and not nameless and (COUNTER_NAME.fullmatch(name) or name in table.unnamed):
        if not table.counts_up(at) and (checked or _is_pools_index(table, at, known)):
            rows = Ids(np.arange(len(known.ids)))
            targets["row numbers from 0"] = known.ids if known.by_row else rows
    elif whole and not meant and _is_cell(table, at, known):
        return []
    else:
        targets |= _spare_ids(known)
        if not known.by_row or (nameless and at == 0) or checked:
            targets["row numbers from 0" if known.by_row else "the pool's ids"] = known.ids
    namings = [naming(table, at, ids, meaning) for meaning, ids in targets.items()]
    every = int(table.filled(at).sum())
    most = min(every, len(known.ids))
    return [one for one in namings if (one.found == most if whole else 2 * one.found > most)]


def _is_pools_index(table: Table, at: int, known: KnownItems) -> bool:
    """Whether a data frame's index, with no cells to check it by, numbers the pool's rows."""
    values = table.parse(at).values
    if known.by_row:
        return values.min() == 0 or Ids(table.columns[at]) == known.ids  # Else it may count from 1.
    # A pool with ids keeps no row numbers, so only a full index shows that no row was left out.
    return np.array_equal(np.sort(values), np.arange(len(known.ids)))


def _is_cell(table: Table, at: int, known: KnownItems) -> bool:
    """Whether whole numbers could as well be one of the pool's measurements, such as ages."""
    values = table.parse(at).values
    numbers = [own for own, column in enumerate(known.columns) if column.role == "number"]
    return any(np.isin(values, known.table.parse(own).values).all() for own in numbers)


def _by_cells(table: Table, known: KnownItems, shared: Sequence[Shared], says: RowValue) -> Join:
    columns, in_order = [one.column for one in shared], np.arange(len(known.ids))
    if len(table) == len(in_order) and all(one.agrees(in_order).all() for one in shared):
        return Join(table, in_order, shared=columns)
    codes = together(one.codes for one in shared)
    sizes = np.append(np.bincount(codes.ours), 0)
    single = np.full(len(sizes), -1)
    single[codes.ours] = in_order
    alike = sizes[codes.theirs] > 1
    joined = Join(table, np.where(alike, pair_off(codes), single[codes.theirs]), shared=columns)
    # Items that look alike need not be told apart if the file says the same of them all.
    groups: dict[int, list[int]] = {}
    for row in np.flatnonzero(alike).tolist():
        groups.setdefault(int(codes.theirs[row]), []).append(row)
    for code, rows in groups.items():
        said = set(map(says, rows))
        if said != {None} and (len(said) > 1 or len(rows) != sizes[code]):
            raise InputError(
                f"{table.place(rows[0])} could be any of {sizes[code]:,} items that have "
                f"{quoted(joined.name(rows[0]))} in {listing([table.header[at] for at in columns])}"
                ". Add a column 'id' with the pool's ids, or give every row in the pool's order."
            )
    return joined


def _refuse_unknown_ids(table: Table, known: KnownItems, among: Sequence[int]) -> None:
    """A file that seems to have ids is not matched by position, since it may be in any order."""
    for at in among[:_MOST_TRIED]:
        if not mostly_distinct(table.columns[at]) or table.counts_up(at):
            continue
        name, words = table.header[at], all(len(cell.split()) == 1 for cell in table.sample(at))
        if table.holds_whole_numbers(at):
            is_ids = len(among) == 1 or np.ptp(table.parse(at).values) < len(table)
        else:
            is_ids = words and len(table.parse(at).strays) > 0 and (at == 0 or len(among) == 1)
        if is_ids or ID_NAME.fullmatch(name) or COUNTER_NAME.fullmatch(name):
            raise InputError(
                f"Column {quoted(name)} of {table.name} looks like ids, but those such as "
                f"{quoted(table.cell(0, at))} are not the pool's, such as {quoted(known.ids[0])}, "
                "or not for certain. If they are, name it as the id column (--id-column)."
            )


def _by_position(table: Table, known: KnownItems, unit: str) -> np.ndarray:
    """The file has a row for each row of the pool's file, or else one for each item."""
    count = len(known.ids)
    # In a lone column, even a blank line is an item without a label.
    is_lone = len(table.header) == 1 and not table.part_ends
    lines = table.lines - (table.header_row or 0) - 1
    if known.by_row:
        for numbers in (table.row_numbers, lines) if is_lone else (table.row_numbers,):
            if str(numbers[-1]) == known.ids[-1]:
                return match_names(Ids(numbers), known.ids)
    if len(table) == count:
        return np.arange(count)
    if is_lone and lines[-1] == count - 1:
        return lines
    hint = (
        " Say whether its first row is a header (--header)." if abs(len(table) - count) == 1 else ""
    )
    raise InputError(
        f"{table.name} has {counted(len(table), unit)} for {counted(count, 'item')}, "
        f"and no id column to match them by.{hint}"
    )


def _name_key(name: str) -> str:
    """Crowd platforms return the columns that they were given as `Input.text` or `INPUT:text`."""
    return re.sub(r"^input[.:]|[ _.-]", "", class_key(name))


def columns_by_name(table: Table, known: KnownItems, among: Sequence[int]) -> dict[int, int]:
    """For each of the columns `among` that the pool has too, its place there."""
    places = {
        _name_key(column.name): at
        for at, column in reversed(list(enumerate(known.columns)))
        if column.visible or not (column.role == "label" or LABEL_NAME.fullmatch(column.name))
    }
    names = {at: name for name, at in table.own_names().items()}
    return {
        at: places[_name_key(names[at])]
        for at in among
        if at in names and _name_key(names[at]) in places
        if table.header_row is not None or table.header[at] not in table.unnamed
    }


def _shared(table: Table, at: int, known: KnownItems, own: int) -> Shared:
    role = known.columns[own].role
    shared = Shared(at, compare(known.table, own, table, at, role))
    if role == "number" and shared.codes.found < 1:
        values = table.parse(at).values
        places = (p for p in range(15) if np.array_equal(values.round(p), values, equal_nan=True))
        shared.numbers = known.table.parse(own).values, values
        shared.rounding = 0.501 * 10.0 ** -next(places, 15)
    return shared


def _telling_columns(table: Table, known: KnownItems, named: dict[int, int]) -> list[Shared]:
    """The columns of the same name that tell which item a row is.

    Left out are a fresh count of the rows, and columns that people fill in as they label.
    """
    telling: list[Shared] = []
    respelled: list[Shared] = []
    for at, own in named.items():
        name, column = table.header[at], known.columns[own]
        if (COUNTER_NAME.fullmatch(name) or name in table.unnamed) and table.counts_up(at):
            continue
        shared, naming = _shared(table, at, known, own), mostly_distinct(known.table.columns[own])
        if column.role in MEASURED or (column.visible and shared.codes.found == 1):
            telling.append(shared)
        elif naming:
            (telling if shared.codes.found else respelled).append(shared)
    return telling or respelled  # A date in another format is used only as a last resort.


def _columns_by_content(table: Table, known: KnownItems, among: Sequence[int]) -> list[Shared]:
    """The columns that hold the cells of one of the pool's under another name."""
    owns = [at for at, c in enumerate(known.columns) if c.visible and at != known.id_column]
    found = []
    for at in among:
        if table.counts_up(at):
            continue
        naming = mostly_distinct(table.columns[at]) and not table.holds_whole_numbers(at)
        if not naming and len(table) != len(known.ids):
            continue
        enough = 0.5 if len(table.parse(at).strays) else 1  # Numbers coincide more than words do.
        tried = (_shared(table, at, known, own) for own in owns[:_MOST_SEARCHED])
        fitting = [s for s in tried if _reorders(s.codes) or (naming and s.codes.found >= enough)]
        unmoved = [s for s in fitting if np.array_equal(*s.codes)]
        found += unmoved[:1] or fitting
    return found


def _reorders(codes: Codes) -> bool:
    return np.ptp(codes.ours) > 0 and np.array_equal(np.sort(codes.ours), np.sort(codes.theirs))
