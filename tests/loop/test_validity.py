"""How often the whole loop says "stable" of labels that miss the target.

The model is the worst case: sure of itself, never learning, and wrong a little too often.
"""

from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest
from scipy.stats import binom

from labeler.evidence import Observation
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.guarantee import planner
from labeler.loop import steps
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.targets.choice import Targets

pytestmark = pytest.mark.slow

SIZE, TARGET, ALLOWED, WRONG = 600, 0.9, 60, 84
RUNS = 200
MOST_FALSE = binom.ppf(0.99, RUNS, 0.05)


@pytest.fixture(scope="module")
def problem():
    points = np.random.default_rng(0).normal(size=(SIZE, 4))
    return Problem(build_geometry(points, GraphSpec())[0], 2)


def is_false(problem, blank, seed):
    labels = (np.arange(SIZE) % 2).astype(np.int16)
    truth = labels ^ (np.random.default_rng(seed).permutation(SIZE) < WRONG)
    chances = np.tile(np.float32([0.999, 0.001]), (SIZE, 1))
    sure = replace(blank, likeliest=np.column_stack([labels, 1 - labels]), chances=chances)
    loop = Loop(replace(problem, seed=seed), compute=lambda *_: sure, targets=Targets(TARGET))
    while np.count_nonzero(loop.published().labels != truth) > ALLOWED:
        if loop.guarantee().holds:
            return True
        query = loop.propose()
        loop.evidence.append(Observation(query.item, truth[query.item], query.uniform_draw))
        loop.follow(loop.evidence)
        loop.refit_if_due()
    return False


def is_false_too_often(problem):
    blank = steps.fit(problem, [])
    counts = accumulate(is_false(problem, blank, seed) for seed in range(RUNS))
    return any(count > MOST_FALSE for count in counts)


def test_it_is_not_false_more_often_than_one_time_in_twenty(problem):
    assert binom.sf(MOST_FALSE, RUNS, 0.15) > 0.99, "a rule false 15% of the time would fail"
    assert not is_false_too_often(problem)


def test_the_same_check_fails_a_rule_that_risks_more(problem, monkeypatch):
    monkeypatch.setattr(planner, "risk_of", lambda earlier: 0.25)
    assert is_false_too_often(problem)
