from labeler.service.access import OPERATOR
from labeler.service.quality import curation

ASK = "POST /projects/disc/queries"


def why_idle(person, project="disc"):
    reply = person.send("POST", f"/projects/{project}/queries")
    assert (reply.status_code, reply.data) == (204, b"")
    return reply.headers["Labeler-Idle"]


def test_asking_again_gives_the_same_open_query(ann):
    assert ann(ASK) == ann(ASK)


def test_a_query_shows_the_item_and_never_its_truth(ann):
    query = ann(ASK)
    assert query.keys() == {
        "id",
        "phase",
        "item",
        "expires_at",
        "answered",
        "suggestions",
        "suggested_for",
    }
    assert query["item"].keys() == {"id", "cells", "picture", "media"}
    assert query["item"]["cells"].keys() == {"id", "x", "y"}
    assert query["expires_at"] == "2027-01-15T08:10:00.000+00:00"


def test_the_same_answer_twice_is_one_answer(ann):
    answer = f"PUT /queries/{ann(ASK)['id']}/answer"
    assert ann(answer, {"label": "in"}) == ann(answer, {"label": " IN "})
    assert "already has an answer" in ann.refused(answer, {"label": "out"}, 409)
    project = ann("GET /projects/disc")
    assert (project["budget"], project["spent"]) == (40, 1)


def test_an_unknown_label_is_refused_naming_the_classes(ann):
    message = ann.refused(f"PUT /queries/{ann(ASK)['id']}/answer", {"label": "maybe"})
    assert "'out', 'in'" in message
    assert ann("GET /projects/disc")["spent"] == 0


def test_a_whole_number_names_the_class_that_is_written_so(ann, boss, contract):
    boss("POST /projects/disc/classes", {"name": "1"})
    answer = f"PUT /queries/{ann(ASK)['id']}/answer"
    assert "'out', 'in', '1'" in ann.refused(answer, {"label": 2})
    ann.refused(answer, {"label": True})
    assert ann(answer, {"label": 1})["label"] == "1"
    described = contract.document["components"]["schemas"]["Answer"]["properties"]["label"]
    one = {"type": ["string", "integer"]}
    assert described["anyOf"] == [one, {"type": "array", "items": one}]


def test_an_item_that_went_to_another_takes_no_late_answer(ann, boss, clock):
    query = ann(ASK)
    clock.advance(601)
    boss(ASK)
    assert "someone else" in ann.refused(f"PUT /queries/{query['id']}/answer", {"label": "in"}, 409)


def test_a_reply_brings_the_next_query_when_asked(ann, boss):
    boss("PATCH /projects/disc/settings", {"budget": 2})
    first = ann(ASK)
    second = ann(f"PUT /queries/{first['id']}/answer", {"label": "in", "next": True})["next"]
    assert second == ann(ASK)
    third = ann(f"POST /queries/{second['id']}/skip", {"next": True})["next"]
    last = ann(f"PUT /queries/{third['id']}/answer", {"label": "in", "next": True})
    assert (last["next"], last["idle"], last["spent"]) == (None, "finished", 2)
    assert ann(f"POST /queries/{third['id']}/undo", {"next": True})["next"]["item"] == third["item"]
    assert "next" not in ann(f"PUT /queries/{first['id']}/answer", {"label": "in"})


def test_a_batch_answers_and_skips_and_says_what_it_refused(ann):
    batch = "POST /projects/disc/answers"
    a, b, c = (query["id"] for query in ann(batch, {"hold": 3})["queries"])
    given = [{"query": a, "label": "in"}, {"query": b, "label": "maybe"}]
    reply = ann(batch, {"answers": given, "skips": [{"query": c}], "hold": 3})
    assert [(one["label"], one["error"] and one["error"]["code"]) for one in reply["receipts"]] == [
        ("in", None),
        (None, "invalid"),
        (None, None),
    ]
    assert (reply["spent"], len(reply["queries"]), reply["queries"][0]["id"]) == (1, 3, b)
    assert "at most 100" in ann.refused(batch, {"answers": given * 51})


