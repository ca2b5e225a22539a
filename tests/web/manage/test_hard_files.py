"""Files that are easy to misread give one result by page, API and command."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from labeler.cli.main import main
from labeler.service.access import OPERATOR
from labeler.service.people import tokens
from labeler.service.projects import exports, managing
from tests.web.manage.forms import rows_of, run_imports

pytestmark = pytest.mark.slow


@pytest.fixture(params=["page", "api", "command"])
def create(request, site, show, app, manager, data, monkeypatch):
    def by_page(files, classes):
        given = {purpose: (path.name, path.read_bytes()) for purpose, path in files.items()}
        preview = show("/new").press("Upload and preview", given)
        preview.press("Create project", {"name": "p", "classes": classes})

    def by_api(files, classes):
        client, body = app.test_client(), {"name": "p", "classes": classes.split(","), "budget": 9}
        headers = {
            "Authorization": f"Bearer {tokens.create_token(site, OPERATOR, manager.name)[1]}"
        }
        for purpose, path in files.items():
            form = {"file": (io.BytesIO(path.read_bytes()), path.name)}
            body[purpose] = client.post("/api/v1/uploads", data=form, headers=headers).json["id"]
        assert client.post("/api/v1/projects", json=body, headers=headers).status_code == 202

    def by_command(files, classes):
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
        assert CliRunner().invoke(main, words + labels).exit_code == 0

    def create(classes="ham,spam", **names):
        way = {"page": by_page, "api": by_api, "command": by_command}[request.param]
        way({purpose: data / "cases" / name for purpose, name in names.items()}, classes)
        run_imports(site)
        project = managing.get_project(site, OPERATOR, "p")
        rows = rows_of(b"".join(exports.export(site, OPERATOR, "p").chunks))
        return [c["name"] for c in project.columns if c["role"] != "ignored"], rows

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
    notes = managing.get_project(site, OPERATOR, "p").report["notes"]
    assert any("The features cannot tell the items apart" in note for note in notes)


def test_lines_that_differ_in_a_number_are_no_copies(create, site):
    assert create("ok,error", pool="status_lines.csv")[0] == ["text"]
    report = managing.get_project(site, OPERATOR, "p").report
    assert report["graph"]["duplicates"] == 0
    assert any("The features cannot tell the items apart" in note for note in report["notes"])


def test_a_total_that_is_constant_but_for_rounding_adds_no_loop(data):
    words = ["topology", str(data / "cases" / "total_rounding.csv"), "--label-column", "label"]
    assert json.loads(CliRunner().invoke(main, [*words, "--json"]).stdout)["loops"] == 1
