import numpy as np
import pytest

from labeler.label_space import Tags
from labeler.models.tags.chances import TagChances

SETS = np.arange(2**8)


@pytest.mark.parametrize(("width", "within"), [(8, 1e-3), (6, 0.02)])
def test_expected_f1_is_that_of_listing_every_outcome(width, within):
    space, random = Tags(8), np.random.default_rng(0)
    chances = random.random((60, 8)) ** random.choice([3, 8, 30], (60, 1))
    members = space.members(SETS, 8)
    of_outcomes = np.where(members, chances[:, None], 1 - chances[:, None]).prod(axis=2)
    exact = of_outcomes @ space.f1(SETS[:, None], SETS)
    listed, rows = TagChances.of(chances, width), np.arange(60)
    labels, scores = listed.best()
    assert scores == pytest.approx(exact.max(axis=1), abs=within)
    assert exact[rows, labels] == pytest.approx(exact.max(axis=1), abs=within)
    others = random.choice(SETS, 60)
    assert listed.expected_f1(others) == pytest.approx(exact[rows, others], abs=within)
    assert 0 in labels and listed.of_every_tag().sum() == pytest.approx(chances.sum(), rel=1e-3)
