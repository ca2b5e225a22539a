"""A flat map of a pool, for people to look at."""

import numpy as np

MAX_FITTED_ROWS = 20_000


def pool_map(features: np.ndarray) -> np.ndarray:
    """(n, 2) float32: the features themselves if planar, else two principal components."""
    size, width = features.shape
    if width <= 2:
        return np.pad(features, ((0, 0), (0, 2 - width))).astype(np.float32)
    from sklearn.utils.extmath import randomized_svd

    sample = features[np.random.default_rng(0).permutation(size)[:MAX_FITTED_ROWS]].astype(float)
    centre = sample.mean(axis=0)
    axes = randomized_svd(sample - centre, 2, random_state=0)[2].T
    flat = np.zeros((size, 2), dtype=np.float32)
    for at in range(0, size, MAX_FITTED_ROWS):
        rows = slice(at, at + MAX_FITTED_ROWS)
        flat[rows, : axes.shape[1]] = (features[rows] - centre) @ axes
    return flat
