"""Joining further items to a pool's graph, which is kept as it is.

Each new item gets an edge to its nearest neighbours among all items. Edges go both ways, so an
earlier item gains the new ones that chose it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from labeler.graph.build import GraphReport, distinct_rows, duplicates
from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import nearest_with_lengths
from labeler.graph.spec import GraphSpec
from labeler.named_arrays import prefixed, sparse_from, sparse_parts, under

MOST_ITEMS = 10_000
"""For more, the approximate search that builds a large graph anew is the quicker."""


@dataclass(frozen=True, eq=False)
class Extension:
    """The first four are as in `Geometry`, for the new rows alone."""

    features: np.ndarray
    duplicate_of: np.ndarray
    words: sparse.csr_array | None
    layers: np.ndarray | None
    edges: np.ndarray
    """(edges, 2), each once."""
    lengths: np.ndarray
    bridges: int = 0

    def to_arrays(self) -> dict[str, np.ndarray]:
        names = "features", "duplicate_of", "layers", "edges", "lengths"
        arrays = {name: own for name in names if (own := getattr(self, name)) is not None}
        return arrays | ({} if self.words is None else prefixed("words", sparse_parts(self.words)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Extension":
        words = sparse_from(parts) if (parts := under("words", arrays)) else None
        rows = arrays["features"], arrays["duplicate_of"], words, arrays.get("layers")
        return cls(*rows, arrays["edges"], arrays["lengths"])


def can_extend(spec: GraphSpec, items: int) -> bool:
    return spec.neighbors is not None and items <= MOST_ITEMS


def extension_of(
    geometry: Geometry,
    spec: GraphSpec,
    features: np.ndarray,
    words: sparse.csr_array | None = None,
    layers: np.ndarray | None = None,
    contents: np.ndarray | None = None,
) -> Extension:
    """`contents` are the fingerprints of all rows, the new ones last."""
    assert spec.neighbors is not None
    features, earlier = features.astype(geometry.features.dtype), geometry.rows
    own = geometry.size + np.arange(len(features))
    alike = earlier[np.isin(geometry.features[earlier, 0], features[:, 0])]
    both = np.append(alike, own)
    distinct, group = distinct_rows(np.concatenate([geometry.features[alike], features]))
    lowest = duplicate_of = both[distinct[group]][len(alike) :]
    if contents is not None:
        duplicate_of = both[duplicates(group, contents[both])][len(alike) :]

    # Identical rows count as one neighbour. A copy gets its original's, and the original.
    earlier, count = earlier[geometry.duplicate_of[earlier] == earlier], spec.neighbors + 1
    points = geometry.features if len(earlier) == geometry.size else geometry.features[earlier]
    near, lengths = nearest_with_lengths(points, features, count)
    near = earlier[near]
    way_back = near[:, 0], lengths[:, 0]
    if (is_fresh := lowest == own).any():
        among, apart = nearest_with_lengths(features[is_fresh], features, count)
        near, lengths = np.hstack([near, own[is_fresh][among]]), np.hstack([lengths, apart])
    order = np.argsort(lengths, axis=1, kind="stable")[:, :count]
    near, lengths = (np.take_along_axis(part, order, 1) for part in (near, lengths))
    edges = np.column_stack([np.repeat(own, near.shape[1]), near.ravel()])
    bridged = _cut_off(edges, geometry.size, way_back[1]) if spec.bridges else own[:0]
    edges = np.concatenate([edges, np.column_stack([own[bridged], way_back[0][bridged]])])
    edges, first = np.unique(np.sort(edges, axis=1), axis=0, return_index=True)
    lengths, is_edge = np.append(lengths, way_back[1][bridged])[first], edges[:, 0] != edges[:, 1]
    return Extension(
        features=features,
        duplicate_of=duplicate_of.astype(geometry.duplicate_of.dtype),
        words=None if geometry.words is None else words,
        layers=None if geometry.layers is None else layers,
        edges=edges[is_edge].astype(np.int32),
        lengths=lengths[is_edge].astype(np.float32),
        bridges=len(bridged),
    )


def _cut_off(edges: np.ndarray, size: int, to_earlier: np.ndarray) -> np.ndarray:
    """Of each group of new items that no edge joins to an earlier one, the place of its nearest."""
    ends = np.maximum(edges - size + 1, 0).T  # All the earlier items are node 0.
    links = sparse.coo_array((np.ones(len(edges), bool), ends), shape=(len(to_earlier) + 1,) * 2)
    component = connected_components(links, directed=False)[1]
    order = np.argsort(to_earlier, kind="stable")
    groups, first = np.unique(component[1:][order], return_index=True)
    return order[first[groups != component[0]]]


def extended(geometry: Geometry, extensions: Sequence[Extension]) -> Geometry:
    """Each extension must have been made for the geometry with those before it."""
    if not extensions:
        return geometry
    parts: list[Geometry | Extension] = [geometry, *extensions]
    features = np.concatenate([part.features for part in parts])
    edges = np.concatenate([one.edges for one in extensions])
    starts, ends = np.concatenate([edges, edges[:, ::-1]]).T
    lengths, order = (
        np.tile(np.hstack([one.lengths for one in extensions]), 2),
        np.lexsort((ends, starts)),
    )
    # A new edge of an earlier row leads to a new one, so it belongs at the end of that row's.
    indptr = np.pad(geometry.indptr, (0, len(features) - geometry.size), "edge")
    places = indptr[starts[order] + 1]
    indptr[1:] += np.bincount(starts, minlength=len(features)).cumsum(dtype=indptr.dtype)
    words = [part.words for part in parts if part.words is not None]
    layers = [part.layers for part in parts if part.layers is not None]
    own = np.arange(geometry.size, len(features))
    return Geometry(
        features,
        indptr,
        np.insert(geometry.indices, places, ends[order]),
        np.insert(geometry.lengths, places, lengths[order]),
        np.concatenate([part.duplicate_of for part in parts]),
        sparse.vstack(words, "csr") if len(words) == len(parts) else None,
        np.concatenate(layers) if len(layers) == len(parts) else None,
        None if geometry.present is None else np.append(geometry.present, own),
    )


def extended_report(report: GraphReport, geometry: Geometry, bridges: int) -> GraphReport:
    """`geometry` is the extended one."""
    rows = geometry.rows
    degrees = np.diff(geometry.indptr)[rows]
    return replace(
        report,
        items=len(rows),
        edges=len(geometry.indices) // 2,
        components=report.components + bridges,
        bridges=report.bridges + bridges,
        min_degree=int(degrees.min()),
        median_degree=float(np.median(degrees)),
        max_degree=int(degrees.max()),
        duplicates=int(np.count_nonzero(geometry.duplicate_of[rows] != rows)),
    )
