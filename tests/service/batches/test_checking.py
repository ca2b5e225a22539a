import json

import pytest

from labeler.errors import ConflictError, InputError
from labeler.service.access import OPERATOR
from labeler.service.batches import sealing
from labeler.service.dispatch import drain
from labeler.service.labeling import answers
from labeler.service.projects import managing
from labeler.service.projects.methods import methods
from labeler.service.results.verdict import current_advice
from labeler.service.webhooks.managing import add_webhook
from labeler.store.models import Delivery

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def events(site):
    with site.database.read() as session:
        return [json.loads(one.body) for one in session.query(Delivery).order_by(Delivery.id)]


def test_batches_are_checked_in_turn_each_with_all_of_the_risk(site, open_weekly, receiver):
    weekly = open_weekly(pause_when_stable=True)
    add_webhook(site, OPERATOR, "weekly", receiver.url, [])
    weekly.answer()
    assert managing.get_project(site, OPERATOR, "weekly").status == "paused"
    before = {id_: row["label"] for id_, row in weekly.rows().items()}

    weekly.add("w1", weekly.items("m", 45))
    weekly.add("w2", weekly.items("n", 45))
    assert weekly.states == {"initial": "sealed", "w1": "checking", "w2": "waiting"}
    assert {id_: row["label"] for id_, row in weekly.rows("initial").items()} == before
    assert {row["source"] for row in weekly.rows("w2").values()} == {"inferred"}
    assert not json.loads(weekly.export("w2", "guarantee"))["guarantee"]["holds"]

    asked = "".join(id_[0] for id_ in weekly.answer())
    assert asked == "m" * asked.count("m") + "n" * asked.count("n")
    for name, prefix in [("w1", "m"), ("w2", "n")]:
        report, proof = weekly.batches[name], json.loads(weekly.export(name, "guarantee"))
        assert (report.state, report.is_guaranteed) == ("sealed", True)
        assert 0 < report.answers == asked.count(prefix) < 25
        assert (proof["items"], proof["guarantee"]["batch"]) == (45, name)
        assert [one["risk"] for one in proof["freezes"]] == [pytest.approx(0.045)]
        assert {draw["id"][0] for draw in proof["check"]["draws"]} == {prefix}
        assert {id_[0] for id_ in weekly.rows(name)} == {prefix}
    assert managing.get_project(site, OPERATOR, "weekly").status == "paused"
    told = events(site)
    assert [x["data"]["batch"] for x in told if x["type"] == "batch.done"] == [
        "initial",
        "w1",
        "w2",
    ]
    assert not {"guarantee.withdrawn", "batch.something_new"} & {x["type"] for x in told}
    # Only the first items were ever the whole project.
    assert [x["type"] for x in told if x["type"].endswith(".done")][1:] == ["batch.done"] * 3


@pytest.mark.slow
@on_sqlite
def test_nothing_speaks_of_the_whole_project(site, weekly):
    project = managing.get_project(site, OPERATOR, "weekly")
    drain(site)
    advice, paragraph = (
        current_advice(site, project.id),
        methods(site, OPERATOR, "weekly").paragraph,
    )
    assert advice.is_stable
    assert advice.guarantee["batch"] == "w1"
    for text in (advice.headline, paragraph):
        assert text.count("least 80%") == text.count("In the batch 'w1', at least 80%") == 1
    assert "no claim about the whole pool" in paragraph
    assert {row["labeling_batch"] for row in weekly.rows().values()} == {"initial", "w1"}


@pytest.mark.slow
@on_sqlite
def test_an_unlike_group_is_told_of_and_asked_first(site, weekly, receiver):
    add_webhook(site, OPERATOR, "weekly", receiver.url, ["batch.something_new"])
    weekly.add("w2", weekly.items("n", 45, new=15))
    group = {f"n{at}" for at in range(30, 45)}
    (event,) = events(site)
    assert (event["data"]["batch"], event["data"]["kind"]) == ("w2", "unlike")
    assert group >= set(event["data"]["examples"]) != set()
    assert set(weekly.answer(most=8)) <= group


@pytest.mark.slow
@on_sqlite
def test_a_model_that_does_clearly_worse_is_told_of_once(weekly):
    weekly.add("w2", weekly.items("n", 45))
    weekly.answer(given=lambda id_: {"a": "b", "b": "c", "c": "a"}[weekly.truth[id_]])
    assert [alert["kind"] for alert in weekly.batches["w2"].alerts] == ["worse"]


@pytest.mark.slow
def test_sealing_waits_a_while_for_an_item_on_someones_screen(site, clock, weekly, make_annotator):
    weekly.add("w2", weekly.items("n", 45))
    weekly.work()
    late = weekly.ask(other := make_annotator("other", "weekly"))
    weekly.answer()
    assert weekly.states["w2"] == "checking"
    clock.advance(sealing.GRACE_SECONDS + 1)
    weekly.work()
    assert weekly.states["w2"] == "sealed"
    with pytest.raises(ConflictError, match="finished meanwhile"):
        answers.answer(site, other, late.id, "a")


@on_sqlite
def test_a_manager_can_seal_a_batch_with_no_guarantee(site, weekly):
    weekly.add("w2", weekly.items("n", 45))
    weekly.add("w3", weekly.items("o", 45))
    with pytest.raises(ConflictError, match="being checked"):
        sealing.seal_batch(site, OPERATOR, "weekly", "w3")
    sealing.seal_batch(site, OPERATOR, "weekly", "w2")
    assert (weekly.states["w2"], weekly.batches["w2"].is_guaranteed) == ("sealed", False)
    assert all(row["label"] for row in weekly.rows("w2").values())
    assert weekly.ask().item.id[0] == "o"


@on_sqlite
def test_what_batches_cannot_do_is_refused_before_anything_is_stored(site, open_weekly):
    weekly = open_weekly(strategy="passive")
    with pytest.raises(InputError, match="Batches need the strategy"):
        weekly.add("w1", weekly.items("m", 9))
    managing.update_settings(site, OPERATOR, "weekly", strategy="s2-guided")
    weekly.add("w1", weekly.items("m", 9))
    for change in ({"goal": "count"}, {"strategy": "s2"}, {"test_items": 5}):
        with pytest.raises(InputError, match="atches"):
            managing.update_settings(site, OPERATOR, "weekly", **change)
    for name in ("W1", "initial", "a/b"):
        with pytest.raises(InputError, match="batch"):
            weekly.add(name, weekly.items("n", 9))
    assert managing.get_project(site, OPERATOR, "weekly").pool.item_count == 69
