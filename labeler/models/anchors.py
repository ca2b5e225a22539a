"""A fixed sample of the pool, small enough for dense algebra, and its regions with no answer.

A small pool is its own sample. A region is an item with its nearest neighbours, so it is measured
in items, not in volume. One with no answer could hide a whole patch of another class.
"""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.sparse.csgraph import laplacian as laplacian_of
from scipy.sparse.linalg import splu

from labeler.compiled import compiled
from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import nearest
from labeler.models.answers import Floats, Rows
from labeler.models.model import rows_of
from labeler.ridge import inverse_root

MAX_ANCHORS = 3000
SCALE_NEIGHBOR = 10
"""An item's edges are long or short beside that to this nearest neighbour."""
_ITEMS_AT_ONCE = 200_000
_SOLVED_AT_ONCE = 32
INTERPOLATED_FROM = 4
LEAK = 1e-4
"""Added to the Laplacian's diagonal, so that a label's pull fades over very long paths."""

PLANNED = (12, 96)
"""A coverage plan has a query for every ten answers, within these limits."""
REGIONS_WEIGHED = 150
ITEMS_TRIED = 60
LEAST_TOLERATED, MOST_TOLERATED = 0.004, 0.02
"""Shares of the pool that a region with no answer may hold."""
SMALL_POOL = 2000
SMALLEST_REGION = 10
"""Fewer items than this are a speck of noise, and too few to carry a loop."""
SMALLEST_OUTLINED = 20
"""Where a shape is wanted, a region of so many items must not be missed: it has a long bar."""
LEAST_WEIGHT, WEIGHT_INSIDE = 0.35, 0.6
"""Of the regions in a class that never borders the one in focus, and of those in that one."""


Shared = TypeVar("Shared")


def for_latest_pool(
    make: Callable[[Geometry], Shared], extend: Callable[[Shared, Geometry], Shared] | None = None
) -> Callable[[Geometry], Shared]:
    """Caches what every fit of one pool shares, until another pool is fitted.

    What `make` returns must not refer to the geometry itself, or neither is ever freed. A geometry
    with a `base` gets what that one has, through `extend` if there is one.
    """
    latest: weakref.WeakKeyDictionary[Geometry, Shared] = weakref.WeakKeyDictionary()

    def shared(geometry: Geometry) -> Shared:
        if (known := latest.get(geometry)) is not None:
            return known
        if geometry.base is None:
            latest.clear()
            known = make(geometry)
        else:
            known = extend(shared(geometry.base), geometry) if extend else shared(geometry.base)
        latest[geometry] = known
        return known

    return shared


def sampled_rows(size: int, most: int) -> Rows:
    return np.sort(np.random.default_rng(0).permutation(size)[:most])


def centre_and_spread(sample: np.ndarray) -> tuple[Floats, float]:
    """The mean, and the root mean square distance between two rows."""
    sample = sample.astype(np.float64)
    return sample.mean(axis=0), float(np.sqrt(2 * sample.var(axis=0).sum())) or 1.0


def squared_distances(first: Floats, second: Floats) -> Floats:
    squares = first @ (-2 * second.T)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    squares += np.einsum("ij,ij->i", second, second)
    return np.maximum(squares, 0, out=squares)


def nearness(apart: Floats) -> Floats:
    """Weights for each item's neighbours, given the distances to them in ascending order."""
    return ((apart[:, :1] + 1e-12) / (apart + 1e-12)) ** 4


def interpolation(anchors: Floats, points: Floats) -> tuple[np.ndarray, Floats]:
    """Each point's nearest anchors, and their shares in it."""
    columns = nearest(anchors, points, min(INTERPOLATED_FROM, len(anchors)))
    apart = np.column_stack([np.linalg.norm(anchors[near] - points, axis=1) for near in columns.T])
    closeness = nearness(apart)
    return columns, closeness / closeness.sum(axis=1, keepdims=True)


