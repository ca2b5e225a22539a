"""The columns of a second file that are copies of the pool's, under whatever name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labeler.pools.identifying import COUNTER_NAME
from labeler.pools.labels.class_names import class_key
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.tables.answers import LABEL_NAME
from labeler.pools.tables.comparing import Codes, compare, mostly_distinct
from labeler.pools.tables.roles import MEASURED
from labeler.pools.tables.table import Table

_MOST_SEARCHED = 100


@dataclass
class Shared:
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


def _key(name: str) -> str:
    return re.sub(r"[ _.-]", "", class_key(name))


def by_name(table: Table, known: KnownItems, among: Sequence[int]) -> dict[int, int]:
    """For each of the columns `among` that the pool has too, its place there."""
    places = {
        _key(column.name): at
        for at, column in reversed(list(enumerate(known.columns)))
        if column.visible or not (column.role == "label" or LABEL_NAME.fullmatch(column.name))
    }
    names = {at: name for name, at in table.own_names().items()}
    return {
        at: places[_key(names[at])]
        for at in among
        if at in names and _key(names[at]) in places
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


def compared(table: Table, known: KnownItems, named: dict[int, int]) -> list[Shared]:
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
    return telling or respelled  # Such as dates in another format, which alone vouch for nothing.


def by_content(table: Table, known: KnownItems, among: Sequence[int]) -> list[Shared]:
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
