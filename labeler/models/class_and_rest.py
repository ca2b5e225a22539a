"""A model for a map on which one class's boundary is wanted, among any number of classes.

That class is told from the rest by a model of its own, whose kernel then suits its outline alone.
What is left of each item's chance is shared among the classes of its nearest other answers.
"""

from dataclasses import dataclass, replace

import numpy as np

from labeler.graph.neighbors import nearest
from labeler.label_space import ONE_CLASS
from labeler.models.anchors import anchors_of, nearness
from labeler.models.answers import Floats, Rows
from labeler.models.model import Candidates, Model, Task

NEAREST = 4
EVENLY = 0.15
"""This share goes to all the other classes alike, since a few neighbours prove little."""


def as_two_sides(task: Task) -> Task:
    """With the label 1 for the class in focus, and 0 for the rest."""
    assert task.focus is not None
    labels = task.space.has(task.answers.labels, task.focus).astype(np.intp)
    answers = replace(task.answers, labels=labels)
    return replace(
        task, answers=answers, class_count=2, class_vectors=None, focus=None, space=ONE_CLASS
    )


@dataclass
class ClassAndRest(Model):
    task: Task
    sides: Model
    """Fitted to `as_two_sides(task)`."""

    def __post_init__(self) -> None:
        self.name, self.has_sharp_boundary = self.sides.name, self.sides.has_sharp_boundary
        self.classes = np.unique(self.task.answers.labels)

    @staticmethod
    def suits(task: Task) -> bool:
        """In many columns, the nearest answers are too poor a guide to the other classes."""
        return task.focus is not None and task.class_count > 2 and task.geometry.has_few_columns

    def probabilities(self, rows: Rows) -> Floats:
        return self._joined(rows, self.sides.probabilities(rows))

    def held_out(self) -> Floats:
        return self._joined(self.task.answers.items, self.sides.held_out(), is_held_out=True)

    def held_out_latest(self, count: int) -> Floats:
        latest = self.task.answers.items[-count:]
        return self._joined(latest, self.sides.held_out_latest(count), is_held_out=True)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        return self.sides.plan(candidates, count, random)

    def _joined(self, rows: Rows, sides: Floats, is_held_out: bool = False) -> Floats:
        task, anchors = self.task, anchors_of(self.task.geometry)
        others = task.answers.take(np.flatnonzero(task.answers.labels != task.focus))
        points, answered = anchors.points_of(rows), anchors.points_of(others.items)
        near = nearest(answered, points, min(NEAREST, len(others)))
        apart = np.linalg.norm(answered[near] - points[:, None], axis=2)
        if is_held_out:
            apart[others.items[near] == rows[:, None]] = 1e9
        order = apart.argsort(axis=1)
        near, weights = np.take_along_axis(near, order, 1), nearness(np.sort(apart, axis=1))
        weights *= (1 - EVENLY) / weights.sum(axis=1, keepdims=True)
        chances = np.full((len(rows), len(self.classes)), EVENLY / (len(self.classes) - 1))
        columns = np.searchsorted(self.classes, others.labels[near])
        np.add.at(chances, (np.arange(len(rows))[:, None], columns), weights)
        chances *= sides[:, :1]
        chances[:, self.classes == task.focus] = sides[:, 1:]
        return chances
