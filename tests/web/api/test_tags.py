"""A project with tags, through the API and the manager's pages."""

import csv
import io
import json
import re

import pyarrow.parquet as pq
import pytest

from labeler.service.dispatch import drain
from tests.language_model import completion, item_of
from tests.tagged import WIDE, make_tagged, tag_names, write_tagged

DESK = "/projects/desk"


@pytest.fixture
def tagged(site, tmp_path):
    return lambda **chosen: make_tagged(site, tmp_path, **chosen)


def exported(boss, content="labels", format="csv", project=DESK):
    reply = boss.send("GET", f"{project}/exports/{content}", query_string={"format": format})
    assert reply.status_code == 200, reply.text
    return list(csv.DictReader(io.StringIO(reply.text))) if format == "csv" else reply.data


def labels_by_id(boss, project=DESK, **conditions):
    found = boss(f"GET {project}/items", limit=100, **conditions)["results"]
    return {item["id"]: item["label"] for item in found}


def answer(person, label):
    query = person(f"POST {DESK}/queries")
    return query, person(f"PUT /queries/{query['id']}/answer", {"label": label})


def test_tags_are_answered_changed_and_undone(boss, tagged):
    tagged(tags=tag_names(WIDE))
    query, receipt = answer(boss, ["LATE", "card", "card"])
    own, item = f"/queries/{query['id']}", query["item"]["id"]
    assert (receipt["label"], receipt["spent"]) == (["card", "late"], 1)
    assert boss(f"PUT {own}/answer", {"label": "late|card"})["spent"] == 1
    boss(f"PUT {own}/answer", {"label": ["late"]}, 409)

    assert boss(f"PATCH {own}/answer", {"label": []})["label"] == []
    assert boss.column(f"{DESK}/replies", "label") == [[]]
    assert labels_by_id(boss, status="answered") == {item: []}
    assert boss(f"GET {DESK}")["classes"] == tag_names(WIDE)
    assert boss(f"POST {own}/undo", {})["spent"] == 0
    assert labels_by_id(boss, status="answered") == {}
    history = boss(f"GET {DESK}/item", id=item)["history"]
    assert [one["label"] for one in history][:3] == [["card", "late"], [], None]
    logged = [row["label"] for row in exported(boss, "answers")]
    assert logged == ["card|late", "none of these", ""]


@pytest.mark.parametrize(
    ("label", "cause"),
    [(["card", "pin"], "'pin'"), ("", "empty list"), ([["card"]], "list of tags")],
)
def test_an_answer_that_is_no_set_of_the_tags_is_refused(boss, tagged, label, cause):
    tagged()
    query = boss(f"POST {DESK}/queries")
    assert cause in boss.refused(f"PUT /queries/{query['id']}/answer", {"label": label})


def test_a_list_is_refused_where_an_item_has_one_class(ann):
    query = ann("POST /projects/disc/queries")
    assert "not a list" in ann.refused(f"PUT /queries/{query['id']}/answer", {"label": ["in"]})


def test_a_tag_cannot_be_named_as_files_could_not_hold_it(boss, tagged):
    tagged()
    assert "joins tags" in boss.refused(f"POST {DESK}/classes", {"name": "a|b"})
    split = {"old": "card", "into": ["pin", "None of these"]}
    assert "no tag has that name" in boss.refused(f"POST {DESK}/classes/split", split)


def test_each_tag_goes_by_its_own_majority(boss, caller, make_annotator, tagged):
    tagged(items=2, answers_per_item=3)
    team = [caller(make_annotator(name, "desk").name) for name in ("a", "b", "c")]
    said = [["card", "fee"], ["card", "late"], ["fee"]]
    (item,) = {answer(one, own)[0]["item"]["id"] for one, own in zip(team, said, strict=True)}
    assert labels_by_id(boss, status="answered") == {item: ["card", "fee"]}
    quality = boss(f"GET {DESK}/quality")
    # On one item, people differ just as much as chance would have them.
    assert (quality["alpha"], quality["unanimous_items"]) == (0, 0)
    assert {tuple(one["classes"]) for one in quality["confusions"]} == {
        (tag, f"not {tag}") for tag in tag_names(3)
    }


