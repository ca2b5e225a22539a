"""The blend's parts against references, and what each adds to a fit."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import rankdata
from sklearn.datasets import make_blobs
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.tree import DecisionTreeClassifier

from labeler.evidence import Observation
from labeler.graph.build import build_geometry
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.models.answers import tally
from labeler.models.blend import model, regressions
from labeler.models.blend.members import Forest, Nodes, RidgeFit
from labeler.models.blend.views import DistanceKernel, View, Views, WordKernel, views_of
from labeler.models.fitting import fit_pool
from labeler.models.model import Task

POINTS, BLOB = make_blobs(400, 5, centers=3, cluster_std=3, random_state=0)
LABELS = np.array([0, 2, 5])[BLOB]
ITEMS, REST = np.arange(45), np.arange(45, 400)


def given(labels, rows):
    return [Observation(int(row), int(labels[row])) for row in rows]


@pytest.fixture(scope="module")
def task():
    return Task(build_geometry(POINTS, GraphSpec())[0], tally(given(LABELS, ITEMS)), 6, 0)


def ridge_on(view, items, targets, centres=None):
    return RidgeFit.of(view, items, targets, np.empty((0, *targets.shape)), centres)


def scores(fitted, rows):
    return fitted.member.scores(fitted.view.matrix, rows)


def test_ridge_with_its_held_out_scores_and_covariance_is_scikit_learn_s(task):
    view, targets = views_of(task.geometry).plain, np.eye(3, dtype=np.float32)[BLOB[ITEMS]]
    fitted, points = ridge_on(view, ITEMS, targets), view.kernel.scaled(POINTS)

    def reference(items):
        laplace = Matern(1, "fixed", nu=0.5)
        return GaussianProcessRegressor(laplace, alpha=view.ridge).fit(
            points[items], targets[items]
        )

    mean, covariance = reference(ITEMS).predict(points[REST], return_cov=True)
    assert np.abs(scores(fitted, REST) - mean).max() < 1e-3
    assert np.abs(fitted.covariance(REST) - covariance[..., 0]).max() < 2e-3
    assert fitted.held_out[:1] == pytest.approx(reference(ITEMS[1:]).predict(points[:1]), abs=1e-3)


def test_with_centres_ridge_is_low_rank_and_every_answer_counts(task):
    view, targets = views_of(task.geometry).plain, np.eye(3, dtype=np.float32)[BLOB[:300]]
    items, rows = np.arange(300), np.arange(300, 400)
    exact = ridge_on(view, items, targets)
    low = ridge_on(view, items, targets, items[::2])
    assert np.abs(scores(low, rows) - scores(exact, rows)).mean() < 0.03
    assert np.abs(low.covariance(rows) - exact.covariance(rows)).mean() < 0.01
    other = np.setdiff1d(items, low.solver.centres)[:1]
    targets[other] += 1
    changed = ridge_on(view, items, targets, items[::2])
    assert (scores(changed, other) > scores(low, other) + 0.01).all()
    assert changed.held_out[other] == pytest.approx(low.held_out[other], abs=1e-3)


def test_with_many_answers_the_work_goes_to_the_telling_view_and_the_hard_answers(monkeypatch):
    limits = {"ALL_EXACT_UP_TO": 100, "ROUGH_CENTRES": 30, "EXACT_UP_TO": 200, "CENTRES": 150}
    for name, value in (limits | {"CENTRES_AT": 800}).items():
        monkeypatch.setattr(regressions, name, value)
    points, noise = np.random.default_rng(0).uniform(-1, 1, (2, 3000, 2)).astype(np.float32)
    gap, items, rest = np.hypot(*points.T) - 0.7, np.arange(800), np.arange(800, 3000)
    views = [View("", 0.05, one, DistanceKernel.of(one, False)) for one in (noise, points)]
    targets = np.eye(2, dtype=np.float32)[(gap[items] > 0).astype(int)] - 0.5
    useless, telling = regressions.regressions_on(views, items, targets, np.empty(0))
    assert len(useless.solver.centres) <= 30 < 100 < len(telling.solver.centres) <= 150
    assert np.median(np.abs(gap[telling.solver.centres])) < np.median(np.abs(gap)) / 2

    def accuracy(fitted):
        return np.mean(scores(fitted, rest).argmax(axis=1) == (gap[rest] > 0))

    assert accuracy(telling) > accuracy(ridge_on(views[1], items, targets)) - 0.01
    _, rough = regressions.regressions_on(views, items, targets, np.empty(0), effort=0.2)
    assert len(rough.solver.centres) < len(telling.solver.centres) / 2
    assert accuracy(rough) > accuracy(telling) - 0.02


@pytest.mark.parametrize("centres", [np.arange(600), None])
@pytest.mark.parametrize("gap", [0, 10_000])
def test_the_covariance_stays_definite_where_the_kernel_is_nearly_singular(centres, gap):
    points = np.random.default_rng(0).normal(size=(2000, 4)).astype(np.float32)
    points[::2, 1] += gap  # Beside it, the other distances are mostly rounding.
    view = View("smooth", 0.05, points, DistanceKernel.of(points, is_embedding=not gap))
    targets = np.eye(2, dtype=np.float32)[(points[:1500, 0] > 0).astype(int)]
    covariance = ridge_on(view, np.arange(1500), targets, centres).covariance(np.arange(1500, 2000))
    assert np.linalg.eigvalsh(covariance).min() > -view.ridge / (2 if gap else 10)


def test_the_word_kernel_s_shortcut_is_its_product():
    words = sparse.random_array((400, 90), density=0.03, format="csr", rng=0)
    weights = np.random.default_rng(0).normal(size=(45, 3))
    expected = words[REST].toarray() @ words[ITEMS].toarray().T @ weights
    assert WordKernel().times(words, REST, words[ITEMS], weights) == pytest.approx(expected)


def test_a_forest_s_arrays_vote_as_scikit_learn_s_trees_do():
    scaling = DistanceKernel.of(POINTS, is_embedding=False)
    points = scaling.scaled(POINTS)
    trees = [DecisionTreeClassifier(max_features=1, random_state=seed) for seed in range(7)]
    each = [tree.fit(points[ITEMS], LABELS[ITEMS]).predict_proba(points[REST]) for tree in trees]
    votes = Forest(scaling, Nodes.of(trees, 6), np.zeros(6)).scores(POINTS, REST)
    assert votes[:, [0, 2, 5]] == pytest.approx(np.mean(each, axis=0))


@pytest.fixture(scope="module")
def topics():
    """Unit vectors around twelve directions, which stand for the classes' names."""
    random = np.random.default_rng(0)
    names, labels = random.normal(size=(12, 48)), random.integers(12, size=600)
    vectors = names[labels] + random.normal(0, 1.5, (600, 48))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return build_geometry(vectors.astype(np.float32), GraphSpec())[0], labels, names


