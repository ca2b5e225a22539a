"""The items that carry a loop: a shortest cycle through the edge that gives birth to it."""

import numpy as np

from labeler.compiled import compiled
from labeler.topology.edges.cross_edges import CrossEdges


def shortest_cycles(edges: CrossEdges, closing: np.ndarray, items: int) -> list[np.ndarray]:
    """For each closing edge, the items on a shortest path of earlier edges between its ends."""
    if not len(closing):
        return []
    count = closing.max()
    # Entries 2e and 2e + 1 are the two ends of edge e.
    ends = np.column_stack([edges.first[:count], edges.second[:count]]).ravel()
    entries = np.argsort(ends, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(ends, minlength=items))])
    previous, queue = np.full(items, -1), np.empty(items, int)
    cycles = []
    for edge in closing:
        source, target = int(edges.first[edge]), int(edges.second[edge])
        reached = _search(starts, entries, ends, 2 * edge, source, target, previous, queue)
        cycle = [target]
        while cycle[-1] != source:
            cycle.append(previous[cycle[-1]])
        cycles.append(np.array(cycle))
        previous[queue[:reached]] = -1
    return cycles


@compiled
def _search(
    starts: np.ndarray,
    entries: np.ndarray,
    ends: np.ndarray,
    entry_limit: int,
    source: int,
    target: int,
    previous: np.ndarray,
    queue: np.ndarray,
) -> int:
    """Breadth first until the target is met, which keeps small loops cheap in a large pool."""
    queue[0] = previous[source] = source
    done, reached = 0, 1
    while done < reached and previous[target] < 0:
        item = queue[done]
        done += 1
        for position in range(starts[item], starts[item + 1]):
            neighbor = ends[entries[position] ^ 1]
            if entries[position] < entry_limit and previous[neighbor] < 0:
                previous[neighbor] = item
                queue[reached] = neighbor
                reached += 1
    return reached
