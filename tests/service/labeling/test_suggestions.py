"""Suggestions, the grid, notes and unsure answers."""

import pytest

from labeler.errors import InputError
from labeler.service.access import OPERATOR
from labeler.service.items import browsing
from labeler.service.labeling import answers, asking, suggestions
from labeler.service.labeling.replies import Given
from labeler.service.projects.overview import overview
from tests.finishing import CLASSES, Campaign
from tests.suggesting import TextCampaign, next_with_suggestion


@pytest.fixture
def texts(site, tmp_path, manager):
    return TextCampaign(site, tmp_path, manager)


def listed(site, status):
    found = browsing.list_items(site, OPERATOR, "pool", browsing.Filter(status=status))
    return [standing.item.row for standing in found.entries]


def test_an_answer_is_marked_for_as_long_as_it_is_a_suggested_class(site, texts, manager):
    question = next_with_suggestion(texts, manager)
    taken, other = CLASSES[question.suggested[0]], CLASSES[1 - question.suggested[0]]
    for act, label in [(answers.answer, taken), (answers.change, other), (answers.change, taken)]:
        act(site, manager, question.id, label)
        assert listed(site, "suggested") == [question.item.row] * (label == taken)
    answers.undo(site, manager, question.id)
    answers.answer(site, manager, texts.ask(manager).id, taken)
    counts = overview(site, manager, "pool")
    assert (counts.suggested, counts.unchecked) == (1, 0)


def test_a_page_is_confirmed_once_and_its_odd_ones_come_alone(site, texts, manager):
    first, spent = next_with_suggestion(texts, manager), texts.project.spent
    turn = asking.ask(site, manager, "pool", as_grid=True)
    shown, label = [question.id for question in turn.questions], first.suggested[0]
    assert (turn.is_grid, len(shown), shown[0]) == (True, suggestions.PAGE, first.id)
    assert {question.suggested[0] for question in turn.questions} == {label}
    assert [q.id for q in asking.ask(site, manager, "pool", as_grid=True).questions] == shown
    for _ in range(2):
        answers.confirm_page(site, manager, "pool", CLASSES[label], shown, {shown[0], shown[4]})
    assert texts.project.spent - spent == len(listed(site, "suggested")) == suggestions.PAGE - 2
    for place in (0, 4):
        (alone,) = asking.ask(site, manager, "pool", as_grid=True).questions
        assert (alone.item.row, list(alone.suggested)) == (turn.questions[place].item.row, [])
        answers.answer(site, manager, alone.id, CLASSES[1 - label])
    assert len(listed(site, "suggested")) == suggestions.PAGE - 2


def test_a_page_keeps_within_the_budget_and_is_given_up_on_leaving(site, texts, manager):
    next_with_suggestion(texts, manager)
    texts.change(budget=texts.project.spent + 4)
    assert len(asking.ask(site, manager, "pool", as_grid=True).questions) == 4
    texts.ask(manager)
    assert overview(site, manager, "pool").open_queries == 1


def test_suggestions_are_off_until_asked_for_and_need_one_answer_an_item(site, texts, manager):
    with pytest.raises(InputError, match="one answer per item"):
        texts.change(answers_per_item=2)
    texts.change(show_suggestions=False)
    assert not any(texts.reply(manager).suggested for _ in range(8))


def test_managers_find_notes_and_unsure_answers_until_they_are_undone(site, tmp_path, manager):
    campaign, asked = Campaign(site, tmp_path, items=30), []
    for note, unsure in [("", False), ("=smudged", False), ("", True), ("wrong key", True)]:
        asked.append(campaign.ask(manager))
        answers.give(site, manager, Given(asked[-1].id, "no", note, unsure))
    answers.undo(site, manager, asked[3].id)
    assert listed(site, "noted") == sorted(question.item.row for question in asked[1:3])
    log = [(row["note"], row["unsure"]) for row in campaign.exported("answers") if row["label"]]
    assert log[:3] == [("", "no"), ("'=smudged", "no"), ("", "yes")]
