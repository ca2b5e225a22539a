"""The paths between differently labeled vertices, kept up to date as labels come and go.

Every vertex knows its nearest labeled vertex. An edge (u, v) whose ends lead to different classes
stands for a path of `hops(u) + hops(v) + 1` edges, whose middle is the end with more hops. The
length of the shortest such path through a vertex is its *span*. No path crosses a labeled vertex,
so edges of the cut need no removing.

A new label can be the nearest to a large part of the graph, but only the shortest paths are wanted.
So its wave waits, and goes only as far as a question needs. Answers depend on the standing labels
alone, not on their order or on how far the waves have gone.

A vertex's *key* is `hops << 32 | rank` of its nearest labeled vertex, so that one comparison
prefers the nearer source and breaks ties by the seed. `classes` is indexed by rank. `tree` is a
binary tree of minima in an array, whose leaves, in rank order, hold each vertex's span.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import compress, islice
from operator import itemgetter

import numpy as np

from labeler.by_row import places_in
from labeler.compiled import compiled
from labeler.graph.geometry import Geometry
from labeler.seeds import shuffle

UNLABELED = -1
# How many free midpoints to try for a path clear of open queries, before sharing a path.
PATIENCE = 64

HOP = 1 << 32
RANK = HOP - 1
FAR = 1 << 30
UNREACHED = FAR << 32 | RANK
NO_SPAN = np.iinfo(np.int32).max

Array = np.ndarray


class Frontier:
    """The midpoints of all candidate paths on a symmetric CSR graph."""

    def __init__(self, indptr: np.ndarray, indices: np.ndarray, seed: int) -> None:
        self._size = size = len(indptr) - 1
        self._order, self._ranks = shuffle(size, seed, stream=1)
        self._keys = np.full(size, UNREACHED, dtype=np.int64)
        self._classes = np.full(size, UNLABELED, dtype=np.int32)
        self._tree = np.full(2 << size.bit_length(), NO_SPAN, dtype=np.int32)
        self._graph = (_as_compiled(indptr), _as_compiled(indices), self._keys)
        self._class_sizes: Counter[int] = Counter()
        # By hops, the vertices that have yet to offer their key to their neighbours.
        self._waiting: dict[int, list[np.ndarray]] = {}

    def update(self, changes: Mapping[int, int | None]) -> None:
        """Set, change or withdraw labels."""
        added, removed = [], []
        for item, label in changes.items():
            rank = self._ranks[item]
            old, new = int(self._classes[rank]), UNLABELED if label is None else label
            if old != new:
                self._classes[rank] = new
                if old != UNLABELED:
                    self._class_sizes[old] -= 1
                    removed.append(rank)
                if new != UNLABELED:
                    self._class_sizes[new] += 1
                    added.append(item)
        if removed:
            self._forget(removed)
        if added:
            sources = np.array(added, dtype=np.int32)
            self._keys[sources] = self._ranks[sources]
            self._waiting.setdefault(0, []).append(sources)

    def __iter__(self) -> Iterator[int]:
        return self.midpoints()

    def midpoints(self, expected: int = 2) -> Iterator[int]:
        """Every midpoint, found as it is needed: shortest path first, ties in the seed's order.

        It is quickest if about the `expected` number are taken.
        """
        if len(+self._class_sizes) < 2:
            return
        given, limit, reach = 0, expected, 1
        while True:
            self._settle(reach)
            reach = min(self._waiting, default=self._size)
            ranks, spans = np.empty((2, limit), dtype=np.int64)
            count = smallest(self._tree, 2 * reach + 1, ranks, spans)
            yield from self._order[ranks[given:count]].tolist()
            given = count
            if count == limit:
                limit *= 4
            elif reach < self._size:
                reach += 1 + reach // 4
            else:
                return

    def shortest(self, limit: int) -> np.ndarray:
        """The first `limit` midpoints."""
        return np.fromiter(islice(self.midpoints(limit), limit), dtype=np.int32)

    def path(self, midpoint: int) -> list[int]:
        """The path that `midpoint` bisects, from one labeled end to the other."""
        other = opposite(*self._graph, self._classes, midpoint)
        return self._way_home(midpoint)[::-1] + self._way_home(other)

    def choose(
        self, midpoints: Iterable[int], open: Set[int], excluded: Set[int]
    ) -> tuple[int, int] | None:
        """An item to ask for, and the length of its path, trying `midpoints` in order.

        It is the first free midpoint whose path holds no open item. Failing that, it is the free
        vertex nearest to the middle of the first path that has one.
        """
        seen, is_open = list[int](), self._mask(np.fromiter(open, np.intp, len(open)))

        def untaken() -> Iterator[int]:
            """In a crowd the first hundreds are open, and their paths are seldom needed."""
            for midpoint in midpoints:
                seen.append(midpoint)
                if midpoint not in open and midpoint not in excluded:
                    yield midpoint

        tried = self._counted(islice(untaken(), PATIENCE), is_open)
        for midpoint, inner_count, open_count in tried:
            if not open_count:
                return midpoint, inner_count + 1
        passed = [
            (open_count > 0, midpoint)
            for midpoint, inner_count, open_count in self._counted(iter(seen), is_open)
            if open_count < inner_count
        ]
        for _, midpoint in sorted(passed, key=itemgetter(0)):
            inner = self.path(midpoint)[1:-1]
            free = [
                at for at, item in enumerate(inner) if item not in open and item not in excluded
            ]
            if free:
                return inner[min(free, key=lambda at: abs(2 * at + 1 - len(inner)))], len(inner) + 1
        return None

    def _counted(self, midpoints: Iterator[int], is_open: Array) -> Iterator[tuple[int, int, int]]:
        """Each with the number of its path's inner vertices, and of those that are open."""
        at_once = 1
        while some := list(islice(midpoints, at_once)):
            yield from zip(some, *self._counts(np.array(some), is_open).tolist(), strict=True)
            at_once = min(4 * at_once, PATIENCE)

    def _mask(self, items: Array) -> Array:
        marks = np.zeros(self._size, dtype=bool)
        marks[items] = True
        return marks

    def _counts(self, midpoints: Array, marks: Array) -> Array:
        counts = np.zeros((2, len(midpoints)), dtype=np.int64)
        count_inner(*self._graph, self._classes, self._ranks, midpoints, marks, counts)
        return counts

    def _settle(self, reach: int) -> None:
        """Make the keys and spans exact for every vertex within `reach` hops of a label."""
        due = [hops for hops in self._waiting if hops < reach]
        if not due:
            return
        seeds = np.concatenate([part for hops in due for part in self._waiting.pop(hops)])
        seeds = seeds[self._keys[seeds] >> 32 < reach]  # Some have been cleared since.
        seeds = seeds[self._keys[seeds].argsort()]
        queue = np.empty(self._size, dtype=np.int32)
        passed, lowered = spread(*self._graph, seeds, self._keys[seeds], reach, queue)
        if passed < lowered:
            self._waiting.setdefault(reach, []).append(queue[passed:lowered].copy())
        self._measure(self._around(np.concatenate([seeds, queue[:lowered]])))

    def _forget(self, ranks: list[int]) -> None:
        """Clear the keys that stem from these sources, for their neighbours to fill in again."""
        cleared = np.isin(self._keys & RANK, ranks).nonzero()[0].astype(np.int32)
        self._keys[cleared] = UNREACHED
        around = self._around(cleared)
        self._measure(around)
        border = around[self._keys[around] != UNREACHED]
        border = border[self._keys[border].argsort()].astype(np.int32)
        levels, starts = np.unique(self._keys[border] >> 32, return_index=True)
        for hops, part in zip(levels.tolist(), np.split(border, starts)[1:], strict=True):
            self._waiting.setdefault(hops, []).append(part)

    def _around(self, vertices: np.ndarray) -> np.ndarray:
        marks = np.zeros(self._size, dtype=bool)
        mark_around(*self._graph[:2], vertices, marks)
        return marks.nonzero()[0]

    def _measure(self, vertices: np.ndarray) -> None:
        measure(*self._graph, self._classes, self._ranks, self._tree, vertices)

    def _way_home(self, vertex: int) -> list[int]:
        path = np.empty((self._keys[vertex] >> 32) + 1, dtype=np.int32)
        descend(*self._graph, self._ranks, vertex, path)
        return path.tolist()


