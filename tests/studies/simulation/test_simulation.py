import json

import numpy as np
import pytest

import labeler
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.guarantee.freeze import Freeze
from labeler.loop.loop import Loop
from labeler.loop.schedule import checkpoints
from labeler.studies.shapes import two_circles
from labeler.studies.simulation.replay import Oracle
from labeler.studies.simulation.runs import Plan, Truth, run, score, simulate
from labeler.topology.settings import TopologySettings

SETTINGS = TopologySettings()


def truth_of(points, labels, graph=None):
    geometry, _ = build_geometry(points, graph or GraphSpec())
    return Truth.of(geometry, labels, [str(label) for label in np.unique(labels)], SETTINGS)


def from_table(path, graph=None):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return truth_of(table[:, :-1], table[:, -1].astype(int), graph)


@pytest.fixture(scope="module")
def circles():
    return truth_of(*two_circles(1200, seed=5))


@pytest.fixture(scope="module")
def long_run(circles):
    return run(circles, Plan(240, (30, 100)), "s2-guided", 0)


@pytest.mark.slow
def test_a_few_labels_give_the_full_diagram_and_then_advice_to_stop(circles, long_run):
    assert circles.diagrams[0].loops == 2
    at_100 = long_run["checkpoints"][1]
    assert at_100["completed"]["error"] <= 0.1 < 0.5 < at_100["answered"]["error"]
    at_stop = long_run["at_stop"]["completed"]
    assert (at_stop["loops"], at_stop["confirmed_loops"], at_stop["wrong_labels"]) == (2, 2, 0)
    assert long_run["stop_advised_at"] < len(long_run["queries"]) == 240
    random_repeats = long_run["frozen_at"][0] / 8
    assert long_run["phases"].count("recheck") <= 0.02 * 240 + random_repeats


@pytest.mark.slow
def test_a_run_depends_on_neither_budget_nor_checkpoints(circles, long_run):
    short = run(circles, Plan(37, (7, 30, 33)), "s2-guided", 0)
    assert short["queries"] == long_run["queries"][:37]
    assert short["checkpoints"][1] == long_run["checkpoints"][0]


def test_the_answered_score_is_that_of_the_asked_rows(circles, long_run):
    points, rows = circles.geometry.features, np.unique(long_run["queries"][:100])
    target = labeler.persistence(points, circles.labels).h1
    apart = labeler.bottleneck(labeler.persistence(points[rows], circles.labels[rows]).h1, target)
    answered = long_run["checkpoints"][1]["answered"]
    assert answered["bottleneck"] == pytest.approx(apart)
    assert answered["error"] == pytest.approx(apart / (np.ptp(target, axis=1).max() / 2))


@pytest.mark.slow
def test_slips_are_asked_again_and_make_no_loop(circles):
    replay = circles.replay("s2-guided", 0, Plan(170, noise=0.08, standard=1))
    replay.advance(170)
    again = {query.item for query in replay.queries if query.phase == "recheck"}
    slipped = {
        one.item for one in replay.loop.evidence if one.label == 1 - circles.labels[one.item]
    }
    assert len(slipped & again) > len(slipped) / 2
    assert score(circles, replay)["completed"]["loops"] == 2


@pytest.mark.slow
def test_labels_that_cannot_be_learnt_are_never_stable():
    random = np.random.default_rng(0)
    coins = truth_of(random.normal(size=(400, 8)), random.integers(2, size=400))
    result = run(coins, Plan(120, (120,)), "passive", 0)
    assert result["stop_advised_at"] is None
    assert result["advice"]["guarantee"]["accuracy_at_least"] < 0.7


def test_the_oracle_slips_at_the_rate_asked_and_to_any_other_class():
    oracle = Oracle(np.ones(6000, int), 3, seed=0, noise=0.2)
    given = [oracle.answer(item, 0)[0] for item in range(6000)]
    assert np.bincount(given) / 6000 == pytest.approx([0.1, 0.8, 0.1], abs=0.015)


def test_recorded_answers_are_drawn_without_replacement_while_they_last():
    oracles = [Oracle(np.zeros(1, int), 4, seed, recorded=[[0, 1, 1, 3]]) for seed in range(20)]
    runs = [[oracle.answer(0, nth)[0] for nth in range(8)] for oracle in oracles]
    assert all(sorted(run[:4]) == sorted(run[4:]) == [0, 1, 1, 3] for run in runs)
    assert {run[0] for run in runs} == {0, 1, 3}