def test_nobody_answers_another_persons_query(ann, boss):
    boss(f"PUT /queries/{ann(ASK)['id']}/answer", {"label": "in"}, 404)


def test_nothing_to_ask_says_why(ann, boss):
    boss("PATCH /projects/disc/settings", {"budget": 1})
    held = boss(ASK)
    assert why_idle(ann) == "waiting"
    boss(f"PUT /queries/{held['id']}/answer", {"label": "in"})
    assert why_idle(ann) == "finished"
    boss("PUT /projects/disc/set-aside/ann", expect=204)
    assert why_idle(ann) == "set-aside"
    boss("PUT /projects/disc/status", {"status": "paused"})
    assert why_idle(ann) == "paused"
    pool = boss.upload("a.csv", "x\n1\n2\n")
    boss("POST /projects", {"name": "new", "classes": ["a", "b"], "budget": 1, "pool": pool}, 202)
    assert why_idle(boss, "new") == "preparing"


def test_undo_returns_the_budget_and_asks_the_item_again(ann, truth):
    (query,) = ann.label(truth, 1)
    assert ann(f"POST /queries/{query['id']}/undo")["spent"] == 0
    assert ann(ASK)["item"] == query["item"]


def test_replies_list_changed_answers_and_skips_newest_first(ann):
    first = ann(ASK)
    ann(f"PUT /queries/{first['id']}/answer", {"label": "in"})
    assert ann(f"PATCH /queries/{first['id']}/answer", {"label": "out"})["spent"] == 1
    second = ann(ASK)
    ann(f"POST /queries/{second['id']}/skip")
    assert ann("GET /projects/disc/replies")["results"] == [
        {"query": second["id"], "item": second["item"], "label": None, "labels": {}},
        {"query": first["id"], "item": first["item"], "label": "out", "labels": {"label": "out"}},
    ]


def test_an_annotator_gets_nothing_that_tells_gold_or_a_repeat_from_another_question(
    ann, boss, site, truth
):
    gold = dict(list(truth.items())[:10])
    boss("PATCH /projects/disc/settings", {"gold_rate": 0.4})
    curation.make_gold(site, OPERATOR, "disc", gold)
    asked = ann.label(truth, 12)
    repeated = next(query["item"]["id"] for query in asked if query["item"]["id"] not in gold)
    curation.send_to_be_asked(site, OPERATOR, "disc", [repeated])
    asked += ann.label(truth, 3)
    items = [query.pop("item")["id"] for query in asked]
    assert items.count(repeated) == 2 and gold.keys() & items
    same = {"phase": None, "suggestions": [], "suggested_for": None}
    same["expires_at"] = asked[0]["expires_at"]
    assert asked == [same | {"id": asked[0]["id"] + n, "answered": n} for n in range(15)]
    assert boss(ASK)["phase"] in ("random", "bisection")


def test_a_late_answer_counts_while_nobody_has_the_item(ann, clock):
    query = ann(ASK)
    clock.advance(601)
    assert ann(f"PUT /queries/{query['id']}/answer", {"label": "in"})["spent"] == 1


def test_asking_renews_only_the_oldest_of_the_queries_held(ann, boss, clock):
    def held():
        return boss("GET /projects/disc/progress")["open_queries"]

    oldest, *_ = ann("POST /projects/disc/answers", {"hold": 20})["queries"]
    clock.advance(400)
    assert (ann(ASK)["id"], held()) == (oldest["id"], 20)
    clock.advance(400)
    assert held() == 1


def test_an_undo_ends_the_other_leases_and_takes_no_item_from_a_teammate(ann, boss):
    first, second = ann("POST /projects/disc/answers", {"hold": 2})["queries"]
    ann(f"POST /queries/{first['id']}/skip")
    assert boss(ASK)["item"] == first["item"]
    following = ann(f"POST /queries/{first['id']}/undo", {"next": True})["next"]
    assert following["id"] != second["id"] and following["item"] != first["item"]
    assert ann(f"PUT /queries/{second['id']}/answer", {"label": "in"})["spent"] == 1
