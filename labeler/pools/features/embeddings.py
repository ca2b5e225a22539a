"""Features that users computed themselves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools.features.featurizer import Source
from labeler.pools.formats.arrays import as_floats, read_arrays
from labeler.pools.formats.catalog import format_of
from labeler.pools.formats.files import File
from labeler.pools.identifying import COUNTER_NAME, ID_NAME
from labeler.pools.items import Items
from labeler.pools.labels.joining import ITEM_NAME, Join, columns_by_name, join
from labeler.pools.labels.known_items import KnownItems, known_items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Transform
from labeler.pools.tables.comparing import compare
from labeler.pools.tables.label_columns import LABEL_NAME
from labeler.pools.tables.numbers import looks_numeric
from labeler.pools.tables.reader import table_in
from labeler.pools.tables.roles import NUMBER_LIST, counts_rows
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing, quoted


class GivenFeatures:
    """The user's own embeddings, taken as given."""

    version = 1

    def seconds(self, items: Items) -> float:
        return 0

    def fit(self, source: Source) -> Transform:
        return {}

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        ids, options = source.ids, source.options
        if options.embeddings is None:
            raise InputError("The project uses your own embeddings: give them too (--embeddings).")
        return read_embeddings(options.embeddings, known_items(source.items, ids), options)

    def describe(self, transform: Transform) -> str:
        return "your own embeddings"


def join_embeddings(
    path: Path, known: KnownItems, options: ReadOptions
) -> tuple[Join, np.ndarray | None]:
    """Each row's item and, if the file is an array, its numbers."""
    file = File(path, ReadOptions())
    arrays = read_arrays(path) if format_of(file) == "array" else None
    table = arrays.table if arrays else table_in(file)
    main = arrays.main if arrays else None
    among = _telling_columns(table, known)

    def says(row: int) -> bytes | tuple[str, ...]:
        if main is not None:
            return main[row].tobytes()
        return tuple(table.cell(row, at) for at in range(len(table.header)) if at not in among)

    return join(table, known, among, says, options.id_column, "embedding"), main


def read_embeddings(path: Path, known: KnownItems, options: ReadOptions) -> np.ndarray:
    """One vector for each item."""
    path = Path(path)
    joined, main = join_embeddings(path, known, options)
    table = joined.table
    if main is not None:
        vectors = as_floats(main.reshape(len(table), -1))
    else:
        vectors = _vectors(table, joined.key, options)
    if not np.array_equal(joined.rows, np.arange(len(known.ids))):
        vectors = vectors[_rows_of(known.ids, joined)]
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(
            f"{path.name}: the embedding of {quoted(known.ids[finite.argmin()])} "
            "has a missing, NaN or infinite value."
        )
    return vectors


def _telling_columns(table: Table, known: KnownItems) -> list[int]:
    """Those that may tell the items apart. A part of the vector may be named like the pool's."""
    named = columns_by_name(table, known, range(len(table.header)))

    def tells(at: int) -> bool:
        if at in named and known.columns[named[at]].role == "number":
            return compare(known.table, named[at], table, at, "number").found > 0.5
        cells = table.sample(at, 10)
        if NUMBER_LIST.match(cells[0]):
            return False
        name = table.header[at]
        if at in named or any(rule.fullmatch(name) for rule in (ID_NAME, ITEM_NAME, COUNTER_NAME)):
            return True
        return not any(map(looks_numeric, cells)) or (at == 0 and table.holds_whole_numbers(at))

    return list(filter(tells, range(len(table.header))))


def _rows_of(ids: Sequence[str], joined: Join) -> np.ndarray:
    table, rows = joined.table, np.full(len(ids), -1)
    for row, item in enumerate(joined.rows.tolist()):
        if item >= 0:
            if rows[item] >= 0:
                raise InputError(
                    f"{table.place(row)}: the id {quoted(ids[item])} has a second embedding."
                )
            rows[item] = row
    if lacking := [ids[at] for at in np.flatnonzero(rows < 0).tolist()]:
        names = [joined.name(row) for row in range(min(3, len(table)))]
        raise InputError(
            f"{table.name} has no embedding for {counted(len(lacking), 'item')}: "
            f"{listing(lacking, 5)}. Its ids look like {listing(names)}."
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
        and not (ID_NAME.fullmatch(table.header[at]) or COUNTER_NAME.fullmatch(table.header[at]))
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
