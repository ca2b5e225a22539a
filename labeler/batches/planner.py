"""The cheapest proof for one batch.

A small batch allows few mistakes, and a good model knows where most of them are. So its doubtful
rows are left out of the freeze's order, and all asked: until then they count as wrong. The rest
are drawn uniformly, which lets `guarantee.exact_rule` take the place of the bets.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import pdtrc

from labeler.evidence import NO_LABEL, LabelArrays
from labeler.guarantee.evaluation import EXACT_SHARE, exact_rule_of
from labeler.guarantee.exact_rule import ExactRule, exact_rule
from labeler.guarantee.freeze import Freeze, risk_of
from labeler.guarantee.planner import FreezePlanner
from labeler.targets.target import Target

MOST_ALLOWED = 75
"""Where more mistakes are allowed, the doubtful rows are too many to ask, and weights do better."""
TEACHING = 0.5
"""An answer for a doubtful row teaches the model, which saves later batches this much of one."""
STEPS_AHEAD = 40
CLEARLY_CHEAPER = 0.8
"""A second freeze uses up most of the risk that is left, so it must promise this much."""


class _Route(NamedTuple):
    left_out: int
    answers: float


@dataclass(frozen=True, eq=False)
class BatchPlanner(FreezePlanner):
    """Its `known` is the batch's."""

    whole: LabelArrays = field(kw_only=True)
    """The same for the whole pool, all of which the model learns from."""

    def is_due(self) -> bool:
        if self.guarantee.holds:  # The batch is sealed with these labels.
            return False
        if self._rule is None or self.is_ending:
            return super().is_due()
        target = self.targets.each[0]
        if not self.can_freeze or not self._has_learnt_enough(target):
            return False
        if len(self.targets.each) > 1:
            return True
        onward = self.answers_onward(target, self.expected.allowed(target))
        return self.answers_afresh(target) < CLEARLY_CHEAPER * onward

    def freeze(self, random: np.random.Generator, order: np.ndarray | None = None) -> Freeze:
        freeze = super().freeze(random, order)
        # The exact rule shows the target or nothing, and a budget's end must show what it can.
        if self._exact_route is None or self.is_ending:
            return freeze
        target, losses = self.targets.each[0], self._losses
        doubtful_first = np.argsort(-losses, kind="stable")
        places = random.permutation(doubtful_first[self._exact_route.left_out :])
        return replace(
            freeze,
            order=self.expected.rows[places].astype(np.int32),
            weights=np.ones(len(places), np.float32),
            intruders=np.array([self.expected.allowed(target) + 1.0]),
            foreseen=losses[None, places].astype(np.float32),
        )

    def answers_afresh(self, target: Target) -> float:
        if self._exact_route is None:
            return self._routes[target].answers
        return self._exact_route.answers

    def answers_onward(self, target: Target, allowed: float) -> float:
        if (rule := self._rule) is None:
            return super().answers_onward(target, allowed)
        freeze, bound = self.current, self._newest.bounds.get(target.key)
        if not (freeze and bound and bound.draws) or allowed + 1 < rule.least_ruled_out(0):
            return math.inf
        drawn, finds = len(bound.draws.losses), int(bound.draws.losses.sum()) - self._newest.gaps
        if not len(ahead := freeze.order[drawn:]):
            return self._undrawn + self._newest.gaps
        in_order = freeze.is_drawn[self.expected.rows]
        losses = self.expected.losses(target, self.expected.frozen)
        hidden = self.expected.scaled(losses)[in_order].sum()
        rate = (hidden + max(bound.found - finds, 0)) / len(ahead)
        draws = _draws_to_pass(rule, len(freeze.order), np.array([rate]), drawn, finds)[0]
        return self._undrawn + draws * float(np.mean(self.known.answers[ahead] == NO_LABEL))

    @property
    def _taught(self) -> LabelArrays:
        return self.whole

    @cached_property
    def _rule(self) -> ExactRule | None:
        """That of the newest freeze."""
        claim = self.current and self.current.claim(self.targets.each[0])
        return exact_rule_of(self.current, *claim[:2]) if self.current and claim else None

    @cached_property
    def _losses(self) -> np.ndarray:
        return self.expected.losses(self.targets.each[0], self.expected.newest)

    @cached_property
    def _exact_route(self) -> _Route | None:
        """None where the exact rule does not apply: it counts whole mistakes, for one target."""
        (target, *others), size = self.targets.each, len(self.expected.rows)
        allowed = self.expected.allowed(target)
        if others or target.loss_steps > 1 or allowed > MOST_ALLOWED or size <= allowed + 1:
            return None
        if self.expected.stands_for is not None:  # The freeze itself is planned on every row.
            return None
        rule = exact_rule(size, allowed, 0.0, EXACT_SHARE * risk_of(len(self.freezes)))
        left_out = np.arange(size - int(allowed) - 1)
        rest = np.cumsum(np.sort(self._losses))[::-1][left_out]
        # The rule's steps are nearly the same shares of any number of rows.
        answers = left_out + _draws_to_pass(rule, size, rest / size) * (1 - left_out / size)
        best = int(np.argmin(answers - TEACHING * left_out))
        return _Route(best, float(answers[best]))


def _draws_to_pass(
    rule: ExactRule, size: int, rates: np.ndarray, drawn: int = 0, finds: int = 0
) -> np.ndarray:
    """About how many more draws it takes, if each is a mistake at one of these rates."""
    counts = [one for one in range(finds, finds + STEPS_AHEAD) if rule.least_ruled_out(one) <= size]
    steps = (np.array([*map(rule.draws, counts), size]) - drawn).clip(min=0)
    is_failed = pdtrc(np.arange(len(counts)), rates[:, None] * steps[:-1])
    return steps[0] + np.minimum.accumulate(is_failed, axis=1) @ np.diff(steps)
