"""Dashes for "not yet", and labels that are no class."""

import pytest

from labeler.pools.labels.class_names import UnknownLabel, UnknownLabelsError, match_labels
from labeler.pools.labels.typed import TypedLabels
from tests.pools.files import CLASSES, TEXTS, delimited, noted, roles


def labeled(labels, name="label"):
    return delimited([["text", name], *zip(TEXTS, labels, strict=False)])


@pytest.mark.parametrize(
    "stated", [{}, {"classes": CLASSES}, {"classes": CLASSES, "multilabel": True}]
)
def test_a_dash_is_no_label_yet(read, stated):
    pool = read(labeled(["login", "-", " – ", "--", "billing"]), label_column="label", **stated)
    assert pool.labels == ["login", None, None, None, "billing"]


@pytest.mark.parametrize("classes", [(), ("+", "-", "0")])
def test_a_dash_can_be_a_class(read, classes):
    assert read(labeled("+-0-"), label_column="label", classes=classes).labels == list("+-0-")


def test_a_column_that_is_mostly_dashes_is_still_hidden(read):
    pool = read(labeled([*CLASSES, *"-" * 9], "topic"), classes=CLASSES)
    assert roles(pool)["topic"] == "ignored"


def test_labels_are_mapped_once_and_whatever_their_case(read):
    meant = {"Biling": "billing", "todo": "", "login": "delivery", "delivery": "login"}
    content = labeled(["biling", "BILING ", "todo", "login", "delivery"])
    pool = read(content, label_column="label", label_map=meant)
    assert pool.labels == ["billing", "billing", None, "delivery", "login"]
    assert noted(pool, "Read 'todo' as no label in 1 row")


def test_tags_are_mapped_one_by_one(read):
    stated = {
        "label_map": {"biling": "billing", "misc": ""},
        "classes": CLASSES,
        "multilabel": True,
    }
    pool = read(labeled(["login|biling", "misc, login", "misc"]), label_column="label", **stated)
    assert pool.labels == ["billing|login", "login", None]


def test_a_refusal_lists_every_unknown_label_with_the_class_that_it_may_mean():
    typed = ["relevent", "level 2", "irrelevant", "relevent"]
    with pytest.raises(UnknownLabelsError, match="Item 'a' has the label 'relevent'") as refusal:
        match_labels(TypedLabels.of(typed), ["relevant", "level 1"], "abcd".__getitem__)
    assert refusal.value.labels == [
        UnknownLabel("relevent", 2, "relevant"),
        UnknownLabel("level 2", 1, None),
        UnknownLabel("irrelevant", 1, None),
    ]
