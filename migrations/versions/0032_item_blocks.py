"""Items move from a row each into compressed blocks, with an index of their ids.

Rows that an unfinished import had staged are dropped: its next attempt stores them again.
"""

import json
import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"

_BLOCK_BYTES = 2**15
_ROWS_AT_ONCE = 200
_ITEMS = sa.text(
    "SELECT id, details, cells FROM items "
    'WHERE project_id = :project AND "row" >= :start AND "row" < :stop ORDER BY "row"'
)


def upgrade() -> None:
    blocks = _create(
        "item_blocks",
        ["row"],
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("ids", "details", "cells")),
    )
    keys = _create(
        "item_keys", ["bucket", "row"], sa.Column("packed", sa.LargeBinary, nullable=False)
    )
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":  # It would try to compress them again.
        for name in ("ids", "details", "cells"):
            op.execute(f"ALTER TABLE item_blocks ALTER COLUMN {name} SET STORAGE EXTERNAL")
    pools = connection.execute(sa.text("SELECT project_id, item_count FROM pools")).all()
    for project, count in pools:
        sums: list[int] = []
        for items in _blocks(connection, project, count):
            block = _block(items) | {"project_id": project, "row": len(sums)}
            connection.execute(sa.insert(blocks), block)
            sums += (zlib.crc32(item[0]) for item in items)
        if sums:
            connection.execute(sa.insert(keys), _buckets(project, sums))
    op.drop_table("items")


def _create(name: str, key: list[str], *columns: sa.Column) -> sa.Table:
    return op.create_table(
        name,
        *(
            sa.Column(one, sa.Integer, autoincrement=False, nullable=False)
            for one in ["project_id", *key]
        ),
        *columns,
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f(f"fk_{name}_project_id")
        ),
        sa.PrimaryKeyConstraint("project_id", *key, name=op.f(f"pk_{name}")),
    )


def _blocks(connection: sa.Connection, project: int, count: int) -> Iterator[list[list[bytes]]]:
    """Each item as its id, its details and its cells."""
    items: list[list[bytes]] = []
    size = 0
    for start in range(0, count, _ROWS_AT_ONCE):
        given = {"project": project, "start": start, "stop": min(start + _ROWS_AT_ONCE, count)}
        for id_, details, cells in connection.execute(_ITEMS, given).all():
            item = [(text or "").encode() for text in (id_, details, *json.loads(cells))]
            if items and size + _size(item) > _BLOCK_BYTES:
                yield items
                items, size = [], 0
            items.append(item)
            size += _size(item)
    if items:
        yield items


def _size(item: list[bytes]) -> int:
    return sum(map(len, item)) + len(item)


def _block(items: list[list[bytes]]) -> dict[str, Any]:
    ids, details, *columns = zip(*items, strict=True)
    return {
        "rows": len(items),
        "size": sum(map(_size, items)),
        "ids": _packed(ids),
        "details": _packed(details),
        "cells": _packed([cell for column in columns for cell in column]),
    }


def _packed(texts: Sequence[bytes]) -> bytes:
    lengths = np.array([*map(len, texts)], np.int64)
    width = np.min_scalar_type(lengths.max(initial=0)).itemsize
    plain = lengths.astype(f"<u{width}").tobytes() + b"".join(texts)
    packed: bytes = pa.Codec("zstd", 1).compress(plain, asbytes=True)
    return struct.pack("<QIB", len(plain), len(texts), width) + packed


def _buckets(project: int, sums: list[int]) -> list[dict[str, Any]]:
    keys = np.sort(np.array(sums, "<u8") << 32 | np.arange(len(sums), dtype="<u8"))
    buckets, starts = np.unique(keys >> 54, return_index=True)
    return [
        {
            "project_id": project,
            "bucket": bucket,
            "row": int((own & (2**32 - 1)).min()),
            "packed": own.tobytes(),
        }
        for bucket, own in zip(buckets.tolist(), np.split(keys, starts[1:]), strict=True)
    ]
