import json
from decimal import Decimal

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from labeler import InputError, plan_budget
from labeler.studies.circle_case import dense_sample

OWN = {"tau": 1, "w": 0.05, "gamma": 0.1, "delta": 0.19, "beta": 0.1, "prior0": 0.25}
OWN |= {"rho0": 0.004, "rho1": 0.002, "h": 0.001, "cover_fine": 50, "cover_tube": 20}


def test_the_bounds_match_a_calculation_by_hand():
    # 1 − √(1 − δ) = 0.1, so the pool exceeds ln(1000) / 0.001 = 6907.8, and ⌈log₂⌉ is 13.
    # The queries exceed ln(100) / ln(1 / 0.9) + 6908 × 20 × 0.001 × 14 = 43.71 + 1934.24.
    plan = plan_budget(**OWN)
    assert (plan.pool_size, plan.queries, plan.to_dict()["passive_labels"]) == (6908, 1978, 6908)
    # (1.15 ± √0.1225) / 2
    assert plan.epsilon == pytest.approx((0.4, 0.75))


def test_a_larger_pool_needs_more_queries():
    # 43.71 + 8192 × 0.02 × 14, and one more item takes one more halving.
    assert [plan_budget(**OWN, pool_size=size).queries for size in (8192, 8193)] == [2338, 2502]


def test_a_tiny_delta_keeps_its_digits():
    risk = 1 - (1 - Decimal("1e-18")).sqrt()
    expected = int((100 / risk).ln() * 1000) + 1
    assert plan_budget(**OWN | {"delta": 1e-18}).pool_size == expected


@pytest.mark.parametrize(("w", "gamma"), [(0, 0.017), (0.001, 0.012), (0.012, 0.004)])
def test_the_worked_case_matches_masses_counted_on_a_grid(w, gamma):
    tau = 0.1
    plan = plan_budget(tau, w, gamma, delta=1e-8, beta=1e-3, prior0=0.3)

    def masses(radius):
        x, y = np.meshgrid(*[radius * (np.arange(-500, 500) + 0.5) / 500] * 2)
        from_centre = np.hypot(x + tau, y)[np.hypot(x, y) < radius]
        cell = (radius / 500) ** 2
        return np.array(
            [
                cell * (from_centre < tau + w).sum() / (np.pi * (tau + w) ** 2),
                cell * (from_centre > tau - w).sum() / (25 - np.pi * (tau - w) ** 2),
            ]
        )

    assert [plan.rho0, plan.rho1] == pytest.approx(masses(gamma / 4), rel=1e-3)
    assert plan.h == pytest.approx(masses(w + gamma) @ [0.3, 0.7], rel=1e-3)
    for count, radius in ((plan.cover_fine, gamma / 4), (plan.cover_tube, w + gamma)):
        # A regular polygon's sides are the balls' diameters.
        assert tau * np.sin(np.pi / count) <= radius < tau * np.sin(np.pi / (count - 1))
    json.dumps(plan.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"tau": 0}, "Assumption 1"),
        ({"tau": np.nan}, "Assumption 1"),
        ({"w": 0.172}, "Assumption 2"),
        ({"w": -0.01}, "Assumption 2"),
        ({"gamma": 0.122}, "Proposition 1"),
        ({"gamma": 0}, "Proposition 1"),
        ({"rho1": 0}, "Assumption 3.*rho1"),
        ({"h": 2}, "Assumption 3.*at most 1"),
        ({"cover_tube": 0.5}, "Assumption 3.*at least 1"),
        ({"delta": 1}, "Theorem 1.*δ"),
        ({"beta": 0}, "Theorem 1.*β"),
        ({"pool_size": 6907}, "Theorem 1.*6,908"),
        ({"h": None, "beta": None}, "also give h, beta"),
    ],
)
def test_a_broken_assumption_is_named(change, cause):
    with pytest.raises(InputError, match=cause):
        plan_budget(**OWN | change)


def test_a_circle_must_fit_its_square():
    with pytest.raises(InputError, match="fit its square"):
        plan_budget(3)


@pytest.mark.parametrize(("seed", "w", "gamma"), [(0, 0, 0.16), (1, 0.03, 0.1), (2, 0.06, 0.11)])
def test_a_circle_sampled_to_proposition_1_has_one_piece_and_one_loop(seed, w, gamma):
    X, y = dense_sample(1, w, gamma, seed)
    angles = np.linspace(0, 2 * np.pi, 2000)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    assert max(cdist(circle, X[y == label]).min(axis=1).max() for label in (0, 1)) < gamma / 2
    assert np.hypot(*X[y == 0].T).max() <= 1 + w
    assert np.hypot(*X[y == 1].T).min() >= 1 - w
    rows = plan_budget(1, w, gamma).check_circle(seed, count=3)
    assert [(row["b0"], row["b1"]) for row in rows] == [(1, 1)] * 3
