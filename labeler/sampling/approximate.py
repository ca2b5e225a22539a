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
    Effort(64, 12),
    Effort(16),
    Effort(128, 4),
    Effort(128, 12),
    Effort(32),
)


def recall(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of true neighbours found. Both include the query itself, which is not counted."""
    hits = (found[:, :, None] == truth[:, None, :]).any(axis=1).sum(axis=1)
    return float((hits - 1).clip(min=0).mean() / (truth.shape[1] - 1))


class CellIndex:
    """Points sorted into seeded k-means cells. The same points give the same answers."""

    def __init__(self, points: np.ndarray) -> None:
        size, width = points.shape
        self._points = (points - points.mean(axis=0)).astype(np.float32)
        cells = int(2 * math.sqrt(size))
        training = np.random.default_rng(0).permutation(size)[: TRAINING_ROWS_PER_CELL * cells]
        self._plain = faiss.index_factory(width, f"IVF{cells},Flat")
        self._codes = faiss.IndexIVFPQFastScan(self._plain.quantizer, width, cells, width, 4)
        self._coded = faiss.IndexRefineFlat(self._codes)
        for index in (self._plain, self._coded):
            index.train(self._points[training])
            index.add(self._points)

    def tune(self, rows: np.ndarray, truth: np.ndarray) -> Effort:
        """The least effort that reaches the target recall on `rows`, else the most successful."""
        recalls = {}
        for effort in EFFORTS:
            recalls[effort] = recall(self.search(rows, truth.shape[1], effort), truth)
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
        return np.argsort(self._plain.quantizer.assign(self._points, 1).ravel(), kind="stable")
