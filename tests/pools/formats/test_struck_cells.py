"""A label that a workbook strikes through is not imported. Its item is."""

import io
import struct
from pathlib import Path

import openpyxl
from openpyxl.styles import Font

from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from tests.pools.files import CLASSES, IDS, LABELS, TEXTS, by_row, noted, picture, workbook, zipped
from tests.pools.formats.test_binary_workbooks import record, xlsb

ROWS = [list(row) for row in zip(IDS, TEXTS, LABELS, strict=True)]


def striking(content, *places):
    """Each place is a sheet's name and a cell's."""
    book = openpyxl.load_workbook(io.BytesIO(content))
    for sheet, cell in places:
        book[sheet][cell].font = Font(strike=True)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_in_the_sheets_of_a_pool_and_of_a_labels_file(read, save):
    header = ["id", "text", "label"]
    first = [[], *([None, *row] for row in [header, *ROWS[:2], [], *ROWS[2:6]])]
    content = workbook(may=first, june=[header, *ROWS[6:]])
    content = striking(content, ("may", "D6"), ("may", "C3"), ("june", "C1"), ("june", "C3"))
    standing = {row: label for row, label in enumerate(LABELS) if row not in (2, 7)}
    pool = read(content, "a.xlsx", label_column="label")
    assert (pool.ids, pool.labels) == (IDS, [standing.get(row) for row in range(12)])
    assert noted(pool, "Left out 2 struck-through labels in column 'label'.")
    path, options = save(content, "a.xlsx"), ReadOptions(classes=CLASSES)
    assert by_row(read_labels(path, KnownItems.of_pool(pool), options)) == standing


def test_in_the_table_of_a_folder(read):
    table = workbook(a=[["file", "label"], ["2.png", "cat"], ["1.png", "dog"], ["0.png", "cat"]])
    files = {f"{n}.png": picture((n, 0, 0)) for n in range(4)}
    content = zipped(files | {"about.xlsx": striking(table, ("a", "B4"))})
    assert read(content, "a.zip", label_column="label").labels == [None, "dog", "cat", None]


def test_in_a_column_for_each_tag(read):
    rows = [["text", "a", "b"], *([text, 1, at % 2] for at, text in enumerate(TEXTS[:4]))]
    content = striking(workbook(a=rows), ("a", "C3"))
    pool = read(content, "a.xlsx", multilabel=True, label_column="a,b")
    assert pool.labels == ["a", None, "a", "a|b"]


def test_in_an_xls_file(read):
    """Written by xlwt, from B2 on: the second item's label is struck through."""
    content = Path(__file__).with_name("struck.xls").read_bytes()
    assert read(content, label_column="label").labels == ["yes", None, "no"]


def test_in_an_xlsb_file(read):
    """Its only cell with the second style is the last `x`."""
    fonts = [record(43, struct.pack("<2H", 220, flags)) for flags in (2, 8)]
    styles = [record(47, struct.pack("<3H10x", 0, 0, font)) for font in (0, 1)]
    content = xlsb(True, [*fonts, record(617, struct.pack("<I", 2)), *styles])
    assert read(content, "staff", sheet="first", label_column="x").labels == ["1.5", "3.5", None]


def test_in_an_ods_file_by_the_cells_style_or_its_columns(read):
    def cell(text, style=None):
        styled = f' table:style-name="{style}"' if style else ""
        return (
            f'<table:table-cell office:value-type="string"{styled}>'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    styles = "".join(
        f'<style:style style:name="{line}">'
        f'<style:text-properties style:text-line-through-style="{line}"/></style:style>'
        for line in ("solid", "none")
    )
    labels = [cell("label", "none"), cell("a", "none"), cell("b", "solid"), cell("a")]
    rows = zip(["text", *TEXTS], [*labels, cell("b", "Default")], strict=False)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    content = (
        f'<office:document-content {spaces}>{styles}<table:table table:name="a">'
        '<table:table-column/><table:table-column table:default-cell-style-name="solid"/>'
        + "".join(f"<table:table-row>{cell(text)}{own}</table:table-row>" for text, own in rows)
        + "</table:table></office:document-content>"
    )
    entries = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    pool = read(zipped(entries | {"META-INF/manifest.xml": "<a/>"}), "a.ods", label_column="label")
    assert pool.labels == ["a", None, None, "b"]
