import pytest

from labeler.errors import InputError
from labeler.pools.ids import Ids
from labeler.pools.labels.class_names import encode_labels, match_labels
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labeled_pool, read_labels
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from tests.pools.files import by_row, workbook

IDS = ["007", "7", "b"]
KNOWN = ReadOptions(classes=("cat", "dog"))


def test_spellings_of_a_class_are_one_class():
    classes, labels = encode_labels(["Spam", " spam ", "ham", "Spam", None, "?", "SPAM."])
    assert (classes, labels.tolist()) == (["ham", "Spam"], [1, 1, 0, 1, -1, -1, 1])


def test_numbers_sort_as_numbers_and_codes_keep_their_zeros():
    assert encode_labels(["10", "2", "2.0", "2", "-1"])[0] == ["-1", "2", "10"]
    assert len(encode_labels(["01", "1"])[0]) == 2


def test_a_label_outside_the_classes_is_refused_naming_them():
    with pytest.raises(InputError, match=r"'b' has the label 'cow'.*'cat', 'dog'"):
        match_labels(TypedLabels.of(["Cat", None, "cow"]), KNOWN.classes, IDS.__getitem__)


def test_a_class_may_be_called_na():
    assert match_labels(TypedLabels.of(["NA", "?"]), ["EU", "NA"], str).tolist() == [1, -1]


@pytest.mark.parametrize(
    "content",
    [
        "id,label\nb,dog\n007,cat\n",
        "b,dog\n007,cat\n",
        "Done so far\n\nverdict;item;by\ndog;b;me\ncat;007;you\n;7;me\n".encode("utf-16"),
        '{"id": "007", "label": "cat"}\n{"id": "b", "label": "dog"}\n',
        workbook(s=[["id", "label"], ["007", "cat"], [7, None], ["b", "dog"]]),
        "label\ncat\n\ndog\n",
        "id,label,source,confidence\n007,cat,answered,1\n7,cat,inferred,0.6\nb,dog,imported,1\n",
    ],
)
def test_a_labels_file_is_matched_by_id_or_else_by_position(save, content):
    assert by_row(read_labels(save(content), KnownItems(Ids(IDS)), KNOWN)) == {0: "cat", 2: "dog"}


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("line 3: the pool has no item with the id 'z'", "id,label\nb,dog\nz,cat\n"),
        ("labeled twice", "id,label\nb,dog\nb,cat\n"),
        ("2 rows for 3 items", "label\ncat\ndog\n"),
        ("looks like ids", "name,label\np,cat\nq,dog\nr,cat\n"),
        ("Name the column", "id,first,second\nb,cat,dog\n7,dog,dog\n"),
    ],
)
def test_a_labels_file_that_does_not_fit_is_refused(save, cause, content):
    with pytest.raises(InputError, match=cause):
        read_labels(save(content), KnownItems(Ids(IDS)), KNOWN)


def test_the_truth_may_come_from_a_second_file(save):
    truth = save("id;class\nb;Dog\na;cat\n", "truth.csv")
    _, classes, labels = read_labeled_pool(save("id,x\na,1\nb,2\n"), ReadOptions(), truth, silent)
    assert (classes, labels.tolist()) == (["cat", "Dog"], [0, 1])


def test_a_label_column_left_in_an_export_or_beside_the_truth_is_not_measured(save):
    export = save(
        "id,label,source,x,class,confidence\n0,0,answered,1.5,0,1.0\n1,1,answered,2.5,1,1.0\n"
    )
    beside = save("x,kind\n1,cat\n2,dog\n3,cat\n4,dog\n", "beside.csv")
    truth = save("label\ncat\ndog\ncat\ndog\n", "truth.csv")
    for path, labels in [(export, None), (beside, truth)]:
        pool, _, _ = read_labeled_pool(path, ReadOptions(), labels, silent)
        assert pool.features.shape[1] == 1
        assert "holds class names" in pool.notes[0]


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("only one class", "x,y\n1,a\n2,A\n"),
        ("no label for 1 item", "x,y\n1,a\n2,\n3,b\n"),
        ("30 different labels", "x,y\n" + "".join(f"1,{n}.5\n" for n in range(30))),
    ],
)
def test_analysis_needs_every_label_and_a_few_classes(save, cause, content):
    with pytest.raises(InputError, match=cause):
        read_labeled_pool(save(content), ReadOptions(label_column="y"), None, silent)
