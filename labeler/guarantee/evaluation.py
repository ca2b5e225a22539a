"""What can be promised of an export: a function of the freezes and the standing labels alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labeler.by_row import held
from labeler.evidence import NO_LABEL, Batch, LabelArrays, Labels
from labeler.guarantee.bound import Draws
from labeler.guarantee.exact_rule import ExactRule, exact_rule
from labeler.guarantee.freeze import Freeze, in_force
from labeler.models.fit import Fit
from labeler.models.weighed_answers import WeighedAnswers
from labeler.targets.choice import Targets
from labeler.targets.target import Target

EXACT_SHARE = 0.95
"""Of a target's risk, where the exact rule applies. That rule shows the target or nothing, so the
rest goes to the bets, which show lower shares meanwhile and higher ones afterwards."""


@dataclass(frozen=True)
class Bound:
    """How one target stands."""

    target: Target
    loss: float
    """The most that the rows with no answer can hold."""
    certain: int
    inferred: int = 0
    """With `certain`, as in `Target.share`."""
    draws: Draws | None = None
    """None where no freeze covers the target, so that only answers count."""
    risk: float = 0.0
    found: float = 0.0
    """The loss that answers have shown in the frozen labels, and put right."""

    @property
    def at_least(self) -> float:
        """The accuracy or recall that is shown."""
        return float(self.target.share(self.loss, self.certain, self.inferred))

    @property
    def holds(self) -> bool:
        return bool(self.target.is_met(self.loss, self.certain, self.inferred))

    @property
    def allowed(self) -> float:
        return self.target.allowed_loss(self.certain + self.inferred)


@dataclass(frozen=True)
class Guarantee:
    bounds: dict[int, Bound]
    """By their targets' keys."""
    unanswered: int
    """The rows that are not settled."""
    standard: int
    freeze: Freeze | None = None
    """The one that it rests on."""
    number: int = 0
    """That freeze's place among all, from 1."""
    draws: int = 0
    """How many rows at the start of its order are answered."""
    gaps: int = 0
    """The rows among them that were skipped or are still open. They count as wrong."""
    test_items_awaited: int = 0
    """They are no part of it, but the project is not finished without them."""
    is_final: bool = False
    """Whether the budget is spent, so that the export must keep to what was shown."""
    batch: Batch | None = None
    """The one that it is of, where the items come in batches."""
    is_preparing: bool = False
    """Whether some rows have no features yet, so that no freeze can be made."""

    @property
    def holds(self) -> bool:
        return all(bound.holds for bound in self.bounds.values())

    @property
    def is_certain(self) -> bool:
        """Whether every item is settled."""
        return not self.unanswered


def guarantee_of(freezes: Sequence[Freeze], known: LabelArrays, targets: Targets) -> Guarantee:
    """That of the newest freeze that meets the targets; failing that, of the newest."""
    newest = None
    for number in range(len(freezes), 0, -1)[: len(in_force(freezes, known.standard))]:
        guarantee = replace(guarantee_by(freezes[number - 1], known, targets), number=number)
        if guarantee.holds:
            return guarantee
        newest = newest or guarantee
    unfrozen = guarantee_by(None, known, targets)
    return unfrozen if unfrozen.holds else newest or unfrozen


def guarantee_by(freeze: Freeze | None, known: LabelArrays, targets: Targets) -> Guarantee:
    assert known.space == targets.space, "The targets would misread the labels."
    unanswered = known.unsettled()
    bounds = {
        target.key: Bound(target, unanswered, target.certain_rows(known)) for target in targets.each
    }
    if freeze is None:
        return Guarantee(bounds, unanswered, known.standard, batch=known.batch)
    # Only the marked rows are looked at, so that the cost does not grow with the pool.
    rows, given = known.marked, freeze.answers_in_order(known)
    rows = rows[freeze.may_draw(rows)]
    frozen, unverified = freeze.labels[rows], known.unverified[rows]
    answers = known.checking(rows, frozen)
    checked = answers != NO_LABEL
    imported = ~checked & (unverified != NO_LABEL) & (unverified != frozen)
    left = unanswered - freeze.uncovered(known)
    for target, risk, _ in filter(None, map(freeze.claim, targets.each)):
        draws = freeze.draws(target, given)
        found = float(target.losses(frozen[checked], answers[checked]).sum())
        loss = _most_left(freeze, target, draws, found, left, risk)
        # Rows added or unanswered since had no chance to be drawn, and later imports were not
        # what the draws checked. All count as wrong.
        loss += unanswered - left
        loss += target.cost_of_changing(frozen[imported], unverified[imported]).sum()
        inferred = freeze.drawn_of_class(target) - target.is_of_class(frozen[checked]).sum()
        inferred += _net_gain(target, frozen[imported], unverified[imported]).sum()
        loss, certain = min(float(loss), unanswered), bounds[target.key].certain
        bounds[target.key] = Bound(target, loss, certain, int(inferred), draws, risk, found)
    gaps = int(np.count_nonzero(given == NO_LABEL))
    return Guarantee(
        bounds,
        unanswered,
        known.standard,
        freeze,
        draws=len(given) - gaps,
        gaps=gaps,
        batch=known.batch,
    )


