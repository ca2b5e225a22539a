"""The contract of a kind of item: each works wherever the others do."""

import json
import re
import zipfile
from contextlib import closing

import pytest
from bs4 import BeautifulSoup

import labeler
from labeler.pools.kinds.catalog import file_kinds, kinds
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.installation import Installation
from labeler.service.items.views import media_part
from labeler.store.backup import back_up, restore
from tests.pools.files import picture, zipped
from tests.pools.kinds.samples import CLASSES, SAMPLES
from tests.weekly import work

PROJECT = "/projects/disc"
COUNT = 30


def class_of(id_):
    return CLASSES[int(re.search(r"item(\d+)", id_)[1]) % 2]


@pytest.fixture(params=list(kinds()))
def kind(request):
    return kinds()[request.param]


@pytest.fixture
def saved(kind, tmp_path):
    def save(numbers):
        name, content = SAMPLES[kind.name](numbers)
        (path := tmp_path / f"{numbers[0]}-{name}").write_bytes(content)
        return path

    return save


def shows_items(client, part):
    """Whether a part of a page shows an item's words or media, all of which can be had."""
    sources = [found["src"] for found in part.select("[src]")]
    assert all(one.startswith("data:") or client.get(one).status_code == 200 for one in sources)
    return bool(sources or re.search(r"invoice|garden|payment|flower|\d\.\d", part.text))


def test_python_alone_labels_it_and_ships_a_model(kind, saved, tmp_path):
    loop = labeler.ActiveLabeler(saved(range(COUNT)), CLASSES)
    numbers = sorted(range(COUNT), key=lambda n: n % 2) if kind in file_kinds() else range(COUNT)
    truth = [CLASSES[number % 2] for number in numbers]
    loop.tell_many({row: truth[row] for row in range(COUNT) if numbers[row] < 20})
    assert loop.labels().tolist() == truth
    loop.model().save(tmp_path / "model")
    predicted = labeler.load_model(tmp_path / "model").predict(saved(range(30, 40, 2)))
    assert predicted.tolist() == ["a"] * 5


@pytest.mark.parametrize("kind", file_kinds(), ids=lambda kind: kind.name)
def test_a_damaged_file_is_named_and_left_out(kind, saved, boss):
    with zipfile.ZipFile(path := saved(range(4))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    name, content = next(iter(files.items()))
    files[cut := name.replace("item", "cut")] = content[:40]
    seen = boss("POST /previews", {"pool": boss.upload(path.name, zipped(files))})
    assert (seen["kind"], seen["rows"]) == (kind.name, 4)
    assert any(cut in note and "Left out" in note for note in seen["notes"])


@pytest.mark.slow
def test_it_works_from_the_preview_to_the_backup(
    kind, saved, boss, site, manager, caller, make_annotator, client_for, tmp_path
):
    def upload(numbers):
        path = saved(numbers)
        return {"pool": boss.upload(path.name, path.read_bytes())}

    def part(client, path, selector):
        reply = client.get(path, follow_redirects=True)
        assert reply.status_code == 200, path
        return BeautifulSoup(reply.text, "html.parser").select_one(selector)

    pages, files = client_for(manager), upload(range(COUNT))
    assert boss("POST /previews", files)["kind"] == kind.name
    assert shows_items(pages, part(pages, f"/new/preview?pool={files['pool']}", "#sample"))
    boss("POST /projects", {"name": "disc", "classes": CLASSES, "budget": 50} | files, 202)
    drain(site)
    assert boss(f"GET {PROJECT}")["kind"] == kind.name

    ann = make_annotator("ann", "disc")
    desk, program = client_for(ann), caller("ann")
    assert shows_items(desk, part(desk, f"{PROJECT}/label", "#stage"))
    query = program(f"POST {PROJECT}/queries")
    assert not re.search(r"item\d", desk.get(f"{PROJECT}/label").text + str(query))
    for address in query["item"]["media"].values():
        whole = program.client.get(address).data
        assert program.client.get(address, headers={"Range": "bytes=2-5"}).data == whole[2:6]
    program(f"POST /queries/{query['id']}/skip", {})

    items = boss(f"GET {PROJECT}/items", limit=COUNT)["results"]
    others = [address for item in items for address in item["media"].values()]
    assert {program.client.get(address).status_code for address in others} <= {404}
    assert {boss.client.get(address).status_code for address in others} <= {200}
    lines = "".join(f"{item['id']},{class_of(item['id'])}\n" for item in items[3:-3])
    boss.finish(f"POST {PROJECT}/labels", {"labels": boss.upload("l.csv", "id,label\n" + lines)})
    drain(site)
    for path, selector in [
        ("/items", "table.items"),
        ("/items/0", ".shown-item"),
        ("/items/inferred", ".gallery"),
        ("/boundary", ".panel"),
        ("/boundary/items/0", ":first-child"),
    ]:
        found = part(pages, PROJECT + path, selector)
        assert shows_items(pages, found.parent if "boundary/" in path else found), path
    report = part(pages, f"{PROJECT}/report", ".panel")
    assert shows_items(pages, report)
    assert all(found["src"].startswith("data:") for found in report.select("[src]"))
    tasks = boss.client.get(f"/api/v1{PROJECT}/exports/label-studio").json
    assert len(tasks) == COUNT
    assert all(("labeler_picture" in task["data"]) == bool(kind.exported_part) for task in tasks)

    added = boss.finish(f"POST {PROJECT}/items", upload(range(COUNT - 5, COUNT + 5)))
    assert added["result"]["added"] == 5
    if kind.without_model:
        switch = {"reading": {"model": kind.without_model}}
        assert boss.finish(f"POST {PROJECT}/features", switch)["state"] == "done"
    drain(site)
    (tmp_path / "model").write_bytes(boss.client.get(f"/api/v1{PROJECT}/exports/model").data)
    predicted = labeler.load_model(tmp_path / "model").predict(saved(range(41, 51, 2)))
    assert predicted.tolist() == ["b"] * 5

    boss(f"POST {PROJECT}/copies", {"name": "copy"}, 202)
    drain(site)
    assert shows_items(pages, part(pages, f"/projects/copy/items/{COUNT}", ".shown-item"))
    back_up(site.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "restored")) as other:
        restore(tmp_path / "backup", other.database)
        for name in items[0]["media"]:
            own = media_part(site, OPERATOR, "disc", "0", name)
            assert media_part(other, OPERATOR, "copy", "0", name) == own


