import numpy as np

from labeler.batches.novelty import unlike_group
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec

CENTRES = 4 * np.random.default_rng(0).normal(size=(9, 6))


def group_in(seed, kinds, copies=0):
    random = np.random.default_rng(seed)
    kinds = np.append(random.integers(8, size=400), kinds)
    X = CENTRES[kinds] + random.normal(size=(len(kinds), 6))
    X = np.vstack([X, np.full((copies, 6), 30.0)])
    return unlike_group(build_geometry(X, GraphSpec())[0], range(400, len(X)))


def usual(seed, count):
    return np.random.default_rng([seed, 1]).integers(8, size=count)


def test_quiet_batches_seldom_raise_the_alert():
    assert sum(bool(group_in(seed, usual(seed, 100))) for seed in range(60)) <= 3


def test_a_new_kind_is_found_and_its_items_come_first():
    for seed in range(5):
        rows = group_in(seed, np.append(usual(seed, 85), [8] * 15))
        assert min(rows[:8]) >= 485
        assert set(rows) >= set(range(485, 500))


def test_a_known_kind_that_is_twice_as_common_is_nothing_new():
    kinds = [np.append(usual(seed, 86), [0] * 14) for seed in range(20)]
    assert sum(bool(group_in(seed, one)) for seed, one in enumerate(kinds)) <= 2


def test_one_message_that_is_sent_many_times_is_no_group():
    assert group_in(0, usual(0, 80), copies=20) == []
