"""The points in a project's evidence at which the completion is fitted and a snapshot is taken."""

from collections.abc import Callable
from itertools import chain, count, groupby, takewhile

import numpy as np

from labeler.sampling.evidence import Evidence

FIRST = range(4, 40, 4)
DECADE = (*range(40, 100, 5), *range(100, 200, 10), *range(200, 400, 20))
"""Round numbers, as budgets are, each about 8% past the last: all fits cost a few of the last."""
EAGER_UNTIL = 70
NOTABLE_IMPORT = 0.05


def checkpoints(up_to: int) -> list[int]:
    """The answer counts due a snapshot, to `up_to`. A longer list starts with any shorter one."""
    later = (step * 10**power for power in count() for step in DECADE)
    return list(takewhile(lambda checkpoint: checkpoint <= up_to, chain(FIRST, later)))


def refits(up_to: int) -> list[int]:
    """The checkpoints, and more of the first counts, when each answer changes what to ask next."""
    return sorted({*checkpoints(up_to), *range(2, min(up_to, EAGER_UNTIL) + 1, 2)})


def due_in(evidence: Evidence, twin: np.ndarray, schedule: Callable[[int], list[int]]) -> list[int]:
    """The lengths of `evidence` that are on a schedule, where some labels may have cost nothing.

    Only answers advance the schedule. Beside it, a sizeable import gets one checkpoint, at its
    end, and so does the label that leaves nothing to infer. `twin` is the pool's.
    """
    paid = [at for at, observation in enumerate(evidence, start=1) if not observation.free]
    due, end = {paid[answers - 1] for answers in schedule(len(paid))}, 0
    for free, run in groupby(observation.free for observation in evidence):
        length = len(list(run))
        end += length
        if free and length >= max(FIRST[0], NOTABLE_IMPORT * end):
            due.add(end)
    originals = twin[[observation.item for observation in evidence]].tolist()
    distinct = list(dict.fromkeys(originals))
    if len(distinct) == np.count_nonzero(twin == np.arange(len(twin))):
        due.add(originals.index(distinct[-1]) + 1)
    return sorted(due)