def test_a_gold_question_counts_for_its_f1(boss, tagged):
    truth = tagged(gold_rate=0.5)
    boss(f"POST {DESK}/gold", {"labels": {id_: ["card", "fee"] for id_ in list(truth)[:30]}}, 204)
    for _ in range(12):
        answer(boss, ["card"])
    gold = boss(f"GET {DESK}/quality")["annotators"][0]["gold"]
    assert gold["checked"] > 0 and gold["correct"] == pytest.approx(gold["checked"] * 2 / 3)


@pytest.mark.parametrize("count", [3, WIDE])
def test_tags_are_renamed_merged_split_and_added_and_no_answer_is_lost(boss, tagged, count):
    tagged(tags=tag_names(count))
    said = [["card", "fee"], ["fee", "late"], ["late"], []]
    ids = [answer(boss, own)[0]["item"]["id"] for own in said]

    def now():
        found = labels_by_id(boss, status="answered")
        return [found.get(id_) for id_ in ids]

    boss(f"PATCH {DESK}/classes", {"old": "late", "new": "slow"})
    boss(f"POST {DESK}/classes/merge", {"old": ["card", "fee"], "into": "money"})
    assert now() == [["money"], ["money", "slow"], ["slow"], []]
    boss(f"POST {DESK}/classes/changes/1/undo")
    assert now() == (before := [["card", "fee"], ["fee", "slow"], ["slow"], []])

    boss(f"POST {DESK}/classes/split", {"old": "fee", "into": ["rate", "fine"]})
    assert now() == [None, None, ["slow"], []]
    assert boss.column(f"{DESK}/replies", "label")[-1] == ["card", "rate or fine"]
    drain(boss.site)
    inferred = set(labels_by_id(boss)[ids[0]])
    assert inferred - {"rate", "fine"} == {"card"} and inferred & {"rate", "fine"}
    boss(f"POST {DESK}/classes/changes/3/undo")
    assert now() == before

    boss(f"POST {DESK}/classes", {"name": "pin"})
    assert labels_by_id(boss, status="outdated") == dict(zip(ids, before, strict=True))
    assert answer(boss, ["pin", "card"])[1]["label"] == ["card", "pin"]


@pytest.mark.slow
def test_every_export_of_the_labels_comes_back_whole(boss, tagged):
    truth = tagged()
    given = {q["item"]["id"]: truth[q["item"]["id"]] for q in boss.label(truth, 12, "desk")}
    assert [] in given.values() and max(map(len, given.values())) > 1
    drain(boss.site)

    joined = {row["id"]: row["label"] for row in exported(boss, "decided")}
    assert joined == {id_: "|".join(own) for id_, own in given.items()}
    lines = exported(boss, "decided", "jsonl").splitlines()
    assert {row["id"]: row["label"] for row in map(json.loads, lines)} == given
    table = pq.read_table(io.BytesIO(exported(boss, "decided", "parquet")))
    assert {row["id"]: row["label"] for row in table.to_pylist()} == given
    flags = {row["id"]: row for row in exported(boss, "tag-columns")}
    assert {id_: [t for t in tag_names(3) if flags[id_][t] == "1"] for id_ in given} == given
    interface = boss.send("GET", f"{DESK}/exports/label-studio-interface").text
    assert 'choice="multiple"' in interface

    files = {f"a.{form}": exported(boss, format=form) for form in ("xlsx", "jsonl", "parquet")}
    for name, path in {"a.csv": "labels", "b.csv": "tag-columns", "a.json": "label-studio"}.items():
        files[name] = boss.send("GET", f"{DESK}/exports/{path}").data
    tagged(name="other")
    for name, content in files.items():
        job = boss.finish("POST /projects/other/labels", {"labels": boss.upload(name, content)})
        assert labels_by_id(boss, "/projects/other", status="imported") == given, (name, job)
        boss.finish(f"POST /projects/other/imports/{job['id']}/undo", None)


