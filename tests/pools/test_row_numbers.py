"""Items without ids are numbered as pandas numbers the file's rows, whatever we leave out."""

import io
import json
import random

import numpy as np
import pandas as pd
import pytest

from labeler.errors import InputError
from labeler.pools.ids import Ids
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from labeler.pools.preview import preview_pool
from labeler.pools.read import read_items
from labeler.pools.repeats import new_row_ids
from labeler.progress import silent
from tests.pools.files import by_row, delimited, noted, workbook

HEADER = ["name", "size"]
GAPS = "name,size\na,1.5\n,\nb,2.5\n\nc,3.5\n,\nd,4.5\n"  # The items are rows 0, 2, 3 and 5.


def items(chance, prefix="item"):
    return [[f"{prefix} {at}", at + chance.random()] for at in range(chance.randint(8, 14))]


def spaced(rows, spacers, chance):
    """The rows, with some of the `spacers` before, between and after them."""
    rows = list(rows)
    for _ in range(chance.randint(0, 5)):
        rows.insert(chance.randint(0, len(rows)), chance.choice(spacers))
    return rows


def as_delimited(chance):
    sep, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n"])
    rows = [
        [name + "\n\nmore" * (sep != "\t" and chance.random() < 0.2), n]
        for name, n in items(chance)
    ]
    lines = [delimited([row], delimiter=sep)[:-1] for row in rows]
    spacers = ["", "  ", "\t", sep, f" {sep} ", f'""{sep}""', '""', sep.join(HEADER)]
    title, head = chance.choice(
        [([], [sep.join(HEADER)]), (["Sizes", ""], [sep.join(HEADER)]), ([], [])]
    )
    body = spaced(lines[1:], spacers if head else spacers[:-1], chance)
    text = end.join([*title, *head, *[sep] * chance.randint(0, 1), lines[0], *body]) + end
    settings = {"skiprows": len(title)} if head else {"header": None, "names": HEADER}
    return text, "pool.csv", pd.read_csv(io.StringIO(text), sep=sep, **settings)


def as_one_column(chance):
    lines = spaced([f"the text of {name}" for name, _ in items(chance)], ["", " ", '""'], chance)
    text = "\n".join(["text", *lines]) + "\n"
    return text, "pool.csv", pd.read_csv(io.StringIO(text))


def as_lines(chance):
    text = "\n".join(
        spaced([f"the text of {name}" for name, _ in items(chance)], ["", " "], chance)
    )
    return text, "pool.txt", pd.read_csv(io.StringIO(text), header=None)


def as_workbook(chance):
    above = chance.choice([[], [[]], [["Sizes"], []]])
    sheets = {
        name: [*above, HEADER, *spaced(items(chance, name), [[], [None, " "]], chance)]
        for name in ["north", "south"][: chance.randint(1, 2)]
    }
    content = workbook(**sheets)
    frames = pd.read_excel(io.BytesIO(content), None, header=len(above), engine="openpyxl")
    return content, "pool.xlsx", pd.concat(frames.values(), ignore_index=True)


def records(chance):
    filled = [dict(zip(HEADER, row, strict=True)) for row in items(chance)]
    return spaced(filled, [{}, dict.fromkeys(HEADER)], chance)


def as_json_lines(chance):
    text = "\n".join(spaced(map(json.dumps, records(chance)), [""], chance))
    return text, "pool.jsonl", pd.read_json(io.StringIO(text), lines=True)


def as_json(chance):
    text = json.dumps(records(chance), indent=chance.choice([None, 2]))
    return text, "pool.json", pd.read_json(io.StringIO(text))


def as_parquet(chance):
    content = pd.DataFrame(records(chance)).to_parquet()
    return content, "pool.parquet", pd.read_parquet(io.BytesIO(content))


@pytest.mark.parametrize(
    "write",
    [as_delimited, as_one_column, as_lines, as_workbook, as_json_lines, as_json, as_parquet],
)
def test_ids_join_onto_the_file_as_pandas_reads_it(save, write):
    for seed in range(25):
        content, name, frame = write(random.Random(seed))
        found, ids = read_items(save(content, name), ReadOptions(), silent)
        ours = {int(id_): cell for id_, cell in zip(ids, found.table.cells(0), strict=True) if cell}
        theirs = frame.iloc[:, 0].dropna()
        assert ours == theirs[theirs.str.contains(r"\d")].to_dict(), seed


def test_the_preview_says_how_many_rows_are_empty(save, read):
    assert noted(preview_pool(save(GAPS), ReadOptions()), "Left out 2 empty rows")
    assert not noted(read("x,y\n1,2\n\n3,4\n"), "empty")


@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame[["label"]].to_csv(),
        lambda frame: frame[["label"]].to_csv(index=False),
        lambda frame: frame[["label"]].dropna().to_csv(),
        lambda frame: frame[["label"]].dropna().to_csv(index=False),
        lambda frame: frame[["label"]].dropna()[::-1].to_csv(index_label="row"),
        lambda frame: frame[["label"]].dropna()[::-1].to_csv(index_label="id"),
        lambda frame: frame[["size", "label"]].to_csv(),
    ],
)
def test_labels_by_row_number_land_on_their_rows(save, read, write):
    frame = pd.read_csv(io.StringIO(GAPS))
    frame["label"] = frame["name"].map({"a": "cat", "b": "dog", "c": "cat", "d": "dog"})
    known, options = KnownItems.of_pool(read(GAPS)), ReadOptions(classes=("cat", "dog"))
    found = read_labels(save(write(frame), "labels.csv"), known, options)
    assert by_row(found) == {0: "cat", 1: "dog", 2: "cat", 3: "dog"}


def test_a_label_for_an_empty_row_lands_on_no_item(save, read):
    known = KnownItems.of_pool(read(GAPS))
    with pytest.raises(InputError, match=r"line 3: .* left out"):
        read_labels(save("label\n" + "cat\ndog\n" * 3, "labels.csv"), known, ReadOptions())


def test_some_bare_row_numbers_are_refused_where_the_pool_has_ids(save, read):
    known = KnownItems.of_pool(read(GAPS, id_column="name"))
    with pytest.raises(InputError, match="looks like ids"):  # Row 2 is the second item.
        read_labels(save(",label\n2,dog\n0,cat\n", "labels.csv"), known, ReadOptions())


@pytest.mark.parametrize(
    ("stored", "given", "new", "expected"),
    [
        ("0 2 3", "0 2 3 5 6", "0 0 0 1 1", "5 6"),
        ("0 1 2", "0 2 3 5 6", "0 0 0 1 1", "5 6"),
        ("0 2 3", "0 2", "1 1", "4 6"),
        ("0 2 3", "0 1 2 3", "1 0 0 1", "4 5"),
    ],
    ids=["grown", "grown, numbered without gaps", "another file", "overlapping"],
)
def test_added_items_get_free_row_numbers(stored, given, new, expected):
    is_new = [flag == "1" for flag in new.split()]
    assert (
        new_row_ids(Ids(stored.split()), Ids(given.split()), np.array(is_new)) == expected.split()
    )
