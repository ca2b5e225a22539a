import numpy as np
import pytest

from labeler import InputError
from labeler.pools.labels.predictions import read_predictions
from labeler.pools.pool import Column
from tests.pools.files import known_items

IDS = ["007", "b", "c"]
COLUMNS = [Column("id", "id"), Column("size", "number")]
ROWS = [["007", "0.4"], ["b", "0.5"], ["c", "0.6"]]
WORDS, DIGITS = ["ham", "spam"], ["0", "1"]


@pytest.fixture
def read(tmp_path):
    def read(text, classes=WORDS, columns=(), **options):
        path = tmp_path / "mine.csv"
        path.write_text(text.replace("|", "\n"))
        outputs = read_predictions(path, known_items(IDS, columns, ROWS), classes, **options)
        return {name: np.round(out.astype(float), 3).tolist() for name, out in outputs.items()}

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,svm,tree|c,ham,ham|007,spam,ham|b,ham,spam",
        "Results||svm;tree;ID| SPAM ;Ham;007|ham;spam; b||ham;ham;c",
        ",id,svm,tree,confidence|0,007,spam,ham,0.5|1,b,ham,spam,0.6|2,c,ham,ham,0.7",
        "sku,svm,tree|007,spam,ham|b,ham,spam|c,ham,ham",
    ],
)
def test_labels_are_matched_by_id_however_the_file_was_saved(read, text):
    assert read(text) == {"svm": [1, 0, 0], "tree": [0, 1, 0]}


@pytest.mark.parametrize(
    ("text", "classes", "name"),
    [
        ("id,svm:spam,svm:ham|007,0.9,0.1|b,0.25,0.75|c,0,1", WORDS, "svm"),
        ("id;svm: Ham|007;0,1|b;0,75|c;1", WORDS, "svm"),
        ("id,P(spam)|007,0.9|b,0.25|c,0", WORDS, "P"),
        ("id,ham,spam|007,0.1,0.9|b,0.75,0.25|c,1,0", WORDS, "mine"),
        ("id,0,1|007,0.1,0.9|b,0.75,0.25|c,1,0", DIGITS, "mine"),
        ("id,net_0,net_1|007,0.1,0.9|b,0.75,0.25|c,1,0", DIGITS, "net"),
        ("id,run_0|007,0.9|b,0.25|c,0", DIGITS, "run_0"),
    ],
)
def test_probabilities_go_to_the_class_that_they_name(read, text, classes, name):
    assert read(text, classes) == {name: [[0.1, 0.9], [0.75, 0.25], [1, 0]]}


def test_numbered_models_are_not_taken_for_numbered_classes(read):
    outputs = read("id,model_0,model_1|007,1,1|b,0,1|c,0,0", DIGITS)
    assert outputs == {"model_0": [1, 0, 0], "model_1": [1, 1, 0]}


def test_unnamed_probabilities_are_those_of_the_positive_class(read):
    assert read("id,svm|007,0.9|b,0.2|c,0", positive=0)["svm"][0] == [0.9, 0.1]


def test_the_pools_own_columns_are_passed_over(read):
    text = "id,size,svm|007,0.4,1|b,0.5,0|c,0.6,1"
    assert list(read(text, DIGITS, COLUMNS)) == ["svm"]


def test_without_ids_the_pools_own_columns_place_each_prediction(read):
    assert read("size,svm|0.6,1|0.40,1|0.5,0", DIGITS, COLUMNS) == {"svm": [1, 0, 1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,svm|007,ham|b,ham", r"1 missing id \('c'\)"),
        ("id,svm|7,ham|b,ham|c,ham", r"missing id \('007'\) and 1 unknown id \('7'\)"),
        ("id,svm|007,ham|b,ham|c,ham|b,spam", r"repeated id \('b'\)"),
        ("svm,tree|ham,ham|ham,spam", "2 rows for 3 items"),
        ("id|007|b|c", "no column of predictions"),
        ("id,svm|007,ham|b,eggs|c,ham", "3: 'eggs'"),
        ("id,svm|007,ham|b,|c,ham", "3 has no prediction"),
        ("id,svm|007,0.1|b,0.2|c,0.3", "like 'svm:spam'"),
        ("id,svm|007,0|b,1|c,1", "which class"),
        ("id,svm:spam|007,0.1|b,-2.5|c,0.3", "'-2.5'.*not a probability"),
        ("id,svm:spam|007,0.1|b,NA|c,0.3", "'NA'.*not a probability"),
        ("id,a:ham,a:spam|007,0.5,0.5|b,0.5,0.7|c,1,0", "add up to 1.2"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
