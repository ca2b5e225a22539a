"""Several questions on the annotator's page, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.labeling import answers
from labeler.service.projects import exports, questions
from tests.questioned import make_questioned
from tests.web.desk import LABEL, press, ready

pytestmark = pytest.mark.slow


def keys(page, *pressed):
    """Returns the item that they were for. A word is typed, and then entered."""
    item = ready(page)
    for key in pressed:
        if key[0].isalpha() and key.islower():
            page.keyboard.type(key)
        page.wait_for_timeout(130)  # The same key any sooner is taken for a bounce.
        press(page, "Enter" if key[0].isalpha() and key.islower() else key)
    return item


def in_front(page):
    return page.locator("[data-step][aria-current] bdi").text_content()


def so_far(page):
    return page.locator("[data-step] small").all_text_contents()


def said(topic, tags, urgency):
    return {"topic": topic, "tags": tags, "urgency": urgency}


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_48_tags_and_two_more_questions_are_answered_undone_and_changed_by_keyboard_alone(
    site, tmp_path, make_annotator, page_for, check_accessible, screen
):
    make_questioned(site, tmp_path, "disc", tags=48)
    page = page_for(make_annotator("ana", "disc"), LABEL, screen=screen)
    ready(page)
    skip = page.locator("#skip-button").bounding_box()
    first = keys(page, "2", "late", "rare 17")
    assert (in_front(page), so_far(page)) == ("tags", ["savings", "rare 17, late", ""])
    assert page.locator("#skip-button").bounding_box() == skip
    assert skip["y"] + skip["height"] <= page.viewport_size["height"]
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    check_accessible(page)
    keys(page, "Enter", "2")
    assert (in_front(page), so_far(page)) == ("topic", ["", "", ""])

    second = keys(page, "1", "Alt+u", "3", "Enter", "Alt+x")
    third = keys(page, "1", "fee", "Enter", "1")
    keys(page, "Alt+u")
    assert (ready(page), in_front(page), so_far(page)) == (
        third,
        "urgency",
        ["loan", "fee", "calm"],
    )
    keys(page, "Alt+u", "card", "Enter", "2")

    # The next item keeps what it has while an earlier reply is changed.
    fourth = keys(page, "3")
    oldest = page.locator("a.reply").last
    while not oldest.evaluate("(link) => link === document.activeElement"):
        page.keyboard.press("Tab")
    press(page, "Enter")
    assert (ready(page), in_front(page)) == (first, "topic")
    keys(page, "Enter", "late", "Enter", "1")
    assert (ready(page), in_front(page), so_far(page)) == (fourth, "tags", ["travel", "", ""])

    lines = b"".join(exports.export(site, OPERATOR, "disc", "decided", "jsonl").chunks)
    rows = map(json.loads, lines.splitlines())
    assert {row["id"]: said(row["topic"], row["tags"], row["urgency"]) for row in rows} == {
        first: said("savings", ["rare 17"], "calm"),
        second: said("travel", [], ""),
        third: said("loan", ["card", "fee"], "urgent"),
    }


def test_no_reply_is_sent_until_every_question_has_its_answer(
    site, tmp_path, make_annotator, page_for
):
    make_questioned(site, tmp_path, "disc")
    page = page_for(ana := make_annotator("ana", "disc"), LABEL)
    ready(page)
    page.locator("#step-2").click()
    page.get_by_label("urgent").click()
    assert in_front(page) == "topic"
    questions.add_question(site, OPERATOR, "disc", "mood", ["glad", "sad"])
    item = keys(page, "1", "3", "Enter", "Enter")
    expect(page.locator("#said")).to_contain_text("'mood' needs an answer")
    assert (ready(page), in_front(page)) == (item, "mood")
    keys(page, "2")
    assert [reply.labels for reply in answers.recent_replies(site, ana, "disc")] == [
        said("loan", ["late"], "urgent") | {"mood": "sad"}
    ]


def test_the_page_works_without_its_script(site, tmp_path, make_annotator, page_for):
    make_questioned(site, tmp_path, "disc")
    page = page_for(ana := make_annotator("ana", "disc"), LABEL, java_script_enabled=False)
    for name in ("travel", "fee", "calm"):
        page.get_by_label(name).check()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#said")).to_contain_text("Saved")
    assert answers.recent_replies(site, ana, "disc")[0].labels == said("travel", ["fee"], "calm")
