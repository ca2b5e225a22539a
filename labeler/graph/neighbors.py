"""Nearest-neighbour search, by whichever method suits the size and the dimension."""

from functools import partial

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from labeler.graph.approximate import approximately_nearest
from labeler.progress import Progress, silent

STEP = "Finding neighbours"
MAX_TREE_DIMENSION = 8
MAX_ALWAYS_EXACT_DIMENSION = 5
MAX_EXACT_ROWS = 30_000
CHUNK = 20_000

NEAR = 0.05
"""Near-duplicates are joined by edges up to this share of the graph's median edge."""
SMALLEST_GROUP = 5
"""Fewer different items may lie that close by chance, even on both sides of a boundary."""


def nearest(
    points: np.ndarray, queries: np.ndarray, count: int, progress: Progress = silent
) -> np.ndarray:
    """The rows of the `count` points nearest to each query, nearest first. Exact."""
    found = np.empty((len(queries), count), dtype=np.int32)
    if points.shape[1] <= MAX_TREE_DIMENSION:
        tree = KDTree(points, balanced_tree=False)
        # In the tree's own order, one query finds the nodes of the last still in the cache.
        order = tree.indices if queries is points else np.arange(len(queries))
        for at in range(0, len(queries), CHUNK):
            rows = order[at : at + CHUNK]
            found[rows] = tree.query(queries[rows], count, workers=-1)[1].reshape(-1, count)
            progress(STEP, at / len(queries))
        return found
    from sklearn.neighbors import NearestNeighbors

    # Distances come from dot products, which lose their digits far from the origin.
    centre = points.mean(axis=0)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points - centre)
    for at in range(0, len(queries), CHUNK):
        found[at : at + CHUNK] = search.kneighbors(queries[at : at + CHUNK] - centre)[1]
        progress(STEP, at / len(queries))
    return found


def nearest_with_lengths(
    points: np.ndarray, queries: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest`, for up to so many points, and with the distance to each."""
    near = nearest(points, queries, min(most, len(points)))
    gaps = (points[column] - queries for column in near.T)
    squares = [np.einsum("ij,ij->i", gap, gap, dtype=float) for gap in gaps]
    return near, np.sqrt(np.column_stack(squares))


def nearest_others(
    points: np.ndarray, count: int, progress: Progress = silent
) -> tuple[np.ndarray, float | None]:
    """Each point's `count` nearest other points, and the recall if the search was approximate."""
    size, width = points.shape
    progress(STEP, 0)
    if size <= MAX_EXACT_ROWS or width <= MAX_ALWAYS_EXACT_DIMENSION:
        found, recall = nearest(points, points, count + 1, progress), None
    else:
        found, recall = approximately_nearest(points, count + 1, partial(progress, STEP))
    own = found == np.arange(size)[:, None]
    own[~own.any(axis=1), -1] = True
    return found[~own].reshape(size, count), recall


def pairs_within(points: np.ndarray, radius: float, progress: Progress = silent) -> np.ndarray:
    """(m, 2): each pair of rows at most `radius` apart, once. Exact."""
    progress(STEP, 0)
    if points.shape[1] <= MAX_TREE_DIMENSION:
        tree = KDTree(points, balanced_tree=False)
        return tree.query_pairs(radius, output_type="ndarray").astype(np.int32)
    from sklearn.neighbors import NearestNeighbors

    # The search rounds, so it casts a little wider and each pair is then measured.
    centred = points - points.mean(axis=0, dtype=float)
    wider = np.sqrt(radius**2 + 1e-12 * np.einsum("ij,ij->i", centred, centred).max())
    search = NearestNeighbors(radius=wider, algorithm="brute").fit(centred)
    pairs = []
    for at in range(0, len(points), CHUNK):
        one, other = search.radius_neighbors_graph(centred[at : at + CHUNK]).nonzero()
        near = np.column_stack([one + at, other])[one + at < other].astype(np.int32)
        pairs.append(near[distances(points, *near.T) <= radius])
        progress(STEP, at / len(points))
    return np.concatenate(pairs)


def distances(points: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The distance between the points at each pair of rows, in bounded memory."""
    result = np.empty(len(one))
    step = max(1, 2**18 // points.shape[1])
    for at in range(0, len(one), step):
        gaps = points.take(one[at : at + step], axis=0) - points.take(other[at : at + step], axis=0)
        result[at : at + step] = np.einsum("ij,ij->i", gaps, gaps, dtype=float)
    return np.sqrt(result, out=result)


def near_duplicates(
    features: np.ndarray, indptr: np.ndarray, indices: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """For each row, the lowest of those that the features can hardly tell from it."""
    rows = np.arange(len(features), dtype=np.int32)

    def lowest_joined(reach: float) -> np.ndarray:
        short = np.flatnonzero(lengths <= reach)
        ends = np.searchsorted(indptr, short, side="right") - 1, indices[short]
        graph = coo_array((np.ones(len(short), bool), ends), shape=(len(rows),) * 2)
        component = connected_components(graph, directed=False)[1]
        return rows[np.unique(component, return_index=True)[1][component]]

    equal, apart = lowest_joined(0), lengths[lengths > 0]
    if not len(apart):
        return equal
    reach = NEAR * float(np.median(apart))
    near = lowest_joined(reach)
    # Short edges can also chain through a dense part of the pool, which is no group of duplicates.
    joined = np.flatnonzero(near != equal)
    strayed = joined[distances(features, joined, near[joined]) > 2 * reach]
    near[strayed] = equal[strayed]
    different = np.bincount(near[equal == rows], minlength=len(rows))
    return np.where(different[near] >= SMALLEST_GROUP, near, equal)
