import io
import re

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from labeler.service.dispatch import drain
from labeler.service.people import accounts
from labeler.service.projects import managing
from labeler.service.quality import curation
from labeler.service.results import published
from tests.finishing import CLASSES
from tests.suggesting import TextCampaign
from tests.web.boards import (
    DASHBOARD,
    DECIDE,
    MARKUP,
    chart_data,
    import_labels,
    make_stripes,
    simulate,
    table,
    traces,
)
from tests.web.desk import press, ready

PASSWORD = "a long enough password"


def csv_file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def bars(page, plot):
    drawn = traces(page, plot)
    marks = (drawn[name] for name in ("Confirmed", "Unconfirmed", "Noise"))
    return sorted(bar for trace in marks for bar in zip(trace["x"], trace["y"], strict=True))


def test_sign_in_upload_label_by_keyboard_and_watch_the_diagram_change(
    site, manager, address, visit
):
    accounts.set_password(site, manager, PASSWORD)
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    rings = {
        f"{ring}{at}": radius * np.array([np.cos(angle), np.sin(angle)])
        for ring, radius in (("in", 1), ("out", 1.3))
        for at, angle in enumerate(angles)
    }
    pool = table(
        **{axis: {id_: xy[at] for id_, xy in rings.items()} for at, axis in enumerate("xy")}
    )

    page = visit(address)
    page.get_by_label("Name").fill(manager.name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="New project").click()
    page.get_by_label("The items to label").set_input_files(csv_file("rings.csv", pool))
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_label("Classes").fill("in\nout")
    page.get_by_label("Budget").fill("20")
    page.get_by_role("button", name="Create project").click()
    page.get_by_text("Importing the items").wait_for()
    drain(site)
    page.get_by_role("link", name="Open the dashboard").click()
    expect(page.locator(".verdict")).to_contain_text("Ready to label")
    page.get_by_role("button", name="All charts").click()
    expect(page.locator("#plot-answered")).to_contain_text("No estimate yet")
    page.evaluate("window.neverReloaded = true")

    desk = page.context.new_page()
    desk.goto(f"{address}/projects/rings/label")
    drawn = []
    for answers, total in ((4, 4), (16, 20)):
        for _ in range(answers):
            press(desk, "1" if ready(desk).startswith("in") else "2")
        expect(page.locator("#budget")).to_contain_text(f"{total} of 20")
        drain(site)
        expect(page.locator("[data-part=answered]")).to_have_text(f"{total} labels · up to date")
        drawn.append(traces(page, "answered"))

    stored = published.current_estimates(site, manager, "rings")["answered"]
    assert stored["loops"] == 1
    assert len(drawn[1]["Unconfirmed"]["x"]) == 1
    np.testing.assert_allclose(bars(page, "answered"), sorted(stored["h1"]), rtol=1e-4)
    assert drawn[0] != drawn[1]
    assert page.evaluate("window.neverReloaded")


def test_uploaded_predictions_are_ranked_and_wrong_ids_are_named(
    site, manager, make_project, page_for
):
    truth = make_project(strategy="s2")
    simulate(site, 12)
    page = page_for(manager, DECIDE)

    def upload(text):
        page.get_by_label("Predictions").set_input_files(csv_file("models.csv", text))
        page.get_by_role("button", name="Rank the classifiers").click()
        page.get_by_text("Waiting for a worker").wait_for()
        drain(site)

    upload(table(right=truth).replace("p7,", "stranger,"))
    expect(page.get_by_role("alert")).to_contain_text("1 missing id ('p7')")
    expect(page.get_by_role("alert")).to_contain_text("1 unknown id ('stranger')")

    flipped = {id_: "in" if label == "out" else "out" for id_, label in truth.items()}
    upload(table(flipped=flipped, right=truth))
    expect(page.locator("#ranking tbody bdi")).to_have_text(["right", "flipped"])
    assert "The project" in traces(page, "candidate-1")
    with page.expect_download() as export:
        page.get_by_role("link", name="Export its predictions").click()
    rows = openpyxl.load_workbook(io.BytesIO(export.value.path().read_bytes())).active.iter_rows(
        min_row=2, values_only=True
    )
    assert {row[0]: row[1] for row in rows} == truth


