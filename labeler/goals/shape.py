"""The goal of mapping one class's boundary: its diagram must have settled.

The fit and the strategy keep to that boundary, given `Targets.focus`. The verdict rests on the
model's own doubts, so it is an estimate, and nothing is promised of the labels.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from labeler.advice import Forecast, Reason
from labeler.by_row import held
from labeler.goals.goal import Findings, Goal
from labeler.goals.labels import answers_to_outline
from labeler.guarantee.planner import FIRST_ANSWERS, FreezePlanner
from labeler.wording import quoted

NO_GUARANTEE = "This is an estimate, and no guarantee."
LEAST_GROWTH = 0.08
"""The verdict is next given once the answers have grown by about this share."""
FEWER, MORE = 2.5, 3
"""The forecast's range, as factors."""


class MapShape(Goal):
    seeks_guarantee = promises_labels = False

    def is_met(self, findings: Findings) -> bool:
        if findings.guarantee.is_certain:
            return True
        verdicts = (reason["ok"] for reason in _shape(findings))
        return next(verdicts, False) and all(verdicts)

    def reasons(self, findings: Findings, classes: Sequence[str]) -> list[Reason]:
        if findings.guarantee.is_certain:
            return [Reason(text="Every item is answered.", ok=True)]
        name = quoted(classes[self.targets.positive])
        early = Reason(text=f"It is too early to say what shape {name} has.", ok=False)
        return list(_shape(findings))[::-1] or [early]

    def headline(self, findings: Findings, reasons: Sequence[Reason]) -> list[str]:
        return [reasons[0]["text"], *[NO_GUARANTEE] * (not findings.guarantee.is_certain)]

    def forecast(
        self, planner: FreezePlanner, findings: Findings, classes: Sequence[str]
    ) -> Forecast | None:
        fit, needed = planner.fit, 0.0
        if not self.is_met(findings):
            is_seen = fit.space.has(held(fit.labels), self.targets.positive).any()
            if planner.count < FIRST_ANSWERS or not is_seen:
                return None
            chances = fit.chance_of_class(self.targets.positive, fit.rows)
            outlining = answers_to_outline(np.minimum(chances, 1 - chances))
            needed = max(outlining + fit.answers_to_see() / 2, LEAST_GROWTH * planner.count)
        most = planner.guarantee.unanswered
        low, answers, high = (
            math.ceil(min(needed * factor, most) * planner.answers_per_row)
            for factor in (1 / FEWER, 1, MORE)
        )
        return Forecast(
            answers=answers, low=low, high=high, curve=[], recall_curves={}, seconds_per_answer=None
        )

    def methods(self, findings: Findings, classes: Sequence[str], vouched: int) -> Iterator[str]:
        name = quoted(classes[self.targets.positive])
        yield f"The aim was the shape of the boundary between {name} and the rest."
        if findings.guarantee.is_certain:
            return
        for reason in self.reasons(findings, classes):
            yield reason["text"]
        yield (
            "The plausible labelings were drawn from the model's probabilities, so this is an "
            "estimate, and no guarantee was given of the diagram or the labels."
        )


def _shape(findings: Findings) -> Iterable[Reason]:
    """A pool's first small sample soon looks settled, and says little of the whole."""
    return () if findings.guarantee.is_preparing else findings.shape
