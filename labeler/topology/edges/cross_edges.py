"""The edges between the two classes: the whole filtration follows from them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np


class TooDenseError(Exception):
    """The exact diagram would take more time or memory than the budget allows."""


@dataclass(frozen=True)
class Budget:
    """Limits on one exact computation. They are counts, so that no result depends on the load."""

    effort: float = 1.0

    @property
    def pairs(self) -> float:
        """Entries of a full matrix of distances between the classes."""
        return 32e6 * self.effort

    @property
    def edges(self) -> float:
        return 8e6 * self.effort

    @property
    def steps(self) -> int:
        """Of the sweep; one takes about a nanosecond."""
        return int(8e9 * self.effort)

    def allows_matrix(self, pairs: int, dimensions: int) -> bool:
        return pairs * max(1, dimensions / 4096) <= self.pairs

    def allows_trees(self, items: int, dimensions: int) -> bool:
        """KD-trees slow down by a steady factor with each dimension."""
        return items <= 2.5e6 * self.effort * 0.4 ** max(0, dimensions - 2)


@dataclass(frozen=True)
class CrossEdges:
    """Edge e joins items `first[e]` and `second[e]` of opposite classes, in order of scale.

    Copies of an item change only H0, so they may be left out: `copied` then names that item once
    for each.
    """

    first: np.ndarray
    second: np.ndarray
    scales: np.ndarray
    copied: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @classmethod
    def sorted(cls, first: np.ndarray, second: np.ndarray, scales: np.ndarray) -> Self:
        order = np.argsort(scales)
        return cls(
            first.astype(np.int32, copy=False)[order],
            second.astype(np.int32, copy=False)[order],
            scales[order],
        )


def scale_locally(distances: np.ndarray, rho: np.ndarray, other_rho: np.ndarray) -> np.ndarray:
    """‖xi − xj‖ / sqrt(ρi ρj), in place. Distance 0 gives 0; otherwise ρ = 0 gives no edge."""
    with np.errstate(divide="ignore"):
        scale = np.sqrt(rho) * np.sqrt(other_rho)
        return np.divide(distances, scale, out=distances, where=distances > 0)