@pytest.mark.slow
def test_the_report_works_offline_with_its_history_and_its_loops(
    site, manager, make_project, page_for, visit, tmp_path
):
    truth = make_project(items=300, strategy="s2")
    simulate(site, 12)
    import_labels(site, tmp_path, truth)
    drain(site)
    page = page_for(manager, DASHBOARD)
    with page.expect_download() as report:
        page.get_by_role("link", name="Report").click()
    report.value.save_as(tmp_path / "report.html")

    page = visit((tmp_path / "report.html").as_uri(), offline=True)
    expect(page.locator(".plot:not(:has(.main-svg))")).to_have_count(0)
    assert not page.locator("a, form, link, [src]").count()
    latest = bars(page, "answered")

    assert "Chosen loop" not in traces(page, "map")
    page.locator("#plot-map .scatterlayer .trace:last-child .point").first.hover(force=True)
    expect(page.locator("#plot-map .hovertext")).to_have_text(re.compile(r"Item p\d+: in"))
    page.get_by_role("button", name="Loop 1").click()
    expect(page.locator("#chart-map .legend")).to_contain_text("Chosen loop")
    expect(page.locator("#plot-completed")).to_contain_text("1 confirmed loop")
    completed = published.current_estimates(site, manager, "disc")["completed"]
    carriers = completed["confirmation"]["loops"][0]["carrier"]
    lit = {text.split()[1].rstrip(",") for text in traces(page, "map")["Chosen loop"]["text"]}
    assert lit == {f"p{row}" for row in carriers}

    page.get_by_label("History").fill("2")
    past = published.history(site, manager, "disc")[2]
    expect(page.locator("#chart-answered")).to_contain_text(f"As it was at {past['labels']} labels")
    assert traces(page, "b0")["Answered"]["y"] == past["answered"]["betti"]["b0"]
    assert bars(page, "answered") != latest
    page.get_by_label("History").press("End")
    assert bars(page, "answered") == latest

    plot = page.locator("#plot-b0[aria-busy=false]")
    whole = plot.evaluate("plot => plot.layout.xaxis.range")
    corners = {"source_position": {"x": 100, "y": 40}, "target_position": {"x": 200, "y": 140}}
    plot.drag_to(plot, force=True, **corners)
    reset = page.locator("#chart-b0").get_by_role("button", name="Reset")
    expect(reset).to_be_visible()
    assert plot.evaluate("plot => plot.layout.xaxis.range") != whole
    reset.click()
    assert plot.evaluate("plot => plot.layout.xaxis.range") == pytest.approx(whole)


@pytest.mark.slow
def test_the_diagram_is_live_in_one_small_card_until_a_loop_is_confirmed(
    site, manager, make_project, page_for, check_accessible, tmp_path
):
    truth = make_project(items=300, strategy="passive")
    page = page_for(manager, DASHBOARD)
    expect(page.locator("#plot-completed")).to_contain_text("No estimate yet")
    simulate(site, 12)
    drain(site)
    expect(page.locator("#plot-completed")).to_contain_text("No confirmed loop")
    expect(page.locator("#boundary .plot:visible")).to_have_count(2)
    assert page.locator("#boundary").bounding_box()["height"] < 350
    check_accessible(page)

    import_labels(site, tmp_path, truth)
    drain(site)
    expect(page.get_by_role("button", name="Loop 1")).to_be_visible()
    expect(page.locator("#plot-to-latest")).to_be_visible()
    page.get_by_role("button", name="All charts").click()
    expect(page.locator("#boundary .plot:visible")).to_have_count(2)


