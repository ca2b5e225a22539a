"""The blend's members as plain arrays, and how each is fitted.

A member scores the `rows` of a matrix. That matrix may describe the pool, or new items.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack
from scipy.optimize import nnls
from scipy.special import softmax
from sklearn import config_context
from sklearn.tree import BaseDecisionTree, DecisionTreeClassifier, DecisionTreeRegressor

from labeler.compiled import compiled
from labeler.models.anchors import sampled_rows
from labeler.models.answers import Rows
from labeler.models.blend.views import DistanceKernel, View, Views, WordKernel
from labeler.ridge import inverse_root, regressions, whitened

_JITTER = 1e-2
"""Smaller variances of the centres' kernel are lost in the rounding of 32-bit floats."""
_ROWS_AT_ONCE = 2000

TREES = 50
LEAF = 3
TRIED_SHARE, MOST_TRIED = 0.3, 40
"""Of the columns, at each split."""
_CELLS_PER_TREE = 200_000
"""A tree holds a count for every class in every node, so with many of both its leaves grow."""
_IS_LEAF = -1

NAME_SHARPNESS = 2.0
STANDARDIZED_ON = 3000


@dataclass(frozen=True)
class KernelRidge:
    """Kernel ridge regression on one-hot labels: one solve serves every class."""

    kernel: DistanceKernel | WordKernel
    centres: Any
    """The answered items' rows of the view's matrix."""
    weights: np.ndarray
    """(centres, classes)."""

    def scores(self, matrix: Any, rows: Rows) -> np.ndarray:
        return self.kernel.times(matrix, rows, self.centres, self.weights)


@dataclass(frozen=True)
class NeighborScores:
    """Stands in for the regression along the graph, on which new items have no edges."""

    at_references: np.ndarray

    def scores(self, averaging: sparse.csr_array, rows: Rows) -> np.ndarray:
        return averaging[rows] @ self.at_references


class _Solver(NamedTuple):
    centres: Rows
    solve: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    """From targets to the centres' weights, and to each target's leave-one-out residual."""
    explained: Callable[[np.ndarray], np.ndarray]
    """From some items' kernel with the centres to the covariance that the answers remove."""


@dataclass(frozen=True)
class RidgeFit:
    """A regression on one view of the pool, with what is needed to weigh it and to plan by it."""

    view: View
    member: KernelRidge
    solver: _Solver
    trust: np.ndarray
    """How much of each prior score is added to the member's."""
    held_out: np.ndarray

    @classmethod
    def of(
        cls,
        view: View,
        items: Rows,
        targets: np.ndarray,
        priors: np.ndarray,
        centres: Rows | None = None,
    ) -> "RidgeFit":
        """`priors` (any, items, classes) are trusted as far as they lower leave-one-out error.

        With `centres`, the kernel is approximated from those of the items.
        """
        solver = _exact(view, items) if centres is None else _low_rank(view, items, centres)
        weights, residuals = solver.solve(targets)
        trust = np.zeros(len(priors), np.float32)
        if len(priors):
            solved = map(solver.solve, priors)
            prior_weights, prior_residuals = map(np.stack, zip(*solved, strict=True))
            trust = best_mix(prior_residuals, residuals)
            weights = weights - np.tensordot(trust, prior_weights, 1)
            residuals = residuals - np.tensordot(trust, prior_residuals, 1)
        member = KernelRidge(view.kernel, view.matrix[solver.centres], weights)
        return cls(view, member, solver, trust, targets - residuals)

    def covariance(self, rows: Rows) -> np.ndarray:
        """Of these rows' scores given the answers, reading the regression as a Gaussian process."""
        cross = self.view.between(rows, self.solver.centres)
        return self.view.between(rows, rows) - self.solver.explained(cross)


