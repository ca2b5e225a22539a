import csv
import io
import json
from datetime import datetime, time

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from labeler.errors import InputError
from labeler.pools.export import FORMATS, export_header
from labeler.pools.formats.table_export import write_rows
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from labeler.pools.tables.reader import read_table
from tests.pools.files import rows_of

AWKWARD = [
    *("2024-02-29", "2024-02-29 23:59:59", "2024-02-29 00:00:00", "1900-01-01", "9999-12-31"),
    *("08:15:07", "00:00:00", "24:00:00", "TRUE", "1e-05", "0.30000000000000004", "12345678901.0"),
    *("007", "NA", 'a, "b"', "=1+1", "'=1+1", "+cmd", "-5", "-", "@x", "\t=1", " =1", "'", ""),
    *(" padded ", "two\nlines", "a\r\nb", "\r", "1.50", "1e5", "12345678901234567890", "-0", "0.1"),
    *(
        "café ✅",
        "a;b|c",
        "_x0041_",
        "\x1b[0m",
        "\u2028",
        "<r>x</r>",
        "Total",
        "true",
        "# no",
        "id",
    ),
]
cells = st.sampled_from(AWKWARD) | st.text("a1 ,;\t\n\r\"'=-.é", max_size=6)
names = st.lists(
    st.sampled_from(["id", "Label", "label", "pool_label", "source", "confidence", "=a", "b;c"]),
    min_size=2,
    max_size=2,
    unique=True,
)


def written(format, header, rows):
    return b"".join(write_rows(format, header, rows))


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=25)
@given(names, st.lists(st.tuples(cells, cells), min_size=2, max_size=5))
@example(["a", "b"], list(zip(AWKWARD, reversed(AWKWARD), strict=True)))
@example(["a;b", "c"], [("1;2", "x"), ("3;4", "y")])
def test_an_export_reads_back_as_the_same_items(tmp_path_factory, format, names, pairs):
    header = ["key", "x", *names]
    rows = [[f"=0{at}", f"{at}.50", *pair] for at, pair in enumerate(pairs)]
    labels = ["+", *[None] * (len(rows) - 1)]
    exported = [
        [row[0], label or "", "answered" if label else "", *row, label and 1.0]
        for row, label in zip(rows, labels, strict=True)
    ]
    path = tmp_path_factory.getbasetemp() / f"export.{format}"
    path.write_bytes(written(format, export_header(header), exported))
    pool = read_pool(path, ReadOptions(roles={"6": "shown", "7": "shown"}))
    assert export_header([column.name for column in pool.columns]) == export_header(header)
    assert (pool.ids, rows_of(pool), pool.labels) == ([row[0] for row in rows], rows, labels)


def test_clashing_names_get_a_prefix():
    assert export_header(["x", "ID", "label", "pool_label"]) == [
        *("id", "label", "source"),
        *("x", "pool_ID", "pool_label", "pool_pool_label", "confidence"),
    ]


def test_csv_guards_formulas_but_not_numbers():
    row = ["=1+1", "+cmd", "@x", "-2+3", "\t=1", "-5", "+1.5e3", 'a, "b"']
    text = written("csv", ["=name"] * len(row), [row]).decode()
    header, found = csv.reader(io.StringIO(text))
    assert header[0] == "'=name"
    assert found == ["'=1+1", "'+cmd", "'@x", "'-2+3", "'\t=1", "-5", "+1.5e3", 'a, "b"']


def test_a_workbook_holds_no_formula_and_numbers_only_where_they_stay_as_typed():
    row = ["12", "=1+1", "{=A1}", "007", "1.50", "-2.5", "http://example.com"]
    book = openpyxl.load_workbook(io.BytesIO(written("xlsx", ["id", *"abcdef"], [row])))
    found = book.active[2]
    assert [cell.value for cell in found] == [12, *row[1:5], -2.5, row[6]]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in found)


def test_a_workbook_holds_dates_and_keeps_a_column_of_codes_as_text():
    header = ["id", "code", "day", "moment", "clock", "flag", "no day"]
    row = [
        "123456789012",
        "100",
        "2024-02-29",
        "2024-02-29 10:30:01",
        "08:15:00",
        "TRUE",
        "2023-02-29",
    ]
    book = openpyxl.load_workbook(io.BytesIO(written("xlsx", header, [row, ["2", "007"]])))
    assert [cell.value for cell in book.active[2]] == [
        *(123456789012, "100", datetime(2024, 2, 29), datetime(2024, 2, 29, 10, 30, 1)),
        *(time(8, 15), True, "2023-02-29"),
    ]
    assert book.active["A2"].number_format == "0"


@pytest.mark.parametrize("cell", ["x" * 40_000, "😀" * 20_000], ids=["letters", "emoji"])
def test_a_cell_too_long_for_a_spreadsheet_is_refused_not_cut(cell):
    with pytest.raises(InputError, match="Export as CSV"):
        written("xlsx", ["id", "text"], [["a", cell]])


def test_json_lines_and_parquet_keep_text_and_numbers_apart():
    header, rows = ["id", "confidence"], [["007", None], ["=1", 0.5]]
    records = [dict(zip(header, row, strict=True)) for row in rows]
    assert list(map(json.loads, written("jsonl", header, rows).splitlines())) == records
    assert pq.read_table(io.BytesIO(written("parquet", header, rows))).to_pylist() == records


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_the_first_piece_comes_before_all_rows_are_read(format):
    header = [f"c{at}" for at in range(100)]
    rows = iter([["x"] * 100] * 10**6)
    pieces = write_rows(format, header, rows)
    assert next(pieces)
    pieces.close()
    assert next(rows, None)


def test_csv_and_json_lines_are_as_python_writes_them():
    texts = [cell for cell in AWKWARD if not cell.lstrip("' \t").startswith((*"=+-@\r",))]
    rows = [[cell, number] for cell in (*texts, "\\\0", None) for number in (1.0, 1e-5, None)]
    header, expected = ['a "b"', "confidence"], io.StringIO()
    csv.writer(expected).writerows([header, *rows])
    assert written("csv", header, rows).decode() == expected.getvalue()
    lines = (json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) for row in rows)
    expected = "".join(f"{line}\n" for line in lines).replace("\u2028", r"\u2028")
    assert written("jsonl", header, rows).decode() == expected


def test_a_workbook_keeps_what_looks_like_its_own_escapes(tmp_path):
    row = ["_x0041_x0042_", "_x0041\r.", "img_x0041", "a&amp;<b>"]
    header, rows = export_header([*"abcd"]), [["x", "", "", *row, None]] * 2
    (path := tmp_path / "export.xlsx").write_bytes(written("xlsx", header, rows))
    table = read_table(path, ReadOptions())
    assert [table.cell(0, at) for at in range(3, 7)] == row
