import json

import pytest
from sqlalchemy import select

from labeler.service import arrays
from labeler.service.dispatch import drain
from labeler.store import chunks
from labeler.store.models import Checkpoint

PATH = "/projects/disc/suggestions"


def give(boss, labels, filename="llm.csv", **more):
    lines = "".join(f"{id_},{label}\n" for id_, label in labels.items())
    body = {"suggestions": boss.upload(filename, f"id,label\n{lines}"), **more}
    return boss.finish(f"POST {PATH}", body)


def exported(boss):
    lines = boss.send("GET", "/projects/disc/exports/labels?format=jsonl").text.splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


@pytest.mark.slow
def test_suggestions_are_evidence_and_never_answers(boss, make_project, site):
    truth = make_project()
    flipped = {id_: "in" if label == "out" else "out" for id_, label in truth.items()}
    assert give(boss, truth)["result"]["suggestions"] == {"llm": 60}
    rows = exported(boss)
    assert {id_: row["label"] for id_, row in rows.items()} == truth
    assert {row["source"] for row in rows.values()} == {"inferred"}
    assert boss("GET /projects/disc/progress")["labeled"] == 0

    give(boss, flipped, source="<b>contrary")
    boss.label(truth, 38)  # A few of them are repeats.
    drain(site)
    good, bad = boss("GET /projects/disc/estimate")["advice"]["suggestions"]
    assert (good["agreed"], bad["agreed"], bad["name"]) == (good["answered"], 0, "<b>contrary")
    assert (good["high"], bad["low"]) == (1, 0) and good["low"] > 0.4 and bad["high"] < 0.6
    report = boss.send("GET", "/projects/disc/exports/report").text
    assert "&lt;b&gt;contrary" in report and "see their mistakes" not in report


def test_guesses_change_the_labels_and_leave_the_history_as_it_was(boss, make_project, site):
    truth = make_project(items=200, strategy="passive", standard="one-answer")
    boss.label(truth, 25)

    def settled():
        drain(site)
        with site.database.read() as session:
            stored = session.execute(select(Checkpoint.digest, Checkpoint.result)).all()
        return stored, {id_: row["confidence"] for id_, row in exported(boss).items()}

    history, without = settled()
    give(boss, truth)
    kept, with_guesses = settled()
    assert history and kept == history and with_guesses != without
    assert boss("GET /projects/disc/estimate")["changes"] == []
    boss(f"DELETE {PATH}", expect=204, source="llm")
    assert settled() == (history, without)


def test_a_source_is_replaced_by_its_namesake_outlasts_new_items_and_can_go(boss, truth, site):
    give(boss, truth)
    give(boss, {"p1": "in", "p2": "out"})
    assert give(boss, truth, dry_run=True)["result"]["new"] == 60
    assert give(boss, {"nobody": "in"})["state"] == "failed"
    assert boss(f"GET {PATH}")["results"] == [{"name": "llm", "items": 2}]
    boss.finish("POST /projects/disc/items", {"pool": boss.upload("more.csv", "id,x,y\nq,0,0\n")})
    assert exported(boss)["q"]["source"] == "inferred"

    assert "'llm'" in boss.refused(f"DELETE {PATH}", expect=404, source="other")
    boss(f"DELETE {PATH}", expect=204, source="llm")
    assert exported(boss)["p1"]["label"] == ""
    assert not [name for name in chunks.names(site.database, arrays.owner(1)) if "sugg" in name]
