"""A project whose goal is a shape, from its card to its methods."""

import numpy as np
import pytest

from labeler.pools.options import ReadOptions
from labeler.service import dispatch
from labeler.service.jobs.work import Request
from labeler.service.projects import managing
from labeler.service.projects.methods import methods
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results import published
from tests.web.boards import DASHBOARD, chart_data, words


@pytest.fixture
def square(site, manager, tmp_path):
    """Nearly all of its labels are imported, but for some that lie far from the square."""
    points = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    from_square = np.abs(points).max(axis=1) - 0.5
    labels = np.where(from_square < 0, "square", np.where(points[:, 0] < 0, "west", "east"))
    labels[(from_square > 0.25) & (np.arange(600) % 3 == 0)] = ""
    rows = (f"{x},{y},{label}\n" for (x, y), label in zip(points, labels, strict=True))
    (path := tmp_path / "map.csv").write_text("x,y,label\n" + "".join(rows))
    request = Request("import", ReadOptions(label_column="label"))
    classes = ["west", "east", "square"]
    settings = ProjectSettings(classes, 50, goal="shape", positive_class="square")
    dispatch.create_project(site, manager, "disc", settings, request, {"pool": path})
    dispatch.drain(site)


@pytest.mark.slow
def test_a_settled_shape_leads_the_page_until_another_class_is_wanted(
    site, manager, client_for, api_for, square
):
    estimates = api_for(manager).get("/api/v1/projects/disc/estimate").json
    assert estimates["advice"]["verdict"] == "stable"
    assert estimates["completed"]["sureness"] == [1]
    assert estimates["convergence"][-1]["may_move"]["share"] <= 0.1
    page = client_for(manager).get(DASHBOARD).text
    for said in ("The shape has settled", "How sure each loop is Loop 1", "and no guarantee"):
        assert said in words(page)
    assert chart_data(page)["outlines"] and chart_data(page)["positive_class"] == "square"
    paragraph = methods(site, manager, "disc").paragraph
    assert "between 'square' and the rest" in paragraph and "95%" not in paragraph

    managing.update_settings(site, manager, "disc", positive_class="west")
    advice = published.current_estimates(site, manager, "disc")["advice"]
    assert not advice.is_stable and "'west'" in advice.headline
    dispatch.drain(site)
    advice = published.current_estimates(site, manager, "disc")["advice"]
    assert "reaches the edge of the map" in " ".join(one["text"] for one in advice.reasons)


@pytest.mark.slow
def test_the_map_outlines_the_region(manager, page_for, square, check_accessible):
    page = page_for(manager, DASHBOARD)
    page.wait_for_selector("#plot-map .contourlevel path", state="attached")
    assert page.locator("#plot-map .contourlevel path").count() == 1
    check_accessible(page)
