import json

import pytest

import labeler
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.people import tokens
from labeler.service.quality import curation
from tests.questioned import make_questioned
from tests.tagged import WIDE, make_tagged, tag_names
from tests.weekly import Weekly, work

WEEKLY = "/projects/weekly"


@pytest.fixture
def weekly(site, tmp_path, make_annotator):
    return Weekly(site, tmp_path, make_annotator, {})


@pytest.mark.slow
def test_a_client_sends_closes_and_fetches_a_batch(site, weekly, manager, address):
    token = tokens.create_token(site, OPERATOR, manager.name)[1]
    project, items = labeler.Client(address, token).project("weekly"), weekly.items("m", 45)
    assert project.send_items(items[:30], batch="week 1").added == 30
    sent = project.send_items(items, batch="week 1")
    assert (sent.added, sent.known, sent.batches, sent.closed) == (15, 30, ["week 1"], [])
    assert project.close_batch("week 1").state == "importing"
    weekly.answer()
    report = project.batches()[1]
    assert (report.name, report.state, report.is_guaranteed) == ("week 1", "sealed", True)
    assert report.sealed_at == site.now()
    assert report.verdicts[0]["shares"] == pytest.approx(dict.fromkeys("abc", 1 / 3))
    delivered = {item["id"]: weekly.truth[item["id"]] for item in items}
    curation.rule(site, OPERATOR, "weekly", {"m0": "b"})
    assert project.labels("week 1") == delivered
    assert [(one["id"], one["delivered"], one["label"]) for one in project.changes()] == [
        ("m0", "a", "b")
    ]
    project.send_items(weekly.items("n", 3), batch="oops")
    project.discard_batch("oops")
    with pytest.raises(labeler.InputError, match="no batch named 'oops'"):
        project.seal("oops")


def test_a_file_is_added_as_a_batch_and_sealed_by_hand(boss, weekly):
    upload = boss.upload("w1.csv", weekly.file(weekly.items("m", 9)).read_text())
    assert "batch's name" in boss.refused(f"POST {WEEKLY}/items", {"pool": upload, "batch": "../x"})
    job = boss.finish(f"POST {WEEKLY}/items", {"pool": upload, "batch": "w1"})
    assert (job["result"]["batch"], job["result"]["added"]) == ("w1", 9)
    assert boss.column(f"{WEEKLY}/batches", "state") == ["checking", "waiting"]
    weekly.answer(most=6)
    sealed = boss(f"POST {WEEKLY}/batches/initial/seal")
    assert (sealed["answers"], sealed["verdicts"][0]["guarantee"]["holds"]) == (6, False)
    assert boss(f"GET {WEEKLY}/exports/guarantee", batch="initial")["items"] == 60


@pytest.mark.slow
def test_a_batch_of_tags_is_guaranteed_sealed_and_corrected(
    site, tmp_path, boss, client_for, manager
):
    chosen = {"tags": tag_names(WIDE), "target_accuracy": 0.7, "standard": "one-answer"}
    truth = make_tagged(site, tmp_path, items=60, **chosen)
    more = {f"n{at}": own for at, own in enumerate(truth.values())}
    items = [{"id": id_, "text": f"about {' '.join(own)} no{id_}"} for id_, own in more.items()]
    boss("POST /projects/desk/sent-items", {"items": items, "batch": "w1", "size": 60})
    drain(site)
    while query := boss("POST /projects/desk/answers", {"hold": 8})["queries"]:
        given = [{"query": x["id"], "label": (truth | more)[x["item"]["id"]]} for x in query]
        boss("POST /projects/desk/answers", {"answers": given, "hold": 0})
        drain(site)
    drain(site)
    report = boss("GET /projects/desk/batches/w1")
    assert (report["state"], report["verdicts"][0]["guarantee"]["holds"]) == ("sealed", True)
    assert report["answers"] < 60

    def lines(content):
        query = {"batch": "w1", "format": "jsonl"}
        reply = boss.send("GET", f"/projects/desk/exports/{content}", query_string=query)
        return [json.loads(line) for line in reply.text.splitlines()]

    delivered = {row["id"]: row["label"] for row in lines("labels")}
    assert sum(delivered[id_] == own for id_, own in more.items()) >= 0.7 * 60
    boss("POST /projects/desk/rulings", {"labels": {"n0": ["rare 66", "late"]}}, 204)
    assert [(row["id"], row["label"]) for row in lines("changes")] == [("n0", "rare 66|late")]
    for page in ("", "/batches", "/batches/w1"):
        assert client_for(manager).get(f"/projects/desk{page}").status_code == 200


@pytest.mark.slow
def test_a_batch_is_done_when_all_its_questions_are(site, tmp_path, boss, client_for, manager):
    truth = make_questioned(site, tmp_path, items=40, target_accuracy=0.7)
    said = {f"n{at}": own for at, own in enumerate(truth.values())}
    items = [
        {"id": id_, "text": f"{own['urgency']} {own['topic']} {' '.join(own['tags'])} no{id_}"}
        for id_, own in said.items()
    ]
    boss("POST /projects/desk/sent-items", {"items": items, "batch": "w1", "size": 40})
    work(site)
    while queries := boss("POST /projects/desk/answers", {"hold": 10})["queries"]:
        given = [{"query": x["id"], "labels": (truth | said)[x["item"]["id"]]} for x in queries]
        boss("POST /projects/desk/answers", {"answers": given, "hold": 0})
        work(site)
    work(site)
    report = boss("GET /projects/desk/batches/w1")
    assert report["state"] == "sealed"
    held = [(one["question"], one["guarantee"]["holds"]) for one in report["verdicts"]]
    assert held == [("topic", True), ("tags", True), ("urgency", True)]
    proof = boss("GET /projects/desk/exports/guarantee", batch="w1", question="urgency")
    assert proof["guarantee"] == report["verdicts"][2]["guarantee"]

    def lines(content):
        query = {"batch": "w1", "format": "jsonl"}
        reply = boss.send("GET", f"/projects/desk/exports/{content}", query_string=query)
        return [json.loads(line) for line in reply.text.splitlines()]

    delivered = lines("labels")
    assert [(row["id"], row["labeling_batch"]) for row in delivered] == [(x, "w1") for x in said]
    other = "calm" if delivered[0]["urgency"] == "urgent" else "urgent"
    boss("POST /projects/desk/rulings", {"labels": {"n0": other}}, 204, question="urgency")
    assert [(x["id"], x["question"], x["label"]) for x in lines("changes")] == [
        ("n0", "urgency", other)
    ]
    assert lines("labels") == delivered
    pages = client_for(manager)
    for page in ("", "/batches", "/batches/w1", "/data/export?batch=w1"):
        assert pages.get(f"/projects/desk{page}", follow_redirects=True).status_code == 200
