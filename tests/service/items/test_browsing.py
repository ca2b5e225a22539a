import csv

import pytest

from labeler.documents import Remark
from labeler.errors import ForbiddenError, InputError, NotFoundError
from labeler.pools.options import ReadOptions
from labeler.service import audit_log
from labeler.service.dispatch import create_project, drain
from labeler.service.items.browsing import Filter, least_sure, list_items
from labeler.service.items.item_history import item_history
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.labeling.asking import ask
from labeler.service.labeling.replies import Given
from labeler.service.projects import exports, managing
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation, examples
from labeler.service.quality.review import Said, queue_sizes, review_queue


def ids(page):
    return [standing.item.id for standing in page.entries]


def reply(site, person, label):
    question = ask(site, person, "disc").question
    answers.answer(site, person, question.id, label)
    return question


def test_search_takes_what_is_typed_as_plain_text_in_any_case(site, manager, tmp_path):
    notes = {"17": "100% sure", "7": 'a "b"', "c": "CAFÉ au lait", "d": r"x_y\z/", "e": "xay 1000"}
    with (path := tmp_path / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[id_, len(note), note] for id_, note in notes.items()]
        csv.writer(file).writerows([["id", "size", "note"], *rows])
    request = Request("import", ReadOptions(roles={"note": "shown"}))
    create_project(site, manager, "notes", ProjectSettings("ab", 3), request, {"pool": path})
    searches = {"0%": ["17"], '"B"': ["7"], "café": ["c"], "x_y": ["d"], "\\z/": ["d"], "zz": []}
    for search, expected in (searches | {" 7 ": ["7", "17"]}).items():
        assert ids(list_items(site, manager, "notes", Filter(search))) == expected


def test_filters_and_gallery_agree_with_the_export(site, manager, make_project, make_annotator):
    truth = make_project(strategy="passive")
    ann = make_annotator("ann", "disc")
    for _ in range(12):
        question = ask(site, ann, "disc").question
        answers.answer(site, ann, question.id, truth[question.item.id])
    drain(site)
    text = b"".join(exports.export(site, manager, "disc").chunks).decode("utf-8-sig")
    exported = list(csv.DictReader(text.splitlines()))

    for status in ("answered", "inferred"):
        expected = [r["id"] for r in exported if (r["source"], r["label"]) == (status, "in")]
        assert expected
        assert ids(list_items(site, manager, "disc", Filter("", "IN", status))) == expected
    assert list_items(site, manager, "disc", Filter(annotator="ann")).total == 12
    assert ids(list_items(site, manager, "disc", Filter(), 58, 10)) == ["p58", "p59"]

    pages = [least_sure(site, manager, "disc", offset=at, limit=20) for at in (0, 20, 40)]
    inferred = {r["id"]: float(r["confidence"]) for r in exported if r["source"] == "inferred"}
    shown = [id_ for page in pages for id_ in ids(page)]
    assert sorted(shown) == sorted(inferred)
    assert [inferred[id_] for id_ in shown] == sorted(inferred.values())
    curation.rule(site, manager, "disc", {shown[0]: "in"})
    assert ids(least_sure(site, manager, "disc", limit=5)) == shown[1:6]


def test_history_says_why_an_item_was_asked_and_what_no_longer_counts(
    site, manager, make_project, make_annotator
):
    make_project()
    ann = make_annotator("ann", "disc")
    question = reply(site, ann, "in")
    answers.undo(site, ann, question.id)
    assert item_history(site, manager, "disc", question.item.id).happenings[-1].kind == "asked"
    reply(site, ann, "out")
    curation.set_aside(site, manager, "disc", "ann")
    curation.rule(site, manager, "disc", {question.item.id: "in"})
    history = item_history(site, manager, "disc", question.item.id)
    assert [(h.kind, h.person, h.label, h.void) for h in history.happenings] == [
        ("answer", "ann", "in", "undone"),
        ("undo", "ann", None, None),
        ("answer", "ann", "out", "set aside"),
        ("ruling", "manager", "in", None),
    ]
    assert history.happenings[0].phase == "random"
    assert history.happenings[0].reason
    assert (history.standing.label, history.standing.flags) == ("in", ["ruled"])
    with pytest.raises(NotFoundError, match="nowhere"):
        item_history(site, manager, "disc", "nowhere")


