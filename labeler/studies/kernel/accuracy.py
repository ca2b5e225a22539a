"""Held-out SVM accuracy, to set beside the choices that topology makes."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

FOLDS = 10
MOST_ITERATIONS = 50_000
# Training rows and test rows.
Splits = list[tuple[np.ndarray, np.ndarray]]


def folds(inside: np.ndarray, seed: int) -> Splits:
    """Ten, or as many as the smaller class has items. None if it has only one."""
    count = min(FOLDS, int(inside.sum()), int((~inside).sum()))
    if count < 2:
        return []
    return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(inside, inside))


def rbf_model(scale: float) -> SVC:
    """The kernel exp(−‖x − x′‖² / 2ε²)."""
    return SVC(gamma=0.5 / scale**2, max_iter=MOST_ITERATIONS)


def polynomial_model(degree: int) -> Pipeline:
    """The kernel (x·x′ / n + 1)^d on standardized features, which keeps a boundary's degree."""
    machine = SVC(kernel="poly", degree=degree, gamma="auto", coef0=1, max_iter=MOST_ITERATIONS)
    return make_pipeline(StandardScaler(), machine)


def validated(
    X: np.ndarray, y: np.ndarray, test_X: np.ndarray, test_y: np.ndarray, model: SVC | Pipeline
) -> float:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return float(model.fit(X, y).score(test_X, test_y))


def cross_validated(X: np.ndarray, y: np.ndarray, splits: Splits, model: SVC | Pipeline) -> float:
    scores = [validated(X[train], y[train], X[test], y[test], model) for train, test in splits]
    return float(np.average(scores, weights=[len(test) for _, test in splits]))
