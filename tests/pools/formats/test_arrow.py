"""Parquet, Feather and Arrow files. Periods and durations are read as pandas shows them."""

import io
import json
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labeler.errors import InputError
from labeler.pools.formats.arrow import arrow_grid
from labeler.pools.options import ReadOptions
from tests.pools.files import CLASSES, LABELS, TEXTS, column, roles, rows_of

FREQUENCIES = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "3M", "D", "h", "min", "s", "ms", "us", "ns"]
FREQUENCIES += [f"W-{day}" for day in ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")]


@pytest.mark.parametrize("frequency", FREQUENCIES)
def test_periods(frequency):
    days = ["1969-02-03 04:05:06.789", "1970-01-01", "2024-12-31 23:00", None]
    periods = pd.Series(pd.to_datetime(days, format="ISO8601")).dt.to_period(frequency)
    expected = [*map(str, periods[:-1]), ""]
    table = pa.Table.from_pandas(periods.to_frame("when"))
    assert arrow_grid(table, ReadOptions()).columns[0].to_pylist() == expected
    # A process without pandas finds the type in the field's metadata.
    kind = {"name": "pandas.period", "metadata": json.dumps({"freq": periods[0].freqstr})}
    field = pa.field("when", pa.int64(), metadata={f"ARROW:extension:{k}": kind[k] for k in kind})
    plain = pa.table([table[0].cast(pa.int64())], schema=pa.schema([field]))
    assert arrow_grid(plain, ReadOptions()).columns[0].to_pylist() == expected


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations(unit):
    counts = [0, 1, *np.random.default_rng(0).integers(-(10**9), 10**9, 20)]
    durations = pd.Series(np.array([*counts, "NaT"], f"timedelta64[{unit}]"))
    table = pa.Table.from_pandas(durations.to_frame("took"))
    assert arrow_grid(table, ReadOptions()).columns[0].to_pylist() == [
        *map(str, durations[:-1]),
        "",
    ]


def test_they_are_shown_and_not_measured_as_texts(read):
    frame = pd.DataFrame(
        {"x": [1.5, 2.5], "month": pd.period_range("2024-01", periods=2, freq="M")}
    )
    frame["took"] = pd.to_timedelta(["26h", "90s"])
    pool = read(frame.to_parquet(), "pool.parquet")
    assert rows_of(pool)[0] == ["1.5", "2024-01", "1 days 02:00:00"]
    assert roles(pool) == {"x": "number", "month": "shown", "took": "shown"}


def described(table, **features):
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )


def saved(table, form="parquet"):
    sink = io.BytesIO()
    if form == "parquet":
        pq.write_table(table, sink, row_group_size=5)
    else:
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        opened = {"feather": pa.ipc.new_file, "stream": pa.ipc.new_stream}[form]
        with opened(sink, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=5)
    return sink.getvalue()


NAMES = {"names": list(CLASSES), "_type": "ClassLabel"}
CODED = described(pa.table({"text": TEXTS, "topic": [-1, 1, 2, *[0, 1, 2] * 3]}), topic=NAMES)


@pytest.mark.parametrize("form", ["parquet", "feather", "stream"])
def test_the_files_own_class_names_are_used(read, form):
    pool = read(saved(CODED, form), "download", classes=CLASSES)
    assert (column(pool, "text"), pool.labels) == (TEXTS, [None, *LABELS[1:]])


def test_classes_that_are_the_numbers_or_another_questions_stay_so(read):
    assert read(saved(CODED), classes=("0", "1", "2"), label_column="topic").labels[1] == "1"
    other = read(saved(CODED), classes=("calm", "angry"))
    assert (other.labels, roles(other)["topic"]) == (None, "ignored")


@pytest.mark.parametrize("feature", [[NAMES], {"feature": NAMES, "_type": "List"}])
def test_lists_of_class_numbers_are_named(read, feature):
    table = described(pa.table({"text": TEXTS[:3], "labels": [[0], [1, 2], []]}), labels=feature)
    assert read(saved(table)).labels == ["delivery", None, None]
    tags = read(saved(table), multilabel=True, classes=CLASSES).labels
    assert tags == ["delivery", "billing|login", "none of these"]


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_every_way_to_store_a_text_gives_it(read, form):
    kinds = [
        pa.large_string(),
        pa.string_view(),
        pa.binary(),
        pa.dictionary(pa.int8(), pa.string()),
    ]
    columns = {f"t{at}": pa.array(TEXTS, kind) for at, kind in enumerate(kinds)}
    ids = [uuid.UUID(int=at) for at in range(len(TEXTS))]
    columns |= {"a": [{"b": {"c": text}} for text in TEXTS]}
    columns |= {"id": pa.array([own.bytes for own in ids], pa.uuid())}
    pool = read(saved(pa.table(columns), form))
    assert [column(pool, name) for name in ("t0", "t1", "t2", "t3", "a.b.c")] == [TEXTS] * 5
    assert pool.ids == list(map(str, ids))


def test_a_damaged_feather_file_is_named_as_one(read):
    with pytest.raises(InputError, match="cannot be read as Feather"):
        read(saved(CODED, "feather")[:-30])
