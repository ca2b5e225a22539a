"""How many more answers the targets will take. It rests on the model, and promises nothing."""

from dataclasses import dataclass

import numpy as np

from labeler.estimation.guarantee.doubts import TRUST
from labeler.estimation.guarantee.freeze import NONE
from labeler.estimation.guarantee.freezing import FIRST_ANSWERS, Prospect
from labeler.estimation.target import ACCURACY, allowed_wrong

CURVE = (0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995)
MISJUDGED = 1.4
"""Nine times in ten the true loss is within this factor of the model's, before draws test it."""
LUCK = 1.4
"""The same for the number of draws that a given loss takes."""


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
    needed = np.maximum(needed, unsettled * np.array([[1 / LUCK], [1], [LUCK]]))
    needed = np.maximum.accumulate(np.sort(needed, axis=0), axis=1)
    low, middle, high = (
        np.ceil(needed).clip(max=np.count_nonzero(known.answers == NONE)).astype(int)
    )
    curve = [
        Needed(*row)
        for row in zip(accuracies, middle.tolist(), low.tolist(), high.tolist(), strict=True)
    ]
    own = curve[accuracies.index(targets.accuracy)]
    return Forecast(own.answers, own.low, own.high, curve)


def _needed(prospect: Prospect, goal: int, allowed: np.ndarray) -> np.ndarray:
    """(low, middle and high; allowed losses)."""
    doubt = MISJUDGED ** np.sqrt(TRUST / (TRUST + prospect.doubts.tested(goal)[1]))
    afresh, onward = prospect.afresh(goal), [prospect.onward(goal, most) for most in allowed]
    needed = np.empty((3, len(allowed)))
    for case, (scale, luck) in enumerate([(1 / doubt, 1 / LUCK), (1, 1), (doubt, LUCK)]):
        for place, route in enumerate(afresh.routes(allowed, scale)):
            ways = [max(route.learning, prospect.wait * luck) + luck * route.draws]
            if costs := onward[place]:
                rest = costs.cheapest(allowed[place], scale)
                ways.append(rest.learning + luck * rest.draws)
            needed[case, place] = max(min(ways), 1)
    return needed
