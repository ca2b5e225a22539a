"""What each release stored opens whole, and work on it goes on."""

import csv
import io
import json
import re
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from labeler.service import audit_log
from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import drain, run_now
from labeler.service.jobs.work import Request
from labeler.service.people import accounts, links, members
from labeler.service.projects import guidelines, managing
from labeler.service.results import published
from labeler.service.results.verdict import current_advice
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store.backup import restore
from labeler.web.app import create_app
from tests.store.releases import evolved
from tests.store.releases.sample import (
    EXPORTS,
    PASSWORD,
    PROJECTS,
    exported,
    version_digests,
    write_pool,
)
from tests.web.manage.forms import Screen

SAMPLES = sorted(Path(__file__).parent.glob("*.zip"))
KERNEL = {"rbf_scale": 1.444, "answered": 18}
"""The study's result in the first two samples. Later ones note their own."""


def records(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def tell_simulated_apart(items, log):
    """The first release called a simulated annotator's labels `answered`."""
    by_people = {entry["id"] for entry in log if entry["simulated"] == "no"}
    for item in items:
        if item["source"] == "answered" and item["id"] not in by_people:
            item["source"] = "simulated"


def unchecked_in(log):
    """The ids whose label is an import that nobody vouched for, or an accepted suggestion."""
    assert not any(entry["event"] == "vouch" for entry in log)
    accepted = {entry["id"] for entry in log if entry.get("suggested") == "yes"}
    imported = {entry["id"] for entry in log if entry["event"] in ("import", "imported-answer")}
    return (accepted | imported) - {entry["id"] for entry in log if entry["event"] == "gold"}


def _signed_in(site, client, person):
    client.post(f"/link/{links.sign_in_link(site, person, person.name)}")
    return client


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def sample(request, site, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        restore(Path(archive.extract("backup", tmp_path)), site.database)
        yield archive


def forget_caches(old, new, question=None):
    """An inferred label is a cache, which each release fills by its own models."""
    prefix, label = (f"{question}_", question) if question else ("", "label")
    if old[f"{prefix}source"] == "inferred":
        assert new[label] or new[f"{prefix}labeling_note"] == "none of these"
        cached = {label, f"{prefix}confidence", f"{prefix}labeling_note"} & old.keys()
        old |= {column: new[column] for column in cached}


def assert_every_cell_is_kept(site, project, labels, answers):
    """Takes the two exports as a release wrote them."""
    log, items = records(answers), records(labels)
    now = records(exported(site, project, "answers"))
    # The worker may find that it is time for a freeze.
    assert {entry["event"] for entry in now[len(log) :]} <= {"freeze"}
    assert [{column: row[column] for column in log[0]} for row in now[: len(log)]] == log

    # Release 2 repeated the id.
    now = [{"pool_id": row["id"]} | row for row in records(exported(site, project, "labels"))]
    if "question" in log[0]:
        for question in {entry["question"] for entry in log}:
            for old, new in zip(items, now, strict=True):
                forget_caches(old, new, question)
    else:
        tell_simulated_apart(items, log)
        accepted = {entry["id"] for entry in log if entry.get("suggested") == "yes"}
        unchecked = unchecked_in(log)
        for old, new in zip(items, now, strict=True):
            forget_caches(old, new)
            # The confidence of a label that nobody has checked is a cache too.
            if old["source"] == "imported" or old["id"] in accepted:
                old["confidence"] = new["confidence"]
            elif old["confidence"] and old["id"] in unchecked:
                # Release 2 called it certain. It now has the model's chance, at most as high.
                assert float(new["confidence"]) <= float(old["confidence"])
                old["confidence"] = new["confidence"]
    assert [{column: row[column] for column in items[0]} for row in now] == items


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_the_exports_keep_every_cell(site, sample):
    for project in re.findall(r"(\w+)-labels.csv", " ".join(sample.namelist())):
        then = (sample.read(f"{project}-{content}.csv") for content in EXPORTS)
        assert_every_cell_is_kept(site, project, *then)


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("sample", SAMPLES[1:], ids=lambda path: path.stem, indirect=True)
def test_a_stable_project_is_stable_on_opening_and_after_the_worker_has_looked(site, sample):
    project = managing.get_project(site, OPERATOR, evolved.NAME)
    assert project.question.is_guaranteed
    assert current_advice(site, project.id).verdict == "stable"
    drain(site)
    assert current_advice(site, project.id).verdict == "stable"


def overturn_a_draw(stored):
    """The first check gets a first answer that differs, and two more that overturn it."""
    stored.row_factory = sqlite3.Row

    def last(table, condition):
        found = stored.execute(f"SELECT * FROM {table} WHERE {condition} ORDER BY rowid DESC")
        return dict(found.fetchone())

    def add(table, row):
        names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        return stored.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", [*row.values()])

    project = last("projects", f"name = '{evolved.NAME}'")
    answered = f"project_id = {project['id']} AND state = 'answered'"
    freeze = last("entries", f"project_id = {project['id']} AND kind = 'freeze'")
    checks = f"{answered} AND phase = 'random' AND asked_at > {freeze['at']}"
    query = last("queries", f"id = (SELECT min(id) FROM queries WHERE {checks})")
    other = last("queries", f"{answered} AND label <> {query['label']}")["label"]
    entry = last("entries", f"query_id = {query['id']}")
    stored.execute("UPDATE entries SET label = ? WHERE query_id = ?", [other, query["id"]])
    for position in project["log_length"] + 1, project["log_length"] + 2:
        again = add("queries", query | {"id": None, "phase": "recheck"}).lastrowid
        add("entries", entry | {"position": position, "query_id": again})
    counts = "log_length = log_length + 2, spent = spent + 2"
    stored.execute(f"UPDATE projects SET {counts} WHERE id = {project['id']}")


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_a_guarantee_that_leaned_on_a_recheck_is_withdrawn_openly(site, tmp_path):
    with zipfile.ZipFile(SAMPLES[1]) as archive:
        backup = Path(archive.extract("backup", tmp_path))
    with closing(sqlite3.connect(backup)) as stored, stored:
        overturn_a_draw(stored)
        shown = "SELECT id FROM queries WHERE suggested <> '[]' AND state = 'answered'"
        with_suggestions = {str(query) for (query,) in stored.execute(shown)}
    restore(backup, site.database)
    advice = current_advice(site, managing.get_project(site, OPERATOR, evolved.NAME).id)
    assert advice.withdrawn and advice.guarantee["wrong_found"] == 1
    exported(site, evolved.NAME, "labels")
    trail = audit_log.list_events(site, OPERATOR, evolved.NAME, search="guarantee").entries
    assert [one.action for one in trail[:2]] == [
        "withdrew the guarantee",
        "judged the guarantee again",
    ]
    log = records(exported(site, evolved.NAME, "answers"))
    assert {one["query"] for one in log if one["saw_suggestions"] == "yes"} == with_suggestions
    assert with_suggestions


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_the_pages_show_what_the_release_exported(site, sample):
    manager = accounts.check_password(site, "manager", PASSWORD)
    app = create_app(site)
    app.config["WTF_CSRF_METHODS"] = []
    client = app.test_client()
    kernel = (
        json.loads(sample.read("kernel.json")) if "kernel.json" in sample.namelist() else KERNEL
    )
    assert (
        f"{kernel['answered']} labels"
        in Screen.at(_signed_in(site, client, manager), "/projects/table").text
    )
    drain(site)
    for project in PROJECTS:
        items, log = (records(sample.read(f"{project}-{content}.csv")) for content in EXPORTS)
        events = Counter(entry["event"] for entry in log)
        spent, size = events["answer"] - events["undo"], len(items)

        def page(path, project=project):
            screen = Screen.at(client, f"/projects/{project}{path}")
            assert (screen.status, screen.texts("h1")) == (200, [project])
            return screen

        assert f"{spent} of {size} answers" in Screen.at(client, "/").text
        assert f"Budget spent {spent} of {size}" in page("").texts("#budget")[0]

        listed = page("/items")
        assert f"{size} items" in listed.text
        assert listed.texts(".item-id") == [item["id"] for item in items[:50]]
        for shown, item in zip(listed.texts("td.label"), items, strict=False):
            assert shown == (item["label"] or "–") or item["source"] == "inferred"
        inferred = [status.startswith("Inferred") for status in listed.texts("td.status")]
        assert inferred == [item["source"] == "inferred" for item in items[:50]]

        row = [item["id"] for item in items].index(log[0]["id"])
        first = page(f"/items/{row}")
        assert first.texts(".whole-item h2") == [f"Item {log[0]['id']}"]
        assert first.texts(".verdict") == [items[row]["label"]]
        assert f"answered {log[0]['label']}" in first.texts("ol.lines li")[0]
        cells = [items[row][name] for name in ("x", "y", "batch", "note") if name in items[row]]
        assert first.texts(".shown-item .typed") == cells
        pictures = [client.get(found["src"]).mimetype for found in first.soup.select("main img")]
        assert [mime.split("/")[0] for mime in pictures] == ["image"] * (project == "pictures")

        quality = page("/quality").text
        assert f"simulated Simulated {spent} {events['skip']} " in quality
        assert f"{events['gold']} gold item" in quality

        settings = page("/settings")
        assert settings.value("#budget") == str(size)
        names = settings.soup.select(".class-names input")
        assert [found["value"] for found in names] == ["out", "in"]

    study = Screen.at(client, "/projects/table/decide?study=select-kernel").text
    assert f"RBF scale {kernel['rbf_scale']:.4g}" in study
    assert f"From {kernel['answered']} labeled items" in study


@pytest.mark.slow
@pytest.mark.parametrize("project", PROJECTS)
def test_people_answer_and_items_are_added(site, sample, project, tmp_path):
    manager = accounts.check_password(site, "manager", PASSWORD)
    annotator = SimulatedAnnotator.join(site, manager, project, truth=dict.fromkeys(range(60), 0))
    spent = [annotator.step().project.spent for _ in range(3)]
    assert spent == [spent[0], spent[0] + 1, spent[0] + 2]
    path, reading, _ = write_pool(tmp_path, project, range(200, 205))
    added = run_now(site, manager, project, Request("add-items", reading), {"pool": path})
    assert added["added"] == 5
    drain(site)
    assert published.current_estimates(site, manager, project)["completed"]["lag"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("sample", SAMPLES[:1], ids=lambda path: path.stem, indirect=True)
def test_a_project_is_labeled_on_to_a_guarantee(site, sample, tmp_path):
    manager = accounts.check_password(site, "manager", PASSWORD)
    project = managing.update_settings(
        site, manager, "table", budget=200, target_accuracy=0.7, pause_when_stable=True
    )
    truth = write_pool(tmp_path, "table", range(100, 160))[2]
    annotator = SimulatedAnnotator.join(site, manager, "table", truth=truth)
    while annotator.step().question:
        drain(site)
    assert current_advice(site, project.id).verdict == "stable"
    rows = records(exported(site, "table", "labels"))
    right = [
        row["label"] == project.question.classes[annotator.knowledge[1].truth[at]]
        for at, row in enumerate(rows)
    ]
    assert sum(right) >= 0.7 * len(rows) and "inferred" in {row["source"] for row in rows}


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
@pytest.mark.parametrize("sample", SAMPLES[1:], ids=lambda path: path.stem, indirect=True)
def test_guarantees_versions_and_changes_are_kept_and_can_be_taken_back(site, sample):
    manager = accounts.check_password(site, "manager", PASSWORD)
    who = site, manager, evolved.NAME
    project = managing.get_project(*who)
    assert version_digests(site) == json.loads(sample.read("version.json"))
    then, now = map(
        json.loads, [sample.read("guarantee.json"), exported(site, evolved.NAME, "guarantee")]
    )
    for old, new in (
        (then["check"]["draws"], now["check"]["draws"]),
        (then["freezes"], now["freezes"]),
    ):
        assert [{key: one[key] for key in old[0]} for one in new] == old
    assert {one.user.name: one.role for one in members.list_members(*who)} == evolved.ROLES
    assert [one.text for one in guidelines.guideline_versions(*who)] == evolved.GUIDELINES[::-1]
    assert [source["items"] for source in project.question.guesses] == [70]
    assert [one.undone for one in taking_back.imports(*who)] == [False, True, False]

    regrouping.undo_regrouping(*who, None)
    run_now(*who, taking_back.removing(*who, ["e10", "e11"], restore=True), {})
    evolved.answer_until_stable(site, manager)
    rows = records(exported(site, evolved.NAME, "labels"))
    right = [
        (row["label"] or row["labeling_note"]) == evolved.true_class(row["id"], ["beast"])
        for row in rows
    ]
    assert len(rows) == 160 and sum(right) >= 0.8 * len(rows)
    assert [row["split"] for row in rows].count("test") >= 12
    assert version_digests(site) == json.loads(sample.read("version.json"))
