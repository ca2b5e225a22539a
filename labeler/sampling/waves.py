"""The compiled loops behind `Frontier`.

A vertex's *key* is `hops << 32 | rank` of its nearest labeled vertex, so that one comparison
prefers the nearer source and breaks ties by the seed. `classes` is indexed by rank. `tree` is a
binary tree of minima in an array, whose leaves, in rank order, hold each vertex's span.
"""

import numpy as np
from numba import njit

HOP = 1 << 32
RANK = HOP - 1
UNREACHED = 1 << 62
NO_SPAN = np.iinfo(np.int32).max

Array = np.ndarray


@njit(cache=True)
def clear(indptr: Array, indices: Array, keys: Array, queue: Array, count: int) -> tuple[int, int]:
    """Forget the keys that stem from the sources in `queue[:count]`.

    Returns (a, b): `queue[:a]` are the vertices cleared, and `queue[b:]` those that border them.
    """
    border = len(queue)
    seen = np.zeros(len(keys), np.uint8)
    for at in range(count):
        seen[queue[at]] = 1
    head = 0
    while head < count:
        vertex = queue[head]
        head += 1
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[edge]
            if not seen[other] and keys[other] == keys[vertex] + HOP:
                seen[other] = 1
                queue[count] = other
                count += 1
    for at in range(count):
        vertex = queue[at]
        keys[vertex] = UNREACHED
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[edge]
            if not seen[other]:
                seen[other] = 1
                border -= 1
                queue[border] = other
    return count, border


@njit(cache=True)
def spread(
    indptr: Array, indices: Array, keys: Array, seeds: Array, starts: Array, queue: Array
) -> int:
    """Lower keys breadth first from `seeds`, whose keys `starts` ascend.

    Vertices are visited in key order, so each is lowered once. Returns how many are in `queue`.
    """
    head = tail = taken = 0
    while head < tail or taken < len(seeds):
        if taken < len(seeds) and (head == tail or starts[taken] < keys[queue[head]]):
            vertex = seeds[taken]
            taken += 1
        else:
            vertex = queue[head]
            head += 1
        offer = keys[vertex] + HOP
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            other = indices[edge]
            if offer < keys[other]:
                keys[other] = offer
                queue[tail] = other
                tail += 1
    return tail


@njit(cache=True)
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


@njit(cache=True)
def set_leaf(tree: Array, rank: int, span: int) -> None:
    node = len(tree) // 2 + rank
    while node > 0 and tree[node] != span:
        tree[node] = span
        span = min(span, tree[node ^ 1])
        node //= 2


@njit(cache=True)
def mark_affected(indptr: Array, indices: Array, keys: Array, changed: Array, marks: Array) -> None:
    """Mark the changed vertices, and the neighbours whose paths may run through them."""
    for vertex in changed:
        marks[vertex] = True
        level = keys[vertex] & ~RANK
        for edge in range(indptr[vertex], indptr[vertex + 1]):
            if keys[indices[edge]] >= level:
                marks[indices[edge]] = True


@njit(cache=True)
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


@njit(cache=True)
def smallest(tree: Array, found: Array) -> int:
    """Fill `found` with the ranks of least span, in order, and return how many there were."""
    leaves = len(tree) // 2
    spans = np.empty(len(found), np.int64)
    count = 0
    while count < len(found) and tree[1] != NO_SPAN:
        node = 1
        while node < leaves:
            node = 2 * node + (tree[2 * node] != tree[node])
        found[count] = node - leaves
        spans[count] = tree[node]
        set_leaf(tree, node - leaves, NO_SPAN)
        count += 1
    for at in range(count):
        set_leaf(tree, found[at], spans[at])
    return count


@njit(cache=True)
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
