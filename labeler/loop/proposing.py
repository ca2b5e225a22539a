"""The choice of a loop's next query: a repeat, its goal's own, a check, or its strategy's."""

from collections.abc import Container, Iterable, Set
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from labeler.batches.checking import BatchChecking
from labeler.evidence import Batch
from labeler.goals.goal import Turn
from labeler.guarantee.checking import Checking
from labeler.guarantee.freeze import in_force
from labeler.loop.problem import Problem
from labeler.loop.repeats import SecondOpinions, random_repeat, recheck
from labeler.models.fit import Fit
from labeler.models.weighed_answers import weigh
from labeler.strategies.strategy import Query, Strategy
from labeler.voting.standard import ONE_ANSWER

if TYPE_CHECKING:
    from labeler.loop.loop import Loop


class _AnyOf:
    """A union of sets that is never built."""

    def __init__(self, *parts: Container[Any]) -> None:
        self._parts = parts

    def __contains__(self, item: object) -> bool:
        return any(item in part for part in self._parts)


class _Outside:
    def __init__(self, rows: range) -> None:
        self._rows = rows

    def __contains__(self, item: Any) -> bool:
        return not self._rows.start <= item < self._rows.stop


class Proposer:
    """All that it keeps can be worked out again. No query costs a pass over the pool."""

    def __init__(self, problem: Problem, strategy: str) -> None:
        self._problem, self._strategy_name = problem, strategy
        self._changes: dict[int, int | None] = {}
        self._set_numbers: dict[int, int] = {}
        self._planned: tuple[object, Fit | None, Checking, SecondOpinions | None] | None = None

    def note(self, changes: Iterable[tuple[int, int | None]]) -> None:
        """Items with the labels that they now have, if any."""
        self._changes.update((item, self._for_strategy(label)) for item, label in changes)

    def propose(
        self,
        loop: "Loop",
        open: Set[int],
        excluded: Set[int],
        answered: Container[int],
        may_repeat: bool,
    ) -> Query | None:
        """As `Loop.propose`, with the test items among the `excluded`."""
        goal, taken = loop.goal, _AnyOf(open, excluded, answered)
        may_repeat = may_repeat and loop.is_guided and goal.rechecks
        if loop.batch:
            return self._propose_within(loop, loop.batch, open, taken, may_repeat)
        if may_repeat and (repeat := _repeat(loop, open, taken)):
            return repeat
        draws = loop.begun_draws()
        now = Turn(
            *(loop.problem.geometry, loop.problem.seed, loop.guidance, loop.known, loop.evidence),
            *(open, taken, draws, loop.is_guided, loop.steering_guarantee),
            loop.budget[1] if loop.budget else None,
        )
        if (own := goal.propose(now)) or goal.makes_draws:
            return own
        self._strategy.update(self._changes)
        self._changes = {}
        self._strategy.guide(loop.guidance)
        if ties := loop.known.ties:  # They have no label to learn from, but they are settled.
            excluded = ties.keys() | excluded
        query = self._strategy.propose(open, excluded, loop.evidence)
        checking, again = self._plan(loop)
        if query and query.item in answered:
            return self.propose(loop, open, {query.item, *excluded}, answered, may_repeat)
        if not goal.seeks_guarantee:
            return query or checking.any_unsettled(taken)
        if not loop.is_steered:
            return checking.in_turn(query, taken) or checking.any_unsettled(taken)
        turn, guarantee = len(loop.evidence) + len(open), loop.steering_guarantee()
        return (
            checking.propose(guarantee, turn, taken, loop.is_ending(guarantee))
            or (again and again.propose(turn, taken))
            or query
            or checking.any_unsettled(taken)
        )

    def _propose_within(
        self, loop: "Loop", batch: Batch, open: Set[int], taken: Container[int], may_repeat: bool
    ) -> Query | None:
        if batch.is_finished or (guarantee := loop.guarantee()).holds:
            return None
        taken, turn = _AnyOf(_Outside(batch.rows), taken), len(loop.evidence) + len(open)
        checking, again = self._plan(loop)
        assert isinstance(checking, BatchChecking)
        copies, seed = loop.problem.geometry.near_duplicate_of, loop.problem.seed
        return (
            (may_repeat and _repeat(loop, open, taken))
            or checking.propose(guarantee, turn, taken, loop.is_ending(guarantee))
            or (again and again.propose(turn, taken))
            or checking.to_learn(turn, open, taken, copies, seed)
            or checking.any_unsettled(taken)
        )

    def _plan(self, loop: "Loop") -> tuple[Checking, SecondOpinions | None]:
        """What the guiding fit says of the checks and of asking again. It is worked out once."""
        known, fit = loop.known, loop.guidance
        freeze = next(reversed(in_force(loop.freezes, known.standard)), None)
        inputs = id(fit), freeze, loop.targets, known, known.standard, loop.batch
        if self._planned is None or self._planned[0] != inputs:
            # The arrays are read at once, and only the votes are looked back at.
            then, again = replace(known, votes=known.votes.copy()), None
            weighed = weigh(fit, then, loop.reliability) if fit else None
            if weighed and loop.is_guided and known.standard != ONE_ANSWER:
                again = SecondOpinions(weighed, known)
            checking = (BatchChecking if loop.batch else Checking)(
                weighed.by_standard if weighed else None, freeze, loop.checked, loop.targets
            )
            self._planned = inputs, fit, checking, again
        self._planned[2].known = loop.checked
        return self._planned[2:]

    def _for_strategy(self, label: int | None) -> int | None:
        """Strategies take classes. Each set of tags is one, unless a single tag is in focus."""
        space, focus = self._problem.space, self._problem.focus
        if label is None or not space.multilabel:
            return label
        if focus is not None:
            return focus if space.has(label, focus) else focus + 1
        return self._set_numbers.setdefault(label, len(self._set_numbers))

    @cached_property
    def _strategy(self) -> Strategy:
        from labeler.strategies.registry import make_strategy

        problem = self._problem
        return make_strategy(self._strategy_name, problem.geometry, problem.seed, problem.focus)


def _repeat(loop: "Loop", open: Set[int], taken: Container[int]) -> Query | None:
    known = loop.known
    is_due = (owed := _repeats_owed(loop)) > 0 and owed > len(known.votes.keys() & open)
    if is_due and (query := random_repeat(known, taken, loop.problem.seed)):
        return query
    if known.standard == ONE_ANSWER and loop.guidance:
        return recheck(loop.guidance, loop.evidence, loop.labels, taken)
    return None


def _repeats_owed(loop: "Loop") -> int:
    """A manager who chose one answer needs none. A freeze ends them, if the choice is clear."""
    sample, known = loop.choose_standard(), loop.known
    is_needless = loop.targets.standard == ONE_ANSWER or not loop.goal.seeks_guarantee
    if is_needless or (in_force(loop.freezes, known.standard) and not sample.is_open):
        return 0
    return sample.wanted(len(known.votes)) - len(known.repeats)
