import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labeler.errors import InputError
from labeler.label_space import Tags
from labeler.pools.formats.label_studio_export import write_tasks
from labeler.pools.ids import Ids
from labeler.pools.labels.answer_files import read_answers
from labeler.pools.labels.class_names import match_labels
from labeler.pools.labels.guesses import read_each
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import match_file, read_labeled_pool
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.preview import preview_pool
from labeler.progress import silent
from tests.pools.files import workbook

TAGS = ("card", "fee", "late pay")
SPACE = Tags(3)
IDS = ["a", "b", "c", "d"]
# The item c has no tags, and nobody has labeled d.
RIGHT = {"a": ["card", "late pay"], "b": ["fee"], "c": []}


def read(path, **options):
    reading = ReadOptions(classes=TAGS, multilabel=True, **options)
    found = match_file(path, KnownItems(Ids(IDS)), reading)
    matched = match_labels(found.of_items.by_row(len(IDS)), TAGS, IDS.__getitem__, space=SPACE)
    labels = {row: label for row, label in enumerate(matched.tolist()) if label >= 0}
    named = {IDS[row]: SPACE.named(label, TAGS) for row, label in labels.items()}
    return named, " ".join(found.joined.table.notes)


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(**columns):
    pq.write_table(pa.table(columns), sink := io.BytesIO())
    return sink.getvalue()


def task(id_, *annotations):
    results = (
        [{"from_name": "topic", "type": "choices", "value": {"choices": one}}] if one else []
        for one in annotations
    )
    return {"data": {"id": id_}, "annotations": [{"result": result} for result in results]}


FILES = {
    "joined": "id,tags\na,card|late pay\nb,fee\nc,none of these\nd,\n",
    "other spellings": "id,tags\na, Late Pay | CARD |\nb,fee|fee\nc,None of these\nd,NA\n",
    "commas": 'id,tags\na,"card, late pay"\nb,fee\nc,[]\nd,\n',
    "semicolons": "id,tags\na,card;late pay\nb,fee\nc,[]\nd,\n",
    "lines": 'id,tags\na,"card\nlate pay"\nb,fee\nc,[]\nd,\n',
    "no header": "a,card|late pay\nb,fee\nc,[]\nd,\n",
    "any name": "id,by,said\na,me,card|late pay\nb,me,fee\nc,you,[]\nd,me,\n",
    "pandas": "id,tags\na,\"['card', 'late pay']\"\nb,['fee']\nc,[]\nd,\n",
    "numpy": "id,tags\na,['card' 'late pay']\nb,['fee']\nc,[]\nd,\n",
    "sets": "id,tags\na,\"{'card', 'late pay'}\"\nb,\"('fee',)\"\nc,set()\nd,\n",
    "R": 'id,tags\na,"c(""card"", ""late pay"")"\nb,fee\nc,character(0)\nd,NA\n',
    "postgres": 'id,tags\na,"{card,""late pay""}"\nb,{fee}\nc,{}\nd,\n',
    "lists": jsonl(*({"id": id_, "tags": RIGHT.get(id_)} for id_ in IDS)),
    "parquet": parquet(id=IDS, tags=[RIGHT.get(id_) for id_ in IDS]),
    "columns": "id,card,fee,late pay\na,1,0,1\nb,0,1,0\nc,0,0,0\nd,,,\n",
    "prefixes": "id,tag_Card,tag_fee,tag_late_pay\na,1.0,0.0,1.0\nb,0.0,1.0,0.0\nc,0.0,0.0,0.0\n",
    "truth values": workbook(
        s=[["id", *TAGS], ["a", True, False, True], ["b", False, True, False], ["c", *[False] * 3]]
    ),
    "spacy": jsonl(*({"id": i, "cats": {t: float(t in RIGHT[i]) for t in TAGS}} for i in RIGHT)),
    "label studio": json.dumps(
        [
            task("a", ["card", "late pay"], ["card"], ["late pay", "card", "fee"]),
            task("b", ["fee"]),
            task("c", []),
            task("d"),
        ]
    ),
    "label studio's csv": (
        "annotation_id,annotator,id,lead_time,item,topic\n"
        '1,1,1,2.0,a,"{""choices"":[""card"",""late pay""]}"\n2,1,2,2.0,b,fee\n3,1,3,2.0,c,\n'
        ",,4,,d,\n"
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_every_way_to_write_tags_reads_alike(save, kind):
    labels, notes = read(save(FILES[kind]))
    assert labels == RIGHT
    assert "not labeled" not in notes


@pytest.mark.parametrize(
    "content",
    [
        "id,tags\na,card|late pay\nb,fee\nc,\n",
        "id,card,fee,late pay\na,x,,x\nb,,x,\nc,,,\n",
        "id,label,Comments\na,card#late pay,\nb,fee,\nc,,\n",
        jsonl(*({"id": id_, "label": tags, "Comments": []} for id_, tags in RIGHT.items())),
    ],
)
def test_a_blank_that_may_mean_no_tags_is_left_out_with_a_note(save, content):
    labels, notes = read(save(content))
    assert labels == {"a": RIGHT["a"], "b": RIGHT["b"]}
    assert "1 item with nothing in column" in notes
    assert read(save(content), blank_is_none=True)[0] == RIGHT


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,tags\na,card|pin\n", "'a' has the tag 'pin'"),
        ("id,tags\na,card|none of these\n", "the tag 'none of these'"),
        ("id,tags\na,card|fee\na,fee\n", "labeled twice"),
        ('id,tags\na,"[0, 1, 0]"\n', "line 2.*a 0 or 1 for each tag"),
        (jsonl({"id": "a", "tags": [[0, 4, "card"]]}), "spans"),
        ("id,card,fee,late pay\na,1,0,1\nb,0,,1\n", "line 3: the empty cell in column 'fee'"),
        ("id,card,fee,late pay\n" + "a,1,0,1\n" * 5 + "b,0,2,1\n", "'2' in column 'fee'"),
        ("id,card,fee\na,1,0\nb,0,1\n", "no column of 0 and 1 for 'late pay'"),
    ],
)
def test_an_unclear_file_is_refused_by_its_place(save, content, cause):
    with pytest.raises(InputError, match=cause):
        read(save(content))


