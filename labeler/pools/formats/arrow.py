"""Parquet, Feather and Arrow files, and the Arrow tables that data frames are turned into."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.formats.files import File
from labeler.pools.formats.grid import Grid, text_array
from labeler.pools.formats.json_records import BINARY, as_json
from labeler.pools.labels.class_names import could_be_classes
from labeler.pools.options import ReadOptions
from labeler.pools.tables.cells import Spill, may_hold
from labeler.wording import listing

_NAMES = {
    rb"PAR1[\x00-\x1f]|PAR1$": "Parquet",
    rb"ARROW1\x00|FEA1\x00": "Feather",
    rb"(?s)\xff{4}..[\x00\x01]\x00": "an Arrow stream",
}
_ROWS_AT_ONCE = 1024
_BYTES_AT_ONCE = 16 * 2**20
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_DIGITS_OF_A_SECOND = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_PERIOD = "pandas.period"
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_NUMPY_UNITS = {unit: unit for unit in ("Y", "M", "D", "h", "s", "ms", "us", "ns")} | {"min": "m"}
# The names that pandas wrote before its version 2.2.
_NUMPY_UNITS |= {"A": "Y", "H": "h", "T": "m", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def recognizes(file: File) -> str | None:
    return next((_NAMES[start] for start in _NAMES if re.match(start, file.start)), None)


def read(file: File) -> list[Grid]:
    try:
        with pa.OSFile(str(file.path)) as source:
            spill = Spill()
            for table in _in_parts(file.name, _opened(file, source)):
                table.validate(full=True)
                spill.add((grid := arrow_grid(table, file.options)).columns)
                limits.refuse_above(limits.MAX_UNPACKED_BYTES, spill.size, "bytes", file.name)
        numbers = np.arange(spill.rows)
        whole = replace(grid, lines=numbers + 1, row_numbers=numbers, row_span=spill.rows)
        return [replace(whole, columns=spill.columns())]
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} cannot be read as {recognizes(file)}: {cause}") from None


def _in_parts(name: str, stored: pa.RecordBatchReader) -> Iterator[pa.Table]:
    """At least one. Bytes may be files, which only the whole column tells, so they make one."""
    is_whole = any(_has_bytes(field.type) for field in stored.schema)
    limit = limits.MAX_LOADED_BYTES if is_whole else limits.MAX_TABLE_BYTES
    batches, size, rows, start = list[pa.RecordBatch](), 0, 0, 0
    for large in stored:
        for batch in pa.Table.from_batches([large]).to_batches(64 * _ROWS_AT_ONCE):
            if size - start > _BYTES_AT_ONCE and not is_whole:
                yield pa.Table.from_batches(batches).combine_chunks()
                batches, start = [], size
            batches.append(batch)
            # A repeated cell is stored once, so count the loaded bytes.
            size, rows = size + batch.nbytes, rows + len(batch)
            limits.refuse_above(limit, size, "bytes unpacked", name)
            limits.check_table_size(name, rows, batch.num_columns)
    yield pa.Table.from_batches(batches, stored.schema)


def _has_bytes(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(_has_bytes(own.type) for own in kind)
    if pa.types.is_dictionary(kind):
        return _has_bytes(kind.value_type)
    return _has_bytes(kind.storage_type) if hasattr(kind, "storage_type") else kind in _BYTES


def _opened(file: File, source: pa.NativeFile) -> pa.RecordBatchReader:
    import pyarrow.feather
    import pyarrow.parquet

    if file.start.startswith(b"PAR1"):
        stored = pyarrow.parquet.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
        meta = stored.metadata
        limits.check_table_size(file.name, meta.num_rows, meta.num_columns)
        unpacked = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        limits.refuse_above(limits.MAX_TABLE_BYTES, unpacked, "bytes unpacked", file.name)
        batches = stored.iter_batches(_ROWS_AT_ONCE)
        return pa.RecordBatchReader.from_batches(stored.schema_arrow, batches)
    if file.start.startswith(b"ARROW1"):
        whole = pa.ipc.open_file(source)
        batches = map(whole.get_batch, range(whole.num_record_batches))
        return pa.RecordBatchReader.from_batches(whole.schema, batches)
    if file.start.startswith(b"FEA1"):
        return pyarrow.feather.read_table(source).to_reader()
    return pa.ipc.open_stream(source)


def arrow_grid(table: pa.Table, options: ReadOptions) -> Grid:
    """Structs become columns like `a.b`. With tags, an empty list is no missing one."""
    numbers, class_names = np.arange(len(table)), _class_names(table.schema)
    grid = Grid([], numbers + 1, numbers, len(table))
    grid.names, coded = [], []
    for field, column, contents in _leaves(table):
        if contents is not None:
            grid.files[len(grid.columns)] = contents
        if (names := class_names.get(field.name)) and not _wants_numbers(names, options):
            column, field = _named(column, names), field.remove_metadata()
            coded.append(field.name)
        grid.names.append(field.name)
        grid.columns.append(_as_text(field, column, options.multilabel).fill_null(""))
    if coded:
        grid.notes.append(f"Named the classes in {listing(coded)} as the file's metadata does.")
        own = [name for name in coded if could_be_classes(class_names[name], options.classes)]
        grid.implied = dict.fromkeys(coded, "ignored") | dict.fromkeys(
            own[: len(own) == 1], "label"
        )
    return grid


def _leaves(table: pa.Table) -> Iterator[tuple[pa.Field, pa.ChunkedArray, pa.ChunkedArray | None]]:
    """Each column that is no struct. One of files is given as their names, and their bytes."""
    for field, column in zip(table.schema, table.columns, strict=True):
        if isinstance(field.type, pa.BaseExtensionType) and not _period_frequency(field):
            column = _without_extension(column)
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if not pa.types.is_struct(column.type):
            if _is_binary(column):
                yield field, pa.chunked_array([pa.repeat(BINARY, len(column))]), column
            else:
                yield field, column, None
            continue
        inner = pa.table([column], names=[field.name]).flatten()
        if {own.name for own in column.type} != {"bytes", "path"}:  # Hugging Face's files.
            yield from _leaves(inner)
            continue
        contents = inner[f"{field.name}.bytes"]
        yield field, inner[f"{field.name}.path"], contents if contents.drop_null() else None


def _without_extension(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type.extension_name == "arrow.uuid":
        return pa.chunked_array([text_array([str(own or "") for own in column.to_pylist()])])
    return pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)


def _is_binary(column: pa.ChunkedArray) -> bool:
    """Older programs store texts as bytes too."""
    if column.type not in _BYTES:
        return False
    try:
        return bool(pc.any(pc.starts_with(column.cast(pa.large_string()), "%PDF-")).as_py())
    except pa.ArrowInvalid:
        return True


def _class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """By column, the names that Hugging Face's `ClassLabel` gives to the numbers from 0."""

    def within(name: str, feature: Any) -> Iterator[tuple[str, list[str]]]:
        if isinstance(feature, list):  # A list of labels, as older versions describe it.
            yield from (found for own in feature for found in within(name, own))
        elif isinstance(feature, dict) and "_type" not in feature:
            for key, own in feature.items():
                yield from within(f"{name}.{key}" if name else key, own)
        elif isinstance(feature, dict) and isinstance(feature.get("names"), list):
            yield name, list(map(str, feature["names"]))
        elif isinstance(feature, dict):
            yield from within(name, feature.get("feature"))

    try:
        return dict(within("", json.loads(schema.metadata[b"huggingface"])["info"]["features"]))
    except (LookupError, TypeError, ValueError, RecursionError):
        return {}


