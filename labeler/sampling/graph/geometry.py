"""A pool as the strategies see it: its features and its graph, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Geometry:
    """Items 0..n-1 and a symmetric graph on them, in compressed sparse rows."""

    features: np.ndarray
    """(n, d) floats."""
    indptr: np.ndarray
    """(n + 1,): item i's edges are at indptr[i]:indptr[i + 1] of `indices` and `lengths`."""
    indices: np.ndarray
    """Each edge's other end, ascending within an item."""
    lengths: np.ndarray
    """Each edge's Euclidean length; 0 between identical rows."""
    twin: np.ndarray
    """(n,): the lowest row identical to each."""

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    def neighbors(self, item: int) -> np.ndarray:
        return self.indices[self.indptr[item] : self.indptr[item + 1]]

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def cut_edges(self, labels: Mapping[int, int]) -> np.ndarray:
        """The edges whose ends are labeled differently: (m, 2), sorted, lower row first."""
        items = np.array(sorted(labels), dtype=np.int64)
        classes = np.array([labels[item] for item in items.tolist()])
        starts = self.indptr[items]
        degrees = self.indptr[items + 1] - starts
        near = np.repeat(np.arange(len(items)), degrees)
        offsets = starts - (np.cumsum(degrees) - degrees)
        ends = self.indices[offsets[near] + np.arange(len(near))]
        far = np.searchsorted(items, ends).clip(max=len(items) - 1)
        cut = (items[far] == ends) & (near < far) & (classes[near] != classes[far])
        return np.column_stack([items[near[cut]], ends[cut]])
