"""How a diagram's loops fare when the unsure labels are drawn afresh."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from labeler.estimation.pool_diagrams import PoolDiagrams
from labeler.sampling.completion.complete import Completion
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.completion.gaussian_process.plausible import plausible_labels
from labeler.topology.distance import bottleneck

DRAWS = 8
ITEMS = 5000
"""A larger pool is judged on this many items, half of them from each side where it can be."""


@dataclass(frozen=True)
class Survival:
    shares: list[float]
    """For each loop, the share of plausible completions in which it is still a loop."""
    spread: float
    """The bottleneck distance within which three plausible completions in four lie."""


def loop_survival(pool: PoolDiagrams, completion: Completion, model: Model, label: int) -> Survival:
    """For the diagram of the items completed as `label` against the rest."""
    inside = completion.labels == label
    diagram = pool.of(inside)
    if not diagram.loops:
        return Survival([], 0.0)
    random = np.random.default_rng(completion.count)
    rows = _sample(inside, random)
    sample = pool.among(rows)
    drawn = plausible_labels(completion, model, rows, DRAWS, random)
    others = [sample.of(labels == label) for labels in drawn]
    survived = np.zeros(diagram.loops)
    for other in others:
        apart = cdist(diagram.h1[: diagram.loops], other.h1[: other.loops], "sqeuclidean")
        survived[linear_sum_assignment(apart)[0]] += 1
    centre = sample.of(inside[rows])
    spread = np.quantile([bottleneck(centre.h1, other.h1) for other in others], 0.75)
    return Survival((survived / DRAWS).tolist(), float(spread))


def _sample(inside: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if len(inside) <= ITEMS:
        return np.arange(len(inside))
    sides = np.flatnonzero(inside), np.flatnonzero(~inside)
    return np.sort(np.concatenate([random.permutation(side)[: ITEMS // 2] for side in sides]))
