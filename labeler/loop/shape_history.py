"""A loop's snapshots of the boundary's shape. Each part of one is worked out when it is needed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from labeler.advice import Reason
from labeler.by_row import held
from labeler.evidence import standing_labels
from labeler.loop import shape_steps, steps
from labeler.loop.schedule import due_in
from labeler.loop.snapshot import Snapshot, trimmed

if TYPE_CHECKING:
    from labeler.loop.loop import Loop


class ShapeHistory:
    """A view of the loop's `snapshots`, which it changes in place."""

    def __init__(self, loop: "Loop") -> None:
        self._loop, self._problem = loop, loop.problem

    def checkpoints(self) -> list[int]:
        return due_in(self._loop.evidence, self._problem.geometry.size)

    def catch_up(self) -> None:
        """Take the snapshots that are missing, oldest first and without their diagrams."""
        for count in self.checkpoints()[len(self._loop.snapshots) :]:
            self._loop.snapshots.append(self.snapshot_at(count))

    def snapshot_at(self, count: int) -> Snapshot:
        """Of the first `count` entries of the evidence, without its diagrams."""
        fit, labels = self._loop.fit(count), len(standing_labels(self._loop.evidence[:count]))
        focus = self._problem.focus
        snapshot = Snapshot(count, labels, fit.unseen_share, fit.tolerated_share, focus=focus)
        if focus is None or not 0 < np.mean(fit.space.has(held(fit.labels), focus)) < 1:
            return snapshot
        from labeler.loop.plausible import unanswered_edge

        edge = unanswered_edge(self._problem.geometry, fit, focus)
        return replace(snapshot, unanswered_edge=len({*edge.tolist()} - self._loop.held_out))

    def confirm(self, place: int) -> Snapshot:
        """One of the snapshots with its confirmed loops."""
        snapshot = self._loop.snapshots[place]
        if not snapshot.confirmed:
            labels = standing_labels(self._loop.evidence[: snapshot.count])
            confirmed = self._loop.compute(
                shape_steps.confirm, self._problem, labels, self._loop.fit(snapshot.count)
            )
            self._loop.snapshots[place] = replace(snapshot, confirmed=confirmed)
        return self._loop.snapshots[place]

    def measure(self, place: int) -> list[steps.Document]:
        """Give one of the snapshots its `movements`, and return them."""
        if (movements := self._loop.snapshots[place].movements) is None:
            movements = []
            if classes := self._outlined_classes(place):
                fit = self._loop.fit(self._loop.snapshots[place].count)
                movements = self._loop.compute(
                    shape_steps.movements, self._problem, fit, classes, sorted(self._loop.held_out)
                )
            self._loop.snapshots[place] = replace(self._loop.snapshots[place], movements=movements)
        return movements

    def draw(self, place: int) -> Snapshot:
        """One of the snapshots with all its parts, the diagrams included."""
        self.measure(place)
        snapshot = self.confirm(place)
        if not snapshot.completed:
            answered, completed = (
                shape_steps.estimate(self._problem, labels, self._loop.compute)
                for labels in (
                    standing_labels(self._loop.evidence[: snapshot.count]),
                    self._loop.fit(snapshot.count).labels,
                )
            )
            completed = shape_steps.mark_confirmed(self._problem, snapshot.confirmed, completed)
            self._loop.snapshots[place] = replace(
                snapshot,
                answered=trimmed(snapshot.labels, answered),
                completed=trimmed(snapshot.labels, completed),
            )
        return self._loop.snapshots[place]

    def reasons(self) -> Iterator[Reason]:
        """The cheaper comes first."""
        from labeler.loop.convergence import settled_reason, unseen_reasons

        if self._loop.snapshots and self._outlined_classes(-1):
            yield from unseen_reasons(self._loop.snapshots[-1], self._loop.known.size)
            yield settled_reason(self.measure(-1))

    def _outlined_classes(self, place: int) -> list[int]:
        if (focus := self._problem.focus) is None:
            return shape_steps.looped_classes(self._problem, self.confirm(place).confirmed)
        return [] if self._loop.snapshots[place].unanswered_edge is None else [focus]
