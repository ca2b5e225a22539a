"""Batches in a project whose questions come and go."""

import json

import pytest

from labeler.errors import NotFoundError, QuestionNeededError
from labeler.service.access import OPERATOR
from labeler.service.batches.sealing import seal_batch
from labeler.service.changing import taking_back
from labeler.service.dispatch import create_project
from labeler.service.projects import managing, questions
from labeler.service.projects.copies import copy_of
from labeler.service.quality import curation
from labeler.service.results.verdict import note_verdict
from tests.combined import Combined

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def open_desk(site, tmp_path, receiver):
    def open(**chosen):
        desk = Combined(site, tmp_path, receiver, 12, **chosen)
        desk.add("w1", 12)
        return desk

    return open


def rule(desk, question, batch):
    own = {id_: said[question] for id_, said in desk.truth.items() if id_.startswith(batch)}
    curation.rule(desk.site.about(question), OPERATOR, desk.name, own)
    note_verdict(desk.site, desk.project.id)


def test_a_sealed_batch_gives_each_question_as_it_did_before(site, open_desk):
    desk = open_desk()
    desk.label(until=lambda: desk.project.spent == 6)
    asked = [(None, "csv"), ("topic", "csv"), ("tags", "jsonl"), ("tags", "label-studio")]

    def exports():
        return [desk.export("initial", format=format, question=one) for one, format in asked]

    before = exports()
    seal_batch(site, OPERATOR, "desk", "initial")
    assert exports() == before
    with pytest.raises(QuestionNeededError):
        desk.export("initial", format="label-studio")
    questions.remove_question(site, OPERATOR, "desk", "topic")
    create_project(site, OPERATOR, "copy", *copy_of(site, OPERATOR, "desk", True, None), {})
    for desk.name in ("desk", "copy"):
        assert desk.export("initial", format="csv") == before[0]
        assert desk.export("initial", question="tags") == before[2]


def test_a_sealed_batch_holds_no_question_that_came_later(site, open_desk):
    desk = open_desk(has_tags=False)
    rule(desk, "topic", "initial")
    delivered = desk.export("initial")
    assert [one["question"] for one in desk.batches["initial"].verdicts] == [None]
    desk.ask_tags()
    questions.rename_question(site, OPERATOR, "desk", "topic", "subject")
    assert desk.export("initial") == desk.export("initial", question="subject") == delivered
    questions.remove_question(site, OPERATOR, "desk", "subject")
    assert desk.export("initial") == delivered
    assert [one["question"] for one in desk.batches["initial"].verdicts] == ["subject"]
    for content in ("labels", "guarantee"):
        with pytest.raises(NotFoundError, match="was sealed without 'tags'"):
            desk.export("initial", content, question="tags")


def test_a_restored_question_has_lost_no_guarantee_of_a_later_batch(site, open_desk):
    desk = open_desk()
    rule(desk, "tags", "initial")
    questions.remove_question(site, OPERATOR, "desk", "tags")
    rule(desk, "topic", "initial")
    desk.export("initial")
    questions.restore_question(site, OPERATOR, "desk", "tags")
    assert desk.events() == [("batch.done", "initial")]


def test_taking_back_a_batch_withdraws_nothing_of_a_sealed_one(site, open_desk):
    desk = open_desk()
    for question, batch in [("topic", "initial"), ("tags", "initial"), ("topic", "w1")]:
        rule(desk, question, batch)
    desk.export("initial")
    desk.run(taking_back.undoing(site, OPERATOR, "desk", None))
    assert desk.events() == [("batch.done", "initial")]


@pytest.mark.slow
def test_only_a_change_to_its_own_items_voids_a_batchs_draws(site, open_desk):
    desk = open_desk()
    for batch in ("initial", "w1"):
        rule(desk, "topic", batch)
        rule(desk, "tags", batch)
    managing.update_settings(site.about("tags"), OPERATOR, "desk", target_accuracy=0.99)
    desk.add("w2", 90)
    desk.add("w3", 12)
    desk.label(until=lambda: desk.project.questions[0].is_guaranteed)

    def guarantee():
        return json.loads(desk.export("w2", "guarantee", question="topic"))["guarantee"]

    before = guarantee()
    assert before["holds"]
    assert before["draws"]
    desk.run(taking_back.removing(site, OPERATOR, "desk", ["w1-0"]))
    desk.run(taking_back.undoing(site, OPERATOR, "desk", None))
    assert desk.batches["w3"].state == "removed"
    assert guarantee() == before
    desk.run(taking_back.removing(site, OPERATOR, "desk", ["w2-0"]))
    assert not guarantee()["holds"]
    assert [one for one in desk.events() if "withdrawn" in one[0]] == [
        ("guarantee.withdrawn", "w2")
    ]


@pytest.mark.slow
@pytest.mark.parametrize("is_sealed", [True, False])
def test_the_import_of_the_last_finished_batch_can_be_undone(site, open_desk, is_sealed):
    desk = open_desk()
    for batch in ("initial", "w1"):
        rule(desk, "topic", batch)
        rule(desk, "tags", batch)
    if is_sealed:
        desk.export("w1")
    desk.run(taking_back.undoing(site, OPERATOR, "desk", None))
    assert desk.batches["w1"].state == ("sealed" if is_sealed else "removed")
    assert all(one.is_stable for one in questions.standings(site, OPERATOR, "desk"))
    assert len(desk.rows(content="changes")) == 24 * is_sealed
    assert [batch for _, batch in desk.events()] == ["initial", "w1"][: 1 + is_sealed]
    desk.add("w2", 12)
    assert desk.batches["w2"].state == "checking"
