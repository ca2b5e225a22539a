"""What a project's rows measure, for building another graph on them, read a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from labeler.graph.geometry import Block, Geometry
from labeler.pools.pool import Measures, Transform
from labeler.progress import Progress, silent
from labeler.service import arrays, measures
from labeler.service.installation import Installation
from labeler.store.models import Project

_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class StoredMeasures:
    site: Installation
    project: Project
    geometry: Geometry
    transform: Transform
    contents: np.ndarray | None
    name: str
    """Of the blocks that hold the rows which the geometry lacks."""
    added: Block | None = None
    """Rows that follow the stored ones."""

    @classmethod
    def of(
        cls, site: Installation, project: Project, replaced_by: int | None = None
    ) -> "StoredMeasures":
        """Today's, or those that the job with this id replaced."""
        version = project.pool.pool_version
        with site.database.read() as session:
            contents = arrays.load(session, project.id, arrays.CONTENTS, version)
            if replaced_by:
                stored, transform = (
                    arrays.load(session, project.id, arrays.REPLACED[kind], replaced_by)
                    for kind in (arrays.GEOMETRY, arrays.TRANSFORM)
                )
                geometry = Geometry.from_arrays(stored)
                name = f"{arrays.REPLACED[arrays.MEASURES]}/{replaced_by}"
            else:
                geometry, name = arrays.load_geometry(session, project), measures.name_of(project)
                transform = arrays.load(session, project.id, arrays.TRANSFORM, version)
        return cls(site, project, geometry, transform, contents.get("fingerprints"), name)

    @property
    def size(self) -> int:
        return self.geometry.size + (len(self.added.rows) if self.added else 0)

    def followed_by(self, more: Measures) -> "StoredMeasures":
        """With more rows, which were measured by the same transform."""
        features = more.features.astype(self.geometry.features.dtype, copy=False)
        words = None if self.geometry.words is None else more.words
        layers = None if self.geometry.layers is None else more.layers
        added = Block(self.size + np.arange(len(features)), features, words, layers)
        contents = None
        if self.contents is not None and more.contents is not None:
            contents = np.concatenate([self.contents, more.contents])
        return replace(self, added=added, contents=contents)

    def take(self, rows: np.ndarray, progress: Progress = silent) -> Measures:
        stored, later = np.split(rows, [rows.searchsorted(self.geometry.size)])
        is_held = self.geometry.has_measures(stored)
        parts = [Block(stored[is_held], *self.geometry.measures_of(stored[is_held]))]
        if not is_held.all():
            with self.site.database.read() as session:
                parts.append(measures.of_rows(session, self.project, stored[~is_held], self.name))
        if self.added and len(later):
            parts.append(self.added.take(later - self.geometry.size))
        block = Block.joined([part for part in parts if len(part.rows)] or parts)
        if not np.array_equal(block.rows, rows):
            block = block.take(np.argsort(block.rows))
            assert np.array_equal(block.rows, rows), "A row has no stored measures."
        contents = None if self.contents is None else self.contents[rows]
        return Measures(block.features, self.transform, block.words, contents, layers=block.layers)

    def each_features(self) -> Iterator[np.ndarray]:
        """Row by row."""
        step = _VALUES_AT_ONCE // self.geometry.features.shape[1] + 1
        for start in range(0, self.size, step):
            yield from self.take(np.arange(start, min(start + step, self.size))).features
