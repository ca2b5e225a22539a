"""A label that its file takes back is never imported. An item's own status takes none back."""

import json

import pytest

from labeler.pools.labels.answer_files import read_answers
from labeler.pools.labels.guesses import read_each
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from tests.pools.files import (
    CLASSES,
    IDS,
    LABELS,
    TEXTS,
    by_row,
    delimited,
    json_lines,
    noted,
    roles,
)

OPTIONS = ReadOptions(classes=CLASSES)
STANDING = [label if at % 2 else None for at, label in enumerate(LABELS)]
BY_ROW = {row: label for row, label in enumerate(STANDING) if label}
MARKS = [
    ("answer", "reject", "accept"),
    ("answer", "ignore", "accept"),
    ("AssignmentStatus", "Rejected", "Submitted"),
    ("ASSIGNMENTSTATUS", "rejected", "approved"),
    ("wascancelled", "1", "0"),
    ("ASSIGNMENT:status", "EXPIRED", "APPROVED"),
    ("review_status", "Rejected - off topic", "looks fine"),
    ("label.responses.status", '["discarded"]', '["submitted"]'),
    ("annotation state", "Cancelled", ""),
    ("was_cancelled", "True", "False"),
    ("_tainted", "true", "false"),
    ("status", "REJECTED", "approved"),
    ("Status", "abgelehnt", "angenommen"),
    ("verdict", "declined", "pending"),
    ("final_approval_status", "rejected", "approved"),
    ("TaskStatus", "skipped", "completed"),
    ("status", "Discarded", "Default"),
    ("skipped", "true", "false"),
    ("is_rejected", "1", "0"),
    ("approved", "no", "yes"),
]


def marked(name, void, stands):
    cells = [stands if label else void for label in STANDING]
    return [["id", "text", "label", name], *zip(IDS, TEXTS, LABELS, cells, strict=True)]


@pytest.fixture
def known(read):
    return KnownItems.of_pool(read(delimited([["id", "text"], *zip(IDS, TEXTS, strict=True)])))


@pytest.mark.parametrize("mark", MARKS, ids=str)
def test_in_a_pool_a_labels_file_and_guesses(read, save, known, mark):
    pool = read(content := delimited(marked(*mark)), label_column="label", classes=CLASSES)
    assert (pool.labels, roles(pool)[mark[0]]) == (STANDING, "ignored")
    assert noted(pool, "Left out 6 labels")
    assert by_row(read_labels(save(content), known, OPTIONS)) == BY_ROW
    [source] = read_each([save(content)], known, CLASSES).sources
    assert [CLASSES[own] if own >= 0 else None for own in source.labels] == STANDING


def test_a_status_that_the_pool_lacks_is_about_the_labels(save, known):
    rows = [[row[3], row[0], row[2]] for row in marked("Status", "TIMED-OUT", "completed")]
    assert by_row(read_labels(save(delimited(rows)), known, OPTIONS)) == BY_ROW


@pytest.mark.parametrize(
    ("mark", "order", "stated"),
    [
        (("status", "rejected", "open"), [0, 1, 2, 3], {}),
        (("order status", "cancelled", "completed"), [0, 1, 2, 3], {}),
        (("loan_status", "rejected", "approved"), [0, 1, 2, 3], {}),
        (("OrderStatus", "Rejected", "Accepted"), [0, 1, 2, 3], {}),
        (("application_decision", "rejected", "approved"), [0, 1, 2, 3], {}),
        (("is_canceled", "1", "0"), [0, 1, 2, 3], {}),
        (("status", "rejected", "approved"), [0, 1, 3, 2], {}),
        (("status", "rejected", "approved"), [0, 1, 2, 3], {"roles": {"status": "category"}}),
    ],
)
def test_an_items_own_status_takes_no_label_back(read, save, mark, order, stated):
    content = delimited([row[at] for at in order] for row in marked(*mark))
    pool = read(content, label_column="label", classes=CLASSES, **stated)
    assert pool.labels == LABELS and roles(pool)[mark[0]] != "ignored"
    assert bool(stated) != noted(pool, "taken to describe the items")
    assert len(by_row(read_labels(save(content), KnownItems.of_pool(pool), OPTIONS))) == 12


def test_a_named_subject_outweighs_a_worker_and_a_column_that_the_pool_lacks(save, known):
    header, *rows = marked("loan_status", "rejected", "approved")
    path = save(delimited([[*header, "annotator"], *([*row, "ann"] for row in rows)]))
    assert by_row(read_labels(path, known, OPTIONS)) == dict(enumerate(LABELS))


