"""The edges of the complex at one scale, few enough to draw."""

from typing import Any

import numpy as np

MOST_EDGES = 6000
MOST_DRAWN_ITEMS = 1500


def skeleton(joined: np.ndarray) -> dict[str, Any]:
    """The edges between and within the classes, given which rows are joined to which columns.

    Items are numbered rows first, then columns. `thinned` says that only a sample is listed.
    """
    rng = np.random.default_rng(0)
    within, thinned = [], False
    for side, offset in ((joined, 0), (joined.T, len(joined))):
        items = rng.permutation(np.flatnonzero(side.any(axis=1)))
        thinned |= len(items) > MOST_DRAWN_ITEMS
        items = items[:MOST_DRAWN_ITEMS]
        neighbors = side[items].astype(np.float32)
        within.append(offset + items[np.argwhere(np.triu(neighbors @ neighbors.T, 1))])
    rows, columns = np.divmod(np.flatnonzero(joined), joined.shape[1])
    document: dict[str, Any] = {}
    for name, edges in (
        ("cross_edges", np.column_stack([rows, columns + len(joined)])),
        ("same_class_edges", np.vstack(within)),
    ):
        if len(edges) > MOST_EDGES:
            edges, thinned = edges[rng.choice(len(edges), MOST_EDGES, replace=False)], True
        document[name] = edges.tolist()
    return document | {"thinned": thinned}
