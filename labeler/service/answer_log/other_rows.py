"""The rows outside a project's sample, as the loop reads them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from labeler.graph.geometry import Block
from labeler.service import measures
from labeler.store.database import Database
from labeler.store.models import Project


@dataclass
class FetchedRows:
    """Scattered rows are slow to read, so a process keeps those of one version of a pool."""

    blocks: list[Block] = field(default_factory=list)
    """At most one. It is replaced whole, since jobs share it unlocked."""


@dataclass(frozen=True)
class StoredRows:
    database: Database
    project: Project
    fetched: FetchedRows

    @property
    def is_prepared(self) -> bool:
        return self.project.pool.is_prepared

    def of_rows(self, rows: np.ndarray) -> Block | None:
        parts = list(self.fetched.blocks)
        if len(new := np.setdiff1d(rows, parts[0].rows) if parts else rows):
            with self.database.read() as session:
                if len((block := measures.of_rows(session, self.project, new)).rows):
                    both = Block.joined([*parts, block])
                    parts = self.fetched.blocks = [both.take(np.argsort(both.rows))]
        if not parts or not len(places := np.flatnonzero(np.isin(parts[0].rows, rows))):
            return None
        return parts[0].take(places)

    def blocks(self) -> Iterator[Block]:
        return measures.blocks(self.database, self.project)
