"""Building a pool's graph from its features."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array, csr_array, issparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from labeler.errors import InputError
from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import distances, nearest, nearest_others, pairs_within
from labeler.graph.spec import GraphSpec
from labeler.progress import Progress, silent
from labeler.seeds import shuffle

MAX_EDGES = 30_000_000
RADIUS_SAMPLE = 2_000

# Up to this many items the bridges are a minimum spanning tree of the components. In a larger
# pool about this many items stand for their components, and the bridges are shortened afterwards.
BRIDGE_SAMPLE = 8_000
MANY_COMPONENTS = 1_000


class TooManyEdgesError(InputError):
    """The graph that was asked for is past the limit."""


@dataclass(frozen=True)
class GraphReport:
    """What a manager needs to know about a graph."""

    items: int
    edges: int
    components: int
    """Before bridging."""
    bridges: int
    min_degree: int
    median_degree: float
    max_degree: int
    duplicates: int
    """Rows identical to an earlier row."""
    approximate: bool
    recall: float | None
    """If approximate, the share of true nearest neighbours found, on a sample of the items."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def build_geometry(
    X: ArrayLike,
    spec: GraphSpec,
    progress: Progress = silent,
    *,
    words: csr_array | None = None,
    contents: np.ndarray | None = None,
    layers: np.ndarray | None = None,
) -> tuple[Geometry, GraphReport]:
    """The graph that `spec` describes on the rows of `X`, and a report on it.

    Rows are duplicates if their features are equal, and so are their fingerprints in `contents`.
    """
    features = checked_features(X)
    size = len(features)
    distinct, group = distinct_rows(features)
    recall = None
    if spec.neighbors is not None:
        graph, recall = _knn_graph(features, distinct, group, spec.neighbors, progress)
    elif spec.radius is not None:
        graph = _radius_graph(features, spec.radius, progress)
    progress("Joining the graph", 0)
    # Strong components of a symmetric graph are its components, and need no transposed copy.
    components, component = connected_components(graph, connection="strong")
    if spec.bridges and components > 1:
        bridges = distinct[find_bridges(features[distinct], component[distinct])]
        graph = graph + _symmetric(bridges[:, 0], bridges[:, 1], size)
    graph.sort_indices()
    indptr, indices = (part.astype(np.int32, copy=False) for part in (graph.indptr, graph.indices))
    degrees = np.diff(indptr)
    progress("Joining the graph", 0.5)
    lengths = distances(features, np.repeat(np.arange(size, dtype=np.int32), degrees), indices)
    duplicate_of = distinct[group] if contents is None else duplicates(group, contents)
    report = GraphReport(
        items=size,
        edges=len(indices) // 2,
        components=int(components),
        bridges=int(components) - 1 if spec.bridges else 0,
        min_degree=int(degrees.min()),
        median_degree=float(np.median(degrees)),
        max_degree=int(degrees.max()),
        duplicates=int(np.count_nonzero(duplicate_of != np.arange(size))),
        approximate=recall is not None,
        recall=recall,
    )
    progress("Joining the graph", 1)
    edges = indptr, indices, lengths.astype(np.float32)
    return Geometry(features, *edges, duplicate_of, words, layers), report


def checked_features(X: ArrayLike) -> np.ndarray:
    """`X` as an (n, d) array of finite floats. Images are flattened."""
    if issparse(X):
        raise InputError("The features must be dense: use X.toarray(), or reduce them first.")
    try:
        features = np.asarray(X)
        if features.dtype != np.float32:
            features = features.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"The features must be a table of numbers: {error}.") from None
    if features.ndim < 2 or 0 in features.shape[1:]:
        raise InputError(f"The features must have shape (items, columns), not {features.shape}.")
    if len(features) < 2:
        raise InputError(f"A pool needs at least two items, and this one has {len(features)}.")
    features = features.reshape(len(features), -1)
    check_range(features)
    return np.ascontiguousarray(features)


def check_range(features: np.ndarray, rows: np.ndarray | None = None) -> None:
    """`rows` are their numbers in the pool, if they are only some of its rows."""
    finite = np.isfinite(features).all(axis=1)
    if not finite.all():
        row = finite.argmin() if rows is None else rows[finite.argmin()]
        raise InputError(f"Row {row} (from 0) has a NaN or infinite feature.")
    largest = max(features.max(), -features.min())
    if largest > 1e17:  # Squares must fit the 32-bit floats of edge lengths and searches.
        raise InputError(f"A feature of {largest:g} is too large to measure: rescale its column.")


