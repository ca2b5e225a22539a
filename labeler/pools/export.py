"""Rows out as CSV, xlsx, JSON Lines or Parquet, a piece at a time."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from labeler.errors import InputError
from labeler.label_space import TAG_SEPARATOR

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
SPLIT, TRAIN, TEST = "split", "train", "test"
"""A fifth column, after `confidence`, where a project has a test set; and its values."""
NOTE, SKIPPED, OUTWEIGHED, TIE = "labeling_note", "skipped", "outweighed", "tie"
"""A column where an item was skipped, fits no class, or has a label that is not its answers'."""
NOT_SCREENED = "not screened"
"""The note of an item that nobody has answered, where the goal infers no labels."""
ANSWERS = "labeling_answers"
"""The last of our columns, with what people said, where that is more than the labels show."""
BATCH = "labeling_batch"
"""One more where the items come in batches."""
COUNTED, WEIGHT = "counted_answer", "weight"
"""Two more where the goal is to count: the answer that the shares go by, and its weight."""
LABEL_NUMBERS: Mapping[str, type] = {"confidence": float}

GUARDED = r"'*(?:[ \n]*[=+\-@]|[\t\r])"
"""How a cell that a spreadsheet would run starts. Apostrophes count, so that guarding undoes."""

_GUARDED = re.compile(GUARDED)
_SIGNED_NUMBER = re.compile(r" *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%? *")
_CLASH = re.compile(rf"(pool_)*({'|'.join(OUR_COLUMNS)}|{NOTE}|{ANSWERS}|{BATCH})", re.IGNORECASE)
_CELLS_AT_ONCE = 20_000
_WITH_LISTS = ("jsonl", "parquet")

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


def export_header(
    columns: Sequence[str],
    hidden: int = 0,
    split: bool = False,
    note: bool = False,
    answers: bool = False,
    weights: bool = False,
    batch: bool = False,
) -> list[str]:
    """The last `hidden` columns stand after `confidence`, which keeps them hidden when read."""
    ours = (*OUR_COLUMNS, *[SPLIT] * split, *[NOTE] * note, *[ANSWERS] * answers)
    ours += (COUNTED, WEIGHT) * weights + (BATCH,) * batch
    clashes = {name for name in columns if name.lower() in (*ours, NOTE, ANSWERS, BATCH)}
    # `label` becomes `pool_label`, so a `pool_label` beside it has to move on as well.
    while more := {f"pool_{name}" for name in clashes}.intersection(columns) - clashes:
        clashes |= more
    own = [f"pool_{name}" if name in clashes else name for name in columns]
    shown = len(own) - hidden
    return [*ours[:3], *own[:shown], *ours[3:], *own[shown:]]


def question_columns(question: str) -> dict[str, str]:
    """In an export of several questions: this one's name for each column that they all have."""
    own = {name: name for name in (*OUR_COLUMNS[1:], NOTE, ANSWERS, COUNTED, WEIGHT)}
    if question == "label":
        return own
    return {name: f"{question}_{name}" for name in own} | {"label": question}


def is_export(header: Sequence[str]) -> bool:
    return tuple(header[:3]) == OUR_COLUMNS[:3] and OUR_COLUMNS[3] in header


def original_name(exported: str) -> str:
    return exported.removeprefix("pool_") if _CLASH.fullmatch(exported) else exported


def write_rows(
    format: str, header: Sequence[str], rows: Rows, numbers: Mapping[str, type] = LABEL_NUMBERS
) -> Iterator[bytes]:
    """`numbers` names the columns that hold an `int`, a `float` or a `list`. The others hold text.

    A list of tags is given joined, and stays so in the formats that have no lists.
    """
    writers: dict[str, Callable[[Sequence[str], Rows], Iterator[bytes]]] = {
        "csv": _csv,
        "xlsx": _xlsx,
        "jsonl": _jsonl,
        "parquet": partial(_parquet, numbers=numbers),
    }
    if format not in writers:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")
    if format in _WITH_LISTS and list in numbers.values():
        rows = _with_lists(rows, [numbers.get(name) is list for name in header])
    return writers[format](header, rows)


def _with_lists(rows: Rows, are_lists: Sequence[bool]) -> Iterator[list[Any]]:
    for row in rows:
        yield [
            [*filter(None, cell.split(TAG_SEPARATOR))]
            if is_list and isinstance(cell, str)
            else cell
            for cell, is_list in zip(row, are_lists, strict=True)
        ]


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


def _parquet(header: Sequence[str], rows: Rows, numbers: Mapping[str, type]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {int: pa.int64(), float: pa.float64(), str: pa.string(), list: pa.list_(pa.string())}
    schema = pa.schema((name, kinds[numbers.get(name, str)]) for name in header)
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:  # It counts its own offsets.
        for batch in _batches(rows, 25 * _CELLS_AT_ONCE // len(header)):
            writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def check_row_count(format: str, rows: int) -> None:
    if format == "xlsx" and rows >= _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows. Export as CSV instead.")


def _xlsx(header: Sequence[str], rows: Rows) -> Iterator[bytes]:
    """A workbook is a zip that ends with its index, so it is built on disk and then sent.

    A cell becomes a number, a date or a truth value only if it would read back as it was typed.
    """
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
                        value = cell if as_it_is else _typed_value(cell)
                        _write_cell(sheet, line, column, value, looks)
        with path.open("rb") as file:
            while piece := file.read(2**18):
                yield piece


def _spool(rows: Rows, spool: IO[str]) -> set[int]:
    """Check the rows and keep them. Returns the columns of codes, in which 007 keeps 100 text."""
    codes = set()
    for line, row in enumerate(rows, 1):
        check_row_count("xlsx", line)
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


def _typed_value(cell: str) -> object:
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


def _write_cell(sheet: Any, line: int, column: int, value: Any, looks: dict[type, Any]) -> None:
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
