"""What a practitioner would do instead, on the same features."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

STOCK, RANDOM = "stock", "random"
LIBRARY = ("Falcun", "DropQuery", "TypiClust", "Badge")
"""Strategies of scikit-activeml."""
FIRST = BATCH = 20
CANDIDATES = 5000
"""The library's strategies choose among this many random items, or they would take hours."""


def curve(
    method: str, X: np.ndarray, y: np.ndarray, is_table: bool, seed: int, counts: tuple[int, ...]
) -> dict[int, float]:
    """Whole-pool accuracy at each of `counts`, which are multiples of the batch."""
    random = np.random.default_rng(seed)
    asked = random.permutation(len(y))[: counts[-1] if method == RANDOM else FIRST]
    accuracies = {}
    for count in counts if method == RANDOM else range(FIRST, counts[-1] + 1, BATCH):
        rows = asked[:count]
        with warnings.catch_warnings(action="ignore"):
            is_open = ~np.isin(np.arange(len(y)), rows)
            if len(set(y[rows])) < 2:
                model, inferred = None, np.full(len(y), y[rows[0]])
            else:
                model = _model(is_table, seed).fit(X[rows], y[rows])
                chances = model.predict_proba(X) if method == STOCK or count in counts else None
                inferred = y if chances is None else model.classes_[chances.argmax(axis=1)]
            if count in counts:
                accuracies[count] = float(np.mean((inferred == y) | ~is_open))
            if method == RANDOM:
                continue
            if model is None:
                batch = random.permutation(np.flatnonzero(is_open))[:BATCH]
            elif chances is not None and method == STOCK:
                second, first = np.sort(chances, axis=1)[:, -2:].T
                batch = np.argsort(np.where(is_open, first - second, np.inf), kind="stable")[:BATCH]
            else:
                among = np.append(rows, random.permutation(np.flatnonzero(is_open))[:CANDIDATES])
                batch = among[_by_library(method, model, X[among], y[rows], seed)]
        asked = np.append(asked, batch)
    return accuracies


def _model(is_table: bool, seed: int) -> Any:
    return ExtraTreesClassifier(100, random_state=seed) if is_table else LogisticRegression(C=10)


def _by_library(method: str, model: Any, X: np.ndarray, answers: np.ndarray, seed: int) -> Any:
    """The first rows of `X` have the `answers`."""
    import skactiveml.pool
    from skactiveml.classifier import SklearnClassifier

    y = np.append(answers, np.full(len(X) - len(answers), np.nan))
    strategy = getattr(skactiveml.pool, method)(random_state=seed)
    if method == "TypiClust":
        return strategy.query(X, y, batch_size=BATCH)
    fitted = SklearnClassifier(model, classes=model.classes_)
    return strategy.query(X, y, clf=fitted, fit_clf=False, batch_size=BATCH)
