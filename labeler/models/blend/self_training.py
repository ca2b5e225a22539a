"""Lets the unanswered items teach too, where the features are embeddings.

Classes tend to fill separate regions of an embedding. So a linear regression on the whole pool's
predicted chances finds their directions better than the few answers did.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from labeler.graph.geometry import Geometry
from labeler.models.anchors import for_latest_pool, sampled_rows
from labeler.models.answers import Rows
from labeler.models.blend.views import FEATURES, LAYERS, DistanceKernel, views_of
from labeler.models.calibration import Calibration
from labeler.ridge import RidgeRegression, regressions

ROUNDS = 3
MOST_ITEMS = 6000
HALVED_AT = 2000
"""Answers. Given enough of them, the kernels know more than a linear function can hold."""
SURER = 0.15
"""It removes some mistakes that held-out answers, and so the calibration, still count."""


class PoolSample(NamedTuple):
    """Distinct items, with a regression on their centred and scaled `_inputs`."""

    rows: Rows
    regression: RidgeRegression
    centre: np.ndarray
    scale: np.ndarray


def _inputs(matrices: Mapping[str, Any], rows: Rows) -> np.ndarray:
    each = (matrices[name][rows] for name in matrices if _is_linear(name))
    return np.hstack(list(each), dtype=np.float32)


def _is_linear(view: str) -> bool:
    return view == FEATURES or view.startswith(LAYERS)


@for_latest_pool
def pool_sample(geometry: Geometry) -> PoolSample | None:
    """None for a table, whose classes are seldom linear, and for more columns than items taken."""
    views = views_of(geometry)
    if not views.is_embedding or geometry.features.shape[1] > MOST_ITEMS:
        return None
    distinct = np.unique(geometry.near_duplicate_of)
    rows = distinct[sampled_rows(len(distinct), MOST_ITEMS)]
    linear = {view.name: view.matrix for view in views.all if _is_linear(view.name)}
    kernels = [DistanceKernel.of(matrix[rows], True) for matrix in linear.values()]
    centre = np.concatenate([kernel.centre for kernel in kernels], dtype=np.float32)
    scale = np.concatenate([np.full(len(k.centre), 1 / k.spread, np.float32) for k in kernels])
    inputs = (_inputs(linear, rows) - centre) * scale
    # The penalty is the mean eigenvalue, so only the pool's main directions count.
    [regression] = regressions(inputs, [float(np.square(inputs).sum()) / len(centre) or 1.0])
    return PoolSample(rows, regression, centre, scale)


@dataclass(frozen=True)
class SelfTraining:
    """Replaces a part of each class's score by a linear function of the item."""

    kept: np.ndarray
    """(classes,): the factor on the scores."""
    weights: np.ndarray
    """(inputs, classes)."""
    offsets: np.ndarray

    @classmethod
    def fit(
        cls,
        sample: PoolSample,
        scores: np.ndarray,
        calibration: Calibration,
        answered: Rows,
        columns: Rows,
    ) -> "SelfTraining":
        """`scores` are the sample's. The `answered` rows have the classes in `columns`."""
        is_sampled = np.isin(answered, sample.rows)
        places = np.searchsorted(sample.rows, answered[is_sampled])
        trained, usual = scores, scores.mean(axis=0)
        strength = HALVED_AT / (HALVED_AT + len(answered))
        for _ in range(ROUNDS):
            chances = calibration.chances(trained).astype(np.float32)
            chances[places] = columns[is_sampled, None] == np.arange(len(usual))
            chances -= chances.mean(axis=0)
            weights = sample.regression.weights(chances)
            linear = sample.regression.inputs @ weights
            # Little of a rare or scattered class is explained, so its scores are mostly kept.
            explained = (linear * chances).sum(axis=0) / (np.square(chances).sum(axis=0) + 1e-12)
            part = strength * explained
            trained = (1 - part) * scores + part * (linear + usual)
        # The calibration was fitted to the earlier scores, so their usual margin is restored.
        factor = _mean_margin(scores, places) / _mean_margin(trained, places)
        factor *= 1 + SURER * strength
        weights = weights * sample.scale[:, None] * part
        offsets = part * usual - sample.centre @ weights
        return cls(factor * (1 - part), factor * weights, factor * offsets)

    def applied(self, scores: np.ndarray, matrices: Mapping[str, Any], rows: Rows) -> np.ndarray:
        return self.kept * scores + _inputs(matrices, rows) @ self.weights + self.offsets


def _mean_margin(scores: np.ndarray, without: Rows) -> float:
    """By how much the best class leads. It is 1 if there is no row to tell by."""
    second, first = np.partition(np.delete(scores, without, axis=0), -2, axis=1)[:, -2:].T
    return float((first - second).sum() / max(len(first), 1)) or 1.0
