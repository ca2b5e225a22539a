import numpy as np
import pytest
from scipy.stats import binom

from benchmarks.tags.validity import MISTAKES, SPACE, TARGETS, Trial, false_share
from labeler.evidence import ItemVotes, LabelArrays, Observation
from labeler.guarantee.evaluation import guarantee_by
from labeler.loop.verdict import figures_of
from labeler.targets.choice import ACCURACY, Targets


@pytest.mark.parametrize("kind", MISTAKES)
def test_the_guarantee_of_tags_is_seldom_false(kind):
    assert 200 * false_share(kind, 100, 1.5, runs=200) <= binom.ppf(0.99, 200, 0.05)


def test_labels_well_within_the_target_are_soon_guaranteed():
    assert Trial.of("All kinds", 2000, 0.4, seed=0, is_hostile=False).holds_after(150)


def test_a_part_of_a_mistake_is_not_rounded_away():
    trial = Trial.of("One tag of four is missed", 105, 0.9, seed=0, is_hostile=False)
    known, rows = LabelArrays.of(105, space=SPACE), trial.answered[:60]
    known.answers[rows] = trial.truth[rows]
    figures = figures_of(guarantee_by(trial.freeze, known, TARGETS), [])
    wrong = trial.freeze.labels != trial.truth
    assert figures["wrong_allowed"] == pytest.approx(10.5)
    assert figures["wrong_found"] == pytest.approx(wrong[rows].sum() / 7)
    assert figures["wrong_at_most"] >= np.delete(wrong, rows).sum() / 7
    assert figures["wrong_at_most"] % 1


def test_a_tags_recall_goes_by_that_tag_alone():
    overall, recall = Targets(0.9, {1: 0.8}, space=SPACE).each
    labels, answers = np.array([0b01, 0b11, 0b10, 0b01, 0b01]), np.array([0b11, 0b10, 0, 0b100, -1])
    assert recall.losses(labels, answers) == pytest.approx([1, 0, 0.25, 0, 1])
    assert overall.key == ACCURACY
    assert overall.losses(labels, answers) == pytest.approx([1 / 3, 1 / 3, 1, 1, 1])


def test_a_ruling_on_a_dispute_does_not_mend_its_check():
    known = LabelArrays.of(1, space=SPACE)
    known.standard = 3
    known.note_votes(ItemVotes(0, blind=(0b001, 0b111)))
    known.note(Observation(0, 0b011, firm=True))
    assert known.checking(np.array([0]), np.array([0b011])).tolist() == [0b101]
