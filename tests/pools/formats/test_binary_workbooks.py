"""Hidden columns in Excel's two binary formats. Each file's second sheet hides `pay`."""

import struct
from pathlib import Path

import pytest

from tests.pools.files import roles, rows_of, zipped

ROWS = [("x", "pay", "y"), ("1.5", "7", "2.5"), ("3.5", "9", "0.5")]
# Written by xlwt: ROWS from column B on, in the sheets `first` and `staff`.
XLS = Path(__file__).with_name("hidden_column.xls").read_bytes()


def record(kind, data=b""):
    assert len(data) < 128
    return (
        bytes([kind] if kind < 128 else [kind & 0x7F | 0x80, kind >> 7]) + bytes([len(data)]) + data
    )


def text(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def xlsb_sheet(hidden, coded=False):
    parts = [record(129), record(148, struct.pack("<4I", 0, 2 + coded, 1, 3)), record(390)]
    parts += [record(60, struct.pack("<4IH", at, at, 2560, 0, 2 | (at == hidden))) for at in (1, 2)]
    parts += [record(391), record(145)]
    for row, cells in enumerate(ROWS):
        parts.append(record(0, struct.pack("<I13x", row)))
        parts += [record(6, struct.pack("<2I", at, 0) + text(c)) for at, c in enumerate(cells, 1)]
    parts += [record(0, struct.pack("<I13x", 3))] * coded
    parts += [record(5, struct.pack("<2Id", at, at == 1, 7)) for at in (1, 2, 3) if coded]
    return b"".join([*parts, record(146), record(130)])


def xlsb(coded=False, other_styles=None):
    sheets = {"first": xlsb_sheet(None, coded), "staff": xlsb_sheet(2)}
    listed = (record(156, struct.pack("<2I", 0, 1) + text(f"r{n}") + text(n)) for n in sheets)
    links = "".join(f'<Relationship Id="r{n}" Target="worksheets/{n}.bin"/>' for n in sheets)
    styles = [record(615, struct.pack("<I", 1)), record(44, struct.pack("<H", 164) + text("000"))]
    styles += [record(616), record(47, bytes(16)), record(617, struct.pack("<I", 2))]
    styles += [record(47, struct.pack("<2H12x", 0, number_format)) for number_format in (0, 164)]
    return zipped(
        {
            "xl/styles.bin": b"".join([*(other_styles or styles), record(618)]),
            "xl/workbook.bin": b"".join(
                [record(131), *listed, record(144), record(157), record(132)]
            ),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{links}</Relationships>",
            **{f"xl/worksheets/{name}.bin": content for name, content in sheets.items()},
        }
    )


@pytest.mark.parametrize(
    "content",
    [XLS, XLS + zipped({"theme.xml": "<a/>"}).ljust(512, b"\0"), xlsb()],
    ids=["xls", "themed xls", "xlsb"],
)
@pytest.mark.parametrize(("sheet", "role"), [("first", "number"), ("staff", "ignored")])
def test_a_hidden_column_stays_hidden(read, content, sheet, role):
    pool = read(content, "staff", sheet=sheet)
    assert roles(pool) == {"x": "number", "pay": role, "y": "number"}
    assert list(map(tuple, rows_of(pool))) == ROWS[1:]


def test_a_code_in_an_xlsb_file_keeps_its_zeros(read):
    assert rows_of(read(xlsb(coded=True), "staff", sheet="first"))[-1] == ["007", "7", "7"]