def test_a_project_starts_from_a_column_of_tags(boss, tmp_path):
    path, truth = write_tagged(tmp_path)
    files = {"pool": boss.upload("tagged.csv", path.read_bytes()), "multilabel": True}
    seen = boss("POST /previews", files)
    assert (seen["classes"], seen["label_like"]) == (tag_names(3), "tags")
    new = files | {"classes": seen["classes"], "budget": 10}
    for name, blank_is_none in [("some", False), ("all", True)]:
        reading = {"label_column": "tags", "blank_is_none": blank_is_none}
        job = boss.finish("POST /projects", new | {"name": name, "reading": reading})
        expected = {id_: own for id_, own in truth.items() if own or blank_is_none}
        assert labels_by_id(boss, f"/projects/{name}", status="imported") == expected
        assert any("not labeled" in note for note in job["result"]["notes"]) != blank_is_none
    assert labels_by_id(boss, "/projects/all", label="fee").keys() == {
        id_ for id_, own in truth.items() if "fee" in own
    }
    assert list(labels_by_id(boss, "/projects/all", label="none of these")) == [
        id_ for id_, own in truth.items() if not own
    ]


@pytest.mark.parametrize("structured", [True, False])
def test_a_language_model_is_asked_for_tags(boss, tagged, model_server, structured):
    def respond(body):
        found = [tag for tag in tag_names(3) if tag in item_of(body)]
        return completion(json.dumps({"tags": found}) if structured else ", ".join(found) or "[]")

    truth, model_server.respond = tagged(items=12, tags=tag_names(WIDE)), respond
    preview = boss(f"POST {DESK}/ask-model/preview", {})
    schema = preview["request"]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["tags"]["items"]["enum"] == tag_names(WIDE)
    result = boss.finish(f"POST {DESK}/ask-model", {"approval": preview["approval"]})["result"]
    assert (result["guesses"], result["with_confidence"]) == (12, 12)
    trial = boss(f"POST {DESK}/ask-model/preview", {})["trial"]
    assert [one["label"] for one in trial] == [truth[one["id"]] for one in trial] != []
    boss.label(truth, 12, "desk")
    assert boss(f"GET {DESK}/sources")["sources"][0]["accuracy"]["estimate"] == 1


def test_an_answer_that_is_the_suggested_set_is_marked(boss, tagged):
    truth = tagged(items=120, show_suggestions=True, target_accuracy=0.99)
    boss(f"POST {DESK}/rulings", {"labels": dict(list(truth.items())[:60])}, 204)
    drain(boss.site)
    asked = boss.label(truth, 15, "desk")
    taken = {q["item"]["id"] for q in asked if q["suggestions"] == truth[q["item"]["id"]] != []}
    assert taken and labels_by_id(boss, status="suggested").keys() == taken


def test_a_manager_rules_on_tags_from_the_pages(boss, client_for, manager, tagged):
    tagged()
    pages = client_for(manager)
    for row, form in enumerate([{"class": [0, 2]}, {"no-tags": "on"}]):
        assert pages.post(f"{DESK}/items", data=form | {"row": row}).status_code == 303
    assert pages.post(f"{DESK}/items", data={"row": 2}).status_code == 422
    ruled = {"t0": ["card", "late"], "t1": []}
    assert labels_by_id(boss, status="ruled") == ruled

    shown = {f"shown-class-{row}": 1 for row in (2, 3, 4)}
    form = shown | {"row": [2, 3, 4], "class-2": 1, "class-3": 1, "save-3": "on"}
    assert pages.post(f"{DESK}/items/inferred", data=form).status_code == 303
    assert labels_by_id(boss, status="ruled") == ruled | {"t3": ["fee"], "t4": []}