def exact_rule_of(freeze: Freeze, target: Target, risk: float) -> ExactRule | None:
    """`target` and `risk` are as the freeze claims them."""
    allowance = target.allowance(freeze.settled_labels)
    return exact_rule(len(freeze.order), *allowance, EXACT_SHARE * risk) if allowance else None


def _most_left(
    freeze: Freeze, target: Target, draws: Draws, found: float, left: int, risk: float
) -> float:
    """As `Draws.most_left`."""
    if (rule := exact_rule_of(freeze, target, risk)) is None:
        return draws.most_left(found, left, risk, target.loss_steps)
    by_bets = draws.most_left(found, left, risk - rule.risk)
    return min(by_bets, max(rule.most_wanted(draws.losses) - found, 0))


def withheld(guarantee: Guarantee, known: LabelArrays, fit: Fit) -> tuple[np.ndarray, Labels]:
    """The rows where an export must keep the label that was proven, and those labels.

    That is the standard's for a settled row, and otherwise the frozen one. Each change to the fit's
    label might add a mistake, so the surest are made for as long as every target that is met can
    bear it: the advice reports each of those as met, even while another is not.
    """
    known = known.within(guarantee.batch)
    rows, labels = fit.rows, held(fit.labels)
    old = _proven_labels(guarantee.freeze, known, rows, labels)
    rows, old = rows[differs := old != labels], old[differs]
    surest_first = np.argsort(fit.chance_of(old, rows) - fit.confidence[rows], kind="stable")
    rows, old = rows[surest_first], old[surest_first]
    new, is_settled = fit.labels[rows], known.answers[rows] != NO_LABEL
    is_tied = is_settled & (known.judging(rows, new) == new)
    borne = np.ones(len(rows), bool)
    for bound in guarantee.bounds.values():
        # With no draws, the bound already counts every unsettled row as lost.
        target, counts = bound.target, is_settled | (bound.draws is not None)
        costs = target.cost_of_changing(old, new) * (counts & ~is_tied)
        if bound.holds:
            gain = _net_gain(target, old, new) * counts
            is_sure = is_tied | (is_settled & (gain < 0))
            certain, inferred = np.cumsum([gain * is_sure, gain * ~is_sure], axis=1)
            loss = bound.loss + np.cumsum(costs)
            borne &= target.is_met(loss, bound.certain + certain, bound.inferred + inferred)
        elif guarantee.is_final and guarantee.draws:
            borne &= costs == 0
    kept = ~np.logical_and.accumulate(borne) & ~(is_tied & (len(guarantee.bounds) == 1))
    return rows[kept], old[kept]


def held_to(guarantee: Guarantee, known: LabelArrays, fit: Fit) -> Fit:
    """The fit within what the guarantee allows. It must cover every row that the freeze does."""
    return fit.preferring(*withheld(guarantee, known, fit))


def exported(guarantee: Guarantee, weighed: WeighedAnswers) -> Fit:
    """Every row's label in an export: the likeliest, as far as the guarantee allows."""
    return held_to(guarantee, weighed.known, weighed.best_labels)


def _proven_labels(
    freeze: Freeze | None, known: LabelArrays, rows: np.ndarray, labels: Labels
) -> Labels:
    """These labels of `rows`, but for the rows of which a bound assumes others."""
    answers = known.answers[rows]
    proven = np.where(answers >= 0, answers, labels)
    if freeze is not None:
        is_waiting = (answers == NO_LABEL) & (known.unverified[rows] == NO_LABEL)
        is_waiting &= freeze.may_draw(rows)
        proven[is_waiting] = freeze.labels[rows[is_waiting]]
    return proven


def _net_gain(target: Target, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return target.is_of_class(new).astype(int) - target.is_of_class(old)
