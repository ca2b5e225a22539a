from bisect import bisect_left
from dataclasses import replace

import numpy as np
import pytest

from labeler.evidence import LabelArrays, Observation
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.guarantee.evaluation import guarantee_of
from labeler.guarantee.planner import FreezePlanner
from labeler.models.fitting import fit_pool
from labeler.targets.choice import Targets

SIZE, ALLOWED = 6000, 300
HALVES = np.arange(SIZE) % 2


@pytest.fixture(scope="module")
def prospect():
    """For the first rows answered, and a model that expects so many of the others to be wrong."""
    points = np.random.default_rng(0).normal(size=(30, 2))
    blank = fit_pool(build_geometry(points, GraphSpec())[0], [], 2, 0)

    def made(labels, count, wrong, target=0.95):
        doubts = np.zeros(SIZE)
        doubts[count:] = 0.5 * np.exp(-np.arange(SIZE - count) / (2 * wrong))
        likeliest = np.column_stack([labels, 1 - labels]).astype(np.int16)
        chances = np.column_stack([1 - doubts, doubts])
        fit = replace(blank, likeliest=likeliest, chances=chances, has_sharp_boundary=False)
        known = LabelArrays.of(SIZE, map(Observation, range(count), labels))
        targets = Targets(target)
        return FreezePlanner(fit, known, targets, [], guarantee_of([], known, targets), count, 2)

    return made


@pytest.mark.parametrize(
    ("count", "share", "is_due"),
    [(1500, 0.6, True), (1500, 0.8, False), (1500, 1.1, False), (100, 0.6, False)],
)
def test_labels_are_frozen_once_learning_on_would_save_little(prospect, count, share, is_due):
    now = prospect(HALVES, count, share * ALLOWED)
    assert now.afresh(now.targets.each[0]).cheapest(ALLOWED).learning > 0
    assert now.is_due() == is_due


@pytest.mark.parametrize(("target", "too_few", "enough"), [(0.95, 24, 50), (0.99, 100, 240)])
def test_a_model_that_is_sure_learns_on_for_longer_the_higher_the_target(
    prospect, target, too_few, enough
):
    assert not prospect(HALVES, too_few, 1, target).is_due()
    assert prospect(HALVES, enough, 1, target).is_due()


def test_a_model_that_is_sure_learns_on_for_longer_among_several_classes(prospect):
    assert prospect(HALVES, 50, 1).is_due()
    assert not replace(prospect(HALVES, 50, 1), class_count=6).is_due()
    assert replace(prospect(HALVES, 130, 1), class_count=60).is_due()


def test_unchecked_imports_do_not_make_a_model_old_enough(prospect):
    sure = prospect(HALVES, 500, 1)
    imports = [Observation(row, HALVES[row], unverified=True) for row in range(500)]
    assert not replace(sure, known=LabelArrays.of(SIZE, imports)).is_due()


def test_a_lopsided_pool_is_drawn_from_sooner_since_its_model_may_be_far_off(prospect):
    assert not prospect(HALVES, 60, ALLOWED / 2).is_due()
    assert prospect((np.arange(SIZE) < 30).astype(int), 60, ALLOWED / 2).is_due()


@pytest.mark.parametrize(
    ("rare", "count", "is_due"), [(0, 60, False), (2, 199, False), (10, 60, True), (0, 200, True)]
)
def test_a_rare_class_is_looked_for_before_a_freeze(prospect, rare, count, is_due):
    assert prospect((np.arange(SIZE) < rare).astype(int), count, 1).is_due() == is_due


def draws_taken(planner, losses, seed):
    """Until the bound holds, if the labels are wrong with just these chances."""
    freeze, truth = planner.freeze(random := np.random.default_rng(seed)), HALVES.copy()
    truth[planner.count :] ^= random.random(len(losses)) < losses

    def holds_after(count):
        known, rows = planner.known.copy(), freeze.order[:count]
        known.answers[rows] = truth[rows]
        return guarantee_of([freeze], known, planner.targets).holds

    return bisect_left(range(1024), True, key=holds_after)


@pytest.mark.parametrize("share", [0.05, 0.6])
def test_the_draws_foreseen_are_about_those_that_the_bound_takes(prospect, share):
    now = prospect(HALVES, 1500, share * ALLOWED)
    costs = now.afresh(now.targets.each[0])
    taken = np.median([draws_taken(now, costs.losses, seed) for seed in range(100)])
    assert costs.draws_after(np.array([0]), np.array([ALLOWED]))[0, 0] == pytest.approx(
        taken, rel=0.25
    )
