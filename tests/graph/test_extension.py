import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from labeler.graph.build import build_geometry
from labeler.graph.extension import Extension, extended, extended_report, extension_of
from labeler.graph.spec import GraphSpec

SPEC = GraphSpec(neighbors=5)


def grown(geometry, features, **beside):
    extension = extension_of(geometry, SPEC, features, **beside)
    return extended(geometry, [Extension.from_arrays(extension.to_arrays())])


@pytest.mark.parametrize("width", [2, 20])
def test_each_new_item_joins_its_nearest_and_earlier_edges_stay(width):
    X = np.random.default_rng(0).normal(size=(260, width))
    before = build_geometry(X[:200], SPEC)[0]
    after, apart = grown(before, X[200:]), cdist(X, X)
    wanted = np.zeros((260, 260), bool)
    wanted[:200, :200] = before.weighted().toarray() > 0
    for row in range(200, 260):
        wanted[row, np.argsort(apart[row])[1:6]] = True
    wanted |= wanted.T
    assert np.allclose(after.weighted().toarray(), apart * wanted, atol=1e-5)
    assert all(np.all(np.diff(after.neighbors(row)) > 0) for row in range(260))


def test_several_extensions_can_be_applied_at_once():
    X = np.random.default_rng(1).normal(size=(150, 4))
    words = sparse.csr_array(np.abs(X))
    geometry = first = build_geometry(X[:90], SPEC, words=words[:90], layers=X[:90])[0]
    extensions = []
    for rows in (slice(90, 91), slice(91, 150)):
        extensions.append(extension_of(geometry, SPEC, X[rows], words[rows], X[rows]))
        geometry = extended(geometry, extensions[-1:])
    at_once = extended(first, extensions).to_arrays()
    assert all(np.array_equal(at_once[name], own) for name, own in geometry.to_arrays().items())
    assert np.array_equal(geometry.words.toarray(), np.abs(X))
    assert np.array_equal(geometry.layers, X)


def test_a_far_group_is_bridged_and_copies_are_known():
    random = np.random.default_rng(2)
    X, far = random.normal(size=(100, 3)), 50 + random.normal(size=(20, 3))
    before, report = build_geometry(X, SPEC)
    more = np.vstack([far, X[7], far[3]])
    after = grown(before, more)
    assert connected_components(after.weighted())[0] == 1
    assert after.duplicate_of[-2:].tolist() == [7, 103]
    assert extended_report(report, after, 1).duplicates == 2
    contents = np.append(np.arange(121), 103)
    assert grown(before, more, contents=contents).duplicate_of[-2:].tolist() == [120, 103]


def test_a_removed_row_gets_no_edge():
    X = np.random.default_rng(3).normal(size=(60, 2))
    present = np.arange(10, 60)
    before = build_geometry(X[present], SPEC)[0].spread_over(present, X, None, None)
    after = grown(before, X[:10])
    assert after.rows.tolist() == list(range(10, 70))
    assert after.indices.min() >= 10
    assert after.duplicate_of[60:].tolist() == list(range(60, 70))
