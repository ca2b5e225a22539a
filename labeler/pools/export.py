"""Rows out as CSV, xlsx, JSON Lines or Parquet, a piece at a time."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

from labeler.errors import InputError
from labeler.pools.formats import workbook_writing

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
NOTE, SKIPPED = "labeling_note", "skipped"
"""The last of our columns, where an item was skipped or fits no class."""
LABEL_NUMBERS: Mapping[str, type] = {"confidence": float}

GUARDED = r"'*(?:[ \n]*[=+\-@]|[\t\r])"
"""How a cell that a spreadsheet would run starts. Apostrophes count, so that guarding undoes."""

_GUARDED = re.compile(GUARDED)
_SIGNED_NUMBER = re.compile(r" *[+-](\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?%? *")
_CLASH = re.compile(rf"(pool_)*({'|'.join(OUR_COLUMNS)}|{NOTE})", re.IGNORECASE)
_CELLS_AT_ONCE = 20_000


def export_header(
    columns: Sequence[str], hidden: int = 0, split: bool = False, note: bool = False
) -> list[str]:
    """The last `hidden` columns stand after `confidence`, which keeps them hidden when read."""
    ours = (*OUR_COLUMNS, *[SPLIT] * split, *[NOTE] * note)
    clashes = {name for name in columns if name.lower() in (*ours, NOTE)}
    # `label` becomes `pool_label`, so a `pool_label` beside it has to move on as well.
    while more := {f"pool_{name}" for name in clashes}.intersection(columns) - clashes:
        clashes |= more
    own = [f"pool_{name}" if name in clashes else name for name in columns]
    shown = len(own) - hidden
    return [*ours[:3], *own[:shown], *ours[3:], *own[shown:]]


def is_export(header: Sequence[str]) -> bool:
    return tuple(header[:3]) == OUR_COLUMNS[:3] and OUR_COLUMNS[3] in header


def original_name(exported: str) -> str:
    return exported.removeprefix("pool_") if _CLASH.fullmatch(exported) else exported


def check_row_count(format: str, rows: int) -> None:
    if format == "xlsx":
        workbook_writing.check_row_count(rows)


def write_rows(
    format: str, header: Sequence[str], rows: Rows, numbers: Mapping[str, type] = LABEL_NUMBERS
) -> Iterator[bytes]:
    """`numbers` names the columns that hold an `int` or a `float`. The others hold text."""
    writers: dict[str, Callable[[Sequence[str], Rows], Iterator[bytes]]] = {
        "csv": _csv,
        "xlsx": workbook_writing.write_workbook,
        "jsonl": _jsonl,
        "parquet": partial(_parquet, numbers=numbers),
    }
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


def _parquet(header: Sequence[str], rows: Rows, numbers: Mapping[str, type]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    kinds = {int: pa.int64(), float: pa.float64(), str: pa.string()}
    schema = pa.schema((name, kinds[numbers.get(name, str)]) for name in header)
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:  # It counts its own offsets.
        for batch in _batches(rows, 25 * _CELLS_AT_ONCE // len(header)):
            writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
