import json

import pytest

from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from tests.pools.files import by_row, delimited, noted, picture, zipped

TEXTS = [f"the {word} was here" for word in ("rain", "gear", "soil", "brake", "seed", "tyre")]
GIVEN = [[["farm"]], [["car"], ["farm"], ["Car "]], [], [["farm"], ["car"]], [["farm", "car"]]]
GIVEN += [[["car"]]]
LABELS = ["farm", "car", None, None, None, "car"]


def annotation(choices, **more):
    value = {"value": {"choices": choices}, "from_name": "topic", "to_name": "t", "type": "choices"}
    return {"id": 1, "completed_by": 1, "result": [value], "lead_time": 2.5} | more


def tasks(data):
    return [
        {"id": 6 - at, "annotations": list(map(annotation, given)), "data": own, "predictions": []}
        for at, (own, given) in enumerate(zip(data, GIVEN, strict=True))
    ]


def flat(tasks):
    for task in tasks:
        for one in task["annotations"] or [None]:
            chosen = one and one["result"][0]["value"]
            label = (
                {"topic": chosen if chosen["choices"][1:] else chosen["choices"][0]} if one else {}
            )
            about = {"annotator": one and 1, "annotation_id": one and 7, "created_at": one and "x"}
            yield task["data"] | {"id": task["id"]} | label | about | {"lead_time": one and 2.5}


def as_csv(tasks):
    records = list(flat(tasks))
    names = sorted({name for record in records for name in record})
    cells = [[record.get(name) for name in names] for record in records]
    return delimited(
        [names, *([json.dumps(c) if type(c) is dict else c for c in r] for r in cells)]
    )


FORMS = {
    "full.json": lambda tasks: json.dumps(tasks),
    "min.json": lambda tasks: json.dumps(list(flat(tasks)), indent=2),
    "sorted.json": lambda tasks: json.dumps(list(flat(tasks)), sort_keys=True).replace(
        "topic", "a"
    ),
    "flat.csv": as_csv,
}


@pytest.mark.parametrize("name", FORMS)
def test_an_export_is_a_pool_of_its_data_with_peoples_labels(read, name):
    pool = read(FORMS[name](tasks({"text": text} for text in TEXTS)), name)
    assert pool.labels == LABELS
    assert [role for _, role in pool.columns] == ["text", "label", "id"]
    assert noted(pool, "2 tasks have tied annotations or several classes")


@pytest.mark.parametrize("name", FORMS)
def test_labels_find_their_items_whatever_the_tasks_are_numbered(read, save, name):
    pool = read(delimited([["id", "text"], *enumerate(TEXTS, 1)]))
    path = save(FORMS[name](tasks({"text": text} for text in TEXTS)), name)
    found = read_labels(path, KnownItems.of_pool(pool), ReadOptions(classes=("farm", "car")))
    assert by_row(found) == {0: "farm", 1: "car", 5: "car"}


def test_uploaded_pictures_are_known_under_their_prefix(read, save):
    pool = read(zipped({f"{n}.png": picture((n, 0, 0)) for n in range(1, 7)}), "photos.zip")
    data = ({"image": f"/data/upload/3/0a1b2c3{n}-{n}.png"} for n in range(1, 7))
    path = save(json.dumps(tasks(data)), "done.json")
    found = read_labels(path, KnownItems.of_pool(pool), ReadOptions())
    assert by_row(found) == {0: "farm", 1: "car", 5: "car"}


def test_skips_and_predictions_are_no_labels_and_ground_truth_wins(read):
    given = tasks({"text": text, "id": f"t{at}"} for at, text in enumerate(TEXTS))
    given[0]["annotations"][0]["was_cancelled"] = True
    given[1]["annotations"][1]["ground_truth"] = True
    given[2]["predictions"] = [annotation(["car"])]
    pool = read(json.dumps(given), "done.json")
    assert (pool.ids[0], pool.labels[:3]) == ("t0", [None, "farm", None])
    assert noted(pool, "predictions of 1 task")


def test_a_flat_export_with_two_candidates_hides_both_and_asks(read):
    given = tasks({"text": t, "shop": "ab"[len(t) % 2]} for t in TEXTS)
    content = as_csv([task for task in given if task["annotations"]])
    pool = read(content)
    assert pool.labels is None and noted(pool, "Say which holds the labels")
    assert [column.name for column in pool.columns if column.visible] == ["text", "task_id"]
    assert read(content, classes=("farm", "car")).labels[:2] == ["farm", "car"]


def test_of_several_controls_the_most_used_gives_the_labels(read):
    given = tasks({"text": text} for text in TEXTS)
    given[0]["annotations"][0]["result"][0]["from_name"] = "older"
    pool = read(json.dumps(given), "done.json")
    assert pool.labels == [None, *LABELS[1:]] and noted(pool, "hidden columns: 'older'")
    assert read(json.dumps(given), "done.json", label_column="older").labels[:2] == ["farm", None]


def test_a_task_that_is_exported_twice_is_one_item(read):
    given = tasks({"text": text} for text in TEXTS)
    other = {**given[0], "data": {"text": "another project's first task"}}
    assert read(json.dumps([*given, *given]), "done.json").ids == list("654321")
    assert read(json.dumps([*given, *given, other]), "done.json").labels == [*LABELS, "farm"]


def test_an_annotation_that_a_reviewer_rejected_is_no_label(read):
    given = tasks({"text": text} for text in TEXTS)
    given[0]["annotations"][0]["last_action"] = "rejected"
    given[3]["annotations"][0]["reviews"] = [{"accepted": True}, {"accepted": False}]
    given[5]["annotations"][0]["reviews"] = [{"accepted": False}, {"accepted": True}]
    pool = read(json.dumps(given), "done.json")
    assert pool.labels == [None, "car", None, "car", None, "car"]
    assert noted(pool, "Left out 2 rejected or skipped annotations")


def test_a_flat_exports_taxonomy_gives_its_leaves_unless_cancelled(read):
    header = ["annotation_id", "annotator", "id", "lead_time", "topic", "text", "was_cancelled"]
    cells = [json.dumps([{"taxonomy": [["things", leaf]]}]) for leaf in ("farm", "car") * 3]
    rows = [[n, 1, n, 2.5, cells[n], TEXTS[n], n == 2] for n in range(6)]
    assert read(delimited([header, *rows])).labels == ["farm", "car", None, "car", "farm", "car"]
