"""Cross edges from the full matrix of distances: for small, dense or high-dimensional pools."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from labeler.topology.edges.cross_edges import Budget, CrossEdges, TooDenseError, scale_locally
from labeler.topology.edges.domination import drop_dominated
from labeler.topology.settings import TopologySettings

BLOCK_ENTRIES = 2**16
DIRECT_DIMENSIONS = 12
EDGES_WORTH_THINNING = 100_000


def matrix_edges(
    X: np.ndarray, inside: np.ndarray, settings: TopologySettings, budget: Budget
) -> CrossEdges:
    """Every edge that can change H0 or H1 before the filtration ends."""
    rows, columns = np.flatnonzero(inside), np.flatnonzero(~inside)
    scales = cross_scales(X[rows], X[columns], settings)
    end = min(settings.end, np.finfo(float).max)
    wanted = scales <= end
    if np.count_nonzero(wanted) > scales.size // 16:
        # Past the cone, all that happens is that lone items get their first edge.
        wanted &= scales <= _cone_scale(scales, wanted)
        lone = np.flatnonzero(~wanted.any(axis=0))
        nearest = scales[:, lone].argmin(axis=0)
        wanted[nearest, lone] = scales[nearest, lone] <= end
    if _is_worth_thinning(wanted, 1 / 4):
        np.putmask(scales, ~wanted, np.inf)
        for by_rows in (False, True, False):
            if _is_worth_thinning(wanted, 1 / 16):
                drop_dominated(scales, by_rows)
                np.isfinite(scales, out=wanted)
    if np.count_nonzero(wanted) > budget.edges:
        raise TooDenseError
    positions = np.flatnonzero(wanted)
    i, j = np.divmod(positions.astype(np.int32), np.int32(len(columns)))
    return CrossEdges.sorted(rows[i], columns[j], scales.ravel()[positions])


def cross_scales(first: np.ndarray, second: np.ndarray, settings: TopologySettings) -> np.ndarray:
    """The scale at which each item of one class is joined to each item of the other."""
    distances = _distances(first, second)
    if settings.is_local:
        rho = _kth_smallest(distances, settings.neighbors)
        other_rho = _kth_smallest(distances.T, settings.neighbors)
        for block in _blocks(distances):
            scale_locally(distances[block], rho[block, None], other_rho)
    return distances


def _is_worth_thinning(wanted: np.ndarray, least_share: float) -> bool:
    return bool(np.count_nonzero(wanted) > max(EDGES_WORTH_THINNING, least_share * wanted.size))


def _blocks(matrix: np.ndarray) -> Iterator[slice]:
    """Runs of rows that fit in the processor's cache."""
    height = max(8, BLOCK_ENTRIES // matrix.shape[1])
    return (slice(start, start + height) for start in range(0, len(matrix), height))


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.shape[1] <= DIRECT_DIMENSIONS:
        return cdist(first.astype(float, copy=False), second.astype(float, copy=False))
    # Moving the origin to an item removes any large offset, and keeps whole numbers whole.
    first, second = [np.subtract(points, first[0], dtype=float) for points in (first, second)]
    norms, other_norms = (np.einsum("ij,ij->i", points, points) for points in (first, second))
    squares = first @ second.T
    for block in _blocks(squares):
        sums = norms[block, None] + other_norms
        part = squares[block]
        part *= -2
        part += sums
        # The product loses the digits of a pair that is far closer than it is to the origin.
        inexact = part <= 1e-5 * sums
        for row in np.flatnonzero(inexact.any(axis=1)):
            close = inexact[row]
            part[row, close] = cdist(first[block][row, None], second[close], "sqeuclidean")[0]
    return np.sqrt(squares, out=squares)


def _kth_smallest(matrix: np.ndarray, k: int) -> np.ndarray:
    position = min(k, matrix.shape[1]) - 1
    smallest = np.empty(len(matrix))
    for block in _blocks(matrix):
        part = matrix[block].copy()
        part.partition(position, axis=1)
        smallest[block] = part[:, position]
    return smallest


def _cone_scale(scales: np.ndarray, wanted: np.ndarray) -> float:
    """A scale at which one row shares a neighbour with every row that ever has one."""
    active = wanted.any(axis=1)
    apex = scales[np.argmin(np.where(active, scales.mean(axis=1), np.inf))]
    shared = [np.maximum(scales[block], apex).min(axis=1) for block in _blocks(scales)]
    return float(np.concatenate(shared)[active].max())
