"""A folder or a zip of tables is one table, and a table may hold its items' files."""

import io
import json
import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labeler.errors import InputError
from labeler.pools.labels.answer_files import read_answers
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.opening import open_items
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from labeler.progress import silent
from tests.pools.files import (
    CLASSES,
    IDS,
    LABELS,
    TEXTS,
    by_row,
    column,
    delimited,
    noted,
    parquet,
    picture,
    roles,
    zipped,
)

COLOURS = [(20 * at, 0, 250 - 20 * at) for at in range(4)]


def part(start, stop):
    return parquet(id=pa.array(IDS[start:stop], pa.string()), text=TEXTS[start:stop])


def rows(start, stop):
    return delimited([["id", "text"], *zip(IDS[start:stop], TEXTS[start:stop], strict=True)])


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "files",
    [
        {
            "part-2.parquet": part(0, 5),
            "part-10.parquet": part(5, 12),
            "part-3.parquet": part(0, 0),
        },
        {
            "data/a-0-of-2.parquet": part(0, 5),
            "data/a-1-of-2.parquet": part(5, 12),
            "README.md": "# A",
        },
        {"part-00000-ab.csv": rows(0, 11), "part-00001-ab.csv": rows(11, 12), "_SUCCESS": ""},
    ],
)
def test_parts_are_one_table_in_their_order(read, save, tmp_path, files, as_zip):
    for name, content in files.items():
        save(content, f"set/{name}")
    pool = read(zipped(files), "set.zip") if as_zip else read_pool(tmp_path / "set", ReadOptions())
    assert (pool.ids, column(pool, "text"), list(roles(pool))) == (IDS, TEXTS, ["id", "text"])


def test_a_partitions_value_is_a_column(tmp_path):
    labels = [None, "a/b c", *LABELS[2:]]
    table = pa.table({"id": IDS, "text": TEXTS, "label": labels})
    pq.write_to_dataset(table, tmp_path / "set", ["label"])
    pool = read_pool(tmp_path / "set", ReadOptions(label_column="label"))
    assert dict(zip(pool.ids, pool.labels, strict=True)) == dict(zip(IDS, labels, strict=True))
    assert list(roles(pool)) == ["id", "text", "label"]


def test_files_with_names_of_their_own_keep_them_in_a_hidden_column(read):
    pool = read(zipped({"test.csv": rows(0, 4), "train.csv": rows(4, 12)}), "set.zip")
    assert (column(pool, "part"), roles(pool)["part"]) == (["test"] * 4 + ["train"] * 8, "ignored")


@pytest.mark.parametrize(
    ("cause", "files"),
    [
        ("different columns", {"a.csv": rows(0, 12), "b.csv": "name,age\nAnn,3\nBob,4\n"}),
        ("the same items", {"a.csv": rows(0, 12), "copy.csv": rows(0, 11)}),
        ("Delta", {"part-0.parquet": part(0, 12), "_delta_log/0.json": "{}"}),
        ("'b.csv', line 2 has no id", {"a.csv": rows(0, 9), "b.csv": "id,text\n,one more text\n"}),
    ],
)
def test_tables_that_are_not_parts_are_refused(read, cause, files):
    with pytest.raises(InputError, match=cause):
        read(zipped(files), "set.zip", id_column="id")


def doccano(labels):
    records = (
        {"id": at, "text": text, "label": own.split(), "Comments": []}
        for at, (text, own) in enumerate(zip(TEXTS, labels, strict=False), 1)
    )
    return "\n".join(map(json.dumps, records))


def test_a_file_for_each_person_gives_one_item_with_everyones_answers(read, save):
    ann, bob = ["login", "", "login", "billing", ""], ["", "billing", "login", "login", ""]
    content = zipped({"ann.jsonl": doccano(ann), "bob.jsonl": doccano(bob)})
    pool = read(content, "done.zip")
    assert (pool.ids, pool.labels) == (list("12345"), ["login", "billing", "login", None, None])
    assert noted(pool, "1 item has tied answers")
    assert read(content, "done.zip", multilabel=True).labels == pool.labels

    # The tool's own numbers are not the pool's ids, so the texts find the items.
    known, options = KnownItems.of_pool(read(rows(0, 12))), ReadOptions(classes=CLASSES)
    path = save(content, "done.zip")
    assert by_row(read_labels(path, known, options)) == {0: "login", 1: "billing", 2: "login"}
    assert read_answers(path, known, options).labels == {
        (row, name): CLASSES.index(label)
        for name, given in (("ann", ann), ("bob", bob))
        for row, label in enumerate(given)
        if label
    }


def test_doccanos_csv_joins_labels_with_a_sign_that_a_class_may_hold(read):
    cells = ["C#", "Go#Rust", "Go", ""]
    table = [[at, TEXTS[at], cell, ""] for at, cell in enumerate(cells)]
    pool = read(delimited([["id", "text", "label", "Comments"], *table]))
    assert pool.labels == ["C#", None, "Go", None] and noted(pool, "1 item has several labels")


@pytest.mark.parametrize(
    ("stored", "ids"),
    [
        (lambda at, png: {"bytes": png, "path": f"{at}.png"}, ["0.png", "1.png", "3.png"]),
        (lambda at, png: {"bytes": png, "path": None}, ["0", "1", "3"]),
        (lambda at, png: png, ["0", "1", "3"]),
    ],
)
@pytest.mark.parametrize("in_parts", [False, True])
def test_pictures_inside_parquet_are_the_items(read, stored, ids, in_parts):
    files = [b"\xffdamaged" if at == 2 else picture(own) for at, own in enumerate(COLOURS)]
    cells = [stored(at, png) for at, png in enumerate(files)]
    halves = {
        f"part-{at}.parquet": parquet(image=cells[at : at + 2], label=LABELS[at : at + 2])
        for at in (0, 2)
    }
    content = zipped(halves) if in_parts else parquet(image=cells, label=LABELS[:4])
    pool = read(content, "set", label_column="label")
    assert (pool.kind, pool.ids, pool.labels) == ("image", ids, ["delivery", "billing", "delivery"])
    assert noted(pool, "Left out 1 unreadable file")
    for parts, at in zip(pool.media.parts(), (0, 1, 3), strict=True):
        shown = Image.open(io.BytesIO(parts["screen"].content)).convert("RGB").getpixel((0, 0))
        assert shown == pytest.approx(COLOURS[at], abs=3)


def test_sounds_inside_parquet_are_the_items(save):
    def tone(pitch):
        with wave.open(file := io.BytesIO(), "w") as clip:
            clip.setparams((1, 2, 8000, 0, "NONE", ""))
            clip.writeframes((9000 * np.sin(np.arange(4000) * pitch)).astype("<i2").tobytes())
        return {"bytes": file.getvalue(), "path": None}

    items = open_items(save(parquet(audio=[tone(0.1), tone(0.3)])), ReadOptions(), silent)
    assert (items.kind.noun, len(items.table)) == ("sound", 2)


def test_bytes_that_are_no_files_leave_a_table_a_table(read):
    pool = read(parquet(text=TEXTS, shape=[bytes([255, at, 0]) for at in range(12)]))
    assert pool.kind == "text" and noted(pool, "The bytes in 'shape' are left out")


def test_a_file_for_each_record_is_one_table(read):
    files = {
        f"{id_}.json": json.dumps({"text": text, "status": "open"})
        for id_, text in zip(IDS, TEXTS, strict=True)
    }
    pool = read(zipped(files), "set.zip")
    assert (column(pool, "text"), column(pool, "part")) == (TEXTS, IDS)
