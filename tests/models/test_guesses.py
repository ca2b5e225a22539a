from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from labeler.evidence import Observation
from labeler.graph.build import build_geometry
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.loop import steps
from labeler.loop.problem import Problem
from labeler.models.guesses.source import Source
from labeler.models.guesses.weighing import Grouping, Term, Weights
from labeler.studies.simulation.replay import Replay

SIZE = 600
POINTS, TRUTH = make_blobs(SIZE + 300, 6, centers=5, cluster_std=6, random_state=0)
NEW, NEW_TRUTH, TRUTH = POINTS[SIZE:], TRUTH[SIZE:], TRUTH[:SIZE]
PROBLEM = Problem(build_geometry(POINTS[:SIZE], GraphSpec())[0], 5)
ANSWERS = [Observation(row, int(TRUTH[row])) for row in range(100)]


@pytest.fixture(autouse=True)
def _few_trees(monkeypatch):
    monkeypatch.setattr("labeler.models.blend.members.TREES", 8)


def source(accuracy, seed=0, confident=False):
    random = np.random.default_rng(seed)
    right = random.random(SIZE) < accuracy
    labels = np.where(right, TRUTH, (TRUTH + random.integers(1, 5, SIZE)) % 5)
    confidence = 50 + 20 * right + random.normal(0, 8, SIZE) if confident else np.full(SIZE, np.nan)
    return Source(str(accuracy), labels.astype(np.int16), confidence.astype(np.float32))


def fitted(*sources, evidence=ANSWERS):
    return steps.fit(replace(PROBLEM, guesses=sources), evidence)


def accuracy(*sources):
    return np.mean(fitted(*sources).labels[100:] == TRUTH[100:])


def test_good_guesses_and_the_features_do_better_than_either():
    assert accuracy(source(0.85)) > 0.88 > 0.8 > accuracy()


def test_random_guesses_do_no_harm_alone_or_beside_good_ones():
    assert accuracy(source(0.2, 1)) > accuracy() - 0.03
    assert accuracy(source(0.2, 1), source(0.85)) > accuracy(source(0.85)) - 0.02


def test_a_confidence_on_any_scale_is_put_to_use():
    assert accuracy(source(0.6, confident=True)) > accuracy(source(0.6)) + 0.02


def test_guesses_of_one_class_do_no_harm():
    constant = replace(source(1, confident=True), labels=np.zeros(SIZE, np.int16))
    assert accuracy(constant) > accuracy() - 0.02


def test_a_coarse_confidence_may_mean_something_else_for_each_class():
    plain = source(0.6)
    common = np.where(plain.labels == TRUTH, 0.2, 0.1).astype(np.float32)
    by_class = accuracy(replace(plain, confidence=common + 0.15 * plain.labels))
    assert by_class > accuracy(replace(plain, confidence=common)) - 0.02 > accuracy(plain) + 0.05


def test_where_a_source_errs_is_learnt_from_the_items():
    """It is right on one side and wrong on the other, and the features alone tell nothing."""
    random = np.random.default_rng(0)
    truth = random.integers(2, size=SIZE)
    guesses = np.where(POINTS[:SIZE, 0] > np.median(POINTS[:SIZE, 0]), truth, 1 - truth)
    flipping = replace(source(1), labels=guesses.astype(np.int16))
    answers = [Observation(row, int(truth[row])) for row in range(200)]
    labels = steps.fit(replace(PROBLEM, class_count=2, guesses=(flipping,)), answers).labels
    assert np.mean(labels[200:] == truth[200:]) > 0.8


def test_a_source_that_swaps_two_classes_is_read_the_other_way_round():
    swapped = np.array([1, 0, 2, 3, 4], np.int16)[TRUTH]
    assert accuracy(replace(source(1), labels=swapped)) > 0.95


def test_an_unchecked_import_of_the_same_guesses_earns_them_no_trust():
    poor = source(0.2, 1)
    imported = [
        Observation(r, int(poor.labels[r]), free=True, unverified=True) for r in range(100, 200)
    ]
    labels = fitted(poor, evidence=imported + ANSWERS).labels
    assert np.mean(labels[200:] == poor.labels[200:]) < 0.35


@pytest.mark.slow
def test_likely_mistakes_come_first_yet_the_accuracy_is_judged_fairly():
    good = source(0.85)
    replay = Replay.without_errors(replace(PROBLEM, guesses=(good,)), "s2-guided", TRUTH)
    replay.advance(60)
    (early,) = replay.loop.advice(list("abcde")).suggestions
    assert early["agreed"] / early["answered"] < 0.7
    while not replay.loop.guarantee().holds:
        replay.advance(len(replay.queries) + 1)
    (record,), true = replay.loop.advice(list("abcde")).suggestions, np.mean(good.labels == TRUTH)
    assert record["accuracy"] == pytest.approx(true, abs=0.06)
    assert record["low"] < true < record["high"]


@pytest.mark.slow
def test_the_guarantee_is_true_of_guesses_that_never_get_one_class_right():
    blind = replace(source(1), labels=np.where(TRUTH == 3, 1, TRUTH).astype(np.int16))
    replay = Replay.without_errors(replace(PROBLEM, guesses=(blind,)), "s2-guided", TRUTH)
    while not replay.loop.guarantee().holds:
        replay.advance(len(replay.queries) + 1)
    assert np.mean(replay.loop.published().labels == TRUTH) >= 0.95
    assert len(replay.queries) < SIZE / 2


def test_new_items_gain_from_what_the_guesses_taught():
    def score(*sources):
        chances, _ = steps.predictor(replace(PROBLEM, guesses=sources), ANSWERS[:15]).predict(NEW)
        return np.mean(chances.argmax(axis=1) == NEW_TRUTH)

    assert score(source(0.85)) > score() + 0.05


def test_the_weights_are_a_logistic_regression_s():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(80, 2))
    labels = (inputs @ [2, -1] + random.normal(size=80) > 0).astype(np.intp)
    terms = [Term(np.column_stack([0 * column, column]), 0, 1) for column in inputs.T]
    found = Weights.fit(terms, [Grouping(np.zeros(80, np.intp), 1, 1e-6)], labels).of_terms
    reference = LogisticRegression(C=1, fit_intercept=False).fit(inputs, labels).coef_[0]
    assert found == pytest.approx(reference, abs=0.01)


def test_another_process_starts_from_the_smoothed_guesses_and_replaced_ones_are_dropped(
    monkeypatch,
):
    def in_a_new_process(guesses, prepared):
        geometry = Geometry.from_arrays(PROBLEM.geometry.to_arrays())
        problem = Problem(geometry, 5, guesses=(guesses,), prepared=prepared)
        return steps.fit(problem, ANSWERS, is_stored=True)

    first = in_a_new_process(source(0.7), {})
    replaced = in_a_new_process(source(0.9), first.prepared).prepared
    assert len(replaced) == len(first.prepared) and replaced.keys() != first.prepared.keys()
    monkeypatch.delattr("labeler.models.guesses.smoothing._smoothed")
    assert np.array_equal(in_a_new_process(source(0.7), first.prepared).chances, first.chances)
