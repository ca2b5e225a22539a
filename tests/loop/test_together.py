"""Freezes that share one order: each alone is still the random draw that its bound assumes."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import chisquare

from labeler.loop.together import in_one_order

RUNS = 4000


@dataclass
class Frozen:
    """What `in_one_order` needs of a freeze."""

    order: np.ndarray
    weights: np.ndarray
    labels = np.zeros(6)

    def reordered(self, places, weights):
        return Frozen(self.order[places], weights[places])


def frozen(rows, weights):
    return Frozen(np.array(rows), np.array(weights, np.float32))


FREEZES = [
    frozen([0, 1, 2, 3], [1, 1, 6, 2]),
    frozen([5, 3, 2, 1], [4, 1, 1, 3]),
    frozen([1, 2, 3, 4], [1, 1, 1, 1]),
]


@pytest.mark.parametrize("at", range(3))
def test_each_order_is_a_draw_by_its_own_stored_weights(at):
    random = np.random.default_rng(at)
    drawn = [in_one_order(FREEZES, [3, 1, 2], random)[at] for _ in range(RUNS)]
    weight = dict(zip(drawn[0].order.tolist(), drawn[0].weights.tolist(), strict=True))
    assert all(one.weights.tolist() == [weight[row] for row in one.order] for one in drawn)
    assert sorted(weight) == sorted(FREEZES[at].order) and min(weight.values()) == 1

    total, pairs = sum(weight.values()), [(a, b) for a in weight for b in weight if a != b]
    expected = [RUNS * weight[a] / total * weight[b] / (total - weight[a]) for a, b in pairs]
    firsts = [tuple(one.order[:2].tolist()) for one in drawn]
    assert chisquare([firsts.count(pair) for pair in pairs], expected).pvalue > 0.001


def test_weighted_freezes_draw_their_common_rows_alike_and_even_weights_stay():
    random = np.random.default_rng(0)
    for _ in range(50):
        one, other, even = in_one_order(FREEZES, [3, 1, 2], random)
        common = [[row for row in own.order if row in (1, 2, 3)] for own in (one, other)]
        assert common[0] == common[1] and even.weights.tolist() == [1] * 4
