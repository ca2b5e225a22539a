"""Compiled passes over the cross edges, taken in order of scale.

H1 of the two-class complex equals H1 of the flag complex on one class (the *vertices*), where two
are joined once they share a neighbour in the other class (a *witness*). `sweep` never lists that
complex's triangles. It gives each edge an *annotation*: the set of live bars whose cocycles are 1
on it (Dey, Fan and Wang, 2014). A new edge with no common neighbour starts a bar or joins two
components. Otherwise each triangle on it implies an annotation, and where two disagree, the
youngest bar in their difference ends.

Most annotations are empty, so only the others are listed. They are rewritten lazily: a dead bar
stays in one until a comparison fails. Comparisons use a 64-bit XOR checksum of the set.
"""

import numpy as np
from numba import njit

# Columns of the table of annotations. Row 0 is the empty one.
START, SIZE, CHECKSUM = 0, 1, 2
# Columns of the table of bars: the cross edges that start and end one, and the annotation that
# became zero when it ended.
BORN, DIED, RELATION, KEY = 0, 1, 2, 3
# Columns of the linked lists of annotated edges. Row 0 ends a list.
NEXT, OTHER_END, ANNOTATION = 0, 1, 2


@njit(cache=True)
def _root(parent: np.ndarray, item: int) -> int:
    while parent[item] != item:
        parent[item] = parent[parent[item]]
        item = parent[item]
    return item


@njit(cache=True)
def spanning_edges(first: np.ndarray, second: np.ndarray, parent: np.ndarray) -> np.ndarray:
    """For each edge: 0 if it closes a cycle, else 1 plus the number of its ends that were alone.

    `parent` starts as 0..items-1.
    """
    kinds = np.zeros(len(first), np.int8)
    touched = np.zeros(len(parent), np.int8)
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        root_a, root_b = _root(parent, a), _root(parent, b)
        if root_a != root_b:
            parent[root_a] = root_b
            kinds[edge] = 3 - touched[a] - touched[b]
            touched[a] = touched[b] = 1
    return kinds