def best_mix(parts: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The weights, none negative, with which `parts` best sum to `target`."""
    flat = parts.reshape(len(parts), -1)
    gram = (flat @ flat.T).astype(np.float64)
    # The trace's share keeps the matrix positive definite where two parts are equal.
    root = linalg.cholesky(gram + (1e-6 + 1e-5 * np.trace(gram)) * np.eye(len(parts)))
    reached = linalg.solve_triangular(root, flat @ target.ravel(), trans="T")
    return nnls(root, reached)[0].astype(np.float32)


def mix_of(held_out: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The members' weights, given each one's held-out scores. They sum to 1."""
    weights = best_mix(held_out, targets)
    return weights / weights.sum() if weights.any() else weights + 1 / len(weights)


def _exact(view: View, items: Rows) -> _Solver:
    root = inverse_root(view.between(items, items).astype(np.float32, copy=False), view.ridge)
    inverse_diagonal = np.einsum("ij,ij->j", root, root)

    def solve(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = root.T @ (root @ targets)
        return weights, weights / inverse_diagonal[:, None]

    return _Solver(items, solve, lambda cross: _gram(whitened(cross, root)))


def _low_rank(view: View, items: Rows, centres: Rows) -> _Solver:
    """Nyström's approximation: plain ridge regression on each item's coordinates in the centres."""
    kernel = view.between(centres, centres)
    kernel[np.diag_indices(len(centres))] += _JITTER
    # Pivoting drops the centres that rounding has left with no variance of their own.
    root, order, rank, _ = lapack.spstrf(kernel.T, _JITTER / 2, lower=True)
    centres, basis = centres[order[:rank] - 1], lapack.strtri(np.tril(root[:rank, :rank]), True)[0]
    coordinates = np.empty((len(items), rank), np.float32)
    for block in (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(items), _ROWS_AT_ONCE)):
        coordinates[block] = whitened(view.between(items[block], centres), basis)
    [regression] = regressions(coordinates, [view.ridge])

    def solve(targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights, residuals = regression.solve(targets)
        return basis.T @ weights, residuals

    def explained(cross: np.ndarray) -> np.ndarray:
        own = whitened(cross, basis)
        return _gram(own) - view.ridge * _gram(whitened(own, regression.root))

    return _Solver(centres, solve, explained)


def _gram(rows: np.ndarray) -> np.ndarray:
    return rows @ rows.T


class Nodes(NamedTuple):
    """All the trees' nodes in one list. A leaf's `left` is -1, and its `right` a row of `votes`."""

    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    votes: np.ndarray
    depth: int

    @classmethod
    def of(cls, forest: list[BaseDecisionTree], class_count: int) -> "Nodes":
        trees = [tree.tree_ for tree in forest]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        left, right, column, threshold = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("children_left", "children_right", "feature", "threshold")
        )
        is_leaf, offsets = left == _IS_LEAF, np.repeat(roots, sizes)
        votes = np.zeros((np.count_nonzero(is_leaf), class_count))
        leaves = np.concatenate([tree.value[tree.children_left == _IS_LEAF] for tree in trees])
        votes[:, _columns_of(forest[0])] = leaves.reshape(len(leaves), -1)
        left = np.where(is_leaf, _IS_LEAF, left + offsets).astype(np.int32)
        right = np.where(is_leaf, np.cumsum(is_leaf) - 1, right + offsets).astype(np.int32)
        depth = max(tree.max_depth for tree in trees)
        return cls(roots, left, right, column.astype(np.int32), threshold, votes, depth)

    def checked(self, width: int) -> "Nodes":
        """For nodes from a file, since compiled code trusts its indices. Each leads onward."""
        inner, size = self.left != _IS_LEAF, len(self.left)
        onward = np.flatnonzero(inner) + 1
        ranges: list[tuple[np.ndarray, np.ndarray | int, int]] = [
            (self.roots, 0, size),
            (self.left[inner], onward, size),
            (self.right[inner], onward, size),
            (self.right[~inner], 0, len(self.votes)),
            (self.column[inner], 0, width),
            (onward - 1, 0, len(self.threshold)),
        ]
        if not all(((least <= indices) & (indices < end)).all() for indices, least, end in ranges):
            raise ValueError("its forest has a broken tree")
        return self


@dataclass(frozen=True)
class Forest:
    """A random forest, which ignores a table's useless columns and is not misled by skewed ones."""

    scaling: DistanceKernel
    nodes: Nodes
    shares: np.ndarray
    """Of the answers, by class. Scores are measured from these."""

    @classmethod
    def fit(
        cls, views: Views, items: Rows, columns: Rows, shares: np.ndarray, seed: int
    ) -> "tuple[Forest, np.ndarray]":
        """With its out-of-bag scores. `columns` are the answers, as places in `shares`.

        For tags they are (answers, tags), and each tree is a regression on all of them.
        """
        points = views.scaling.scaled(views.features[items])
        width = points.shape[1]
        random = np.random.RandomState(seed % 2**32)
        settings = {
            "max_features": int(min(max(width**0.5, TRIED_SHARE * width), MOST_TRIED)),
            "min_samples_leaf": max(LEAF, len(items) * len(shares) // _CELLS_PER_TREE),
        }
        # scikit-learn's own forest takes longer to clone and check such trees than to fit them.
        kind = DecisionTreeClassifier if columns.ndim == 1 else DecisionTreeRegressor
        trees = [kind(**settings, random_state=random) for _ in range(TREES)]
        votes, voters = np.zeros((len(items), len(shares)), np.float32), np.zeros((len(items), 1))
        with config_context(skip_parameter_validation=True):
            for tree in trees:
                drawn = np.bincount(random.randint(len(items), size=len(items)), None, len(items))
                tree.fit(points, columns, drawn, check_input=False)
                unseen = np.flatnonzero(drawn == 0)
                said = tree.tree_.predict(points[unseen]).reshape(-1, len(_columns_of(tree)))
                votes[np.ix_(unseen, _columns_of(tree))] += said
                voters[unseen] += 1
        held_out = (votes - voters * shares) / np.maximum(voters, 1)
        return cls(views.scaling, Nodes.of(trees, len(shares)), shares), held_out.astype(np.float32)

    def scores(self, features: np.ndarray, rows: Rows) -> np.ndarray:
        votes = np.zeros((len(rows), self.nodes.votes.shape[1]))
        _add_votes(votes, self.scaling.scaled(features[rows]), *self.nodes[:-1])
        return (votes / len(self.nodes.roots) - self.shares).astype(np.float32)


def _columns_of(tree: BaseDecisionTree) -> np.ndarray:
    """The classes, or the tags, whose shares its nodes hold."""
    if isinstance(tree, DecisionTreeClassifier):
        return tree.classes_
    return np.arange(tree.n_outputs_)


@compiled
def _add_votes(
    total: np.ndarray,
    points: np.ndarray,
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    votes: np.ndarray,
) -> None:
    for root in roots:
        for row in range(len(points)):
            node = root
            while left[node] != _IS_LEAF:
                node = left[node] if points[row, column[node]] <= threshold[node] else right[node]
            for label in range(votes.shape[1]):
                total[row, label] += votes[right[node], label]


@dataclass(frozen=True)
class NamePrior:
    """What the classes' names say of each item, before any answer."""

    vectors: np.ndarray
    """(classes, features)."""
    centre: np.ndarray
    """Of the pool's features."""
    spread: float = 1.0
    usual: np.ndarray | float = 0.0
    """Each class's mean sharpened closeness over the pool."""

    uses_neighbors: ClassVar[bool] = True
    """If not, `summed` is just each item's own features."""

    def summed(self, views: Views, rows: Rows) -> np.ndarray:
        return views.with_neighborhoods(rows) if self.uses_neighbors else views.features[rows]

    @classmethod
    def of(cls, views: Views, vectors: np.ndarray) -> "NamePrior":
        sample = sampled_rows(len(views.features), STANDARDIZED_ON)
        prior = cls(vectors.astype(np.float32), views.scaling.centre)
        closeness = prior.closeness(views.with_neighborhoods(sample))
        spread = float(closeness.std()) or 1.0
        usual = softmax(closeness * (NAME_SHARPNESS / spread), axis=1).mean(axis=0)
        return replace(prior, spread=spread, usual=usual)

    def closeness(self, summed: np.ndarray) -> np.ndarray:
        """To each name, of items given as the sum of their own and their neighbourhood's mean."""
        closeness = (summed - 2 * self.centre).astype(np.float32, copy=False) @ self.vectors.T
        return (closeness - closeness.mean(axis=1, keepdims=True)) / self.spread

    def scores(self, summed: np.ndarray) -> np.ndarray:
        """(2, items, classes): the closeness, and a sharper form that favours the nearest name."""
        closeness = self.closeness(summed)
        return np.stack([closeness, softmax(NAME_SHARPNESS * closeness, axis=1) - self.usual])