def test_a_status_that_is_named_after_the_label_column_is_about_it(read):
    _, *rows = marked("", "rejected", "approved")
    content = delimited([["id", "text", "topic", "topic_status"], *rows])
    assert read(content, label_column="topic").labels == STANDING


def test_rejected_can_be_a_class(read):
    rows = [[text, *["accept" if at % 2 else "reject"] * 2] for at, text in enumerate(TEXTS)]
    pool = read(delimited([["text", "label", "decision"], *rows]), label_column="label")
    assert pool.labels == ["reject", "accept"] * 6


def test_our_own_exports_labels_outlive_the_pools_old_verdicts(read):
    rows = [
        [id_, "login", "answered", text, "1", "reject"]
        for id_, text in zip(IDS, TEXTS, strict=True)
    ]
    header = ["id", "label", "source", "text", "confidence", "answer"]
    assert read(delimited([header, *rows])).labels == ["login"] * 12


@pytest.mark.parametrize(
    "header",
    [
        ["Input.id", "Input.text", "Answer.category.label", "AssignmentStatus", "WorkerId"],
        ["INPUT:key", "INPUT:text", "OUTPUT:result", "ASSIGNMENT:status", "ASSIGNMENT:worker_id"],
        ["item", "text", "answer", "status", "worker"],
    ],
)
def test_a_crowds_rejected_answers_do_not_vote(save, known, header):
    good = [[*own, "Approved", "ann"] for own in zip(IDS, TEXTS, LABELS, strict=True)]
    bad = [[*own, "billing", "Rejected", "bob"] for own in zip(IDS, TEXTS, strict=True)]
    found = read_answers(save(delimited([header, *bad, *good])), known, OPTIONS)
    assert found.labels == {(row, "ann"): row % 3 for row in range(12)}
    assert [note for note in found.notes if "Left out" in note] == [
        f"Left out 12 labels that column {header[3]!r} marks as 'Rejected'."
    ]


def prodigy(*rows):
    about = {"score": 0.5, "_view_id": "classification", "_annotator_id": "ann"}
    return "\n".join(
        json.dumps({"text": TEXTS[at], "_input_hash": at, **given, "answer": answer} | about)
        for at, given, answer in rows
    )


def test_prodigys_questions_about_one_text_are_one_item(read, save, known):
    asked = [(0, "login", "reject"), (0, "delivery", "accept"), (1, "login", "reject")]
    asked += [(2, "login", "accept"), (0, "billing", "reject")]
    content = prodigy(*((at, {"label": label}, answer) for at, label, answer in asked))
    pool = read(content, "done.jsonl")
    assert pool.labels == ["delivery", None, "login"]
    assert [own.name for own in pool.columns if own.visible] == ["text"]
    answers = read_answers(save(content, "done.jsonl"), known, OPTIONS).labels
    assert answers == {(0, "ann"): 0, (2, "ann"): 2}
    # One accepted tag says nothing of the others.
    tags = read(content, "done.jsonl", multilabel=True, classes=CLASSES)
    assert tags.labels == ["delivery", None, None]


def test_prodigys_choices_are_labels(read):
    chosen = [(["login"], "accept"), (["billing"], "ignore"), (["login", "billing"], "accept")]
    content = prodigy(*((at, {"accept": own}, how) for at, (own, how) in enumerate(chosen)))
    assert read(content, "done.jsonl").labels == ["login", None, None]
    assert read(content, "done.jsonl", multilabel=True).labels == ["login", None, "billing|login"]
    other = read(content, "done.jsonl", classes=("calm", "angry"))
    assert other.labels is None and [own.name for own in other.columns if own.visible] == ["text"]


def test_json_lines_with_only_an_answer_beside_the_label(read):
    pool = read(json_lines(marked("answer", "reject", "accept")), "a.jsonl", label_column="label")
    assert pool.labels == STANDING


def test_a_crowd_tools_own_id_does_not_stand_in_for_the_pools(read, save):
    pool = read(delimited([["id", "text"], *zip(IDS, TEXTS, strict=True)]))
    rows = ([7000 + at, not at % 2, "ann", LABELS[at], IDS[at]] for at in range(len(IDS)))
    path = save(delimited([["_id", "_tainted", "_worker_id", "label", "id"], *rows]), "a.csv")
    known = KnownItems.of_pool(pool)
    assert {row for row, _ in read_answers(path, known, OPTIONS).labels} == set(BY_ROW)
