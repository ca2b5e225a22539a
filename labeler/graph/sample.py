"""Which rows of a large pool its graph holds.

Each row has a random key, fixed by the seed and its number, and a sample is the rows with the
lowest keys. So it is uniform however the file was sorted, and a larger one holds every smaller one.
"""

from collections.abc import Collection

import numpy as np

MOST_ROWS = 100_000
"""Of a graph that is built whole. Added rows may take it to twice as many."""
_STREAM = 7_919
"""No draw for a guarantee uses it: one that followed the sample's order would not be uniform."""


def keys(seed: int, rows: range) -> np.ndarray:
    """Uniform between 0 and 1."""
    bits = np.random.PCG64([seed, _STREAM])
    bits.advance(rows.start)
    return np.random.Generator(bits).random(len(rows))


def sample_rows(
    seed: int, size: int, removed: Collection[int] = (), most: int | None = None
) -> np.ndarray:
    """Up to `most` of a pool's rows that are not removed, ascending."""
    own = keys(seed, range(size))
    own[np.fromiter(removed, np.intp, len(removed))] = np.inf
    count = min(most or MOST_ROWS, MOST_ROWS, size - len(removed))
    return np.sort(np.argpartition(own, count - 1)[:count])


def joining(seed: int, rows: range, share: float) -> np.ndarray:
    """Those of some added rows that join a sample which holds this share of the others."""
    return rows.start + np.flatnonzero(keys(seed, rows) < share)
