"""Shares by group, as a manager and a program get them."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from labeler import Client
from labeler.cli.main import main
from labeler.loop.steps import compute_here
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import tokens
from labeler.service.projects.settings import ProjectSettings
from labeler.service.projects.shares import shares
from labeler.service.results import refresh
from tests.finishing import records
from tests.web.boards import MARKUP, words
from tests.web.desk import ready
from tests.web.manage.forms import run_imports

SIZE, PAGE, API = 120, "/projects/survey", "/api/v1/projects/survey"
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(SIZE, 5)).round(3), columns=[*"abcde"])
FRAME["weight"] = np.arange(SIZE) % 7 + 0.5
FRAME["region"] = np.array(["=north", "=north", MARKUP])[np.arange(SIZE) % 3]
TRUTH = np.where(FRAME.a + 2 * (FRAME.region == MARKUP) > 0.8, "yes", "no")


def answer(site, person, count):
    for done in range(1, count + 1):
        question = asking.ask(site, person, "survey").question
        answers.answer(site, person, question.id, TRUTH[question.item.row])
        for job in claims.due_jobs(site) if done % 20 == 0 else ():
            if job.kind == kinds.FIT:
                refresh.run_standing(site, claims.claim_job(site, job), compute_here)


@pytest.fixture
def survey(site, tmp_path, manager):
    def start(count, **chosen):
        FRAME.to_csv(pool := tmp_path / "survey.csv", index=False)
        settings = ProjectSettings(["no", "yes"], 100, **{"goal": "count"} | chosen)
        request = Request("import", ReadOptions.from_dict({"ignore_columns": ["region"]}))
        create_project(site, OPERATOR, "survey", settings, request, {"pool": pool})
        answer(site, manager, count)

    return start


def test_the_page_the_api_the_client_and_the_command_give_the_same_shares(
    site, survey, manager, client_for, api_for, address, monkeypatch, tmp_path
):
    survey(40)
    found, api = shares(site, OPERATOR, "survey", "region"), api_for(manager)
    share, gap = found.groups[MARKUP].shares["yes"], found.between()[MARKUP, "=north"]["yes"]
    assert found.groups[MARKUP].items == SIZE / 3
    assert gap.share == pytest.approx(share.share - found.groups["=north"].shares["yes"].share)

    page = client_for(manager).get(f"{PAGE}/shares?by=region").text
    assert MARKUP not in page and f"{share.share:.1%}" in page and f"{100 * gap.share:+.1f}" in page
    with Client(address, tokens.create_token(site, OPERATOR, manager.name)[1]) as client:
        remote = client.project("survey")
        assert remote.shares() == found.shares and remote.shares("region")[MARKUP]["yes"] == share
        assert remote.differences("region")[MARKUP, "=north"]["yes"] == gap
        remote.export(tmp_path / "chart.svg", "shares", by="region")
    assert "&lt;/script&gt;" in (tmp_path / "chart.svg").read_text()

    table = api.get(f"{API}/exports/shares?by=region").text
    row = next(row for row in records(table) if (row["group"], row["class"]) == (MARKUP, "yes"))
    assert [float(row[key]) for key in ("share", "low", "high")] == pytest.approx(
        [share.share, share.low, share.high], abs=1e-6
    )
    assert "'=north" in table and row["interval"] == "approximate"
    assert len(records(api.get(f"{API}/exports/differences?by=region").text)) == 2
    monkeypatch.setenv("LABELER_HOME", str(tmp_path / "home"))
    typed = CliRunner().invoke(main, ["export", "survey", "--content", "shares", "--by", "region"])
    assert records(typed.stdout) == records(table)

    for path, said in [
        ("shares?by=regio", "no column 'regio'"),
        ("shares?by=a", "at most 50 groups"),
        ("exports/differences", "by"),
    ]:
        reply = api.get(f"{API}/{path}")
        assert reply.status_code == 422 and said in reply.json["error"]["message"]


def test_the_labels_carry_weights_and_a_skipped_draw_keeps_its_own(site, survey, manager, api_for):
    survey(25)
    skipped = asking.ask(site, manager, "survey").question
    answers.skip(site, manager, skipped.id)
    rows = records(api_for(manager).get(f"{API}/exports/labels").text)
    assert [row["pool_weight"] for row in rows] == FRAME.weight.astype(str).tolist()
    weighted = {int(row["id"]): row["counted_answer"] for row in rows if row["weight"]}
    assert len(weighted) == 26 and weighted.pop(skipped.item.row) == ""
    assert list(weighted.values()) == TRUTH[list(weighted)].tolist()
    mean = np.mean([float(row["weight"]) for row in rows if row["weight"]])
    assert mean == pytest.approx(1, abs=0.2)


def test_no_dashboard_shows_a_count_of_labels_for_a_share(site, survey, manager, client_for):
    survey(10, goal="labels")
    text = words(client_for(manager).get(PAGE).text)
    assert "Too few items were drawn at random to say" in text and "Labels by class" not in text


@pytest.mark.slow
def test_a_version_and_its_report_keep_the_shares_by_group(site, survey, manager, api_for):
    survey(20)
    drain(site)
    api, wanted = api_for(manager), "shares?by=region"
    then = api.get(f"{API}/exports/{wanted}").text
    assert api.post(f"{API}/versions", json={"name": "paper"}).json["guarantee"] is None
    answer(site, manager, 5)
    kept = f"{API}/versions/paper/export?content="
    assert (
        api.get(f"{kept}shares&by=region").text == then != api.get(f"{API}/exports/{wanted}").text
    )
    report = words(api.get(f"{kept}report").text.partition("<script")[0])
    assert (
        "Shares by region" in report and "guarantee" not in report.partition("Labeling report")[2]
    )


@pytest.mark.slow
def test_from_a_file_to_shares_by_group_and_a_methods_paragraph(
    site, manager, page_for, check_accessible
):
    page = page_for(manager, "/new")
    content = FRAME.to_csv(index=False).encode()
    file = {"name": "survey.csv", "mimeType": "text/csv", "buffer": content}
    page.get_by_label("The items to label").set_input_files(file)
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_label("Classes").fill("no\nyes")
    page.get_by_label("Each class's share of the items").check()
    page.get_by_label("Target margin").fill("5")
    page.get_by_label("Budget").fill("45")
    page.get_by_role("button", name="Create project").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_imports(site)
    page.get_by_role("link", name="Start labeling").click()
    for _ in range(3):
        page.keyboard.press("12"[int(TRUTH[int(ready(page))] == "yes")])
    ready(page)
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator("#draws")).to_contain_text(re.compile(r"3\s+and \d skipped or open"))
    answer(site, manager, 42)
    expect(page.locator(".verdict")).to_contain_text("The budget bought 45 random draws")
    check_accessible(page)

    page.get_by_role("link", name="Shares by group").click()
    page.get_by_role("link", name="region").click()
    expect(page.locator(".by-group").last).to_contain_text(MARKUP)
    found = shares(site, OPERATOR, "survey", "region")
    expect(page.locator(".by-group").last).to_contain_text(
        f"{found.groups[MARKUP].shares['yes'].share:.1%}"
    )
    paragraph = page.locator("#methods p").inner_text()
    for said in (
        "gave 45 answers",
        "from 45 random draws",
        "ended with the budget",
        "approximate",
        "first answer",
        "higher chance",
    ):
        assert said in paragraph
    assert not any(word in paragraph for word in ("S²", "sequence", "at least 95%", "homology"))
    assert not {"Complex", "Strategy"} & {*page.locator("#methods th").all_inner_texts()}
    check_accessible(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Shares as CSV").click()
    assert len(records(download.value.path().read_text())) == 4