class _SampleFrontier(Frontier):
    """On a sample's graph, by the pool's rows. Labels outside the sample lie on no path."""

    def __init__(self, geometry: Geometry, seed: int) -> None:
        self._own = Frontier(geometry.compact.indptr, geometry.compact.indices, seed)
        self._rows = geometry.rows

    def update(self, changes: Mapping[int, int | None]) -> None:
        places, is_held = places_in(self._rows, list(changes))
        pairs = zip(places.tolist(), changes.values(), strict=True)
        self._own.update(dict(compress(pairs, is_held)))

    def midpoints(self, expected: int = 2) -> Iterator[int]:
        return map(self._rows.item, self._own.midpoints(expected))

    def path(self, midpoint: int) -> list[int]:
        return self._rows[self._own.path(int(self._rows.searchsorted(midpoint)))].tolist()

    def _mask(self, items: Array) -> Array:
        places, is_held = places_in(self._rows, items)
        return self._own._mask(places[is_held])

    def _counts(self, midpoints: Array, marks: Array) -> Array:
        return self._own._counts(self._rows.searchsorted(midpoints), marks)


def frontier_of(geometry: Geometry, seed: int) -> Frontier:
    if geometry.is_sampled:
        return _SampleFrontier(geometry, seed)
    return Frontier(geometry.indptr, geometry.indices, seed)