# What a project with tags refuses, and what needs a thing that this one lacks.
REFUSED = {"api.boundary.get_boundary": 409, "boundary.pairs": 404}
NOT_CRAWLED = re.compile(r"media|picture|predictions|import\b|again|differences|<batch>")
MEANT_FOR_ONE_CLASS = re.compile(r".{0,60}(?:\[&#39;|\['|np\.int|(?<![Gg]old )[Aa]ccuracy).{0,40}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("count", "goal", "database_url"),
    [(WIDE, "labels", "postgres"), (3, "count", "sqlite")],
    indirect=["database_url"],
)
def test_every_route_serves_a_project_with_tags(
    app, boss, caller, client_for, manager, make_annotator, tagged, model_server, count, goal
):
    chosen = {"test_items": 10, "gold_rate": 0.1, "target_accuracy": 0.7, "goal": goal}
    truth = tagged(tags=tag_names(count), items=120, target_recall={"late": 0.5}, **chosen)
    ids = list(truth)
    boss(f"POST {DESK}/gold", {"labels": {id_: truth[id_] for id_ in ids[:4]}}, 204)
    boss(f"POST {DESK}/rulings", {"labels": {"t5": [], "t6": ["fee", "late"]}}, 204)
    said = "".join(f"t{n},ann,card|fee\nt{n},bob,card\n" for n in range(10, 14))
    guessed = "".join(f"{id_},{'|'.join(own[:1]) or '[]'}\n" for id_, own in truth.items())
    for route, field, content in [
        ("imported-answers", "answers", f"item,worker,answer\n{said}"),
        ("labels", "labels", "id,tags\nt20,[]\nt21,card|late\n"),
        ("suggestions", "suggestions", f"id,label\n{guessed}"),
    ]:
        body = {field: boss.upload(f"{field}.csv", content)}
        preview = boss.finish(f"POST {DESK}/{route}", body | {"dry_run": True})
        assert boss.finish(f"POST {DESK}/{route}", body)["state"] == "done"
    ann = caller(make_annotator("ann", "desk").name)
    for _ in range(2):
        ann.label(truth, 40, "desk")
        drain(boss.site)
    estimates = boss(f"GET {DESK}/estimate", positive_class="late")
    assert estimates["failures"] == [] and estimates["test"]["accuracy"]["estimate"] > 0.7
    assert boss.finish(f"POST {DESK}/studies/select-kernel", {})["state"] == "done"
    mistake = boss(f"POST {DESK}/sources/mistakes", {"source": "suggestions"})["mistakes"][0]
    assert (mistake["guess"], mistake["answer"]) == (truth[mistake["id"]][:1], truth[mistake["id"]])
    (predicted,) = boss(f"POST {DESK}/predictions", {"items": ["about card late"]})["predictions"]
    assert predicted["label"] == ["card", "late"]

    boss(f"POST {DESK}/versions", {"name": "v1"}, 201)
    for content, format in [("labels", "csv"), ("labels", "parquet"), ("tag-columns", "csv")]:
        query = {"content": content, "format": format}
        kept = boss.send("GET", f"{DESK}/versions/v1/export", query_string=query)
        now = boss.send("GET", f"{DESK}/exports/{content}", query_string={"format": format})
        assert kept.data == now.data
    boss.finish(f"POST {DESK}/copies", {"name": "copy"})
    assert exported(boss, "decided", project="/projects/copy") == exported(boss, "decided")

    pages, urls = client_for(manager), app.url_map.bind("localhost")
    values = {"name": "desk", "row": 11, "version": "v1", "user": "ann", "id": preview["id"]}
    queries = {
        "item": {"id": "t11"},
        "set-aside": {"person": "ann"},
        "review": {"queue": "tied"},
    }
    faults = []
    for rule in app.url_map.iter_rules():
        if "GET" not in rule.methods or "name" not in rule.arguments:
            continue
        if NOT_CRAWLED.search(f"{rule.endpoint} {rule.rule}"):
            continue
        path = urls.build(rule.endpoint, {name: values[name] for name in rule.arguments})
        query = queries.get(path.rpartition("/")[2], {})
        if path.startswith("/api"):
            reply = boss.send("GET", path.removeprefix("/api/v1"), query_string=query)
        else:
            reply = pages.get(path, query_string=query)
        if reply.status_code != REFUSED.get(rule.endpoint, 200):
            faults.append((path, reply.status_code, reply.text[:200]))
        if reply.mimetype == "text/html":
            words = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^>]*>", " ", reply.text)
            faults += [(path, found) for found in MEANT_FOR_ONE_CLASS.findall(words)]
    assert faults == []
