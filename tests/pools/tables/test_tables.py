"""One pool, saved in the ordinary ways."""

import csv
import io
import json
from datetime import date

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labeler.errors import InputError
from labeler.pools.formats.files import find_encoding
from tests.pools.files import (
    PEOPLE,
    delimited,
    json_lines,
    noted,
    parquet,
    roles,
    rows_of,
    workbook,
    zipped,
)

HEADER, *ROWS = PEOPLE
CLEAN = delimited(PEOPLE)
TYPED = [HEADER, *([row[0], float(row[1]), float(row[2]), *row[3:]] for row in ROWS)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
TITLE = [["Customers, spring"], []]
TOTALS = ["Total", "358.5", "24631.5", "", "", ""]

SAVED = {
    "clean.csv": CLEAN,
    "windows.csv": delimited(PEOPLE, lineterminator="\r\n"),
    "old mac.csv": delimited(PEOPLE, lineterminator="\r"),
    "semicolons.csv": delimited(PEOPLE, delimiter=";"),
    "tabs.tsv": delimited(PEOPLE, delimiter="\t"),
    "pipes.txt": delimited(PEOPLE, delimiter="|"),
    "quoted.csv": delimited(PEOPLE, quoting=csv.QUOTE_ALL),
    "declared.csv": "sep=;\n" + delimited(PEOPLE, delimiter=";"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.txt": delimited(PEOPLE, delimiter="\t").encode("utf-16"),
    "utf16be.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf16 unmarked.csv": CLEAN.encode("utf-16-le"),
    "cp1252.csv": CLEAN.encode("cp1252"),
    "title.csv": delimited(TITLE + PEOPLE),
    "padded title.csv": delimited([["Customers", "", "", "", "", ""], *PEOPLE]),
    "units.csv": delimited([HEADER, ["", "kg", "EUR", "", "", ""], *ROWS]),
    "empty rows.csv": delimited([[], *PEOPLE[:3], [], [""] * 6, ["  "], *PEOPLE[3:], [], []]),
    "empty column.csv": delimited([*row, ""] for row in PEOPLE),
    "totals.csv": delimited([*PEOPLE, TOTALS]),
    "joined.csv": delimited([*PEOPLE[:4], HEADER, *PEOPLE[4:]]),
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "zipped.zip": zipped({"data/pool.csv": CLEAN}),
    "book.xlsx": workbook(data=TYPED),
    "title.xlsx": workbook(data=[[], *TITLE, *([None, *row] for row in TYPED)]),
    "cover.xlsx": workbook(cover=[["Read me"]], data=TYPED),
    "really a workbook.csv": workbook(data=TYPED),
    "lines.jsonl": json_lines(PEOPLE),
    "windows.jsonl": json_lines(PEOPLE).replace("\n", "\r\n\r\n").encode("utf-16"),
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"data": RECORDS}, indent=1),
    "joined.jsonl": json_lines(PEOPLE[:4]) + json_lines([[*map(str.upper, HEADER)], *PEOPLE[4:]]),
    "bom.txt": json_lines(PEOPLE).encode("utf-8-sig"),
    "table.parquet": parquet(**{name: cells for name, *cells in zip(*TYPED, strict=True)}),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("stated", [{}, {"id_column": "ID", "label_column": " Label"}])
def test_every_way_of_saving_gives_the_same_pool(read, name, stated):
    pool = read(SAVED[name], name, classes=("yes", "no"), roles={"note": "shown"}, **stated)
    assert [column.name for column in pool.columns] == HEADER
    assert rows_of(pool) == ROWS
    assert pool.ids == [row[0] for row in ROWS]
    numbers = np.array([row[1:3] for row in TYPED[1:]])
    cities = [[row[3] == "Oslo", row[3] == "Zürich"] for row in ROWS]
    standardized = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    np.testing.assert_allclose(pool.features, np.hstack([standardized, cities]))


@pytest.mark.parametrize("name", ["title.csv", "totals.csv", "joined.csv", "units.csv"])
def test_rows_that_are_left_out_are_reported(read, name):
    assert noted(read(SAVED[name]), "Left out")


@pytest.mark.parametrize("last", [["Total Recall", "1.5", ""], ["the last\nof the texts", "", ""]])
def test_a_last_item_with_gaps_is_no_footer(read, last):
    rows = [["title", "x", "tag"], *([f"film\nnumber {n}", f"{n}.25", "a"] for n in range(8)), last]
    assert rows_of(read(delimited(rows))) == rows[1:]


@pytest.mark.parametrize(("separator", "inner"), [",;", ";,", ",|", ",\t"])
def test_a_separator_inside_every_quoted_cell_does_not_count(read, separator, inner):
    rows = [["x", f'a"{inner} b'], *([str(n), f'say "{n}"{inner} stop'] for n in range(4))]
    assert rows_of(read(delimited(rows, delimiter=separator))) == rows[1:]


def test_a_lone_column_keeps_its_decimal_commas(read):
    assert read("x\n1,5\n-2,25\n3,5\n", standardize=False).features.T.tolist() == [
        [1.5, -2.25, 3.5]
    ]


def test_a_table_with_the_column_names_of_an_export_keeps_them_all(read):
    pool = read("id,label,source,confidence\na,x,web,0.5\nb,y,mail,0.7\nc,x,web,0.9\n")
    assert (list(roles(pool)), pool.labels) == (["id", "label", "source", "confidence"], None)


def test_without_a_header_columns_go_by_position(read):
    pool = read(delimited(ROWS), id_column="1", label_column="6")
    assert rows_of(pool) == ROWS
    assert pool.labels == [row[5] for row in ROWS]


def test_a_header_of_years_is_no_item(read):
    pool = read("name,2023,2024\nx,1.5,2.5\ny,0.5,1.25\nz,3.5,4\n")
    assert (list(roles(pool)), len(pool)) == (["name", "2023", "2024"], 3)


def test_the_header_can_be_stated(read):
    assert len(read("1,2\n3,4\n5,6\n", header=1)) == 2
    assert len(read("a,b\na,c\nd,b\n", header="none")) == 3


def test_numbers_between_spaces_are_a_table(read):
    pool = read("  1.5   2\n-3     4.5\n", "points.txt", standardize=False)
    assert pool.features.tolist() == [[1.5, 2], [-3, 4.5]]


def test_a_column_of_sentences_is_not_split_at_its_commas(read):
    texts = ["well, that was it", "nothing to add here", "yes, no, maybe so", "see you on Monday"]
    pool = read("text\n" + "\n".join(texts))
    assert (pool.kind, rows_of(pool)) == ("text", [[text] for text in texts])


def test_stray_quotes_in_a_tsv_lose_no_row(read):
    texts = ['"he said hello', "a plain line here", 'and then goodbye"', "the very last one"]
    pool = read("".join(f"ham\t{text}\n" for text in texts), label_column="1")
    assert [row[1] for row in rows_of(pool)] == texts


@pytest.mark.parametrize("above", ["", "# measured in May\n"])
def test_numpy_s_header_names_the_columns_between_spaces(read, above):
    pool = read(above + "# x y label\n1.5 2.5 0\n3.5 4.5 1\n0.5 6.5 1\n", label_column="label")
    assert (list(roles(pool)), pool.labels) == (["x", "y", "label"], ["0", "1", "1"])


def test_repeated_names_are_told_apart(read):
    assert list(roles(read("x,x,x\n1,2,3\n4,6,5\n"))) == ["x", "x (2)", "x (3)"]


def test_a_workbook_gives_dates_and_whole_numbers_as_shown(read):
    rows = [["n", "day", "ok"], [1, date(2024, 1, 31), True], [2.5, date(2024, 2, 1), False]]
    pool = read(workbook(data=rows), "pool.xlsx")
    assert rows_of(pool) == [["1", "2024-01-31", "TRUE"], ["2.5", "2024-02-01", "FALSE"]]


def test_a_date_that_no_calendar_holds_is_refused(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["A2"] = "day", -1e20
    book.active["A2"].number_format = "yyyy-mm-dd"
    book.save(file)
    with pytest.raises(InputError, match="shown as a date"):
        read(file.getvalue(), "pool.xlsx")


def test_a_sheet_can_be_chosen(read):
    book = workbook(small=[["x"], [1], [2]], large=TYPED)
    assert noted(read(book), "Read the sheet 'large'")
    assert len(read(book, sheet="Small")) == 2


def test_json_keeps_numbers_as_typed_and_flattens_objects(read):
    pool = read('{"a": 1.50, "b": {"c": 12345678901234567890}}\n{"b": {"c": null}, "a": 2}\n')
    assert list(roles(pool)) == ["a", "b.c"]
    assert rows_of(pool) == [["1.50", "12345678901234567890"], ["2", ""]]


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"é°µ€£½×—ßÆ−℃✅→С晃\u200b", "1,2\n", "a"]), min_size=1))
def test_signs_and_accents_survive_each_encoding(tmp_path_factory, signs):
    path = tmp_path_factory.getbasetemp() / "signs.csv"
    for encoding in ("utf-8", "utf-16"):
        raw = " ".join(signs).encode(encoding, "replace")
        path.write_bytes(raw)
        assert raw.decode(find_encoding(path)) == raw.decode(encoding)


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Przesyłka dotarła zbyt późno", "Świetna jakość, dziękuję"]),
        ("cp1250", ["Příliš dlouhé čekání na zboží", "Děkuji, všechno v pořádku"]),
        ("cp1251", ["Посылка пришла слишком поздно", "Хорошее качество, спасибо"]),
        ("cp1252", ["Le café était très bon – merci", "Größe passt, “schön” für 5 €"]),
        ("gbk", ["包裹到得太晚了", "质量很好谢谢你们"]),
        ("cp932", ["荷物が届くのが遅かったです", "とても良い品質でした"]),
        ("utf-8", ["\x1b[31mrouge foncé\x1b[0m", "a plain line of the log"]),
    ],
)
def test_text_is_read_as_typed_in_each_encoding(read, encoding, texts):
    pool = read(delimited([["text"], *([text] for text in texts)]).encode(encoding))
    assert [row[0] for row in rows_of(pool)] == texts


