"""Nothing that an annotator gets names the item, unless the project shows ids."""

import re
from types import SimpleNamespace

import numpy as np
import pytest

from labeler.pools.options import ReadOptions
from labeler.service.dispatch import create_project
from labeler.service.items.handles import handle_of, row_of
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from tests.pools.files import delimited, picture, zipped
from tests.web.manage.forms import Screen

ASK = "/api/v1/projects/pets/queries"
NAMES = [f"{pet}.{n}.png" for pet in ("tabby", "hound") for n in range(6)]


@pytest.fixture(params=["pictures", "table"])
def pets(request, site, manager, tmp_path):
    if request.param == "pictures":
        path, reading = tmp_path / "pets.zip", ReadOptions()
        path.write_bytes(zipped({name: picture((20 * n, 0, 0)) for n, name in enumerate(NAMES)}))
    else:
        path, shown = tmp_path / "pets.csv", ("line", "photo", "again", "home")
        rows = [
            (name[:-4], 7000 + n, name, name[:-4], "farm", n % 5, n % 3)
            for n, name in enumerate(NAMES)
        ]
        path.write_text(delimited([("key", *shown, "x", "y"), *rows]))
        reading = ReadOptions(id_column="key", roles=dict.fromkeys(shown, "shown"))
    settings = ProjectSettings(["a", "b"], 10, strategy="s2")
    create_project(site, manager, "pets", settings, Request("import", reading), {"pool": path})
    return request.param


def test_an_annotator_gets_a_handle_everywhere(pets, manager, make_annotator, api_for, client_for):
    ann = make_annotator("ann", "pets")
    program, browser = api_for(ann), client_for(ann)
    asked = program.post(ASK)
    query, item = asked.json["id"], asked.json["item"]
    program.put(f"/api/v1/queries/{query}/answer", json={"label": "a"})
    pages = [browser.get(f"/projects/pets/label{more}") for more in ("", f"?edit={query}")]
    for reply in (asked, program.get("/api/v1/projects/pets/replies"), *pages):
        assert item["id"] in reply.text
        assert not re.search(r"tabby|hound|pictures/\d|[\">]70[01]\d[\"<]", reply.text)
    if pets == "table":
        assert list(item["cells"]) == ["home", "x", "y"]
    else:
        assert program.get(item["picture"]).mimetype.startswith("image/")

    found = api_for(manager).get("/api/v1/projects/pets/items", query_string={"search": item["id"]})
    assert [
        (one["label"], one["id"][:5] in ("tabby", "hound")) for one in found.json["results"]
    ] == [("a", True)]


def test_a_manager_gets_ids_and_can_show_them(pets, manager, make_annotator, api_for, client_for):
    program = api_for(make_annotator("ann", "pets"))
    assert api_for(manager).post(ASK).json["item"]["id"].startswith(("tabby", "hound"))
    settings = Screen.at(client_for(manager), "/projects/pets/settings")
    settings.press("Save settings", {"show_ids": "yes"})
    assert program.post(ASK).json["item"]["id"].startswith(("tabby", "hound"))


def test_handles_are_distinct_and_keep_nothing_of_the_order():
    project, other = (SimpleNamespace(handle_key=key, item_count=70_000) for key in "ab")
    rows = list(range(0, 70_000, 35))
    handles = [handle_of(project, row) for row in rows]
    assert [row_of(project, handle) for handle in handles] == rows
    for place in (0, 3, 5, 8):
        assert abs(np.corrcoef(rows, [ord(handle[place]) for handle in handles])[0, 1]) < 0.1
    assert handle_of(other, 0) != handles[0]
    assert row_of(project, handle_of(project, 70_000)) is None
