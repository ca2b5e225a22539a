"""Keeps encoded vectors on disk, by model and content, so that nothing is encoded twice.

It is only a cache: where it cannot be read or written, everything is encoded afresh.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from labeler.pools.features.encoders import spreading

MOST_BYTES = 2 * 2**30
"""Room for 200,000 texts of the default model. The oldest vectors go first."""

_DROPPED_AT_ONCE = 256
_UNUSABLE = (OSError, RuntimeError, sqlite3.Error)  # RuntimeError: the user has no home folder.
_SET_UP = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS encoded (key BLOB UNIQUE, run_started REAL, vector BLOB);
    CREATE INDEX IF NOT EXISTS by_age ON encoded (run_started);
    DROP TABLE IF EXISTS vectors; -- It kept no times, so it may hold a deleted project's.
"""
Content = TypeVar("Content")


def cached_vectors(
    encoder: str,
    contents: Iterable[tuple[int, bytes, Content]],
    count: int,
    encode: Callable[[list[Content]], np.ndarray],
    block_size: int,
    progress: Callable[[float], None],
    reduce: Callable[[np.ndarray], np.ndarray] = np.asarray,
    load: spreading.Load | None = None,
) -> np.ndarray:
    """The vectors of `count` rows, each given once as (row, its bytes, what `encode` takes).

    `encoder` names all else that a vector depends on. Equal contents get the very same vector.
    Each block is kept as soon as it is done, so a run that was killed resumes.
    `reduce` turns a block of vectors, as they are kept, into the narrower ones that are returned.
    With `load`, a cluster may encode.
    """
    if load and count > block_size:
        encode, block_size = spreading.spread(encoder, encode, load, block_size)
    salt = blake2b(encoder.encode()).digest()
    started = time.time()
    vectors = np.empty((count, 0), np.float32)
    first_rows: dict[bytes, int] = {}
    source, done = iter(contents), 0
    while block := list(islice(source, block_size)):
        progress(done / count)
        keys = [blake2b(data, digest_size=16, key=salt).digest() for _, data, _ in block]
        new = {}
        for key, (row, _, content) in zip(keys, block, strict=True):
            if first_rows.setdefault(key, row) == row:
                new[key] = content
        found = _read(list(new))
        if lacking := [key for key in new if key not in found]:
            encoded = dict(zip(lacking, encode([new[key] for key in lacking]), strict=True))
            _write(encoded, started)
            found |= encoded
        if found:
            found = dict(zip(found, reduce(np.stack(list(found.values()))), strict=True))
        if not done:
            vectors = np.empty((count, len(found[keys[0]])), np.float32)
        for key, (row, _, _) in zip(keys, block, strict=True):
            vectors[row] = found[key] if key in found else vectors[first_rows[key]]
        done += len(block)
    assert done == count
    return vectors


def forget(until: float) -> None:
    """Erase the vectors of every run that had started by then, since a text can be read from one.

    The cache does not know whose a vector is: previews and predictions fill it too.
    """
    with suppress(*_UNUSABLE):
        if _path().exists():
            with _transaction() as database:
                database.execute("DELETE FROM encoded WHERE run_started <= ?", [until])


def _path() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "labeler"
    return Path(os.environ.get("LABELER_CACHE") or usual).expanduser() / "vectors.sqlite"


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    path = _path()
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not path.exists():  # Closing a second handle on it would drop the locks that SQLite holds.
        path.touch(0o600)  # Much of a text can be recovered from its vector.
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(_SET_UP)
            yield database
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            path.unlink(missing_ok=True)
        raise


def _read(keys: list[bytes]) -> dict[bytes, np.ndarray]:
    query = f"SELECT key, vector FROM encoded WHERE key IN ({','.join('?' * len(keys))})"
    with suppress(*_UNUSABLE), _transaction() as database:
        return {key: np.frombuffer(vector, "<f4") for key, vector in database.execute(query, keys)}
    return {}


def _write(vectors: dict[bytes, np.ndarray], run_started: float) -> None:
    rows = [(key, run_started, vector.astype("<f4").tobytes()) for key, vector in vectors.items()]
    used = """SELECT (page_count - freelist_count) * page_size
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    drop = "DELETE FROM encoded WHERE rowid IN (SELECT rowid FROM encoded ORDER BY rowid LIMIT ?)"
    with suppress(*_UNUSABLE), _transaction() as database:
        database.executemany("INSERT OR IGNORE INTO encoded VALUES (?, ?, ?)", rows)
        while database.execute(used).fetchone()[0] > MOST_BYTES:
            if not database.execute(drop, [_DROPPED_AT_ONCE]).rowcount:
                break
