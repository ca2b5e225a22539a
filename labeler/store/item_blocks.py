"""Items as stored: blocks of consecutive rows, each a few compressed arrays of text.

A block's cells are one array, column after column, so that a wide table costs no more than its
bytes. A block is small, since showing one item unpacks a whole one.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from labeler.text_arrays import TEXT, Texts, as_text, matching, offsets_and_bytes, split, text_array

BLOCK_BYTES = 2**15
"""Before compression. Only a block of one row is larger."""
BYTES_AT_ONCE = 2**23
_CELLS_AT_ONCE = 2**20
_CELLS_SEARCHED_AT_ONCE = 16
_HEAD = struct.Struct("<QIB")  # unpacked bytes, texts, and bytes for each text's length
_CODEC = pa.Codec("zstd", 1)

Stored: TypeAlias = Any
"""A row of the table `item_blocks`, with those of its arrays that are needed."""


@dataclass(frozen=True)
class ItemColumns:
    """Some items. Whatever casts to text can be stored, and what is read is `TEXT`."""

    ids: Texts
    cells: Sequence[Texts]
    details: Texts | None = None
    """JSON that the pool's kind needs in order to show each, such as its number of pages."""

    def __len__(self) -> int:
        return len(self.ids)

    def slices(self) -> Iterator["ItemColumns"]:
        """As text, in parts that are quick to store."""
        every = [self.ids, *self.cells, *([] if self.details is None else [self.details])]
        size = max(sum(one.nbytes for one in every), 1)
        step = max(1, min(BYTES_AT_ONCE * len(self) // size, _CELLS_AT_ONCE // len(every)))
        for start in range(0, len(self), step):
            ids, *cells = (as_text(one.slice(start, step)) for one in every)
            details = None if self.details is None else cells.pop()
            yield ItemColumns(ids, cells, details)


def pack(texts: pa.Array) -> bytes:
    """Their lengths, and then their bytes."""
    offsets, data = offsets_and_bytes(texts)
    lengths = np.diff(offsets)
    width = np.min_scalar_type(lengths.max(initial=0)).itemsize
    plain = lengths.astype(f"<u{width}").tobytes() + data.tobytes()
    packed: bytes = _CODEC.compress(plain, asbytes=True)
    return _HEAD.pack(len(plain), len(texts), width) + packed


def unpack(packed: Sequence[bytes]) -> pa.Array:
    """All their texts, in one array."""
    lengths, data = [], []
    for one in packed:
        own_lengths, own_data = _opened(one)
        lengths.append(own_lengths)
        data.append(own_data)
    offsets = np.concatenate([[0], *lengths], dtype=np.int64)
    return text_array(np.cumsum(offsets, out=offsets), b"".join(data))


def unpack_some(packed: bytes, places: Sequence[int], step: int) -> list[list[str]]:
    """For each place, the texts from there on in steps. For a few, Arrow's calls cost far more."""
    lengths, data = _opened(packed)
    ends = lengths.cumsum(dtype=np.int64)
    spans = (zip(ends[at::step].tolist(), lengths[at::step].tolist(), strict=True) for at in places)
    return [[data[end - size : end].decode() for end, size in own] for own in spans]


def _opened(packed: bytes) -> tuple[np.ndarray, bytes]:
    size, count, width = _HEAD.unpack_from(packed)
    plain = _CODEC.decompress(memoryview(packed)[_HEAD.size :], size, asbytes=True)
    return np.frombuffer(plain, f"<u{width}", count), plain[count * width :]


def blocks_of(items: ItemColumns, first_row: int) -> list[dict[str, Any]]:
    """Rows for the table. `items` is one of `ItemColumns.slices`."""
    count, width = len(items), len(items.cells)
    cells = pa.concat_arrays(items.cells) if width else pa.array([], TEXT)
    details = pa.repeat(pa.scalar("", TEXT), count) if items.details is None else items.details
    sizes = sum(
        (np.diff(offsets_and_bytes(texts)[0]) + 1).reshape(-1, count).sum(axis=0)
        for texts in (items.ids, cells, details)
    )
    before, columns = np.append(0, np.cumsum(sizes)), np.arange(width)[:, None] * count
    blocks, start = [], 0
    while start < count:
        fitting = int(np.searchsorted(before, before[start] + BLOCK_BYTES, "right")) - 1
        stop = max(fitting, start + 1)
        blocks.append(
            {
                "row": first_row + start,
                "rows": stop - start,
                "size": int(before[stop] - before[start]),
                "ids": pack(items.ids[start:stop]),
                "details": pack(details[start:stop]),
                "cells": pack(cells.take((columns + np.arange(start, stop)).ravel())),
            }
        )
        start = stop
    return blocks


class Blocks:
    """Stored blocks, in the order of their rows. Each kind of array is unpacked when first used.

    `at` means places among their items, which `rows` turns into the pool's rows.
    """

    def __init__(self, stored: Sequence[Stored]) -> None:
        self._stored = stored
        self._counts = np.array([one.rows for one in stored])
        self._starts = np.cumsum(self._counts) - self._counts

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([np.arange(one.row, one.row + one.rows) for one in self._stored])

    @cached_property
    def ids(self) -> pa.Array:
        return unpack([one.ids for one in self._stored])

    @cached_property
    def _cells(self) -> pa.Array:
        return unpack([one.cells for one in self._stored])

    @property
    def _width(self) -> int:
        return len(self._cells) // len(self.rows)

    def cells(self, at: np.ndarray, places: Sequence[int] | None = None) -> pa.Array:
        """Those of the columns at `places`, or of all, column after column."""
        block = np.searchsorted(self._starts, at, "right") - 1
        columns = np.arange(self._width) if places is None else np.array(places, np.int64)
        first = at + self._starts[block] * (self._width - 1)
        return self._cells.take((first + columns[:, None] * self._counts[block]).ravel())

    def columns(self, at: np.ndarray, places: Sequence[int] | None = None) -> ItemColumns:
        """With `places` empty, only the ids are needed."""
        if places is not None and not len(places):
            return ItemColumns(self.ids.take(at), [])
        return ItemColumns(self.ids.take(at), split(self.cells(at, places), len(at)))

    def rows_with_cell(self, pattern: str) -> np.ndarray:
        """Those with a cell that holds a match. The pattern must have no anchor."""
        # Most of the cost is per text, so cells are first searched run together.
        offsets, data = offsets_and_bytes(self._cells)
        runs = text_array(np.append(offsets[:-1:_CELLS_SEARCHED_AT_ONCE], offsets[-1]), data)
        likely = np.flatnonzero(matching(runs, pattern))[:, None] * _CELLS_SEARCHED_AT_ONCE
        likely = (likely + np.arange(_CELLS_SEARCHED_AT_ONCE)).ravel()
        likely = likely[likely < len(self._cells)]
        found = likely[matching(self._cells.take(likely), pattern)]
        block = np.searchsorted(self._starts * self._width, found, "right") - 1
        start = self._starts[block]
        return self.rows[start + (found - start * self._width) % self._counts[block]]

    def rows_with_id(self, pattern: str) -> np.ndarray:
        return self.rows[matching(self.ids, pattern)]
