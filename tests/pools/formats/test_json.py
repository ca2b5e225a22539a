"""Records are found wherever a JSON document keeps them."""

import json

import pandas as pd
import pytest

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.pools.tables.reader import read_table
from tests.pools.files import CLASSES, IDS, LABELS, TEXTS, column, noted, roles, rows_of

FRAME = pd.DataFrame({"id": IDS, "text": TEXTS})
RECORDS = FRAME.to_dict("records")
USERS = [{"id": 1, "name": "Ann"}, {"id": 2, "name": "Bob"}]
PAGES = [{"data": part, "next_page": "x"} for part in (RECORDS[:7], RECORDS[7:], [])]
DOCUMENTS = {
    "a page": {"tickets": RECORDS, "next_page": None, "count": 12, "tags": ["a", "b"]},
    "deep": {"meta": {"took": 3}, "result": {"total": {"value": 12}, "hits": RECORDS}},
    "beside others": {"users": USERS, "tickets": RECORDS},
    "pages": PAGES,
    "in groups": [{"id": n, "shop": "a", "reviews": RECORDS[n : n + 6]} for n in (0, 6)],
    "in groups under a key": {"data": [{"title": "a", "paragraphs": RECORDS}]},
    "columns": FRAME.to_dict("list"),
    "wrapped columns": {"name": "tickets", "data": FRAME.to_dict("list")},
    "by id": {id_: {"text": text} for id_, text in zip(IDS, TEXTS, strict=True)},
    "rows under a header": [["id", "text"], *FRAME.values.tolist()],
    "a sheet": {"range": "A1:B13", "values": [["id", "text"], *FRAME.values.tolist()]},
    "described columns": {
        "fields": [{"name": "id"}, {"name": "text"}],
        "rows": FRAME.values.tolist(),
    },
}
FILES = {name: json.dumps(document, indent=1) for name, document in DOCUMENTS.items()} | {
    "a page a line": "\n".join(map(json.dumps, PAGES)),
    "one after another": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "opening on its first line": '{"items": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "]}",
    **{way: FRAME.to_json(orient=way) for way in ("columns", "index", "split", "records")},
    "table": FRAME.set_index("id").to_json(orient="table"),
    "indexed": FRAME.set_index("id").assign(n=1).to_json(),
    "indexed split": FRAME.set_index("id").to_json(orient="split"),
    "lists": json.dumps(FRAME.to_dict("list")),
}


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_items(read, name):
    pool = read(FILES[name], "download.json")
    assert (pool.ids, column(pool, "text")) == (IDS, TEXTS)


@pytest.mark.parametrize(
    "document", [TEXTS, {"source": "mail", "texts": TEXTS}, dict(zip(IDS, TEXTS, strict=True))]
)
def test_bare_texts_are_items(read, document):
    assert [row[-1] for row in rows_of(read(json.dumps(document), "texts.json"))] == TEXTS


def test_other_records_are_named_and_can_be_chosen(read):
    content = FILES["beside others"]
    assert noted(read(content, "a.json"), "left out those under 'users'")
    assert column(read(content, "a.json", sheet="users"), "name") == ["Ann", "Bob"]
    with pytest.raises(InputError, match="but under 'tickets', 'users'"):
        read(content, "a.json", sheet="people")


def test_groups_of_records_are_one_table_that_hides_the_group(read):
    pool = read(json.dumps({"train": RECORDS[:8], "test": RECORDS[8:]}), "a.json")
    assert (pool.ids, roles(pool)["group"]) == (IDS, "ignored")
    by_class = json.dumps({name: TEXTS[at::3] for at, name in enumerate(CLASSES)})
    pool = read(by_class, "a.json", classes=CLASSES, label_column="group")
    found = dict(zip(column(pool, "text"), pool.labels, strict=True))
    assert found == dict(zip(TEXTS, LABELS, strict=True))


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a.jsonl", [{"id": "a", "replies": RECORDS}]),
        ("a.jsonl", [{"replies": RECORDS[:3]}, {"replies": RECORDS[3:]}]),
        ("a.jsonl", [{"page": n, "text": "a page", "words": RECORDS} for n in (1, 2)]),
        ("a.json", [{"id": "a", "text": TEXTS[0], "tags": ["lamp", "late"]}]),
        ("a.json", [{f"x{n}": n for n in range(8)}]),
    ],
)
def test_a_record_with_lists_in_it_stays_one(save, name, records):
    table = read_table(save("\n".join(map(json.dumps, records)), name), ReadOptions())
    assert (len(table), table.header) == (len(records), list(records[0]))


def test_a_list_of_messages_is_one_cell_as_it_was_written(save):
    chats = [[{"role": "user", "content": text, "weight": 0}] * 2 for text in TEXTS]
    lines = "\n".join(map(json.dumps, chats))
    for content, count in (
        (lines, 12),
        (json.dumps(chats), 12),
        (json.dumps({"messages": chats[0]}), 1),
    ):
        table = read_table(save(content, "chats.jsonl"), ReadOptions())
        assert list(map(json.loads, table.cells(table.find("messages")))) == chats[:count]


def test_the_groups_can_be_the_items_and_a_threads_replies_too(read):
    assert read(FILES["in groups"], "a.json", sheet="[]").ids == ["0", "6"]
    threads = json.dumps([{"id": n, "replies": RECORDS[n : n + 6]} for n in (0, 6)])
    assert read(threads, "a.json").ids == ["0", "6"]
    replies = read(threads, "a.json", sheet="[].replies")
    assert (replies.ids, column(replies, "parent.id")) == (IDS, ["0"] * 6 + ["6"] * 6)
