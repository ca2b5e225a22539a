"""A pool's graph for other tools: networkx in both directions, and GraphML."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import networkx as nx
import numpy as np
from numpy.typing import ArrayLike

from labeler.errors import InputError
from labeler.graph.build import build_geometry
from labeler.graph.geometry import Geometry
from labeler.graph.spec import DEFAULT_NEIGHBORS, GraphSpec

# Up to here a graph is an ordinary one that users can edit; its dicts take about 300 bytes an edge.
MAX_EDITABLE_EDGES = 200_000
CHUNK_ITEMS = 2_000
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Rows(Mapping[int, dict[Any, Any]]):
    """A mapping from each of the items to an empty dict: networkx's table of nodes."""

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry

    def __len__(self) -> int:
        return self.geometry.size

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __contains__(self, item: Any) -> bool:
        return isinstance(item, Integral) and 0 <= int(item) < len(self)

    def __getitem__(self, item: int) -> dict[Any, Any]:
        if item not in self:
            raise KeyError(item)
        return self._entry(item)

    def _entry(self, item: int) -> dict[Any, Any]:
        return {}


class _Adjacency(_Rows):
    def _entry(self, item: int) -> dict[Any, Any]:
        return {other: {"length": length} for other, length in _edges_at(self.geometry, item)}


def _edges_at(geometry: Geometry, item: int) -> Iterator[tuple[int, float]]:
    edges = slice(geometry.indptr[item], geometry.indptr[item + 1])
    return zip(geometry.indices[edges].tolist(), geometry.lengths[edges].tolist(), strict=True)


def pool_graph(
    X: ArrayLike, neighbors: int | None = None, *, radius: float | None = None, bridges: bool = True
) -> nx.Graph:
    """The graph on the rows 0..n-1 of `X`, shape (n, d), by Euclidean distance.

    Each row is joined to its `neighbors` nearest (10 by default), or to all within `radius`.
    `bridges` adds short edges that join the components into one. Edges have a `length`.
    A graph of more than 200,000 edges is read-only; its `copy()` is not.
    """
    if neighbors is not None and radius is not None:
        raise InputError("Give the graph either neighbors or radius, not both.")
    spec = GraphSpec(DEFAULT_NEIGHBORS if neighbors is None else neighbors, radius, bridges)
    return as_networkx(build_geometry(X, spec)[0])


def as_networkx(geometry: Geometry) -> nx.Graph:
    """The graph on 0..n-1, with a `length` on each edge.

    A large one is a frozen view of the arrays, which costs nothing; its `copy()` can be edited.
    """
    graph = nx.Graph()
    graph._node, graph._adj = _Rows(geometry), _Adjacency(geometry)
    return nx.freeze(graph) if len(geometry.indices) > 2 * MAX_EDITABLE_EDGES else graph.copy()


def adjacency(graph: nx.Graph) -> tuple[Sequence[Hashable], np.ndarray, np.ndarray]:
    """Any graph's nodes, and the `indptr` and `indices` of its edges taken both ways."""
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"S2 takes a networkx graph, not {type(graph).__name__}: see labeler.pool_graph."
        )
    if isinstance(graph._adj, _Adjacency):
        geometry = graph._adj.geometry
        return range(geometry.size), geometry.indptr, geometry.indices
    rows = {node: row for row, node in enumerate(graph)}
    around = graph.to_undirected(as_view=True).adj if graph.is_directed() else graph._adj
    indptr = np.cumsum([0, *(len(around[node]) for node in rows)])
    indices = np.array([rows[other] for node in rows for other in around[node]], dtype=np.int32)
    return list(rows), indptr, indices


def graphml_chunks(geometry: Geometry, ids: Sequence[str], about: str = "") -> Iterator[bytes]:
    """The graph as GraphML, streamed. Nodes carry the items' ids, and edges their `length`."""
    names = [quoteattr(NOT_IN_XML.sub(lambda bad: ascii(bad[0])[1:-1], name)) for name in ids]
    chunks = [range(geometry.size)[at : at + CHUNK_ITEMS] for at in range(0, len(ids), CHUNK_ITEMS)]
    yield (
        b'<?xml version="1.0" encoding="UTF-8"?>\n'
        b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        b'<key id="length" for="edge" attr.name="length" attr.type="double"/>\n'
        b'<graph edgedefault="undirected">\n'
    )
    if about:
        yield f"<desc>{escape(about)}</desc>\n".encode()
    for items in chunks:
        yield "".join(f"<node id={names[item]}/>\n" for item in items).encode()
    for items in chunks:
        yield "".join(
            f"<edge source={names[item]} target={names[other]}>"
            f'<data key="length">{length:.7g}</data></edge>\n'
            for item in items
            for other, length in _edges_at(geometry, item)
            if item < other
        ).encode()
    yield b"</graph>\n</graphml>\n"
