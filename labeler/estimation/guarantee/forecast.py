"""How many more answers the targets will take. It rests on the model, and promises nothing."""

from dataclasses import dataclass, replace

import numpy as np

from labeler.estimation.guarantee.freeze import NONE
from labeler.estimation.guarantee.freezing import FIRST_ANSWERS, Prospect
from labeler.estimation.target import ACCURACY, allowed_wrong

CURVE = (0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)
LEARNING_RATE = 0.5
"""As `Costs.learning_rate`, over all the answers to come: it rises as the pool runs out."""
EARLY_LUCK = 0.85
"""The draws end when their luck first peaks, after about this share of the expected number."""
FEWER, MORE = 2.3, 2.0
"""The range: factors on the odds that an item with no answer will need one.

All four were fitted to runs on samples of the public pools; benchmarks/forecast.py tests them.
"""


@dataclass(frozen=True)
class Needed:
    """More answers, with a 90% range."""

    target_accuracy: float
    answers: int
    low: int
    high: int


@dataclass(frozen=True)
class Forecast:
    answers: int
    low: int
    high: int
    """As in `Needed`, for all the targets as they are set."""
    curve: list[Needed]
    """The same for other accuracy targets, ascending; the recall targets stay as they are."""


def forecast_of(prospect: Prospect, unsettled: int = 0) -> Forecast | None:
    """`unsettled` is how many more answers the boundary's shape needs, whatever the target."""
    if prospect.count < FIRST_ANSWERS and not prospect.guarantee.holds:
        return None
    targets, known, bounds = prospect.targets, prospect.known, prospect.guarantee.bounds
    accuracies = sorted({*CURVE, targets.accuracy})
    allowed = np.array([allowed_wrong(accuracy, known.size) for accuracy in accuracies])
    needed = _needed(prospect, ACCURACY, allowed) * (allowed < bounds[ACCURACY].loss)
    for goal, target in targets.recall.items():
        if not bounds[goal].holds:
            most = np.array([prospect.doubts.allowed(goal, target)])
            needed = np.maximum(needed, _needed(prospect, goal, most))
    needed = np.maximum.accumulate(np.maximum(needed, unsettled))
    unanswered = np.count_nonzero(known.answers == NONE)
    needed = needed.clip(max=unanswered)
    odds = needed * np.array([[FEWER**-prospect.doubts.vagueness], [1], [MORE]])
    ranges = (unanswered + 1) * odds / (odds + unanswered + 1 - needed)
    low, middle, high = np.ceil(ranges.round(6)).clip(max=unanswered).astype(int)
    curve = [
        Needed(*row)
        for row in zip(accuracies, middle.tolist(), low.tolist(), high.tolist(), strict=True)
    ]
    own = curve[accuracies.index(targets.accuracy)]
    return Forecast(own.answers, own.low, own.high, curve)


def _needed(prospect: Prospect, goal: int, allowed: np.ndarray) -> np.ndarray:
    """For each allowed loss, by the shorter way: a new freeze, or the one that there is."""
    afresh, needed = replace(prospect.afresh(goal), learning_rate=LEARNING_RATE), []
    for most, route in zip(allowed, afresh.routes(allowed), strict=True):
        ways = [max(route.learning, prospect.wait) + EARLY_LUCK * route.draws]
        if onward := prospect.onward(goal, most):
            rest = onward.cheapest(most)
            ways.append(rest.learning + EARLY_LUCK * rest.draws)
        needed.append(max(min(ways), 1))
    return np.array(needed)