def test_the_preview_offers_the_other_files_of_a_zip(boss, manager, client_for):
    files = {f"{n}.png": picture((n, 0, 0)) for n in range(3)} | {"a.txt": "one", "b.md": "two"}
    pages, pool = client_for(manager), boss.upload("mixed.zip", zipped(files))
    page = BeautifulSoup(pages.get(f"/new/preview?pool={pool}").text, "html.parser")
    assert page.select_one("select[name=kind] [value=document]")
    chosen = pages.post(
        page.select_one("#draft")["action"], data={"pool": pool, "kind": "document"}
    )
    assert "documents" in BeautifulSoup(chosen.text, "html.parser").select_one(".stats").text
    seen = boss("POST /previews", {"pool": pool, "reading": {"kind": "document"}})
    assert (seen["kind"], seen["rows"]) == ("document", 2)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["document", "sound"])
def test_a_batch_of_files_is_sealed_with_tags_and_several_questions(
    kind, boss, site, manager, make_annotator, client_for
):
    def upload(numbers):
        return {"pool": boss.upload(*SAMPLES[kind](numbers))}

    def said(id_):
        return {"label": class_of(id_), "traits": ["x", "y"] if class_of(id_) == "a" else []}

    chosen = {"budget": 100, "target_accuracy": 0.7, "show_ids": True}
    boss("POST /projects", {"name": "disc", "classes": CLASSES} | chosen | upload(range(16)), 202)
    drain(site)
    traits = {"name": "traits", "classes": ["x", "y"], "multilabel": True}
    boss(f"POST {PROJECT}/questions", traits, 201)
    added = boss.finish(f"POST {PROJECT}/items", upload(range(16, 32)) | {"batch": "w1"})
    assert added["result"]["added"] == 16
    work(site)
    while queries := boss(f"POST {PROJECT}/answers", {"hold": 8})["queries"]:
        assert all(boss.client.get(one).data for one in queries[0]["item"]["media"].values())
        given = [{"query": one["id"], "labels": said(one["item"]["id"])} for one in queries]
        boss(f"POST {PROJECT}/answers", {"answers": given, "hold": 0})
        work(site)
    work(site)
    report = boss(f"GET {PROJECT}/batches/w1")
    assert report["state"] == "sealed"
    assert [one["guarantee"]["holds"] for one in report["verdicts"]] == [True, True]
    query = {"batch": "w1", "format": "jsonl"}
    lines = boss.send("GET", f"{PROJECT}/exports/labels", query_string=query).text.splitlines()
    rows = list(map(json.loads, lines))
    assert len(rows) == 16
    assert all(said(row["id"]).items() <= row.items() for row in rows)

    drain(site)  # The report waits for the diagrams.
    pages = client_for(manager)
    for path in (
        "/batches/w1",
        *(f"/questions/2/{own}" for own in ("items", "items/20", "report")),
    ):
        assert pages.get(PROJECT + path, follow_redirects=True).status_code == 200, path
    boss.finish(f"POST {PROJECT}/items", upload(range(32, 40)) | {"batch": "w2"})
    work(site)
    desk = client_for(make_annotator("ann", "disc"))
    page = BeautifulSoup(desk.get(f"{PROJECT}/label").text, "html.parser")
    assert shows_items(desk, page.select_one("#stage")) and "traits" in page.text.lower()
