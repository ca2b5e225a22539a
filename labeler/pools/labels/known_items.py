"""A pool's items, as a second file can refer to them: by their ids, or by their cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from labeler.pools.formats.grid import gather
from labeler.pools.items import Items, own_columns
from labeler.pools.pool import Column, Pool
from labeler.pools.tables.table import Table


@dataclass
class KnownItems:
    ids: Sequence[str]
    columns: Sequence[Column] = ()
    load: Callable[[], list[pa.ChunkedArray]] = list
    """Gives each column's cells. A file that goes by id needs none of them."""

    @classmethod
    def of_pool(cls, pool: Pool) -> "KnownItems":
        return cls(pool.ids, pool.columns, lambda: pool.cells)

    @classmethod
    def of_rows(
        cls, ids: Sequence[str], columns: Sequence[Column], rows: Iterable[Sequence[str]]
    ) -> "KnownItems":
        # The leading cell keeps a row whose own cells are all empty.
        numbered = enumerate(("item", *row) for row in rows)
        return cls(ids, columns, lambda: gather("The project", numbered).columns[1:])

    @cached_property
    def table(self) -> Table:
        names, lines = [column.name for column in self.columns], np.arange(1, len(self.ids) + 1)
        return Table("The project", names, self.load(), lines, separator=",")

    @property
    def id_column(self) -> int | None:
        roles = [column.role for column in self.columns]
        return next((roles.index(role) for role in ("id", "image") if role in roles), None)

    @property
    def by_row(self) -> bool:
        """Whether the ids are only row numbers, which any column of whole numbers resembles."""
        first = self.ids[0]
        counted = first.isdecimal() and self.ids[-1] == str(int(first) + len(self.ids) - 1)
        return counted and self.id_column is None


def known_items(items: Items, ids: Sequence[str]) -> KnownItems:
    columns, cells, _ = own_columns(items, ids)
    return KnownItems(ids, columns, lambda: cells)
