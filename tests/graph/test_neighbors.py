import numpy as np
import pytest
from scipy.spatial import KDTree

from labeler.graph import neighbors


@pytest.fixture(autouse=True)
def approximate_early(monkeypatch):
    monkeypatch.setattr(neighbors, "MAX_EXACT_ROWS", 1000)


def pool(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6500, 9))
    if kind == "clustered":
        X += 1000 * rng.normal(size=(20, 9))[rng.integers(20, size=len(X))]
    if kind == "outliers":
        X[:40] *= 1e4
    return X


@pytest.mark.parametrize("kind", ["plain", "clustered", "outliers"])
def test_the_reported_recall_is_high_and_is_the_true_one(kind):
    X = pool(kind)
    found, recall = neighbors.nearest_others(X, 10)
    truth = KDTree(X).query(X[::5], 11)[1][:, 1:]
    actual = np.mean([len(set(a) & set(b)) for a, b in zip(found[::5], truth, strict=True)]) / 10
    assert recall == pytest.approx(actual, abs=0.015)
    assert actual > 0.93
    assert found.min() >= 0
    assert (found != np.arange(len(X))[:, None]).all()


def test_a_neighbour_that_ties_with_a_true_one_counts_as_found():
    corners = np.argwhere(np.ones([2] * 13)).astype(float)
    assert neighbors.nearest_others(corners, 4)[1] > 0.95


def test_the_search_repeats_whatever_the_number_of_threads(monkeypatch):
    results = []
    for threads in (4, 1):
        monkeypatch.setattr("labeler.graph.approximate.cpu_count", lambda n=threads: n)
        results.append(neighbors.nearest_others(pool("plain"), 10)[0])
    assert np.array_equal(*results)


@pytest.mark.slow
def test_no_neighbour_is_listed_twice_even_if_more_are_wanted_than_a_usual_cell_holds():
    found, recall = neighbors.nearest_others(pool("clustered")[:1500], 200)
    assert (np.diff(np.sort(found)) > 0).all()
    assert recall > 0.93


def test_rows_that_differ_only_beyond_single_precision_still_get_neighbours():
    X = np.repeat(pool("plain")[:30], 50, axis=0)
    X += 1e-12 * np.random.default_rng(1).normal(size=X.shape)
    found, _ = neighbors.nearest_others(X, 10)
    assert (found // 50 == np.arange(len(X))[:, None] // 50).all()
