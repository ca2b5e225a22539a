"""Any scikit-learn classifier as a `Model`. Cross-validation turns its scores into chances."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing  # Public, despite its name.

from labeler.models.answers import Floats, Rows
from labeler.models.calibration import Calibration
from labeler.models.model import Candidates, Estimator, Model, Task

FOLDS = 5
_SUREST = 1e-3
"""A tree gives exact zeros, which no calibration could soften."""


@dataclass
class OwnEstimator(Model):
    name: str
    classes: Rows
    fitted: Any
    inputs: Any
    held_out_scores: Floats
    calibration: Calibration
    has_sharp_boundary: bool = False

    @classmethod
    def fit(cls, task: Task, estimator: Estimator) -> "OwnEstimator":
        items, labels = task.answers.items, task.answers.labels
        # Classes are numbered from 0 with no gap, as some libraries insist.
        classes, columns = np.unique(labels, return_inverse=True)

        def fitted_to(places: Rows) -> Any:
            inputs = _safe_indexing(estimator.inputs, items[places])
            return seeded(estimator.classifier, task.seed).fit(inputs, columns[places])

        folds = np.empty(len(items), np.intp)
        folds[np.argsort(columns, kind="stable")] = np.arange(len(items)) % FOLDS
        folds[np.bincount(columns)[columns] == 1] = FOLDS  # A class's only answer is always kept.
        held_out = np.zeros((len(items), len(classes)))
        for fold in np.unique(folds[folds < FOLDS]):
            held = _safe_indexing(estimator.inputs, items[folds == fold])
            held_out[folds == fold] = _scores(fitted_to(np.flatnonzero(folds != fold)), held)

        calibration = Calibration(1.0).fitted(held_out, columns, log_bounds=(-5, 4), within=1e-5)
        fitted = fitted_to(np.arange(len(items)))
        model = cls(type(fitted).__name__, classes, fitted, estimator.inputs, held_out, calibration)
        model.probabilities(items[:1])  # Some refuse too few answers only when they predict.
        return model

    def probabilities(self, rows: Rows) -> Floats:
        return self.probabilities_of(_safe_indexing(self.inputs, rows))

    def probabilities_of(self, inputs: Any) -> Floats:
        return self.calibration.chances(_scores(self.fitted, inputs))

    def held_out(self) -> Floats:
        return self.calibration.chances(self.held_out_scores)

    def plan(self, candidates: Candidates, count: int, random: np.random.Generator) -> Rows:
        margins = candidates.margins
        return candidates.rows[np.lexsort((random.random(len(margins)), margins))[: 4 * count]]


def seeded(classifier: Any, seed: int) -> Any:
    """An unfitted copy that gives the same result every time."""
    copy = clone(classifier)
    settings = copy.get_params().items()
    unset = [name for name, value in settings if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, seed % 2**32))


def _scores(fitted: Any, inputs: Any) -> Floats:
    if hasattr(fitted, "predict_proba"):
        return np.log(np.nan_to_num(fitted.predict_proba(inputs)) + _SUREST)
    if hasattr(fitted, "decision_function"):
        scores = fitted.decision_function(inputs)
        return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores
    return np.eye(len(fitted.classes_))[fitted.predict(inputs)]
