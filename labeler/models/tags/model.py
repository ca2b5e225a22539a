"""The models for tags. Each is a `Model` whose probabilities need not sum to 1.

Its `classes` are all the tags, and a candidate's one chance is the F1 to expect of its best set.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import _safe_indexing  # Public, despite its name.

from labeler.evidence import NO_LABEL
from labeler.models.anchors import sampled_rows
from labeler.models.answers import Floats, Rows
from labeler.models.blend.members import STANDARDIZED_ON, NamePrior
from labeler.models.blend.model import Blend, BlendClassifier, loaded_blend, most_uncertain
from labeler.models.blend.views import Views, views_of
from labeler.models.choice import may_fall_back
from labeler.models.model import Candidates, Estimator, Model, Task
from labeler.models.own_estimator import FOLDS, seeded
from labeler.models.tags.calibration import TagCalibration, Term, chances_by, fitted_weights
from labeler.named_arrays import Arrays, under

NEAR_A_NAME = 2.5
"""An item is, from so many standard deviations of the pool's closeness to that name."""
_SUREST = 1e-6


def tag_model_for(task: Task) -> Model | None:
    """None while there are no guesses, and all the answers are the same."""
    own = best_tag_model(task) if len(set(task.answers.labels.tolist())) > 1 else None
    return TagsWithGuesses.fit(task, own) if task.guesses else own


def best_tag_model(task: Task) -> Model:
    """Of those that go by the features alone."""
    if task.estimator:
        try:
            return OwnTagEstimator.fit(task, task.estimator)
        except ValueError as error:
            if not may_fall_back(task, error):
                raise
    return TagBlend.fit(task)


def members_of(task: Task) -> np.ndarray:
    """(answers, tags)."""
    return task.space.members(task.answers.labels, task.class_count)


@dataclass(frozen=True)
class TagNames(NamePrior):
    """Tags do not compete, so an item's closeness to a name is set beside the other items'."""

    uses_neighbors = False

    @classmethod
    def of(cls, views: Views, vectors: np.ndarray) -> "TagNames":
        sample = views.features[sampled_rows(len(views.features), STANDARDIZED_ON)]
        # What all descriptions share, such as their form of words, says nothing of any one.
        centred = vectors - vectors.mean(axis=0) * (len(vectors) > 1)
        spreads = (sample @ centred.T).std(axis=0).clip(min=1e-6)
        prior = cls((centred / spreads[:, None]).astype(np.float32), views.scaling.centre)
        return replace(prior, usual=prior.scores(sample)[1].mean(axis=0))

    def closeness(self, summed: np.ndarray) -> np.ndarray:
        return (summed - self.centre).astype(np.float32, copy=False) @ self.vectors.T

    def scores(self, summed: np.ndarray) -> np.ndarray:
        closeness = self.closeness(summed)
        return np.stack([closeness, expit(2 * (closeness - NEAR_A_NAME)) - self.usual])


class TagBlend(Blend):
    """One solve for each view serves all the tags, as it serves all the classes."""

    @classmethod
    def fit(cls, task: Task) -> "Blend":
        members, names = members_of(task), None
        if task.class_vectors is not None:
            names = TagNames.of(views_of(task.geometry), task.class_vectors)
        tags = np.arange(task.class_count)
        return cls.mixed(
            task, tags, members, names, lambda held, _: TagCalibration.of(held, members)
        )

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        order = most_uncertain(candidates.chances[:, 0], count)
        losses = 1 - candidates.chances[order, 0]
        return self.spread_out(candidates.rows[order], losses / max(losses[0], _SUREST), count)

    @staticmethod
    def load(arrays: Arrays) -> BlendClassifier:
        return loaded_blend(arrays, TagCalibration(**under("calibration", arrays)), TagNames)


