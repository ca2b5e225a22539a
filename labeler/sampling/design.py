"""How rows are drawn: each one's weight and predicted class, fixed before the draws."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from labeler.evidence import NO_LABEL
from labeler.guarantee.freeze import drawn_order

EVEN_SHARE = 0.3
"""Of the draws, so that a row keeps a chance however sure the model is of it."""
_LEFT_AFTER_LEARNING = 0.75
"""Of the latest draws' variance: what the next ones are taken to have at least."""
_NEW_DOUBT = 2.0
"""After n draws, a model is taken to overlook about this many in n rows."""


class Predicted(NamedTuple):
    """A design's rows by kind and class. The last column is for what it leaves unpredicted."""

    counts: np.ndarray
    """How many rows of each kind it expects in each class."""
    squares: np.ndarray
    """The sum of the squared chances of the class, each divided by its row's weight."""
    peaks: np.ndarray
    """The largest predicted chance of the class, divided by the row's weight."""
    lightest: np.ndarray
    """For each kind, its least weight, or infinity if none of its rows can be drawn."""


@dataclass(frozen=True, eq=False)
class Design:
    """It never changes. Any predictions give unbiased estimates, and good ones give narrow ones."""

    weights: NDArray[np.float32]
    """For every row that the pool had. Each draw is in proportion to these, among the rows left."""
    likeliest: NDArray[np.int16]
    chances: NDArray[np.float16]
    """Each row's likeliest classes or tags, and their chances. Classes' sum to at most 1."""
    variance: float
    """What the model foresees for the shares as one draw estimates them, summed over the classes.
    The draws of a design count in inverse proportion to it."""
    variances: NDArray[np.float64]
    """The same for each class, or more if earlier draws say so. Only the bets go by these."""
    present: int
    """How many of the rows were in the pool, and not removed."""
    count: int = 0
    """How many observations its model had."""
    margin: float = 0.0
    """The one that the confidence sequence's bets aim at. With 0 there are none."""

    @classmethod
    def uniform(cls, size: int, class_count: int, margin: float = 0.0) -> "Design":
        nothing = np.empty((size, 0), np.int16), np.empty((size, 0), np.float16)
        variances = np.full(class_count, max(class_count - 1, 1) / class_count**2)
        return cls(
            np.ones(size, np.float32), *nothing, variances.sum(), variances, size, margin=margin
        )

    @classmethod
    def predicting(
        cls,
        likeliest: np.ndarray,
        chances: np.ndarray,
        is_open: np.ndarray,
        class_count: int,
        present: int,
        count: int,
        draws: int,
        margin: float,
        even_share: float = EVEN_SHARE,
        rest: np.ndarray | None = None,
    ) -> "Design":
        """Over the open rows. Weights that follow their deviations give the least variance.

        `draws` is how many were made before. Other answers may have misled the model.
        `rest` is as in `TagChances`. For classes, it is what the listed ones leave.
        """
        classes, listed = likeliest[is_open], chances[is_open].astype(float)
        is_listed = classes != NO_LABEL
        others = class_count - is_listed.sum(axis=1)
        left = (1 - listed.sum(axis=1)).clip(min=0) if rest is None else rest[is_open]
        other = left / np.maximum(others, 1)
        of_listed, of_other = listed * (1 - listed), other * (1 - other)
        deviations = np.sqrt(of_listed.sum(axis=1) + others * of_other + 1e-12)
        weights = even_share + (1 - even_share) * deviations / deviations.mean()
        overlooked = _NEW_DOUBT / (draws + 10) / class_count
        extra = (of_listed - of_other[:, None]) / weights[:, None]
        unlisted = np.sum((of_other + overlooked) / weights)
        variances: np.ndarray = np.bincount(classes[is_listed], extra[is_listed], class_count)
        variances = (variances + unlisted) * weights.sum() / present**2
        every = np.zeros(len(is_open), np.float32)
        every[is_open] = weights
        # Rounding down keeps each row's sum within 1.
        stored = (np.floor(chances.astype(np.float32) * 2048) / 2048).astype(np.float16)
        predictions = likeliest.astype(np.int16), stored
        return cls(every, *predictions, float(variances.sum()), variances, present, count, margin)

    def heeding(self, seen: np.ndarray) -> "Design":
        """With the variances that the latest draws had. A model that is too sure bets too much."""
        return replace(self, variances=np.maximum(self.variances, _LEFT_AFTER_LEARNING * seen))

    @property
    def size(self) -> int:
        return len(self.weights)

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum(dtype=float))

    @cached_property
    def closed(self) -> np.ndarray:
        """The rows that it never draws."""
        return np.flatnonzero(self.weights == 0)

    def out_of_reach(self, is_wanted: np.ndarray) -> np.ndarray:
        """The wanted rows that it never draws, in a pool that may have grown."""
        rows = np.append(self.closed, np.arange(self.size, len(is_wanted)))
        return rows[is_wanted[rows]]

    def order(self, seed: int, number: int) -> np.ndarray:
        """Its rows as they are drawn. Designs with other numbers have independent orders."""
        if (seed, number) not in self._orders:
            rows = np.flatnonzero(self.weights).astype(np.int32)
            random = np.random.default_rng([seed, number, *b"design"])
            self._orders[seed, number] = rows[drawn_order(self.weights[rows], random)]
        return self._orders[seed, number]

    @cached_property
    def _orders(self) -> dict[tuple[int, int], np.ndarray]:
        return {}

    def predictions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Classes and chances that sum to 1. The class after the last means no prediction."""
        chances, nothing = self.chances[rows].astype(float), len(self.variances)
        classes = np.where(self.likeliest[rows] == NO_LABEL, nothing, self.likeliest[rows])
        return (
            np.column_stack([classes, np.full(len(rows), nothing)]),
            np.column_stack([chances, (1 - chances.sum(axis=1)).clip(min=0)]),
        )

    def of_tag(self, tag: int) -> "Design":
        """Its predictions as of two classes: 1 for the rows with this tag, and 0 for the rest."""
        if tag not in self._of_tags:
            shared = {field.name: getattr(self, field.name) for field in fields(self)}
            shared["variances"] = np.full(2, self.variances[tag])
            self._of_tags[tag] = _OfTag(**shared, tag=tag)
        return self._of_tags[tag]

    @cached_property
    def _of_tags(self) -> "dict[int, Design]":
        return {}

    def unpredicted(self, class_count: int) -> "Design":
        """The same draws, for classes of which it knows nothing."""
        likeliest, chances = self.likeliest[:, :0], self.chances[:, :0]
        variances = np.full(class_count, self.variance / class_count)
        return replace(self, likeliest=likeliest, chances=chances, variances=variances)

    def predicted(self, kinds: np.ndarray, kind_count: int) -> Predicted:
        """`kinds` has a place for every row, and is negative for those to leave out."""
        rows = np.flatnonzero((self.weights > 0) & (kinds[: self.size] >= 0))
        (classes, chances), weights = self.predictions(rows), self.weights[rows].astype(float)
        shape = kind_count, len(self.variances) + 1
        cells = (kinds[rows, None].astype(np.intp) * shape[1] + classes).ravel()
        counts = np.bincount(cells, chances.ravel(), shape[0] * shape[1]).astype(float)
        peaks, lightest = np.zeros(len(counts)), np.full(kind_count, np.inf)
        scaled = (chances / weights[:, None]).ravel()
        squares = np.bincount(cells, scaled * chances.ravel(), len(counts)).astype(float)
        np.maximum.at(peaks, cells, scaled)
        np.minimum.at(lightest, kinds[rows], weights)
        return Predicted(
            counts.reshape(shape), squares.reshape(shape), peaks.reshape(shape), lightest
        )

    @cached_property
    def predicted_in_all(self) -> Predicted:
        return self.predicted(np.zeros(self.size, np.intp), 1)

    def in_classes(self, places: Sequence[Collection[int]], class_count: int) -> "Design":
        """After a change of the classes. `places` has what each of its own has become."""
        new = np.array([*(min(one) if len(one) == 1 else NO_LABEL for one in places), NO_LABEL])
        likeliest, chances = new[self.likeliest].astype(np.int16), self.chances.copy()
        for first in range(likeliest.shape[1]):
            for later in range(first + 1, likeliest.shape[1]):
                is_merged = likeliest[:, first] == likeliest[:, later]
                chances[is_merged, first] += chances[is_merged, later]
                chances[is_merged, later] = 0
        variances = np.zeros(class_count)
        for parts, variance in zip(places, self.variances, strict=True):
            variances[list(parts)] += variance
        variances[variances == 0] = self.variances.mean()
        return replace(self, likeliest=likeliest, chances=chances, variances=variances)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Design":
        values: dict[str, Any] = {field.name: arrays[field.name] for field in fields(cls)}
        return cls(**{name: v if v.ndim else v.item() for name, v in values.items()})


@dataclass(frozen=True, eq=False)
class _OfTag(Design):
    """It shares the arrays of the design for all the tags."""

    tag: int = 0

    def predictions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.likeliest.shape[1]:
            return super().predictions(rows)
        own = self.chances[rows] * (self.likeliest[rows] == self.tag)
        chances = own.sum(axis=1, dtype=float).clip(max=1)  # Merged tags' chances are summed.
        return np.tile([0, 1], (len(rows), 1)), np.column_stack([1 - chances, chances])


class Round(NamedTuple):
    """The rows that one design drew, in their order, whether or not they were answered."""

    design: Design
    rows: Sequence[int]
