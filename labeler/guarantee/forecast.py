"""How many more answers the targets will take. It rests on the model, and promises nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labeler.advice import Forecast, MoreAnswers
from labeler.guarantee.planner import FIRST_ANSWERS, FreezePlanner
from labeler.targets.recall import Recall
from labeler.targets.target import Target

SPREAD = 2.5
"""The range: a factor either way on the odds that an item with no answer will need one."""


def forecast_of(
    planner: FreezePlanner, classes: Sequence[str], unsettled: int = 0
) -> Forecast | None:
    """`unsettled` is how many more answers the boundary's shape needs, whatever the target."""
    if planner.count < FIRST_ANSWERS and not planner.guarantee.holds:
        return None
    targets = planner.targets.each
    alone = {target: _needed_by_target(planner, target) for target in targets}
    unanswered = round(planner.guarantee.unanswered * planner.answers_per_row)

    def curve(target: Target) -> dict[float, MoreAnswers]:
        others = max([unsettled, *(alone[one][one.level] for one in targets if one != target)])
        needed = np.maximum(list(alone[target].values()), others).clip(max=unanswered)
        odds = needed * np.array([[SPREAD**-planner.expected.error_scale], [1], [SPREAD]])
        ranges = (unanswered + 1) * odds / (odds + unanswered + 1 - needed)
        counts = np.ceil(ranges.round(6)).clip(max=unanswered).astype(int).T.tolist()
        return {
            level: MoreAnswers(answers=middle, low=low, high=high)
            for level, (low, middle, high) in zip(alone[target], counts, strict=True)
        }

    by_accuracy = curve(targets[0])
    return {
        **by_accuracy[targets[0].level],
        "curve": [{"target_accuracy": share, **more} for share, more in by_accuracy.items()],
        "recall_curves": {
            classes[target.label]: [
                {"target_recall": at, **more} for at, more in curve(target).items()
            ]
            for target in targets
            if isinstance(target, Recall)
        },
        "seconds_per_answer": None,
    }


def _needed_by_target(planner: FreezePlanner, target: Target) -> dict[float, float]:
    """For its own level and the usual others, ascending, were this the only target."""
    levels, bound = (
        sorted({*target.other_levels, target.level}),
        planner.guarantee.bounds[target.key],
    )
    allowed = np.array([planner.expected.allowed(replace(target, level=one)) for one in levels])
    is_unmet = [not replace(bound, target=replace(bound.target, level=one)).holds for one in levels]
    needed = np.maximum.accumulate(_needed(planner, target, allowed) * is_unmet)
    return dict(zip(levels, needed, strict=True))


def _needed(planner: FreezePlanner, target: Target, allowed: np.ndarray) -> np.ndarray:
    """For each allowed loss, by the shorter way: a new freeze, or the one that there is."""
    afresh, needed = planner.afresh(target), []
    # Under consensus much of the loss is people's own disagreement, which no model learns away.
    afresh = replace(afresh, learning_rate=afresh.learning_rate / planner.known.standard)
    wait = planner.wait / planner.answers_per_row
    for most, route in zip(allowed, afresh.routes(allowed), strict=True):
        ways = max(route.learning, wait) + route.draws, planner.answers_onward(target, most)
        needed.append(max(min(ways), 1))
    return np.array(needed) * planner.answers_per_row
