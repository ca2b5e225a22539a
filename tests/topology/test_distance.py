import numpy as np
import persim
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labeler import InputError, bottleneck
from labeler.topology.distance import relative_error

diagrams = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=14).map(
    lambda pairs: np.cumsum(pairs, axis=1) / 7
)


@given(diagrams, diagrams)
def test_the_distance_equals_persims(a, b):
    assert bottleneck(a, b) == pytest.approx(persim.bottleneck(a, b))


@given(diagrams, diagrams)
def test_bars_born_together_are_as_far_apart_as_persim_says(a, b):
    a, b = (np.column_stack([np.ones(len(bars)), bars[:, 1] + 1]) for bars in (a, b))
    assert bottleneck(a, b) == pytest.approx(persim.bottleneck(a, b))


@pytest.mark.parametrize("seed", range(20))
def test_long_bars_that_compete_for_partners_are_as_far_apart_as_persim_says(seed):
    a, b = np.random.default_rng(seed).random((2, 25, 2)) + np.array([0, 3])
    assert bottleneck(a, b) == pytest.approx(persim.bottleneck(a, b))


def test_thousands_of_bars_moved_a_little_are_that_far_away():
    bars = np.cumsum(np.random.default_rng(0).random((3000, 2)), axis=1)
    assert bottleneck(bars, bars + 0.01) == pytest.approx(0.01)


def test_the_error_of_knowing_nothing_is_one_and_an_empty_target_has_none():
    assert bottleneck([], []) == 0
    assert relative_error([], [[1, 3]]) == 1
    assert relative_error([[1, 2.5]], [[1, 3]]) == 0.5
    assert relative_error([[1, 3]], []) is None


@pytest.mark.parametrize("bars", [[[0, np.inf]], [[np.nan, 1]], [[2, 1]], [1, 2, 3], "bars"])
def test_what_is_not_a_diagram_is_refused(bars):
    with pytest.raises(InputError):
        bottleneck(bars, [])
