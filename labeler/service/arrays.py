"""A project's stored arrays. Each is named `kind/version`, and a row names the version in use."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from labeler.graph.geometry import Geometry
from labeler.label_space import loaded_labels
from labeler.service.lineage import NO_PLACE, Lineage
from labeler.store import chunks
from labeler.store.database import Database
from labeler.store.models import Project

GEOMETRY = "geometry"
EXTENSION = "extension"
MEASURES = "measures"
TRANSFORM = "transform"
CONTENTS = "contents"
MAP = "map"
TRUTH = "truth"
GUESSES = "suggestions"
FIT = "fit"
CLASSIFIER = "classifier"
EVERY_ROW = "every-row"
PREPARED = "prepared"
FREEZE = "freeze"
DESIGN = "design"
VERSION = "version"
SEALED = "sealed"
PREDICTIONS = "predictions"
REPLACED = {kind: f"replaced-{kind}" for kind in (GEOMETRY, MEASURES, TRANSFORM)}
"""Where the features that a job replaced are kept, by its id, so that it can be undone."""
OF_THE_POOL = (GEOMETRY, EXTENSION, MEASURES, TRANSFORM, CONTENTS, MAP)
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
    compress: bool = False,
) -> None:
    chunks.write_arrays(database, owner(project_id), f"{kind}/{version}", arrays, compress)


def load(session: Session, project_id: int, kind: str, version: object) -> dict[str, np.ndarray]:
    """Use the session that the version was read in: a later one may no longer find it."""
    return chunks.read_arrays(session, owner(project_id), f"{kind}/{version}")


def load_geometry(
    session: Session, project: Project, earlier: tuple[int, Geometry] | None = None
) -> Geometry:
    """The last whole one, with each batch's extension. An `earlier` version saves reading."""
    newest = project.pool.pool_version
    whole = newest - project.pool.extensions
    if earlier is None or not whole <= earlier[0] <= newest:
        earlier = whole, Geometry.from_arrays(load(session, project.id, GEOMETRY, whole))
    if not (versions := range(earlier[0] + 1, newest + 1)):
        return earlier[1]
    from labeler.graph.extension import Extension, extended

    geometry, stored = earlier[1], [load(session, project.id, EXTENSION, one) for one in versions]
    extensions = [Extension.from_arrays(one) for one in stored if "edges" in one]
    if not geometry.is_sampled:
        return extended(geometry, extensions)
    # The extensions of a sample number only its own rows.
    rows = np.concatenate([geometry.rows, *(one["sample"] for one in stored)])
    return extended(geometry.compact, extensions).as_sample(rows, int(stored[-1]["size"]))


class PoolMap(NamedTuple):
    """Where the rows of the graph lie in a plane."""

    rows: np.ndarray
    """Ascending."""
    points: np.ndarray
    removed: np.ndarray
    """The pool's rows that are. Any others that the map lacks are outside of the sample."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self._asdict()


def load_map(session: Session, project_id: int, pool_version: int) -> PoolMap:
    """It is empty if that version has just been replaced."""
    stored = load(session, project_id, MAP, pool_version)
    if "rows" in stored:
        return PoolMap(**stored)
    every = np.arange(len(points := stored.get("points", np.empty((0, 2)))))
    rows = stored.get("present", every)  # Releases 1 and 2 placed every row.
    return PoolMap(rows, points[rows], np.setdiff1d(every, rows, assume_unique=True))


def drop_outdated_pool(database: Database, project: Project) -> None:
    newest = project.pool.pool_version
    for kind in OF_THE_POOL:
        is_graph = kind in (GEOMETRY, EXTENSION, MEASURES)
        drop_older(database, project.id, kind, newest - is_graph * project.pool.extensions)


def load_truth(session: Session, project: Project) -> np.ndarray | None:
    """In today's classes. None unless it names one for each of its items that is not removed."""
    if not (stored := load(session, project.id, TRUTH, project.question.truth)):
        return None
    truth = Lineage.of(project).to_places(loaded_labels("labels", stored))
    lacking = np.flatnonzero(truth == NO_PLACE)
    if len(lacking) and project.pool.removed_count:
        removed = load_map(session, project.id, project.pool.pool_version).removed
        lacking = np.setdiff1d(lacking, removed)
    return None if len(lacking) else truth


def drop(database: Database, project_id: int, kind: str, version: object) -> None:
    chunks.remove(database, owner(project_id), [f"{kind}/{version}"])


def keep_only(database: Database, project_id: int, kind: str, versions: Iterable[object]) -> None:
    stored, kept = chunks.names(database, owner(project_id)), {f"{kind}/{v}" for v in versions}
    outdated = [name for name in stored if name.startswith(f"{kind}/") and name not in kept]
    chunks.remove(database, owner(project_id), outdated)


def drop_older(database: Database, project_id: int, kind: str, version: int) -> None:
    """For numbered versions, where the next job may already be writing a later one."""
    outdated = [f"{kind}/{older}" for older in range(version)]
    chunks.remove(database, owner(project_id), outdated)