def _wants_numbers(names: list[str], options: ReadOptions) -> bool:
    """Whether the project's classes are the numbers, and not the file's names for them."""
    numbers = list(map(str, range(len(names))))
    is_named = could_be_classes(names, options.classes)
    return not is_named and could_be_classes(numbers, options.classes)


def _named(column: pa.ChunkedArray, names: list[str]) -> pa.ChunkedArray:
    """-1 stands for no label. A number without a name stays, and is refused as a class."""

    def name_of(value: Any) -> Any:
        if isinstance(value, list):
            return [name_of(one) for one in value if one != -1]
        if value in (None, -1):
            return None
        return names[int(value)] if value in range(len(names)) else str(value)

    if pa.types.is_nested(column.type):
        return pa.chunked_array([pa.array(list(map(name_of, column.to_pylist())))])
    distinct = column.unique()
    named = pa.array(list(map(name_of, distinct.to_pylist())), pa.string())
    return pa.chunked_array([named]).take(pc.index_in(column, distinct))


def _as_text(field: pa.Field, column: pa.ChunkedArray, multilabel: bool) -> pa.ChunkedArray:
    kind = column.type
    if frequency := _period_frequency(field):
        return _spelled(column, partial(_period, frequency))
    if pa.types.is_duration(kind):
        return _spelled(column, partial(_duration, _DIGITS_OF_A_SECOND[kind.unit]))
    if pa.types.is_float64(kind):  # Arrow would write 12345678901.0 as 1.2345678901e+10.
        if not may_hold(texts := column.cast(pa.string()), "+"):
            return texts
        cells = texts.combine_chunks()
        large = pc.match_substring(cells, "e+").fill_null(False)
        spelled = [repr(value).removesuffix(".0") for value in column.filter(large).to_pylist()]
        return pa.chunked_array([pc.replace_with_mask(cells, large, text_array(spelled))])
    if not pa.types.is_nested(kind):
        try:
            return column.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            cells = [BINARY if isinstance(v, bytes) else v for v in column.to_pylist()]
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