class Anchors:
    """What every fit of one pool shares. It depends on no answer."""

    def __init__(self, geometry: Geometry) -> None:
        features, near_duplicate_of = geometry.features, geometry.near_duplicate_of
        self._features, self._graph = features, geometry.weighted()
        self._near_duplicate_of, self._has_few_columns = near_duplicate_of, geometry.has_few_columns
        self.distinct = np.flatnonzero(near_duplicate_of == np.arange(geometry.size))
        self.rows = np.random.default_rng(0).permutation(self.distinct)[:MAX_ANCHORS]
        self._slot = np.full(geometry.size, -1, np.int32)
        self._slot[self.rows] = np.arange(len(self.rows))
        self.centre, self.spread = centre_and_spread(features[self.rows])
        self.points = self.points_of(self.rows)
        self.squares = squared_distances(self.points, self.points)
        np.fill_diagonal(self.squares, 0)

    def points_of(self, rows: Rows) -> Floats:
        """Features, centred and scaled so that two items lie 1 apart in the mean square."""
        points: Floats = self._features[rows] - self.centre
        points /= self.spread
        return points

    def squares_between(self, rows: Rows, others: Rows) -> Floats:
        first, second = self.places(rows), self.places(others)
        if (first >= 0).all() and (second >= 0).all():
            return self.squares.take(second[:, None] * len(self.rows) + first).T
        points = self.points if rows is self.rows else self.points_of(rows)
        return squared_distances(points, self.points_of(others))

    def weights(self, rows: Rows) -> sparse.csr_array:
        """Each row as a weighted mean of its nearest anchors; an anchor is itself."""
        rows = self._near_duplicate_of[rows].astype(np.intp)
        columns, shares = self._interpolation
        new = rows[shares[rows, 0] == 0]
        if len(new):
            columns[new], shares[new] = interpolation(self.points, self.points_of(new))
        return rows_of(columns[rows], shares[rows], len(self.rows))

    @cached_property
    def _interpolation(self) -> tuple[NDArray[np.int32], Floats]:
        """Every item's nearest anchors and their shares, filled in as they are needed."""
        shape = len(self._near_duplicate_of), min(INTERPOLATED_FROM, len(self.rows))
        columns, shares = np.zeros(shape, np.int32), np.zeros(shape)
        columns[self.rows, 0], shares[self.rows, 0] = np.arange(len(self.rows)), 1
        return columns, shares

    @cached_property
    def ranks(self) -> NDArray[np.int16]:
        """[i, j]: how many anchors are nearer to anchor i than anchor j is."""
        ranks = np.empty(self.squares.shape, np.int16)
        np.put_along_axis(ranks, self._nearest_first, np.arange(len(ranks)), axis=1)
        return ranks

    @cached_property
    def _nearest_first(self) -> NDArray[np.int16]:
        return self.squares.argsort(axis=1).astype(np.int16)

    def count_within(self, squares: Floats) -> Rows:
        """For each anchor, how many anchors are nearer to it than its own squared distance."""
        size = len(self.rows)
        each, counts = np.arange(size), np.zeros(size, np.intp)
        for step in 2 ** np.arange(size.bit_length())[::-1]:  # A binary search of every row.
            tried = np.minimum(counts + step, size)
            is_within = self.squares[each, self._nearest_first[each, tried - 1]] < squares
            counts = np.where(is_within, tried, counts)
        return counts

    def places(self, rows: Rows) -> NDArray[np.int32]:
        """Each row's place among the anchors, or -1."""
        return self._slot[self._near_duplicate_of[rows]]

    @cached_property
    def harmonic(self) -> Floats:
        """Correlations of the random field on the project's graph, whose mean is harmonic."""
        laplacian = laplacian_of(self._edge_weights())
        leak = LEAK * (laplacian.diagonal().mean() or 1.0)
        laplacian = sparse.csc_array(laplacian + leak * sparse.eye_array(len(self.rows)))
        if self._has_few_columns:
            covariance = _sparse_inverse(laplacian)
        else:
            covariance = _dense_inverse(laplacian)
        scale = 1 / np.sqrt(np.diag(covariance))
        covariance *= scale
        covariance *= scale[:, None]
        return covariance

    def harmonic_with(self, rows: Rows) -> Floats:
        """(anchors, rows): those correlations, interpolated for rows that are no anchors."""
        return np.ascontiguousarray((self.weights(rows) @ self.harmonic).T)

    def _edge_weights(self) -> sparse.csr_array:
        """Between anchors. Each stands for the items that the graph puts nearest to it."""
        graph, size = self._graph, len(self.rows)
        cell = self._slot[self._near_duplicate_of]
        if size < len(self.distinct):
            source = dijkstra(graph, indices=self.rows, min_only=True, return_predecessors=True)[2]
            cell = np.where(source < 0, -1, self._slot[source.clip(0)])
        weights = sparse.csr_array((size, size))
        for start in range(0, len(self.distinct), _ITEMS_AT_ONCE):
            rows = self.distinct[start : start + _ITEMS_AT_ONCE]
            edges = graph[rows]
            near, far = np.repeat(cell[rows], np.diff(edges.indptr)), cell[edges.indices]
            counted = (
                (near >= 0) & (far >= 0) & (self._near_duplicate_of[edges.indices] == edges.indices)
            )
            closeness = _closeness(edges.indptr, edges.data.astype(np.float64) ** 2, counted)
            ends = near[counted], far[counted]
            weights += sparse.csr_array((closeness[counted], ends), (size, size))
        return weights + weights.T


