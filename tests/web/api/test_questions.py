"""A project with several questions, through the API and the manager's pages."""

import csv
import io
import json
import re

import pytest

from labeler.service.dispatch import drain
from tests.questioned import TOPICS, make_questioned

DESK = "/projects/desk"
NAMES = ["topic", "tags", "urgency"]


@pytest.fixture
def questioned(site, tmp_path):
    return lambda **chosen: make_questioned(site, tmp_path, **chosen)


def exported(boss, content="labels", project=DESK, **query):
    reply = boss.send("GET", f"{project}/exports/{content}", query_string=query)
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text)))


def decided(boss, project=DESK):
    reply = boss.send("GET", f"{project}/exports/decided", query_string={"format": "jsonl"})
    rows = map(json.loads, reply.text.splitlines())
    return {row["id"]: {name: row[name] for name in NAMES if name in row} for row in rows}


def reply_to(person, truth, count, names=NAMES):
    given = {}
    for _ in range(count):
        if not (query := person.send("POST", f"{DESK}/queries")).data:
            break
        id_ = query.json["item"]["id"]
        given[id_] = {name: truth[id_][name] for name in names}
        person(f"PUT /queries/{query.json['id']}/answer", {"labels": given[id_]})
    return given


def test_one_reply_answers_every_question_for_one_unit(boss, questioned):
    questioned()
    own = f"/queries/{boss(f'POST {DESK}/queries')['id']}"
    said = {"topic": "loan", "tags": ["fee"], "urgency": "none of these"}
    for body, reason in [
        ({"label": "loan"}, "question_needed"),
        ({"labels": {"topic": "loan"}}, "missing_label"),
        ({"labels": said | {"mood": "x"}}, "unknown_question"),
        ({"labels": said | {"urgency": "loan"}}, "unknown_label"),
    ]:
        assert boss(f"PUT {own}/answer", body, 422)["error"]["reason"] == reason
    for _ in range(2):
        receipt = boss(f"PUT {own}/answer", {"labels": said})
        assert (receipt["label"], receipt["labels"], receipt["spent"]) == (None, said, 1)

    changed = boss(f"PATCH {own}/answer", {"labels": {"urgency": "calm"}})["labels"]
    assert [changed] == [said | {"urgency": "calm"}] == [*decided(boss).values()]
    logged = [(row["question"], row["label"]) for row in exported(boss, "answers") if row["label"]]
    assert logged == [
        *zip(NAMES, ["loan", "fee", "none of these"], strict=True),
        ("urgency", "calm"),
    ]
    assert boss(f"POST {own}/undo", {})["spent"] == 0
    assert decided(boss) == {}


def test_a_question_that_comes_later_is_asked_of_earlier_items_too(boss, questioned):
    truth = questioned(items=6)
    boss(f"DELETE {DESK}/questions/urgency", expect=204)
    assert len(reply_to(boss, truth, 4, NAMES[:2])) == 4
    boss(f"POST {DESK}/questions/urgency/restore", expect=204)
    assert boss.column(f"{DESK}/questions", "labeled") == [4, 4, 0]
    assert [one["urgency"] for one in decided(boss).values()] == [""] * 4
    reply_to(boss, truth, 20)
    assert decided(boss) == truth


def test_a_removed_question_keeps_its_answers_and_its_name(boss, questioned):
    given = reply_to(boss, questioned(), 3)
    held = boss(f"POST {DESK}/queries")["id"]
    for name in NAMES[:2]:
        boss(f"DELETE {DESK}/questions/{name}", expect=204)
    boss(f"DELETE {DESK}/questions/urgency", expect=409)
    assert "restore" in boss.refused(
        f"POST {DESK}/questions", {"name": "Topic", "classes": TOPICS}, 409
    )
    assert {row["id"]: row["label"] for row in exported(boss, "decided")} == {
        id_: own["urgency"] for id_, own in given.items()
    }
    boss(f"PUT /queries/{held}/answer", {"label": "calm"}, 409)
    boss.finish(f"POST {DESK}/copies", {"name": "copy"})
    for project in (DESK, "/projects/copy"):
        for name in NAMES[:2]:
            boss(f"POST {project}/questions/{name}/restore", expect=204)
        assert decided(boss, project) == given


