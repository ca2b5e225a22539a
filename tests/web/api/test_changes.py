def test_classes_are_split_merged_and_changed_back(boss, make_project):
    boss.label(make_project(), 6)
    classes = "/projects/disc/classes"
    split = boss(f"POST {classes}/split", {"old": "out", "into": ["left", "right"]})
    assert split["classes"] == ["left", "in", "right"]
    query = boss("POST /projects/disc/queries")
    boss(f"PUT /queries/{query['id']}/answer", {"label": "None of these"})
    assert boss(f"POST {classes}/from-none", {"name": "edge"})["classes"][-1] == "edge"
    boss(f"POST {classes}/merge", {"old": ["in", "right"], "into": "middle"})
    assert boss.column(f"{classes}/changes", "can_undo") == [True, True, False]
    boss.refused(f"POST {classes}/changes/1/undo", expect=409)
    for change in (3, 1):
        now = boss(f"POST {classes}/changes/{change}/undo")
    assert now["classes"] == ["out", "in", "edge"]
    history = boss("GET /projects/disc/item", id=query["item"]["id"])["history"]
    assert (history[-1]["label"], history[-1]["answered_as"]) == ("edge", "none of these")
    boss("PATCH /projects/disc/settings", {"guidelines": "Look twice."})
    assert boss.column("/projects/disc/guidelines", "text") == ["Look twice.", ""]


def test_imports_are_undone_and_items_removed(boss, make_project):
    make_project()
    boss.finish("POST /projects/disc/labels", {"labels": boss.upload("a.csv", "id,label\np1,in\n")})
    [made] = boss("GET /projects/disc/imports")["results"]
    assert boss.finish(f"POST /projects/disc/imports/{made['id']}/undo", None)["state"] == "done"
    assert boss("GET /projects/disc/progress")["imported"] == 0
    boss.refused("POST /projects/disc/items/remove", {"ids": ["p1", "nobody"]})
    boss.finish("POST /projects/disc/items/remove", {"ids": ["p1", "p2"]})
    assert boss.column("/projects/disc/items", "id", status="removed") == ["p1", "p2"]
    boss.finish("POST /projects/disc/items/restore", {"ids": ["p1"]})
    assert boss("GET /projects/disc")["items"] == 59