@pytest.mark.slow
def test_the_controls_work_on_a_phone_and_markup_stays_text(site, manager, page_for, tmp_path):
    make_stripes(site, tmp_path)
    simulate(site, 12)
    drain(site)
    page = page_for(manager, DASHBOARD, screen="phone")
    page.get_by_role("button", name="All charts").click()
    expect(page.locator("#chart-map .legend")).to_contain_text(MARKUP)
    hover = "plot => Plotly.Fx.hover(plot, [{curveNumber: 5, pointNumber: 0}])"
    assert MARKUP in traces(page, "map")
    page.locator("#plot-map").evaluate(hover)
    expect(page.locator("#plot-map .hovertext")).to_contain_text(MARKUP)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    expect(page.locator("#plot-b0")).to_be_hidden()
    page.get_by_text("More charts").click()
    page.get_by_label("The boundary of").select_option("middle")
    expect(page.locator("#report")).to_have_attribute("href", re.compile("class=middle"))
    pieces = published.current_estimates(site, manager, "disc", "middle")["truth"]["betti"]["b0"]
    assert traces(page, "b0")["Truth"]["y"] == pieces

    page.get_by_role("button", name="Pause").click()
    expect(page.locator(".verdict")).to_contain_text("Labeling is paused")
    page.get_by_role("button", name="Resume labeling").click()
    page.get_by_role("button", name="Budget").click()
    page.get_by_label("Answers in all").fill("35")
    page.keyboard.press("Enter")
    expect(page.locator("#budget")).to_contain_text("12 of 35")
    assert managing.get_project(site, manager, "disc").status == "active"

    assert traces(page, "completed")
    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    managing.set_status(site, manager, "disc", "paused")
    page.context.set_offline(False)
    expect(page.locator("#project-status")).to_have_text("Paused")
    expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "button", "charts"),
    [("select-kernel", "Choose a kernel", 4), ("plan", "Work out the bounds", 2)],
)
def test_a_study_draws_its_charts_when_the_worker_is_done(
    site, manager, make_project, page_for, check_accessible, study, button, charts
):
    make_project(strategy="s2")
    simulate(site, 12)
    page = page_for(manager, f"{DECIDE}?study={study}")
    if study == "plan":
        page.get_by_text("What you know of the boundary").click()
    page.get_by_role("button", name=button).click()
    page.get_by_text("Waiting for a worker").wait_for()
    drain(site)
    expect(page.locator(".plot:has(.trace)")).to_have_count(charts)
    check_accessible(page)


def test_an_answered_mark_takes_the_pointer_from_the_dots_under_it(
    site, manager, make_project, page_for
):
    make_project(items=2000, strategy="passive")
    simulate(site, 16)
    drain(site)
    page = page_for(manager, DASHBOARD, screen="phone")
    page.get_by_role("button", name="All charts").click()
    texts = [text for name in ("out", "in") for text in traces(page, "map")[name]["text"]]
    marks = page.locator("#plot-map .scatterlayer .trace:not(:first-child) .point").all()
    assert len(marks) == 16
    for text, mark in zip(texts, marks, strict=True):
        mark.hover(force=True)
        expect(page.locator("#plot-map .hovertext")).to_have_text(text)


@pytest.mark.slow
def test_cut_edges_do_not_hide_a_flattened_map(site, manager, tmp_path, page_for):
    TextCampaign(site, tmp_path, manager, "disc")
    curation.rule(site, manager, "disc", {str(row): CLASSES[row % 3 % 2] for row in range(120)})
    drain(site)
    page = page_for(manager, DASHBOARD)
    drawn = traces(page, "map")
    cut = drawn["Cut edge"]
    assert [*drawn].index("Cut edge") < [*drawn].index(CLASSES[0]) and cut["opacity"] < 0.5
    sides = page.locator("#plot-map").evaluate("({ layout: l }) => [l.xaxis.range, l.yaxis.range]")
    ends = np.array([cut["x"], cut["y"]], float).reshape(2, -1, 3)
    spans = np.hypot(*(ends[..., 1] - ends[..., 0]) / np.diff(sides))
    assert 0 < spans.max() < 0.1
    assert len(spans) < len(chart_data(page.content())["answers"]["cut"]["x"]) / 2
