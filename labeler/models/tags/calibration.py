"""From scores to each tag's chance, by one logistic regression that all tags share.

A rare tag has too few answers for a regression of its own. So the tags share their weights, and
each departs from them only as far as its own answers demand.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from labeler.models.answers import Floats

MOST_CELLS = 500_000
"""Of answers times tags. The latest answers are used."""
BEND = 0.2
"""Most scores lie below this, where small differences mean more than they do above."""
_MOST_STEPS, _CONVERGED, _SHORTEST_STEP = 30, 1e-4, 1e-3


class Term(NamedTuple):
    """An input of the regression, with the normal prior of its weight."""

    values: Any
    """Anything that broadcasts to (items, tags)."""
    mean: float
    deviation: float
    by_tag: float = 0.0
    """The standard deviation of each tag's own departure from that weight."""


def fitted_weights(terms: Sequence[Term], members: np.ndarray) -> Floats:
    """(terms, tags): the likeliest, by Newton's method. `members` is (items, tags)."""
    latest = slice(-(MOST_CELLS // members.shape[1]), None)
    each = [np.broadcast_to(term.values, members.shape)[latest].T for term in terms]
    inputs, is_member = np.stack(each, axis=2, dtype=float), members[latest].T
    mean, deviation, by_tag = np.array([term[1:] for term in terms], float).T
    identity = np.eye(len(terms))

    def weights(unknowns: Floats) -> Floats:
        """The first row is shared, and each other is a tag's own. All are standard normal."""
        return np.asarray(mean + deviation * unknowns[0] + by_tag * unknowns[1:])

    def evaluated(unknowns: Floats) -> tuple[float, Floats]:
        odds = (inputs @ weights(unknowns)[..., None])[..., 0]
        loss = np.logaddexp(0, np.where(is_member, -odds, odds)).sum()
        return float(loss + np.square(unknowns).sum() / 2), expit(odds)

    def step(unknowns: Floats, chances: Floats) -> Floats:
        """Tags meet only in the shared row, so each one's block is solved by itself."""
        slopes = ((chances - is_member)[:, None] @ inputs)[:, 0]
        curvature = (inputs * (chances * (1 - chances))[..., None]).swapaxes(1, 2) @ inputs
        mixed = deviation[:, None] * curvature * by_tag
        inverses = np.linalg.inv(by_tag[:, None] * curvature * by_tag + identity)
        own = (by_tag * slopes + unknowns[1:])[..., None]
        shared = np.linalg.solve(
            identity
            + deviation[:, None] * curvature.sum(axis=0) * deviation
            - (mixed @ inverses @ mixed.swapaxes(1, 2)).sum(axis=0),
            unknowns[0]
            + deviation * slopes.sum(axis=0)
            - (mixed @ inverses @ own).sum(axis=0)[:, 0],
        )
        return np.vstack([shared, (inverses @ (own - (shared @ mixed)[..., None]))[..., 0]])

    unknowns = np.zeros((1 + members.shape[1], len(terms)))
    loss, chances = evaluated(unknowns)
    for _ in range(_MOST_STEPS):
        direction, length = step(unknowns, chances), 1.0
        while (tried := evaluated(unknowns - length * direction))[0] > loss:
            if (length := length / 2) < _SHORTEST_STEP:
                return weights(unknowns).T
        unknowns, gain, (loss, chances) = unknowns - length * direction, loss - tried[0], tried
        if gain <= _CONVERGED * loss:
            break
    return weights(unknowns).T


def chances_by(weights: Floats, terms: Sequence[Term]) -> Floats:
    """(items, tags)."""
    return expit(sum(weight * term.values for weight, term in zip(weights, terms, strict=True)))


@dataclass(frozen=True)
class TagCalibration:
    """For scores that lie about between 0 and 1."""

    shares: np.ndarray
    """Of the answers, by tag."""
    weights: Floats

    @classmethod
    def of(cls, held_out: np.ndarray, members: np.ndarray) -> "TagCalibration":
        shares = members.mean(axis=0)
        return cls(shares, fitted_weights(_terms(held_out, shares), members))

    def chances(self, scores: np.ndarray) -> Floats:
        return chances_by(self.weights, _terms(scores, self.shares))


def _terms(scores: np.ndarray, shares: np.ndarray) -> list[Term]:
    """The other tags' scores count too, since tags may exclude each other. The order is stored."""
    second, first = np.partition(np.pad(scores, ((0, 0), (0, 1))), -2, axis=1)[:, -2:].T[..., None]
    positive = scores.clip(min=0)
    return [
        Term(1.0, -4, 3, by_tag=0.4),
        Term(scores, 8, 5, by_tag=0.7),
        Term(np.minimum(scores - BEND, 0), 0, 5),
        Term(np.where(scores == first, second, first), 0, 2),
        Term(positive.sum(axis=1, keepdims=True) - positive, 0, 2),
        Term(shares, 0, 3),
    ]
