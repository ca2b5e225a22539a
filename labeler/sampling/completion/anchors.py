"""A fixed sample of the pool, small enough for dense algebra. A small pool is its own sample."""

import weakref
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from labeler.sampling.completion.answers import Floats, Rows
from labeler.sampling.graph.geometry import Geometry
from labeler.sampling.graph.neighbors import nearest

MAX_ANCHORS = 3000
GRAPH_NEIGHBORS = 10
INTERPOLATED_FROM = 4
LEAK = 1e-4
"""Added to the Laplacian's diagonal, so that a label's pull fades over very long paths."""


def squared_distances(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


class Anchors:
    """What every fit of one pool shares. It depends on no answer."""

    def __init__(self, features: NDArray[np.floating], twin: NDArray[np.integer]) -> None:
        self._features = features
        self._twin = twin
        self.distinct = np.flatnonzero(twin == np.arange(len(twin)))
        self.rows = np.random.default_rng(0).permutation(self.distinct)[:MAX_ANCHORS]
        self._slot = np.full(len(twin), -1, np.int32)
        self._slot[self.rows] = np.arange(len(self.rows))
        sample = features[self.rows].astype(np.float64)
        self._centre = sample.mean(axis=0)
        self._spread = float(np.sqrt(2 * sample.var(axis=0).sum())) or 1.0
        self.points = self.points_of(self.rows)
        self.squares = squared_distances(self.points, self.points)
        np.fill_diagonal(self.squares, 0)

    def points_of(self, rows: Rows) -> Floats:
        """Features, centred and scaled so that two items lie 1 apart in the mean square."""
        points: Floats = self._features[rows] - self._centre
        points /= self._spread
        return points

    def squares_between(self, rows: Rows, others: Rows) -> Floats:
        first, second = self.places(rows), self.places(others)
        if (first >= 0).all() and (second >= 0).all():
            return self.squares.take(second[:, None] * len(self.rows) + first).T
        points = self.points if rows is self.rows else self.points_of(rows)
        return squared_distances(points, self.points_of(others))

    def weights(self, rows: Rows) -> sparse.csr_array:
        """Each row as a weighted mean of its nearest anchors; an anchor is itself."""
        rows = self._twin[rows].astype(np.intp)
        columns, shares = self._interpolation
        width = columns.shape[1]
        new = rows[shares[rows, 0] == 0]
        if len(new):
            points = self.points_of(new)
            columns[new] = nearest(self.points, points, width)
            apart = np.column_stack(
                [np.linalg.norm(self.points[near] - points, axis=1) for near in columns[new].T]
            )
            closeness = ((apart[:, :1] + 1e-12) / (apart + 1e-12)) ** 4
            shares[new] = closeness / closeness.sum(axis=1, keepdims=True)
        entries = shares[rows].ravel(), columns[rows].ravel(), np.arange(len(rows) + 1) * width
        return sparse.csr_array(entries, shape=(len(rows), len(self.rows)))

    @cached_property
    def _interpolation(self) -> tuple[NDArray[np.int32], Floats]:
        """Every item's nearest anchors and their shares, filled in as they are needed."""
        shape = len(self._twin), min(INTERPOLATED_FROM, len(self.rows))
        columns, shares = np.zeros(shape, np.int32), np.zeros(shape)
        columns[self.rows, 0], shares[self.rows, 0] = np.arange(len(self.rows)), 1
        return columns, shares

    @cached_property
    def ranks(self) -> NDArray[np.int16]:
        """[i, j]: how many anchors are nearer to anchor i than anchor j is."""
        ranks = np.empty(self.squares.shape, np.int16)
        np.put_along_axis(ranks, self.squares.argsort(axis=1), np.arange(len(ranks)), axis=1)
        return ranks

    def places(self, rows: Rows) -> NDArray[np.int32]:
        """Each row's place among the anchors, or -1."""
        return self._slot[self._twin[rows]]

    @cached_property
    def harmonic(self) -> Floats:
        """Correlations of the random field on the anchors' graph, whose mean is harmonic."""
        size = len(self.rows)
        reach = self.squares[self.ranks == min(GRAPH_NEIGHBORS, size - 1)] + 1e-12
        first, second = np.nonzero(self.squares <= reach[:, None])
        laplacian = np.zeros((size, size))
        laplacian[first, second] = -np.exp(-4 * self.squares[first, second] / reach[first])
        laplacian += laplacian.T
        np.fill_diagonal(laplacian, 0)
        degrees = -laplacian.sum(axis=1)
        np.fill_diagonal(laplacian, degrees + LEAK * (degrees.mean() or 1.0))
        covariance: Floats = linalg.inv(laplacian, overwrite_a=True, check_finite=False)
        scale = 1 / np.sqrt(np.diag(covariance))
        covariance *= scale
        covariance *= scale[:, None]
        return covariance


_latest: dict[int, Anchors] = {}


def anchors_of(geometry: Geometry) -> Anchors:
    """The pool's anchors, kept for as long as it is the pool being fitted."""
    key = id(geometry)
    anchors = _latest.get(key)
    if anchors is None:
        _latest.clear()
        anchors = _latest[key] = Anchors(geometry.features, geometry.twin)
        weakref.finalize(geometry, _latest.pop, key, None)
    return anchors
