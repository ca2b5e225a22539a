"""The answer counts at which the completion is fitted and a snapshot is taken."""

from itertools import chain, count, takewhile

FIRST = range(4, 40, 4)
DECADE = (*range(40, 100, 5), *range(100, 200, 10), *range(200, 400, 20))
"""Round numbers, as budgets are, each about 8% past the last: all fits cost a few of the last."""


def checkpoints(up_to: int) -> list[int]:
    """Every checkpoint that is at most `up_to`. A longer list starts with any shorter one."""
    later = (step * 10**power for power in count() for step in DECADE)
    return list(takewhile(lambda checkpoint: checkpoint <= up_to, chain(FIRST, later)))
