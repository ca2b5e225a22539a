"""Rows out as CSV, xlsx, JSON Lines or Parquet, a piece at a time."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from labeler.errors import InputError

Cell = str | float | int | None
Rows = Iterable[Sequence[Cell]]

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
"""Each format's media type. Its name is its extension."""
OUR_COLUMNS = ("id", "label", "source", "confidence")

GUARDED = r"'*(?:[ \n]*[=+\-@]|[\t\r])"
"""How a cell that a spreadsheet would run starts. Apostrophes count, so that guarding undoes."""

_GUARDED = re.compile(GUARDED)
_SIGNED_NUMBER = re.compile(r" *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%? *")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")
_CLASH = re.compile(rf"(pool_)*({'|'.join(OUR_COLUMNS)})", re.IGNORECASE)
_CELLS_AT_ONCE = 20_000
_SHEET_ROWS, _SHEET_CELL_CHARACTERS = 1_048_576, 32_767


def export_header(columns: Sequence[str]) -> list[str]:
    clashes = {name for name in columns if name.lower() in OUR_COLUMNS}
    # `label` becomes `pool_label`, so a `pool_label` beside it has to move on as well.
    while more := {f"pool_{name}" for name in clashes}.intersection(columns) - clashes:
        clashes |= more
    own = [f"pool_{name}" if name in clashes else name for name in columns]
    return [*OUR_COLUMNS[:3], *own, OUR_COLUMNS[3]]


def is_export(header: Sequence[str]) -> bool:
    return tuple(header[:3]) == OUR_COLUMNS[:3] and OUR_COLUMNS[3] in header


def original_name(exported: str) -> str:
    return exported.removeprefix("pool_") if _CLASH.fullmatch(exported) else exported


def check_row_count(format: str, rows: int) -> None:
    if format == "xlsx" and rows >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows. Export as CSV instead.")


def write_rows(format: str, header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    writers = {"csv": _csv, "xlsx": _xlsx, "jsonl": _jsonl, "parquet": _parquet}
    if format not in writers:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    return writers[format](header, rows)


def _batches(rows: Rows, size: int) -> Iterator[list[Sequence[Cell]]]:
    source = iter(rows)
    while batch := list(islice(source, max(size, 10))):
        yield batch


def _guard(cell: Cell) -> Cell:
    if isinstance(cell, str) and _GUARDED.match(cell) and not _SIGNED_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _csv(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    for batch in _batches(chain([header], rows), _CELLS_AT_ONCE // len(header)):
        text = io.StringIO()
        csv.writer(text).writerows(map(_guard, row) for row in batch)
        yield text.getvalue().encode()


def _jsonl(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for batch in _batches(rows, _CELLS_AT_ONCE // len(header)):
        text = "".join(encode(dict(zip(header, row, strict=True))) + "\n" for row in batch)
        # Some readers end a line at these, too.
        yield re.sub("[\x85\u2028\u2029]", lambda end: f"\\u{ord(end[0]):04x}", text).encode()


def _is_exact_number(cell: str) -> bool:
    """Whether a spreadsheet would give the number back exactly as it was typed."""
    return len(cell) <= 15 and "0.0000" not in cell and bool(_PLAIN_NUMBER.fullmatch(cell))


def _xlsx(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """A workbook is a zip that ends with its index, so it is built on disk and then sent."""
    import xlsxwriter

    names = [name in OUR_COLUMNS for name in header]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "export.xlsx")
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(path, settings) as book:
            sheet = book.add_worksheet("labels")
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            for line, row in enumerate(chain([header], rows)):
                check_row_count("xlsx", line)
                for column, cell in enumerate(row):
                    if cell is None or cell == "":
                        continue
                    if not isinstance(cell, str) or (not names[column] and _is_exact_number(cell)):
                        sheet.write_number(line, column, float(cell))
                    elif len(cell) > _SHEET_CELL_CHARACTERS:
                        raise InputError(
                            f"A cell of {row[0]!r} is longer than the {_SHEET_CELL_CHARACTERS:,} "
                            "characters that a spreadsheet holds. Export as CSV instead."
                        )
                    elif cell.startswith("<r>") and cell.endswith("</r>"):
                        # XlsxWriter would take it for its own markup, and not escape it.
                        sheet.write_rich_string(line, column, cell[0], cell[1], cell[2:])
                    else:
                        sheet.write_string(line, column, cell)
        with path.open("rb") as file:
            while piece := file.read(2**18):
                yield piece


def _parquet(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """A column's type is that of its first values; where it starts empty, it is text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    batches = _batches(rows, 25 * _CELLS_AT_ONCE // len(header))
    first = next(batches, [])
    kinds = [pa.array([row[at] for row in first]).type for at in range(len(header))]
    schema = pa.schema(
        (name, pa.float64() if name == "confidence" else pa.string() if kind == pa.null() else kind)
        for name, kind in zip(header, kinds, strict=True)
    )
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:  # It counts its own offsets.
        for batch in chain([first] if first else [], batches):
            columns = [pa.array(cells) for cells in zip(*batch, strict=True)]
            writer.write_table(pa.table(columns, names=header).cast(schema))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
