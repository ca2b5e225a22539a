"""The paths between differently labeled vertices, kept up to date as labels come and go.

Every vertex knows its nearest labeled vertex. An edge (u, v) whose ends lead to different classes
stands for a path of `hops(u) + hops(v) + 1` edges, whose middle is the end with more hops. The
length of the shortest such path through a vertex is its *span*. No path crosses a labeled vertex,
so edges of the cut need no removing. The state depends on the labels, not on their order.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain

import numpy as np

from labeler.sampling import waves
from labeler.sampling.passive import shuffle

UNLABELED = -1
# How many free midpoints to try for a path clear of open queries, before sharing a path.
PATIENCE = 64


class Frontier:
    """The midpoints of all candidate paths on a symmetric CSR graph."""

    def __init__(self, indptr: np.ndarray, indices: np.ndarray, seed: int) -> None:
        self._size = size = len(indptr) - 1
        self._order, self._ranks = shuffle(size, seed, stream=1)
        self._keys = np.full(size, waves.UNREACHED, dtype=np.int64)
        self._classes = np.full(size, UNLABELED, dtype=np.int32)
        self._tree = np.full(2 << size.bit_length(), waves.NO_SPAN, dtype=np.int32)
        self._graph = (_as_compiled(indptr), _as_compiled(indices), self._keys)

    def update(self, changes: Mapping[int, int | None]) -> None:
        """Set, change or withdraw labels, at a cost in the vertices that are nearest to them."""
        added, removed = [], []
        for item, label in changes.items():
            rank = self._ranks[item]
            old, new = self._classes[rank], UNLABELED if label is None else label
            if old != new:
                self._classes[rank] = new
                if old != UNLABELED:
                    removed.append(item)
                if new != UNLABELED:
                    added.append(item)
        if added or removed:
            self._measure(self._repair(np.array(added, dtype=np.int32), removed))

    def shortest(self, limit: int) -> np.ndarray:
        """Up to `limit` midpoints, shortest path first, with ties in the seed's order."""
        ranks = np.empty(limit, dtype=np.int64)
        return self._order[ranks[: waves.smallest(self._tree, ranks)]]

    def __iter__(self) -> Iterator[int]:
        """Every midpoint, in the order of `shortest`, found as it is needed."""
        given, limit = 0, 2
        while True:
            batch = self.shortest(limit)
            yield from batch[given:].tolist()
            if len(batch) < limit:
                return
            given, limit = limit, 4 * limit

    def spans(self, items: np.ndarray) -> np.ndarray:
        """The length in edges of the path that each item bisects; 0 where it bisects none."""
        spans = self._tree[len(self._tree) // 2 + self._ranks[items]]
        return np.where(spans == waves.NO_SPAN, 0, spans)

    def hops(self, items: np.ndarray) -> np.ndarray:
        """Each item's distance to a labeled vertex; 2**30 where its component has none."""
        return self._keys[items] >> 32

    def path(self, midpoint: int) -> list[int]:
        """The path that `midpoint` bisects, from one labeled end to the other."""
        other = waves.opposite(*self._graph, self._classes, midpoint)
        return self._way_home(midpoint)[::-1] + self._way_home(other)

    def choose(
        self, midpoints: Iterable[int], open: Set[int], excluded: Set[int]
    ) -> tuple[int, int] | None:
        """An item to ask for, and the length of its path, trying `midpoints` in order.

        It is the first free midpoint whose path holds no open item. Failing that, it is the free
        vertex nearest to the middle of the first path that has one.
        """
        passed, patience = [], PATIENCE
        for midpoint in midpoints:
            passed.append(midpoint)
            if midpoint in open or midpoint in excluded:
                continue
            path = self.path(midpoint)
            if open.isdisjoint(path[1:-1]):
                return midpoint, len(path) - 1
            if not (patience := patience - 1):
                break
        paths = [self.path(midpoint)[1:-1] for midpoint in passed]
        for inner in chain(filter(open.isdisjoint, paths), paths):
            free = [
                at for at, item in enumerate(inner) if item not in open and item not in excluded
            ]
            if free:
                return inner[min(free, key=lambda at: abs(2 * at + 1 - len(inner)))], len(inner) + 1
        return None

    def _repair(self, added: np.ndarray, removed: list[int]) -> list[np.ndarray]:
        """Bring the keys up to date, and return the vertices around which spans may change."""
        queue = np.empty(self._size, dtype=np.int32)
        seeds, changed = added, []
        if removed:
            queue[: len(removed)] = removed
            cleared, border = waves.clear(*self._graph, queue, len(removed))
            changed.append(queue[:cleared].copy())
            seeds = np.concatenate([added, queue[border:]])
        self._keys[added] = self._ranks[added]
        seeds = seeds[self._keys[seeds].argsort()]
        lowered = waves.spread(*self._graph, seeds, self._keys[seeds], queue)
        return [*changed, seeds, queue[:lowered]]

    def _measure(self, changed: list[np.ndarray]) -> None:
        vertices = np.concatenate(changed)
        if len(vertices) > self._size // 4:  # One pass in row order beats jumping about.
            affected = np.arange(self._size)
        else:
            marks = np.zeros(self._size, dtype=bool)
            waves.mark_affected(*self._graph, vertices, marks)
            affected = marks.nonzero()[0]
        waves.measure(*self._graph, self._classes, self._ranks, self._tree, affected)

    def _way_home(self, vertex: int) -> list[int]:
        path = np.empty((self._keys[vertex] >> 32) + 1, dtype=np.int32)
        waves.descend(*self._graph, self._ranks, vertex, path)
        return path.tolist()


def _as_compiled(array: np.ndarray) -> np.ndarray:
    """One array type whatever the source, so that each loop is compiled once."""
    view = np.ascontiguousarray(array, dtype=np.int32).view()
    view.flags.writeable = False
    return view
