"""Tags on the annotator's page, in Chromium."""

import json

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.projects import exports
from labeler.service.quality import curation
from tests.suggesting import make_texts
from tests.tagged import make_tagged, tag_names
from tests.web.annotate.browser_project import moves_on, saved
from tests.web.desk import LABEL, press, ready

pytestmark = pytest.mark.slow


@pytest.fixture
def tagger(site, tmp_path, make_annotator):
    def make(count, **chosen):
        truth = make_tagged(site, tmp_path, "disc", tag_names(count), **chosen)
        return make_annotator("ana", "disc"), truth

    return make


def tick(page, *typed):
    ready(page)
    for text in typed:
        page.keyboard.type(text)
        page.keyboard.press("Enter")


def chosen(page):
    return page.locator(".chosen button").all_text_contents()


def in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_48_tags_are_answered_undone_changed_and_exported_by_keyboard_alone(
    site, tagger, page_for, check_accessible, screen
):
    ana, _ = tagger(48)
    page = page_for(ana, LABEL, screen=screen)
    tick(page, "late", "card", "fee", "fee", "rare 17")
    assert chosen(page) == ["late", "card", "rare 17"]
    assert in_view(page, "#words") and in_view(page, ".tag-bar")
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    check_accessible(page)
    first = press(page, "Enter")
    assert chosen(page) == [] and page.locator("[data-tags] :checked").count() == 0
    second = press(page, "Enter")
    tick(page, "fee")
    third = press(page, "Enter")
    said = [(first, ["card", "rare 17", "late"]), (second, []), (third, ["fee"])]
    assert saved(site, ana) == said

    press(page, "Alt+u")
    assert (ready(page), chosen(page)) == (third, ["fee"])
    tick(page, "card")
    press(page, "Enter")
    fourth = ready(page)
    assert chosen(page) == []

    # The next item keeps its tags while an earlier answer is changed.
    tick(page, "rare 3")
    oldest = page.locator("a.reply").last
    while not oldest.evaluate("(link) => link === document.activeElement"):
        page.keyboard.press("Tab")
    press(page, "Enter")
    assert (ready(page), chosen(page)) == (first, ["card", "rare 17", "late"])
    tick(page, "card", "fee")
    press(page, "Enter")
    assert (ready(page), chosen(page)) == (fourth, ["rare 3"])

    lines = b"".join(exports.export(site, OPERATOR, "disc", "decided", "jsonl").chunks)
    assert {row["id"]: row["label"] for row in map(json.loads, lines.splitlines())} == {
        first: ["fee", "rare 17", "late"],
        second: [],
        third: ["card", "fee"],
    }


def test_a_few_tags_have_keys_and_stay_ticked_while_the_last_answer_is_saved(
    site, tagger, page_for
):
    ana, _ = tagger(3)
    page = page_for(ana, LABEL)
    press(page, "1")
    first = press(page, "Enter")
    waiting = []
    page.route(f"**{LABEL}", lambda route: waiting.append(route))
    second = press(page, "2")
    third = moves_on(page, "Enter")
    while chosen(page) != ["late"]:  # A key counts only once the item has been seen.
        page.keyboard.press("3")
    waiting.pop().continue_()
    page.unroute(f"**{LABEL}")
    page.get_by_label("card").click()
    press(page, "Enter")
    assert saved(site, ana) == [(first, ["card"]), (second, ["fee"]), (third, ["card", "late"])]


def test_suggested_tags_are_ticked_with_one_key_or_confirmed_nine_at_a_time(site, tagger, page_for):
    ana, truth = tagger(3, items=120, show_suggestions=True, target_accuracy=0.99)
    curation.rule(site, OPERATOR, "disc", dict(list(truth.items())[:60]))
    drain(site)
    page = page_for(ana, LABEL)
    while not (ready(page) and page.locator("[data-ticks]").count()):
        press(page, "s")
    suggested = page.locator("[data-ticks] bdi").all_text_contents()
    press(page, "a")
    item = press(page, "Enter")
    assert saved(site, ana)[-1] == (item, suggested)

    page.get_by_role("link", name="Nine at a time").click()
    while ready(page):
        press(page, "s")
    tags, count = page.locator("#grid-class").text_content(), page.locator(".tile").count()
    press(page, "Enter")
    assert [label for _, label in saved(site, ana)[-count:]] == [tags.split(" + ")] * count


def test_typing_none_finds_none_of_these(site, tmp_path, make_annotator, page_for):
    make_texts(site, tmp_path, [f"class {n}" for n in range(40)], show_ids=True)
    page = page_for(ana := make_annotator("ana", "disc"), LABEL)
    item = ready(page)
    page.keyboard.type("none")
    expect(page.locator("#found button")).to_have_count(1)
    press(page, "Enter")
    assert saved(site, ana) == [(item, "none of these")]


def test_typing_none_finds_no_tags_while_none_is_ticked(site, tagger, page_for):
    ana, _ = tagger(40)
    page = page_for(ana, LABEL)
    item = ready(page)
    page.keyboard.type("none")
    expect(page.locator("#found button")).to_contain_text(["No tags"])
    press(page, "Enter")
    assert saved(site, ana) == [(item, [])]
    tick(page, tag_names(40)[0])
    page.keyboard.type("none")
    expect(page.locator("#found-count")).to_have_text("No matches")
