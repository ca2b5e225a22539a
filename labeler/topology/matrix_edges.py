"""Cross edges from the full matrix of distances: for small, dense or high-dimensional pools."""

from collections.abc import Iterator

import numpy as np
from numba.extending import register_jitable
from scipy.spatial.distance import cdist

from labeler.compiled import compiled
from labeler.topology.cross_edges import Budget, CrossEdges, TooDenseError, scale_locally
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
        rho, other_rho = _kth_smallest(distances, settings.neighbors)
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


def _kth_smallest(matrix: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Of each row, and of each column. Where there are fewer than k entries, the largest."""
    rows, columns = matrix.shape
    of_row = np.full((rows, min(k, columns)), np.inf)
    of_column = np.full((columns, min(k, rows)), np.inf)
    _keep_smallest(matrix, of_row, of_column, np.full(columns, np.inf))
    return of_row[:, 0].copy(), of_column[:, 0].copy()


@compiled
def _keep_smallest(
    matrix: np.ndarray, of_row: np.ndarray, of_column: np.ndarray, column_top: np.ndarray
) -> None:
    """In one pass, with a max-heap for each row and column. `partition` is five times slower."""
    for i in range(len(of_row)):
        row_top = np.inf
        for j in range(len(of_column)):
            if matrix[i, j] < row_top:
                row_top = _replace_top(of_row, i, matrix[i, j])
            if matrix[i, j] < column_top[j]:
                column_top[j] = _replace_top(of_column, j, matrix[i, j])


@register_jitable
def _replace_top(heaps: np.ndarray, which: int, value: float) -> float:
    """Returns the new top."""
    at, size = 0, heaps.shape[1]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and heaps[which, child + 1] > heaps[which, child]:
            child += 1
        if heaps[which, child] <= value:
            break
        heaps[which, at] = heaps[which, child]
        at = child
    heaps[which, at] = value
    return heaps[which, 0]


def _cone_scale(scales: np.ndarray, wanted: np.ndarray) -> float:
    """A scale at which one row shares a neighbour with every row that ever has one."""
    active = wanted.any(axis=1)
    apex = scales[np.argmin(np.where(active, scales.mean(axis=1), np.inf))]
    shared = [np.maximum(scales[block], apex).min(axis=1) for block in _blocks(scales)]
    return float(np.concatenate(shared)[active].max())


def drop_dominated(scales: np.ndarray, by_rows: bool) -> None:
    """Drops edges that change neither H0 nor H1, for the rows' class or the columns'.

    An item is *dominated* from the scale after which all its neighbours are always neighbours of
    another item of its class, its *hub*. Its later edges join nothing that the hub does not join,
    and get an infinite scale. Far from the boundary, that holds for nearly every edge.
    """
    side = scales if by_rows else scales.T
    nearest = np.zeros(len(scales), int), np.zeros(scales.shape[1], int)
    _find_nearest(scales, *nearest, np.full(scales.shape[1], np.inf))
    own, other = nearest if by_rows else nearest[::-1]
    items = np.arange(len(side))
    # A hub gets its first edge sooner, or else has a lower number: none depends on itself.
    hubs = other[own]
    last_needed = np.where(hubs == items, np.inf, side[items, own])
    _drop(scales, by_rows, hubs, last_needed)


@compiled
def _find_nearest(
    scales: np.ndarray, of_row: np.ndarray, of_column: np.ndarray, column_least: np.ndarray
) -> None:
    """`argmin` along both axes. NumPy would copy the matrix for one of them."""
    for i in range(len(of_row)):
        least = np.inf
        for j in range(len(of_column)):
            if scales[i, j] < least:
                least, of_row[i] = scales[i, j], j
            if scales[i, j] < column_least[j]:
                column_least[j], of_column[j] = scales[i, j], i


@compiled
def _drop(scales: np.ndarray, by_rows: bool, hubs: np.ndarray, last_needed: np.ndarray) -> None:
    rows, columns = scales.shape
    for i in range(rows):
        for j in range(columns):
            item = i if by_rows else j
            by_hub = scales[hubs[i], j] if by_rows else scales[i, hubs[j]]
            if by_hub > last_needed[item] and by_hub > scales[i, j]:
                last_needed[item] = by_hub
    for i in range(rows):
        for j in range(columns):
            is_needed = scales[i, j] <= last_needed[i if by_rows else j]
            scales[i, j] = scales[i, j] if is_needed else np.inf
