"""Columns of cells of any length: kept on disk when they are large, and read chunk by chunk.

Arrow's own `take`, `unique` and `combine_chunks` each copy a whole column.
"""

import mmap
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import DiskFullError

MOST_IN_MEMORY = 400 * 2**20
"""Once the process holds so many bytes of Arrow's, further cells go to a file."""
CHUNK_BYTES = 32 * 2**20
"""Of one chunk of every column."""
_ROWS_AT_ONCE = 2**16
_MOST_SLICES = 1000

_mapped: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class Spill:
    """Collects columns a batch at a time. Its file has no name, so that no kill leaves it."""

    def __init__(self) -> None:
        self.rows = self.width = self.size = 0
        self._waiting: list[Sequence[pa.Array]] = []
        self._waiting_from = 0
        self._chunks: list[Sequence[pa.Array] | tuple[pa.Schema, int, int]] = []
        self._file: IO[bytes] | None = None

    def add(self, batch: Sequence[pa.Array | pa.ChunkedArray]) -> None:
        """A batch may have more or fewer columns than others. Cells that it lacks are empty."""
        for part in pa.table(batch, names=[""] * len(batch)).to_batches():
            self._waiting.append(part.columns)
            self.rows, self.width = self.rows + len(part), max(self.width, len(batch))
            self.size += part.nbytes
            if self.size - self._waiting_from >= CHUNK_BYTES:
                self._close_chunk()

    def _close_chunk(self) -> None:
        # Each file stays open, so a folder's many small tables do without.
        is_large = self._file or self.size >= CHUNK_BYTES // 4
        chunk = [pa.concat_arrays(own) for own in _by_column(self._waiting, self.width)]
        self._waiting, self._waiting_from = [], self.size
        if not (is_large and pa.total_allocated_bytes() > MOST_IN_MEMORY):
            self._chunks.append(chunk)
            return
        batch = pa.record_batch(chunk, names=[""] * len(chunk))
        require_room(batch.nbytes)
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115 (`columns` closes it)
        self._chunks.append((batch.schema, self._file.tell(), self._file.write(batch.serialize())))

    def columns(self) -> list[pa.ChunkedArray]:
        """Call it once, after the last batch."""
        if self._waiting:
            self._close_chunk()
        if self._file:
            with self._file as file:
                file.flush()
                _mapped.add(mapped := mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            stored = pa.py_buffer(mapped)
        chunks = [
            pa.ipc.read_record_batch(stored.slice(own[1], own[2]), own[0]).columns
            if isinstance(own, tuple)
            else own
            for own in self._chunks
        ]
        return [pa.chunked_array(own) for own in _by_column(chunks, self.width)]


def _by_column(batches: Sequence[Sequence[pa.Array]], width: int) -> Iterator[list[pa.Array]]:
    for at in range(width):
        yield [own[at] if at < len(own) else pa.repeat("", len(own[0])) for own in batches]


def require_room(size: int) -> None:
    """For so many bytes in temporary files."""
    if (free := shutil.disk_usage(folder := tempfile.gettempdir()).free) < size + CHUNK_BYTES:
        raise DiskFullError(
            f"The disk is too full to read this: {folder} has {free // 2**20:,} MB free. "
            "Make room there, or name another folder in TMPDIR."
        )


def release() -> None:
    """Takes cells that lie in files out of the process's memory, until they are next used."""
    for mapped in list(_mapped):
        with suppress(AttributeError):  # Windows does it unasked.
            mapped.madvise(mmap.MADV_DONTNEED)


def parts(cells: pa.ChunkedArray) -> Iterator[pa.Array]:
    """The column as text, in parts that are small enough to copy."""
    for chunk in cells.chunks:
        for start in range(0, len(chunk), _ROWS_AT_ONCE):
            yield chunk.slice(start, _ROWS_AT_ONCE).cast(pa.string())
        release()


def take(cells: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """These rows, in this order. Long runs of them are not copied."""
    if not len(rows):
        return cells.slice(0, 0)
    steps = np.diff(rows)
    if len(breaks := np.flatnonzero(steps != 1) + 1) < min(_MOST_SLICES, len(rows) / 100):
        runs = (cells.slice(rows[a], b - a) for a, b in pairwise([0, *breaks, len(rows)]))
        return pa.chunked_array([chunk for run in runs for chunk in run.chunks], cells.type)
    if cells.num_chunks == 1:
        return cells.take(rows)
    if (steps < 0).any():
        order = np.argsort(rows)
        return take(cells, rows[order]).take(np.argsort(order))
    starts = np.cumsum([0, *map(len, cells.chunks)])
    each = zip(cells.chunks, starts, pairwise(np.searchsorted(rows, starts)), strict=False)
    taken = [chunk.take(rows[a:b] - start) for chunk, start, (a, b) in each if a < b]
    release()
    return pa.chunked_array(taken, cells.type)


def flags(found: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return found.to_numpy(zero_copy_only=False)


def may_hold(cells: pa.ChunkedArray, character: str) -> bool:
    """Whether an ASCII character is in the bytes of a column of texts, or of those cut off it."""
    buffers = (chunk.buffers()[2] for chunk in cells.chunks)
    found = any((np.frombuffer(own, np.uint8) == ord(character)).any() for own in buffers if own)
    release()
    return found


def hashes(cells: pa.ChunkedArray) -> np.ndarray:
    """A number for each cell, equal for equal ones and hardly ever else. Never store them."""
    each = (np.fromiter(map(hash, flags(part)), np.int64, len(part)) for part in parts(cells))
    return np.concatenate([np.empty(0, np.int64), *each])


def count_distinct(cells: pa.ChunkedArray) -> int:
    ranked = np.sort(hashes(cells))
    return len(ranked) - int(np.count_nonzero(ranked[1:] == ranked[:-1]))


def is_repeated(keys: np.ndarray) -> np.ndarray:
    ranked = np.sort(keys)
    return flags(pc.is_in(pa.array(keys), pa.array(ranked[1:][ranked[1:] == ranked[:-1]])))


def first_repeat(cells: pa.ChunkedArray) -> tuple[int, int] | None:
    """The first row that repeats an earlier one, and that earlier one."""
    rows, seen = np.flatnonzero(is_repeated(hashes(cells))), dict[str, int]()
    texts = (cell for part in parts(take(cells, rows)) for cell in flags(part))
    each = zip(map(int, rows), texts, strict=True)
    pairs = ((row, seen.setdefault(cell, row)) for row, cell in each)
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


def is_among(cells: pa.ChunkedArray, others: pa.ChunkedArray) -> np.ndarray:
    """Only the shorter of the two is indexed."""
    if len(others) > len(cells):
        others = others.filter(pc.is_in(others, cells))
    return flags(pc.is_in(cells, others))


def places_in(distinct: pa.ChunkedArray, wanted: pa.ChunkedArray) -> np.ndarray:
    """For each of `wanted`, which all differ too, its row or -1. Only `wanted` are indexed."""
    places, rows = flags(pc.index_in(distinct, wanted).fill_null(-1)), np.full(len(wanted), -1)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    return rows


def first_distinct(cells: pa.ChunkedArray, most: int) -> list[str]:
    """Its distinct cells in their order, up to one more than `most`."""
    found: dict[str, None] = {}
    for part in parts(cells):
        found |= dict.fromkeys(pc.unique(part).slice(0, most + 1).to_pylist())
        if len(found) > most:
            break
    return list(found)[: most + 1]


def encoded(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells in their order, and each row's index among them."""
    if not len(cells):
        return pa.array([], pa.string()), np.empty(0, np.int32)
    chunks = cells.dictionary_encode().chunks
    release()
    return chunks[-1].dictionary, np.concatenate([own.indices.to_numpy() for own in chunks])
