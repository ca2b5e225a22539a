"""Opens a file of any kind as items."""

from pathlib import Path

import numpy as np

from labeler.errors import InputError
from labeler.pools.formats.arrays import Arrays, as_floats, picture_stack, read_arrays, with_cells
from labeler.pools.formats.catalog import format_of
from labeler.pools.formats.files import File
from labeler.pools.items import Items
from labeler.pools.kinds.embedded import items_of
from labeler.pools.kinds.folders import open_folder
from labeler.pools.kinds.pictures.images import ArrayPictures
from labeler.pools.kinds.pictures.kind import KIND as PICTURES
from labeler.pools.options import ReadOptions
from labeler.pools.tables.label_columns import LABEL_NAME
from labeler.pools.tables.reader import table_in
from labeler.progress import Progress
from labeler.wording import counted

_MOST_ARRAY_CELLS = 25_000_000


def open_items(path: Path, options: ReadOptions, progress: Progress, quick: bool = False) -> Items:
    """With `quick`, only the first files of a folder are examined."""
    file = File(path, options, progress)
    form = format_of(file)
    if form == "folder" and (items := open_folder(file, quick)):
        return items
    if options.table is not None:
        raise InputError(
            f"{path.name} is no folder or zip of files, so it takes no second table (--table)."
        )
    if form == "array":
        items = array_items(read_arrays(path))
        items.table.options = options
        return items
    return items_of(table_in(file), progress, quick)


def array_items(arrays: Arrays) -> Items:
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
            items.media = ArrayPictures(PICTURES, stack)
        else:
            table.notes.append(
                f"The {counted(matrix.shape[1], 'number')} of each item are measured, "
                "but are too many to show or export."
            )
    for name in filter(LABEL_NAME.fullmatch, others):
        items.known[table.header.index(name)] = "ignored"
    return items
