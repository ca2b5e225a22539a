"""A model for answers that gave a tag which has been split since.

Such an item has its other tags, and at least one of the parts. One model learns from all answers
whether an item has any part. Another learns from the exact answers which parts those items have.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_, or_

import numpy as np

from labeler.evidence import Observation
from labeler.models.answers import Floats, Rows, tally
from labeler.models.model import Candidates, Model, Task
from labeler.models.split_classes import FIRST_PER_PART, Allowed, families
from labeler.models.tags.model import least_sure, members_of, tag_model_for


@dataclass
class SplitTagModel(Model):
    task: Task
    coarse: Model | None
    """It takes an item with any part to have them all."""
    fine: Mapping[tuple[int, ...], tuple[Rows, Model | None]]
    """By a split tag's parts: the places of the answers that have any, and a model of those."""
    rows: Rows
    """The items whose only answer is from before the split, ascending."""
    certain: np.ndarray
    possible: np.ndarray
    """(rows, tags): what they surely have, and the parts that they may have."""

    def __post_init__(self) -> None:
        self.name = (
            f"{self.coarse.name if self.coarse else 'shares'}, with answers from before a split"
        )
        self.classes, self.has_sharp_boundary = np.arange(self.task.class_count), False

    @classmethod
    def fit(cls, task: Task, allowed: Allowed) -> "SplitTagModel":
        space, count, groups = task.space, task.class_count, task.geometry.near_duplicate_of
        open_ = {int(groups[row]): labels for row, labels in allowed.items()}
        rows = sorted(open_.keys() - set(groups[task.answers.items].tolist()))
        certain, at_most = (
            space.array(reduce(op, open_[row]) for row in rows) for op in (and_, or_)
        )
        splits = {space.classes_of(reduce(or_, one) & ~reduce(and_, one)) for one in open_.values()}
        family = families(count, splits - {()})
        members, fine = members_of(task), {}
        joined = [*task.answers.labels.tolist(), *at_most.tolist()]
        for one in np.flatnonzero(np.bincount(family) > 1):
            parts = tuple(np.flatnonzero(family == one).tolist())
            places, whole = np.flatnonzero(members[:, parts].any(axis=1)), space.label_of(parts)
            fine[parts] = places, tag_model_for(replace(task, answers=task.answers.take(places)))
            joined = [label | whole if label & whole else label for label in joined]
        answers = tally([*map(Observation, [*task.answers.items.tolist(), *rows], joined)], space)
        coarse = tag_model_for(replace(task, answers=answers, guesses=()))
        known = space.members(certain, count), space.members(at_most & ~certain, count)
        return cls(task, coarse, fine, np.array(rows, np.intp), *known)

    def probabilities(self, rows: Rows) -> Floats:
        chances = self.coarse.probabilities(rows) if self.coarse else self._alike(len(rows))
        is_partial = np.isin(rows, self.rows)
        own = np.searchsorted(self.rows, rows[is_partial])
        chances[is_partial] = self.possible[own]
        for parts in self.fine:
            chances[:, parts] *= self._within(parts, rows)
        # It has one of its parts at least.
        open_ = chances[is_partial]
        chances[is_partial] = open_ / open_.sum(axis=1, keepdims=True).clip(1e-12, 1)
        chances[is_partial] += self.certain[own]
        return chances

    def held_out(self) -> Floats:
        items = self.task.answers.items
        chances = self.coarse.held_out()[: len(items)] if self.coarse else self._alike(len(items))
        for parts, (places, model) in self.fine.items():
            within = self._within(parts, items)
            if model and len(places):
                within[places] = model.held_out()[:, parts]
            chances[:, parts] *= within
        return chances

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        planned = (self.coarse.plan if self.coarse else least_sure)(candidates, count, random)
        answered = self.possible @ members_of(self.task).sum(axis=0)
        is_new = answered < FIRST_PER_PART * self.possible.sum(axis=1)
        first = random.permutation(self.rows[is_new])[:count]
        return np.concatenate([first, planned[~np.isin(planned, first)]])

    def _within(self, parts: tuple[int, ...], rows: Rows) -> Floats:
        """The chance of each part, were the item to have any."""
        places, model = self.fine[parts]
        if model and len(rows):
            return model.probabilities(rows)[:, parts]
        counts = members_of(self.task)[places][:, parts].sum(axis=0)
        return np.tile((counts + 1) / (len(places) + len(parts)), (len(rows), 1))

    def _alike(self, size: int) -> Floats:
        """With no coarse model, all the answers have the same tags and families."""
        seen = np.vstack([members_of(self.task), self.certain | self.possible])
        return np.tile((seen.sum(axis=0) + 0.1) / (len(seen) + 1), (size, 1))
