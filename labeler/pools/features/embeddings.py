"""Features that users computed themselves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.formats.arrays import as_floats, read_arrays
from labeler.pools.formats.detection import file_format
from labeler.pools.labels.matching import find_id_column, match_names
from labeler.pools.options import ReadOptions
from labeler.pools.tables.numbers import looks_numeric
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.roles import ID_NAME, LABEL_NAME, NUMBER_LIST, counts_rows
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted


def read_embeddings(path: Path, ids: Sequence[str], options: ReadOptions) -> np.ndarray:
    """One vector for each id: matched by id where the file has ids, else by position."""
    path = Path(path)
    arrays = read_arrays(path) if file_format(path) == "array" else None
    table = arrays.table if arrays else read_table(path, ReadOptions())
    key = table.named(options.id_column) if options.id_column else None
    if key is None:
        key = find_id_column(table.header, table.cells, range(len(table.header)), ids)
    if arrays and arrays.main is not None:
        vectors = as_floats(arrays.main.reshape(len(table), -1))
    else:
        vectors = _vectors(table, key, options)

    if key is not None:
        vectors = vectors[_rows_of(ids, table, key)]
    elif table.header and not looks_numeric(table.cell(0, 0)) and _all_differ(table.cells(0)):
        raise InputError(
            f"The ids in {path.name}, such as {quoted(table.cell(0, 0))}, are not the pool's, "
            f"such as {quoted(ids[0])}. Name the pool's id column (--id-column)."
        )
    elif len(vectors) != len(ids):
        raise InputError(
            f"{path.name} has {counted(len(vectors), 'embedding')} for "
            f"{counted(len(ids), 'item')}, and no id column to match them by."
        )
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(
            f"{path.name}: the embedding of {quoted(ids[finite.argmin()])} "
            "has a missing, NaN or infinite value."
        )
    return vectors


def _all_differ(names: list[str]) -> bool:
    return len(set(names)) == len(names) and not names[0].startswith("[")


def _rows_of(ids: Sequence[str], table: Table, key: int) -> np.ndarray:
    names = table.cells(key)
    seen: set[str] = set()
    for row, name in enumerate(names):
        if name in seen:
            raise InputError(f"{table.place(row)}: the id {quoted(name)} has a second embedding.")
        seen.add(name)
    rows = match_names(ids, names)
    if lacking := [ids[at] for at in np.flatnonzero(rows < 0).tolist()]:
        raise InputError(
            f"{table.name} has no embedding for {counted(len(lacking), 'item')}: "
            f"{listing(lacking, 5)}. Its ids look like {listing(names[:3])}."
        )
    return rows


def _vectors(table: Table, key: int | None, options: ReadOptions) -> np.ndarray:
    """From a column of lists, or else from every column of numbers."""
    columns = [at for at in range(len(table.header)) if at != key]
    for at in columns:
        if NUMBER_LIST.match(table.cell(0, at)):
            return _lists(table, at)
    others = {table.named(name) for name in options.named_columns()}
    columns = [
        at
        for at in columns
        if at not in others
        and not (at == 0 and counts_rows(table))
        and not ID_NAME.fullmatch(table.header[at])
        and not (
            LABEL_NAME.fullmatch(table.header[at])
            and len(table.columns[at].unique()) <= len(table) / 2
        )
        and any(map(looks_numeric, table.sample(at, 10)))
    ]
    if not columns:
        raise InputError(f"{table.name} has no columns of numbers, nor a column of lists of them.")
    return np.column_stack([table.numbers(at) for at in columns])


def _lists(table: Table, at: int) -> np.ndarray:
    spaced = pc.replace_substring(pc.utf8_trim(table.columns[at], "[] \r\n"), ",", " ")
    lists = pc.ascii_split_whitespace(spaced)
    lengths = pc.list_value_length(lists).to_numpy()
    if (other := lengths != lengths[0]).any():
        row = int(other.argmax())
        raise InputError(
            f"{table.place(row)}: the embedding's length is {lengths[row]}, "
            f"where the first one's is {lengths[0]}."
        )
    try:
        return pc.list_flatten(lists).cast(pa.float32()).to_numpy().reshape(len(table), -1).copy()
    except pa.ArrowInvalid as error:
        raise InputError(f"{table.name}, column {quoted(table.header[at])}: {error}.") from None
