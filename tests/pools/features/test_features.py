"""Numbers, roles and the features that follow from them."""

import numpy as np
import pytest

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.preview import preview_pool
from labeler.pools.read import read_more
from tests.pools.files import PEOPLE, delimited, noted, npz, parquet, roles, rows_of

TEXTS = [
    "win a free prize now",
    "call now to win a free prize",
    "see you at dinner tonight",
    "dinner tonight at my place",
]


@pytest.mark.parametrize(
    ("separator", "cells", "values"),
    [
        (";", ["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (",", ["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (";", ["1.234,5", "1\u202f234,5", "12"], [1234.5, 1234.5, 12]),
        (",", ["1,234.5", "1'000", "1,234"], [1234.5, 1000, 1234]),
        (",", ["−1.5", "(2.5)", "3.5-"], [-1.5, -2.5, -3.5]),
        (",", ["$1.50", "2.50 €", " 3 "], [1.5, 2.5, 3]),
        (",", ["50%", "12.5 %", "1"], [0.5, 0.125, 1]),
        (",", ["1E3", "+.5", "１２"], [1000, 0.5, 12]),
    ],
)
def test_numbers_are_read_as_people_write_them(read, separator, cells, values):
    rows = [["x", "y"], *([cell, "1"] for cell in cells)]
    pool = read(delimited(rows, delimiter=separator), standardize=False)
    assert pool.features[:, 0].tolist() == values
    assert [row[0] for row in rows_of(pool)] == cells


def test_an_ambiguous_decimal_mark_must_be_named(read):
    text = "x;y\n1,234;1\n2,500;2\n"
    with pytest.raises(InputError, match=r"line 2: '1,234'.*two ways.*--decimal"):
        read(text)
    assert read(text, decimal=",", standardize=False).features[0, 0] == 1.234
    assert read(text, decimal=".", standardize=False).features[0, 0] == 1234


def test_mixed_decimal_marks_are_refused(read):
    with pytest.raises(InputError, match=r"line 4: '3\.5'.*another decimal mark"):
        read("x;y\n1,5;1\n2,5;2\n3.5;3\n")


@pytest.mark.parametrize("mark", ["", "NA", "?", "NaN", "n/a", "#DIV/0!", "-"])
def test_a_missing_number_gets_the_median_and_is_reported(read, mark):
    pool = read(f"x,y\n1,0\n{mark},1\n2,0\n9,1\n", standardize=False)
    assert pool.features[:, 0].tolist() == [1, 2, 2, 9]
    assert noted(pool, "'x': 1 missing cell imputed")
    assert rows_of(pool)[1][0] == mark


def test_categories_match_whatever_their_case_and_a_gap_is_its_own(read):
    pool = read("x,city\n0,Oslo\n0,oslo \n0,Bern\n0,BERN\n0,?\n0,Oslo\n")
    assert pool.features[:, 1:].argmax(axis=1).tolist() == [2, 2, 1, 1, 0, 2]
    assert noted(pool, "1 missing cell")


def test_ids_dates_codes_and_names_are_shown_but_not_measured(read):
    rows = [["", "user_id", "when", "zip", "name", "x"]]
    rows += [[i, 50 + i % 7, f"{i + 1}/1/2024", f"0{i}123", f"Ann B. {i}", i % 4] for i in range(9)]
    pool = read(delimited(rows))
    assert list(roles(pool).values()) == [*["shown"] * 5, "number"]
    assert pool.features.shape == (9, 1)
    assert roles(read(delimited(rows), roles={"zip": "category"}))["zip"] == "category"


def test_numbers_with_a_unit_are_pointed_out(read):
    pool = read("weight,x\n" + "".join(f"{n}.5 kg,{n}\n" for n in range(20)))
    assert noted(pool, "'weight' (numbers with a unit")


def test_day_numbers_are_dates(read):
    pool = read("joined,x\n45292,1\n45324,2\n45354,4\n")
    assert roles(pool)["joined"] == "shown" and noted(pool, "day numbers")


def test_a_forgotten_label_column_is_hidden_from_annotators(read):
    pool = read("x,verdict\n1,Spam\n2,ham\n3,spam\n", classes=("ham", "spam"))
    assert (roles(pool)["verdict"], pool.labels, pool.features.shape) == ("ignored", None, (3, 1))


def test_a_rating_tells_texts_apart_and_a_phone_number_does_not(read):
    pairs = ["I give it 1 of 5", "I give it 5 of 5", "Call 5550101 now", "Call 5550199 now"]
    features = read(delimited([["text"], *([text] for text in pairs + TEXTS)])).features
    assert not np.allclose(features[0], features[1], atol=0.01)
    assert np.allclose(features[2], features[3])


def test_texts_that_share_words_lie_close(read):
    pool = read(delimited([["text", "stars"], *([text, "3"] for text in TEXTS)]))
    assert (pool.kind, roles(pool)) == ("text", {"text": "text", "stars": "shown"})
    apart = np.linalg.norm(pool.features[:, None] - pool.features, axis=2)
    assert apart.argsort(axis=1)[:, 1].tolist() == [1, 0, 3, 2]


def test_arrays_are_measured_as_given_and_their_labels_are_not(read):
    X = np.arange(8.0).reshape(4, 2)
    pool = read(npz(X=X, y=np.array([0, 1, 1, 0])), "pool.npz", label_column="y")
    assert (pool.features.tolist(), pool.labels) == (X.tolist(), ["0", "1", "1", "0"])
    assert read(npz(X=X, y=np.arange(4)), "pool.npz").features.shape == (4, 2)
    assert read(npz(X=X), "pool.npz", standardize=True).features.std(axis=0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("cause", "arrays"),
    [
        ("row 2: column 'x1' is NaN", {"X": np.array([[1, 2], [np.nan, 3]])}),
        ("row 1: column 'x2' is infinite", {"X": np.array([[1, np.inf], [2, 3]])}),
        ("need pickle", {"X": np.array([[1, None], [2, 3]], object)}),
        ("no array X", {"a": np.ones((3, 2)), "b": np.ones((3, 2))}),
        ("is empty", {"X": np.ones((0, 2))}),
    ],
)
def test_bad_arrays_are_refused(read, cause, arrays):
    with pytest.raises(InputError, match=cause):
        read(npz(**arrays), "pool.npz")


VECTORS = {"c": [5, 6], "a": [1, 2], "spare": [0, 0], "b": [3, 4]}
EMBEDDINGS = {
    "wide.csv": delimited([["id", "e1", "e2"], *([id_, *row] for id_, row in VECTORS.items())]),
    "lists.csv": delimited([["name", "vector"], *VECTORS.items()]),
    "lists.jsonl": "".join(f'{{"id": "{id_}", "v": {row}}}\n' for id_, row in VECTORS.items()),
    "lists.parquet": parquet(id=list(VECTORS), v=np.array(list(VECTORS.values()), float).tolist()),
    "arrays.npz": npz(ids=np.array(list(VECTORS)), X=np.array(list(VECTORS.values()))),
    "in order.npz": npz(X=np.array([[1, 2], [3, 4], [5, 6]])),
}
LETTERS = "id,x\na,9\nb,8\nc,7\n"


@pytest.mark.parametrize("name", EMBEDDINGS)
def test_embeddings_are_matched_by_id(read, save, name):
    pool = read(LETTERS, embeddings=save(EMBEDDINGS[name], name))
    assert pool.features.tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("no embedding for 1 item: 'c'", "id,e\na,1\nb,2\n"),
        ("'a' has a second embedding", "id,e\na,1\na,2\nb,3\nc,4\n"),
        ("embedding of 'b' has a missing", "id,e\na,1\nb,\nc,4\n"),
        ("2 embeddings for 3 items", "e1,e2\n1.5,2\n2.5,3\n"),
        ("are not the pool's", "key,e\nq,1\nr,2\ns,3\n"),
        ("length is 3", 'id,e\na,"[1, 2]"\nb,"[1, 2, 3]"\nc,"[1, 2]"\n'),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(read, save, cause, content):
    with pytest.raises(InputError, match=cause):
        read(LETTERS, embeddings=save(content, "embeddings.csv"))


@pytest.mark.parametrize("rows", [PEOPLE, [["text"], *([text] for text in TEXTS)]])
def test_more_items_are_measured_by_the_fitted_transform(read, save, rows):
    pool = read(delimited(rows))
    reordered = save(delimited(row[::-1] for row in (rows[0], rows[2])), "more.csv")
    more = read_more(reordered, ReadOptions(), pool.columns, pool.transform)
    assert rows_of(more) == [rows[2]]
    np.testing.assert_allclose(more.features, pool.features[1:2], atol=1e-6)


def test_the_preview_counts_rows_gaps_and_duplicates(save):
    preview = preview_pool(save("Survey\nx;y\n1;2\n1;2\nNA;3\n4;5\n"), ReadOptions())
    assert (preview.rows, preview.header_row, preview.separator) == (4, 2, ";")
    assert [column.missing for column in preview.columns] == [1, 0]
    assert (preview.duplicates, preview.first_item, preview.problem) == (1, ["1", "2"], None)


def test_the_preview_shows_the_columns_beside_a_problem(save):
    preview = preview_pool(save("x,y\n1,2\n3,inf\n"), ReadOptions())
    assert "infinite" in preview.problem
    assert [column.name for column in preview.columns] == ["x", "y"]
