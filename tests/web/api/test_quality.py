import pytest

from labeler.service.dispatch import drain

ASK = "POST /projects/disc/queries"
ITEMS = "/projects/disc/items"


@pytest.fixture
def tied(ann, boss):
    """The id of an item on which two people disagree."""
    boss("PATCH /projects/disc/settings", {"answers_per_item": 2})
    for person, label in [(ann, "in"), (boss, "out")]:
        query = person(ASK)
        person(f"PUT /queries/{query['id']}/answer", {"label": label})
    return query["item"]["id"]


def test_a_tie_waits_for_a_ruling_which_can_be_withdrawn(boss, tied):
    (case,) = boss("GET /projects/disc/review")["results"]
    assert case["id"] == tied and "tied" in case["flags"]
    assert [(r["person"], r["label"]) for r in case["replies"]] == [
        ("ann", "in"),
        ("manager", "out"),
    ]
    boss("POST /projects/disc/rulings", {"labels": {tied: "in"}}, 204)
    assert boss("GET /projects/disc/review")["total"] == 0
    item = boss("GET /projects/disc/item", id=tied)
    assert [happening["kind"] for happening in item["history"]] == ["answer", "answer", "ruling"]
    assert item["label"] == "in"
    boss("POST /projects/disc/rulings", {"labels": {tied: None}}, 204)
    assert boss.column("/projects/disc/review", "id") == [tied]
    assert boss("GET /projects/disc")["spent"] == 2


def test_quality_counts_agreement_for_each_person(boss, tied):
    quality = boss("GET /projects/disc/quality")
    agreement = {one["name"]: one["agreement"] for one in quality["annotators"]}
    assert agreement["ann"] == agreement["manager"] == {"correct": 0, "checked": 1}
    assert (quality["compared_items"], quality["unanimous_items"]) == (1, 0)
    assert quality["single_accuracy"] == {"correct": 1, "checked": 2}


def test_one_wrong_ruling_refuses_them_all(boss, truth):
    rulings = "POST /projects/disc/rulings"
    assert "'p999'" in boss.refused(rulings, {"labels": {"p0": "in", "p999": "in"}})
    assert "'maybe'" in boss.refused(rulings, {"labels": {"p0": "in", "p1": "maybe"}})
    assert boss("GET /projects/disc/progress")["labeled"] == 0


def test_retired_gold_keeps_its_label(boss, truth):
    boss("POST /projects/disc/gold", {"labels": {"p1": "in", "p2": "out"}}, 204)
    boss("POST /projects/disc/gold/retire", {"ids": ["p1"]}, 204)
    assert boss.column(ITEMS, "id", status="gold") == ["p2"]
    assert boss("GET /projects/disc/item", id="p1")["label"] == "in"


def test_a_skip_shows_its_note_until_it_is_put_back(ann, boss):
    ann(f"POST /queries/{ann(ASK)['id']}/skip", {"note": "blurred"})
    (replies,) = boss.column("/projects/disc/review", "replies", queue="skipped")
    assert replies == [{"person": "ann", "simulated": False, "label": None, "note": "blurred"}]
    boss("POST /projects/disc/skipped/put-back", expect=204)
    assert boss("GET /projects/disc/review", queue="skipped")["total"] == 0


def test_answers_set_aside_count_again_once_restored(ann, boss, truth):
    ann.label(truth, 4)
    for method, labeled in [("PUT", 0), ("DELETE", 4)]:
        boss(f"{method} /projects/disc/set-aside/ann", expect=204)
        progress = boss("GET /projects/disc/progress")
        assert (progress["labeled"], progress["spent"]) == (labeled, 4)


def test_items_are_found_by_text_label_and_annotator(ann, boss, truth, site):
    asked = {query["item"]["id"] for query in ann.label(truth, 15)}
    assert set(boss.column(ITEMS, "id", annotator="ann")) == asked
    inside = boss.column(ITEMS, "id", label="in", status="answered")
    assert set(inside) == {id_ for id_ in asked if truth[id_] == "in"}
    assert boss.column(ITEMS, "id", search="P5") == ["p5", *(f"p5{n}" for n in range(10))]
    assert "'p99'" in boss.refused("GET /projects/disc/item", expect=404, id="p99")
    drain(site)
    inferred = boss("GET /projects/disc/inferred")["results"]
    assert {item["id"] for item in inferred} == truth.keys() - asked
    sureness = [item["confidence"] for item in inferred]
    assert sureness == sorted(sureness)
