"""The goal of mapping one class's boundary, and the plausible labelings that it goes by."""

from dataclasses import replace

import numpy as np
import pytest

import labeler
from labeler.evidence import Observation
from labeler.goals.goal import Findings
from labeler.goals.shape import MapShape
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.guarantee.evaluation import Guarantee
from labeler.loop import steps
from labeler.loop.loop import Loop
from labeler.loop.plausible import Plausible, unanswered_edge
from labeler.loop.problem import Problem
from labeler.loop.snapshot import SETTLED_WITHIN
from labeler.models.anchors import anchors_of
from labeler.models.answers import tally
from labeler.models.fitting import fit_pool
from labeler.models.gaussian_process.tuning import fit_posterior
from labeler.service.projects.settings import ProjectSettings
from labeler.strategies.guided import GuidedS2
from labeler.targets.choice import Targets
from labeler.topology.distance import relative_error

POINTS = np.random.default_rng(0).uniform(-1, 1, (700, 2))
FROM_SQUARE = np.abs(POINTS - [-0.3, 0]).max(axis=1) - 0.45
# A square of class 2, on a ground that is cut into stripes of eleven other classes.
STRIPES = np.delete(np.arange(12), 2)[((POINTS[:, 1] + 1) * 5.5).astype(int)]
TRUTH = np.where(FROM_SQUARE < 0, 2, STRIPES)


@pytest.fixture(scope="module")
def problem():
    return Problem(build_geometry(POINTS, GraphSpec())[0], 12, focus=2)


def answers(rows, labels=TRUTH):
    return [Observation(int(row), int(labels[row])) for row in rows]


def test_a_fit_plans_along_one_boundary_and_still_tells_the_other_classes_apart(problem):
    fit = steps.fit(problem, answers(range(90)))
    assert fit.model.startswith("Gaussian process")
    assert np.median(np.abs(FROM_SQUARE[fit.boundary[:12]])) < 0.08
    assert np.mean((fit.labels == 2) == (TRUTH == 2)) > 0.93
    assert np.mean(fit.labels == TRUTH) > 0.6


def test_bisection_with_no_fit_keeps_to_that_boundary(problem):
    strategy, cuts = GuidedS2(problem.geometry, focus=2), []
    strategy.update({row: int(TRUTH[row]) for row in range(60)})
    for _ in range(40):
        strategy.tell((query := strategy.ask()).item, int(TRUTH[query.item]))
        cuts += [query.item] * (query.phase == "bisection")
    assert len(cuts) > 20 and np.abs(FROM_SQUARE[cuts]).max() < 0.3


def test_a_thin_cross_gets_a_rough_kernel_and_a_disc_does_not(problem):
    def roughness(inside):
        given = tally(answers(range(300), inside))
        return fit_posterior(anchors_of(problem.geometry), given).best.kernel.roughness

    assert roughness(np.hypot(*POINTS.T) < 0.6) == 0
    assert roughness((np.abs(POINTS).min(axis=1) < 0.06) | (FROM_SQUARE < 0)) > 0


def test_a_diagram_may_move_until_its_boundary_is_answered(problem):
    near = np.flatnonzero(np.abs(FROM_SQUARE) < 0.15)
    early, late = (
        Plausible(problem, steps.fit(problem, answers(rows)), 2)
        for rows in (range(25), np.union1d(near, range(99)))
    )
    assert early.movement().share > 2 * SETTLED_WITHIN > 2 * late.movement().share
    [carrier] = labeler.persistence(POINTS, TRUTH == 2).carriers
    elsewhere = np.flatnonzero(POINTS[:, 0] > 0.7)[:12]
    assert late.sureness([carrier, elsewhere]) == [1, 0]


def test_the_edge_is_asked_about_only_where_the_class_reaches_it():
    grid = np.mgrid[:20, :20].reshape(2, -1).T.astype(float)
    geometry, left = build_geometry(grid, GraphSpec())[0], (grid[:, 0] < 5).astype(np.int16)
    fit = fit_pool(geometry, answers([0, 399], left), 2, 0)
    fit = replace(fit, likeliest=np.column_stack([left, 1 - left]))
    on_edge = np.flatnonzero(np.isin(grid, [0, 19]).any(axis=1) & (left == 1))
    assert sorted(unanswered_edge(geometry, fit, 1)) == on_edge[1:].tolist()


def test_neither_test_items_nor_another_class_s_snapshots_hold_up_or_hasten_the_verdict(problem):
    def edge_left(loop):
        loop.follow(answers(range(60)))
        return loop.history.snapshot_at(60).unanswered_edge

    stripe = replace(problem, focus=0)
    held = Loop(stripe)
    held.hold_out(range(60, len(POINTS)))
    assert edge_left(Loop(stripe)) > 10 and edge_left(held) == 0
    other = Loop(problem)
    other.resume([held.history.snapshot_at(60)], {})
    assert other.snapshots == []


def test_a_shape_project_names_its_class_from_the_start():
    assert ProjectSettings(["normal", "tumor"], 9, goal="shape").positive_class == "tumor"


@pytest.mark.slow
def test_it_stops_early_with_the_right_diagram_and_a_loop_that_never_flickers():
    loop = labeler.ActiveLabeler(POINTS, range(12), goal="shape", positive_class=2)
    while not (advice := loop.advice()).is_stable:
        loop.tell(item := loop.ask().item, TRUTH[item])
    assert len(loop.answers) < len(POINTS) / 2
    assert "no guarantee" in advice.headline and not advice.promises_labels
    scaled = (POINTS - POINTS.mean(axis=0)) / POINTS.std(axis=0)
    assert relative_error(loop.diagram().h1, labeler.persistence(scaled, TRUTH == 2).h1) <= 0.15
    assert loop.sureness()["loops"][0] == 1
    inner = loop._loop
    found = (inner.history.confirm(place).confirmed["loops"] for place in range(-9, 0, 2))
    assert [sum(2 in one["classes"] for one in loops) for loops in found] == [1] * 5


def test_no_shape_is_settled_while_the_pool_is_being_prepared():
    goal, settled = MapShape(Targets()), [{"text": "It has settled.", "ok": True}]
    for is_preparing in (False, True):
        findings = Findings(Guarantee({}, 100, 1, is_preparing=is_preparing), settled, None)
        assert goal.is_met(findings) != is_preparing
        assert goal.reasons(findings, ["out", "in"])[0]["ok"] != is_preparing


@pytest.mark.slow
def test_the_forecast_of_a_shape_does_not_grow_with_the_pool():
    points = np.random.default_rng(0).uniform(-1, 1, (24_000, 2))
    known = {row: int(np.hypot(*points[row]) < 0.6) for row in range(60)}
    forecasts = []
    for size in (4000, 24_000):
        loop = labeler.ActiveLabeler(points[:size], [0, 1], goal="shape", positive_class=1)
        loop.tell_many(known)
        forecasts.append(loop.advice().forecast["answers"])
    assert forecasts[1] < 1.5 * forecasts[0]
