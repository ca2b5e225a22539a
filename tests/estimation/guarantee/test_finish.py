"""The whole loop, from its first query to "stable"."""

import numpy as np
import pytest

from labeler.estimation.loop import Loop
from labeler.estimation.problem import Problem
from labeler.estimation.target import Targets
from labeler.sampling.evidence import Observation
from labeler.sampling.graph.build import build_geometry
from labeler.sampling.graph.spec import GraphSpec
from labeler.studies.simulation.replay import Replay

pytestmark = pytest.mark.slow

POINTS = np.random.default_rng(0).normal(size=(1200, 4))
HALVES = (POINTS[:, 0] > 0).astype(int)
RARE = (POINTS[:, 0] > 1.9).astype(int)
NAMES = ["no", "yes", "c", "d", "e"]


@pytest.fixture(scope="module")
def problem():
    # With five classes named, the blend fits alone, which is many times quicker.
    return Problem(build_geometry(POINTS, GraphSpec())[0], len(NAMES))


def finish(replay):
    while not replay.loop.is_stable():
        assert replay.advance(len(replay.queries) + 1)
    return replay.loop.published().exported(replay.loop.labels)


def test_imported_guesses_are_checked_and_put_right(problem):
    loop, guesses = Loop(problem), enumerate((HALVES ^ (np.arange(1200) % 7 == 0)).tolist())
    evidence = [Observation(*one, firm=True, free=True, guess=True) for one in guesses]
    loop.follow(evidence)
    assert not loop.guarantee().holds
    while not loop.guarantee().holds:
        if len(evidence) % 100 == 0:  # as a worker that lags would
            loop.steer()
            loop.freezes = [*loop.freezes, *filter(None, [loop.due_freeze()])]
        item = loop.propose().item
        evidence.append(Observation(item, HALVES[item]))
        loop.follow(evidence)
    assert np.mean(loop.published().exported(loop.labels) == HALVES) >= 0.95
    # Checks at random would need this many just to leave 60 of the 172 mistakes, with no proof.
    assert len(evidence) - 1200 < 1200 * (1 - 60 / 172)


def test_a_rare_class_is_pointed_out_and_then_hunted(problem):
    replay = Replay(problem, "s2-guided", RARE)
    replay.advance(60)
    assert replay.loop.advice(NAMES)["largest_class"] == "no"
    replay.loop.targets = Targets(recall={1: 0.8})
    assert np.mean(finish(replay)[RARE == 1]) >= 0.8
    advice = replay.loop.advice(NAMES)
    assert (advice["largest_class"], advice["guarantee"]["recall"]["yes"]["holds"]) == (None, True)
    assert len(replay.queries) < 700


def test_a_higher_target_withdraws_the_verdict_and_is_forecast(problem):
    replay = Replay(problem, "s2-guided", HALVES, targets=Targets(0.9))
    finish(replay)
    curve = replay.loop.advice(NAMES)["forecast"]["curve"]
    needed = {point["target_accuracy"]: point for point in curve}
    assert needed[0.9]["answers"] == 0 < needed[0.95]["answers"] < needed[0.98]["answers"]
    replay.loop.targets, before = Targets(0.98), len(replay.queries)
    assert not replay.loop.is_stable()
    assert np.mean(finish(replay) == HALVES) >= 0.98
    assert needed[0.98]["low"] / 2 <= len(replay.queries) - before <= needed[0.98]["high"] * 2


def test_passive_keeps_its_own_draws_and_they_serve(problem):
    replay = Replay(problem, "passive", HALVES, targets=Targets(0.9))
    assert np.mean(finish(replay) == HALVES) >= 0.9
    alone = Replay(problem, "passive", HALVES, targets=Targets(0.999))
    alone.advance(len(replay.queries))
    assert replay.queries == alone.queries
    assert len(replay.queries) < 400
