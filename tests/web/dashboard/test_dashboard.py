import gzip
import io

import numpy as np
import pytest

from labeler.pools.options import ReadOptions
from labeler.service import dispatch
from labeler.service.dispatch import drain
from labeler.service.jobs import claims, uploads
from labeler.service.jobs.work import Request
from labeler.service.projects import lifecycle, managing
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results import published
from labeler.store.models import Result
from tests.web.boards import DASHBOARD, MARKUP, chart_data, make_stripes, simulate, words


@pytest.fixture
def boss(client_for, manager):
    return client_for(manager)


@pytest.fixture
def labeled(site, make_project):
    make_project(strategy="s2")
    simulate(site, 12)
    drain(site)


def changes(boss, seen, **more):
    return boss.get(f"{DASHBOARD}/changes", query_string={"seen": seen, **more})


def rewrite(site, kind, change):
    with site.database.write() as session:
        estimate = session.get(Result, (1, 1, kind))
        estimate.result = change(dict(estimate.result))


def test_a_new_project_says_how_to_start(boss, make_project):
    make_project()
    page = boss.get(DASHBOARD).text
    assert "Ready to label" in page
    assert "0 of 40" in words(page)
    assert not chart_data(page)["behind"]


@pytest.mark.usefixtures("labeled")
def test_it_shows_the_counts_the_advice_and_the_stored_diagrams(site, manager, boss):
    page, stored = boss.get(DASHBOARD).text, published.current_estimates(site, manager, "disc")
    text, data = words(page), chart_data(page)
    for expected in (
        "12 of 40",
        "20% of 60 items labeled",
        f"Cut edges found {stored['answered']['cut_edges']}",
        "Phase: Bisection",
        "Simulated annotator",
        "Keep going",
        "12 labels · up to date",
    ):
        assert expected in text
    assert stored["advice"].reasons[0]["text"] in text
    for kind in ("answered", "completed", "truth"):
        np.testing.assert_allclose(data["estimates"][kind]["h1"], stored[kind]["h1"], rtol=1e-4)
        assert data["estimates"][kind]["b0"] == stored[kind]["betti"]["b0"]
    assert [taken["count"] for taken in data["history"]] == [4, 8, 12]


@pytest.mark.usefixtures("labeled")
def test_polling_sends_only_what_changed_and_says_how_far_the_estimate_lags(site, manager, boss):
    seen = chart_data(boss.get(DASHBOARD).text)["version"]
    assert changes(boss, seen).status_code == 204

    simulate(site, 2)
    news = changes(boss, seen).json
    assert "2 answers behind" in news["parts"]["answered"]
    assert news["behind"]
    assert not news.keys() & {"estimates", "history", "regions"}

    drain(site)
    news = changes(boss, news["version"]).json
    assert "14 labels · up to date" in words(news["parts"]["answered"])
    assert not news["behind"]
    assert news.keys() & {"estimates", "history", "regions"} == {"estimates", "regions"}

    managing.rename_class(site, manager, "disc", "in", "inside")
    assert changes(boss, news["version"]).json == {"outdated": True}


@pytest.mark.usefixtures("labeled")
def test_a_failed_estimate_says_why_and_an_approximate_one_is_marked(site, boss):
    assert "Approximate" not in boss.get(DASHBOARD).text
    rewrite(
        site, "completed", lambda r: r | {"per_class": [r["per_class"][0] | {"approximate": True}]}
    )
    simulate(site, 1)
    boss.get("/projects/disc/data/export")  # The completed estimate is due once the fit is made.
    seen = chart_data(boss.get(DASHBOARD).text)["version"]
    job = next(job for job in claims.due_jobs(site) if job.kind == "completed")
    claims.fail(site, claims.claim_job(site, job), "It ran out of memory.")
    parts = changes(boss, seen).json["parts"]
    assert "completed estimate could not be updated. It ran out of memory." in words(
        parts["notices"]
    )
    assert "Approximate" in parts["completed"]
    assert "Approximate" not in parts["answered"]


def test_the_budget_ends_ahead_after_answers_per_item_is_raised(site, manager, boss, make_project):
    make_project(budget=20)
    simulate(site, 12)
    managing.update_settings(site, manager, "disc", answers_per_item=3)
    assert chart_data(boss.get(DASHBOARD).text)["budget"] == 12 + 8 // 3


def test_a_spent_budget_can_be_raised_but_not_cut(site, manager, boss, make_project):
    make_project(budget=3)
    simulate(site, 3)
    page = words(boss.get(DASHBOARD).text)
    assert "The budget is spent." in page and "Raise the budget" in page
    for typed, said in [("2", "cannot go below 3"), ("many", "whole number"), ("50", "is now 50")]:
        assert managing.get_project(site, manager, "disc").budget == 3
        reply = boss.post(f"{DASHBOARD}/budget", data={"budget": typed}, follow_redirects=True)
        assert said in reply.text
    assert "3 of 50" in words(reply.text)


def test_each_class_has_its_own_diagrams(site, manager, boss, tmp_path):
    make_stripes(site, tmp_path)
    simulate(site, 12)
    drain(site)
    pieces = []
    for label in ("left", "middle", MARKUP):
        page = boss.get(DASHBOARD, query_string={"class": label}).text
        stored = published.current_estimates(site, manager, "disc", label)["truth"]
        pieces.append(chart_data(page)["estimates"]["truth"]["b0"])
        assert pieces[-1] == stored["betti"]["b0"]
        assert MARKUP not in page
    assert pieces[0] != pieces[1]
    assert changes(boss, "", **{"class": "none"}).status_code == 422


def test_the_dashboard_opens_on_a_class_that_has_labels(site, manager, boss, tmp_path):
    path = tmp_path / "pool.csv"
    path.write_text("x,label\n1,a\n2,\n3,b\n")
    request = Request("import", ReadOptions(label_column="label"))
    settings = ProjectSettings(["unseen", "a", "b"], 3)
    dispatch.create_project(site, manager, "disc", settings, request, {"pool": path})
    assert chart_data(boss.get(DASHBOARD).text)["positive_class"] == "a"


def test_a_project_without_its_pool_leads_to_the_import(site, manager, boss):
    upload = uploads.save_upload(site, manager, "pool.csv", io.BytesIO(b"x,y\n1,2\n"))
    settings = ProjectSettings(["a", "b"], 5)
    lifecycle.submit_project(
        site, manager, "disc", settings, Request("import"), {"pool": upload.id}
    )
    assert "Waiting to start" in boss.get("/").text
    assert "Importing the items" in boss.get(DASHBOARD, follow_redirects=True).text
    drain(site)
    assert claims.requested_jobs(site, manager, "disc")[0].error in boss.get("/").text
    assert "The import failed" in boss.get(DASHBOARD, follow_redirects=True).text


def test_plotly_is_served_packed_to_those_who_take_it(client):
    plain = client.get("/plotly.js").data
    assert b"plotly.js v" in plain[:100]
    assert (
        gzip.decompress(client.get("/plotly.js", headers={"Accept-Encoding": "gzip"}).data) == plain
    )


def test_a_projects_name_does_not_choose_the_rows_of_its_methods(manager, make_project, client_for):
    make_project(name := "Vietoris–Rips has a higher chance")
    report = client_for(manager).get(f"/projects/{name}/report?revision=0")
    rows = words(report.text.partition('id="methods"')[2].partition("</section>")[0])
    assert "Strategy s2-guided" in rows and "Complex" not in rows
