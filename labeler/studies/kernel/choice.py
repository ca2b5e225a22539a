"""Chooses an SVM's kernel from the shape of the boundary."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labeler.errors import InputError
from labeler.extras import require_extra
from labeler.progress import Progress, silent
from labeler.studies.kernel import accuracy
from labeler.studies.kernel.recommendation import recommend
from labeler.studies.kernel.scale import ROUNDING, Scales, least_degree, read_scales
from labeler.topology.cross_edges import Budget, TooDenseError, drawing_order, landmarks
from labeler.topology.diagram import Diagram, alive, no_bars
from labeler.topology.labeled_points import checked_points, checked_sides
from labeler.topology.matrix_edges import cross_scales
from labeler.topology.persistence import cross_edges, exact_diagram
from labeler.topology.settings import TopologySettings
from labeler.topology.skeleton import skeleton

PLAIN = TopologySettings("p-lvr")
MOST_ITEMS = 10_000
MOST_ITEMS_FOR_VOIDS = 1000
LEAST_ITEMS_FOR_ACCURACY, MOST_ITEMS_FOR_ACCURACY = 200, 1500
ACCURACY_WORK = 2e8
CURVE_POINTS = 200
ACCURACY_POINTS = 13
LEAST_DEGREES_TRIED = 6
LISTED_BARS = 500


@dataclass(frozen=True)
class KernelChoice:
    """The scales are ε in exp(−‖x − x′‖² / 2ε²). `to_dict` adds the curves behind them."""

    rbf_scale: float
    robust_rbf_scale: float
    betti: list[int]
    min_polynomial_degree: int
    approximate: bool
    _details: dict[str, Any] = field(repr=False)

    @property
    def gamma(self) -> float:
        """`rbf_scale` as scikit-learn's `SVC` takes it."""
        return 0.5 / self.rbf_scale**2

    @property
    def robust_gamma(self) -> float:
        return 0.5 / self.robust_rbf_scale**2

    @property
    def recommended(self) -> dict[str, Any] | None:
        """The kernel, scale and degree that cross-validation supports, if it was run."""
        return recommend(vars(self) | self._details)

    def to_dict(self, **inputs: Any) -> dict[str, Any]:
        """`inputs` are from `model_inputs`, where the features were made from a pool."""
        fields = {**vars(self), "gamma": self.gamma, "robust_gamma": self.robust_gamma}
        details = fields.pop("_details") | inputs
        return fields | {"recommended": recommend(fields | details)} | details