@njit(cache=True)
def _count_bits(word: int) -> int:
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    word = (word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F
    return (word * 0x0101010101010101) >> 56


@njit(cache=True)
def _add(sets: np.ndarray, members: np.ndarray, target: int, left: int, right: int) -> None:
    """Makes `target` the symmetric difference of two annotations, which list bars youngest first.

    `members[0]` is the next free position. Once there is no room, it is set past the end.
    """
    i, j, out = sets[left, START], sets[right, START], members[0]
    i_end, j_end = i + sets[left, SIZE], j + sets[right, SIZE]
    if out + sets[left, SIZE] + sets[right, SIZE] >= len(members):
        members[0] = len(members)
        sets[target, SIZE] = 0
        return
    sets[target, START] = out
    while i < i_end or j < j_end:
        x = members[i] if i < i_end else -1
        y = members[j] if j < j_end else -1
        if x != y:
            members[out] = x if x > y else y
            out += 1
        i += x >= y
        j += y >= x
    sets[target, SIZE] = out - members[0]
    sets[target, CHECKSUM] = sets[left, CHECKSUM] ^ sets[right, CHECKSUM]
    members[0] = out


@njit(cache=True)
def _refresh(sets: np.ndarray, members: np.ndarray, bars: np.ndarray, target: int) -> None:
    """Rewrites an annotation in terms of live bars."""
    free, position = members[0], 0
    while position < sets[target, SIZE]:
        relation = bars[members[sets[target, START] + position], RELATION]
        if not relation:
            position += 1
            continue
        _add(sets, members, target, target, relation)
        if members[0] < len(members):
            # Slide the result over the previous step's, which nothing refers to.
            for offset in range(sets[target, SIZE]):
                members[free + offset] = members[sets[target, START] + offset]
            sets[target, START] = free
            members[0] = free + sets[target, SIZE]


@njit(cache=True)
def sweep(
    vertices: np.ndarray,
    witnesses: np.ndarray,
    seen: np.ndarray,
    seen_rows: np.ndarray,
    joined: np.ndarray,
    joined_rows: np.ndarray,
    parent: np.ndarray,
    bars: np.ndarray,
    sets: np.ndarray,
    members: np.ndarray,
    links: np.ndarray,
    steps: int,
) -> int:
    """Fills `bars` and returns how many there are, or -1 when space or `steps` run out.

    `seen` holds each witness's neighbours, and `joined` each vertex's, as bits. A row of
    `*_rows` is (offset, first word, end word): word w of that row is at offset + w.
    """
    size = len(parent)
    head, degree = np.zeros(size, np.int64), np.zeros(size, np.int64)
    from_a, visited = np.zeros(size, np.int64), np.zeros(size, np.int64)
    lefts, rights = np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64)
    bar_count = live = tick = 0
    set_count = link_count = 1
    members[0] = 1
    for edge in range(len(vertices)):
        a, witness = vertices[edge], witnesses[edge]
        row_a, row_w = joined_rows[a, 0], seen_rows[witness, 0]
        steps -= seen_rows[witness, 2] - seen_rows[witness, 1]
        for word in range(seen_rows[witness, 1], seen_rows[witness, 2]):
            fresh = seen[row_w + word] & ~joined[row_a + word]
            while fresh:
                b = 64 * word + _count_bits(~fresh & (fresh - 1))
                fresh &= fresh - 1
                row_b = joined_rows[b, 0]
                tick += 1

                # The triangles on (a, b) that have an annotated side.
                triangles = 0
                for side in range(2 if live else 0):
                    end, row = (b, row_a) if side else (a, row_b)
                    other = a + b - end
                    previous, link = 0, head[end]
                    while link:
                        c, annotation = links[link, OTHER_END], links[link, ANNOTATION]
                        following = links[link, NEXT]
                        steps -= 4
                        if sets[annotation, SIZE]:
                            previous = link
                            if (
                                joined_rows[other, 1] <= c >> 6 < joined_rows[other, 2]
                                and joined[row + (c >> 6)] >> (c & 63) & 1
                            ):
                                if visited[c] == tick:
                                    rights[from_a[c]] = annotation
                                else:
                                    visited[c], from_a[c] = tick, triangles
                                    lefts[triangles], rights[triangles] = annotation, 0
                                    triangles += 1
                        elif previous:
                            links[previous, NEXT] = following
                        else:
                            head[end] = following
                        link = following

                # One more stands for all those that have none.
                common = 0
                for shared in range(joined_rows[a, 1], joined_rows[a, 2]):
                    steps -= 1
                    if joined_rows[b, 1] <= shared < joined_rows[b, 2]:
                        common += _count_bits(joined[row_a + shared] & joined[row_b + shared])
                        if common > triangles:
                            lefts[triangles] = rights[triangles] = 0
                            triangles += 1
                            break

                if (
                    steps < 0
                    or members[0] + 1 >= len(members)
                    or set_count + triangles + 2 > len(sets)
                    or link_count + 2 > len(links)
                    or bar_count == len(bars)
                ):
                    return -1

                own = 0
                if triangles:
                    left, right = lefts[triangles - 1], rights[triangles - 1]
                    if sets[left, CHECKSUM] != sets[right, CHECKSUM]:
                        own = left + right
                        if left and right:
                            own = set_count
                            set_count += 1
                            _add(sets, members, own, left, right)
                        _refresh(sets, members, bars, own)
                    for triangle in range(triangles - 1):
                        left, right = lefts[triangle], rights[triangle]
                        if sets[left, CHECKSUM] ^ sets[right, CHECKSUM] == sets[own, CHECKSUM]:
                            continue
                        _refresh(sets, members, bars, left)
                        _refresh(sets, members, bars, right)
                        _refresh(sets, members, bars, own)
                        steps -= 20 + sets[left, SIZE] + sets[right, SIZE] + sets[own, SIZE]
                        if sets[left, CHECKSUM] ^ sets[right, CHECKSUM] == sets[own, CHECKSUM]:
                            continue
                        _add(sets, members, set_count, left, right)
                        _add(sets, members, set_count, set_count, own)
                        if members[0] >= len(members):
                            return -1
                        youngest = members[sets[set_count, START]]
                        bars[youngest, DIED], bars[youngest, RELATION] = edge, set_count
                        set_count += 1
                        live -= 1
                else:
                    root_a, root_b = _root(parent, a), _root(parent, b)
                    parent[root_a] = root_b
                    if root_a == root_b:
                        own = set_count
                        sets[own, START], sets[own, SIZE] = members[0], 1
                        sets[own, CHECKSUM] = bars[bar_count, KEY]
                        members[members[0]] = bar_count
                        members[0] += 1
                        bars[bar_count, BORN] = edge
                        set_count += 1
                        bar_count += 1
                        live += 1

                for side in range(2):
                    end, other = (b, a) if side else (a, b)
                    joined[joined_rows[end, 0] + (other >> 6)] |= 1 << (other & 63)
                    degree[end] += 1
                    if sets[own, SIZE]:
                        links[link_count, NEXT], links[link_count, OTHER_END] = head[end], other
                        links[link_count, ANNOTATION] = own
                        head[end] = link_count
                        link_count += 1
                if degree[a] == size - 1 or degree[b] == size - 1:
                    # A cone: every bar has ended, and no other can start.
                    return bar_count if members[0] < len(members) else -1
        seen[row_w + (a >> 6)] |= 1 << (a & 63)
    return bar_count if members[0] < len(members) else -1
