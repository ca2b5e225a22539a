from contextlib import closing

import numpy as np
import pytest

from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.batches import sending
from labeler.service.changing import regrouping, taking_back
from labeler.service.dispatch import create_project, drain
from labeler.service.installation import Installation
from labeler.service.project_view import manager_view
from labeler.service.projects import lifecycle, managing
from labeler.service.projects.copies import copy_of
from labeler.service.quality import curation
from labeler.store import chunks
from labeler.store.backup import back_up, restore
from labeler.store.models import Checkpoint

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def assert_changes_lead_to_today(weekly):
    labels = {
        id_: row["label"] for name in ("initial", "w1") for id_, row in weekly.rows(name).items()
    }
    for id_, change in weekly.rows(content="changes").items():
        assert labels.pop(id_) == change["delivered"]
        labels |= {} if change["change"] == "removed" else {id_: change["label"]}
    today = weekly.rows()
    assert labels == {
        id_: row["label"]
        for id_, row in today.items()
        if row["labeling_batch"] in ("initial", "w1")
    }


@pytest.mark.slow
def test_the_export_stays_as_delivered_and_changes_are_listed(site, weekly):
    delivered = {format: weekly.export("w1", format=format) for format in ("csv", "parquet")}
    # The next batch teaches the model the opposite, and no sealed label follows it.
    weekly.add("w2", weekly.items("n", 90))
    weekly.answer(most=40, given=lambda id_: {"a": "b", "b": "a", "c": "c"}[weekly.truth[id_]])
    assert weekly.rows(content="changes") == {}
    assert_changes_lead_to_today(weekly)

    curation.rule(site, OPERATOR, "weekly", {"m0": "c"})
    weekly.run(taking_back.removing(site, OPERATOR, "weekly", ["m1"]))
    changes = weekly.rows("w1", "changes")
    assert [(id_, x["delivered"], x["label"], x["change"]) for id_, x in changes.items()] == [
        ("m0", "a", "c", "corrected"),
        ("m1", "b", "", "removed"),
    ]
    managing.rename_class(site, OPERATOR, "weekly", "b", "bee")
    assert weekly.rows("w1", "changes")["m4"]["change"] == "classes changed"
    assert_changes_lead_to_today(weekly)
    regrouping.split_class(site, OPERATOR, "weekly", "a", ["a1", "a2"])
    assert_changes_lead_to_today(weekly)
    managing.add_class(site, OPERATOR, "weekly", "d")
    assert_changes_lead_to_today(weekly)
    assert weekly.ask().item.id[0] == "n"
    assert {format: weekly.export("w1", format=format) for format in delivered} == delivered
    assert weekly.batches["w1"].is_guaranteed


@pytest.mark.slow
def test_a_copy_keeps_its_batches_sealed_or_starts_them_afresh(site, weekly):
    for name, labels in [("with", True), ("without", False)]:
        create_project(site, OPERATOR, name, *copy_of(site, OPERATOR, "weekly", labels, None), {})
    delivered = weekly.export("w1")
    lifecycle.delete_project(site, OPERATOR, "weekly", "weekly")
    weekly.name = "with"
    assert weekly.export("w1") == delivered
    assert weekly.ask() is None
    weekly.name = "without"
    assert weekly.states == {"initial": "checking", "w1": "waiting"}


@pytest.mark.slow
@on_sqlite
def test_a_batch_whose_import_is_undone_is_passed_over_and_can_come_again(site, weekly):
    weekly.add("w2", items := weekly.items("n", 45))
    weekly.add("w3", weekly.items("o", 45))
    (_, second, *_) = taking_back.imports(site, OPERATOR, "weekly")
    weekly.run(taking_back.undoing(site, OPERATOR, "weekly", second.id))
    assert (weekly.states["w2"], weekly.states["w3"]) == ("removed", "checking")
    assert weekly.add("w2", items)["added"] == 45
    asked = "".join(id_[0] for id_ in weekly.answer())
    assert asked == "o" * asked.count("o") + "n" * asked.count("n")
    assert set(weekly.rows("w2")) == {item["id"] for item in items}
    assert weekly.batches["w2"].is_guaranteed


@pytest.mark.slow
@on_sqlite
def test_adding_a_batch_stores_only_its_own_part_of_the_graph_and_keeps_the_history(site, weekly):
    drain(site)
    with site.database.read() as session:
        history = {one.count: one.digest for one in session.query(Checkpoint)}
    assert weekly.add(None, weekly.items("n", 30))["batch"] == "2027-01-15"
    drain(site)
    with manager_view(site, OPERATOR, "weekly") as (session, project, _, cache):
        assert {one.count: one.digest for one in session.query(Checkpoint)} == history != {}
        followed, loaded = cache.geometry(session, project), arrays.load_geometry(session, project)
    assert loaded.size == 135
    assert np.array_equal(followed.indices, loaded.indices)
    names = chunks.names(site.database, arrays.owner(project.id))
    graph = sorted(name for name in names if name.startswith((arrays.GEOMETRY, arrays.EXTENSION)))
    assert graph == ["extension/2", "extension/3", "geometry/1"]


@pytest.mark.slow
@on_sqlite
def test_a_backup_holds_sealed_batches_and_open_ones(site, weekly, tmp_path, clock):
    sending.send_items(site, OPERATOR, "weekly", weekly.items("n", 5), batch="w2")
    before = weekly.batches, weekly.export("w1")
    back_up(site.database, tmp_path / "backup")
    with closing(Installation(tmp_path / "other", None, clock)) as weekly.site:
        restore(tmp_path / "backup", weekly.site.database)
        assert (weekly.batches, weekly.export("w1")) == before
        sending.close_batch(weekly.site, OPERATOR, "weekly", "w2")
        weekly.work()
        assert len(weekly.rows("w2")) == 5


@on_sqlite
def test_a_copy_says_that_it_lacks_an_open_batch_and_takes_its_items_anew(site, open_weekly):
    weekly = open_weekly()
    closed, still_open = weekly.items("m", 5), weekly.items("n", 4)
    sending.send_items(site, OPERATOR, "weekly", closed, batch="w1", size=5)
    sending.send_items(site, OPERATOR, "weekly", still_open, batch="w2")
    weekly.work()
    made = create_project(
        site, OPERATOR, "copy", *copy_of(site, OPERATOR, "weekly", True, None), {}
    )
    assert made["notes"] == ["The batch 'w2' is not imported yet, so the copy lacks its 4 items."]
    assert weekly.states["w2"] == "open"
    weekly.name = "copy"
    sent = sending.send_items(site, OPERATOR, "copy", closed + still_open, batch="w2", size=4)
    assert (sent.added, sent.known) == (4, 5)
    weekly.work()
    assert weekly.states == {"initial": "checking", "w1": "waiting", "w2": "waiting"}
