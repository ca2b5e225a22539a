"""A flat map of a pool, for people to look at."""

import numpy as np

from labeler.graph.geometry import Geometry

MAX_FITTED_ROWS = 20_000
MAX_DECOMPOSED_COLUMNS = 200
"""Up to here an exact answer takes less time than importing scikit-learn."""
LAID_OUT_ROWS = 15_000
"""A few seconds' work. Further items are placed beside these."""
NEIGHBORS = 15
SCATTER = 0.05
"""So that items placed beside the same one do not hide each other."""


def pool_map(features: np.ndarray) -> np.ndarray:
    """(n, 2) float32: the features themselves if planar, else two principal components."""
    size, width = features.shape
    if width <= 2:
        return np.pad(features, ((0, 0), (0, 2 - width))).astype(np.float32)
    sample = features[np.random.default_rng(0).permutation(size)[:MAX_FITTED_ROWS]].astype(float)
    centre = sample.mean(axis=0)
    axes = _widest_axes(sample - centre)
    flat = np.zeros((size, 2), dtype=np.float32)
    for at in range(0, size, MAX_FITTED_ROWS):
        rows = slice(at, at + MAX_FITTED_ROWS)
        flat[rows, : axes.shape[1]] = (features[rows] - centre) @ axes
    return flat


def _widest_axes(centred: np.ndarray) -> np.ndarray:
    if centred.shape[1] <= MAX_DECOMPOSED_COLUMNS:
        return np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(centred, 2, random_state=0)[2].T


def neighbor_map(geometry: Geometry) -> np.ndarray:
    """(n, 2) float32, in which neighbours stay together. Larger distances mean little.

    Two principal components hold too little of an embedding to show even that.
    """
    features, size = geometry.features, geometry.size
    if features.shape[1] <= 2 or size <= 2 * NEIGHBORS:
        return pool_map(features)
    from labeler.graph.layout import laid_out
    from labeler.graph.neighbors import nearest_others

    random = np.random.default_rng(0)
    rows = np.sort(random.permutation(size)[:LAID_OUT_ROWS])
    sample = features[rows]
    places = laid_out(pool_map(sample).astype(float), nearest_others(sample, NEIGHBORS)[0])
    if len(rows) < size:
        places = places[_nearest_of(geometry, rows)] + random.normal(0, SCATTER, (size, 2))
    return places.astype(np.float32)


def map_with(places: np.ndarray, geometry: Geometry) -> np.ndarray:
    """A `neighbor_map` of the geometry's first rows, with the others beside their nearest."""
    from scipy.sparse.csgraph import dijkstra

    # The search starts from the earlier items that have a new neighbour, and meets no others.
    first, ends = len(places), geometry.indices[geometry.indptr[len(places)] :]
    rows = np.append(np.unique(ends[ends < first]), np.arange(first, geometry.size))
    nearest = np.zeros(geometry.size - first, int)
    if anchors := len(rows) - len(nearest):
        graph = geometry.weighted()[rows][:, rows]
        found = dijkstra(graph, indices=np.arange(anchors), min_only=True, return_predecessors=True)
        nearest = rows[found[2][anchors:].clip(min=0)]
    scatter = np.random.default_rng(first).normal(0, SCATTER, (len(nearest), 2))
    return np.concatenate([places, places[nearest] + scatter], dtype=np.float32)


def _nearest_of(geometry: Geometry, rows: np.ndarray) -> np.ndarray:
    """For each item, the position in `rows` of the nearest, along the graph if it can."""
    from scipy.sparse.csgraph import dijkstra

    from labeler.graph.neighbors import nearest

    sources = dijkstra(geometry.weighted(), indices=rows, min_only=True, return_predecessors=True)[
        2
    ]
    found, features = np.searchsorted(rows, sources), geometry.features
    if (cut_off := sources < 0).any():
        found[cut_off] = nearest(features[rows], features[cut_off], 1)[:, 0]
    return found
