"""Reads items to be labeled, and measures them as the pool was measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.graph.build import check_range
from labeler.pools.features.choice import kind_of
from labeler.pools.ids import Ids
from labeler.pools.in_memory import as_array, has_names, is_path, open_given, require_every_row
from labeler.pools.items import Items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import HIDDEN_ROLES, Column, Pool, Transform
from labeler.pools.read import expecting, read_more
from labeler.pools.tables.roles import MEASURED
from labeler.progress import Progress, silent
from labeler.wording import counted, listing


def without_hidden(columns: Sequence[Column]) -> list[Column]:
    """Hidden columns keep only their places, which a file without names goes by."""
    return [
        Column(f"column {at}", "ignored") if column.role in HIDDEN_ROLES else column
        for at, column in enumerate(columns, 1)
    ]


def measured(
    given: Any,
    reading: ReadOptions,
    columns: Sequence[Column],
    transform: Transform,
    progress: Progress = silent,
    by_position: bool = True,
) -> Pool:
    """Unlike a pool's, these items need no ids. Those without go by row number.

    `by_position` says that the results will be given without their ids.
    """
    if _takes_embeddings(transform) and not has_names(given):
        return _as_features(given, transform)
    found = open_given(given, expecting(reading, columns, transform), progress)
    found = kind_of(transform, columns).prepared(found, reading)
    table = found.table
    if by_position:
        require_every_row(table)
    if not has_names(given) or (not is_path(given) and _is_numbered(table.header, columns)):
        _name_in_order(found, columns)
    own_id = next((column.name for column in columns if column.role == "id"), "id")
    id_at = table.find(reading.id_column) if reading.id_column else table.named(own_id)
    if id_at is None or not reading.embeddings:  # Only a second file needs them to differ.
        columns = [one._replace(role="ignored") if one.role == "id" else one for one in columns]
    if len(table.unnamed) < len(table.header):
        found.known = dict.fromkeys(range(len(table.header)), "ignored") | found.known
    pool = read_more(found, reading, columns, transform, progress)
    check_range(pool.features)
    return (
        pool if id_at is None else replace(pool, ids=Ids(table.columns[id_at]), has_id_column=True)
    )


def width(columns: Sequence[Column], transform: Transform) -> int:
    """How many values each item of an array must have; 0 where it has no such columns."""
    if _takes_embeddings(transform):
        return int(transform["width"])
    return sum(column.role in MEASURED for column in columns)


def _takes_embeddings(transform: Transform) -> bool:
    return str(transform["method"]) == "embeddings" and "word_terms" not in transform


def _is_numbered(header: list[str], columns: Sequence[Column]) -> bool:
    """As a data frame made from an array is, where the pool's columns had other names."""
    is_own = any(column.name in header for column in columns)
    return header == [str(at) for at in range(len(header))] and not is_own


def _name_in_order(found: Items, columns: Sequence[Column]) -> None:
    """An array's columns, or a list of texts, stand for the measured columns in their order."""
    names, header = [one.name for one in columns if one.role in MEASURED], found.table.header
    if found.matrix is not None or not names:
        return
    if len(names) != len(header):
        raise InputError(
            f"Each item has {counted(len(header), 'value')}, and the model needs "
            f"{len(names):,}: {listing(names)}."
        )
    if found.from_array and any(one.role == "text" for one in columns):
        raise InputError("The model reads texts, and these items are numbers.")
    found.table.header = names


def _as_features(given: Any, transform: Transform) -> Pool:
    features, width = as_array(given), int(transform["width"])
    if features.dtype.kind not in "iuf" or features.shape[1:] != (width,):
        raise InputError(f"The model needs your own embeddings, {width:,} numbers for each item.")
    check_range(features)
    return Pool(features, transform, None, None, "table", Ids(np.arange(len(features))), [], [])
