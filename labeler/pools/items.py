"""The items of a file with each column's role, before any feature is computed."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.arrays import as_floats, picture_stack, read_arrays, with_cells
from labeler.pools.formats import file_format
from labeler.pools.options import ReadOptions
from labeler.pools.pictures import ArrayPictures, PictureSource
from labeler.pools.roles import LABEL_NAME, MEASURED, assign_roles
from labeler.pools.table import Table
from labeler.pools.tables import read_table
from labeler.pools.wording import counted, quoted
from labeler.progress import Progress

_MOST_ARRAY_CELLS = 25_000_000


@dataclass
class Items:
    table: Table
    roles: list[str] = field(default_factory=list)
    known: dict[int, str] = field(default_factory=dict)
    """Roles that follow from the kind of file."""
    from_array: bool = False
    matrix: np.ndarray | None = None
    """An array's numbers, where they are no columns of the table: pixels, or too many."""
    pictures: PictureSource | None = None
    pixels: np.ndarray | None = None
    """Picture files, each shrunk to the same few pixels."""

    @property
    def kind(self) -> str:
        return "image" if self.pictures else "text" if "text" in self.roles else "table"

    def column(self, role: str) -> int | None:
        return self.roles.index(role) if role in self.roles else None

    def having(self, role: str) -> list[int]:
        return [at for at, own in enumerate(self.roles) if own == role]

    @property
    def id_column(self) -> int | None:
        """Pictures go by their file names, unless the table has ids for them."""
        if "id" not in self.roles and self.pixels is not None:
            return self.column("image")
        return self.column("id")


def open_items(path: Path, options: ReadOptions, progress: Progress, quick: bool = False) -> Items:
    """With `quick`, only the first pictures of a folder are decoded."""
    form = file_format(path)
    if form == "pictures":
        from labeler.pools.folders import open_folder

        return open_folder(path, options, progress, quick)
    if options.table is not None:
        raise InputError(f"--table describes a folder or zip of pictures, and {path.name} is none.")
    if form == "array":
        return _array_items(path)
    return Items(read_table(path, options, progress))


def _array_items(path: Path) -> Items:
    arrays = read_arrays(path)
    table = arrays.table
    if arrays.main is None:
        return Items(table, from_array=True)
    others = list(table.header)
    matrix = as_floats(arrays.main.reshape(len(table), -1))
    stack = picture_stack(arrays.main)
    if stack is None and (matrix.shape[1] <= 100 or matrix.size <= _MOST_ARRAY_CELLS):
        items = Items(with_cells(table, matrix), from_array=True)
        items.known = dict.fromkeys(range(matrix.shape[1]), "number")
    else:
        if not (finite := np.isfinite(matrix).all(axis=1)).all():
            raise InputError(f"{table.place(int(finite.argmin()))} holds NaN or an infinite value.")
        items = Items(table, from_array=True, matrix=matrix)
        if stack is not None:
            items.pictures = ArrayPictures(stack)
        else:
            table.notes.append(
                f"The {counted(matrix.shape[1], 'number')} of each item are measured, "
                "but are too many to show or export."
            )
    for name in filter(LABEL_NAME.fullmatch, others):
        items.known[table.header.index(name)] = "ignored"
    return items


def settle_roles(items: Items, options: ReadOptions) -> None:
    from_columns = not (
        items.pictures or items.matrix is not None or "number" in items.known.values()
    )
    items.roles, notes = assign_roles(items.table, options, items.known, measure=from_columns)
    items.table.notes += notes
    if "image" in items.roles and not items.pictures:
        raise InputError(
            f"{items.table.name} names pictures but holds none. "
            "Give their folder or zip as the pool, and this file as its table (--table)."
        )


def check_short_rows(items: Items) -> None:
    """A row may stop before cells that do not matter. Otherwise its cells may have shifted."""
    table = items.table
    if table.shortest is None:
        return
    row, present = table.shortest
    short = f"{table.place(row)} has {counted(present, 'cell')} for {len(table.header)} columns"
    if any(role in (*MEASURED, "id") for role in items.roles[present:]):
        raise InputError(f"{short}. Add the missing cells, even if they are empty.")
    if not set(table.header[present:]) <= table.unnamed:
        table.notes.append(f"{short}; the last cells of short rows are taken as empty.")


def item_ids(items: Items, first_row: int = 0) -> list[str]:
    table, at = items.table, items.id_column
    if at is None:
        return [str(row) for row in range(first_row, first_row + len(table))]
    ids, name = table.cells(at), quoted(table.header[at])
    seen: dict[str, int] = {}
    for row, typed in enumerate(ids):
        if not (key := typed.strip()):
            raise InputError(f"{table.place(row)} has no id in column {name}.")
        if len(key) > limits.MAX_ID_CHARACTERS:
            raise InputError(
                f"{table.place(row)}: the id in column {name} is longer than "
                f"the limit of {limits.MAX_ID_CHARACTERS} characters."
            )
        if (first := seen.setdefault(key, row)) != row:
            raise InputError(
                f"{table.place(row)}: the id {quoted(typed)} in column {name} is a duplicate "
                f"of {table.unit} {table.lines[first]}. Each item needs its own id."
            )
    return ids


def typed_labels(table: Table, at: int) -> tuple[list[str | None], dict[int, str]]:
    """A column's labels, None where blank; and apart from them, those that an export inferred."""
    encoded = table.columns[at].cast(pa.string()).combine_chunks().dictionary_encode()
    names = [name if name.strip() else None for name in encoded.dictionary.to_pylist()]
    labels = [names[code] for code in encoded.indices.to_numpy().tolist()]
    inferred = {}
    if table.is_export and table.header[at] == "label":
        for row, source in enumerate(table.cells(table.header.index("source"))):
            if source == "inferred" and (label := labels[row]):
                inferred[row], labels[row] = label, None
    return labels, inferred


def checked_ids(items: Items) -> list[str]:
    """The ids of a new pool, once its rows are known to make one."""
    if len(items.table) < 2:
        raise InputError(f"{items.table.name} has only one row. A pool needs at least two items.")
    check_short_rows(items)
    return item_ids(items)
