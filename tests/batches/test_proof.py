"""One batch's proof, with a model that is given, so that many batches can be tried."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from labeler.evidence import Batch, Observation
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.loop import steps
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem
from labeler.targets.choice import Targets
from labeler.voting.standard import ONE_ANSWER

BATCH = Batch("week", range(300, 400))
ALLOWED = 5


@pytest.fixture(scope="module")
def taught():
    """A problem, its earlier rows' answers, and a fit that is sure of all but ten of the batch."""
    truth = np.arange(450) % 2
    X = 8 * truth[:, None] + np.random.default_rng(0).normal(size=(450, 5))
    problem = Problem(build_geometry(X, GraphSpec())[0], 2)
    evidence = [Observation(row, int(truth[row])) for row in range(300)]
    fit = steps.fit(problem, evidence)
    chances = np.tile([0.999, 0.001], (100, 1))
    chances[:10] = 0.7, 0.3
    rows = np.array(BATCH.rows)
    fit = fit.listing(rows, np.column_stack([truth[rows], 1 - truth[rows]]), chances)
    return problem, evidence, replace(fit, overconfidence=1.0), truth


def check(taught, seed, wrong):
    """Answer until the guarantee holds. Returns the loop, and the rows that were asked."""
    problem, earlier, fit, truth = taught
    truth, evidence, asked = truth.copy(), list(earlier), []
    truth[wrong] = 1 - truth[wrong]
    loop = Loop(replace(problem, seed=seed), targets=Targets(standard=ONE_ANSWER))
    loop.batch = BATCH
    loop.follow(evidence)
    loop.guide(fit)
    loop.freezes = [loop.due_freeze(fit)]
    while query := loop.propose():
        asked.append(query.item)
        evidence.append(Observation(query.item, int(truth[query.item])))
        loop.follow(evidence)
    return loop, asked


def test_the_doubtful_rows_come_first_and_then_the_fewest_draws_that_can_prove_it(taught):
    loop, asked = check(taught, 0, [301, 305])
    assert loop.guarantee().holds
    assert set(asked[:10]) == set(range(300, 310))
    assert set(asked) <= set(BATCH.rows)
    # The chance that so many draws all miss six mistakes.
    rest, draws = len(loop.freezes[0].order), loop.guarantee().draws
    chances = np.cumprod([(rest - 6 - at) / (rest - at) for at in range(draws)])
    assert chances[-1] <= 0.045 * 0.95 < chances[-2]
    assert loop.worse_than_usual(0.01, taught[2]) is None


@pytest.mark.slow
def test_a_batch_with_one_mistake_too_many_is_seldom_passed(taught):
    runs, false = 80, 0
    for seed in range(runs):
        wrong = np.random.default_rng(seed).choice(range(330, 400), ALLOWED + 1, replace=False)
        false += not set(wrong) & set(check(taught, seed, wrong)[1])
    assert binom.sf(false - 1, runs, 0.05) > 0.05


def test_a_model_that_is_sure_and_wrong_raises_the_alert(taught):
    wrong = list(range(340, 370))
    loop, _ = check(taught, 1, wrong)
    alert = loop.worse_than_usual(loop.usual_loss(taught[2]), taught[2])
    assert alert["kind"] == "worse"
    assert set(alert["rows"]) <= set(wrong)
