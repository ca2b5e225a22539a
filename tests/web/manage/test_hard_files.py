"""Files that are easy to misread give one result by page, API and command."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from labeler.cli.main import main
from labeler.service.access import OPERATOR
from labeler.service.items import views
from labeler.service.people import tokens
from labeler.service.projects import exports, managing
from tests.web.manage.forms import rows_of, run_imports

pytestmark = pytest.mark.slow


@pytest.fixture(params=["page", "api", "command"])
def create(request, site, show, app, manager, data, monkeypatch):
    def by_page(files, classes, reading):
        given = {purpose: (path.name, path.read_bytes()) for purpose, path in files.items()}
        preview = show("/new").press("Upload and preview", given)
        preview = preview.press("Update the preview", reading) if reading else preview
        preview.press("Create project", {"name": "p", "classes": classes})

    def by_api(files, classes, reading):
        client, body = app.test_client(), {"name": "p", "classes": classes.split(","), "budget": 9}
        headers = {
            "Authorization": f"Bearer {tokens.create_token(site, OPERATOR, manager.name)[1]}"
        }
        for purpose, path in files.items():
            form = {"file": (io.BytesIO(path.read_bytes()), path.name)}
            body[purpose] = client.post("/api/v1/uploads", data=form, headers=headers).json["id"]
        body["reading"] = reading
        assert client.post("/api/v1/projects", json=body, headers=headers).status_code == 202

    def by_command(files, classes, reading):
        monkeypatch.setattr("labeler.cli.projects.files.open_installation", lambda: site)
        words = [
            "project",
            "create",
            "p",
            str(files["pool"]),
            "--classes",
            classes,
            "--budget",
            "9",
        ]
        labels = ["--labels", str(files["labels"])] if "labels" in files else []
        words += [f"--{option}={value}" for option, value in reading.items()]
        assert CliRunner().invoke(main, words + labels).exit_code == 0

    def create(classes="ham,spam", reading=(), **names):
        way = {"page": by_page, "api": by_api, "command": by_command}[request.param]
        way(
            {purpose: data / "cases" / name for purpose, name in names.items()},
            classes,
            dict(reading),
        )
        run_imports(site)
        project = managing.get_project(site, OPERATOR, "p")
        rows = rows_of(b"".join(exports.export(site, OPERATOR, "p").chunks))
        return [c["name"] for c in project.pool.columns if c["role"] != "ignored"], rows

    return create


@pytest.mark.parametrize("labels", ["customers_labels_by_id.csv", "customers_labels_resorted.csv"])
def test_each_label_is_on_its_own_customer(create, data, labels):
    _, rows = create("stay,leave", pool="customers.csv", labels=labels)
    given = list(csv.DictReader((data / "cases" / labels).read_text().splitlines()))
    stored = [[row[name] for name in given[0]] for row in rows if row["source"] == "imported"]
    assert sorted(stored) == sorted(list(row.values()) for row in given)


@pytest.mark.parametrize(
    ("name", "classes", "visible", "count"),
    [
        ("label_twin.csv", "ham,spam", ["text"], 60),
        ("label_with_stray.csv", "ham,spam", ["text"], 60),
        ("is_fraud.csv", "fraud,fine", ["amount", "age"], 100),
        ("two_sheets_hidden_column.xlsx", "ham,spam", ["text"], 55),
        ("short_last_row.csv", "ham,spam", ["ticket", "subject", "body"], 21),
    ],
)
def test_every_row_is_kept_and_no_answer_shown(create, name, classes, visible, count):
    columns, rows = create(classes, pool=name)
    assert (columns, len(rows)) == (visible, count)


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251"])
def test_text_is_as_typed(create, data, encoding):
    lines = (data / "cases" / f"{encoding}.csv").read_text(encoding).splitlines()
    _, rows = create(pool=f"{encoding}.csv")
    assert [row["text"] for row in rows] == [row["text"] for row in csv.DictReader(lines)]


def test_identical_rows_are_said_to_be_alike(create, site):
    assert len(create("a,b", pool="same_rows.csv")[1]) == 200
    notes = managing.get_project(site, OPERATOR, "p").pool.report["notes"]
    assert any("The features cannot tell the items apart" in note for note in notes)


def test_lines_that_differ_in_a_number_are_no_copies(create, site):
    assert create("ok,error", pool="status_lines.csv")[0] == ["text"]
    report = managing.get_project(site, OPERATOR, "p").pool.report
    assert report["graph"]["duplicates"] == 0
    assert any("The features cannot tell the items apart" in note for note in report["notes"])


def test_references_have_their_title_and_abstract(create):
    _, rows = create(pool="references.ris")
    expected = [(f"Title {word}", f"About {word}") for word in ("rain", "soil", "gear")]
    assert [(row["title"], row["abstract"]) for row in rows] == expected


def test_listed_labels_are_imported(create, site):
    _, rows = create("farm,car", pool="list_labels.jsonl")
    assert [row["label"] for row in rows if row["source"] == "imported"] == ["farm", "car"]
    assert len(rows) == 3
    columns = managing.get_project(site, OPERATOR, "p").pool.columns
    assert [column["role"] for column in columns] == ["text", "label"]


def test_each_line_is_one_text(create, data):
    (column,), rows = create(pool="one_comma_a_line.txt")
    lines = (data / "cases" / "one_comma_a_line.txt").read_text().splitlines()
    assert [row[column] for row in rows] == lines


def test_names_in_gbk(create):
    _, rows = create("猫,狗", {"encoding": "gbk"}, pool="gbk_names.zip")
    assert sorted(row["id"] for row in rows) == ["狗/1.png", "狗/3.png", "猫/0.png", "猫/2.png"]


def test_odd_pictures_can_be_seen(create, data, site, tmp_path):
    archive = shutil.make_archive(tmp_path / "odd", "zip", data / "cases" / "odd_pictures")
    _, rows = create(pool=archive)
    assert [row["id"] for row in rows[3:]] == ["pages.tif", "pages.tif#page=2", "pages.tif#page=3"]
    for row in range(3):
        image = Image.open(
            io.BytesIO(views.media_part(site, OPERATOR, "p", str(row), "screen").content)
        )
        assert np.asarray(image).std() > 30


def test_items_without_an_abstract_are_no_copies(create, site):
    assert len(create(pool="missing_abstracts.csv")[1]) == 4
    assert managing.get_project(site, OPERATOR, "p").pool.report["graph"]["duplicates"] == 0


def simulated(data, name, column, *words):
    words = ["simulate", str(data / "cases" / name), "--label-column", column, *words, "--json"]
    return json.loads(CliRunner().invoke(main, [*words, "--strategy", "s2-guided"]).stdout)


@pytest.mark.parametrize(
    ("name", "column"), [("status_lines.csv", "truth"), ("same_rows.csv", "label")]
)
def test_items_that_measure_alike_are_not_called_stable_wrongly(data, name, column):
    result = simulated(data, name, column, "--budget", "140", "--seed", "0", "--until-stable")
    at_stop = result["runs"][0]["at_stop"]
    assert not at_stop or at_stop["completed"]["wrong_labels"] <= 0.05 * result["items"]


def test_few_answers_go_to_near_copies(data):
    points = np.loadtxt(
        data / "cases" / "near_copies.csv", delimiter=",", skiprows=1, usecols=(0, 1)
    )
    crowded = (np.linalg.norm(points[:, None] - points, axis=2) < 1e-3).sum(axis=1) > 20
    (run,) = simulated(data, "near_copies.csv", "truth", "--budget", "150", "--seed", "0")["runs"]
    assert crowded.sum() == 100 and crowded[run["queries"]].sum() <= 20


@pytest.mark.parametrize("name", ["total_rounding.csv", "total_exact.csv"])
def test_a_total_that_is_constant_but_for_rounding_adds_no_loop(data, name):
    words = ["topology", str(data / "cases" / name), "--label-column", "label"]
    assert json.loads(CliRunner().invoke(main, [*words, "--json"]).stdout)["loops"] == 1
