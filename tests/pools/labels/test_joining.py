"""Each row of a second file lands on its own item, or the file is refused."""

import random

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from tests.pools.files import by_row, delimited, json_lines, picture, workbook, zipped

CLASSES = ("stay", "leave")
CUSTOMERS = "Customer ID,age,fee\n1,28,72.50\n2,68,16.94\n3,28,64.5\n4,45,10.25\n"
NO_IDS = "age,fee\n28,72.50\n68,16.94\n28,64.5\n45,10.25\n"
BY_ROW = {"roles": {"Customer ID": "shown"}}


@pytest.fixture
def land(read, save):
    def land(pool, labels, id_column=None, **options):
        known = KnownItems.of_pool(read(pool, **options))
        reading = ReadOptions(id_column=id_column, classes=CLASSES)
        return by_row(read_labels(save(labels, "labels"), known, reading))

    return land


@pytest.mark.parametrize("options", [{}, BY_ROW], ids=["ids", "row numbers"])
@pytest.mark.parametrize(
    "labels",
    [
        "Customer ID,label\n3,stay\n1,leave\n",
        "customer_id;label\n3.0;stay\n1.0;leave\n",
        "customer,label\n3,stay\n1,leave\n",
        "id,Customer ID,label\n0,3,stay\n1,1,leave\n",
        "age;fee;label\n28;64,50;stay\n28;72,5;leave\n",
        "years,monthly,label\n28,64.5,stay\n28,72.5,leave\n45,10.25,\n68,16.94,\n",
        ",fee,label\n0,64.5,stay\n1,72.5,leave\n",
        ",label\n2,stay\n0,leave\n1,\n3,\n",
        "fee,label\n72,leave\n17,\n64,stay\n10,\n",
    ],
)
def test_labels_land_on_their_customers(land, labels, options):
    assert land(CUSTOMERS, labels, **options) == {0: "leave", 2: "stay"}


@pytest.mark.parametrize(
    ("cause", "pool", "labels", "options"),
    [
        ("two ways", CUSTOMERS, "id,label\n3,stay\n1,leave\n", BY_ROW),
        ("looks like ids", NO_IDS, "Customer ID,label\n3,stay\n1,leave\n", {}),
        ("looks like ids", NO_IDS, "n,label\n3,stay\n1,leave\n4,stay\n2,stay\n", {}),
        ("any of 2 items that have '28'", NO_IDS, "age,label\n28,stay\n68,leave\n", {}),
        ("no item with '11.5' in 'fee'", NO_IDS, "fee,label\n11.5,stay\n64.5,stay\n", {}),
        ("other items", CUSTOMERS, "id,fee,label\n1,64.5,stay\n2,72.5,stay\n", {}),
    ],
)
def test_what_is_ambiguous_is_refused(land, cause, pool, labels, options):
    with pytest.raises(InputError, match=cause):
        land(pool, labels, **options)


def test_naming_the_id_column_settles_it(land):
    assert land(CUSTOMERS, "id,label\n3,stay\n1,leave\n", "id", **BY_ROW) == {3: "stay", 1: "leave"}


def test_another_files_row_numbers_yield_to_the_cells(land):
    export = "id,label,source,age,fee,confidence\n0,stay,answered,45,10.25,1\n1,stay,,28,64.5,\n"
    assert land(NO_IDS, export) == {3: "stay", 2: "stay"}


def test_embeddings_follow_the_shared_column(read, save):
    vectors = save("fee,vector\n10.25,[4 0]\n72.5,[1 0]\n64.5,[3 0]\n16.94,[2 0]\n", "e.csv")
    assert read(NO_IDS, embeddings=vectors).features[:, 0].tolist() == [1, 2, 3, 4]


def test_a_pictures_table_goes_by_its_file_names_and_not_its_numbers(read):
    files = {"1.png": picture("red"), "2.png": picture("blue")}
    files["about.csv"] = "n,file,kind\n1,2.png,blue\n2,1.png,red\n"
    assert read(zipped(files), label_column="kind").labels == ["red", "blue"]


def test_a_picture_is_not_its_namesake_in_another_class_folder(land):
    pool = zipped({"cat/1.png": picture("red"), "dog/2.png": picture("blue")})
    assert land(pool, "file,label\nold/dog/2.png,stay\n") == {1: "stay"}
    with pytest.raises(InputError):
        land(pool, "file,label\ndog/1.png,stay\ncat/2.png,stay\n")


def saved(rows, chance):
    form = chance.choice(["csv", "csv", "semicolons", "json", "xlsx"])
    if form == "semicolons":
        return delimited(
            (
                [str(c).replace(".", ",") if isinstance(c, float) else c for c in row]
                for row in rows
            ),
            delimiter=";",
        )
    writers = {"csv": delimited, "json": json_lines, "xlsx": lambda rows: workbook(sheet=rows)}
    return writers[form](rows)


@pytest.mark.parametrize("seeds", [range(start, start + 40) for start in (0, 40, 80, 120)])
@pytest.mark.slow
def test_however_the_files_are_rearranged_no_label_lands_on_another_item(land, seeds):
    landed = 0
    for seed in seeds:
        chance, count = random.Random(seed), 24
        first = chance.choice([0, 1, 100])
        columns = {
            chance.choice(["id", "Customer ID", "userId"]): list(range(first, first + count)),
            "age": [chance.randint(1, 30) for _ in range(count)],
            "fee": (np.random.default_rng(seed).random(count) * 90).round(4).tolist(),
            "city": [chance.choice(["Oslo", "Bern", "Rome"]) for _ in range(count)],
        }
        ids = next(iter(columns))
        if chance.random() < 0.3:
            del columns[ids]
        truth = [chance.choice(CLASSES) for _ in range(count)]
        order = chance.sample(range(count), count) if chance.random() < 0.5 else range(count)
        pool = [list(columns), *([cells[at] for cells in columns.values()] for at in order)]

        kept = chance.sample(list(columns), chance.randint(1, len(columns)))
        spellings = [str, str, str.upper, lambda name: f"their {name[::-1]}"]
        retype = chance.choice([lambda cell: cell, str, lambda c: c if c == str(c) else float(c)])
        rows = chance.sample(range(count), chance.choice([count, count, 12, 5]))
        labels = [[*(chance.choice(spellings)(name) for name in kept), "label"]]
        labels += [[*(retype(columns[name][at]) for name in kept), truth[at]] for at in rows]
        options = {"roles": {ids: "shown"}} if ids in columns and chance.random() < 0.3 else {}
        try:
            found = land(saved(pool, chance), saved(labels, chance), **options)
        except InputError:
            assert not {"fee", ids} & set(labels[0]), seed
            continue
        assert found == {order.index(at): truth[at] for at in rows}, seed
        landed += 1
    assert landed > len(seeds) / 2
