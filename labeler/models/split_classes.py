"""A model for answers that allow several classes.

One model tells apart the families of classes that no answer divides, and learns from all answers.
Each family has another, which learns from its exact answers to share its chance among its classes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from labeler.evidence import Observation
from labeler.models.answers import Answers, Floats, Rows, tally
from labeler.models.blend.model import most_uncertain
from labeler.models.choice import best_model, model_for
from labeler.models.model import Candidates, Model, Task

Allowed = Mapping[int, tuple[int, ...]]
"""By row, the classes that an item may still be of."""

FIRST_PER_PART = 4
"""A split class's items are asked about at random until there are so many answers for each part."""


@dataclass
class SplitClassModel(Model):
    family: Rows
    """Of each class."""
    coarse: Model | None
    fine: Mapping[int, Model]
    """By family, once there is something to go by."""
    answers: Answers
    """The exact ones."""
    rows: Rows
    """The items whose only answer is a class that was split since, ascending."""
    allows: np.ndarray
    """(rows, classes)."""

    def __post_init__(self) -> None:
        model = next(iter(self.fine.values()), self.coarse)
        self.name = f"{model.name if model else 'shares'}, with answers from before a split"
        families = self.coarse.classes if self.coarse else [0]
        self.classes = np.flatnonzero(np.isin(self.family, families))
        self.has_sharp_boundary = any(model.has_sharp_boundary for model in self.fine.values())

    @classmethod
    def fit(cls, task: Task, allowed: Allowed) -> "SplitClassModel":
        answers, near_duplicate_of = task.answers, task.geometry.near_duplicate_of
        answered = set(near_duplicate_of[answers.items].tolist())
        open_ = {int(near_duplicate_of[row]): parts for row, parts in allowed.items()}
        rows = np.array(sorted(open_.keys() - answered), np.intp)
        allows = np.zeros((len(rows), task.class_count), bool)
        for at, row in enumerate(rows.tolist()):
            allows[at, list(open_[row])] = True
        family = families(task.class_count, set(allowed.values()))
        items = np.concatenate([answers.items, rows])
        labels = family[np.concatenate([answers.labels, allows.argmax(axis=1)])]
        coarse = _coarse(task, family, items, labels) if len(np.unique(labels)) > 1 else None
        if coarse is None:
            family = np.where(np.isin(family, labels), 0, -1)
        fine = {}
        for one in sorted({int(family[parts[0]]) for parts in allowed.values()}):
            own = answers.take(np.flatnonzero(family[answers.labels] == one))
            if model := model_for(replace(task, answers=own)):
                fine[one] = model
        return cls(family, coarse, fine, answers, rows, allows)

    @property
    def counts(self) -> Rows:
        return np.bincount(self.answers.labels, minlength=len(self.family))

    def probabilities(self, rows: Rows) -> Floats:
        coarse = self.coarse.probabilities(rows) if self.coarse else None
        fine = {one: model.probabilities(rows) for one, model in self.fine.items()}
        chances = self._joined(len(rows), coarse, fine)
        is_partial = np.isin(rows, self.rows)
        own = self.allows[np.searchsorted(self.rows, rows[is_partial])][:, self.classes]
        kept = (chances[is_partial] + 1e-300) * own
        chances[is_partial] = kept / kept.sum(axis=1, keepdims=True)
        return chances

    def held_out(self) -> Floats:
        count, families = len(self.answers), self.family[self.answers.labels]
        coarse = self.coarse.held_out()[:count] if self.coarse else None
        fine = {one: model.probabilities(self.answers.items) for one, model in self.fine.items()}
        for one, model in self.fine.items():
            if one in families:
                fine[one][families == one] = model.held_out()
        return self._joined(count, coarse, fine)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        unsure = most_uncertain(candidates.margins, count)
        planned = candidates.rows[unsure]
        if self.fine:
            least_known = min(self.fine, key=lambda one: self.counts[self.family == one].mean())
            few = Candidates(planned, candidates.chances[unsure])
            planned = self.fine[least_known].plan(few, count, random)
        is_new = self.allows @ self.counts < FIRST_PER_PART * self.allows.sum(axis=1)
        first = random.permutation(self.rows[is_new])[:count]
        return np.concatenate([first, planned[~np.isin(planned, first)]])

    def _joined(self, size: int, coarse: Floats | None, fine: Mapping[int, Floats]) -> Floats:
        counts, chances = self.counts, np.zeros((size, len(self.family)))
        for column, family in enumerate(self.coarse.classes.tolist() if self.coarse else [0]):
            members = np.flatnonzero(self.family == family)
            own = np.zeros((size, len(members))) + 1e-300
            if family in fine:
                known = self.fine[family].classes
                own[:, np.isin(members, known)] += fine[family][:, np.isin(known, members)]
            else:
                own += counts[members]
            evenly = 1 / (counts[members].sum() + 2)
            # A part may be unseen as yet, so a share that shrinks with the answers goes to all.
            own = (1 - evenly) * own / own.sum(axis=1, keepdims=True) + evenly / len(members)
            chances[:, members] = own if coarse is None else own * coarse[:, [column]]
        return chances[:, self.classes]


def families(class_count: int, sets: set[tuple[int, ...]]) -> Rows:
    """For each class, the number of its family. Classes that share a set are of one."""
    family = np.arange(class_count)
    for parts in sets:
        family[np.isin(family, family[list(parts)])] = family[list(parts)].min()
    return np.unique(family, return_inverse=True)[1]


def _coarse(task: Task, family: Rows, items: Rows, labels: Rows) -> Model:
    """The task keeps its count of classes, by which the kind of model is chosen."""
    if (vectors := task.class_vectors) is not None:
        vectors = np.stack([vectors[family == one].mean(axis=0) for one in np.unique(family)])
    answers = tally([*map(Observation, items.tolist(), labels.tolist())])
    return best_model(replace(task, answers=answers, class_vectors=vectors, guesses=(), focus=None))
