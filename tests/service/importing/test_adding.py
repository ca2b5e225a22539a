"""Adding items costs what they cost, and not what the project does."""

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools import limits, read
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, run_now
from labeler.service.importing import graphs
from labeler.service.importing.stored_measures import StoredMeasures
from labeler.service.items.stored import project_items
from labeler.service.jobs.work import Request
from labeler.service.projects.managing import get_project
from labeler.service.projects.settings import ProjectSettings

pytestmark = pytest.mark.parametrize("database_url", [None])
POINTS = np.random.default_rng(0).normal(size=(140, 3)).round(5)


@pytest.fixture(params=["with ids", "without"])
def grow(request, site, tmp_path):
    """Gives the project the first so many points, of which it has 100 to begin with."""

    def save(count):
        lines = [f"p{at},{x},{y},{z}" for at, (x, y, z) in enumerate(POINTS[:count])]
        lines = [line.split(",", request.param == "without")[-1] for line in ["id,x,y,z", *lines]]
        (path := tmp_path / f"{count}.csv").write_text("\n".join(lines))
        return {"pool": path}

    def grow(count):
        run_now(site, OPERATOR, "grows", Request("add-items"), save(count))
        return StoredMeasures.of(site, get_project(site, OPERATOR, "grows"))

    first = Request("import", ReadOptions(standardize=False))
    create_project(site, OPERATOR, "grows", ProjectSettings(["a", "b"], 9), first, save(100))
    return grow


@pytest.fixture
def measured(grow, monkeypatch):
    """How many rows each measuring of added items had."""
    counts, measures_by = [], read.measures_by

    def counting(source, transform):
        counts.append(len(source.items.table))
        return measures_by(source, transform)

    monkeypatch.setattr(read, "measures_by", counting)
    return counts


def test_the_graph_is_extended_until_the_additions_have_grown_large(grow, measured, monkeypatch):
    monkeypatch.setattr(graphs, "QUICKLY_BUILT", 100)
    before = grow(100).geometry
    after = grow(110).geometry
    np.testing.assert_allclose(after.features, POINTS[:110], rtol=1e-6)
    assert (after.weighted()[:100, :100] != before.weighted()).nnz == 0
    for row in range(100, 110):
        nearest = np.linalg.norm(POINTS[:110] - POINTS[row], axis=1).argsort()[1:4]
        assert set(nearest) <= set(after.neighbors(row))
    assert [grow(count).project.pool.extensions for count in (119, 125, 140)] == [2, 0, 1]
    assert measured == [10, 9, 6, 15]


@pytest.mark.parametrize(("limit", "most"), [("MAX_ROWS", 105), ("MAX_FEATURE_VALUES", 315)])
def test_a_project_past_a_limit_is_refused_before_measuring(
    grow, measured, monkeypatch, limit, most
):
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=f"limit of {most}"):
        grow(110)
    assert not measured


def test_too_many_labels_are_refused_whole(site, grow, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMPORTED_LABELS", 99)
    (path := tmp_path / "labels.csv").write_text("label\n" + "a\nb\n" * 50)
    with pytest.raises(InputError, match="limit of 99 labels"):
        run_now(site, OPERATOR, "grows", Request("import-labels"), {"labels": path})
    assert not get_project(site, OPERATOR, "grows").log_length


def test_an_export_that_comes_in_sorted_parts_keeps_its_numbers(site, tmp_path):
    def exported(ids, points):
        lines = (f"{id_},,,{x},{y},\n" for id_, (x, y, _) in zip(ids, points, strict=True))
        path = tmp_path / "part.csv"
        path.write_text("id,label,source,x,y,confidence\n" + "".join(lines))
        return {"pool": path}

    def add(ids, points):
        result = run_now(site, OPERATOR, "parts", Request("add-items"), exported(ids, points))
        return result["notes"]

    settings, later = ProjectSettings(["a", "b"], 9), [19, 18, 15, 12, 11]
    first = exported(range(10), POINTS[:10])
    create_project(site, OPERATOR, "parts", settings, Request("import"), first)
    assert not any("other ids" in note for note in add(later, POINTS[later]))
    assert any("other ids" in note for note in add([0, 1], POINTS[30:32]))
    known = project_items(site, get_project(site, OPERATOR, "parts"))
    assert known.ids == [*map(str, [*range(10), *later, 20, 21])]
    assert known.table.parse(0).values[10:15].tolist() == POINTS[later, 0].tolist()
