"""A pool's items as a second file can refer to them, and the matching of names to their ids."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.ids import Ids
from labeler.pools.items import Items, own_columns
from labeler.pools.kinds.catalog import file_suffix
from labeler.pools.pool import Column, Pool
from labeler.pools.tables.cells import encoded, flags, is_among, may_hold, places_in
from labeler.pools.tables.table import Table
from labeler.wording import quoted


@dataclass
class KnownItems:
    ids: Ids
    columns: Sequence[Column] = ()
    load: Callable[[], list[pa.ChunkedArray]] = list
    """Gives each column's cells. A file that goes by id needs none of them."""

    @classmethod
    def of_pool(cls, pool: Pool) -> "KnownItems":
        return cls(pool.ids, pool.columns, lambda: pool.cells)

    @cached_property
    def table(self) -> Table:
        names, lines = [column.name for column in self.columns], np.arange(1, len(self.ids) + 1)
        roles = dict(self.columns)
        return Table("The project", names, self.load(), lines, separator=",", pool_columns=roles)

    @property
    def id_column(self) -> int | None:
        roles = [column.role for column in self.columns]
        return next((roles.index(role) for role in ("id", "image") if role in roles), None)

    @property
    def by_row(self) -> bool:
        """Whether the ids are only row numbers, which any column of whole numbers resembles."""
        first, last = self.ids[0], self.ids[-1]
        if self.id_column is not None or not (first.isdecimal() and last.isdecimal()):
            return False
        return int(last) - int(first) >= len(self.ids) - 1  # Empty rows leave gaps.


def known_items(items: Items, ids: Sequence[str]) -> KnownItems:
    columns, cells, _ = own_columns(items, Ids(ids))
    return KnownItems(Ids(ids), columns, lambda: cells)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


def _path_end(name: str, parts: int) -> str:
    """The end of a file's path. Other ids keep their slashes."""
    plain = _plain(name).casefold()
    return "/".join(plain.split("/")[-parts:]) if file_suffix().search(plain) else plain


_UPLOADED = r"^[0-9a-f]{8}-"  # As Label Studio renames a file.
_SPELLINGS: list[Callable[[str], str]] = [
    _plain,
    lambda name: re.sub(r"^(\d+)[.,]0$", r"\1", _plain(name)),
    lambda name: _path_end(name, 2),
    lambda name: _path_end(name, 1),
    lambda name: re.sub(_UPLOADED, "", _path_end(name, 1)),
    lambda name: file_suffix().sub("", _path_end(name, 1)),
]


# Without a dot, a slash, a space or an accent, a name has only the spellings of `_plain_keys`.
_IS_PLAIN = r"^[0-9A-Za-z_:+=#-]*$"


def match_names(names: Ids, ids: Ids) -> np.ndarray:
    """For each name, the index of its id, or -1. Each name must be there once.

    Ids match as typed. Failing that, letter case, a file's folder and its extension may
    differ, as long as just one name and one id are left that are spelled so.
    """
    found = places_in(ids.array, names.array)
    is_free = np.ones(len(ids), bool)
    is_free[found[found >= 0]] = False
    if found.min(initial=0) >= 0 or not is_free.any():
        return found
    open_names, open_ids = _worth_trying(names, np.flatnonzero(found < 0), ids, is_free)
    folders: set[str] | None = None
    for spell in _SPELLINGS:
        free = _unique(open_ids, spell)
        for key, at in _unique(open_names, spell).items():
            if key in free:
                folders = _folders(names) & _folders(ids) if folders is None else folders
                if not _in_other_folder(open_names[at], open_ids[free[key]], folders):
                    found[at] = free[key]
                    del open_names[at], open_ids[free[key]]
    return found


def _worth_trying(
    names: Ids, open_names: np.ndarray, ids: Ids, is_free: np.ndarray
) -> list[dict[int, str]]:
    """By place, the open names and ids that may be spelled like one of the other side."""
    sides = (names, open_names), (ids, np.flatnonzero(is_free))
    texts = [own.take(places).array for own, places in sides]
    is_odd = [~flags(pc.match_substring_regex(own, _IS_PLAIN)) for own in texts]
    keys = [_plain_keys(own) for own in texts]
    found = []
    for side, (_, places) in enumerate(sides):
        odd = Ids(texts[1 - side]).take(np.flatnonzero(is_odd[1 - side]))
        is_tried = is_odd[side].copy()
        if not is_tried.all():
            spelled = Ids(list({spell(name).lower() for name in odd for spell in _SPELLINGS}))
            for ours, theirs in product(keys[side], [*keys[1 - side], spelled.array]):
                is_tried |= is_among(ours, theirs)
        tried = Ids(texts[side]).take(np.flatnonzero(is_tried))
        found.append(dict(zip(places[is_tried].tolist(), tried, strict=True)))
    return found


def _plain_keys(names: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    lower = pc.ascii_lower(names)
    if not may_hold(lower, "-"):
        return [lower]
    return [lower, pc.replace_substring_regex(lower, _UPLOADED, "")]


def _parents(name: str) -> list[str]:
    return _plain(name).casefold().split("/")[-2::-1] if "/" in _plain(name) else []


def _folders(names: Ids) -> set[str]:
    paths = names.array.filter(pc.match_substring_regex(names.array, r"[/\\]"))
    return {folder for name in Ids(paths) for folder in _parents(name)}


def _in_other_folder(name: str, id_: str, folders: set[str]) -> bool:
    """`cats/1.png` is not `dogs/1.png`, where both sides know either of these `folders`."""
    pairs = zip(_parents(name), _parents(id_), strict=False)
    return any(one != other and {one, other} & folders for one, other in pairs)


def _unique(names: dict[int, str], spell: Callable[[str], str]) -> dict[str, int]:
    seen: dict[str, int] = {}
    for at, name in names.items():
        key = spell(name)
        seen[key] = -1 if key in seen else at
    return {key: at for key, at in seen.items() if at >= 0}


class Naming(NamedTuple):
    """One way to read a column as the names of items."""

    column: int
    rows: np.ndarray
    """For each of its cells, the item's row, or -1."""
    meaning: str

    @property
    def found(self) -> int:
        return int((self.rows >= 0).sum())


def naming(table: Table, column: int, ids: Sequence[str], meaning: str) -> Naming:
    distinct, codes = encoded(table.columns[column].cast(pa.string()))
    return Naming(column, match_names(Ids(distinct), Ids(ids))[codes], meaning)


def only_naming(table: Table, namings: Sequence[Naming], flag: str = " (--id-column)") -> Naming:
    """The one that finds the most items. Another as good must find the same ones."""
    best = max(namings, key=lambda one: one.found)
    for rival in namings:
        if rival.found == best.found and not np.array_equal(rival.rows, best.rows):
            one, other = (f"{quoted(table.header[n.column])} as {n.meaning}" for n in (best, rival))
            raise InputError(
                f"{table.name} can be matched in two ways: by {one}, or by {other}. "
                f"Name the column as the pool does, or say which it is{flag}."
            )
    return best


def names_files(table: Table, column: int) -> bool:
    return any(file_suffix().search(_plain(cell).casefold()) for cell in table.sample(column))
