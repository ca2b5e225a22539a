"""Where an item of a two-column pool lies. It tells of no label, and of no other single item."""

import io
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageFilter

from labeler.by_row import places_in
from labeler.service import arrays, measures
from labeler.service.installation import Installation
from labeler.store.models import Project

_CELLS = 72


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Plane:
    x: Axis
    y: Axis
    drawn: arrays.PoolMap
    scale: np.ndarray
    center: np.ndarray
    """These two lead from features back to the columns' own units."""
    density: bytes
    """A PNG that is more opaque where the pool is denser."""


def plane_of(site: Installation, project: Project) -> Plane | None:
    """None unless the project measures exactly two columns of numbers."""
    if (
        project.pool.kind != "table"
        or project.pool.dimensions != 2
        or len(_axis_names(project)) != 2
    ):
        return None
    return _plane(site, project.id, project.pool.pool_version)


def place_of(site: Installation, project: Project, plane: Plane, row: int) -> list[float]:
    """In the columns' own units. It is empty for an item that has just been removed."""
    places, is_drawn = places_in(plane.drawn.rows, [row])
    found = plane.drawn.points[places]
    if not is_drawn[0]:
        with site.database.read() as session:
            found = measures.of_rows(session, project, [row]).features
    return (found * plane.scale + plane.center).ravel().tolist()


def _axis_names(project: Project) -> list[str]:
    return [column["name"] for column in project.pool.columns if column["role"] == "number"]


@lru_cache(maxsize=16)
def _plane(site: Installation, project_id: int, pool_version: int) -> Plane | None:
    with site.database.read() as session:
        names = _axis_names(session.get_one(Project, project_id))
        transform = arrays.load(session, project_id, arrays.TRANSFORM, pool_version)
        drawn = arrays.load_map(session, project_id, pool_version)
    # The features may be the user's own embeddings, and the pool may just have been replaced.
    if "scale" not in transform or not len(drawn.rows):
        return None
    points = drawn.points.astype(float) * transform["scale"] + transform["center"]
    x, y = (_axis(name, values) for name, values in zip(names, points.T, strict=True))
    return Plane(x, y, drawn, transform["scale"], transform["center"], _density(points, x, y))


def _axis(name: str, values: np.ndarray) -> Axis:
    low, high = float(values.min()), float(values.max())
    margin = 0.05 * (high - low or abs(low) or 1)
    return Axis(name, low - margin, high + margin)


def _density(points: np.ndarray, x: Axis, y: Axis) -> bytes:
    frame = [(y.low, y.high), (x.low, x.high)]
    counts = np.histogram2d(points[:, 1], points[:, 0], _CELLS, frame)[0][::-1]
    opacity = Image.fromarray((230 * (counts / counts.max()) ** 0.25).astype(np.uint8))
    picture = Image.new("L", opacity.size, 135)
    picture.putalpha(opacity.filter(ImageFilter.GaussianBlur(0.9)))
    file = io.BytesIO()
    picture.save(file, "png")
    return file.getvalue()
