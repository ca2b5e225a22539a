import pytest

from labeler.errors import ForbiddenError
from labeler.service.labeling import answers
from labeler.service.labeling.asking import ask
from labeler.service.quality import curation
from labeler.service.quality.agreement import Score
from labeler.service.quality.measures import Confusion, quality


def reply(site, person, label, clock=None, seconds=0):
    question = ask(site, person, "disc").question
    if clock:
        clock.advance(seconds)
    answers.answer(site, person, question.id, label)
    return question


def by_name(site, manager):
    return {one.name: one for one in quality(site, manager, "disc").annotators}


@pytest.fixture
def trio(make_project, make_annotator):
    make_project(answers_per_item=3, strategy="passive")
    return [make_annotator(name, "disc") for name in ("ann", "bo", "cy")]


def test_figures_follow_from_the_answers(site, manager, trio, clock):
    for labels, seconds in (("in in in", 2), ("out out in", 30), ("out out out", 4)):
        for person, label in zip(trio, labels.split(), strict=True):
            reply(site, person, label, clock, seconds)
    found, people = quality(site, manager, "disc"), by_name(site, manager)
    assert (people["ann"].answers, people["ann"].median_seconds) == (3, 4)
    assert (people["ann"].agreement, people["cy"].agreement) == (Score(2, 2), Score(2, 3))
    assert (found.compared_items, found.unanimous_items) == (3, 2)
    assert found.alpha == pytest.approx(1 - 8 * 2 / 40)
    assert found.confusions == [Confusion(("out", "in"), 1)]
    assert not any(one.concern for one in found.annotators)


def test_undone_answers_count_nowhere_and_changed_ones_as_they_stand(site, manager, trio):
    ann, bo, cy = trio
    reply(site, ann, "in")
    answers.change(site, bo, reply(site, bo, "out").id, "in")
    answers.undo(site, cy, reply(site, cy, "out").id)
    people = by_name(site, manager)
    assert (people["cy"].answers, people["cy"].median_seconds) == (0, None)
    assert people["bo"].agreement == Score(1, 1)


def test_someone_set_aside_keeps_their_figures_and_leaves_everyone_elses(site, manager, trio):
    for labels in ("in in out", "out out in"):
        for person, label in zip(trio, labels.split(), strict=True):
            reply(site, person, label)
    curation.set_aside(site, manager, "disc", "cy")
    people = by_name(site, manager)
    assert (people["cy"].set_aside, people["cy"].agreement) == (True, Score(0, 2))
    assert people["ann"].agreement == Score(2, 2)
    assert quality(site, manager, "disc").alpha == 1


def test_gold_alone_singles_out_one_of_two(site, manager, make_project, make_annotator):
    truth = make_project(items=120, budget=200, gold_rate=0.5, strategy="passive")
    curation.make_gold(site, manager, "disc", dict(list(truth.items())[:30]))
    careful, hasty = make_annotator("careful", "disc"), make_annotator("hasty", "disc")
    for _ in range(30):
        question = ask(site, careful, "disc").question
        answers.answer(site, careful, question.id, truth[question.item.id])
        reply(site, hasty, "in")
    first, second = quality(site, manager, "disc").annotators
    assert (first.name, second.concern, second.gold.share) == ("hasty", None, 1)
    assert "gold questions" in first.concern
    assert first.weight < 1 < second.weight


def test_annotators_cannot_see_the_figures(site, trio):
    with pytest.raises(ForbiddenError):
        quality(site, trio[0], "disc")
