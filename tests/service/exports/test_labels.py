import csv
import io

import pytest

from labeler.pools.export import FORMATS
from labeler.pools.formats import table_export
from labeler.pools.options import ReadOptions
from labeler.service.dispatch import create_project, drain, run_now
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.projects import exports
from labeler.service.projects.settings import ProjectSettings
from labeler.store import item_blocks

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def exported(site, manager, name, content="labels", format="csv"):
    return b"".join(exports.export(site, manager, name, content, format).chunks)


def cells(content):
    return list(csv.reader(io.StringIO(content.decode())))


@pytest.fixture
def create(site, manager, tmp_path):
    def create(name, content, **options):
        (path := tmp_path / f"{name}.csv").write_bytes(content)
        request = Request("import", ReadOptions(**options))
        create_project(site, manager, name, ProjectSettings("ab", 3), request, {"pool": path})
        return path

    return create


@pytest.mark.parametrize(
    ("pool", "own"),
    [
        ("x,id\n1,007\n5,b\n", ["x"]),
        ("x,ID\n1,0\n5,1\n", ["x"]),
        ("x,Ticket ID\n1,007\n5,b\n", ["x", "Ticket ID"]),
        ("x,id\n1,a\n5,a\n", ["x", "pool_id"]),  # They are not its ids.
        ("x,id,pool_id\n1,007,p\n5,b,q\n", ["x", "pool_pool_id"]),
    ],
)
def test_an_export_has_the_id_once_and_reads_back(site, manager, create, pool, own):
    create("first", pool.encode())
    first = exported(site, manager, "first")
    assert cells(first)[0] == ["id", "label", "source", *own, "confidence"]
    path = create("second", first)
    assert exported(site, manager, "second") == first
    for name in ("first", "second"):
        run_now(site, manager, name, Request("add-items"), {"pool": path})
        assert exported(site, manager, name) == first


def test_an_export_that_repeats_the_id_still_imports(site, manager, create):
    create("old", b"id,label,source,x,pool_id,confidence\n007,a,answered,1,007,1.0\nb,,,5,b,\n")
    header, *rows = cells(exported(site, manager, "old", "decided"))
    assert (header[3:], rows[0][:4]) == (["x", "confidence"], ["007", "a", "imported", "1"])


def test_ids_that_count_from_zero_stay_ids_if_their_column_is_named(
    site, manager, create, tmp_path
):
    create("p", b"id,label,source,x,confidence\n0,,,1,\n1,,,5,\n", id_column="id")
    (more := tmp_path / "more.csv").write_text("id,x\n9,3\n")
    run_now(site, manager, "p", Request("add-items"), {"pool": more})
    assert [row[0] for row in cells(exported(site, manager, "p"))[1:]] == ["0", "1", "9"]


def test_an_export_is_the_same_in_batches_of_any_size(site, manager, make_project, monkeypatch):
    monkeypatch.setattr(item_blocks, "BLOCK_BYTES", 200)
    truth = make_project(strategy="passive", test_items=5)
    answers.skip(site, manager, asking.ask(site, manager, "disc").question.id)
    for _ in range(20):
        question = asking.ask(site, manager, "disc").question
        answers.answer(site, manager, question.id, truth[question.item.id])
    drain(site)

    def every():
        each = [(c, f) for c in ("labels", "decided") for f in FORMATS if f != "parquet"]
        return [exported(site, manager, "disc", *one) for one in each]

    whole = every()
    monkeypatch.setattr(item_blocks, "BYTES_AT_ONCE", 500)
    assert len(list(exports.export(site, manager, "disc").chunks)) > 5
    assert every() == whole and {"answered", "inferred"} <= {row[2] for row in cells(whole[0])}
    monkeypatch.setattr(table_export, "_BYTES_AT_ONCE", 300)
    kinds = exports.export(site, manager, "disc").columns
    kept = table_export.jsonl_batches(io.BytesIO(whole[2]), kinds, has_decoded=False)
    assert b"".join(table_export.write_batches("csv", [*kinds], kept)) == whole[0]
