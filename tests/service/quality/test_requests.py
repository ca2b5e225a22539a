"""Sending items to be asked."""

from contextlib import closing

import pytest

from labeler.errors import ConflictError
from labeler.service.installation import Installation
from labeler.service.labeling import answers, asking
from labeler.service.quality import curation
from labeler.service.quality.curation import Sent
from tests.web.boards import import_labels


def test_sent_items_come_next_after_a_restart_and_each_once(site, manager, open_desk, pair):
    desk = open_desk(strategy="s2")
    first, second = pair()
    answered = desk.reply(first).item.id
    other, ruled = [id_ for id_ in ("p7", "p8", "p9") if id_ != answered][:2]
    curation.rule(site, manager, "disc", {ruled: "in"})
    for _ in range(2):
        sent = curation.send_to_be_asked(site, manager, "disc", [other, ruled, answered])
        assert sent == Sent(items=2, answers=2)
    with closing(Installation(site.home, site.database.url, site.now)) as restarted:
        assert asking.ask(restarted, second, "disc").question.item.id == other
    assert desk.reply(second).item.id == other
    # The second opinion is left to the person who has not given one.
    assert desk.ask(first).item.id not in (answered, other, ruled)
    again = desk.reply(second)
    assert (again.item.id, desk.spent) == (answered, 3)
    answers.undo(site, second, again.id)
    assert (desk.reply(second).item.id, desk.spent) == (answered, 3)
    assert desk.ask(second).item.id not in (answered, other, ruled)


def test_an_imported_label_is_asked_of_as_many_people_as_any_item(
    site, manager, open_desk, pair, tmp_path
):
    desk = open_desk(strategy="s2", budget=5, answers_per_item=2)
    wrong = {id_: "in" if label == "out" else "out" for id_, label in desk.truth.items()}
    import_labels(site, tmp_path, wrong)
    with pytest.raises(ConflictError, match="takes 6 answers, and the budget has 5 left"):
        curation.send_to_be_asked(site, manager, "disc", ["p1", "p2", "p3"])
    assert curation.send_to_be_asked(site, manager, "disc", ["p1", "p2"]) == Sent(2, 4)
    desk.finish(*pair())
    assert desk.spent == 4
    assert desk.labels == wrong | {id_: desk.truth[id_] for id_ in ("p1", "p2")}
