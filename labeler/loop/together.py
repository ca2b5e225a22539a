"""Several questions about one pool. Each has a loop of its own, and a reply answers them all.

Three things let one reply serve them all. Their planned queries put first the items that all
are unsure of. They freeze at the same moment where they can. And freezes of one moment draw
their rows in one order. Only that order bears on a guarantee; the rest just saves replies.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labeler.evidence import NO_LABEL
from labeler.guarantee.costs import Route
from labeler.guarantee.freeze import Freeze
from labeler.guarantee.planner import FreezePlanner
from labeler.loop.loop import Loop
from labeler.loop.schedule import is_refit
from labeler.models.answers import Rows
from labeler.models.fit import Fit
from labeler.strategies.strategy import RECHECK, Query

PATIENCE = 3
"""A question that could be frozen waits for another that may learn for so many times its own
whole cost. The draws then serve both, and meanwhile its own labels improve for nothing."""


class Plan(NamedTuple):
    """What one question is to go on with."""

    fit: Fit
    freeze: Freeze | None
    """A new one, if it is time."""


def next_query(
    done: Sequence[bool], turn: int, propose: Callable[[int], Query | None]
) -> tuple[int, Query] | None:
    """A question's place, and what `propose` gives for it. Those that are not done take turns."""
    served = [at for at in range(len(done)) if all(done) or not done[at]]
    for step in range(len(served)):
        if query := propose(at := served[(turn + step) % len(served)]):
            return at, query
    return None


def is_random_for_others(phase: str, uniform_draw: bool) -> bool:
    """Whether a query's reply is marked as a uniform draw for the other questions too.

    A random repeat is one for every question that has an answer to repeat. A draw from the pool
    is not: it follows an order of the question that it was made for.
    """
    return uniform_draw and phase == RECHECK


def plans(loops: Sequence[Loop], fits: Sequence[Fit]) -> list[Plan]:
    """From each question's newest fit."""
    if len(loops) == 1:
        return [Plan(fits[0], loops[0].due_freeze(fits[0]))]
    planners = [loop.planner(fit) for loop, fit in zip(loops, fits, strict=True)]
    # One that is guaranteed would get no draws for newer labels while another is not.
    seeking = [at for at, loop in enumerate(loops) if loop.goal.seeks_guarantee]
    unmet = [at for at in seeking if not planners[at].guarantee.holds] or seeking
    due = [at for at in unmet if loops[at].goal.is_freeze_due(planners[at])]
    unfrozen = [at for at in unmet if loops[at].goal.promises_labels and _is_unfrozen(planners[at])]
    learning = [at for at in unfrozen if at not in due]
    if _are_waiting([planners[at] for at in due], [planners[at] for at in learning]):
        due = []
    whole = [loops[at].freezing(fits[at], planners[at]) for at in due]
    freezes = _freezes([loops[at] for at in due], whole)
    made = [Plan(fit, None) for fit in fits]
    if len(unfrozen) > 1 and learning:
        queries = _shared_queries([(loops[at], fits[at]) for at in learning])
        for at in unfrozen:
            made[at] = Plan(replace(fits[at], boundary=queries), None)
    for at, freeze in zip(due, freezes, strict=True):
        made[at] = Plan(fits[at], freeze)
    return made


def in_one_order(
    freezes: Sequence[Freeze], needs: Sequence[float], random: np.random.Generator
) -> list[Freeze]:
    """The same freezes, with their rows drawn anew. `needs` are the draws that each may take.

    Every row gets one exponential clock, and a freeze draws its own rows by clock over weight.
    Taken alone, that is the weighted draw that its bound assumes. Weights that favour some rows
    give way to their root mean square, so those freezes draw the very same rows. Even weights
    stay, since an exact rule may rest on them.
    """
    size = max(len(one.labels) for one in freezes)
    squares, shares = np.zeros(size), np.zeros(size)
    for freeze, need in zip(freezes, needs, strict=True):
        squares[freeze.order] += need * freeze.weights.astype(float) ** 2
        shares[freeze.order] += need
    clocks, drawn = random.exponential(size=size), []
    for freeze in freezes:
        rows, weights = freeze.order, freeze.weights
        if np.any(weights > 1):
            common = np.sqrt(squares[rows] / shares[rows])
            weights = (common / common.min()).astype(np.float32)
        drawn.append(freeze.reordered(np.argsort(clocks[rows] / weights), weights))
    return drawn


def refit_if_due(loops: Sequence[Loop], replies: int) -> None:
    """As `Loop.refit_if_due`, after so many replies. All the questions are fitted at once."""
    if is_refit(replies) or any(map(_is_refit_wanted, loops)):
        refit(loops)


def refit(loops: Sequence[Loop]) -> None:
    """As `Loop.refit`."""
    for loop in (loop for loop in loops if not (loop.goal.makes_draws or loop.batch)):
        loop.history.catch_up()
    for loop, plan in zip(loops, plans(loops, [loop.fit() for loop in loops]), strict=True):
        if design := loop.due_design(plan.fit):
            loop.draws = loop.draws.with_design(design)
        if plan.freeze:
            loop.freezes = [*loop.freezes, plan.freeze]
        loop.guide(plan.fit)


def _is_refit_wanted(loop: Loop) -> bool:
    goal, fitted = loop.goal, loop.guidance.count if loop.guidance else 0
    return loop.is_design_due() or goal.is_refit_due(loop.evidence, fitted)


def _is_unfrozen(planner: FreezePlanner) -> bool:
    return planner.current is None and planner.can_freeze


def _are_waiting(due: Sequence[FreezePlanner], learning: Sequence[FreezePlanner]) -> bool:
    """Freezing late costs few answers, and freezing apart costs a set of draws."""
    if not due or any(one.is_ending for one in due):
        return False
    patience = PATIENCE * min(one.count + _route(one).draws for one in due)
    return any(max(_route(one).learning, one.wait) <= patience for one in learning)


def _freezes(loops: Sequence[Loop], planners: Sequence[FreezePlanner]) -> list[Freeze]:
    if not loops:
        return []
    made = [loops[0].problem.seed, len(loops[0].freezes), len(loops[0].evidence)]
    random = np.random.default_rng([*made, *b"together"])
    own = [loop.goal.freeze(one, random, None) for loop, one in zip(loops, planners, strict=True)]
    return in_one_order(own, [_route(one).draws + 1.0 for one in planners], random)


def _shared_queries(learning: Sequence[tuple[Loop, Fit]]) -> Rows:
    """The queries that any of them has planned, first those of which all are least sure."""
    rows = np.unique(np.concatenate([fit.boundary for _, fit in learning]))
    doubt = np.zeros(len(rows))
    for loop, fit in learning:
        is_open = (loop.known.answers[rows] == NO_LABEL) & fit.covers(rows)
        doubt += is_open * (1 - fit.confidence[rows]) / (1 - loop.targets.accuracy)
    return rows[np.argsort(-doubt, kind="stable")]


def _route(planner: FreezePlanner) -> Route:
    """The cheapest way to its dearest target."""
    allowed = planner.expected.allowed
    routes = (planner.afresh(one).cheapest(allowed(one)) for one in planner.targets.each)
    return max(routes, key=lambda route: route.answers)