def test_one_accented_line_among_many_plain_ones_is_read_as_typed(read):
    texts = [f"order {number} came on time" for number in range(5000)]
    texts[3000] = "Przesyłka dotarła zbyt późno, ale jakość jest świetna"
    pool = read(delimited([["text"], *([text] for text in texts)]).encode("cp1250"))
    assert [row[0] for row in rows_of(pool)] == texts


def test_another_encoding_can_be_named(read):
    pool = read("x,city\n1,Київ\n2,Львів\n".encode("cp1251"), encoding="cp1251")
    assert rows_of(pool) == [["1", "Київ"], ["2", "Львів"]]


REFUSED = {
    "pool.csv is empty": ("\n\n", {}),
    "header but no rows": ("x,y\n", {}),
    "only one row": ("x,y\n1,2\n", {}),
    "no column 'kind'. Its columns are 'id', 'weight'": (CLEAN, {"label_column": "kind"}),
    "position from 1 to 2": ("1,2\n3,4\n", {"label_column": "3"}),
    "both the id and the label": (CLEAN, {"id_column": "id", "label_column": "1"}),
    "line 3: 'inf' in column 'y' is infinite": ("x,y\n1,2\n3,inf\n5,6\n", {}),
    "line 4: '7O' in column 'weight' is not a number": (
        CLEAN.replace(",70,", ",7O,"),
        {"ignore_columns": ("note",)},
    ),
    "row 6: 'oops'": (workbook(s=[[], [], ["x"], [1.5], [2.5], ["oops"], [3.5]]), {}),
    "'30.704' in column 'x' can be read two ways": ("x\n30.704\n54.599\n35225\n39788\n", {}),
    "line 3 has 3 cells where 2 are expected": ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", {}),
    "line 3 has 2 cells for 3 columns": ("x,y,z\n1,2,3\n4,5\n6,7,8\n", {}),
    "line 3: a quote opens a cell": ('x,t\n1,a\n2,"b, c\n3,d\n4,e\n', {}),
    "line 3: the id '007' in column 'id' is a duplicate": (
        CLEAN.replace("008", "007"),
        {"id_column": "id"},
    ),
    "line 3 has no id": (CLEAN.replace("008", " "), {"id_column": "id"}),
    "no column of numbers, categories or text": ("id,x\na,\nb,\n", {}),
    "line 2, is not valid JSON": ('{"x": 1}\n{"x": 2\n', {}),
    "differ only in letter case": ('{"x": 1}\n{"X": 2}\n{"x": 3, "X": 4}\n', {}),
    "as embeddings too": ('{"v": [1, 2]}\n{"v": [3, 4]}\n', {}),
    "nested too deeply": ('{"x": ' + "[" * 100_000, {}),
    "no sheet 'other'. Its sheets are 'data'": (SAVED["book.xlsx"], {"sheet": "other"}),
    "damaged or incomplete": (SAVED["book.xlsx"][:-200], {}),
    "cannot be read as Parquet": (SAVED["table.parquet"][:-20], {}),
    "no encoding called 'klingon'": (CLEAN, {"encoding": "klingon"}),
    "not in the encoding ascii": (CLEAN, {"encoding": "ascii"}),
    "binary data": (bytes(range(9)) * 20, {}),
    "a web page": ("<html><script>alert(1)</script></html>", {}),
    "a PDF": ("%PDF-1.7", {}),
    "a pickle": (b"\x80\x04\x95", {}),
    "nothing in line 40": (CLEAN, {"header": 40}),
    "model needs texts or pictures": ("x,y\n1,2\n3,4\n", {"model": "any"}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(read, cause):
    content, options = REFUSED[cause]
    with pytest.raises(InputError) as refusal:
        read(content, **options)
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("last", "is_item"),
    [
        (["Total", "", "", "30", "", ""], False),
        (["Total", "8", "", "", "", ""], False),
        (["Total", "", "", "9.25", "a", ""], True),
        (["Total", "yes", "answered", "30", "", "1"], True),
    ],
)
def test_a_total_below_an_export_is_left_out_too(read, last, is_item):
    rows = [[f"p{n}", "yes", "answered", f"{n}.25", "a", "1"] for n in range(8)]
    pool = read(delimited([["id", "label", "source", "x", "tag", "confidence"], *rows, last]))
    assert pool.ids == [row[0] for row in rows] + ["Total"] * is_item
    assert bool(noted(pool, "a total or a remark")) != is_item
