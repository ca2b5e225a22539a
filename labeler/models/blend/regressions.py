"""The blend's regressions, within a bounded cost however many answers there are.

An exact one costs the cube of the answers. Past a few thousand, a rough one on every view first
shows which views matter and which answers are hard. Each view then gets work in proportion to its
weight, and the hard answers as its kernel's centres. Every answer still counts in each.
"""

from collections.abc import Sequence

import numpy as np

from labeler.models.anchors import sampled_rows
from labeler.models.answers import Rows
from labeler.models.blend.members import RidgeFit, mix_of
from labeler.models.blend.views import View

ALL_EXACT_UP_TO = 3000
ROUGH_CENTRES, TRIAL_ANSWERS = 400, 1200
EXACT_UP_TO, CENTRES, CENTRES_AT = 5000, 2000, 12_000
"""For a view that has all the weight. With fewer answers, the same work buys more centres."""


def regressions_on(
    views: Sequence[View], items: Rows, targets: np.ndarray, priors: np.ndarray, effort: float = 1.0
) -> list[RidgeFit]:
    """One for each view. `effort` is a `Task`'s, and the rest are as in `RidgeFit.of`."""
    if len(items) <= ALL_EXACT_UP_TO * effort**0.5:
        return [RidgeFit.of(view, items, targets, priors) for view in views]
    spread = sampled_rows(len(items), ROUGH_CENTRES)
    rough = [RidgeFit.of(view, items, targets, priors, items[spread]) for view in views]
    each = np.stack([one.held_out for one in rough])
    weights = mix_of(each, targets)
    errors = np.square(targets - np.tensordot(weights, each, 1)).sum(axis=1)
    errors[spread] = np.inf
    hardest_first = items[np.argsort(-errors, kind="stable")]

    def refined(fitted: RidgeFit, weight: float) -> RidgeFit:
        if len(items) <= EXACT_UP_TO * weight ** (1 / 3):
            return RidgeFit.of(fitted.view, items, targets, priors)
        count = round(CENTRES * (weight * max(CENTRES_AT / len(items), 1)) ** 0.5)
        if count < 1.5 * ROUGH_CENTRES:
            return fitted
        return RidgeFit.of(fitted.view, items, targets, priors, hardest_first[:count])

    # Few centres flatter the smoothest view, so an exact trial on some answers has an equal say.
    some = sampled_rows(len(items), TRIAL_ANSWERS)
    trials = (RidgeFit.of(view, items[some], targets[some], np.empty(0)) for view in views)
    by_trial = mix_of(np.stack([one.held_out for one in trials]), targets[some])
    return list(map(refined, rough, (effort * (weights + by_trial) / 2).tolist()))
