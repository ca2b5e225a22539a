from itertools import combinations, product

import numpy as np
import pytest
from sklearn.metrics import f1_score

from labeler.evidence import HELD_OUT, NO_LABEL, EvidenceCursor, ItemVotes, Observation
from labeler.label_space import ONE_CLASS, Tags, loaded_labels, stored_labels
from labeler.voting.reliability import reliability_of
from labeler.voting.votes import Vote

SPACES = pytest.mark.parametrize("space", [Tags(5), Tags(63), Tags(64), Tags(300)], ids=str)


def random_members(space, seed):
    members = np.random.default_rng(seed).random((200, space.count)) < 2 / space.count
    members[:5] = False
    members[5 + seed, -1] = True
    return members


@SPACES
def test_a_set_of_tags_comes_back_from_every_form(space):
    members = random_members(space, 0)
    labels = space.from_members(members)
    assert labels.tolist() == [space.label_of(np.flatnonzero(row)) for row in members]
    assert [*map(space.classes_of, labels)] == [tuple(np.flatnonzero(row)) for row in members]
    labels[:2] = NO_LABEL, HELD_OUT
    assert (space.members(labels, space.count) == members).all()
    assert (space.has(labels, space.count - 1) == members[:, -1]).all()
    assert (space.counts(labels, space.count) == members.sum(axis=0)).all()
    assert [space.label_of(row[row >= 0]) for row in space.listed(labels)][2:] == [*labels[2:]]
    stored = stored_labels("x", labels[:, None])
    assert all(array.dtype != object for array in stored.values())
    assert loaded_labels("x", stored).tolist() == labels[:, None].tolist()
    codes = [2 * tag + 70 for tag in range(space.count)]
    there = space.all_mapped(labels[2:], codes)
    back = space.all_mapped(there, {code: tag for tag, code in enumerate(codes)})
    assert back.dtype == labels.dtype and back.tolist() == labels[2:].tolist()


@SPACES
def test_f1_is_scikit_learns(space):
    one, other = random_members(space, 1), random_members(space, 2)
    other[50:150] |= one[50:150]
    scores = space.f1(space.from_members(one), space.from_members(other))
    assert scores.mean() == pytest.approx(f1_score(one, other, average="samples", zero_division=1))
    assert space.f1(0, 0) == 1 and space.f1(0, NO_LABEL) == space.f1(1, NO_LABEL) == 0


def test_no_answer_makes_a_change_cost_more_than_its_bound():
    space = Tags(6)
    old, new, answers = np.array([*product(range(64), repeat=3)]).T
    assert (
        space.f1(old, answers) - space.f1(new, answers) <= space.most_lost(old, new) + 1e-12
    ).all()


def test_sets_of_one_tag_behave_as_classes_do():
    space, (one, other) = Tags(4), np.array([*product(range(4), repeat=2)]).T
    assert (space.f1(1 << one, 1 << other) == ONE_CLASS.f1(one, other)).all()
    assert (space.most_lost(1 << one, 1 << other) == ONE_CLASS.most_lost(one, other)).all()


@pytest.mark.parametrize("standard", [1, 3, 5])
def test_an_item_is_settled_once_no_further_answer_could_change_a_tags_majority(standard):
    space = Tags(2)

    def majority(answers):
        return sum((2 * sum(a >> tag & 1 for a in answers) > standard) << tag for tag in range(2))

    for given in (one for size in range(standard + 1) for one in product(range(4), repeat=size)):
        ends = {majority(given + more) for more in product(range(4), repeat=standard - len(given))}
        assert space.winners(given, standard) == (tuple(ends) if len(ends) == 1 else ())


def test_the_consensus_can_be_a_set_that_nobody_gave():
    space, tags = Tags(200), (3, 100, 199)
    said = [space.label_of(pair) for pair in combinations(tags, 2)]
    votes = tuple(Vote(user, label) for user, label in enumerate(said))
    assert reliability_of(space).settle(votes) == space.label_of(tags)
    assert reliability_of(space).settle(votes[:2]) == NO_LABEL
    cursor = EvidenceCursor(2, space=space)
    cursor.follow([Observation(0, said[0])])
    cursor.follow_votes([ItemVotes(0, votes, tuple(said), said[1])])
    cursor.choose_standard(0.9, 3)
    assert cursor.known.answers.tolist() == [space.label_of(tags), NO_LABEL]
    assert cursor.known.repeats == {0: 0.5}


def test_a_careful_tagger_outweighs_one_who_overlooks_tags():
    space, random = Tags(70), np.random.default_rng(0)
    truth = random.random((300, 70)) < 0.04
    said = [space.from_members(truth & (random.random(truth.shape) > p)) for p in (0.03, 0.03, 0.5)]
    items = [[*map(Vote, range(3), labels)] for labels in zip(*said, strict=True)]
    learnt, both = reliability_of(space, items), space.label_of([1, 69])
    assert learnt.weight(0) > learnt.weight(2)
    assert learnt.settle([Vote(2, space.label_of([1])), Vote(0, both)]) == both
    assert learnt.settle([Vote(1, space.label_of([1])), Vote(0, both)]) == NO_LABEL
