"""The whole loop with people who differ, judged against answers that were fixed beforehand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.real_people.pools import generated
from benchmarks.real_people.validity import (
    agreement,
    is_false_on_arrays,
    share_by_standard,
    until_guaranteed,
)
from labeler.guarantee.freeze import risk_of
from labeler.studies.simulation.runs import Plan
from labeler.targets.choice import ACCURACY

RUNS = 200
MOST_FALSE = binom.ppf(0.99, RUNS, 0.05)


@pytest.fixture(scope="module")
def pool():
    return generated("slips", 400, seed=0)


@pytest.mark.slow
def test_people_who_differ_get_a_true_guarantee_by_consensus_and_are_told_why(pool):
    truth, oracle = pool
    replay = truth.replay("s2-guided", 0, Plan(1, target_accuracy=0.9))
    replay.oracle = replace(oracle, noise=0.2)
    replay.advance(90)
    advice = replay.loop.advice(truth.classes)
    assert advice.guarantee["standard"] == "consensus" and "majority of three" in advice.headline
    assert advice.agreement["low"] < 0.65 < advice.agreement["high"]
    while not replay.loop.guarantee().holds:
        assert replay.advance(len(replay.queries) + 1)
    assert share_by_standard(replay) >= 0.9
    assert len(replay.queries) < 2 * 400


@pytest.mark.slow
def test_repeats_cost_a_perfect_oracle_only_themselves(pool):
    auto, chosen = (until_guaranteed(pool[0], Plan(1, standard=one), 0) for one in (None, 1))
    repeats = [one for one in auto.queries if one.phase == "recheck" and one.uniform_draw]
    assert [one for one in auto.queries if one not in repeats] == chosen.queries
    assert 0 < len(repeats) <= 25 and auto.loop.known.standard == 1


@pytest.mark.slow
def test_another_standard_needs_a_new_freeze_with_the_next_share_of_the_risk(pool):
    truth, _ = pool
    replay = until_guaranteed(truth, Plan(1, target_accuracy=0.85, standard=1), 0)
    loop, earlier = replay.loop, len(replay.loop.freezes)
    loop.targets = replace(loop.targets, standard=3)
    assert earlier and loop.guarantee().freeze is None and not loop.guarantee().holds
    while not loop.guarantee().holds:
        replay.advance(len(replay.queries) + 1)
    assert loop.guarantee().freeze.standard == 3
    assert loop.freezes[earlier].risks.sum() == pytest.approx(risk_of(earlier))


@pytest.mark.slow
def test_a_short_budget_ends_with_a_lower_guarantee_that_is_true_of_the_export(pool):
    truth, oracle = pool
    replay = truth.replay("s2-guided", 0, Plan(1, standard=1))
    replay.oracle = oracle = replace(oracle, noise=0.2)
    for spent in range(200):
        replay.loop.budget = spent, 200 - spent
        replay.advance(spent + 1)
    replay.loop.budget = 200, 0
    shown = replay.loop.guarantee().bounds[ACCURACY].at_least
    first = np.array([[oracle.answer(row, 0)[0]] for row in range(400)])
    assert 0.65 < shown <= agreement(replay.loop.published().labels, first) < 0.95
    assert "budget bought a guarantee" in replay.loop.advice(truth.classes).headline


@pytest.mark.slow
@pytest.mark.parametrize("standards", [(1,), (3,), (1, 3)])
def test_asking_again_never_bends_the_proof(standards):
    assert sum(is_false_on_arrays(standards, seed) for seed in range(RUNS)) <= MOST_FALSE


@pytest.mark.slow
def test_the_same_check_fails_a_rule_that_goes_by_rechecked_labels():
    assert sum(is_false_on_arrays((1,), seed, by_rechecks=True) for seed in range(40)) > MOST_FALSE
