"""S², "shortest shortest path" (Dasarathy, Nowak and Zhu, 2015), as Li et al. (2020) use it."""

from collections.abc import Hashable, Mapping, Set
from typing import TYPE_CHECKING, Any

from labeler.errors import InputError
from labeler.evidence import Evidence
from labeler.graph.geometry import Geometry
from labeler.strategies.frontier import Frontier, frontier_of
from labeler.strategies.passive import RandomOrder
from labeler.strategies.strategy import BISECTION, Query, Strategy

if TYPE_CHECKING:
    import networkx as nx


class S2(Strategy):
    """Asks for the middle of a shortest path between different labels, else for a random vertex.

    `graph` is any networkx graph, read once; weights and directions are ignored. Labels are any
    hashable values, of any number of classes. Ties are broken by `seed`.

    >>> engine = S2(graph, seed=0)
    >>> query = engine.ask()
    >>> engine.tell(query.item, "spam")
    """

    def __init__(self, graph: "nx.Graph | Geometry", seed: int = 0) -> None:
        if isinstance(graph, Geometry):
            self._nodes: Any = range(graph.size)
            self._frontier = frontier_of(graph, seed)
        else:
            # The service passes a Geometry, and starts sooner without networkx.
            from labeler.graph.interchange import adjacency

            self._nodes, indptr, indices = adjacency(graph)
            self._frontier = Frontier(indptr, indices, seed)
        super().__init__(len(self._nodes))
        numbered = isinstance(self._nodes, range)
        self._rows = None if numbered else {node: row for row, node in enumerate(self._nodes)}
        self._classes: dict[Hashable, int] = {}
        self._unlabeled = RandomOrder(self.size, seed)

    def update(self, changes: Mapping[int, int | None]) -> None:
        self._frontier.update(changes)
        self._unlabeled.update(changes)

    def propose(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        if chosen := self._frontier.choose(self._frontier, open, excluded):
            item, span = chosen
            return Query(item, BISECTION, f"Lies between two different labels {span} steps apart.")
        return self._unlabeled.draw(
            open, excluded, "Drawn at random: no path between different labels is left to split."
        )

    def ask(self) -> Query | None:
        """The next query, or None when every vertex is labeled or has been asked for.

        Asking again before answering gives another vertex, on another path where there is one.
        """
        query = super().ask()
        return query and query._replace(item=self._nodes[query.item])

    def tell(self, item: Any, label: Hashable) -> None:
        """Record a vertex's label, whether or not it was asked for. A later one replaces it."""
        if not isinstance(label, Hashable) or label != label:
            raise InputError(f"The label of {item!r} must be hashable and not NaN: {label!r}.")
        super().tell(self._row(item), self._classes.setdefault(label, len(self._classes)))

    def release(self, item: Any) -> None:
        """Give up an open query, so that its vertex can be asked for again."""
        super().release(self._row(item))

    def withdraw(self, item: Any) -> None:
        """Take a vertex's label back."""
        self.update({self._row(item): None})

    def _row(self, item: Any) -> int:
        try:
            if self._rows is not None:
                return self._rows[item]
            if int(item) == item:
                return self._nodes.index(int(item))
        except (KeyError, TypeError, ValueError):
            pass
        raise InputError(f"{item!r} is not a vertex of the graph.")
