import pytest

from labeler.errors import ConflictError, InputError
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.batches import sending
from labeler.service.dispatch import create_project, import_sent_batches, run_now
from labeler.service.jobs.work import Request
from labeler.service.project_view import manager_view
from labeler.service.projects.settings import ProjectSettings
from labeler.store.items import id_array

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def send(weekly, items, **how):
    return sending.send_items(weekly.site, OPERATOR, "weekly", items, **how)


def test_items_can_be_sent_twice_before_and_after_their_batch_closes(site, open_weekly):
    weekly = open_weekly()
    items = weekly.items("m", 12)
    assert send(weekly, items[:5], batch="w1").added == 5
    sent = send(weekly, items[3:10], batch="w1")
    assert (sent.added, sent.known, weekly.states) == (5, 2, {"w1": "open"})
    with pytest.raises(ConflictError, match="until it is closed"):
        weekly.export("w1")
    for _ in range(2):
        sending.close_batch(site, OPERATOR, "weekly", "w1")
        weekly.work()
    assert send(weekly, items[:10], batch="w1").known == 10
    for refused, why in [(items[9:], "is closed"), ([items[0] | {"x": 1}], "other items")]:
        with pytest.raises(ConflictError, match=why):
            send(weekly, refused, batch="w1")
    assert [(id_, float(row["x"])) for id_, row in weekly.rows("w1").items()] == [
        (item["id"], item["x"]) for item in items[:10]
    ]


def test_batches_with_no_name_close_by_size(open_weekly):
    weekly = open_weekly()
    items = weekly.items("m", 25)
    assert send(weekly, items[:7], size=10).closed == []
    assert send(weekly, items[7:]).closed == ["2027-01-15", "2027-01-15-2"]
    weekly.work()
    sizes = [(one.items, one.state) for one in weekly.batches.values()]
    assert sizes == [(60, "checking"), (10, "waiting"), (10, "waiting"), (5, "open")]
    sending.discard_batch(weekly.site, OPERATOR, "weekly", "2027-01-15-3")
    assert send(weekly, items).added == 5


@on_sqlite
def test_a_bad_item_is_refused_with_all_that_came_with_it(open_weekly):
    weekly = open_weekly()
    good, other = weekly.items("m", 2)
    for bad, why in [
        (other | {"id": None}, "needs a text or a whole number"),
        (other | {"x": "many"}, "needs a number"),
        ({"id": "m1", "X1": 3}, "has no 'w'"),
        (other | {"id": good["id"]}, "Two different items"),
        (other | {"id": "i0"}, "other items with the id 'i0'"),
    ]:
        with pytest.raises(InputError, match=why):
            send(weekly, [good, bad])
    assert weekly.states == {}


@on_sqlite
def test_where_items_have_no_ids_a_text_that_comes_again_is_new(site, tmp_path):
    texts = [f"my {thing} is {state}" for thing in ("card", "pin", "app") for state in "abcd"]
    (path := tmp_path / "texts.csv").write_text("\n".join(["text", *texts]))
    request = Request("import", ReadOptions(text_column="text"))
    create_project(
        site, OPERATOR, "weekly", ProjectSettings(["a", "b"], 9), request, {"pool": path}
    )

    def add(batch, lines):
        path.write_text("\n".join(["text", *lines]))
        request = Request("add-items", options={"batch": batch})
        return run_now(site, OPERATOR, "weekly", request, {"pool": path})["added"]

    assert add("w1", [texts[0], "my card is lost"]) == 2
    assert add("w2", [*texts, texts[0], "my card is lost", "my app is slow"]) == 1
    items = [{"id": "T-1", "text": texts[0]}, {"id": 5000, "text": ""}]
    sending.send_items(site, OPERATOR, "weekly", items, size=2)
    import_sent_batches(site, OPERATOR, "weekly")
    with manager_view(site, OPERATOR, "weekly") as seen:
        assert id_array(seen.session, seen.project).to_pylist()[-5:] == [
            "12",
            "13",
            "14",
            "T-1",
            "5000",
        ]
