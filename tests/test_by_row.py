import pickle

import numpy as np
import pytest

from labeler.by_row import by_row, held
from labeler.graph.build import build_geometry
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec

ROWS = np.array([2, 5, 9])


def test_it_reads_and_writes_as_the_whole_array_would():
    whole = np.full((12, 2), -1)
    whole[ROWS] = np.arange(6).reshape(3, 2)
    some = by_row(ROWS, whole[ROWS], 12, fill=-1)
    some[ROWS[:2], [1, 0]] = whole[ROWS[:2], [1, 0]] = [7, 8]

    asked = np.array([11, 5, 0, 2])
    assert (len(some), some.shape) == (12, (12, 2))
    assert some[asked].tolist() == whole[asked].tolist()
    assert some[:, 1][asked].tolist() == whole[asked, 1].tolist()
    assert (some[5, 0], some[[]].shape) == (8, (0, 2))
    assert held(some).tolist() == whole[ROWS].tolist()


def test_it_is_never_misread_as_a_whole_array():
    some = by_row(ROWS, np.arange(3), 12)
    for misuse in (np.mean, list, lambda one: one == 1, lambda one: one[np.ones(12, bool)]):
        with pytest.raises(TypeError):
            misuse(some)
    with pytest.raises(IndexError, match="Row 3"):
        some[[2, 3]]


def test_a_sampled_geometry_goes_by_the_pools_rows_and_stores_only_its_own():
    points = np.random.default_rng(0).normal(size=(50, 2))
    compact, rows = build_geometry(points, GraphSpec())[0], np.arange(50) * 2000 + 7
    made = compact.as_sample(rows, 100_000)
    assert len(pickle.dumps(made)) < 20_000 > sum(one.nbytes for one in made.to_arrays().values())

    for sampled in (made, pickle.loads(pickle.dumps(made)), Geometry.from_arrays(made.to_arrays())):
        assert (sampled.size, sampled.is_sampled) == (100_000, True)
        assert sampled.holds([7, 8]).tolist() == [True, False]
        assert np.array_equal(sampled.features[rows[[3, 1]]], compact.features[[3, 1]])
        assert np.array_equal(sampled.neighbors(rows[3]), rows[compact.neighbors(3)])