def test_columns_for_only_some_tags_are_read_once_they_are_named(save):
    path = save("id,card,fee\na,1,0\nb,1,1\n")
    assert read(path, label_column="card,fee")[0] == {"a": ["card"], "b": ["card", "fee"]}


def test_a_tag_on_which_label_studios_annotators_tie_leaves_its_task_unlabeled(save):
    labels, notes = read(save(json.dumps([task("a", ["card"], ["card", "fee"]), task("b", [])])))
    assert labels == {"b": []}
    assert "1 task has tied annotations" in notes


def test_tags_go_to_label_studio_and_come_back(save):
    rows = [["a", "card|late pay", "answered", 1], ["b", "fee", "imported", 1]]
    rows += [["c", "", "answered", 1], ["d", "fee", "inferred", 0.5]]
    tasks = b"".join(write_tasks(["id", "label", "source", "confidence"], rows, (), (), True))
    assert json.loads(tasks)[0]["annotations"][0]["result"][0]["value"] == {"choices": RIGHT["a"]}
    assert read(save(tasks, "tasks.json"))[0] == RIGHT


def test_one_class_an_item_names_tags_as_the_way_out():
    with pytest.raises(InputError, match="--multilabel"):
        match_labels(TypedLabels.of(["card|fee"]), TAGS, str)


@pytest.mark.parametrize(
    ("header", "cells", "column"),
    [
        ("tags", ["b|a", "a", "", "b|c"], "tags"),
        ("tags", ['"b, a"', "a", "", '"b, c"'], "tags"),
        ("a,b,c", ["1,1,0", "1,0,0", "0,0,0", "0,1,1"], "a,b,c"),
        ("tag_a,tag_b,tag_c", ["1,1,0", "1,0,0", "0,0,0", "0,1,1"], "tag_*"),
        ("tag_a,tag_b,tag_c", ["1,1,0", "1,0,0", "0,0,0", "0,1,1"], None),
    ],
)
def test_a_truth_names_its_own_tags_and_is_never_measured(save, header, cells, column):
    rows = "".join(f"{at * at},{7 - at}.5,{cell}\n" for at, cell in enumerate(cells))
    options = ReadOptions(label_column=column, multilabel=True)
    pool, tags, labels = read_labeled_pool(save(f"x,y,{header}\n{rows}"), options, None, silent)
    assert (tags, labels.tolist()) == (["a", "b", "c"], [0b011, 0b001, 0, 0b110])
    assert [column.name for column in pool.columns if column.visible] == ["x", "y"]


def test_a_comma_that_may_be_part_of_a_name_is_asked_about(save):
    path = save('x,tags\n1,"fees, charges"\n2,card\n3,"lost, stolen"\n')
    with pytest.raises(InputError, match=r"line 2: 'fees, charges'.*may be one tag"):
        read_labeled_pool(path, ReadOptions(label_column="tags", multilabel=True), None, silent)


@pytest.mark.parametrize("name", ["tags", "said"])
def test_a_pools_column_of_tags_is_hidden_from_annotators(save, name):
    tags = [f"about {letter}" for letter in "abcdefg"]
    sets = ["|".join(Tags(7).named(at, tags)) for at in range(128)]
    rows = "".join(f"some words about item {at},{own}\n" for at, own in enumerate(sets))
    seen = preview_pool(save(f"text,{name}\n{rows}"), ReadOptions(classes=tags, multilabel=True))
    assert (seen.columns[1].role, seen.columns[1].values) == ("ignored", tags)


def test_answers_and_guesses_hold_tags(save):
    path = save("item,worker,answer\na,ann,card|fee\na,bob,[]\nb,ann,\n")
    found = read_answers(path, KnownItems(Ids(IDS)), ReadOptions(classes=TAGS, multilabel=True))
    assert found.labels == {(0, "ann"): 0b011, (0, "bob"): 0}
    assert "--blank-is-none" in found.notes[1]

    path = save("id,label\na,card|late pay\nb,fee\nc,[]\nd,fee|pin\n")
    (source,), notes = read_each([path], KnownItems(Ids(IDS)), TAGS, SPACE)
    assert source.labels.tolist() == [0b101, 0b010, 0, -1]
    assert "'fee|pin'" in notes[0]
