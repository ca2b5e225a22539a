"""When to freeze the labels, and how to draw from them. A poor choice costs only answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from labeler.evidence import NO_LABEL, Evidence, LabelArrays
from labeler.guarantee.costs import Costs, Route, weights_for
from labeler.guarantee.evaluation import Guarantee, guarantee_by, withheld
from labeler.guarantee.expected_losses import ExpectedLosses
from labeler.guarantee.freeze import Freeze, drawn_order, in_force, risk_of
from labeler.models.fit import Fit
from labeler.seeds import shuffle
from labeler.targets.choice import Targets
from labeler.targets.target import Target
from labeler.voting.standard import ONE_ANSWER

FIRST_ANSWERS = 20
"""With fewer, a model cannot tell how good it is, so no forecast is shown."""
WORTH_LEARNING = 20
"""The labels are frozen once learning on looks as if it would save no more answers than this.
Freezing too early costs far more than freezing too late, and leaves worse labels."""
EAGERNESS = 0.6
"""Where one class is vast, the model may be far off, and only draws show how many mistakes there
are. Learning must then save up to this share of the answers, by `ExpectedLosses.error_scale`."""
LEARNING_RATE = 0.75
"""As `Costs.learning_rate`."""
RARE_ANSWERS, RARE_SEARCH = 10, 200
"""Where one class alone would meet the target, the draws can prove it of labels that miss the
others, which no cost in answers shows. So each class gets this many answers first, unless that many
fail to find them. Even at random, they meet a class of 1.5% with a chance of 95%."""
FORESEEN_DRAWS = 20_000
LAST_CHECKS, LEAST_BUDGET = 3.0, 100
"""A budget of 400 keeps 160 answers for checks. One below the least would prove next to nothing."""


def answers_to_settle(known: LabelArrays) -> float:
    """How many more answers an unsettled row takes, on average."""
    majority, unsettled = known.standard // 2 + 1, known.unsettled()
    if known.standard == ONE_ANSWER or not unsettled:
        return 1.0
    open_votes = (one for one in known.votes.values() if known.answers[one.item] == NO_LABEL)
    given = sum(min(len(one.blind), majority - 1) for one in open_votes)
    differing = np.mean([*map(bool, known.repeats.values()), False]) * (known.standard - majority)
    return float(majority - given / unsettled + differing)


def is_time_for_last_checks(spent: int, left: int, to_target: float) -> bool:
    """Whether the rest of a budget must go to checks, if it is to end with any guarantee.

    `to_target` is how many answers would meet the targets with no freeze. A bound's slack falls as
    the root of the draws and a model's error more slowly, so larger budgets need a smaller share.
    """
    budget = spent + left
    reserve = min(budget / 2, LAST_CHECKS * budget ** (2 / 3))
    return budget >= LEAST_BUDGET and left <= reserve and left < to_target


@dataclass(frozen=True, eq=False)
class FreezePlanner:
    """Weighs freezing the newest fit's labels now against learning from more answers first."""

    fit: Fit
    known: LabelArrays
    targets: Targets
    freezes: Sequence[Freeze]
    guarantee: Guarantee
    count: int
    """The evidence's length."""
    class_count: int
    is_guided: bool = True
    exploring: int = 0
    """How many more answers should look for unseen regions, or choose the standard, first."""
    is_ending: bool = False
    """As `is_time_for_last_checks`."""

    @cached_property
    def current(self) -> Freeze | None:
        """The newest freeze, if it is in force."""
        return next(reversed(in_force(self.freezes, self.known.standard)), None)

    @cached_property
    def answers_per_row(self) -> float:
        return answers_to_settle(self.known)

    @cached_property
    def expected(self) -> ExpectedLosses:
        return ExpectedLosses(self.fit, self.known, self.current)

    @property
    def wait(self) -> int:
        """The answers to come before a freeze, however good the labels look."""
        return 0 if self.current else max(self.exploring, self._search_for_rare_classes)

    def afresh(self, target: Target) -> Costs:
        """Of freezing the newest labels, now or later."""
        losses = self.expected.losses(target, self.expected.newest)
        risk = risk_of(len(self.freezes))
        # A tag's only rival is its lack, however many other tags there are.
        is_of_one_tag = target.space.multilabel and target.label != NO_LABEL
        return Costs(
            losses,
            self._answered,
            LEARNING_RATE,
            risk,
            self.is_guided,
            class_count=2 if is_of_one_tag else self.class_count,
            stands_for=self.expected.stands_for,
        )

    def onward(self, target: Target, allowed: float) -> Costs | None:
        """Of going on with the newest freeze, if that covers the target and every row."""
        bound = self._newest.bounds[target.key]
        if self.current is None or bound.draws is None or self._undrawn > allowed / 2:
            return None
        losses, freeze = self.expected.losses(target, self.expected.frozen), self.current
        given = freeze.answers_in_order(self.known)
        # Open and skipped draws will be answered yet, and most as they were frozen.
        hoped = np.where(given == NO_LABEL, freeze.labels[freeze.order[: len(given)]], given)
        draws = freeze.draws(bound.target, hoped)
        wealth = draws.log_wealth(bound.found + allowed - self._undrawn)[:, -1]
        exposure = float((1 / draws.weight_left).sum())
        return Costs(
            *(losses, self._answered, 0, bound.risk, self.is_guided, wealth, exposure),
            stands_for=self.expected.stands_for,
        )

    def answers_onward(self, target: Target, allowed: float) -> float:
        """Infinite where the newest freeze is of no use."""
        costs = self.onward(target, allowed)
        return costs.cheapest(allowed).answers if costs else math.inf

    @property
    def can_freeze(self) -> bool:
        """Whether the fit speaks of every row, and any is left to check."""
        is_whole = len(self.fit.labels) >= self.known.size and not self.guarantee.is_preparing
        return is_whole and len(self.expected.rows) > 0

    def is_due(self) -> bool:
        """Whether to freeze now."""
        if not self.can_freeze:
            return False
        if self.is_ending and not self.guarantee.holds:
            return self.current is None
        if self.wait:
            return False
        cost = self._cost_of_not_freezing()
        if cost <= 0 or not all(map(self._has_learnt_enough, self.targets.each)):
            return False
        return cost > max(route.draws for route in self._routes.values())

    def freeze(self, random: np.random.Generator, order: np.ndarray | None = None) -> Freeze:
        """`order`, if given, is what is left of a uniform one that the strategy draws in."""
        assert not self.fit.is_sampled, "A freeze has a label for every row."
        rows, targets = self.expected.rows, self.targets.each
        losses = np.stack(
            [self.expected.losses(target, self.expected.newest) for target in targets]
        )
        needs = np.array([self._routes[target].draws + 1.0 for target in targets])
        shares = needs / needs.sum()
        if order is None:
            allowed = np.array([self.expected.allowed(target) for target in targets])
            each = weights_for(losses, allowed[:, None] / len(rows))
            weights = np.maximum(shares @ each, 1).astype(np.float32)
            places = drawn_order(weights, random)
        else:
            weights = np.ones(len(rows), np.float32)
            places = np.searchsorted(rows, order[self.known.answers[order] == NO_LABEL])
        return Freeze(
            labels=self.known.over(self.fit.labels),
            order=rows[places].astype(np.int32),
            weights=weights[places],
            goals=np.array([target.key for target in targets]),
            risks=shares * risk_of(len(self.freezes)),
            intruders=np.array([target.parameter for target in targets]),
            foreseen=losses[:, places[:FORESEEN_DRAWS]].astype(np.float32),
            count=self.count,
            standard=self.known.standard,
        )

    def uniform_order(
        self, evidence: Evidence, seed: int, random: np.random.Generator
    ) -> np.ndarray:
        """For a strategy that makes its own draws. The rest of its order is as random as any."""
        order, places = shuffle(self.known.size, seed, 0)
        drawn = [one.item for one in evidence if one.uniform_draw]
        passed, rest = np.split(order, [places[drawn].max(initial=-1) + 1])
        # Rows that it has passed count as wrong. New items or a new seed leave too many of them.
        left_out = np.count_nonzero(self.known.answers[passed] == NO_LABEL)
        is_whole = left_out <= self.targets.each[0].allowed_loss(self.known.size) / 4
        return rest if is_whole else random.permutation(order)

    def _has_learnt_enough(self, target: Target) -> bool:
        best, costs = self._routes[target], self.afresh(target)
        if not best.learning:
            return True
        allowed = self.expected.allowed(target)
        if self.expected.scaled(costs.losses).sum() > allowed:
            return False
        # Once the labels are frozen, an answer puts right its own row and no other.
        now = replace(costs, learning_rate=0).cheapest(allowed)
        eagerness = EAGERNESS * (self.expected.error_scale - 1)
        return now.answers <= (1 + eagerness) * best.answers + WORTH_LEARNING

    def _cost_of_not_freezing(self) -> float:
        """About how many answers it would take to make up for keeping the old freeze."""
        if self.guarantee.holds:
            return int(np.count_nonzero(self.known.answers[self._withheld] == NO_LABEL))
        if any(bound.draws is None for bound in self._newest.bounds.values()):
            return np.inf
        expected, targets = self.expected, self.targets.each
        gains = (
            expected.total(one, expected.frozen) - expected.total(one, expected.newest)
            for one in targets
        )
        cost = self._undrawn + max(gains)
        if expected.stands_for is None:
            return cost
        # In so large a pool, more draws make up for a loss far sooner than finding it would.
        return min(cost, max(self.answers_onward(one, expected.allowed(one)) for one in targets))

    @property
    def _taught(self) -> LabelArrays:
        return self.known

    @cached_property
    def _learnt_from(self) -> np.ndarray:
        """The labels that the model has learnt from. Unchecked imports are not among them."""
        taught, marked = self._taught, self._taught.marked
        rows = np.union1d(marked[taught.answers[marked] >= 0], np.fromiter(taught.votes, np.intp))
        rows = rows[self.fit.covers(rows)]
        return np.where(taught.answers[rows] >= 0, taught.answers[rows], self.fit.labels[rows])

    @property
    def _answered(self) -> int:
        return len(self._learnt_from)

    @property
    def _search_for_rare_classes(self) -> int:
        """The most answers that it may still take."""
        fewest = self.known.space.counts(self._learnt_from, self.class_count).min()
        if self.fit.largest_share < self.targets.accuracy or fewest >= RARE_ANSWERS:
            return 0
        return max(RARE_SEARCH - self.count, 0)

    @property
    def _withheld(self) -> np.ndarray:
        return withheld(self.guarantee, self.known, self.fit)[0]

    @cached_property
    def _routes(self) -> dict[Target, Route]:
        return {
            target: self.afresh(target).cheapest(self.expected.allowed(target))
            for target in self.targets.each
        }

    @cached_property
    def _newest(self) -> Guarantee:
        return guarantee_by(self.current, self.known, self.targets)

    @cached_property
    def _undrawn(self) -> int:
        """The rows with no answer that the newest freeze does not cover."""
        return self.current.uncovered(self.known) if self.current else self.known.unsettled()
