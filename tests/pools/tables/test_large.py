"""Tables that are read in many parts, and kept on disk."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

from labeler.errors import DiskFullError, InputError
from labeler.pools.formats import arrow, files
from labeler.pools.ids import Ids
from labeler.pools.labels.known_items import match_names
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_items
from labeler.pools.tables import cells
from labeler.progress import silent
from tests.pools.files import delimited, json_lines, parquet

ROWS = [["id", "x", "y"], *([f"r{n}", f"{n * 7 % 31}.5", str(n * n % 17)] for n in range(1500))]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(cells, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(cells, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(cells, "_ROWS_AT_ONCE", 100)
    monkeypatch.setattr(files, "CHARACTERS_AT_ONCE", 3000)
    monkeypatch.setattr(arrow, "_BYTES_AT_ONCE", 3000)


@pytest.fixture
def items_in(save):
    return lambda content, name="pool.csv": read_items(save(content, name), ReadOptions(), silent)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pool.csv", lambda: delimited([["Survey"], *ROWS[:900], ROWS[0], *ROWS[900:]])),
        ("pool.jsonl", lambda: json_lines(ROWS)),
        ("pool.parquet", lambda: parquet(**{n: own for n, *own in zip(*ROWS, strict=True)})),
    ],
)
def test_cells_come_back_from_disk_as_typed(items_in, name, content):
    items, ids = items_in(content(), name)
    assert not items.table.columns[0].chunk(0).buffers()[2].is_mutable
    assert [items.table.cells(at) for at in range(3)] == list(
        map(list, zip(*ROWS[1:], strict=True))
    )
    assert ids == [row[0] for row in ROWS[1:]]


@pytest.mark.parametrize(
    ("row", "refusal"),
    [
        (["r3", "1", "1"], "line 1235: the id 'r3' in column 'id' is a duplicate of line 5"),
        (["new", "n/k", "1"], "line 1235: 'n/k' in column 'x' is not a number"),
        (["new", "1,5", "1"], "line 1235: '1,5' in column 'x' has another decimal mark"),
        (["new", "1", "2", "3"], "line 1235 has 4 cells where 3 are expected"),
        (["new", "1"], "line 1235 has 2 cells for 3 columns"),
    ],
)
def test_one_faulty_row_among_many_is_refused_before_anything_is_measured(save, row, refusal):
    path = save(delimited([*ROWS[:1234], row, *ROWS[1234:]]))
    with pytest.raises(InputError, match=refusal):
        read_items(path, ReadOptions(id_column="id"), silent)


@pytest.mark.parametrize("mark", ".,")
def test_gaps_and_padding_in_late_parts_leave_the_numbers_as_they_are(items_in, mark):
    typed = [f"{n}{mark}25" for n in range(700)] + ["", " NA", f" 3{mark}5 ", f"-1{mark}5E2"]
    items, _ = items_in("x;y\n" + "".join(f"{cell};{n % 7}\n" for n, cell in enumerate(typed)))
    expected = [*(np.arange(700) + 0.25), np.nan, np.nan, 3.5, -150]
    np.testing.assert_array_equal(items.table.numbers(0), expected)


def test_some_rows_keep_the_decimal_mark_that_only_others_show(items_in):
    items, _ = items_in("x;y\n1,234;1\n2,5;5\n3,456;2\n")
    some = items.take(np.array([0, 2])).table
    assert some.numbers(0).tolist() == [1.234, 3.456]
    assert some.place(1) == "pool.csv, line 4"


@pytest.mark.parametrize("rows", [[], [7], [9, 0, 9, 450], range(5, 400), [*range(300), 499]])
def test_any_rows_are_taken_across_chunks(rows):
    column = pa.chunked_array([list(map(str, range(at, at + 50))) for at in range(0, 500, 50)])
    assert cells.take(column, np.array(rows, int)).to_pylist() == list(map(str, rows))


def test_a_full_disk_is_named_before_the_file_is_read(items_in, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(9, 9, 20_000))
    monkeypatch.setattr(files, "find_encoding", None)
    with pytest.raises(DiskFullError, match="TMPDIR"):
        items_in(delimited(ROWS))


def test_plain_names_and_others_still_meet_in_every_spelling():
    ids = ["A1", "17", "cats/Tom.png", "b2", "B2", "0a1b2c3d-rex", "kept"]
    names = ["a1", "17.0", "tom", " b2", "REX.jpg", "kept", "KEPT", "stranger"]
    assert match_names(Ids(names), Ids(ids)).tolist() == [0, 1, 2, 3, -1, 6, -1, -1]
