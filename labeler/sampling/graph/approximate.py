"""Approximate nearest neighbours from Faiss, with the search effort tuned to the pool."""

import math
from typing import NamedTuple

import faiss
import numpy as np

TARGET_RECALL = 0.95
TRAINING_ROWS_PER_CELL = 40


class Effort(NamedTuple):
    probes: int
    """How many of the nearest k-means cells are searched."""
    shortlist: int | None = None
    """Scan 4-bit codes, then measure this many times the neighbours wanted; None measures all."""


# Cheapest first. Codes are several times faster, but too coarse for tightly clustered pools.
EFFORTS = (
    Effort(4),
    Effort(16, 4),
    Effort(8),
    Effort(32, 4),
    Effort(64, 4),
    Effort(96, 4),
    Effort(64, 12),
    Effort(16),
    Effort(128, 4),
    Effort(128, 12),
    Effort(32),
)


def recall(points: np.ndarray, rows: np.ndarray, found: np.ndarray, truth: np.ndarray) -> float:
    """The share of the neighbours found for `rows` that are as near as the true ones.

    Going by distance lets one neighbour stand for another that ties with it. `found` and `truth`
    include each row itself, which is not counted.
    """
    hits = 0
    for row, ours, farthest in zip(rows, found, truth[:, -1], strict=True):
        apart = np.linalg.norm(
            points[[farthest, *ours[(ours >= 0) & (ours != row)]]] - points[row], axis=1
        )
        hits += min(int(np.count_nonzero(apart[1:] <= apart[0] * (1 + 1e-6))), len(ours) - 1)
    return hits / (truth.size - len(rows))


class CellIndex:
    """Points sorted into seeded k-means cells. The same points give the same answers."""

    def __init__(self, points: np.ndarray) -> None:
        size, width = points.shape
        self._given = points
        self._points = (points - points.mean(axis=0)).astype(np.float32)
        cells = int(2 * math.sqrt(size))
        training = np.random.default_rng(0).permutation(size)[: TRAINING_ROWS_PER_CELL * cells]
        self._centres = faiss.IndexFlatL2(width)
        self._plain = faiss.IndexIVFFlat(self._centres, width, cells)
        self._codes = faiss.IndexIVFPQFastScan(self._centres, width, cells, width, 4)
        self._coded = faiss.IndexRefineFlat(self._codes)
        for index in (self._plain, self._coded):
            index.train(self._points[training])
            index.add(self._points)

    def tune(self, rows: np.ndarray, truth: np.ndarray) -> Effort:
        """The least effort that reaches the target recall on `rows`, else the most successful."""
        recalls = {}
        for effort in EFFORTS:
            found = self.search(rows, truth.shape[1], effort)
            recalls[effort] = recall(self._given, rows, found, truth)
            if recalls[effort] >= TARGET_RECALL:
                break
        return max(recalls, key=recalls.__getitem__)

    def search(self, rows: np.ndarray, count: int, effort: Effort) -> np.ndarray:
        """The `count` points found nearest to those at `rows`; -1 where the cells held too few."""
        self._plain.nprobe = self._codes.nprobe = effort.probes
        if effort.shortlist is None:
            return self._plain.search(self._points[rows], count)[1]
        self._coded.k_factor = effort.shortlist
        return self._coded.search(self._points[rows], count)[1]

    def rows_by_cell(self) -> np.ndarray:
        """Every row, in an order that lets one search find the cells of the last in the cache."""
        return np.argsort(self._centres.assign(self._points, 1).ravel(), kind="stable")
