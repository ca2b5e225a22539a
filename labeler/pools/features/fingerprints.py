"""Fingerprints, which tell true duplicates from items that merely get the same features."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from labeler.pools.features.choice import versions
from labeler.pools.features.tables import levels_of, numbers_of
from labeler.pools.items import Items
from labeler.pools.pool import Transform

_BYTES = 16
_VALUES_AT_ONCE = 1_000_000
_CELLS_AT_ONCE = 5_000_000


def content_groups(items: Items, given: np.ndarray | None, transform: Transform) -> np.ndarray:
    """For each item, a fingerprint (dtype S16) of all that is measured of it, with nothing lost.

    Fingerprints from separate imports into one project compare. `given` is read only where the
    features are the user's own embeddings.
    """
    parts, size = versions(transform), len(items.table)
    columns = [_of_texts(items.table.columns[at]) for at in items.having("text")]
    if "embeddings" in parts:
        assert given is not None
        columns.append(_of_numbers(given))
    elif items.matrix is not None:
        columns.append(_of_numbers(items.matrix))
    elif items.media:
        columns.append(_digests(items.media.kind.contents(items.media), size))
    elif "table" in parts:
        columns.append(np.concatenate([_of_numbers(numbers_of(part)) for part in _parts(items)]))
        for at in items.having("category"):
            keys, codes = levels_of(items.table, at)
            columns.append(_digests(map(str.encode, keys), len(keys))[codes])
    if len(columns) == 1:
        return columns[0]
    return _digests(map(np.ndarray.tobytes, np.column_stack(columns)), size)


def _parts(items: Items) -> Iterator[Items]:
    """All the numbers of a large table would not fit in memory."""
    size, step = len(items.table), _CELLS_AT_ONCE // len(items.roles) + 1
    if size <= step:
        return iter([items])
    return (items.take(np.arange(at, min(at + step, size))) for at in range(0, size, step))


def distinct_count(rows: np.ndarray) -> int:
    hashes = np.fromiter((hash(row.tobytes()) for row in rows), np.int64, len(rows))
    return len(np.unique(hashes))


def sameness_notes(items: int, distinct: int, is_sample: bool = False) -> list[str]:
    """For a pool in which most items measure the same as an earlier one."""
    if 2 * distinct >= items:
        return []
    alike = "all measure the same" if distinct == 1 else f"measure as {distinct:,} different ones"
    which = f"{items:,} items drawn at random" if is_sample else f"the {items:,} items"
    return [
        f"The features cannot tell the items apart: {which} {alike}. If items that "
        "measure the same can differ in class, measure another column or choose other features."
    ]


def _digests(contents: Iterable[bytes], count: int) -> np.ndarray:
    digests = (blake2b(each, digest_size=_BYTES).digest() for each in contents)
    return np.fromiter(digests, f"S{_BYTES}", count)


def _of_texts(cells: pa.ChunkedArray) -> np.ndarray:
    chunks = (chunk.cast(pa.string()).cast(pa.binary()).to_pylist() for chunk in cells.chunks)
    return _digests((cell for chunk in chunks for cell in chunk), len(cells))


def _of_numbers(matrix: np.ndarray) -> np.ndarray:
    step = _VALUES_AT_ONCE // (matrix.shape[1] + 1) + 1
    blocks = (_canonical(matrix[start : start + step]) for start in range(0, len(matrix), step))
    return _digests((row.tobytes() for block in blocks for row in block), len(matrix))


def _canonical(block: np.ndarray) -> np.ndarray:
    """Equal numbers as equal bytes: one precision, one zero and one NaN."""
    block = block.astype(np.float64) + 0.0
    block[np.isnan(block)] = np.nan
    return block
