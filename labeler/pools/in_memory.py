"""Opens what a program holds as items, just as a file of the same contents would be."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.arrays import arrays_of
from labeler.pools.formats.arrow import arrow_grid
from labeler.pools.formats.grid import text_array
from labeler.pools.items import Items
from labeler.pools.opening import array_items, open_items
from labeler.pools.options import ReadOptions
from labeler.pools.tables.reader import table_of
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import prepare_tags
from labeler.progress import Progress, silent
from labeler.wording import quoted

TEXT = "text"
"""The column of a list of texts."""
MESSAGES = "messages"
"""That of a list of conversations."""
_NAME = "The input"


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def has_names(given: Any) -> bool:
    """Whether it names its own columns, as a file, a data frame or a list of dicts may."""
    is_records = isinstance(given, Sequence) and len(given) > 0 and isinstance(given[0], Mapping)
    return is_path(given) or is_records or isinstance(given, Mapping) or hasattr(given, "columns")


def open_given(given: Any, options: ReadOptions, progress: Progress = silent) -> Items:
    """A path, a data frame, a dict of columns, an array, or a list of dicts, texts or chats."""
    if is_path(given):
        if not os.path.exists(path := Path(given).expanduser()):  # noqa: PTH110 (Path's may raise)
            raise InputError(f"There is no file {quoted(str(given))}. Texts go in a list.")
        return open_items(path, options, progress)
    if has_names(given):
        return _table(_columns(given), options)
    if holds_lists_of_records(given):
        return _table({MESSAGES: given}, options)
    array = as_array(given)
    if array.dtype.kind in "biuf":
        return array_items(arrays_of(_NAME, {"X": array}))
    if array.ndim == 1:
        items = _table({TEXT: array}, options)
        items.known = {0: "text"}
        return items
    return _table({f"x{at}": cells for at, cells in enumerate(array.T, 1)}, options)


def holds_lists_of_records(given: Any) -> bool:
    """As a list of conversations does, or a data frame's column of them."""
    is_flat = isinstance(given, Sequence) or getattr(given, "ndim", None) == 1
    filled = (one for one in given if not isinstance(one, list) or one) if is_flat else iter(())
    first = next(filled, None)
    return isinstance(first, list | np.ndarray) and any(isinstance(one, Mapping) for one in first)


def require_every_row(table: Table) -> None:
    """Results that go by position would join onto the wrong rows below one that was left out."""
    if table.damaged:
        causes = " ".join(note.removeprefix("Left out ") for note in table.damaged)
        raise InputError(f"Results go by position, so first mend or delete {causes}")
    if len(moved := np.flatnonzero(table.row_numbers != np.arange(len(table)))):
        raise InputError(
            f"{table.place(int(moved[0]))} follows a row that is empty or holds no item, so "
            "results by position would not line up with the file. Delete such rows, or read the "
            "file into a data frame and give that."
        )


def as_array(given: Any) -> np.ndarray:
    if issparse(given):
        raise InputError("The features must be dense: use X.toarray(), or reduce them first.")
    if not hasattr(given, "__array__") and isinstance(given, Iterable):
        given = list(given)
    ragged = InputError("The items must all have the same number of values.")
    try:  # NumPy would pad each text to the longest.
        array = np.asarray(given, object if _holds_text(given) else None)
    except ValueError:
        raise ragged from None
    if array.dtype == object and any(isinstance(cell, list | dict) for cell in array.flat):
        raise ragged
    if array.ndim == 0 or (array.ndim > 2 and array.dtype.kind not in "biuf"):
        raise InputError("Give the items as an array, a list of texts, a data frame or a path.")
    if not array.size:
        raise InputError("There are no items.")
    return array


def _holds_text(given: Any) -> bool:
    return isinstance(given, str) or (
        isinstance(given, list | tuple) and any(map(_holds_text, given))
    )


def _columns(given: Any) -> Mapping[Any, Iterable[Any]]:
    if isinstance(given, Mapping):
        return given
    if isinstance(given, Sequence):
        if not all(isinstance(record, Mapping) for record in given):
            raise InputError("Some items name their columns and some do not.")
        names = dict.fromkeys(name for record in given for name in record)
        limits.check_table_size(_NAME, len(given), len(names))
        return {name: [record.get(name) for record in given] for name in names}
    columns = list(getattr(given, "column_names", given.columns))
    if len(set(columns)) < len(columns):
        raise InputError("Two columns have the same name. Rename one.")
    return {name: given[name] for name in columns}


def _table(columns: Mapping[Any, Iterable[Any]], options: ReadOptions) -> Items:
    cells = [_cells(column) for column in columns.values()]
    if len({len(column) for column in cells}) > 1:
        raise InputError("The columns must all be as long as each other.")
    grid = arrow_grid(pa.table(cells, names=[str(name) for name in columns]), options)
    table = table_of(_NAME, [grid], options)
    if options.multilabel:
        prepare_tags(table, options)
    return Items(table)


def _cells(column: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError("Each column must be a list of cells. A single item goes in a list.")
    if holds_lists_of_records(column):  # Arrow would give each record the keys of all.
        return text_array([_as_json(cell) for cell in column])
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):  # Cells of mixed kinds.
        return text_array(["" if _is_missing(cell) else str(cell) for cell in column])


def _as_json(cell: Any) -> str:
    if isinstance(cell, str) or _is_missing(cell):
        return cell if isinstance(cell, str) else ""
    return json.dumps(
        cell, ensure_ascii=False, default=lambda one: getattr(one, "tolist", one.__str__)()
    )


def _is_missing(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "<NA>", "NaT"))
