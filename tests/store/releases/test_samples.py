"""What each release stored opens whole, and work on it goes on."""

import csv
import io
import zipfile
from pathlib import Path

import pytest

from labeler.service.dispatch import drain, run_now
from labeler.service.estimates import published
from labeler.service.jobs.work import Request
from labeler.service.people import accounts, links
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store.backup import restore
from labeler.web.app import create_app
from tests.store.releases.sample import EXPORTS, PASSWORD, PROJECTS, exported, write_pool

SAMPLES = sorted(Path(__file__).parent.glob("*.zip"))
PAGES = ("", "/items", "/items/0", "/quality", "/decide", "/settings")


def records(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.stem)
def sample(request, site, tmp_path):
    with zipfile.ZipFile(request.param) as archive:
        restore(Path(archive.extract("backup", tmp_path)), site.database)
        yield archive


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_the_exports_keep_every_cell(site, sample):
    for project in PROJECTS:
        for content in EXPORTS:
            then = records(sample.read(f"{project}-{content}.csv"))
            now = records(exported(site, project, content))
            assert [{column: row[column] for column in then[0]} for row in now] == then


def test_the_pages_show_the_stored_results(site, sample):
    manager = accounts.check_password(site, "manager", PASSWORD)
    app = create_app(site)
    app.config["WTF_CSRF_METHODS"] = []
    client = app.test_client()
    client.post(f"/link/{links.sign_in_link(site, manager, manager.name)}")
    for address in (f"/projects/{project}{page}" for project in PROJECTS for page in PAGES):
        assert client.get(address).status_code == 200, address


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
