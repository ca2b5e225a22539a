"""The index from ids to rows. A key is a checksum of an id, followed by its item's row.

Keys are kept in buckets by checksum, with one stored row for each import that added to a bucket.
So finding an id reads about a thousandth of them. A key only says where to look: ids can share
a checksum, and an item can have given up its id.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.store.models import ItemKeys
from labeler.text_arrays import Texts

KEY = np.dtype("<u8")
_ROW_BITS, _BUCKET_BITS = 32, 10
_IDS_AT_ONCE = 2**16
_BUCKETS_AT_ONCE = 64


def checksums(ids: Texts) -> np.ndarray:
    sums = np.empty(len(ids), np.uint32)
    for start in range(0, len(ids), _IDS_AT_ONCE):
        part = ids.slice(start, _IDS_AT_ONCE).cast(pa.large_binary()).fill_null(b"")
        each = map(zlib.crc32, part.to_numpy(zero_copy_only=False))
        sums[start : start + len(part)] = np.fromiter(each, np.uint32, len(part))
    return sums


def keys_of(ids: Texts, rows: np.ndarray) -> np.ndarray:
    return checksums(ids).astype(KEY) << _ROW_BITS | rows.astype(KEY)


def checksums_in(keys: np.ndarray) -> np.ndarray:
    return (keys >> _ROW_BITS).astype(np.uint32)


def rows_in(keys: np.ndarray) -> np.ndarray:
    return keys.astype(np.uint32).astype(np.int64)


def buckets_of(keys: np.ndarray) -> Iterator[dict[str, Any]]:
    """Rows for the table."""
    keys = np.sort(keys)
    buckets, starts = np.unique(_bucket(checksums_in(keys)), return_index=True)
    for bucket, own in zip(buckets.tolist(), np.split(keys, starts[1:]), strict=False):
        yield {"bucket": bucket, "row": int(rows_in(own).min()), "packed": own.tobytes()}


def find(session: Session, project_id: int, sums: np.ndarray) -> np.ndarray:
    """The stored keys that have any of these checksums."""
    sums, found = np.sort(sums), [np.zeros(0, KEY)]
    buckets = np.flatnonzero(np.bincount(_bucket(sums))).tolist()
    own = select(ItemKeys.packed).filter_by(project_id=project_id)
    for start in range(0, len(buckets), _BUCKETS_AT_ONCE):
        wanted = own.where(ItemKeys.bucket.in_(buckets[start : start + _BUCKETS_AT_ONCE]))
        keys = np.frombuffer(b"".join(session.scalars(wanted)), KEY)
        theirs = checksums_in(keys)
        found.append(keys[sums.take(np.searchsorted(sums, theirs), mode="clip") == theirs])
    return np.concatenate(found)


def _bucket(sums: np.ndarray) -> np.ndarray:
    return sums >> (32 - _BUCKET_BITS)
