"""The goal of labeling everything: every target must be guaranteed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from labeler.advice import Forecast, Reason
from labeler.by_row import held
from labeler.goals.goal import Findings, Goal
from labeler.guarantee.evaluation import Bound, Guarantee
from labeler.guarantee.forecast import forecast_of
from labeler.guarantee.freeze import CONFIDENCE
from labeler.guarantee.planner import FreezePlanner
from labeler.targets.choice import ACCURACY
from labeler.voting.standard import in_words
from labeler.wording import counted, joined

SETTLING = 0.1
"""A changing boundary is expected to settle once the answers have grown by this share, or more."""
ANSWERS_PER_DOUBT = 2
"""For each label that the fit expects to be on the wrong side, until the diagram settles."""
OUTLINED_ROWS = 4000
"""A larger pool shows the same shape more finely, which its diagram does not need."""


class LabelEverything(Goal):
    seeks_guarantee = promises_labels = True

    def is_met(self, findings: Findings) -> bool:
        guarantee, shape = findings.guarantee, findings.shape
        return guarantee.holds and (guarantee.is_certain or all(one["ok"] for one in shape))

    def is_bought(self, findings: Findings) -> bool:
        return is_bought(findings.guarantee, findings.guarantee.bounds[ACCURACY])

    def reasons(self, findings: Findings, classes: Sequence[str]) -> list[Reason]:
        guarantee = findings.guarantee
        shown = [reason_for(guarantee, bound, classes) for bound in guarantee.bounds.values()]
        return shown if guarantee.is_certain else [*shown, *findings.shape]

    def headline(self, findings: Findings, reasons: Sequence[Reason]) -> list[str]:
        return [reason["text"] for reason in reasons[: len(findings.guarantee.bounds)]]

    def forecast(
        self, planner: FreezePlanner, findings: Findings, classes: Sequence[str]
    ) -> Forecast | None:
        unsettled = 0
        if not all(reason["ok"] for reason in findings.shape):
            fit = planner.fit  # A removed item has no confidence, and leaves no doubt.
            confidence = held(fit.confidence)
            doubt = answers_to_outline(1 - confidence[confidence > 0])
            unsettled = math.ceil(max(fit.answers_to_see(), SETTLING * planner.count, doubt))
        return forecast_of(planner, classes, unsettled)

    def methods(self, findings: Findings, classes: Sequence[str], vouched: int) -> Iterator[str]:
        guarantee = findings.guarantee

        def claims(met: bool) -> list[str]:
            bounds = (bound for bound in guarantee.bounds.values() if bound.holds == met)
            return [f"at least {100 * b.target.level:g}% {b.target.claim(classes)}" for b in bounds]

        checked = f"By {counted(guarantee.draws, 'random check')}, at {CONFIDENCE:.0%} confidence"
        going_by = f"going by {in_words(guarantee.standard)}"
        if shown := claims(met=True):
            how = checked if guarantee.freeze else "By the answers alone"
            trusting = f", taking {counted(vouched, 'imported label')} as answers" * bool(vouched)
            yield f"{how}, {joined(shown)}{trusting}, {going_by}."
        elif guarantee.is_final and guarantee.draws:
            overall = guarantee.bounds[ACCURACY]
            share = f"{math.floor(1000 * overall.at_least) / 10:g}%"
            yield f"{checked}, at least {share} {overall.target.claim(classes)}, {going_by}."
        if missed := claims(met=False):
            yield f"It had not been shown that {', or that '.join(missed)}."


def answers_to_outline(doubts: np.ndarray) -> float:
    """Given each item's chance of being on the wrong side."""
    return ANSWERS_PER_DOUBT * float(doubts.sum()) / max(len(doubts) / OUTLINED_ROWS, 1)


def is_bought(guarantee: Guarantee, bound: Bound) -> bool:
    return guarantee.is_final and guarantee.draws > 0 and not bound.holds


def reason_for(guarantee: Guarantee, bound: Bound, classes: Sequence[str]) -> Reason:
    level, claim = f"{100 * bound.target.level:g}%", bound.target.claim(classes)
    shown = f"{math.floor(1000 * bound.at_least) / 10:g}%"
    how = f"at {CONFIDENCE:.0%} confidence, going by {in_words(guarantee.standard)}"
    if bound.holds:
        text = f"At least {level} {claim}, {how}."
    elif is_bought(guarantee, bound):
        text = f"The budget bought a guarantee that at least {shown} {claim}, {how}. "
        text += f"The target is {level}."
    elif bound.draws is None:
        text = f"It is too early to check that {level} {claim}."
    elif not guarantee.draws:
        text = f"Random checks have begun, to show that {level} {claim}."
    else:
        checks = counted(guarantee.draws, "random check shows", "random checks show")
        # Until the target is met, an export holds newer labels, of which this shows nothing.
        text = f"So far {checks} that at least {shown} {claim}, "
        text += f"taking the labels as they stood when the checks began. The target is {level}."
    return Reason(text=text, ok=bound.holds)
