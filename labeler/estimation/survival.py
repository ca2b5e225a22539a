"""How a diagram's loops fare when the unsure labels are drawn afresh."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from labeler.sampling.completion import Completion
from labeler.sampling.model import Model
from labeler.sampling.plausible import plausible_labels
from labeler.topology.diagram import Diagram
from labeler.topology.distance import bottleneck
from labeler.topology.persistence import boundary_diagram
from labeler.topology.settings import TopologySettings

DRAWS = 8
ITEMS = 5000
"""A larger pool is judged on this many items, half of them from each side where it can be."""


@dataclass(frozen=True)
class Survival:
    shares: list[float]
    """For each loop, the share of plausible completions in which it is still a loop."""
    spread: float
    """The bottleneck distance within which three plausible completions in four lie."""


def loop_survival(
    features: np.ndarray,
    completion: Completion,
    model: Model,
    label: int,
    diagram: Diagram,
    settings: TopologySettings,
    effort: float,
) -> Survival:
    """For `diagram`, which is that of the items completed as `label` against the rest."""
    if not diagram.loops:
        return Survival([], 0.0)
    random = np.random.default_rng(completion.count)
    inside = completion.labels == label
    rows = _sample(inside, random)
    points = features[rows]
    known = {inside.tobytes(): diagram}

    def diagram_of(sides: np.ndarray) -> Diagram:
        key = sides.tobytes()
        if key not in known:
            known[key] = boundary_diagram(points, sides, settings, h0=False, effort=effort)
        return known[key]

    drawn = plausible_labels(completion, model, rows, DRAWS, random)
    others = [diagram_of(labels == label) for labels in drawn]
    survived = np.zeros(diagram.loops)
    for other in others:
        apart = cdist(diagram.h1[: diagram.loops], other.h1[: other.loops], "sqeuclidean")
        survived[linear_sum_assignment(apart)[0]] += 1
    centre = diagram_of(inside[rows])
    spread = np.quantile([bottleneck(centre.h1, other.h1) for other in others], 0.75)
    return Survival((survived / DRAWS).tolist(), float(spread))


def _sample(inside: np.ndarray, random: np.random.Generator) -> np.ndarray:
    if len(inside) <= ITEMS:
        return np.arange(len(inside))
    sides = np.flatnonzero(inside), np.flatnonzero(~inside)
    return np.sort(np.concatenate([random.permutation(side)[: ITEMS // 2] for side in sides]))
