"""What a model is given, and what it must do. `choice.BUILT_IN` lists the kinds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import distances, nearest
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.models.answers import Answers, Floats, Rows
from labeler.models.guesses.source import Source
from labeler.named_arrays import Arrays

NEW_ITEM_NEIGHBORS = 10
_CHANCES_AT_ONCE = 2_000_000


class Estimator(NamedTuple):
    """A user's scikit-learn classifier, which is only ever cloned."""

    classifier: Any
    inputs: Any
    """The pool as the classifier takes it, with a row for each item."""


@dataclass(frozen=True)
class Task:
    """What a model is fitted to."""

    geometry: Geometry
    answers: Answers
    """With one answer for each group of near-duplicates."""
    class_count: int
    seed: int
    class_vectors: np.ndarray | None = None
    """Prior evidence: each class's name and description, as features."""
    guesses: Sequence[Source] = ()
    estimator: Estimator | None = None
    focus: int | None = None
    """The one class whose boundary is wanted, if the others' are not."""
    space: LabelSpace = ONE_CLASS
    effort: float = 1.0
    """With less, a fit to thousands of answers is quicker and a little rougher."""


@dataclass(frozen=True)
class Candidates:
    """The items that could be asked about."""

    rows: Rows
    chances: np.ndarray
    """Each one's highest probabilities, descending."""

    @property
    def margins(self) -> np.ndarray:
        return self.chances[:, 0] - self.chances[:, 1]


@dataclass(frozen=True)
class NewItems:
    """Items from outside the pool. Their nearest references stand in for edges on the graph."""

    features: np.ndarray
    words: sparse.csr_array | None
    layers: np.ndarray | None
    references: np.ndarray
    """The features of those of the pool's items that a model file keeps."""
    near: np.ndarray
    """(items, neighbours): places among the references, nearest first."""
    apart: np.ndarray
    """The distance to each of those."""

    @classmethod
    def among(
        cls,
        references: np.ndarray,
        features: np.ndarray,
        words: sparse.csr_array | None = None,
        layers: np.ndarray | None = None,
    ) -> "NewItems":
        features = features.astype(references.dtype, copy=False)
        near = nearest(references, features, min(NEW_ITEM_NEIGHBORS, len(references)))
        used, places = np.unique(near.ravel(), return_inverse=True)
        own = len(used) + np.repeat(np.arange(len(near)), near.shape[1])
        apart = distances(np.concatenate([references[used], features]), own, places)
        return cls(features, words, layers, references, near, apart.reshape(near.shape))

    def averaging(self, weights: np.ndarray) -> sparse.csr_array:
        """(items, references): takes the mean over each item's neighbours, with these weights."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        return rows_of(self.near, shares, len(self.references))

    def neighborhoods(self) -> np.ndarray:
        """The mean of each item and its neighbours, as one step on the graph gives it."""
        size = self.near.shape[1]
        around = self.averaging(np.ones(self.near.shape)) @ self.references
        return (self.features + size * around) / (size + 1)


class Model(Protocol):
    """A classifier of the pool's rows. The same task always gives the same one."""

    name: str
    classes: Rows
    """The classes that it can infer, ascending. They are the columns of its probabilities."""
    has_sharp_boundary: bool
    """Whether it takes the classes to be separable, so that unexplored regions matter."""

    def probabilities(self, rows: Rows) -> Floats:
        """(rows, classes)."""

    def held_out(self) -> Floats:
        """(answers, classes): what it would give each answered item without that one's answer."""

    def held_out_latest(self, count: int) -> Floats:
        """The same for the latest `count` answers. A model may leave them all out together."""
        return self.held_out()[-count:]

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        """The candidates whose answers would help most, best first; `count` of them or more."""


OnFitted = Callable[[Task, Model], object]
"""Is shown the model behind a fit."""


class Classifier(Protocol):
    """The part of a built-in model that predicts. It holds plain arrays, and none of the pool."""

    def probabilities_of(self, new: NewItems) -> Floats:
        """(items, classes), by the same code that serves the pool's rows."""


class BuiltIn(Model, Protocol):
    """A model that goes by the features alone, and can be saved in a model file."""

    @staticmethod
    def suits(task: Task) -> bool:
        """Whether it is worth fitting."""

    @classmethod
    def fit(cls, task: Task) -> "BuiltIn":
        """The task has answers of two classes or more."""

    def needs_no_rival(self) -> bool:
        """Whether it fits so well that the kinds after it are not worth trying."""
        return False

    def to_arrays(self, references: Rows) -> dict[str, np.ndarray]:
        """Its classifier, for a file that keeps these rows. The names are a stored format."""

    @staticmethod
    def load(arrays: Arrays) -> Classifier: ...


def in_blocks(model: Model, rows: Rows) -> Iterator[tuple[slice, Floats]]:
    """Slices of `rows` with their probabilities, in bounded memory."""
    step = _CHANCES_AT_ONCE // len(model.classes)
    for block in (slice(start, start + step) for start in range(0, len(rows), step)):
        yield block, model.probabilities(rows[block])


def rows_of(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    """The sparse matrix whose row i has `values[i]` in the columns `columns[i]`."""
    starts = np.arange(len(values) + 1) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))
