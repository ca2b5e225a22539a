"""A workbook's codes are read as they are displayed, and its quantities by their values."""

import io
from pathlib import Path

import openpyxl

from tests.pools.files import column, rows_of, zipped

SHOWN = [
    ("000", 7, "007"),
    ("000", 12345, "12345"),
    ("00000;-00000", 501, "00501"),
    ("[$-409]0000", 7, "0007"),
    (r"000\-00\-0000", 1234567, "001-23-4567"),
    ('"INV "0000', 42, "INV 0042"),
    (r"\T0", 42, "T42"),
    (r"000\.000\.000\-00", 123456789, "001.234.567-89"),
    (r"[<=99999]00000;00000\-0000", 5011234, "00501-1234"),
    (r"[<=9999999]###\-####;\(###\)\ ###\-####", 2125550123, "(212) 555-0123"),
    ("000", 7.5, "7.5"),
    ("0", 7, "7"),
    ("0.00", 7, "7"),
    ("#,##0", 12345, "12345"),
    ("0%", 1, "1"),
    ('0" kg"', 7, "7"),
    ('"$"0', 7, "7"),
    ('"CHF "0', 7, "7"),
    ("0.00E+00", 7, "7"),
    ("General", 7, "7"),
]


def test_each_format_in_an_xlsx_file(read):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["C3"], book.active["D3"] = "id", "text"
    for row, (number_format, value, _) in enumerate(SHOWN, 4):
        book.active.cell(row, 3, value).number_format = number_format
        book.active.cell(row, 4, f"the text of row {row}")
    book.save(file)
    pool = read(file.getvalue(), "pool.xlsx", header=3, text_column="text")
    assert column(pool, "id") == [shown for *_, shown in SHOWN]


def test_an_ods_file(read):
    def cell(shown, value=None):
        kind = f'"float" office:value="{value}"' if value else '"string"'
        text = f"<text:p>{shown}</text:p>"
        return f"<table:table-cell office:value-type={kind}>{text}</table:table-cell>"

    rows = [
        cell("id") + cell("x"),
        cell("007", 7) + cell("1,200", 1200),
        cell("T-08", 8) + cell("5 kg", 5),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f'<office:document-content {spaces}><table:table table:name="a">'
        '<table:table-row table:number-rows-repeated="2"><table:table-cell/></table:table-row>'
        + "".join(f"<table:table-row><table:table-cell/>{row}</table:table-row>" for row in rows)
        + "</table:table></office:document-content>"
    )
    entries = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "content.xml": content}
    pool = read(zipped(entries | {"META-INF/manifest.xml": "<a/>"}), "pool.ods")
    assert rows_of(pool) == [["007", "1200"], ["T-08", "5"]]


def test_an_xls_file(read):
    """Written by xlwt, from B2 on: the ids 7 and 12 have the format 000."""
    assert read(Path(__file__).with_name("codes.xls").read_bytes()).ids == ["007", "012"]
