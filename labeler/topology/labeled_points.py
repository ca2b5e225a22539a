"""Checks on the arrays that callers of the Python interface pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from labeler.errors import InputError

LARGEST_FEATURE = 1e150


def checked_points(X: ArrayLike) -> np.ndarray:
    """Finite features, one row an item. Images are flattened."""
    try:
        points = np.asarray(X)
        if points.dtype.kind not in "biufc":
            points = points.astype(float)
    except (TypeError, ValueError):
        raise InputError("X must be a dense array of numbers, one row an item.") from None
    if points.dtype.kind == "c" or not points.ndim or not points.size:
        raise InputError("X must hold real numbers, in at least one row and one column.")
    points = points.reshape(len(points), -1)
    finite = np.isfinite(points).all(axis=1)
    if not finite.all():
        raise InputError(f"X holds NaN or infinity, first in row {finite.argmin()}.")
    if max(float(points.max()), -float(points.min())) > LARGEST_FEATURE:
        raise InputError(f"X holds values beyond {LARGEST_FEATURE:g}, too large for distances.")
    return points


def is_blank(label: Any) -> bool:
    """None, "", or what does not equal itself: NaN, and pandas' NA, whose comparisons give NA."""
    if isinstance(label, str):
        return not label.strip()
    same = label == label
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def checked_sides(y: ArrayLike, items: int, positive_class: object = None) -> np.ndarray:
    """True for the items of the positive class, which two classes need not name."""
    labels = np.asarray(y)
    if labels.shape not in {(items,), (items, 1)}:
        raise InputError(f"y must hold one label for each of {items} items, not {labels.shape}.")
    # In a list of strings, NumPy would spell NaN out as one more class.
    if labels.dtype.kind in "OSU" and any(map(is_blank, np.asarray(y, object).ravel().tolist())):
        raise InputError("y has missing labels.")
    try:
        classes = np.unique(labels).tolist()
    except TypeError:
        raise InputError("y mixes kinds of labels.") from None
    if any(map(is_blank, classes)):
        raise InputError("y has missing labels.")
    if len(classes) < 2:
        raise InputError(f"Every item is of one class, {classes[0]!r}, so there is no boundary.")
    if positive_class is None:
        if len(classes) > 2:
            raise InputError(
                f"y has {len(classes)} classes: name the positive_class to set against the rest."
            )
        positive_class = classes[1]
    if positive_class not in classes:
        raise InputError(f"No item is of the class {positive_class!r}.")
    return labels.ravel() == positive_class
