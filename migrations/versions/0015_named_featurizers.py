"""The features that release 1 fitted name their featurizers, as later ones do."""

from functools import partial
from io import BytesIO
from zipfile import is_zipfile

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_CHUNK_BYTES = 2**20
_TRANSFORMS = sa.text(
    """SELECT DISTINCT owner, name, kind FROM chunks
    JOIN pools ON owner = 'project/' || CAST(project_id AS TEXT)
    WHERE name LIKE 'transform/%' OR name LIKE 'replaced-transform/%'"""
)
_ONE_VALUE = "FROM chunks WHERE owner = :owner AND name = :name"
_INSERT = sa.text(
    "INSERT INTO chunks (owner, name, part, data) VALUES (:owner, :name, :part, :data)"
)


def upgrade() -> None:
    connection = op.get_bind()
    for owner, name, kind in connection.execute(_TRANSFORMS).all():
        key = {"owner": owner, "name": name}
        parts = connection.scalars(sa.text(f"SELECT data {_ONE_VALUE} ORDER BY part"), key)
        stored = BytesIO(b"".join(parts))
        if not is_zipfile(stored):  # An import was killed while writing it, so nothing uses it.
            continue
        stored.seek(0)
        with np.load(stored, allow_pickle=False) as bundle:
            if "featurizers" in bundle:
                continue
            transform = _converted(dict(bundle), kind == "image")
        written = BytesIO()
        np.savez(written, allow_pickle=False, **transform)
        written.seek(0)
        connection.execute(sa.text(f"DELETE {_ONE_VALUE}"), key)
        for part, data in enumerate(iter(partial(written.read, _CHUNK_BYTES), b"")):
            connection.execute(_INSERT, key | {"part": part, "data": data})


def _converted(transform: dict[str, np.ndarray], of_pictures: bool) -> dict[str, np.ndarray]:
    """Release 1 named no featurizers, nor said whether its model was for texts or pictures."""
    method = str(transform["method"])
    names = {
        "columns": ["table", "words"] if "terms" in transform else ["table"],
        "model": ["vision" if of_pictures else "sentences"],
    }.get(method, [method])
    return transform | {"featurizers": np.array(names), "versions": np.ones(len(names), np.int64)}
