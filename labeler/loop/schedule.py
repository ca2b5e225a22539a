"""The points in a project's evidence at which the completion is fitted and a snapshot is taken."""

from itertools import chain, count, groupby, takewhile

import numpy as np

from labeler.evidence import Evidence, LabelArrays
from labeler.guarantee.evaluation import Guarantee

FIRST = range(4, 40, 4)
DECADE = (*range(40, 100, 5), *range(100, 200, 10), *range(200, 400, 20))
"""Round numbers, as budgets are, each about 8% past the last: all fits cost a few of the last."""
EAGER_UNTIL = 70
NOTABLE_IMPORT = 0.05
BATCH_REFIT = 4, 0.15
"""Within a batch a fit waits for so many answers, and for this share of the batch's."""


def checkpoints(up_to: int) -> list[int]:
    """The answer counts due a snapshot, to `up_to`. A longer list starts with any shorter one."""
    later = (step * 10**power for power in count() for step in DECADE)
    return list(takewhile(lambda checkpoint: checkpoint <= up_to, chain(FIRST, later)))


def is_refit(answers: int) -> bool:
    """Whether a simulation fits now: at checkpoints, and at first after every second answer."""
    return (answers <= EAGER_UNTIL and answers % 2 == 0) or [answers] == checkpoints(answers)[-1:]


def is_batch_refit(guarantee: Guarantee, known: LabelArrays, unfitted: int) -> bool:
    """The same within a batch, which `known` is of. Draws that go well need no new fit."""
    least, share = BATCH_REFIT
    if guarantee.holds or unfitted < max(least, share * np.count_nonzero(known.answers >= 0)):
        return False
    return any(one.draws is None or one.draws.losses.sum() > 2 for one in guarantee.bounds.values())


def due_in(evidence: Evidence, pool_size: int) -> list[int]:
    """The lengths of `evidence` that are checkpoints, where some labels may have cost nothing.

    Only answers advance the schedule. Beside it, a sizeable import gets one checkpoint, at its
    end, and so does the label that leaves nothing to infer.
    """
    paid = [at for at, observation in enumerate(evidence, start=1) if not observation.free]
    due, end = {paid[answers - 1] for answers in checkpoints(len(paid))}, 0
    for free, run in groupby(observation.free for observation in evidence):
        length = len(list(run))
        end += length
        if free and length >= max(FIRST[0], NOTABLE_IMPORT * end):
            due.add(end)
    firsts = {evidence[at].item: at + 1 for at in reversed(range(len(evidence)))}
    if len(firsts) == pool_size:
        due.add(max(firsts.values()))
    return sorted(due)
