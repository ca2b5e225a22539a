"""Stored items against the plain lists that they were made from."""

import csv
import random
import zlib

import numpy as np
import pyarrow as pa
import pytest
from sqlalchemy import func, select

from labeler.errors import InputError, NotFoundError
from labeler.pools.options import ReadOptions
from labeler.service.dispatch import create_project, run_now
from labeler.service.importing import storing
from labeler.service.items.browsing import Filter, list_items
from labeler.service.items.stored import column_batches
from labeler.service.items.views import find_rows
from labeler.service.jobs.work import Request
from labeler.service.projects import lifecycle
from labeler.service.projects.settings import ProjectSettings
from labeler.store import item_blocks
from labeler.store.item_blocks import Blocks, ItemColumns, blocks_of
from labeler.store.items import columns_at, id_array, ids_of, items_at
from labeler.store.models import ItemBlock, ItemKeys, Project

WORDS = ["", "007", "ab", "c", "Café", "🙂", "two\nlines", 'a "b"', "long " * 80 + "end"]
SAME_CHECKSUM = ["plumless", "buckeroo"]


def written(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "x", "one", "two"], *rows])
    return {"pool": path}


@pytest.fixture
def rows(site, manager, tmp_path, monkeypatch):
    """Those of the project `p`, which came in two imports and fill many blocks and batches."""
    monkeypatch.setattr(item_blocks, "BLOCK_BYTES", 200)
    monkeypatch.setattr(item_blocks, "BYTES_AT_ONCE", 1500)
    pick = random.Random(0)
    ids = [SAME_CHECKSUM[0], *(f"r{n}" for n in range(88)), SAME_CHECKSUM[1]]
    rows = [[id_, str(pick.random()), *pick.choices(WORDS, k=2)] for id_ in ids]
    request = Request("import", ReadOptions(roles={"one": "shown", "two": "ignored"}))
    first = written(tmp_path / "first.csv", rows[:70])
    create_project(site, manager, "p", ProjectSettings("ab", 3), request, first)
    run_now(site, manager, "p", Request("add-items"), written(tmp_path / "more.csv", rows[70:]))
    return rows


def as_rows(items):
    return [*map(list, zip(*(cells.to_pylist() for cells in items.cells), strict=True))]


def test_any_rows_and_columns_read_back_as_typed(site, rows):
    wanted = [89, 3, 3, 70, 69, 0, *range(40, 60)]
    with site.database.read() as session:
        project = session.scalars(select(Project)).one()
        assert session.scalar(select(func.count()).select_from(ItemBlock)) > 20
        assert [one.cells for one in items_at(session, project.id, wanted)] == [
            rows[at] for at in wanted
        ]
        found = columns_at(session, project.id, wanted, [3, 1])
        assert as_rows(found) == [[rows[at][3], rows[at][1]] for at in wanted]
        assert id_array(session, project).to_pylist() == [row[0] for row in rows]
        assert ids_of(session, project.id, []) == {}
        with pytest.raises(NotFoundError):
            items_at(session, project.id, [90])
    batches = list(column_batches(site, project.id, range(7, 81)))
    assert len(batches) > 3 and [row for one in batches for row in as_rows(one)] == rows[7:81]


def test_ids_are_found_even_if_they_share_a_checksum(site, rows):
    assert len({zlib.crc32(id_.encode()) for id_ in SAME_CHECKSUM}) == 1
    with site.database.read() as session:
        project = session.scalars(select(Project)).one()
        found = find_rows(session, project, ["R1", "\0", "", *(row[0] for row in rows)])
        assert found == {row[0]: at for at, row in enumerate(rows)}
        project.pool.item_count = 70  # As if the second import had not finished.
        assert find_rows(session, project, SAME_CHECKSUM) == {SAME_CHECKSUM[0]: 0}
        assert len(id_array(session, project)) == 70


@pytest.mark.parametrize("ids", [["new", "new"], ["new", "r5"]])
def test_a_repeated_id_is_not_stored(site, manager, rows, tmp_path, monkeypatch, ids):
    stage = storing.stage_items

    def with_other_ids(work, first_row, parts, *more):
        stage(work, first_row, [ItemColumns(pa.array(ids), one.cells) for one in parts], *more)

    monkeypatch.setattr(storing, "stage_items", with_other_ids)
    more = written(tmp_path / "last.csv", [["s", 2, "", ""], ["t", 3, "", ""]])
    with pytest.raises(InputError, match=f"Several items would have the id '{ids[1]}'"):
        run_now(site, manager, "p", Request("add-items"), more)
    with site.database.read() as session:
        assert session.scalar(select(func.sum(ItemBlock.rows))) == 90


def test_a_search_finds_what_one_cell_holds(site, manager, rows):
    for search, typed in {"CAFE": "Café", "two  lines": "two\nl", "r8": "r8", "abc": "abc"}.items():
        found = list_items(site, manager, "p", Filter(search), limit=100).entries
        assert {one.item.id for one in found} == {r[0] for r in rows if any(typed in c for c in r)}
    assert not list_items(site, manager, "p", Filter("ss[é]\\ " * 60)).total


def test_a_deleted_project_leaves_no_items(site, manager, rows):
    lifecycle.delete_project(site, manager, "p", "p")
    with site.database.read() as session:
        assert not any(session.scalar(select(table).limit(1)) for table in (ItemBlock, ItemKeys))


def test_only_a_block_of_one_row_is_large():
    texts = ["x" * size for size in (5, 70_000, 5, 20_000, 20_000, 5)]
    numbers = pa.chunked_array([np.arange(4), np.arange(2)])
    (items,) = ItemColumns(pa.array("abcdef"), [pa.array(texts), numbers]).slices()
    blocks = [ItemBlock(**block) for block in blocks_of(items, 10)]
    assert [(one.row, one.rows) for one in blocks] == [(10, 1), (11, 1), (12, 2), (14, 2)]
    assert Blocks(blocks).cells(np.arange(6)).to_pylist() == [*texts, *"012301"]
