"""The ways of measuring how similar two items are. None depends on an answer."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from labeler.compiled import compiled
from labeler.graph.geometry import Geometry
from labeler.models.anchors import (
    centre_and_spread,
    for_latest_pool,
    sampled_rows,
    squared_distances,
)
from labeler.models.answers import Rows
from labeler.models.model import NewItems
from labeler.named_arrays import prefixed, under

FEATURES, GRAPH, WORDS, LAYERS, RANKS = "features", "graph", "words", "layers", "ranks"
RIDGE = 0.3
SMOOTHED_RIDGE = 0.05
"""Whitening, or averaging over neighbours, has already taken most of the noise out of a view."""
WHITENED_WIDTHS = range(4, 129)
"""Fewer columns have no useless direction to find, and more have too many."""
WHITENING_FLOOR = 0.05
"""Of the mean variance, so that no direction is stretched without bound."""
WHITENED_NEIGHBORS = 10
_FOLLOWED = 64
"""The most edges followed from one item. A row with thousands of duplicates has thousands."""
QUANTILES = 256
_ROUNDING = 1e-5
"""A scaled column that varies by less holds only rounding errors, which must not be ranked."""
EMBEDDING_WIDTH = 32
SAMPLED = 20_000
"""Means and spreads are measured on this many rows."""


@dataclass(frozen=True)
class DistanceKernel:
    """Items are similar as far as they lie close."""

    centre: np.ndarray
    spread: float
    is_embedding: bool
    """Embeddings suit the Gaussian kernel; tables, with their outliers, the Laplace kernel."""

    @classmethod
    def of(cls, matrix: np.ndarray, is_embedding: bool) -> "DistanceKernel":
        centre, spread = centre_and_spread(matrix[sampled_rows(len(matrix), SAMPLED)])
        return cls(centre.astype(np.result_type(matrix, np.float32)), spread, is_embedding)

    def scaled(self, vectors: np.ndarray) -> np.ndarray:
        points = vectors - self.centre
        points /= self.spread
        return points.astype(np.float32, copy=False)

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The similarity of each pair: 1 for an item with itself."""
        return self._of_scaled(self.scaled(first), self.scaled(second))

    def times(self, matrix: Any, rows: Rows, centres: Any, weights: np.ndarray) -> np.ndarray:
        """`between(matrix[rows], centres) @ weights`, in bounded memory."""
        blocks = np.array_split(rows, len(rows) * len(centres) // 1_000_000 + 1)
        centres = self.scaled(centres)
        each = (self._of_scaled(self.scaled(matrix[block]), centres) @ weights for block in blocks)
        return np.concatenate(list(each))

    def _of_scaled(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        apart = squared_distances(first, second)
        if not self.is_embedding:
            np.sqrt(apart, out=apart)
        # Far smaller values underflow to subnormal numbers, which are slow.
        np.minimum(apart, 30, out=apart)
        return np.exp(np.negative(apart, out=apart), out=apart)


class WordKernel:
    """Items are similar as far as they share terms. The methods are `DistanceKernel`'s."""

    def between(self, first: sparse.csr_array, second: sparse.csr_array) -> np.ndarray:
        return (first @ second.T).toarray()

    def times(self, matrix: Any, rows: Rows, centres: Any, weights: np.ndarray) -> np.ndarray:
        terms = np.unique(centres.indices)
        return matrix[rows][:, terms] @ (centres[:, terms].T @ weights)


@dataclass(frozen=True)
class Ranks:
    """Puts each number's rank within its column in its place, so that no long tail dominates."""

    quantiles: np.ndarray
    """(columns, quantiles), ascending."""
    axes: np.ndarray
    """What the ranks are multiplied by, to whiten them."""

    @classmethod
    def of(cls, features: np.ndarray, spread: float, step: sparse.csr_array) -> "Ranks":
        sample = features[sampled_rows(len(features), SAMPLED)]
        quantiles = np.quantile(sample, np.linspace(0, 1, QUANTILES), axis=0, method="nearest").T
        quantiles[np.ptp(quantiles, axis=1) < _ROUNDING * spread] = np.inf
        plain = cls(quantiles, np.eye(len(quantiles), dtype=np.float32))
        return cls(quantiles, _whitening_twice(plain.points(features), step)[0])

    def points(self, features: np.ndarray) -> np.ndarray:
        ranks = np.zeros(features.shape, np.float32)
        for at, quantiles in enumerate(self.quantiles):
            for side in ("left", "right"):  # Equal numbers share the middle of their ranks.
                ranks[:, at] += quantiles.searchsorted(features[:, at], side)
        return ranks @ (self.axes / (2 * self.quantiles.shape[1]))


@dataclass(frozen=True)
class View:
    name: str
    ridge: float
    matrix: Any
    """A row for each item of the pool."""
    kernel: DistanceKernel | WordKernel
    axes: np.ndarray | None = None
    """What the scaled features were multiplied by, if they were whitened."""

    def between(self, rows: Rows, columns: Rows) -> np.ndarray:
        return self.kernel.between(self.matrix[rows], self.matrix[columns])


class Views:
    """What every blend for one pool shares."""

    def __init__(self, geometry: Geometry) -> None:
        self.features, self._words, self._layers = (
            geometry.features,
            geometry.words,
            geometry.layers,
        )
        self._prepared = geometry.prepared
        self.step = _averaging(geometry.indptr, geometry.indices)
        """Times any matrix, it replaces each row by the mean over it and its neighbours."""
        norms = np.linalg.norm(self.features[sampled_rows(geometry.size, SAMPLED)], axis=1)
        is_unit = np.mean(np.abs(norms - 1) < 0.01) > 0.9
        self.is_embedding = bool(is_unit and self.features.shape[1] > EMBEDDING_WIDTH)
        self.scaling = DistanceKernel.of(self.features, self.is_embedding)
        self.plain = View(FEATURES, RIDGE, self.features, self.scaling)

    @cached_property
    def smoothed(self) -> View:
        """The features averaged along the graph."""
        axes = None
        if self.is_embedding:
            matrix = self.step @ (self.step @ self.features)
            matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-12)
        else:
            matrix, step = self.scaling.scaled(self.features), self.step
            if matrix.shape[1] in WHITENED_WIDTHS:
                if not (own := under(GRAPH, self._prepared)):
                    axes, step = _whitening_twice(matrix, step)
                    own = {"axes": axes, "nearest": _within_two(matrix @ axes, step)}
                    self._prepared |= prefixed(GRAPH, own)
                axes, step = own["axes"], _among(own["nearest"])
                matrix = matrix @ axes
            matrix += step @ matrix
        kernel = DistanceKernel.of(matrix, self.is_embedding)
        return View(GRAPH, SMOOTHED_RIDGE, matrix, kernel, axes)

    @cached_property
    def ranks(self) -> Ranks | None:
        if self.is_embedding or self.features.shape[1] not in WHITENED_WIDTHS:
            return None
        if not under(RANKS, self._prepared):
            ranks = Ranks.of(self.features, self.scaling.spread, self.step)
            self._prepared |= prefixed(RANKS, asdict(ranks))
        return Ranks(**under(RANKS, self._prepared))

    @cached_property
    def all(self) -> list[View]:
        views = [self.plain, self.smoothed]
        if self._words is not None:
            views.append(View(WORDS, RIDGE, self._words, WordKernel()))
        for name, layers in layer_views(self._layers).items():
            if name == LAYERS or (layers != layers[0]).any():  # A section may be blank in all.
                views.append(View(name, RIDGE, layers, DistanceKernel.of(layers, True)))
        if self.ranks:
            points = self.ranks.points(self.features)
            views.append(View(RANKS, SMOOTHED_RIDGE, points, DistanceKernel.of(points, False)))
        return views

    def with_neighborhoods(self, rows: Rows) -> np.ndarray:
        """Each row's features, plus their mean over it and its neighbours."""
        return self._with_neighborhoods[rows]

    @cached_property
    def _with_neighborhoods(self) -> np.ndarray:
        return self.features + self.step @ self.features


class _JoinedViews(Views):
    """Those of a geometry's `base`, which see the joined rows as a classifier sees new items."""

    def __init__(self, base: Views, geometry: Geometry) -> None:
        self._base, self._joined = base, slice(len(base.features), None)
        self.features, self._words = geometry.features, geometry.words
        self._layers, self.step = geometry.layers, _averaging(geometry.indptr, geometry.indices)
        self.is_embedding, self.scaling = base.is_embedding, base.scaling
        self.plain = replace(base.plain, matrix=self.features)

    @cached_property
    def smoothed(self) -> View:
        view, step = self._base.smoothed, self.step[self._joined]
        if self.is_embedding:
            near = np.unique(step.indices)
            own = step[:, near] @ (self.step[near] @ self.features)
            own /= np.linalg.norm(own, axis=1, keepdims=True).clip(min=1e-12)
        elif view.axes is None:
            own = (scaled := self.scaling.scaled(self.features))[self._joined] + step @ scaled
        else:
            whitened = self.scaling.scaled(self.features) @ view.axes
            new = NewItems.among(whitened[: self._joined.start], whitened[self._joined])
            own = new.features + new.neighborhoods()
        return replace(view, matrix=np.concatenate([view.matrix, own], dtype=view.matrix.dtype))

    @cached_property
    def ranks(self) -> Ranks | None:
        return self._base.ranks

    @cached_property
    def all(self) -> list[View]:
        matrices = {FEATURES: self.features, GRAPH: self.smoothed.matrix, WORDS: self._words}
        matrices |= layer_views(self._layers)
        if self.ranks:
            earlier = next(view.matrix for view in self._base.all if view.name == RANKS)
            matrices[RANKS] = np.vstack([earlier, self.ranks.points(self.features[self._joined])])
        return [replace(view, matrix=matrices[view.name]) for view in self._base.all]


views_of = for_latest_pool(Views, _JoinedViews)


def layer_views(layers: np.ndarray | None) -> dict[str, np.ndarray]:
    """By name. Each section of a conversation is a view, so that any one can decide the label."""
    if layers is None:
        return {}
    if layers.ndim == 2:
        return {LAYERS: layers}
    return {f"{LAYERS} {at + 1}": layers[:, at] for at in range(layers.shape[1])}


def blank_layers(arrays: Mapping[str, np.ndarray]) -> np.ndarray | None:
    """One item's layers, in the shape that the views among a stored blend's `arrays` expect."""
    centres = {key: arrays[key] for key in arrays if re.fullmatch(rf"{LAYERS}.*/centre", key)}
    if not centres:
        return None
    sections = [int(number) for key in centres for number in re.findall(r"\d{1,4}", key)]
    return np.zeros((1, *sorted(sections)[-1:], len(centres.popitem()[1])), np.float32)


def _averaging(indptr: np.ndarray, indices: np.ndarray) -> sparse.csr_array:
    size = len(indptr) - 1
    graph = sparse.csr_array((np.ones(len(indices), np.float32), indices, indptr), (size, size))
    graph = graph + sparse.eye_array(size, dtype=np.float32)
    graph.data[:] = np.repeat(1 / np.diff(graph.indptr), np.diff(graph.indptr))
    return graph


def _within_two(points: np.ndarray, step: sparse.csr_array) -> np.ndarray:
    """For each item, those within two steps on the graph that `points` put nearest."""
    kept = np.tile(np.arange(len(points), dtype=np.int32)[:, None], WHITENED_NEIGHBORS)
    _find_within_two(step.indptr, step.indices, points, kept)
    return kept


def _among(kept: np.ndarray) -> sparse.csr_array:
    """The mean over each item, those that it has kept, and those that have kept it."""
    count = len(kept)
    ends = np.repeat(np.arange(count), kept.shape[1]), kept.ravel()
    graph = sparse.csr_array((np.ones(kept.size, bool), ends), (count, count))
    graph = graph + graph.T
    return _averaging(graph.indptr, graph.indices)


@compiled
def _find_within_two(
    indptr: np.ndarray, indices: np.ndarray, points: np.ndarray, kept: np.ndarray
) -> None:
    """Fill each item's row of `kept`, as far as it has other items in reach."""
    seen_by, squares = np.zeros(len(points), np.int64), np.empty(kept.shape[1])
    for item in range(len(points)):
        squares[:], seen_by[item], worst = np.inf, item + 1, 0
        for near in indices[indptr[item] : indptr[item + 1]][:_FOLLOWED]:
            for far in indices[indptr[near] : indptr[near + 1]][:_FOLLOWED]:
                if seen_by[far] <= item:
                    seen_by[far], square = item + 1, 0.0
                    for column in range(points.shape[1]):
                        square += (points[far, column] - points[item, column]) ** 2
                    if square < squares[worst]:
                        kept[item, worst], squares[worst] = far, square
                        worst = int(squares.argmax())


def _whitening_twice(
    points: np.ndarray, step: sparse.csr_array
) -> tuple[np.ndarray, sparse.csr_array]:
    """A first whitening finds truer neighbours. Returns the whitening by those, and their mean."""
    step = _among(_within_two(points @ _whitening(points, step), step))
    return _whitening(points, step), step


def _whitening(points: np.ndarray, step: sparse.csr_array) -> np.ndarray:
    """Shrinks the directions in which neighbours differ, since those tell little of the class."""
    rows = sampled_rows(len(points), SAMPLED)
    near, far = step[rows].nonzero()
    some = sampled_rows(len(near), 10 * SAMPLED)
    gaps = points[rows[near[some]]] - points[far[some]]
    scatter = (gaps.T @ gaps).astype(np.float64)
    variances, axes = np.linalg.eigh(scatter * len(scatter) / max(np.trace(scatter), 1e-12))
    return (axes / np.sqrt(variances.clip(min=0) + WHITENING_FLOOR)).astype(np.float32)
