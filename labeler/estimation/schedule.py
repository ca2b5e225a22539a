"""The points in a project's evidence at which the completion is fitted and a snapshot is taken."""

from itertools import chain, count, groupby, takewhile

import numpy as np

from labeler.sampling.evidence import Evidence

FIRST = range(4, 40, 4)
DECADE = (*range(40, 100, 5), *range(100, 200, 10), *range(200, 400, 20))
"""Round numbers, as budgets are, each about 8% past the last: all fits cost a few of the last."""
NOTABLE_IMPORT = 0.05


def checkpoints(up_to: int) -> list[int]:
    """Every answer count due a fit, to `up_to`. A longer list starts with any shorter one."""
    later = (step * 10**power for power in count() for step in DECADE)
    return list(takewhile(lambda checkpoint: checkpoint <= up_to, chain(FIRST, later)))


def checkpoints_in(evidence: Evidence, twin: np.ndarray) -> list[int]:
    """The lengths of `evidence` that are due a fit, where some labels may have cost nothing.

    Only answers advance the schedule. Beside it, a sizeable import gets one checkpoint, at its
    end, and so does the label that leaves nothing to infer. `twin` is the pool's.
    """
    paid = [at for at, observation in enumerate(evidence, start=1) if not observation.free]
    due, end = {paid[answers - 1] for answers in checkpoints(len(paid))}, 0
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
