"""A model for answers that allow several classes.

One model tells apart the families of classes that no answer divides, and learns from all answers.
Another, from the exact answers alone, shares each family's chance among its classes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from labeler.sampling.completion.answers import Floats, Rows, tally
from labeler.sampling.completion.blend.planning import CANDIDATES, CANDIDATES_PER_QUERY
from labeler.sampling.completion.choice import best_model, model_for
from labeler.sampling.completion.model import Candidates, Model, Task
from labeler.sampling.evidence import Observation

Allowed = Mapping[int, tuple[int, ...]]
"""By row, the classes that an item may still be of."""

FIRST_PER_PART = 4
"""A split class's items are asked about at random until there are so many answers for each part."""


@dataclass(frozen=True)
class Narrowed:
    family: Rows
    """Of each class."""
    coarse: Model | None
    fine: Model | None
    counts: Rows
    """The exact answers for each class."""
    rows: Rows
    """The items with only a narrowing answer, ascending."""
    allows: np.ndarray
    """(rows, classes)."""

    @classmethod
    def fit(cls, task: Task, allowed: Allowed) -> "Narrowed":
        answers, alike = task.answers, task.geometry.alike
        answered = set(alike[answers.items].tolist())
        open_ = {int(alike[row]): parts for row, parts in allowed.items()}
        rows = np.array(sorted(open_.keys() - answered), np.intp)
        allows = np.zeros((len(rows), task.class_count), bool)
        for at, row in enumerate(rows.tolist()):
            allows[at, list(open_[row])] = True
        family = _families(task.class_count, set(allowed.values()))
        items = np.concatenate([answers.items, rows])
        labels = family[np.concatenate([answers.labels, allows.argmax(axis=1)])]
        counts = np.bincount(answers.labels, minlength=task.class_count)
        coarse = _coarse(task, family, items, labels) if len(np.unique(labels)) > 1 else None
        if coarse is None:
            family = np.where(np.isin(family, labels), 0, -1)
        return cls(family, coarse, model_for(task), counts, rows, allows)

    @property
    def name(self) -> str:
        model = self.fine or self.coarse
        return f"{model.name if model else 'shares'}, with answers from before a split"

    @property
    def classes(self) -> Rows:
        return np.flatnonzero(np.isin(self.family, self.coarse.classes if self.coarse else [0]))

    @property
    def outlines(self) -> bool:
        return bool(self.fine and self.fine.outlines)

    def probabilities(self, rows: Rows) -> Floats:
        coarse, fine = (
            one.probabilities(rows) if one else None for one in (self.coarse, self.fine)
        )
        chances = self._joined(len(rows), coarse, fine)
        narrowed = np.isin(rows, self.rows)
        own = self.allows[np.searchsorted(self.rows, rows[narrowed])][:, self.classes]
        kept = (chances[narrowed] + 1e-300) * own
        chances[narrowed] = kept / kept.sum(axis=1, keepdims=True)
        return chances

    def held_out(self) -> Floats:
        count = int(self.counts.sum())
        coarse, fine = (one.held_out()[:count] if one else None for one in (self.coarse, self.fine))
        return self._joined(count, coarse, fine)

    def hindcast(self, count: int) -> Floats:
        return self.held_out()[-count:]

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        leads = candidates.chances[:, 0] - candidates.chances[:, 1]
        unsure = np.argsort(leads, kind="stable")[: max(CANDIDATES, CANDIDATES_PER_QUERY * count)]
        planned = candidates.rows[unsure]
        if self.fine:
            few = Candidates(planned, candidates.chances[unsure], candidates.on_cut[unsure])
            planned = self.fine.plan(few, count, random)
        is_new = self.allows @ self.counts < FIRST_PER_PART * self.allows.sum(axis=1)
        first = random.permutation(self.rows[is_new])[:count]
        return np.concatenate([first, planned[~np.isin(planned, first)]])

    def _joined(self, size: int, coarse: Floats | None, fine: Floats | None) -> Floats:
        within = np.zeros((size, len(self.family)))
        if self.fine and fine is not None:
            within[:, self.fine.classes] = fine + 1e-300
        else:
            within += self.counts
        chances = np.zeros_like(within)
        for column, family in enumerate(self.coarse.classes if self.coarse else [0]):
            members = np.flatnonzero(self.family == family)
            own, evenly = within[:, members] + 1e-300, 1 / (self.counts[members].sum() + 1)
            # As if one more answer had gone to any of them, since a part may be unseen as yet.
            own = (1 - evenly) * own / own.sum(axis=1, keepdims=True) + evenly / len(members)
            chances[:, members] = own if coarse is None else own * coarse[:, [column]]
        return chances[:, self.classes]


def _families(class_count: int, sets: set[tuple[int, ...]]) -> Rows:
    family = np.arange(class_count)
    for parts in sets:
        family[np.isin(family, family[list(parts)])] = family[list(parts)].min()
    return np.unique(family, return_inverse=True)[1]


def _coarse(task: Task, family: Rows, items: Rows, labels: Rows) -> Model:
    count, vectors = int(family.max()) + 1, task.class_vectors
    if vectors is not None:
        vectors = np.stack([vectors[family == one].mean(axis=0) for one in range(count)])
    answers = tally([*map(Observation, items.tolist(), labels.tolist())])
    return best_model(
        replace(task, answers=answers, class_count=count, class_vectors=vectors, suggestions=())
    )
