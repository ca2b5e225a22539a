"""Parquet files, and the Arrow tables that data frames are turned into."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid, text_array
from labeler.pools.formats.json_records import as_json

_ROWS_AT_ONCE = 1024
_DIGITS_OF_A_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_PERIOD = "pandas.period"
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NUMPY_UNITS = {unit: unit for unit in ("Y", "M", "D", "h", "s", "ms", "us", "ns")} | {"min": "m"}
# The names that pandas wrote before its version 2.2.
_NUMPY_UNITS |= {"A": "Y", "H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def recognizes(file: File) -> bool:
    return file.start.startswith(b"PAR1")


def read(file: File) -> list[Grid]:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file.path) as stored:
            meta = stored.metadata
            limits.check_table_size(file.name, meta.num_rows, meta.num_columns)
            unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
            limits.refuse_above(limits.MAX_TABLE_BYTES, unpacked, "bytes unpacked", file.name)
            batches, size = [], 0  # A repeated cell is stored once, so count the loaded bytes too.
            for batch in stored.iter_batches(_ROWS_AT_ONCE):
                batches.append(batch)
                size += batch.nbytes
                limits.refuse_above(limits.MAX_TABLE_BYTES, size, "bytes unpacked", file.name)
            table = pa.Table.from_batches(batches, stored.schema_arrow)
        return [arrow_grid(table, file.options.multilabel)]
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} cannot be read as Parquet: {cause}") from None


def arrow_grid(table: pa.Table, multilabel: bool = False) -> Grid:
    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    pairs = zip(table.schema, table.columns, strict=True)
    columns = [_as_text(field, column, multilabel).fill_null("") for field, column in pairs]
    numbers = np.arange(len(table))
    return Grid(columns, numbers + 1, numbers, len(table), names=table.column_names)


def _as_text(field: pa.Field, column: pa.ChunkedArray, multilabel: bool) -> pa.ChunkedArray:
    kind = column.type
    if frequency := _period_frequency(field):
        return _spelled(column, partial(_period, frequency))
    if pa.types.is_duration(kind):
        return _spelled(column, partial(_duration, _DIGITS_OF_A_SECOND[kind.unit]))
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
    empty = "[]" if multilabel else ""  # An item with no tags is not one with no label.
    cells = ["" if v is None else as_json(v) if v else empty for v in column.to_pylist()]
    return pa.chunked_array([text_array(cells)])


def _spelled(column: pa.ChunkedArray, spell: Callable[[int], str]) -> pa.ChunkedArray:
    """A column that is stored as counts of some unit, written as pandas writes it."""
    counts = column.cast(pa.int64()).to_pylist()
    return pa.chunked_array([text_array(["" if n is None else spell(n) for n in counts])])


def _duration(digits: int, count: int) -> str:
    seconds, nanoseconds = divmod(count * 10 ** (9 - digits), 10**9)
    days, seconds = divmod(seconds, 86_400)
    fraction = f".{nanoseconds:09}".removesuffix("000") if nanoseconds else ""
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{fraction}"
    return f"{days} days {'+' if days < 0 else ''}{clock}"


def _period_frequency(field: pa.Field) -> str | None:
    """Arrow knows pandas' type for periods only once pandas has registered it."""
    if getattr(field.type, "extension_name", None) == _PERIOD:
        return str(field.type.freq)
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == _PERIOD.encode():
        return str(json.loads(metadata[b"ARROW:extension:metadata"])["freq"])
    return None


def _period(frequency: str, count: int) -> str:
    """pandas counts periods from the start of 1970, as NumPy counts its units of time."""
    unit, _, last_day = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + count // 4}Q{count % 4 + 1}"
    if unit == "W":  # Week 1 ends on the first such day from Sunday, 4 January 1970.
        end = np.datetime64("1970-01-04") + 7 * (count - 1) + _WEEKDAYS.index(last_day or "SUN")
        return f"{end - 6}/{end}"
    if unit == "B":
        return str(np.busday_offset(np.datetime64("1970-01-01"), count))
    if unit not in _NUMPY_UNITS:
        raise InputError(
            f"Periods of the frequency {frequency!r} cannot be read. Save them as text."
        )
    own: Any = _NUMPY_UNITS[unit]
    return str(np.datetime64(count, own)).replace("T", " ") + (":00" if own == "h" else "")
