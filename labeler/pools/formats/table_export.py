"""A table out as CSV, xlsx, JSON Lines or Parquet, a batch of rows at a time.

A batch's columns of text are treated as one array, so that a wide table is as quick as a long one.
"""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.label_space import TAG_SEPARATOR
from labeler.pools.export import FORMATS, GUARDED, LABEL_NUMBERS, Cell, Rows
from labeler.pools.formats.xlsx_export import write_workbook
from labeler.text_arrays import (
    TEXT,
    joined,
    mapped,
    matching,
    offsets_and_bytes,
    replaced,
    split,
    with_values,
)

Batch = Sequence[pa.Array]
"""At least one row, as columns of the types in `HELD_AS`."""
Decoders = Mapping[str, Callable[[str], Any]]
HELD_AS = {int: pa.int64(), float: pa.float64(), str: TEXT, list: TEXT}
"""A list of tags is given joined, and stays so in the formats that have no lists."""

_CELLS_AT_ONCE = 200_000
_BYTES_AT_ONCE = 2**23
_SIGNED_NUMBER = r"^ *[+-](\p{Nd}[\p{Nd}.,]*|[.,]\p{Nd}+)([eE][+-]?\p{Nd}+)?%? *$"
_MAY_BE_GUARDED = np.isin(np.arange(256), [*b"' \n=+-@\t\r"])
_QUOTED = ',"\r\n'
_LINE_ENDS = {ord(end): f"\\u{ord(end):04x}" for end in "\x85\u2028\u2029"}
"""Some readers of JSON Lines end a line at these, too."""
_ESCAPES = {one: json.dumps(one)[1:-1] for one in ("\\", '"', *map(chr, [*range(32), *_LINE_ENDS]))}
_IN_PARQUET = HELD_AS | {str: pa.string(), list: pa.list_(pa.string())}


def write_batches(
    format: str,
    header: Sequence[str],
    batches: Iterable[Batch],
    numbers: Mapping[str, type] = LABEL_NUMBERS,
    decoders: Decoders | None = None,
) -> Iterator[bytes]:
    """`numbers` names the columns that hold an `int`, a `float` or a `list`. The others hold text.

    In JSON Lines, the columns that have `decoders` hold what those make of each cell.
    """
    kinds = [numbers.get(name, str) for name in header]
    match format:
        case "csv":
            return (_csv(batch) for batch in chain([split(pa.array(header, TEXT), 1)], batches))
        case "xlsx":
            return write_workbook(header, batches)
        case "jsonl":
            lists = {name: _tags for name in header if numbers.get(name) is list}
            return (_jsonl(header, batch, {**lists, **(decoders or {})}) for batch in batches)
        case "parquet":
            return _parquet(header, batches, kinds)
    raise InputError(f"There is no format {format!r}. Choose from: {', '.join(FORMATS)}.")


def write_rows(
    format: str, header: Sequence[str], rows: Rows, numbers: Mapping[str, type] = LABEL_NUMBERS
) -> Iterator[bytes]:
    return write_batches(format, header, as_batches(header, rows, numbers), numbers)


