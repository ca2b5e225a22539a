import io
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.options import ReadOptions
from tests.pools.files import (
    PEOPLE,
    delimited,
    json_lines,
    noted,
    npz,
    parquet,
    picture,
    workbook,
    zipped,
)

TABLES = {
    "pool.csv": delimited(PEOPLE),
    "pool.jsonl": json_lines(PEOPLE),
    "pool.xlsx": workbook(data=PEOPLE),
    "pool.parquet": parquet(**{name: cells for name, *cells in zip(*PEOPLE, strict=True)}),
}
PICTURES = {"1.png": picture("red"), "2.png": picture("blue")}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(
    ("limit", "size", "unit"),
    [
        ("MAX_ROWS", 6, "rows"),
        ("MAX_COLUMNS", 6, "columns"),
        ("MAX_CELLS", 36, "cells"),
        ("MAX_CELL_CHARACTERS", 19, "characters"),
        ("MAX_ID_CHARACTERS", 3, "characters"),
    ],
)
def test_a_table_may_reach_a_limit_but_not_pass_it(read, monkeypatch, name, limit, size, unit):
    monkeypatch.setattr(limits, limit, size)
    assert len(read(TABLES[name], name)) == 6
    monkeypatch.setattr(limits, limit, size - 1)
    with pytest.raises(InputError, match=f"limit of {size - 1} {unit}"):
        read(TABLES[name], name)


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_TABLE_BYTES", 100, TABLES["pool.csv"]),
        ("MAX_LOADED_BYTES", 9000, workbook(data=[["x"], *[[1]] * 500])),
        ("MAX_TABLE_BYTES", 20_000, parquet(text=["one long cell " * 20] * 200)),
        ("MAX_ZIP_ENTRIES", 1, zipped(PICTURES)),
        ("MAX_UNPACKED_BYTES", 9000, zipped(PICTURES | {"zeros": bytes(9000)})),
        ("MAX_ARRAY_VALUES", 5, npz(X=np.ones((3, 2)))),
    ],
    ids=["text", "workbook", "parquet of repeats", "entries", "unpacked", "array"],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, limit, value, content):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"limit of {value:,}"):
        read(content)


def test_one_far_cell_in_a_workbook_is_refused_before_it_is_loaded(read):
    with pytest.raises(InputError, match="limit of"):
        read(workbook(data=[["x"], [1], *[[]] * 40_000, {"XFD": 1}]), "pool.xlsx")


def test_a_workbook_s_shared_text_counts_once_for_each_cell(read, monkeypatch):
    def repeating(times):
        with zipfile.ZipFile(io.BytesIO(workbook(data=[["x"]]))) as book:
            parts = {name: book.read(name) for name in book.namelist()}
        parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'word ' * 2000}</t></si></sst>"
        rows = (f'<row><c><v>{n}.5</v></c><c t="s"><v>0</v></c></row>' for n in range(times))
        sheet = f"<worksheet><sheetData>{''.join(rows)}</sheetData></worksheet>"
        return zipped(parts | {"xl/worksheets/sheet1.xml": sheet})

    monkeypatch.setattr(limits, "MAX_LOADED_BYTES", 500_000)
    assert len(read(repeating(40), "pool.xlsx")) == 40
    with pytest.raises(InputError, match="limit of 500,000 bytes"):
        read(repeating(60), "pool.xlsx")


def test_a_picture_with_too_many_pixels_is_listed_without_being_decoded(read):
    small = PICTURES["1.png"]
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + small[24:29]
    huge = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    pool = read(zipped(PICTURES | {"huge.png": huge}), "photos.zip")
    assert len(pool) == 2
    assert noted(pool, "limit of 120,000,000 pixels): 'huge.png'")


def test_the_docs_state_every_limit():
    docs = (Path(__file__).parents[2] / "docs" / "reference/limits.md").read_text(encoding="utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            assert any(
                f in docs for f in (f"{value:,}", f"{value / 2**30:g} GB", f"{value >> 20} MB")
            )


def test_a_row_number_of_endless_digits_is_refused():
    with pytest.raises(InputError, match="a row number from 1"):
        ReadOptions(header="9" * 5000)
