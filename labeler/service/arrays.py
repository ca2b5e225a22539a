"""A project's stored arrays. Each is named `kind/version`, and a row names the version in use."""

from collections.abc import Mapping

import numpy as np
from sqlalchemy.orm import Session

from labeler.store import chunks
from labeler.store.database import Database

GEOMETRY = "geometry"
TRANSFORM = "transform"
CONTENTS = "contents"
MAP = "map"
TRUTH = "truth"
SUGGESTIONS = "suggestions"
FIT = "fit"
FREEZE = "freeze"
VERSION = "version"
PREDICTIONS = "predictions"
LAST_CHECKPOINT = "last-checkpoint"
OF_THE_POOL = (GEOMETRY, TRANSFORM, CONTENTS, MAP)
"""The kinds whose version is the pool's."""


def owner(project_id: int) -> str:
    return f"project/{project_id}"


def is_owner(name: str) -> bool:
    return name.startswith("project/")


def save(
    database: Database,
    project_id: int,
    kind: str,
    version: object,
    arrays: Mapping[str, np.ndarray],
) -> None:
    chunks.write_arrays(database, owner(project_id), f"{kind}/{version}", arrays)


def load(session: Session, project_id: int, kind: str, version: object) -> dict[str, np.ndarray]:
    """Use the session that the version was read in: a later one may no longer find it."""
    return chunks.read_arrays(session, owner(project_id), f"{kind}/{version}")


def drop(database: Database, project_id: int, kind: str, version: object) -> None:
    chunks.remove(database, owner(project_id), [f"{kind}/{version}"])


def keep_only(database: Database, project_id: int, kind: str, version: object) -> None:
    stored = chunks.names(database, owner(project_id))
    outdated = [n for n in stored if n.startswith(f"{kind}/") and n != f"{kind}/{version}"]
    chunks.remove(database, owner(project_id), outdated)


def drop_older(database: Database, project_id: int, kind: str, version: int) -> None:
    """For numbered versions, where the next job may already be writing a later one."""
    outdated = [f"{kind}/{older}" for older in range(version)]
    chunks.remove(database, owner(project_id), outdated)