def test_a_name_must_suit_the_export_and_there_are_at_most_ten(boss, questioned):
    questioned()
    for name in ("id", "topic_source", "a/b", " "):
        boss(f"POST {DESK}/questions", {"name": name, "classes": TOPICS}, 422)
    for name in ("text", *"abcdef"):
        boss(f"POST {DESK}/questions", {"name": name, "classes": TOPICS}, 201)
    boss(f"POST {DESK}/questions", {"name": "g", "classes": TOPICS}, 409)
    drain(boss.site)
    assert [*exported(boss)[0]][:12] == [
        "id",
        *NAMES,
        "text",
        *"abcdef",
        "pool_text",
    ]


def test_settings_and_classes_are_changed_for_the_question_that_is_named(boss, questioned):
    given = reply_to(boss, questioned(guidelines="# topic\nloan: a\n# urgency\nloan: b\n"), 5)
    assert "target_accuracy" not in boss(f"PATCH {DESK}/settings", {"budget": 99})
    refusal = boss(f"PATCH {DESK}/settings", {"target_accuracy": 0.8}, 422)
    assert refusal["error"]["reason"] == "question_needed"
    boss(
        f"PATCH {DESK}/settings",
        {"target_accuracy": 0.8, "standard": "one-answer"},
        question="TAGS",
    )
    targets = [boss(f"GET {DESK}/settings", question=name)["target_accuracy"] for name in NAMES]
    assert targets == [0.95, 0.8, 0.95]
    boss(f"PATCH {DESK}/settings", {"answers_per_item": 3}, 422)
    boss(f"GET {DESK}/settings", expect=404, question="mood")

    boss(f"PATCH {DESK}/classes", {"old": "loan", "new": "debt"}, question="topic")
    boss(f"POST {DESK}/classes/merge", {"old": TOPICS[1:], "into": "debt2"}, question="topic")
    boss(f"PATCH {DESK}/questions/topic", {"name": "subject"})
    assert boss(f"GET {DESK}")["guidelines"] == "# subject\ndebt: a\n# urgency\nloan: b\n"
    assert decided(boss) == {id_: {k: own[k] for k in NAMES[1:]} for id_, own in given.items()}


@pytest.mark.slow
def test_an_export_comes_back_question_by_question_without_its_inferred_labels(boss, questioned):
    given = reply_to(boss, questioned(), 14)
    drain(boss.site)
    assert {row["urgency_source"] for row in exported(boss)} == {"answered", "inferred"}
    file = boss.send("GET", f"{DESK}/exports/labels").data
    questioned(name="other")
    other = "/projects/other"
    boss(f"POST {other}/labels", {"labels": boss.upload("a.csv", file)}, 422)
    for name in NAMES:
        boss(f"POST {other}/labels", {"labels": boss.upload("a.csv", file)}, 202, question=name)
        drain(boss.site)
    assert decided(boss, other) == given

    latest = boss(f"GET {other}/imports")["results"][0]
    assert "urgency" in latest["brought"]
    boss.finish(f"POST {other}/imports/{latest['id']}/undo", None)
    assert boss.column(f"{other}/questions", "labeled") == [14, 14, 0]
    body = {"labels": boss.upload("b.csv", "id,topic\nt1,calm\nt2,urgent\n")}
    job = boss(f"POST {other}/labels", body, 202, question="urgency")
    drain(boss.site)
    assert "none for" in boss(f"GET {other}/jobs/{job['id']}")["error"]


def test_a_manager_adds_and_removes_questions_on_a_page(client_for, manager, make_project):
    make_project()
    pages, page = client_for(manager), "/projects/disc/questions"
    assert f'href="{page}"' in pages.get("/projects/disc/settings").text
    form = {"do": "add", "question": "size", "classes": "big\n\nsmall"}
    assert pages.post(page, data=form | {"classes": "big"}).status_code == 422
    assert pages.post(page, data=form).status_code == 303
    assert "0 of 2 questions stable" in pages.get("/projects/disc").text
    assert pages.get("/projects/disc/items").location == f"{page}/1/items"
    assert f'action="{page}/2/settings' in pages.get(f"{page}/2/settings").text
    asking = pages.get("/projects/disc/report")
    assert asking.status_code == 422 and f'href="{page}/2/report"' in asking.text
    assert pages.post(page, data={"do": "remove", "question": "size"}).status_code == 303
    assert pages.get(f"{page}/2/items").status_code == 404


