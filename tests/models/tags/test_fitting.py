from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from labeler.boundary.wrong_labels import likely_wrong
from labeler.evidence import EvidenceCursor, ItemVotes, Observation
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.label_space import Tags
from labeler.loop import steps
from labeler.loop.problem import Problem
from labeler.models.fit import Fit
from labeler.models.tags.calibration import Term, fitted_weights
from labeler.models.weighed_answers import weigh
from labeler.voting.reliability import reliability_of
from labeler.voting.votes import Vote

POINTS = np.random.default_rng(0).uniform(-1, 1, (500, 2))
X, Y = POINTS.T
SPACE, TOP, LEFT, RIGHT = Tags(66), 0, 64, 65
MEMBERS = np.zeros((500, 66), bool)
MEMBERS[:, [TOP, LEFT, RIGHT]] = np.column_stack([Y > 0, X < -0.4, X > 0.4])
TRUTH = SPACE.from_members(MEMBERS)
FAR_RIGHT = int(X[:150].argmax())


@pytest.fixture(scope="module")
def problem():
    return Problem(build_geometry(POINTS, GraphSpec())[0], SPACE.count, space=SPACE)


@pytest.fixture(scope="module")
def fit(problem):
    return steps.fit(problem, answers(range(150)))


def answers(rows, **marks):
    return [Observation(row, TRUTH[row], **marks) for row in rows]


def test_newtons_method_finds_the_most_probable_weights():
    random = np.random.default_rng(0)
    scores = random.normal(size=(50, 3))
    members = scores + random.normal(size=(50, 3)) > [0, 1, 2]

    def weights(z):
        return np.array([-1 + 2 * z[0] + 0.5 * z[2:], np.full(3, 1 + 3 * z[1])])

    def loss(z):
        odds = weights(z)[0] + weights(z)[1] * scores
        return (np.logaddexp(0, odds) - members * odds).sum() + z @ z / 2

    found = fitted_weights([Term(1.0, -1, 2, by_tag=0.5), Term(scores, 1, 3)], members)
    assert found == pytest.approx(weights(minimize(loss, np.zeros(5)).x), abs=0.01)


def test_a_fit_is_stored_whole(fit):
    stored = fit.to_arrays()
    assert all(array.dtype != object for array in stored.values())
    loaded, rows = Fit.from_arrays(stored), np.arange(500)
    assert loaded.labels.tolist() == fit.labels.tolist() and loaded.space == SPACE
    assert (loaded.chance_of(TRUTH, rows) == fit.chance_of(TRUTH, rows)).all()
    assert ((loaded.chance_of_class(RIGHT, rows) > 0.5) == MEMBERS[:, RIGHT]).mean() > 0.95


def test_an_overlooked_tag_is_doubted(problem):
    evidence = answers(range(150))
    evidence[FAR_RIGHT] = Observation(FAR_RIGHT, TRUTH[FAR_RIGHT] & ~(1 << RIGHT))
    assert steps.fit(problem, evidence).suspects[0] == FAR_RIGHT
    worst = likely_wrong(problem, evidence, range(150))[0]
    assert worst == [FAR_RIGHT, evidence[FAR_RIGHT].label, TRUTH[FAR_RIGHT]]


def test_the_wrong_ones_among_imported_sets_are_the_least_sure(problem):
    evidence = answers(range(500), firm=True, unverified=True)
    evidence[:10] = [one._replace(label=one.label ^ 1 << LEFT) for one in evidence[:10]]
    found = steps.fit(problem, evidence)
    assert found.labels.tolist() == [one.label for one in evidence]
    assert np.count_nonzero(np.argsort(found.confidence)[:15] < 10) >= 7


def test_answers_from_before_a_split_keep_their_other_tags(problem):
    """One tag stood for both sides. The items without it keep their answers."""
    had = np.flatnonzero(MEMBERS[:300, [LEFT, RIGHT]].any(axis=1)).tolist()
    allowed = {row: tuple(TRUTH[row] & 1 | 1 << part for part in (LEFT, RIGHT)) for row in had}
    split, kept = replace(problem, allowed=allowed), answers(sorted({*range(300)} - {*had}))
    at_first = steps.fit(split, kept)
    assert SPACE.has_any(at_first.labels[had], [LEFT, RIGHT]).all()
    assert (SPACE.has(at_first.labels[had], TOP) == MEMBERS[had, TOP]).all()
    assert at_first.boundary[0] in had
    assert SPACE.f1(steps.fit(split, kept + answers(had[:12])).labels, TRUTH).mean() > 0.93


def test_the_model_outweighs_one_answer_only_where_people_differ(fit):
    overlooked, random = TRUTH[FAR_RIGHT] & ~(1 << RIGHT), np.random.default_rng(0)

    def exported(slips):
        said = {
            row: [TRUTH[row] ^ (random.random() < slips) << LEFT for _ in range(2)]
            for row in range(150)
        } | {FAR_RIGHT: [overlooked]}
        cursor = EvidenceCursor(500, space=SPACE)
        cursor.follow_votes(
            [ItemVotes(row, tuple(map(Vote, (0, 1), own)), tuple(own)) for row, own in said.items()]
        )
        cursor.choose_standard(0.9, 3)
        return weigh(fit, cursor.known, reliability_of(SPACE)).best_labels.labels[FAR_RIGHT]

    assert exported(0) == overlooked and exported(0.15) == TRUTH[FAR_RIGHT]
