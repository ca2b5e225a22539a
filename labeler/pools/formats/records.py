"""Formats that name their own columns: JSON Lines and Parquet."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.exchange.label_studio_in import from_tasks, is_task
from labeler.pools.formats.decoding import find_encoding, text_lines
from labeler.pools.formats.grid import Grid, gather, text_array
from labeler.pools.options import ReadOptions
from labeler.progress import Progress
from labeler.wording import listing

_ROWS_AT_ONCE = 1024


class _Number(str):
    """A JSON number, as typed."""


_decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode


def read_json(path: Path, options: ReadOptions, progress: Progress) -> Grid:
    """One record a line, or one array of records. Nested objects become columns like `a.b`."""
    encoding = options.encoding or find_encoding(path)
    names: list[str] = []
    places: dict[str, int] = {}
    spelled: dict[str, str] = {}

    def place_of(name: str, beside: dict[str, str]) -> int:
        """A new key is a new column, unless it stands in for a known one in another case."""
        if name not in places:
            known = spelled.setdefault(name.strip().casefold(), name)
            if known in beside:
                places[name] = len(names)
                names.append(name)
            else:
                places[name] = places[known]
        return places[name]

    def as_row(record: Any) -> list[str]:
        if isinstance(record, list):
            record = {f"column {place}": value for place, value in enumerate(record, 1)}
        cells = dict(_flatten(record if isinstance(record, dict) else {"value": record}))
        placed = {place_of(name, cells): cell for name, cell in cells.items()}
        if len(placed) < len(cells):
            raise InputError(
                f"{path.name} has keys that differ only in letter case, now as one column and "
                f"now as two: {listing(list(cells))}. Rename one."
            )
        return [placed.get(place, "") for place in range(len(names))]

    try:
        records = _unwrapped(_records(path.name, text_lines(path, encoding, progress)))
        start, tasks = list(islice(records, _ROWS_AT_ONCE)), None
        records = chain(start, records)
        if any(is_task(record) for _, record in start):
            tasks = from_tasks(path.name, records, options)
            records = enumerate(tasks.records, 1)
        grid = gather(path.name, ((number, as_row(record)) for number, record in records))
    except RecursionError:
        raise InputError(f"{path.name} is nested too deeply to be a table.") from None
    grid.names = text_array(names[: len(grid.columns)]).to_pylist()
    grid.widths, grid.encoding, grid.unit = None, encoding, "record"
    if tasks:
        grid.implied, grid.notes = tasks.implied, tasks.notes
    return grid


def _records(name: str, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    first = True
    for number, line in enumerate(lines, 1):
        if not (text := line.strip()) or text.startswith(("```", "//")):
            continue
        try:
            record = _decode(text.removesuffix(","))
        except json.JSONDecodeError as error:
            if not (first and (text.startswith("[") or text == "{")):
                raise _invalid(name, number, error) from None
            try:
                record = _decode("".join(chain([line], lines)))
            except json.JSONDecodeError as whole:
                raise _invalid(name, number + whole.lineno - 1, whole) from None
        if first and isinstance(record, list) and record and isinstance(record[0], dict | list):
            yield from enumerate(record, 1)
        else:
            yield number, record
        first = False


def _unwrapped(records: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """A file's only object, such as {"data": [...]}, stands for its one array of records."""
    start = list(islice(records, 2))
    if len(start) == 1 and isinstance(only := start[0][1], dict):
        inner = next(iter(only.values())) if len(only) == 1 else None
        if isinstance(inner, list) and all(isinstance(record, dict) for record in inner):
            return enumerate(inner, 1)
    return chain(start, records)


def _invalid(name: str, line: int, error: json.JSONDecodeError) -> InputError:
    return InputError(
        f"{name}, line {line}, is not valid JSON: {error.msg} (character {error.colno}). "
        "The file should hold one record a line, or one array of records."
    )


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "" if value is None else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, _Number):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def read_parquet(path: Path) -> Grid:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            meta = file.metadata
            limits.check_table_size(path.name, meta.num_rows, meta.num_columns)
            unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
            limits.refuse_above(limits.MAX_TABLE_BYTES, unpacked, "bytes unpacked", path.name)
            batches, size = [], 0
            for batch in file.iter_batches(_ROWS_AT_ONCE):  # A repeated cell is stored only once.
                batches.append(batch)
                size += batch.nbytes
                limits.refuse_above(limits.MAX_TABLE_BYTES, size, "bytes unpacked", path.name)
            table = pa.Table.from_batches(batches, file.schema_arrow)
        return arrow_grid(table)
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path.name} cannot be read as Parquet: {cause}") from None


def arrow_grid(table: pa.Table) -> Grid:
    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    columns = [_as_text(column).fill_null("") for column in table.columns]
    return Grid(columns, np.arange(1, len(table) + 1), names=table.column_names)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_float64(kind):  # Arrow would write 12345678901.0 as 1.2345678901e+10.
        cells = column.cast(pa.string()).combine_chunks()
        large = pc.match_substring(cells, "e+").fill_null(False)
        spelled = [repr(value).removesuffix(".0") for value in column.filter(large).to_pylist()]
        return pa.chunked_array([pc.replace_with_mask(cells, large, text_array(spelled))])
    if not pa.types.is_nested(kind):
        try:
            return column.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            cells = ["(binary data)" if isinstance(v, bytes) else v for v in column.to_pylist()]
            return pa.chunked_array([text_array(["" if v is None else str(v) for v in cells])])
    if pa.types.is_floating(getattr(kind, "value_type", pa.null())):
        joined = pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
        return pc.binary_join_element_wise("[", joined, "]", "")
    return pa.chunked_array([text_array([_as_json(v) if v else "" for v in column.to_pylist()])])