def _as_compiled(array: np.ndarray) -> np.ndarray:
    """One array type whatever the source, so that each loop is compiled once."""
    view = np.ascontiguousarray(array, dtype=np.int32).view()
    view.flags.writeable = False
    return view


@compiled
def spread(
    indptr: Array, indices: Array, keys: Array, seeds: Array, starts: Array, stop: int, queue: Array
) -> tuple[int, int]:
    """Lower keys breadth first from `seeds`, whose keys `starts` ascend, out to `stop` hops.

    Vertices are visited in key order, so each is lowered once. Returns (a, b): `queue[:b]` were
    lowered, and `queue[a:b]` have yet to pass it on.
    """
    head = tail = taken = 0
    while True:
        if taken < len(seeds) and (head == tail or starts[taken] < keys[queue[head]]):
            vertex = seeds[taken]
            taken += 1
        elif head < tail and keys[queue[head]] >> 32 < stop:
            vertex = queue[head]
            head += 1
        else:
            return head, tail
        offer = keys[vertex] + HOP
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[edge]
            if offer < keys[other]:
                keys[other] = offer
                queue[tail] = other
                tail += 1


@compiled
def opposite(indptr: Array, indices: Array, keys: Array, classes: Array, vertex: int) -> int:
    """The neighbour through which `vertex` is the middle of the shortest path it has, or -1."""
    key = keys[vertex]
    found = -1
    if HOP <= key < UNREACHED:
        own = classes[key & RANK]
        best = (key | RANK) + 1
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            theirs = keys[indices[edge]]
            if theirs < best and theirs != key and classes[theirs & RANK] != own:
                best = theirs
                found = indices[edge]
    return found


@compiled
def set_leaf(tree: Array, rank: int, span: int) -> None:
    node = len(tree) // 2 + rank
    while node > 0 and tree[node] != span:
        tree[node] = span
        span = min(span, tree[node ^ 1])
        node //= 2


@compiled
def mark_around(indptr: Array, indices: Array, vertices: Array, marks: Array) -> None:
    """Mark `vertices` and their neighbours."""
    for vertex in vertices:
        marks[vertex] = True
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            marks[indices[edge]] = True


@compiled
def measure(
    indptr: Array,
    indices: Array,
    keys: Array,
    classes: Array,
    ranks: Array,
    tree: Array,
    vertices: Array,
) -> None:
    """Store the span of each of `vertices`."""
    for vertex in vertices:
        other = opposite(indptr, indices, keys, classes, vertex)
        span = NO_SPAN if other < 0 else (keys[vertex] >> 32) + (keys[other] >> 32) + 1
        set_leaf(tree, ranks[vertex], span)


@compiled
def smallest(tree: Array, longest: int, ranks: Array, spans: Array) -> int:
    """Fill `ranks` and `spans` with the least spans up to `longest`, and return their number."""
    leaves = len(tree) // 2
    count = 0
    while count < len(ranks) and tree[1] <= longest:
        node = 1
        while node < leaves:
            node = 2 * node + (tree[2 * node] != tree[node])
        ranks[count] = node - leaves
        spans[count] = tree[node]
        set_leaf(tree, node - leaves, NO_SPAN)
        count += 1
    for at in range(count):
        set_leaf(tree, ranks[at], spans[at])
    return count


@compiled
def descend(
    indptr: Array, indices: Array, keys: Array, ranks: Array, vertex: int, path: Array
) -> None:
    """Fill `path` with the way from `vertex` to its nearest labeled vertex."""
    for step in range(len(path)):
        path[step] = vertex
        wanted = keys[vertex] - HOP
        best = RANK
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[edge]
            if keys[other] == wanted and ranks[other] < best:
                best = ranks[other]
                vertex = other


@compiled
def count_inner(
    indptr: Array,
    indices: Array,
    keys: Array,
    classes: Array,
    ranks: Array,
    midpoints: Array,
    marks: Array,
    counts: Array,
) -> None:
    """For each midpoint's path, count the unlabeled vertices, and those of them with a mark."""
    for at, midpoint in enumerate(midpoints):
        for start in (midpoint, opposite(indptr, indices, keys, classes, midpoint)):
            way = np.empty(keys[start] >> 32, dtype=np.int32)
            descend(indptr, indices, keys, ranks, start, way)
            counts[0, at] += len(way)
            for vertex in way:
                counts[1, at] += marks[vertex]
