"""The labeling loop: answers in; queries, inferred labels and advice out. It does no I/O.

A simulation drives all of it through `tell`. The service splits it: web processes `follow` the log
and `propose`, while workers `fit` and `catch_up`, and store what comes out.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from labeler.estimation import steps
from labeler.estimation.problem import Problem
from labeler.estimation.schedule import due_in, is_refit
from labeler.estimation.snapshot import COMPARED, Snapshot, trimmed
from labeler.estimation.steps import Compute, compute_here
from labeler.sampling.completion.result import Completion
from labeler.sampling.evidence import UNDECIDED, Observation, standing_labels
from labeler.sampling.strategies.names import DEFAULT_STRATEGY, GUIDED
from labeler.sampling.strategies.strategy import Query, Strategy

if TYPE_CHECKING:
    from labeler.estimation.advice import Advice

NOBODY: frozenset[int] = frozenset()


class Loop:
    def __init__(
        self, problem: Problem, strategy: str = DEFAULT_STRATEGY, compute: Compute = compute_here
    ) -> None:
        self.problem, self.is_guided = problem, strategy == GUIDED
        self.evidence: list[Observation] = []
        self.labels: dict[int, int] = {}
        """Each decided item's standing label."""
        self.snapshots: list[Snapshot] = []
        self._strategy_name, self._compute = strategy, compute
        self._followed = 0
        self._untold: dict[int, int | None] = {}
        self._guidance: Completion | None = None
        self._fits: dict[int, Completion] = {}
        self._paid = 0

    def follow(self, evidence: list[Observation]) -> None:
        """Take the evidence as it now stands: the same list grown longer, or another one."""
        if evidence is not self.evidence:
            self._untold |= dict.fromkeys(self.labels)
            self.evidence, self.labels, self._followed = evidence, {}, 0
            self.snapshots, self._fits, self._paid = [], {}, 0
        for item, label, _, _, free, *_ in evidence[self._followed :]:
            self._paid += not free
            if label == UNDECIDED:
                self.labels.pop(item, None)
            else:
                self.labels[item] = label
            self._untold[item] = self.labels.get(item)
        self._followed = len(evidence)

    def guide(self, completion: Completion | None) -> None:
        """Steer the coming queries by this fit, which may be of older evidence."""
        self._guidance = completion

    def propose(self, open: Set[int] = NOBODY, excluded: Set[int] = NOBODY) -> Query | None:
        """As `Strategy.propose`."""
        self._strategy.update(self._untold)
        self._untold = {}
        self._strategy.guide(self._guidance)
        return self._strategy.propose(open, excluded, self.evidence)

    def tell(self, observation: Observation) -> None:
        """Take one more answer, and do here and now whatever falls due."""
        self.evidence.append(observation)
        self.follow(self.evidence)
        if is_refit(self._paid) or len(self.labels) == self.problem.geometry.size:
            for _ in self.catch_up():
                pass
            self.steer()

    def steer(self) -> None:
        """Guide the queries by a fit to all the evidence."""
        if self.is_guided:
            self.guide(self.fit())

    def fit(self, count: int | None = None) -> Completion:
        """The completion of all the evidence, or of its first `count` entries."""
        count = len(self.evidence) if count is None else count
        if count not in self._fits:
            wanted = {snapshot.count for snapshot in self.snapshots[-COMPARED:]}
            wanted.add(max(self._fits, default=0))
            self._fits = {at: fit for at, fit in self._fits.items() if at in wanted}
            self._fits[count] = self._compute(steps.fit, self.problem, self.evidence[:count])
        return self._fits[count]

    def resume(self, snapshots: Sequence[Snapshot], fits: Mapping[int, Completion]) -> None:
        """Take up what was worked out earlier for this same evidence, and by count its fits."""
        self.snapshots, self._fits = list(snapshots), dict(fits)

    def checkpoints(self) -> list[int]:
        return due_in(self.evidence, self.problem.geometry.size)

    def catch_up(self) -> Iterator[Snapshot]:
        """Take the snapshots that are missing, oldest first and without their diagrams."""
        from labeler.estimation.history import label_snapshot

        for count in self.checkpoints()[len(self.snapshots) :]:
            previous = self.fit(self.snapshots[-1].count) if self.snapshots else None
            self.snapshots.append(label_snapshot(self.evidence[:count], self.fit(count), previous))
            yield self.snapshots[-1]

    def confirm(self, place: int) -> Snapshot:
        """One of the snapshots with its confirmed loops."""
        snapshot = self.snapshots[place]
        if not snapshot.confirmed:
            labels = standing_labels(self.evidence[: snapshot.count])
            confirmed = self._compute(steps.confirm, self.problem, labels)
            self.snapshots[place] = replace(snapshot, confirmed=confirmed)
        return self.snapshots[place]

    def draw(self, place: int) -> Snapshot:
        """The same with its diagrams too, which cost far more than the rest of it."""
        snapshot = self.confirm(place)
        if not snapshot.completed:
            answered, completed = (
                trimmed(snapshot.labels, steps.estimate(self.problem, labels, self._compute))
                for labels in (
                    standing_labels(self.evidence[: snapshot.count]),
                    self.fit(snapshot.count).labels,
                )
            )
            self.snapshots[place] = replace(snapshot, answered=answered, completed=completed)
        return self.snapshots[place]

    def advice(self, target_accuracy: float) -> "Advice":
        """As of the last snapshot."""
        from labeler.estimation.advice import advise

        if self.snapshots and self.confirm(-1).confirmed["loops"]:
            for place in range(len(self.snapshots))[-COMPARED:]:
                self.draw(place)
        return advise(self.snapshots, target_accuracy, self.problem.geometry.features)

    def is_stable(self, target_accuracy: float) -> bool:
        """Whether `advice` says so. Diagrams are drawn only once they could decide it."""
        from labeler.estimation.advice import STABLE, label_reasons

        reasons = label_reasons(self.snapshots, target_accuracy, self.problem.geometry.size)
        return all(one.ok for one in reasons) and self.advice(target_accuracy).verdict == STABLE

    @cached_property
    def _strategy(self) -> Strategy:
        from labeler.sampling.strategies.registry import make_strategy

        return make_strategy(self._strategy_name, self.problem.geometry, self.problem.seed)
