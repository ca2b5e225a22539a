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
