import pytest

SETTINGS = "PATCH /projects/disc/settings"


def test_an_annotator_is_shown_their_own_projects_and_no_verdict(ann, boss, make_project):
    make_project("other")
    assert boss.column("/projects", "name") == ["other", "disc"]
    (own,) = ann("GET /projects")["results"]
    assert own == ann("GET /projects/DISC") | {"verdict": None}
    assert ann("GET /projects/other", expect=404)["error"]["code"] == "not_found"


def test_progress_counts_labels_skips_and_open_queries(ann, boss, truth):
    labels = [truth[query["item"]["id"]] for query in ann.label(truth, 5)]
    ann(f"POST /queries/{ann('POST /projects/disc/queries')['id']}/skip", {"note": "blurred"})
    ann("POST /projects/disc/queries")
    progress = boss("GET /projects/disc/progress")
    assert progress["class_counts"] == {"in": labels.count("in"), "out": labels.count("out")}
    assert [progress[count] for count in ("spent", "skipped", "open_queries")] == [5, 1, 1]


def test_a_change_of_settings_leaves_the_others_as_they_are(boss, truth):
    before = boss(SETTINGS, {"topology": {"neighbors": 7}})
    after = boss(SETTINGS, {"budget": 50, "topology": {"max_scale": 2}})
    assert after == before | {"budget": 50, "topology": before["topology"] | {"max_scale": 2}}
    assert after["topology"]["neighbors"] == 7
    assert boss("GET /projects/disc/settings") == after == boss(SETTINGS, after)


def test_a_refused_change_of_settings_changes_nothing(boss, truth):
    boss.label(truth, 3)
    before = boss("GET /projects/disc/settings")
    assert "below 3" in boss.refused(SETTINGS, {"budget": 2, "guidelines": "new"}, 409)
    for wrong, named in [
        ({"budget": 0}, "budget"),
        ({"budget": "5"}, "budget"),
        ({"budget": True}, "budget"),
        ({"gold_rate": "0.1"}, "gold_rate"),
        ({"pause_when_stable": 1}, "pause_when_stable"),
        ({"topology": {"max_scale": -1}}, "max_scale"),
        ({"topology": {"complex": "cech"}}, "topology.complex"),
        ({"budgett": 5}, "budgett"),
    ]:
        assert named in boss.refused(SETTINGS, {"guidelines": "new"} | wrong)
    assert boss("GET /projects/disc/settings") == before


def test_a_renamed_class_keeps_its_labels(boss, truth):
    boss("POST /projects/disc/rulings", {"labels": {"p0": "in"}}, 204)
    renamed = boss("PATCH /projects/disc/classes", {"old": "in", "new": "inside"})
    assert renamed["classes"] == ["out", "inside"]
    assert boss("GET /projects/disc/item", id="p0")["label"] == "inside"
    assert "same class" in boss.refused("POST /projects/disc/classes", {"name": "OUT"})


def test_an_archived_project_is_read_but_not_changed(boss, truth):
    assert boss("PUT /projects/disc/status", {"status": "archived"})["status"] == "archived"
    assert "archived" in boss.refused(SETTINGS, {"budget": 50}, 409)
    assert boss("GET /projects/disc/items")["total"] == 60
    boss("PUT /projects/disc/status", {"status": "active"})
    assert boss(SETTINGS, {"budget": 50})["budget"] == 50


@pytest.mark.parametrize("query", [{}, {"confirm": "yes"}])
def test_deleting_needs_the_name_again(boss, truth, query):
    assert "confirm" in boss.refused("DELETE /projects/disc", **query)
    boss("DELETE /projects/disc", expect=204, confirm="disc")
    boss("GET /projects/disc", expect=404)
    assert boss.column("/trail", "action", search="deleted") == ["deleted the project"]


def test_the_trail_tells_who_changed_what_newest_first(boss, truth):
    boss(SETTINGS, {"budget": 50})
    boss("POST /users", {"name": "bo", "role": "annotator"}, 201)
    newest, oldest = boss("GET /projects/disc/trail")["results"]
    assert (newest["actor"], newest["detail"]) == ("manager", "from 40 to 50")
    assert oldest["action"] == "created the project"
    assert boss.column("/trail", "project", limit=2) == [None, "disc"]
