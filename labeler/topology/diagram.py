"""A decision boundary's persistence diagram, and the summaries read from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

CURVE_POINTS = 121
STORED_BARS = 5000
STORED_CARRIERS = 100
STORED_CARRIER_ITEMS = 2000


def no_bars() -> np.ndarray:
    return np.empty((0, 2))


def as_bars(births: np.ndarray, deaths: np.ndarray, end: float) -> tuple[np.ndarray, np.ndarray]:
    """Bars cut off at `end`, longest first, with the position in the input of each one.

    Bars of length zero are dropped, and so are those that only rounding keeps from it.
    """
    deaths = np.minimum(deaths, end)
    kept = np.flatnonzero(deaths - births > 1e-9 * deaths)
    order = kept[np.argsort((births - deaths)[kept], kind="stable")]
    return np.column_stack([births[order], deaths[order]]), order


@dataclass(frozen=True, eq=False)
class Diagram:
    """Bars are rows of (birth, death), longest first. One that dies at `max_scale` is open.

    `carriers` holds, for each loop, the rows of a shortest cycle that is born with it, in order.
    `joins` and `merges` are the sorted scales at which an item gets its first edge, and at which
    two components become one.
    """

    max_scale: float
    loop_length: float
    h0: np.ndarray = field(default_factory=no_bars)
    h1: np.ndarray = field(default_factory=no_bars)
    approximate: bool = False
    has_boundary: bool = True
    carriers: list[np.ndarray] = field(default_factory=list, repr=False)
    joins: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)
    merges: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False)

    @property
    def loops(self) -> int:
        """How many H1 bars are at least `loop_length` long."""
        return int(np.count_nonzero(self.h1[:, 1] - self.h1[:, 0] >= self.loop_length))

    def nontrivial_b0(self, scales: ArrayLike) -> np.ndarray:
        """The number of components of two or more items, at each scale."""
        return _reached(self.joins, scales) - _reached(self.merges, scales)

    def b1(self, scales: ArrayLike) -> np.ndarray:
        """The number of H1 bars alive at each scale."""
        return alive(self.h1, scales, self.max_scale)

    def to_dict(self, h0: bool = True, all_bars: bool = False) -> dict[str, Any]:
        """Plain JSON values, of bounded size unless `all_bars`. "b0" is the non-trivial β0."""
        limit = None if all_bars else STORED_BARS
        scales = np.linspace(0, self.max_scale, CURVE_POINTS)
        return {
            "h0": self.h0[:limit].tolist() if h0 else [],
            "h1": self.h1[:limit].tolist(),
            "loops": self.loops,
            "max_scale": self.max_scale,
            "loop_length": self.loop_length,
            "approximate": self.approximate,
            "has_boundary": self.has_boundary,
            "carriers": [
                rows[:: -(-len(rows) // STORED_CARRIER_ITEMS)].tolist()
                for rows in self.carriers[:STORED_CARRIERS]
            ],
            "betti": {
                "scales": scales.tolist(),
                "b0": self.nontrivial_b0(scales).tolist(),
                "b1": self.b1(scales).tolist(),
            },
        }


def alive(bars: np.ndarray, scales: ArrayLike, end: float) -> np.ndarray:
    """A Betti curve: how many bars are alive at each scale. Open bars are alive at `end`."""
    deaths = bars[bars[:, 1] < end, 1]
    return _reached(np.sort(bars[:, 0]), scales) - _reached(np.sort(deaths), scales)


def _reached(events: np.ndarray, scales: ArrayLike) -> np.ndarray:
    return np.searchsorted(events, np.asarray(scales, dtype=float), side="right")
