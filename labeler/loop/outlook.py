"""The part of the advice that needs a fit or diagrams. It may lag; the guarantee never does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from labeler.advice import Agreement, ClassEstimate, Forecast, Reason, SourceRecord
from labeler.by_row import held
from labeler.goals.goal import Findings, Goal
from labeler.guarantee.class_estimates import class_estimates
from labeler.guarantee.evaluation import held_to
from labeler.guarantee.expected_losses import ExpectedLosses
from labeler.guarantee.planner import FIRST_ANSWERS, FreezePlanner
from labeler.loop.agreement import agreement_of
from labeler.models.fit import CONSTANT
from labeler.models.weighed_answers import WeighedAnswers

NO_TAGS = "no tags"


@dataclass(frozen=True)
class Outlook:
    """Fields with no comment are as in `Advice`."""

    shape: list[Reason] = field(default_factory=list)
    """What confirmed loops ask for beside the guarantee. Empty where there are none."""
    copies_differ: int = 0
    """As in `Fit`."""
    no_shape: bool = False
    unseen_share: float | None = None
    forecast: Forecast | None = None
    classes: list[ClassEstimate] = field(default_factory=list)
    agreement: Agreement | None = None
    largest_class: str | None = None
    suggestions: list[SourceRecord] = field(default_factory=list)


def outlook_of(
    goal: Goal,
    findings: Findings,
    planner: FreezePlanner,
    weighed: WeighedAnswers,
    shape: list[Reason] | None,
    records: list[SourceRecord],
    names: Sequence[str],
) -> Outlook:
    """`shape` is None before the first snapshot."""
    fit, known, targets = planner.fit, planner.known, planner.targets
    findings = replace(findings, shape=shape or [])
    classes = []
    if goal.infers_labels and (planner.count >= FIRST_ANSWERS or planner.guarantee.holds):
        exported = held_to(planner.guarantee, known, fit)
        expected = ExpectedLosses(exported, known, planner.expected.freeze)
        classes = class_estimates(expected, list(names), targets.each[0])
    is_accuracy_alone = goal.promises_labels and not targets.recall
    return Outlook(
        shape=shape or [],
        copies_differ=fit.copies_differ,
        no_shape=shape == [] and fit.model != CONSTANT,
        unseen_share=fit.unseen_share,
        forecast=goal.forecast(planner, findings, names),
        classes=classes,
        agreement=agreement_of(planner, weighed, names),
        largest_class=_enough_alone(classes, planner) if is_accuracy_alone else None,
        suggestions=records,
    )


def _enough_alone(classes: list[ClassEstimate], planner: FreezePlanner) -> str | None:
    """The class that is estimated to hold the target share of the pool, or is exported so."""
    if planner.known.space.multilabel:
        is_enough = np.mean(held(planner.fit.labels) == 0) >= planner.targets.accuracy
        return NO_TAGS if is_enough and classes else None
    enough = planner.targets.accuracy * sum(one["labeled"] for one in classes)
    for one in classes:
        right = one["labeled"] * one["precision"]["estimate"] if one["precision"] else 0
        exported = one["labeled"] if planner.guarantee.holds else 0
        if max(right + one["missing"]["estimate"], exported) >= enough:
            return one["name"]
    return None