def select_kernel(
    X: ArrayLike,
    y: ArrayLike,
    *,
    positive_class: object = None,
    max_dimension: int = 1,
    cross_validate: bool = False,
    complex_scale: float | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> KernelChoice:
    """An RBF scale and a least polynomial degree for `X` (items, features), used as given.

    `max_dimension=2` also counts enclosed voids. `cross_validate` measures SVM accuracy over a
    range of scales and degrees, with folds drawn from `seed`. For planar data the result holds
    the complex at `complex_scale`, by default the robust scale.
    """
    points = checked_points(X)
    inside = checked_sides(y, len(points), positive_class)
    items, dimensions = points.shape
    if max_dimension not in (1, 2):
        raise InputError(f"The highest dimension must be 1 or 2, not {max_dimension!r}.")
    if max_dimension == 2 and dimensions > 2:
        require_extra("voids", "Counting voids")
    if complex_scale is not None and not 0 < complex_scale < math.inf:
        raise InputError(f"The scale of the complex must be above 0, not {complex_scale!r}.")
    if complex_scale is not None and dimensions != 2:
        raise InputError(f"The complex is drawn for two features only; there are {dimensions}.")

    progress("Finding the scale", 0)
    shape = _measure(points, inside, MOST_ITEMS)
    families = {1: (shape.diagram.h1, shape)}
    if max_dimension == 2:
        progress("Finding voids", 0)
        coarse = _measure(points, inside, MOST_ITEMS_FOR_VOIDS, with_voids=True)
        families[2] = (coarse.voids, coarse)
    noise = {k: source.scales.noise_length(bars, k) for k, (bars, source) in families.items()}
    # A boundary in n dimensions has none of its own from dimension n up.
    long = [
        bars[(bars[:, 1] - bars[:, 0] >= noise[k]) & (k < dimensions)]
        for k, (bars, _) in families.items()
    ]
    scales = shape.scales
    long = scales.without_gaps(long)
    betti = [scales.components(np.vstack(long)), *map(len, long)]
    degree = least_degree(sum(betti), dimensions)

    last = max(scales.settled, *(bars.max(initial=0) for bars, _ in families.values()))
    grid = np.geomspace(scales.spacing / 5, max(1.25 * last, 4 * scales.robust), CURVE_POINTS)
    curves = {"scales": grid, "b0": shape.diagram.nontrivial_b0(grid)}
    curves |= {f"b{k}": alive(bars, grid, math.inf) for k, (bars, _) in families.items()}
    details = {
        "items": items,
        "dimensions": dimensions,
        "items_used": {f"h{k}": len(source.X) for k, (_, source) in families.items()},
        **{f"h{k}": bars[:LISTED_BARS].tolist() for k, (bars, _) in families.items()},
        "noise_length": {f"h{k}": length for k, length in noise.items()},
        "curves": {name: values.tolist() for name, values in curves.items()},
        "accuracy": None,
        "complex": _complex(shape, complex_scale or scales.robust) if dimensions == 2 else None,
    }
    if cross_validate:
        tried = np.geomspace(grid[0], grid[-1], ACCURACY_POINTS)
        tried = np.union1d(tried, [scales.settled, scales.robust])
        details["accuracy"] = _accuracies(shape, tried, degree, seed, progress)
    approximate = any(len(source.X) < items for _, source in families.values())
    return KernelChoice(scales.settled, scales.robust, betti, degree, approximate, details)


@dataclass(frozen=True)
class _Shape:
    """The exact filtration of a pool, or of a sample of it."""

    X: np.ndarray
    inside: np.ndarray
    diagram: Diagram
    scales: Scales
    voids: np.ndarray


def _sample(X: np.ndarray, inside: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    rows = landmarks(drawing_order(X), inside, most) if len(X) > most else slice(None)
    return X[rows].astype(float), inside[rows]


def _measure(X: np.ndarray, inside: np.ndarray, most: int, with_voids: bool = False) -> _Shape:
    X, inside = _sample(X, inside, most)
    try:
        edges = cross_edges(X, inside, PLAIN, Budget())
        diagram = exact_diagram(edges, len(X), PLAIN, Budget())
        scales = read_scales(diagram, edges, inside)
        voids = no_bars()
        if with_voids and X.shape[1] > 2:
            from labeler.topology.voids import void_bars

            voids = void_bars(cross_scales(X[inside], X[~inside], PLAIN))
    except TooDenseError:
        return _measure(X, inside, len(X) // 2, with_voids)
    return _Shape(X, inside, diagram, scales, voids)


def _complex(shape: _Shape, scale: float) -> dict[str, Any]:
    points = np.vstack([shape.X[shape.inside], shape.X[~shape.inside]])
    positives = int(shape.inside.sum())
    joined = cross_scales(points[:positives], points[positives:], PLAIN) <= scale * ROUNDING
    return {"scale": scale, "points": points.tolist(), "positives": positives} | skeleton(joined)


def _accuracies(
    shape: _Shape, scales: np.ndarray, degree: int, seed: int, progress: Progress
) -> dict[str, Any] | None:
    # A fit takes time in items² × features.
    most = min(MOST_ITEMS_FOR_ACCURACY, int(math.sqrt(ACCURACY_WORK / shape.X.shape[1])))
    X, inside = _sample(shape.X, shape.inside, max(most, LEAST_ITEMS_FOR_ACCURACY))
    splits = accuracy.folds(inside, seed)
    if not splits:
        return None
    degrees = list(range(1, max(LEAST_DEGREES_TRIED, degree + 1) + 1))
    models = [
        *map(accuracy.rbf_model, scales),
        *map(accuracy.polynomial_model, degrees),
    ]
    scores = []
    for done, model in enumerate(models):
        progress("Cross-validating", done / len(models))
        scores.append(accuracy.cross_validated(X, inside, splits, model))
    return {
        "items": len(X),
        "folds": len(splits),
        "baseline": float(max(inside.mean(), 1 - inside.mean())),
        "scales": scales.tolist(),
        "rbf": scores[: len(scales)],
        "degrees": degrees,
        "polynomial": scores[len(scales) :],
    }