def distinct_rows(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest row of each group of identical ones, and each row's group.

    Groups are sorted and then shuffled, so that ties between neighbours follow neither the file's
    order nor any column's.
    """
    rows = (features + 0.0).view(f"V{features[0].nbytes}").ravel()  # Adding 0 turns -0.0 into 0.0.
    _, first, group = np.unique(rows, return_index=True, return_inverse=True)
    order, place = shuffle(len(first), seed=0, stream=0)
    return first[order].astype(np.int32), place[group]


def duplicates(group: np.ndarray, contents: np.ndarray) -> np.ndarray:
    content = np.unique(contents, return_inverse=True)[1].astype(np.int64)
    _, first, same = np.unique(content * len(group) + group, return_index=True, return_inverse=True)
    return first[same].astype(np.int32)


def _knn_graph(
    features: np.ndarray, distinct: np.ndarray, group: np.ndarray, count: int, progress: Progress
) -> tuple[csr_array, float | None]:
    """Identical rows count as one neighbour. Each copy gets its original's, and the original."""
    size, count = len(features), min(count, len(distinct) - 1)
    if size * count > MAX_EDGES:
        raise TooManyEdgesError(
            f"{count:,} neighbours for each of {size:,} items is more than the limit of "
            f"{MAX_EDGES:,} edges. Use at most {MAX_EDGES // size:,}."
        )
    others, recall = nearest_others(features[distinct], count, progress)
    rows = np.arange(size, dtype=np.int32)
    copies = rows[distinct[group] != rows]
    one = np.concatenate([np.repeat(rows, count), copies])
    other = np.concatenate([distinct[others][group].ravel(), distinct[group[copies]]])
    return _symmetric(one, other, size), recall


def _radius_graph(features: np.ndarray, radius: float, progress: Progress) -> csr_array:
    size = len(features)
    if math.comb(size, 2) > MAX_EDGES:
        sample = features[np.random.default_rng(0).choice(size, RADIUS_SAMPLE, replace=False)]
        edges = len(pairs_within(sample, radius)) * math.comb(size, 2) / math.comb(len(sample), 2)
        if edges > MAX_EDGES:
            raise TooManyEdgesError(
                f"Radius {radius:g} would give about {edges:,.0f} edges, and the limit is "
                f"{MAX_EDGES:,}. Use a smaller radius, or a knn graph."
            )
    one, other = pairs_within(features, radius, progress).T
    return _symmetric(one, other, size)


def _symmetric(one: np.ndarray, other: np.ndarray, size: int) -> csr_array:
    graph = coo_array((np.ones(len(one), dtype=bool), (one, other)), shape=(size, size)).tocsr()
    return graph + graph.T


def find_bridges(points: np.ndarray, component: np.ndarray) -> np.ndarray:
    """(components - 1, 2) rows to join, given each point's component, numbered from 0.

    S² cannot bisect across a gap, so short edges join the graph's components into one.
    """
    bridges = [np.empty((0, 2), dtype=np.int32)]
    if component.max() >= MANY_COMPONENTS:
        others, _ = nearest_others(points, 10)
        rows = np.repeat(np.arange(len(points)), others.shape[1])
        chosen, component = _join(points, component, np.column_stack([rows, others.ravel()]))
        bridges.append(chosen)
    while component.max() > 0:  # Borůvka: each round at least halves the components.
        members = np.split(
            np.argsort(component, kind="stable"), np.bincount(component).cumsum()[:-1]
        )
        quota = (
            max(4, BRIDGE_SAMPLE // len(members)) if len(points) > BRIDGE_SAMPLE else BRIDGE_SAMPLE
        )
        rng = np.random.default_rng(0)
        sample = np.concatenate([rng.permutation(rows)[:quota] for rows in members])
        pairs = sample[_ways_out(points[sample], component[sample])]
        sampled = {at: rows for at, rows in enumerate(members) if len(rows) > quota}
        _shorten(points, component, pairs, sampled)
        chosen, component = _join(points, component, pairs)
        bridges.append(chosen)
    return np.concatenate(bridges).astype(np.int32)


def _ways_out(points: np.ndarray, component: np.ndarray) -> np.ndarray:
    """For each component, its shortest edge to any other."""
    # Two components differ in some bit of their numbers, so a search across each bit sees all.
    pairs = []
    for bit in range(int(component.max()).bit_length()):
        side = (component >> bit) & 1 == 1
        for here, there in ((side, ~side), (~side, side)):
            found = nearest(points[there], points[here], 1)[:, 0]
            pairs.append(np.column_stack([np.flatnonzero(here), np.flatnonzero(there)[found]]))
    edges = np.concatenate(pairs)
    edges = edges[np.argsort(distances(points, *edges.T), kind="stable")]
    return edges[np.unique(component[edges[:, 0]], return_index=True)[1]]


def _shorten(
    points: np.ndarray, component: np.ndarray, pairs: np.ndarray, members: dict[int, np.ndarray]
) -> None:
    """Move each end in turn to the member of its component that is nearest to the other end."""
    for end in (1, 0, 1, 0):
        homes = component[pairs[:, end]]
        for home in members.keys() & set(homes.tolist()):
            rows, moving = members[home], homes == home
            found = nearest(points[rows], points[pairs[moving, 1 - end]], 1)
            pairs[moving, end] = rows[found[:, 0]]


def _join(
    points: np.ndarray, component: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shortest of `pairs` that close no cycle among components, and the components left."""
    count = int(component.max()) + 1
    pairs = pairs[component[pairs[:, 0]] != component[pairs[:, 1]]]
    pairs = pairs[np.argsort(distances(points, *pairs.T), kind="stable")]
    ends = np.sort(component[pairs], axis=1).astype(np.int64)
    first = np.unique(ends[:, 0] * count + ends[:, 1], return_index=True)[1]
    # An edge's weight is its place in `pairs`, which is never zero and names the edge.
    links = coo_array((first + 1.0, tuple(ends[first].T.astype(np.int32))), shape=(count, count))
    tree = minimum_spanning_tree(links)
    merged = connected_components(tree, directed=False)[1]
    return pairs[tree.data.astype(np.int64) - 1], merged[component]
