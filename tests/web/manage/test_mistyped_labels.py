"""A label that is no class is given one in the preview, by API or by command."""

import io
import json

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from labeler import Client
from labeler.cli.main import main
from labeler.client.project import RemoteProject
from labeler.service.access import OPERATOR
from labeler.service.people import tokens
from labeler.service.projects import exports
from tests.pools.files import IDS, TEXTS, delimited
from tests.web.manage.forms import rows_of, run_imports

TYPED = [*["billing"] * 5, "login", "login", "biling", "<b>todo</b>", "-", "", "biling"]
MEANT = dict(zip(IDS, [*TYPED[:7], "billing"], strict=False)) | {IDS[-1]: "billing"}
MAP = {"biling": "billing", "<b>todo</b>": ""}
POOL = delimited([["id", "text"], *zip(IDS, TEXTS, strict=True)])
LABELS = delimited([["id", "label"], *zip(IDS, TYPED, strict=True)])
BOTH = delimited([["id", "text", "label"], *zip(IDS, TEXTS, TYPED, strict=True)])


@pytest.fixture
def imported(site, manager):
    def by_id():
        run_imports(site)
        rows = rows_of(b"".join(exports.export(site, manager, "inbox", "decided").chunks))
        return {row["id"]: row["label"] for row in rows}

    return by_id


@pytest.mark.parametrize(
    "files",
    [{"pool": ("inbox.csv", BOTH)}, {"pool": ("inbox.csv", POOL), "labels": ("done.csv", LABELS)}],
)
def test_in_a_new_projects_preview(show, imported, files):
    page = show("/new").press("Upload and preview", files)
    assert "biling" not in page.value("#classes").split()
    page = page.press("Create project", {"classes": "billing, login"})
    assert page.status == 422
    assert page.texts("#label-map [scope=row]") == [
        "<b>todo</b> 1 row",
        "biling 2 rows, perhaps billing",
    ]
    page = page.press("Update the preview", {"mapped-2": "billing"})
    page.press("Create project", {"mapped-1": "No label"})
    assert imported() == MEANT


def test_in_an_imports_preview(site, show, imported):
    page = show("/new").press("Upload and preview", {"pool": ("inbox.csv", POOL)})
    page.press("Create project", {"classes": "billing, login"})

    def after(page, button, fill):
        path = page.press(button, fill).path
        run_imports(site)
        return show(path)

    run_imports(site)
    page = after(show("/projects/inbox/data"), "Preview the labels", {"labels": ("a.csv", LABELS)})
    assert not page.texts("[name=start]")
    page = after(page, "Use these choices", {"mapped-1": "No label", "mapped-2": "login"})
    # A choice that is changed at the last moment is previewed, and not passed over.
    page = after(page, "Import 9 labels", {"mapped-2": "billing"})
    assert "Read 'biling' as 'billing' in 2 rows" in page.text and imported() == {}
    page.press("Import 9 labels")
    assert imported() == MEANT


def test_by_api(site, manager, api_for, imported):
    api = api_for(manager)
    file = {"file": (io.BytesIO(BOTH.encode()), "inbox.csv")}
    body = {"pool": api.post("/api/v1/uploads", data=file).json["id"]}
    seen = api.post("/api/v1/previews", json=body | {"reading": {"label_column": "label"}}).json
    assert seen["unknown_labels"] == [{"label": "biling", "rows": 2, "closest": "billing"}]
    settings = {"name": "inbox", "classes": ["billing", "login"], "budget": 5}
    api.post("/api/v1/projects", json=body | settings)
    run_imports(site)

    def job(path, body):
        address = api.post(f"/api/v1/projects/inbox/{path}", json=body).json["url"]
        run_imports(site)
        return api.get(address).json

    plan = job("labels", {"labels": body["pool"], "dry_run": True})["result"]
    assert [one["label"] for one in plan["unknown_labels"]] == list(MAP)
    assert job("labels", {"labels": body["pool"]})["error"] == plan["problem"]
    plan = job("labels", {"labels": body["pool"], "reading": {"label_map": MAP}, "dry_run": True})
    assert plan["result"]["labels"] == 9
    job("columns", {"roles": {"label": "label"}, "label_map": MAP})
    assert imported() == MEANT


def test_by_client(site, manager, address, monkeypatch, imported):
    monkeypatch.setattr(RemoteProject, "wait_for", lambda *_: run_imports(site) or {})
    with Client(address, tokens.create_token(site, OPERATOR, manager.name)[1]) as client:
        pool = {"id": IDS, "text": TEXTS}
        project = client.create_project("inbox", pool, ["billing", "login"], 5)
        project.import_labels({"id": IDS, "label": TYPED}, label_map=MAP)
    assert imported() == MEANT


def test_by_command(site, tmp_path, monkeypatch, imported):
    monkeypatch.setenv("LABELER_HOME", str(site.home))
    (pool := tmp_path / "inbox.csv").write_text(BOTH)
    create = ["project", "create", "inbox", str(pool), "--classes=billing,login", "--budget=5"]
    create += ["--label-column=label", "--json"]
    refused = CliRunner().invoke(main, create)
    assert refused.exit_code == 2 and "(--map-label)" in refused.stderr
    done = CliRunner().invoke(main, [*create, *(f"--map-label={a}={b}" for a, b in MAP.items())])
    assert json.loads(done.stdout)["imported_labels"] == 9 and imported() == MEANT


@pytest.mark.slow
def test_choosing_a_class_updates_the_preview(manager, page_for, check_accessible, imported):
    page = page_for(manager, "/new", screen="phone")
    file = {
        "name": "inbox.csv",
        "mimeType": "text/csv",
        "buffer": BOTH.replace("<b>todo</b>", "").encode(),
    }
    page.set_input_files("#pool", file)
    page.get_by_role("button", name="Upload and preview").click()
    choice = page.get_by_label("Read biling as")
    expect(choice).to_be_visible()
    check_accessible(page)
    choice.select_option(label="billing")
    expect(page.get_by_text("Read 'biling' as 'billing' in 2 rows")).to_be_visible()
    page.get_by_role("button", name="Create project").click()
    page.wait_for_url("**/import")
    assert imported() == MEANT