def _dense_inverse(matrix: sparse.csc_array) -> Floats:
    """Of a positive definite matrix, in half the time that a general one takes."""
    root = inverse_root(matrix.toarray(order="C"), 0)
    lower = lapack.dlauum(root, lower=True, overwrite_c=True)[0]
    inverse: Floats = np.add(lower, lower.T, order="C")
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


def _sparse_inverse(matrix: sparse.csc_array) -> Floats:
    """Faster where the factors stay sparse, as a flat graph's do."""
    factors = splu(matrix, "MMD_AT_PLUS_A", options={"SymmetricMode": True})
    inverse = np.empty(matrix.shape)
    for at in range(0, len(inverse), _SOLVED_AT_ONCE):
        rows = inverse[at : at + _SOLVED_AT_ONCE]
        rows[:] = factors.solve(np.eye(len(rows), len(inverse), at).T).T
    return inverse


@compiled
def _closeness(indptr: Rows, squares: Floats, counted: NDArray[np.bool_]) -> Floats:
    """Each edge's weight, by its length beside the other edges of the item that it leaves."""
    closeness = np.empty(len(squares))
    for item in range(len(indptr) - 1):
        edges = slice(indptr[item], indptr[item + 1])
        own = np.sort(squares[edges][counted[edges]])
        reach = own[min(SCALE_NEIGHBOR, len(own)) - 1] if len(own) else 0.0
        closeness[edges] = np.exp(-4 * squares[edges] / (reach + 1e-30))
    return closeness


class _JoinedAnchors(Anchors):
    """The anchors of a geometry's `base`, of which the joined rows are none."""

    def __init__(self, base: Anchors, geometry: Geometry) -> None:
        vars(self).update({key: own for key, own in vars(base).items() if key != "_interpolation"})
        self._base, self._joined = base, geometry.size - len(base._slot)
        self._features, self._near_duplicate_of = geometry.features, geometry.near_duplicate_of
        self.distinct = np.flatnonzero(self._near_duplicate_of == np.arange(geometry.size))
        self._slot = np.pad(base._slot, (0, self._joined), constant_values=-1)

    @cached_property
    def _interpolation(self) -> tuple[NDArray[np.int32], Floats]:
        self._base.weights(self._base.distinct)
        (columns, shares), more = self._base._interpolation, ((0, self._joined), (0, 0))
        return np.pad(columns, more), np.pad(shares, more)

    @cached_property
    def ranks(self) -> NDArray[np.int16]:
        return self._base.ranks

    @cached_property
    def _nearest_first(self) -> NDArray[np.int16]:
        return self._base._nearest_first

    @cached_property
    def harmonic(self) -> Floats:
        return self._base.harmonic


