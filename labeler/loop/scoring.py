"""Labels scored against a uniform sample that they were not learnt from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from labeler.evidence import NO_LABEL
from labeler.label_space import ONE_CLASS, LabelSpace

TAIL = 0.025


def exact_range(right: float, count: int) -> tuple[float, float]:
    """The Clopper–Pearson interval, which holds the true share at least 95% of the time.

    Items that are partly right vary less than those that are right or wrong, so it serves them too.
    """
    wrong = count - right
    low = float(betaincinv(right, wrong + 1, TAIL)) if right else 0.0
    return low, float(betaincinv(right + 1, wrong, 1 - TAIL)) if wrong else 1.0


def score_on(
    predicted: ArrayLike, answers: ArrayLike, classes: Sequence[Any], space: LabelSpace = ONE_CLASS
) -> dict[str, Any]:
    """Both are labels. The accuracy of tags is their mean F1. A share of no items is None.

    An item that was skipped or tied has the answer NO_LABEL. People skip the hard items, so it
    counts as wrong, and each range reaches as far as any answers to such items could take it.
    """
    predicted, answers = np.asarray(predicted, space.dtype), np.asarray(answers, space.dtype)
    is_unanswered = answers == NO_LABEL
    is_given, is_true = (space.members(one, len(classes)) for one in (predicted, answers))
    right, actual, given, unknown = (
        members.sum(axis=0).tolist()
        for members in (is_given & is_true, is_true, is_given, is_given[is_unanswered])
    )
    unanswered, f1 = int(np.count_nonzero(is_unanswered)), space.f1(predicted, answers)

    def recall(at: int) -> dict[str, float] | None:
        """At worst the class holds the unanswered items given another label, at best its own."""
        if not actual[at]:
            return None
        return {
            "estimate": right[at] / actual[at],
            "low": exact_range(right[at], actual[at] + unanswered - unknown[at])[0],
            "high": exact_range(right[at] + unknown[at], actual[at] + unknown[at])[1],
        }

    return {
        "scored": len(answers),
        "unanswered": unanswered,
        "correct": int(np.count_nonzero(f1 == 1)),
        "accuracy": _share(float(f1.sum()), len(answers), unanswered),
        "classes": [
            {"name": str(name), "items": actual[at]}
            | {"precision": _share(right[at], given[at], unknown[at]), "recall": recall(at)}
            for at, name in enumerate(classes)
        ],
    }


def in_words(share: dict[str, float]) -> str:
    return f"{share['estimate']:.1%} ({share['low']:.1%} to {share['high']:.1%})"


def _share(right: float, count: int, unanswered: int) -> dict[str, float] | None:
    if not count:
        return None
    low, high = exact_range(right, count)[0], exact_range(right + unanswered, count)[1]
    return {"estimate": right / count, "low": low, "high": high}
