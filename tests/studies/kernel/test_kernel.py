import json

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.svm import SVC

from labeler import InputError, select_kernel
from labeler.studies.kernel import choice as kernel
from labeler.studies.kernel.accuracy import polynomial_model
from labeler.studies.kernel.recommendation import recommend
from labeler.studies.kernel.scale import least_degree


def ball(seed, items=250, dimensions=2, radius=0.1**0.5):
    X = np.random.default_rng(seed).random((items, dimensions))
    return X, np.linalg.norm(X - 0.5, axis=1) < radius


def test_haberman_settles_at_the_root_of_51(data):
    table = np.loadtxt(data / "haberman.csv", delimiter=",")
    choice = select_kernel(table[:, :3], table[:, 3])
    assert choice.rbf_scale == pytest.approx(7.141, abs=5e-4)
    assert choice.gamma == pytest.approx(1 / 102)
    assert choice.betti == [1, 0]


@pytest.mark.parametrize("seed", range(200, 210))
def test_a_circle_needs_degree_two_and_a_straight_boundary_one(seed):
    X, y = ball(seed)
    circle, straight = select_kernel(X, y), select_kernel(X, X[:, 0] < X[:, 1])
    assert (circle.betti, circle.min_polynomial_degree) == ([1, 1], 2)
    assert (straight.betti, straight.min_polynomial_degree) == ([1, 0], 1)


def test_a_loop_is_counted_across_a_gap_between_the_classes():
    assert select_kernel(*make_circles(200, noise=0.05, factor=0.5, random_state=0)).betti == [1, 1]


@pytest.mark.slow
def test_a_sphere_has_one_dominant_void():
    choice = select_kernel(*ball(200, 500, 3, 0.42), max_dimension=2)
    first, second = np.diff(choice.to_dict()["h2"][:2]).ravel()
    assert first > 1.5 * second
    assert (choice.betti, choice.min_polynomial_degree) == ([1, 0, 1], 2)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1000, 1005))
def test_gaps_in_a_spheres_sample_are_not_counted(seed):
    assert select_kernel(*ball(seed, 500, 3, 0.4), max_dimension=2).betti == [1, 0, 1]


def test_a_far_outlier_drags_the_papers_scale_but_not_the_robust_one():
    X = np.random.default_rng(0).random((1200, 2)) * [4, 1]
    y = X[:, 0] < 0.5
    clean = select_kernel(X, y)
    dragged = select_kernel(np.vstack([X, [4, 0.5]]), [*y, True])
    assert dragged.rbf_scale > 5 * clean.rbf_scale
    assert dragged.robust_rbf_scale == clean.robust_rbf_scale
    assert dragged.betti == clean.betti == [1, 0]


def test_two_circles_far_apart_are_both_counted():
    (X, y), (other_X, other_y) = ball(1), ball(2)
    assert select_kernel(np.vstack([X, other_X + 3]), [*y, *other_y]).betti == [2, 2]


@pytest.mark.parametrize("unit", [1e-6, 0.1, 1e6])
def test_units_change_only_the_scale_even_with_ties(unit):
    X, y = ball(3)
    X = (30 * X).round()
    whole, scaled = select_kernel(X, y), select_kernel(X * unit, y)
    assert scaled.rbf_scale == pytest.approx(whole.rbf_scale * unit)
    assert scaled.robust_rbf_scale == pytest.approx(whole.robust_rbf_scale * unit)
    assert scaled.betti == whole.betti


def test_the_chosen_kernels_classify_the_circle():
    X, y = ball(0)
    choice = select_kernel(X, y, cross_validate=True)
    assert SVC(gamma=choice.gamma).fit(X, y).score(*ball(1)) > 0.93
    accuracy = json.loads(json.dumps(choice.to_dict(), allow_nan=False))["accuracy"]
    assert accuracy["rbf"][accuracy["scales"].index(choice.rbf_scale)] > 0.93
    assert accuracy["polynomial"][0] < 0.8 < 0.93 < accuracy["polynomial"][1]


def test_a_large_pool_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(kernel, "MOST_ITEMS", 400)
    choice = select_kernel(*ball(0, 2000))
    assert (choice.approximate, choice.betti) == (True, [1, 1])


@pytest.mark.parametrize("X", [[[0], [2]], [[0, 0], [0, 0], [2, 0]], [[0, 0, 0], [2, 0, 0]]])
def test_the_smallest_pools_have_a_scale(X):
    choice = select_kernel(X, np.arange(len(X)) > 0, max_dimension=2, cross_validate=True)
    assert (choice.rbf_scale, choice.betti) == (2, [1, 0, 0])


def test_milnors_bound_steps_where_it_should():
    assert [least_degree(total, 2) for total in (1, 2, 6, 7, 15, 16)] == [1, 2, 2, 3, 3, 4]
    assert [least_degree(total, 3) for total in (18, 19)] == [2, 3]


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([[1, 1], [1, 1]], {}, "same point"),
        ([[0, 0], [1, 1]], {"max_dimension": 3}, "1 or 2"),
        ([[0, 0], [1, 1]], {"complex_scale": -1}, "above 0"),
        ([[0], [1]], {"complex_scale": 1}, "two features"),
    ],
)
def test_bad_input_is_refused(X, options, cause):
    with pytest.raises(InputError, match=cause):
        select_kernel(X, [0, 1], **options)


@pytest.mark.slow
def test_the_recommended_degree_fits_where_the_lower_bound_does_not():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    ring = np.abs(np.hypot(*X.T) - 0.6) < 0.2  # two circles: a quartic
    choice = select_kernel(X[:300], ring[:300], cross_validate=True)

    def fresh_accuracy(degree):
        return polynomial_model(degree).fit(X[:300], ring[:300]).score(X[300:], ring[300:])

    degree = choice.recommended["polynomial_degree"]
    assert choice.min_polynomial_degree < 4 <= degree
    assert fresh_accuracy(degree) > fresh_accuracy(choice.min_polynomial_degree) + 0.1


def test_a_gain_within_chance_does_not_change_the_recommendation():
    accuracy = {"items": 400, "scales": [1, 2, 3], "degrees": [1, 2, 3, 4, 5]}
    choice = {"rbf_scale": 3, "robust_rbf_scale": 2, "min_polynomial_degree": 2}

    def recommended(rbf, polynomial):
        found = recommend(choice | {"accuracy": accuracy | {"rbf": rbf, "polynomial": polynomial}})
        return found["kernel"], found["rbf_scale"], found["polynomial_degree"]

    assert recommended([0.93, 0.925, 0.8], [0.75, 0.75, 0.75, 0.93, 0.935]) == ("rbf", 2, 4)
    assert recommended([0.9, 0.8, 0.8], [0.97, 0.97, 0.97, 0.9, 0.9]) == ("polynomial", 1, 2)