def test_ties_and_skips_wait_until_a_manager_acts(site, manager, make_project, make_annotator):
    make_project(answers_per_item=2)
    ann, bo = make_annotator("ann", "disc"), make_annotator("bo", "disc")
    tied = reply(site, ann, "in").item.id
    reply(site, bo, "out")
    skipped = ask(site, ann, "disc").question
    answers.skip(site, ann, skipped.id, "blurred")

    (case,) = review_queue(site, manager, "disc", "tied").entries
    assert case.replies == [Said("ann", False, "in"), Said("bo", False, "out")]
    (case,) = review_queue(site, manager, "disc", "skipped").entries
    assert case.replies == [Said("ann", False, None, "blurred")]
    for status, id_ in (("tied", tied), ("disputed", tied), ("skipped", skipped.item.id)):
        assert ids(list_items(site, manager, "disc", Filter(status=status))) == [id_]

    curation.rule(site, manager, "disc", {tied: "in"})
    curation.put_back(site, manager, "disc", [skipped.item.id])
    assert queue_sizes(site, manager, "disc") == {"tied": 0, "skipped": 0, "doubted": 0}


def test_the_trail_is_newest_first_and_searchable(site, manager, make_project):
    make_project()
    managing.update_settings(site, manager, "disc", budget=50)
    managing.set_status(site, manager, "disc", "paused")
    own = audit_log.list_events(site, manager, "disc", limit=2)
    assert [event.action for event in own.entries] == ["paused the project", "changed budget"]
    assert own.total == 3
    (found,) = audit_log.list_events(site, manager, search="ADDED A USER").entries
    assert found.project_name is None


def test_annotators_and_bad_requests_are_refused(site, manager, make_project, make_annotator):
    make_project()
    ann = make_annotator("ann", "disc")
    for refused in (least_sure, review_queue, queue_sizes, audit_log.list_events):
        with pytest.raises(ForbiddenError):
            refused(site, ann, "disc")
    with pytest.raises(InputError, match="The classes are"):
        list_items(site, manager, "disc", Filter(label="beside"))
    with pytest.raises(InputError, match="offset"):
        least_sure(site, manager, "disc", offset=-1)
    with pytest.raises(InputError, match="status"):
        Filter(status="lost")


def test_confirming_an_inferred_label_never_overrules_an_answer_given_at_that_moment(
    site, manager, open_desk, make_annotator, monkeypatch
):
    desk, annotator = open_desk(), make_annotator("first", "disc")
    question, write = desk.ask(annotator), site.database.write

    def write_after_an_answer():
        monkeypatch.undo()
        answers.answer(site, annotator, question.id, "in")
        return write()

    monkeypatch.setattr(site.database, "write", write_after_an_answer)
    assert curation.rule_on_inferred(site, manager, "disc", {question.item.row: "out"}) == 0
    assert desk.labels == {question.item.id: "in"}


def test_search_ignores_accents_and_line_breaks(site, manager, tmp_path):
    notes = ["Crème BRÛLÉE", "cafe\u0301 noir", "the end\r\n of it", "Straße in Łódź", "ПрИвЕт 猫"]
    notes += ["don’t (a+b) [c] ^$", "plain cafe"]
    with (path := tmp_path / "notes.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["size", "note"], *([len(n) / 2, n] for n in notes)])
    request = Request("import", ReadOptions(roles={"note": "shown"}))
    create_project(site, manager, "notes", ProjectSettings("ab", 3), request, {"pool": path})
    searches = {"creme brulee": "0", "CAFÉ": "16", "café noir": "1", "end of": "2", "n of": ""}
    searches |= {"strasse in lodz": "3", "привет 猫": "4", "don't (a+b) [c] ^$": "5", "a.b": ""}
    for search, expected in searches.items():
        assert ids(list_items(site, manager, "notes", Filter(search))) == list(expected), search
    assert ids(list_items(site, manager, "notes", Filter("sé" * 250))) == []


def test_the_list_has_the_notes_that_stand(site, manager, make_project, make_annotator):
    make_project()
    ann = make_annotator("ann", "disc")
    skipped = ask(site, ann, "disc").question
    answers.skip(site, ann, skipped.id, "blurred")
    noted = ask(site, ann, "disc").question
    answers.give(site, ann, Given(noted.id, "in", "on the edge", unsure=True))
    undone = ask(site, ann, "disc").question
    answers.give(site, ann, Given(undone.id, "in", "a slip"))
    answers.undo(site, ann, undone.id)
    listed = list_items(site, manager, "disc", Filter(), limit=60).entries
    assert {one.item.id: one.notes for one in listed if one.notes} == {
        skipped.item.id: [Remark("ann", False, "blurred", False)],
        noted.item.id: [Remark("ann", False, "on the edge", True)],
    }
    assert not examples.items_at(site, manager, "disc", [noted.item.row])[noted.item.row].notes
