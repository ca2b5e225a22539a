import io
import json
import re
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from labeler.pools.options import ReadOptions
from labeler.service import dispatch
from labeler.service.jobs.work import Request
from labeler.service.labeling import asking
from labeler.service.projects.settings import ProjectSettings
from labeler.web.dashboard.class_graph import class_graph
from tests.web.boards import DASHBOARD, MARKUP, import_labels, traces, words

BOUNDARY = f"{DASHBOARD}/boundary"
CLASSES = ["left", "middle", MARKUP]
ISLAND = ["73", "74"]


@pytest.fixture
def stripes(site, manager, tmp_path):
    """Three classes side by side, and two items of the last inside the first."""
    path = tmp_path / "stripes.csv"
    labels = [CLASSES[2 if str(at) in ISLAND else at % 18 // 6] for at in range(162)]
    rows = (f"{at % 18},{at // 18},{label}\n" for at, label in enumerate(labels))
    path.write_text("x,y,label\n" + "".join(rows))
    request = Request("import", ReadOptions(label_column="label", standardize=False))
    settings = ProjectSettings(CLASSES, 10, strategy="passive")
    dispatch.create_project(site, manager, "disc", settings, request, {"pool": path})
    dispatch.drain(site)
    return labels


def test_before_any_label_there_is_no_boundary(make_project, manager, client_for, api_for):
    make_project()
    assert "No boundary yet" in client_for(manager).get(BOUNDARY).text
    found = api_for(manager).get(f"/api/v1{BOUNDARY}").json
    assert (found["computed_at"], found["contacts"], found["islands"]) == (None, [], [])
    for path in ("pairs?between=0-1", "items/60", f"items/{10**30}"):
        assert client_for(manager).get(f"{BOUNDARY}/{path}").status_code == 404


@pytest.mark.slow
def test_the_api_names_classes_and_items_and_an_island_can_be_asked(stripes, manager, api_for):
    api = api_for(manager)
    found = api.get(f"/api/v1{BOUNDARY}").json
    overlapping = {tuple(each["classes"]): each["overlapping"] for each in found["contacts"]}
    assert overlapping == {
        ("left", "middle"): False,
        ("middle", MARKUP): False,
        ("left", MARKUP): True,
    }
    for contact in found["contacts"]:
        for pair in contact["pieces"][0]["pairs"]:
            assert [stripes[int(id_)] for id_ in pair] == contact["classes"]
    island = {"label": MARKUP, "inside": "left", "ids": ISLAND, "cost": 2, "sent": False}
    assert found["islands"] == [island]
    sent = api.post(f"/api/v1{DASHBOARD}/requests", json={"ids": ISLAND})
    assert sent.json == {"items": 2, "answers": 2}
    assert api.get(f"/api/v1{BOUNDARY}").json["islands"] == [island | {"sent": True}]


@pytest.mark.slow
@pytest.mark.usefixtures("stripes")
def test_a_manager_goes_through_pairs_and_settles_an_island(
    site, manager, page_for, visit, check_accessible, tmp_path
):
    def lit(page):
        drawn = traces(page, "examples")
        return {label: set(drawn[label]["x"]) for label in CLASSES if label in drawn}

    page = page_for(manager, BOUNDARY)
    check_accessible(page)
    (tmp_path / "report.html").write_bytes(page.request.get(f"{page.url}/../report").body())
    report = visit((tmp_path / "report.html").as_uri(), offline=True)
    for view in (report, page):
        for pair, line in [(CLASSES[:2], 5.5), (CLASSES[1:], 11.5)]:
            view.get_by_role("button", name=" and ".join(pair)).click()
            expect(view.locator(".panel:visible .sides bdi")).to_have_text(pair)
            one, other = (lit(view)[label] for label in pair)
            assert (max(one), min(other)) == (line - 0.5, line + 0.5)
        view.get_by_role("button", name="island 1").click()
        assert lit(view) == {MARKUP: {1, 2}}

    page.locator("#plot-examples .trace").last.locator("path").first.hover(force=True)
    expect(page.locator(".peek p")).to_have_text(["x 1, y 4", MARKUP, "Item 73 · Imported"])
    page.get_by_role("button", name="Send to be asked 2 answers").click()
    expect(page.locator(".island")).to_contain_text("Sent to be asked")
    assert asking.ask(site, manager, "disc").question.item.id == ISLAND[0]
    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_role("button", name="Change to left").click()
    expect(page.get_by_text("Ruled 2 items to be left.")).to_be_visible()
    expect(page.locator(".island")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.slow
def test_the_report_holds_its_pictures(site, manager, client_for, tmp_path):
    with zipfile.ZipFile(tmp_path / "greys.zip", "w") as archive:
        for shade in range(40):
            Image.new("L", (8, 8), 6 * shade).save(file := io.BytesIO(), "png")
            archive.writestr(f"{shade:02}.png", file.getvalue())
    request, settings = (
        Request("import", ReadOptions(model="pixels")),
        ProjectSettings(["a", "b"], 5),
    )
    files = {"pool": tmp_path / "greys.zip"}
    dispatch.create_project(site, manager, "disc", settings, request, files)
    import_labels(site, tmp_path, {f"{shade:02}.png": "ab"[shade > 19] for shade in range(40)})
    dispatch.drain(site)
    report = client_for(manager).get(f"{DASHBOARD}/report").text
    sources = re.findall(r'<img class="picture" src="([^"]*)"', report)
    assert sources and all(source.startswith("data:image/") for source in sources)
    data = json.loads(re.search(r'id="examples-data">(.*?)</script>', report)[1])
    assert np.isfinite([*data["places"].values()]).all()
    assert "Closest pairs" in words(report)


def test_classes_that_touch_most_are_neighbours_on_the_ring():
    chain = np.random.default_rng(0).permutation(77).tolist()
    contacts = [{"classes": sorted(chain[at : at + 2]), "edges": 99 - at} for at in range(76)]
    order = [node.label for node in class_graph(contacts, [1] * 77, 80, 180).nodes]
    assert order in (chain, chain[::-1])
    assert {node.label for node in class_graph(contacts, [1] * 77, 9, 80).nodes} == {*chain[:9]}
