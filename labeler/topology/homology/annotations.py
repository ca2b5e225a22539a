"""Sets of H1 bars under symmetric difference, and a table of which edge has which (compiled).

A set is a row of `sets`, whose bars are listed youngest first in `members`. Row 0 is the empty
set. Sets are compared by a 64-bit XOR checksum, and rewritten lazily: a bar that has ended stays
in one until a comparison fails.
"""

import numpy as np
from numba.extending import register_jitable

# Columns of `sets`.
START, SIZE, CHECKSUM = 0, 1, 2
# Columns of `bars`: the cross edges that start and end a bar, the set that became zero when it
# ended, and its random share of a checksum.
BORN, DIED, RELATION, KEY = 0, 1, 2, 3


@register_jitable
def add(sets: np.ndarray, members: np.ndarray, target: int, left: int, right: int) -> None:
    """Makes `target` the symmetric difference of two sets.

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


@register_jitable
def refresh(sets: np.ndarray, members: np.ndarray, bars: np.ndarray, target: int) -> int:
    """Rewrites a set in terms of live bars. Returns the steps that it took."""
    free = members[0]
    position = steps = 0
    while position < sets[target, SIZE]:
        relation = bars[members[sets[target, START] + position], RELATION]
        if not relation:
            position += 1
            continue
        add(sets, members, target, target, relation)
        steps += 20 + 4 * sets[target, SIZE]
        if members[0] < len(members):
            # Slide the result over the previous step's, which nothing refers to.
            for offset in range(sets[target, SIZE]):
                members[free + offset] = members[sets[target, START] + offset]
            sets[target, START] = free
            members[0] = free + sets[target, SIZE]
    return steps + position


@register_jitable
def slot(table: np.ndarray, a: int, b: int) -> int:
    """The row of a hash table that holds (edge_key(a, b), its set), or else is free for it."""
    key = edge_key(a, b)
    row = (key * 0x61C8864680B583EB >> 34) & (len(table) - 1)
    while table[row, 0] and table[row, 0] != key:
        row = (row + 1) & (len(table) - 1)
    return row


@register_jitable
def edge_key(a: int, b: int) -> int:
    return (a << 24) + b if a > b else (b << 24) + a