def test_class_names_count_before_their_classes_are_seen_and_only_if_they_help(topics):
    geometry, labels, names = topics

    def accuracy(vectors):
        return np.mean(
            fit_pool(geometry, given(labels, range(12)), 12, 0, vectors).labels == labels
        )

    assert accuracy(names) > 0.9 > 0.7 > accuracy(None)
    assert accuracy(np.roll(names, 1, axis=0)) > accuracy(None) - 0.05
    assert len(set(labels[fit_pool(geometry, [], 12, 0, names).opening])) == 12


def test_words_tell_apart_what_the_vectors_cannot(topics):
    geometry = topics[0]
    labels = np.random.default_rng(1).integers(2, size=600)
    words = sparse.csr_array(np.eye(2, dtype=np.float32)[labels])
    stored = Geometry.from_arrays(replace(geometry, words=words).to_arrays())
    found = fit_pool(stored, given(labels, range(40)), 2, 0)
    assert found.model.startswith("blend (words")
    assert (found.labels == labels).all()


def test_inner_layers_tell_apart_what_the_vectors_cannot(topics):
    labels = np.random.default_rng(1).integers(2, size=600)
    stored = Geometry.from_arrays(
        replace(topics[0], layers=np.eye(2, dtype="f2")[labels]).to_arrays()
    )
    found = fit_pool(stored, given(labels, range(40)), 2, 0)
    assert found.model.startswith("blend (layers")
    assert (found.labels == labels).all()


