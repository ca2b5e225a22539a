"""The items of a file with each column's role, before any feature is computed."""

from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.ids import Ids
from labeler.pools.kinds.base import Kind, Media
from labeler.pools.kinds.catalog import kinds
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column
from labeler.pools.tables.cells import first_repeat
from labeler.pools.tables.roles import MEASURED, assign_roles
from labeler.pools.tables.table import Table
from labeler.wording import counted, quoted


@dataclass
class Items:
    table: Table
    roles: list[str] = field(default_factory=list)
    known: dict[int, str] = field(default_factory=dict)
    """Roles that follow from the kind of file."""
    from_array: bool = False
    matrix: np.ndarray | None = None
    """An array's numbers, if they are pixels or too many to be the table's columns."""
    media: Media | None = None
    other_kinds: list[str] = field(default_factory=list)
    """The kinds of the files in their folder that were left out."""
    layers: np.ndarray | None = None
    """What encoding the texts gave beside their features: see `Measures.layers`."""
    role_notes: list[str] = field(default_factory=list)
    """Those of the table's notes that explain the roles."""

    @property
    def kind(self) -> Kind:
        if self.media:
            return self.media.kind
        return next(kind for kind in kinds().values() if kind.claims(self))

    @property
    def sketches(self) -> np.ndarray | None:
        """Only items that were read from files have them."""
        return self.media.sketches if self.media else None

    def take(self, rows: np.ndarray) -> "Items":
        """These rows, which must ascend if there are `media`."""
        matrix = None if self.matrix is None else self.matrix[rows]
        media = self.media and self.media.take(rows)
        return replace(self, table=self.table.take(rows), matrix=matrix, media=media, layers=None)

    def column(self, role: str) -> int | None:
        return self.roles.index(role) if role in self.roles else None

    def having(self, role: str) -> list[int]:
        return [at for at, own in enumerate(self.roles) if own == role]

    @property
    def id_column(self) -> int | None:
        """Files go by their names, unless the table has ids for them."""
        if "id" not in self.roles and self.sketches is not None:
            return self.column("image")
        return self.column("id")


def prepared(items: Items, options: ReadOptions) -> Items:
    """A new pool's items, once every kind has looked for its own columns among them."""
    for kind in () if items.media or items.from_array else kinds().values():
        items = kind.prepared(items, options)
    return items


def settle_roles(items: Items, options: ReadOptions, labels: TypedLabels | None = None) -> None:
    """Call it again with the `labels` of a second file, to hide the columns that repeat them."""
    from_columns = not (items.media or items.matrix is not None or "number" in items.known.values())
    table, known = items.table, items.known
    items.roles, notes = assign_roles(table, options, known, measure=from_columns, labels=labels)
    table.notes = [note for note in table.notes if note not in items.role_notes] + notes
    items.role_notes = notes
    if "image" in items.roles and not items.media:
        raise InputError(
            f"{items.table.name} names files but holds none. "
            "Give their folder or zip as the pool, and this file as its table (--table)."
        )


def check_short_rows(items: Items) -> None:
    """A row may stop before cells that do not matter. Otherwise its cells may have shifted."""
    table = items.table
    if table.shortest is None:
        return
    row, present = table.shortest
    short = f"{table.place(row)} has {counted(present, 'cell')} for {len(table.header)} columns"
    needed = ("id",) if "text" in items.roles[:present] else (*MEASURED, "id")
    if any(role in needed for role in items.roles[present:]):
        raise InputError(f"{short}. Add the missing cells, even if they are empty.")
    if not set(table.header[present:]) <= table.unnamed:
        table.notes.append(f"{short}; the last cells of short rows are taken as empty.")


def item_ids(items: Items) -> Ids:
    table, at = items.table, items.id_column
    if at is None:
        return Ids(table.row_numbers)
    ids, name = Ids(table.columns[at]), quoted(table.header[at])
    keys = pc.utf8_trim_whitespace(ids.array)
    lengths = pc.utf8_length(keys).to_numpy()
    unfit = np.flatnonzero((lengths == 0) | (lengths > limits.MAX_ID_CHARACTERS))[:1].tolist()
    if repeat := first_repeat(keys.slice(0, *unfit)):
        row, first = repeat
        raise InputError(
            f"{table.place(row)}: the id {quoted(ids[row])} in column {name} is a duplicate "
            f"of {table.unit} {table.lines[first]}. Each item needs its own id."
        )
    for row in unfit:
        if not lengths[row]:
            raise InputError(f"{table.place(row)} has no id in column {name}.")
        raise InputError(
            f"{table.place(row)}: the id in column {name} is longer than "
            f"the limit of {limits.MAX_ID_CHARACTERS} characters."
        )
    return ids


def check_numbers(items: Items) -> dict[int, int]:
    """Refuses any cell that cannot be measured. Gives each column's number of missing ones."""
    table = items.table
    typed = [at for at in items.having("number") if table.columns[at].type == pa.string()]
    return {at: int(np.isnan(table.numbers(at)).sum()) for at in typed if items.matrix is None}


def checked_ids(items: Items) -> Ids:
    """The ids of a new pool, once its rows are known to make one."""
    if len(items.table) < 2:
        raise InputError(f"{items.table.name} has only one row. A pool needs at least two items.")
    check_short_rows(items)
    return item_ids(items)


def own_columns(items: Items, ids: Ids) -> tuple[list[Column], list[pa.ChunkedArray], bool]:
    """The columns and their cells without what an export added, and whether the ids are typed."""
    table, has_ids = items.table, items.id_column is not None
    places = table.own_names()
    columns = [Column(name, items.roles[at]) for name, at in places.items()]
    cells = [table.columns[at] for at in places.values()]
    if table.is_export and items.roles[0] == "id":
        ours = table.columns[0]
        copies = [at for at, own in enumerate(columns) if own.role == "shown" and cells[at] == ours]
        if copies:
            columns[copies[0]] = columns[copies[0]]._replace(role="id")
        elif not table.options.id_column and ids == Ids(np.arange(len(ids))):
            has_ids = False
        elif not any(
            own.name == "id" or (own.role == "image" and cells[at] == ours)
            for at, own in enumerate(columns)
        ):
            columns, cells = [Column("id", "id"), *columns], [ours, *cells]
    return columns, cells, has_ids