NOT_CRAWLED = re.compile(r"media|picture|predictions|import\b|again|differences|pairs|<batch>")
OF_THE_WHOLE = re.compile(r"/(labels|decided|answers|graph|settings|versions|v1|export|imports)$")


@pytest.mark.slow
def test_every_route_serves_each_question_and_asks_for_one_where_it_must(
    app, boss, caller, client_for, manager, make_annotator, questioned, model_server
):
    chosen = {"test_items": 6, "gold_rate": 0.1, "target_accuracy": 0.7, "show_suggestions": True}
    truth = questioned(items=100, pause_when_stable=True, **chosen)
    for name in NAMES:
        gold = {id_: truth[id_][name] for id_ in ("t0", "t1")}
        boss(f"POST {DESK}/gold", {"labels": gold}, 204, question=name)
    guessed = "".join(f"{id_},{own['urgency']}\n" for id_, own in truth.items())
    body = {"suggestions": boss.upload("guessed.csv", f"id,label\n{guessed}"), "dry_run": True}
    preview = boss(f"POST {DESK}/suggestions", body, 202, question="urgency")
    drain(boss.site)
    pages, ann = client_for(manager), caller(make_annotator("ann", "desk").name)
    while reply_to(ann, truth, 20):
        drain(boss.site)
    assert boss.column(f"{DESK}/questions", "verdict") == ["stable"] * 3
    assert boss(f"GET {DESK}")["paused_itself_at"] and boss.column("/projects", "verdict") == [
        "stable"
    ]
    found = boss(f"POST {DESK}/predictions", {"items": ["urgent loan"]}, question="urgency")
    assert found["predictions"][0]["label"] == "urgent"

    boss(f"POST {DESK}/versions", {"name": "v1"}, 201)
    for query in ({}, {"question": "tags"}):
        kept = boss.send("GET", f"{DESK}/versions/v1/export", query_string=query)
        assert kept.data == boss.send("GET", f"{DESK}/exports/labels", query_string=query).data
    boss.finish(f"POST {DESK}/copies", {"name": "copy"})
    assert decided(boss, "/projects/copy") == decided(boss)

    values = {"name": "desk", "row": 11, "version": "v1", "user": "ann", "id": preview["id"]}
    queries = {"item": {"id": "t11"}, "set-aside": {"person": "ann"}, "review": {"queue": "tied"}}
    urls, faults = app.url_map.bind("localhost"), []
    for rule in app.url_map.iter_rules():
        if "GET" not in rule.methods or "name" not in rule.arguments:
            continue
        if NOT_CRAWLED.search(f"{rule.endpoint} {rule.rule}"):
            continue
        path = urls.build(rule.endpoint, {name: values[name] for name in rule.arguments})
        query = queries.get(path.rpartition("/")[2], {})
        number = 2 if "tag-columns" in path or "report" in path else 3
        if path.startswith("/api"):
            own = boss.contract.operations[rule.endpoint.rpartition(".")[2]]["parameters"]
            named = (
                {"question": NAMES[number - 1]} if {"question"} & {x["name"] for x in own} else {}
            )
            path = path.removeprefix("/api/v1")
            bare, about = (boss.send("GET", path, query_string=query | q) for q in ({}, named))
            asks = bare.status_code == 422 and bare.json["error"]["reason"] == "question_needed"
        else:
            bare = pages.get(path, query_string=query, follow_redirects=True)
            about = pages.get(path.replace(DESK, f"{DESK}/questions/{number}"), query_string=query)
            asks = bare.status_code == 422 and "Which question?" in bare.text
        if about.status_code != 200:
            faults.append((path, "named", about.status_code, about.text[-300:]))
        if bare.status_code != 200 and (not asks or OF_THE_WHOLE.search(path)):
            faults.append((path, bare.status_code, bare.text[-300:]))
    assert faults == []