anchors_of = for_latest_pool(Anchors, _JoinedAnchors)


class Coverage(NamedTuple):
    plan: Rows
    """The items that best break up the largest regions with no answer."""
    unseen_share: float
    """Of the pool, in the largest one."""
    weighted_share: float
    """The same, once each region's size is multiplied by its weight."""


def coverage_plan(anchors: Anchors, answered: Rows, weights: Floats | None = None) -> Coverage:
    """`weights`, from 0 to 1, say for each anchor how much a region around it matters."""
    empty = _empty_regions(anchors, answered)
    weights = np.ones(len(empty)) if weights is None else weights
    shares = (float(sizes.max() / len(empty)) for sizes in (empty, empty * weights))
    plan: list[int] = []
    while len(plan) < np.clip(len(answered) // 10, *PLANNED) and empty.any():
        largest = np.argsort(-empty * weights, kind="stable")[:REGIONS_WEIGHED]
        members = np.flatnonzero(anchors.ranks[largest[0]] < empty[largest[0]])[:ITEMS_TRIED]
        left = np.minimum(anchors.ranks[np.ix_(largest, members)], empty[largest, None])
        pick = int(members[np.argmin(((left * weights[largest, None]) ** 3).sum(axis=0))])
        plan.append(pick)
        empty = np.minimum(empty, anchors.ranks[:, pick])
    return Coverage(anchors.rows[plan], *shares)


def unseen_share(anchors: Anchors, answered: Rows) -> float:
    """That of `coverage_plan`, without the plan."""
    empty = _empty_regions(anchors, answered)
    return float(empty.max() / len(empty))


def hiding_weights(geometry: Geometry, labels: np.ndarray, focus: int, class_count: int) -> Floats:
    """By class, how likely its regions are to hide a patch of the class in focus, or a hole in it.

    New patches tend to lie within the classes that border the known ones.
    """
    is_touching = geometry.on_cut(labels == focus) & (labels != focus)
    touching, sizes = (
        np.bincount(own, minlength=class_count) for own in (labels[is_touching], labels)
    )
    if not touching.any():
        return np.ones(class_count)
    rates = touching / (sizes + SMALLEST_REGION)
    weights: Floats = np.sqrt(rates / rates.max()).clip(min=LEAST_WEIGHT)
    weights[focus] = WEIGHT_INSIDE
    return weights


def most_tolerated(pool_size: int) -> float:
    """In a larger pool, a smaller share is still many items, and worth more queries to find."""
    return max(MOST_TOLERATED * min(SMALL_POOL / pool_size, 1) ** 0.5, LEAST_TOLERATED)


def tolerated_share(geometry: Geometry, labels: np.ndarray) -> float:
    """A third of the smallest one-class region found: where there is one, there may be smaller."""
    same = np.repeat(labels, np.diff(geometry.indptr)) == labels[geometry.indices]
    graph = sparse.csr_array(
        (same, geometry.indices, geometry.indptr), shape=(geometry.size,) * 2, copy=True
    )
    graph.eliminate_zeros()
    sizes = np.bincount(connected_components(graph, connection="strong")[1])
    smallest = sizes[sizes >= SMALLEST_REGION].min(initial=geometry.size)
    share = np.clip(smallest / 3 / geometry.size, LEAST_TOLERATED, most_tolerated(geometry.size))
    return max(float(share), SMALLEST_REGION / geometry.size)


def _empty_regions(anchors: Anchors, answered: Rows) -> Rows:
    """For each anchor, how many anchors are nearer to it than any answered item is."""
    places = anchors.places(answered)
    size = len(anchors.rows)
    empty = anchors.ranks[:, places[places >= 0]].min(axis=1, initial=size).astype(np.intp)
    others = answered[places < 0]
    if not len(others):
        return empty
    blocks = np.array_split(others, len(others) // 1000 + 1)
    reach = np.min([anchors.squares_between(anchors.rows, b).min(axis=1) for b in blocks], axis=0)
    return np.minimum(empty, anchors.count_within(reach))
