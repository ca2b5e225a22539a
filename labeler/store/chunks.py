"""Large values, kept in the database in parts so that no transaction is long.

A value is written first and named in some row afterwards, so nobody reads half of one,
and it is on disk once that row is.
"""

from collections.abc import Collection, Mapping
from io import SEEK_END, BytesIO
from typing import IO

import numpy as np
from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from labeler.store import disk_space, packing
from labeler.store.database import Database
from labeler.store.models import Chunk

CHUNK_BYTES = 2**20


def write_stream(database: Database, owner: str, name: str, stream: IO[bytes]) -> None:
    remove(database, owner, [name])
    start = stream.tell()
    size = stream.seek(0, SEEK_END) - start
    stream.seek(start)
    for part, data in enumerate(iter(lambda: stream.read(CHUNK_BYTES), b"")):
        disk_space.require(database, len(data), in_all=size - part * CHUNK_BYTES)
        with database.write(durable=False) as session:
            session.execute(insert(Chunk).values(owner=owner, name=name, part=part, data=data))


def read_stream(session: Session, owner: str, name: str, into: IO[bytes]) -> None:
    parts = select(Chunk.data).filter_by(owner=owner, name=name).order_by(Chunk.part)
    for data in session.scalars(parts.execution_options(yield_per=8)):
        into.write(data)


def write_arrays(
    database: Database,
    owner: str,
    name: str,
    arrays: Mapping[str, np.ndarray],
    compress: bool = False,
) -> None:
    """Only arrays of numbers can be compressed."""
    buffer = BytesIO(packing.packed(arrays) if compress else b"")
    if not compress:
        np.savez(buffer, allow_pickle=False, **arrays)
        buffer.seek(0)
    write_stream(database, owner, name, buffer)


def read_arrays(session: Session, owner: str, name: str) -> dict[str, np.ndarray]:
    """The arrays stored under this name: none, if nothing is."""
    buffer = BytesIO()
    read_stream(session, owner, name, buffer)
    if not buffer.tell():
        return {}
    buffer.seek(0)
    if buffer.read(len(packing.MARK)) == packing.MARK:
        return packing.unpacked(buffer.getvalue())
    buffer.seek(0)
    with np.load(buffer, allow_pickle=False) as bundle:
        return dict(bundle)


def names(database: Database, owner: str) -> list[str]:
    with database.read() as session:
        return list(session.scalars(select(Chunk.name).filter_by(owner=owner).distinct()))


def owners(session: Session) -> list[str]:
    return list(session.scalars(select(Chunk.owner).distinct()))


def remove(database: Database, owner: str, unwanted: Collection[str], first: int = 0) -> None:
    """The parts from `first` on."""
    own = Chunk.owner == owner, Chunk.name.in_(unwanted), Chunk.part >= first
    with database.read() as session:
        parts = session.execute(select(Chunk.name, Chunk.part).where(*own)).all()
    for name, part in parts:
        with database.write(durable=False) as session:
            session.execute(delete(Chunk).filter_by(owner=owner, name=name, part=part))