def test_unanswered_items_improve_a_blend_of_embeddings(monkeypatch):
    random = np.random.default_rng(0)
    labels = random.integers(3, size=900)
    vectors = random.normal(size=(3, 64))[labels] + random.normal(0, 3.5, (900, 64))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    geometry = build_geometry(vectors.astype(np.float32), GraphSpec())[0]

    def accuracy():
        return np.mean(fit_pool(geometry, given(labels, range(40)), 3, 0).labels == labels)

    trained = accuracy()
    monkeypatch.setattr(model, "pool_sample", lambda _: None)
    assert trained > accuracy() + 0.02


def test_ranks_are_scipy_s_and_pass_over_a_column_of_rounding_errors():
    random = np.random.default_rng(0)
    table = np.exp(3 * random.normal(size=(500, 4)))
    table[:, 1], table[:, 3] = random.integers(3, size=500), 1 + 1e-15 * random.normal(size=500)
    ranks = replace(views_of(build_geometry(table, GraphSpec())[0]).ranks, axes=np.eye(4))
    assert ranks.points(table)[:, :3] == pytest.approx(
        rankdata(table[:, :3], axis=0) / 500, abs=0.01
    )
    assert np.ptp(ranks.points(table)[:, 3]) == 0


def test_a_table_with_long_tails_gets_the_ranks(monkeypatch):
    table = np.random.default_rng(0).normal(size=(600, 6))
    labels = (table.sum(axis=1) > 0).astype(int)
    skewed = np.exp(5 * table * (-1) ** np.arange(6))

    def fit():
        return fit_pool(build_geometry(skewed, GraphSpec())[0], given(labels, range(200)), 2, 0)

    found = fit()
    assert found.model.startswith("blend (ranks")
    monkeypatch.setattr(Views, "ranks", None)
    assert np.mean(found.labels == labels) > np.mean(fit().labels == labels) + 0.03


def test_a_table_with_useless_columns_gets_the_forest():
    table = np.random.default_rng(0).normal(size=(600, 20))
    labels = (table[:, 3] > 0.3).astype(int)
    found = fit_pool(build_geometry(table, GraphSpec())[0], given(labels, range(100)), 2, 0)
    assert found.model.startswith("blend (forest")
    assert np.mean(found.labels == labels) > 0.95


def test_rechecks_fade_when_people_are_right_and_grow_when_they_slip():
    points = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    truth = (points[:, 0] > 0).astype(int)
    odd = np.flatnonzero(np.abs(points[:300, 0]) > 0.4)[:12]
    said = truth.copy()
    said[odd] = 1 - truth[odd]
    geometry, first = build_geometry(points, GraphSpec())[0], given(said, range(300))

    def rechecks(again):
        return set(fit_pool(geometry, first + again, 2, 0).rechecks.tolist())

    assert 0 < len(rechecks([])) <= 300 // 60
    assert not rechecks(given(said, odd[:5]))
    assert len(rechecks(given(truth, odd[:3]) * 2) & set(odd[3:].tolist())) >= 7


def test_a_table_with_long_tails_starts_from_typical_items():
    table = np.random.default_rng(0).normal(size=(600, 6))
    plain, skewed = (build_geometry(each, GraphSpec())[0] for each in (table, np.exp(1.5 * table)))
    assert [len(fit_pool(pool, [], 2, 0).opening) for pool in (plain, skewed)] == [0, 20]
