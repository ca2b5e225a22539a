"""Rows out as xlsx. A cell becomes a number, date or truth value only if it reads back as typed."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import IO, Any

from labeler.errors import InputError

Row = Sequence[str | float | None]

_SHEET_ROWS = 1_048_576
_CELL_UNITS = 32_767  # of UTF-16, in which an emoji takes two
_FIRST_DAY = "1900-03-01"  # spreadsheets miscount the days before it
_GENERAL_LIMIT = 10**11  # from here a whole number would show as 1E+11
_UNDATED = datetime(2000, 1, 1)  # so that the same rows give the same bytes
_WIDE = 19  # characters; a date or number that does not fit its column shows as ####

_DIGITS = re.compile(r"[0-9]+")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")  # a spreadsheet keeps 15 digits
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]*[1-9])?(e-[0-9]+)?")
_DAY, _CLOCK = r"[0-9]{4}-[0-9]{2}-[0-9]{2}", r"[0-9]{2}:[0-9]{2}:[0-9]{2}"
_DATED = re.compile(rf"{_DAY}( (?!00:00:00){_CLOCK})?")  # midnight would read back as a day
_TIME = re.compile(_CLOCK)
_LOOKS = {int: "0", date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def check_row_count(rows: int) -> None:
    if rows >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows. Export as CSV instead.")


def write_workbook(header: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    """A workbook is a zip that ends with its index, so it is built on disk and then sent."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder, Path(folder, "rows").open("w+") as spool:
        codes = _spool(rows, spool)
        path = Path(folder, "export.xlsx")
        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(path, settings) as book:
            book.set_properties({"created": _UNDATED})
            sheet = book.add_worksheet("labels")
            sheet.freeze_panes(1, 0)
            sheet.set_row(0, None, book.add_format({"bold": True}))
            looks = {kind: book.add_format({"num_format": look}) for kind, look in _LOOKS.items()}
            for column, name in enumerate(header):
                _write_text(sheet, 0, column, name)
            for line, row in enumerate(map(json.loads, spool), 1):
                for column, cell in enumerate(row):
                    if cell is not None and cell != "":
                        as_it_is = column in codes or not isinstance(cell, str)
                        _write(sheet, line, column, cell if as_it_is else _value(cell), looks)
        with path.open("rb") as file:
            while piece := file.read(2**18):
                yield piece


def _spool(rows: Iterable[Row], spool: IO[str]) -> set[int]:
    """Check the rows and keep them. Returns the columns of codes, in which 007 keeps 100 text."""
    codes = set()
    for line, row in enumerate(rows, 1):
        check_row_count(line)
        for column, cell in enumerate(row):
            if not isinstance(cell, str):
                continue
            if _DIGITS.fullmatch(cell) and not _WHOLE.fullmatch(cell):
                codes.add(column)
            if len(cell) > _CELL_UNITS // 2 and len(cell.encode("utf-16-le")) > 2 * _CELL_UNITS:
                raise InputError(
                    f"A cell of {row[0]!r} is longer than the {_CELL_UNITS:,} characters that a "
                    "spreadsheet holds. Export as CSV instead."
                )
        spool.write(json.dumps(row) + "\n")
    spool.seek(0)
    return codes


def _value(cell: str) -> object:
    if _WHOLE.fullmatch(cell):
        return int(cell)
    if _DECIMAL.fullmatch(cell):
        return _Exact(cell) if repr(float(cell)) == cell else cell
    if cell in ("TRUE", "FALSE"):
        return cell == "TRUE"
    with suppress(ValueError):
        if _DATED.fullmatch(cell) and cell >= _FIRST_DAY:
            return datetime.fromisoformat(cell) if " " in cell else date.fromisoformat(cell)
        if _TIME.fullmatch(cell):
            return time.fromisoformat(cell)
    return cell


def _write(sheet: Any, line: int, column: int, value: Any, looks: dict[type, Any]) -> None:
    if isinstance(value, str):
        _write_text(sheet, line, column, value)
    elif type(value) in looks and not (type(value) is int and abs(value) < _GENERAL_LIMIT):
        sheet.write(line, column, value, looks[type(value)])
        sheet.set_column(column, column, _WIDE)
    else:
        sheet.write(line, column, value)


def _write_text(sheet: Any, line: int, column: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take it for its own markup, and not escape it.
        sheet.write_rich_string(line, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(line, column, text)