def least_sure(candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
    order = np.lexsort((random.random(len(candidates.rows)), candidates.chances[:, 0]))
    return candidates.rows[order[: 4 * count]]


@dataclass
class OwnTagEstimator(Model):
    """A copy of a user's classifier for each tag."""

    name: str
    classes: Rows
    fitted: Any
    inputs: Any
    held_out_scores: Floats
    calibration: TagCalibration
    has_sharp_boundary: bool = False

    @classmethod
    def fit(cls, task: Task, estimator: Estimator) -> "OwnTagEstimator":
        items, members = task.answers.items, members_of(task)

        def fitted_to(places: Rows) -> Any:
            each = OneVsRestClassifier(seeded(estimator.classifier, task.seed))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Label .* is present in all training examples")
                return each.fit(_safe_indexing(estimator.inputs, items[places]), members[places])

        folds, held_out = np.arange(len(items)) % FOLDS, np.zeros(members.shape)
        for fold in np.unique(folds):
            held = _safe_indexing(estimator.inputs, items[folds == fold])
            held_out[folds == fold] = _scores(fitted_to(np.flatnonzero(folds != fold)), held)
        name, calibration = (
            type(estimator.classifier).__name__,
            TagCalibration.of(held_out, members),
        )
        fitted, tags = fitted_to(np.arange(len(items))), np.arange(task.class_count)
        return cls(name, tags, fitted, estimator.inputs, held_out, calibration)

    def probabilities(self, rows: Rows) -> Floats:
        return self.probabilities_of(_safe_indexing(self.inputs, rows))

    def probabilities_of(self, inputs: Any) -> Floats:
        return self.calibration.chances(_scores(self.fitted, inputs))

    def held_out(self) -> Floats:
        return self.calibration.chances(self.held_out_scores)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        return least_sure(candidates, count, random)


def _scores(fitted: OneVsRestClassifier, inputs: Any) -> Floats:
    """A tag with answers of one kind only has a stand-in, whose `predict_proba` is exact."""

    def of_tag(one: Any) -> np.ndarray:
        if hasattr(one, "predict_proba"):
            return np.nan_to_num(one.predict_proba(inputs))[:, 1]
        if hasattr(one, "decision_function"):
            return expit(2 * one.decision_function(inputs))
        return one.predict(inputs)

    return np.column_stack([*map(of_tag, fitted.estimators_)]).astype(float)


@dataclass
class TagsWithGuesses(Model):
    """The answers show how far to trust each source, and on which tags."""

    task: Task
    own: Model | None
    weights: Floats

    def __post_init__(self) -> None:
        self.name = f"{self.own.name} and guesses" if self.own else "guesses"
        self.classes, self.has_sharp_boundary = np.arange(self.task.class_count), False

    @classmethod
    def fit(cls, task: Task, own: Model | None) -> "TagsWithGuesses":
        # An unchecked import may be the very model whose guesses are being judged.
        weighed = np.flatnonzero(~task.answers.unverified)
        chances = own.held_out()[weighed] if own else None
        terms = _terms(task, task.answers.items[weighed], chances)
        return cls(task, own, fitted_weights(terms, members_of(task)[weighed]))

    def probabilities(self, rows: Rows) -> Floats:
        chances = self.own.probabilities(rows) if self.own else None
        return chances_by(self.weights, _terms(self.task, rows, chances))

    def held_out(self) -> Floats:
        chances = self.own.held_out() if self.own else None
        return chances_by(self.weights, _terms(self.task, self.task.answers.items, chances))

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        return (self.own.plan if self.own else least_sure)(candidates, count, random)


def _terms(task: Task, rows: Rows, chances: Floats | None) -> Sequence[Term]:
    """Of the model's own chances, and of each source's guesses for the item and its neighbours."""
    count, sources = task.class_count, len(task.guesses)
    usual = -np.log(count + 1)
    terms = [Term(1.0, usual if chances is None else 0, 1, by_tag=0.3)]
    if chances is not None:
        terms.append(Term(logit(chances.clip(_SUREST, 1 - _SUREST)), 1, 0.3))
    around = views_of(task.geometry).step[rows]
    near = np.unique(around.indices)
    for source in task.guesses:
        is_given = task.space.members(source.labels[rows], count)
        is_denied = ~is_given & (source.labels[rows, None] != NO_LABEL)
        nearby = around[:, near] @ task.space.members(source.labels[near], count).astype(np.float32)
        terms += [
            Term(is_given, (1 - usual) / sources, 1.5, by_tag=0.7),
            Term(is_denied, -1.5 / sources, 1.5, by_tag=0.5),
            Term(nearby, 0, 1.5),
            Term(is_given * source.sureness[rows, None], 0.5 / sources, 1),
            Term(is_denied * source.sureness[rows, None], -0.3 / sources, 1),
        ]
    return terms