def as_batches(header: Sequence[str], rows: Rows, numbers: Mapping[str, type]) -> Iterator[Batch]:
    remaining, kinds = iter(rows), [HELD_AS[numbers.get(name, str)] for name in header]
    while batch := list(islice(remaining, _CELLS_AT_ONCE // len(header) + 1)):
        yield [
            pa.array([c if c is None else str(c) for c in cells] if kind == TEXT else cells, kind)
            for kind, cells in zip(kinds, zip_longest(*batch), strict=True)
        ]


def as_rows(batches: Iterable[Batch]) -> Iterator[Sequence[Cell]]:
    for batch in batches:
        yield from zip(*(cells.to_pylist() for cells in batch), strict=True)


def jsonl_batches(
    stream: io.BufferedIOBase, kinds: Mapping[str, type], has_decoded: bool
) -> Iterator[Batch]:
    """Reads back what `write_batches` wrote as JSON Lines, perhaps with decoders."""
    import pyarrow.json as pj

    types = HELD_AS | {list: pa.list_(TEXT)}
    parsing = pj.ParseOptions(pa.schema((name, types[kind]) for name, kind in kinds.items()))
    while lines := stream.read(_BYTES_AT_ONCE) + stream.readline():
        if has_decoded:
            lines = b"".join(_encoded_again(line, kinds) for line in lines.splitlines())
        reading = pj.ReadOptions(block_size=len(lines))
        table = pj.read_json(pa.BufferReader(lines), reading, parsing)
        yield [
            pc.binary_join(own, pa.scalar(TAG_SEPARATOR, TEXT)) if kind is list else own
            for own, kind in zip(table.to_batches()[0].columns, kinds.values(), strict=True)
        ]


def _encoded_again(line: bytes, kinds: Mapping[str, type]) -> bytes:
    cells = json.loads(line)
    for name, cell in cells.items():
        if kinds[name] is str and isinstance(cell, list | dict):
            cells[name] = json.dumps(cell, ensure_ascii=False)
    return json.dumps(cells).encode() + b"\n"


def _tags(cell: str) -> list[str]:
    return [*filter(None, cell.split(TAG_SEPARATOR))]


def _as_one(columns: Batch, change: Callable[[pa.Array], pa.Array]) -> Iterator[pa.Array]:
    return iter(split(change(pa.concat_arrays(columns)), len(columns[0])) if columns else ())


def _lines(*parts: pa.Array | str) -> bytes:
    return offsets_and_bytes(joined(*parts))[1].tobytes()


def _csv(batch: Batch) -> bytes:
    texts = _as_one([cells for cells in batch if cells.type == TEXT], _in_csv)
    each = (next(texts) if own.type == TEXT else mapped(own, repr).fill_null("") for own in batch)
    return _lines(joined(*each, between=","), "\r\n")


def _in_csv(cells: pa.Array) -> pa.Array:
    """Guarded against being run by a spreadsheet, and in quotes where they must be."""
    cells = cells.fill_null("")
    offsets, data = offsets_and_bytes(cells)
    at = np.flatnonzero(np.diff(offsets))
    at = at[_MAY_BE_GUARDED[data[offsets[at]]]]
    at = at[~matching(cells.take(at), _SIGNED_NUMBER)]
    at = at[matching(cells.take(at), f"^{GUARDED}")]
    cells = with_values(cells, at, joined("'", cells.take(at)))
    if not any(map(data.tobytes().__contains__, _QUOTED.encode())):
        return cells
    at = np.flatnonzero(matching(cells, f"[{_QUOTED}]"))
    return with_values(cells, at, joined('"', replaced(cells.take(at), {'"': '""'}), '"'))


def _jsonl(header: Sequence[str], batch: Batch, decoders: Decoders) -> bytes:
    plain = {
        n: c for n, c in zip(header, batch, strict=True) if c.type == TEXT and n not in decoders
    }
    texts = _as_one([*plain.values()], lambda own: joined('"', replaced(own, _ESCAPES), '"'))
    values, parts = dict(zip(plain, texts, strict=True)), list[pa.Array | str]()
    for name, cells in zip(header, batch, strict=True):
        own = values[name] if name in values else _in_json(cells, decoders.get(name))
        parts += f"{', ' if parts else '{'}{_json(name)}: ", own.fill_null("null")
    return _lines(*parts, "}\n")


def _in_json(cells: pa.Array, decode: Callable[[str], Any] | None) -> pa.Array:
    return mapped(cells, (lambda cell: _json(decode(cell))) if decode else json.dumps)


def _json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.translate(_LINE_ENDS)


def _parquet(header: Sequence[str], batches: Iterable[Batch], kinds: list[type]) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    schema = pa.schema(zip(header, map(_IN_PARQUET.get, kinds), strict=True))
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, schema) as writer:  # It counts its own offsets.
        for batch in batches:
            columns = [
                mapped(cells, _tags, _IN_PARQUET[list]) if kind is list else cells
                for cells, kind in zip(batch, kinds, strict=True)
            ]
            writer.write_table(pa.table(columns, schema=schema))
            yield sink.getvalue()
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
