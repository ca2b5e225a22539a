"""The queries that a fit recommends, worked out ahead so that a proposal costs almost nothing."""

import numpy as np
from scipy.linalg.blas import dger

from labeler.sampling.anchors import Anchors
from labeler.sampling.answers import Floats, Rows
from labeler.sampling.kernels import Pairs
from labeler.sampling.model import Model

CANDIDATES = 500
PLANNED = 96
"""Enough for the answers that arrive while the next fit is running."""


def boundary_plan(model: Model, rows: Rows, unsure: Floats, random: np.random.Generator) -> Rows:
    """Those of `rows` whose answers would settle the most doubt, best first.

    `unsure` is each row's chance of being inferred wrongly. Each pick is taken as answered
    before the next is made, which spreads the plan over every piece of the boundary.
    """
    unsure = np.maximum(unsure, 1e-12)
    # Priority sampling: the weights make the few candidates stand for the whole pool's doubt.
    priority = unsure / random.uniform(1e-9, 1, len(rows))
    order = np.argsort(-priority)[: CANDIDATES + 1]
    floor = priority[order[-1]] if len(order) > CANDIDATES else 0.0
    order = order[:CANDIDATES]
    rows, unsure = rows[order], unsure[order]
    weight = np.maximum(unsure, floor)

    field = model.best
    covariance = np.asfortranarray(posterior_covariance(model, rows))
    covariance[np.diag_indices(len(rows))] += field.kernel.blur
    plan = []
    for _ in range(min(PLANNED, len(rows))):
        variance = np.diag(covariance).copy()
        gain = unsure * (np.square(covariance) @ (weight / variance)) / variance
        gain[plan] = -1
        pick = int(np.argmax(gain))
        plan.append(pick)
        # A yes or no tells 2/π of what the field's value would.
        column = covariance[:, pick].copy()
        dger(-2 / np.pi / variance[pick], column, column, a=covariance, overwrite_a=True)
        left = 1 - column**2 / (variance * variance[pick])
        unsure, weight = unsure * left, weight * left
    return rows[plan]


def posterior_covariance(model: Model, rows: Rows) -> Floats:
    field = model.best
    cross = field.kernel.between(Pairs(model.anchors, rows, model.answers.items))
    halves = [cross @ whitened.T for whitened in field.whiteners]
    explained = sum(half @ half.T for half in halves) / len(halves)
    return field.kernel.within(Pairs(model.anchors, rows, rows)) - explained


def coverage_plan(anchors: Anchors, answered: Rows) -> tuple[Rows, float]:
    """The centres of the largest regions with no answer, and the largest one's share of the pool.

    A region is an item with its nearest neighbours, so it is measured in items, not in volume.
    """
    size = len(anchors.rows)
    reach = np.full(size, np.inf)
    for start in range(0, len(answered), 1000):
        squares = anchors.squares_between(anchors.rows, answered[start : start + 1000])
        reach = np.minimum(reach, squares.min(axis=1))
    empty = (anchors.sorted_squares < reach[:, None] - 1e-12).sum(axis=1)
    unseen = float(empty.max() / size)
    plan = []
    while len(plan) < PLANNED and empty.any():
        pick = int(np.argmax(empty))
        plan.append(pick)
        closer = np.flatnonzero(anchors.squares[pick] < reach)
        reach[closer] = anchors.squares[pick, closer]
        empty[closer] = (anchors.sorted_squares[closer] < reach[closer, None] - 1e-12).sum(axis=1)
    return anchors.rows[plan], unseen