def test_three_classes_are_each_scored_against_the_rest():
    points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    stripes = truth_of(points, np.digitize(points[:, 0], [-0.3, 0.3]))
    result = json.loads(json.dumps(simulate(stripes, Plan(12, (12,)), ["s2"], [0])))
    completed = result["runs"][0]["checkpoints"][0]["completed"]
    each = [entry["wrong_labels"] for entry in completed["per_class"].values()]
    assert result["positive_class"] == "0"
    assert len(each) == 3
    assert sum(each) == 2 * completed["wrong_labels"] > 0


@pytest.mark.slow
def test_the_paper_s_figure_4(data):
    truth = from_table(data / "two_circles.csv", GraphSpec(radius=0.65, bridges=False))
    result = simulate(truth, Plan(1000, (1000,)), ["s2", "passive"], range(5))
    errors = [one["checkpoints"][0]["answered"]["error"] for one in result["runs"]]
    assert np.median(errors[:5]) <= 0.2
    assert np.median(errors[5:]) >= 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "enough", "stop_by"), [("two_circles.csv", 60, 200), ("banknote.csv", 41, 274)]
)
def test_the_headline_figures(data, name, enough, stop_by):
    truth = from_table(data / name)
    runs = simulate(truth, Plan(stop_by, (enough,)), ["s2-guided"], range(5))["runs"]
    assert np.median([one["checkpoints"][0]["completed"]["error"] for one in runs]) <= 0.1
    stops = [one["at_stop"]["completed"] for one in runs if one["at_stop"]]
    assert len(stops) >= 4
    assert all(stop["loops"] == truth.diagrams[0].loops for stop in stops)
    assert all(stop["bottleneck"] <= 0.05 for stop in stops)


@pytest.mark.slow
def test_a_loop_that_catches_up_advises_and_asks_as_one_that_was_told_each_answer(circles):
    replay = circles.replay("s2-guided", 1, Plan(100, standard=1))
    replay.advance(100)
    late = Loop(replay.loop.problem, targets=replay.loop.targets)
    late.follow(list(replay.loop.evidence), [*replay.loop.known.votes.values()])
    late.freezes = [Freeze.from_arrays(freeze.to_arrays(), 1) for freeze in replay.loop.freezes]
    late.steer()
    assert len(late.freezes) == 1
    late.history.catch_up()
    assert len(late.snapshots) == len(checkpoints(len(late.evidence)))
    assert late.advice(circles.classes) == replay.loop.advice(circles.classes)
    assert late.propose() == replay.loop.propose()


def test_copies_are_inferred_and_checked_like_any_other_item():
    points, labels = two_circles(31, seed=1)
    truth = truth_of(np.tile(points, (20, 1)), np.tile(labels, 20))
    result = run(truth, Plan(200, (45,)), "s2-guided", 0)
    assert result["checkpoints"][0]["completed"]["wrong_labels"] == 0
    assert 59 < result["stop_advised_at"] < 200


def test_identical_rows_with_different_labels_are_never_stable():
    labels = np.random.default_rng(0).integers(2, size=200)
    result = run(truth_of(np.ones((200, 2)), labels), Plan(150), "s2-guided", 0)
    assert (result["stop_advised_at"], len(result["queries"])) == (None, 150)
    assert "cannot tell" in result["advice"]["headline"]


@pytest.mark.slow
def test_few_answers_go_to_near_copies():
    random = np.random.default_rng(0)
    points = np.vstack([random.uniform(-1, 1, (900, 2)), random.normal(0, 1e-5, (100, 2))])
    labels = np.append(np.hypot(*points[:900].T) < 0.6, random.integers(2, size=100)).astype(int)
    replay = truth_of(points, labels).replay("s2-guided", 0, Plan(150))
    replay.advance(150)
    chosen = [query.item for query in replay.queries if "at random" not in query.reason]
    assert sum(item >= 900 for item in chosen) <= 2
    assert np.count_nonzero(replay.loop.fit().labels[:900] != labels[:900]) <= 4
