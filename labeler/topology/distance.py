"""The bottleneck distance between two diagrams."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial import cKDTree

from labeler.errors import InputError


def bottleneck(a: ArrayLike, b: ArrayLike) -> float:
    """The least t such that moving each bar's ends by at most t turns one diagram into the other.

    `a` and `b` hold finite (birth, death) pairs. A bar may also shrink to nothing, at the cost of
    half its length.
    """
    first, second = _checked(a), _checked(b)
    if not len(first) or not len(second):
        return float(_half_lengths(np.vstack([first, second])).max(initial=0))
    # A matching that covers the long bars of one side, and another that covers those of the
    # other, combine into one that covers both (Mendelsohn and Dulmage).
    return _least_cover(second, first, _least_cover(first, second, 0.0))


def relative_error(estimate_h1: ArrayLike, target_h1: ArrayLike) -> float | None:
    """Distance to the target, where 1 is the empty diagram's. None if the target is empty."""
    worst = bottleneck([], target_h1)
    return bottleneck(estimate_h1, target_h1) / worst if worst else None


def _checked(diagram: ArrayLike) -> np.ndarray:
    try:
        bars = np.asarray(diagram, dtype=float)
    except (TypeError, ValueError):
        raise InputError("A diagram must be (birth, death) pairs, such as diagram.h1.") from None
    if not bars.size:
        return np.empty((0, 2))
    if bars.ndim != 2 or bars.shape[1] != 2:
        raise InputError(f"A diagram must have shape (bars, 2), not {bars.shape}.")
    if not np.isfinite(bars).all():
        raise InputError("A diagram holds NaN or infinity: end open bars at the largest scale.")
    if (bars[:, 1] < bars[:, 0]).any():
        raise InputError("A diagram holds a bar that dies before it is born.")
    return bars


def _half_lengths(bars: np.ndarray) -> np.ndarray:
    return (bars[:, 1] - bars[:, 0]) / 2


def _least_cover(bars: np.ndarray, partners: np.ndarray, at_least: float) -> float:
    """The least t, from `at_least`, at which each bar longer than 2t has a partner of its own."""
    halves = _half_lengths(bars)
    tree = cKDTree(partners)
    low = max(at_least, np.minimum(halves, tree.query(bars, p=np.inf)[0]).max())
    # Equal bars are matched together: H0 has thousands that are open.
    bars, demand = np.unique(bars, axis=0, return_counts=True)
    partners, supply = np.unique(partners, axis=0, return_counts=True)
    halves, tree = _half_lengths(bars), cKDTree(partners)

    def pairs_within(reach: float, longer_than: float) -> np.ndarray:
        long = np.flatnonzero(halves > longer_than)
        pairs = cKDTree(bars[long]).sparse_distance_matrix(
            tree, reach, p=np.inf, output_type="ndarray"
        )
        pairs["i"] = long[pairs["i"]]
        return pairs

    def is_enough(reach: float, pairs: np.ndarray) -> bool:
        usable = pairs[(pairs["v"] <= reach) & (halves[pairs["i"]] > reach)]
        return _can_supply(np.where(halves > reach, demand, 0), supply, usable["i"], usable["j"])

    high = low
    while not is_enough(high, pairs := pairs_within(high, low)):
        low, high = high, max(1.5 * high, halves.max() / 1024)
    steps = np.unique(np.concatenate([pairs["v"], halves, [low, high]]))
    steps = steps[(steps >= low) & (steps <= high)]
    while len(steps) > 1:
        middle = (len(steps) - 1) // 2
        steps = steps[: middle + 1] if is_enough(steps[middle], pairs) else steps[middle + 1 :]
    return float(steps[0])


def _can_supply(demand: np.ndarray, supply: np.ndarray, i: np.ndarray, j: np.ndarray) -> bool:
    """Whether every demand can be met along the pairs (i, j)."""
    if not demand.any():
        return True
    takers, givers = np.arange(len(demand)), len(demand) + np.arange(len(supply))
    source, sink = givers[-1] + 1, givers[-1] + 2
    tails = np.concatenate([np.full(len(takers), source), i, givers]).astype(np.int32)
    heads = np.concatenate([takers, givers[j], np.full(len(givers), sink)]).astype(np.int32)
    capacity = np.concatenate([demand, demand[i], supply]).astype(np.int32)
    network = csr_array((capacity, (tails, heads)), shape=(sink + 1, sink + 1))
    return bool(maximum_flow(network, source, sink).flow_value == demand.sum())
