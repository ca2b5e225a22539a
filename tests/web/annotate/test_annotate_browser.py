"""Answering, undoing and waiting on the annotator's page in Chromium."""

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.items import item_history
from labeler.service.labeling import asking
from labeler.service.people import accounts
from labeler.service.projects import managing
from tests.web.annotate.browser_project import saved
from tests.web.desk import LABEL, press, ready


def test_a_key_answers_and_the_next_item_comes_without_a_page_load(site, ana, page):
    page.evaluate("window.samePage = true")
    first, second = press(page, "1"), press(page, "2")
    assert saved(site, ana) == [(first, "out"), (second, "in")]
    expect(page.get_by_role("status")).to_have_text("Saved: in")
    expect(page.locator("#own-count")).to_have_text("2")
    expect(page.get_by_role("button", name="in", exact=True).locator("kbd")).to_have_text("2")
    assert page.evaluate("window.samePage")
    guidelines = page.get_by_text("within 0.7")
    expect(guidelines).to_be_visible()
    press(page, "g")
    expect(guidelines).to_be_hidden()


@pytest.mark.slow
def test_digits_work_on_the_keypad_and_on_other_layouts(site, ana, page):
    keyboard = page.context.new_cdp_session(page)
    presses = [
        {"key": "1", "code": "Numpad1", "isKeypad": True},
        {"key": "ArrowDown", "code": "Numpad2", "isKeypad": True},  # Num Lock is off
        {"key": "&", "code": "Digit1"},  # AZERTY
        {"key": "ы", "code": "KeyS"},
        {"key": "1", "code": "Digit1", "modifiers": 2},  # Ctrl+1 is the browser's
        {"key": "1", "code": "Digit1", "autoRepeat": True},
    ]
    for key in presses:
        ready(page)
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", **key})
    ready(page)
    assert [label for _, label in saved(site, ana)] == ["out", "in", "out", None]


def test_one_key_undoes_and_brings_the_item_back(site, ana, page):
    first, second = press(page, "1"), press(page, "1")
    press(page, "u")
    assert (ready(page), saved(site, ana)) == (second, [(first, "out")])
    press(page, "Control+z")
    assert press(page, "2") == first
    assert saved(site, ana) == [(first, "in")]
    assert managing.get_project(site, ana, "disc").spent == 1


@pytest.mark.slow
def test_an_earlier_answer_is_changed_in_place(site, ana, page):
    first, second = press(page, "1"), press(page, "1")
    waiting = ready(page)
    for key in ("Escape", "2"):
        page.get_by_role("link", name=f"Change {first} ").click()
        assert press(page, key) == first
        assert ready(page) == waiting
    assert saved(site, ana) == [(first, "in"), (second, "out")]


@pytest.mark.slow
def test_typing_a_note_answers_nothing_and_it_goes_with_a_skip(site, ana, page):
    item = press(page, "n")
    page.keyboard.type("1 or 2, unsure")
    press(page, "Enter")
    press(page, "s")
    second = press(page, "2")
    assert saved(site, ana) == [(item, None), (second, "in")]
    assert "1 or 2, unsure" in repr(item_history.item_history(site, OPERATOR, "disc", item))
    expect(page.locator("#note")).to_be_empty()
    page.get_by_role("button", name="Take back").click()
    assert ready(page) == item


@pytest.mark.slow
def test_the_last_item_reaches_someone_who_waits_for_it(
    site, clock, make_project, make_annotator, page_for
):
    make_project(budget=1)
    ana, ben = make_annotator("ana", "disc"), make_annotator("ben", "disc")
    asking.ask(site, ben, "disc")
    page = page_for(ana, LABEL)
    expect(page.get_by_role("heading", name="Waiting for others")).to_be_visible()
    clock.advance(601)
    expect(page.locator("#item-id")).to_be_visible()
    item = press(page, "1")
    expect(page.get_by_role("heading", name="Finished")).to_be_visible()
    press(page, "u")
    assert ready(page) == item
    managing.set_status(site, OPERATOR, "disc", "paused")
    press(page, "s")
    expect(page.get_by_role("heading", name="Paused")).to_be_visible()
    expect(page.locator("#project-status")).to_have_text("Paused")


@pytest.mark.slow
def test_an_answer_that_is_refused_is_never_shown_as_saved(site, clock, ana, page, manager):
    ready(page)
    clock.advance(601)
    asking.ask(site, manager, "disc")
    press(page, "1")
    expect(page.get_by_role("status")).to_contain_text("someone else")
    accounts.update_user(site, OPERATOR, "ana", active=False)
    press(page, "1")
    expect(page.get_by_role("status")).to_contain_text("Not saved. You are signed out.")
    assert managing.get_project(site, OPERATOR, "disc").spent == 0


@pytest.mark.slow
def test_someone_still_at_work_keeps_their_item(site, clock, ana, page):
    page.clock.install()
    page.reload()
    item = ready(page)
    page.clock.fast_forward(400_000)
    clock.advance(400)
    with page.expect_response(f"**{LABEL}"):
        page.mouse.move(200, 200)
    clock.advance(400)
    page.get_by_role("button", name="in", exact=True).click()
    ready(page)
    assert saved(site, ana) == [(item, "in")]


def test_everything_works_without_javascript(site, ana, page_for):
    page = page_for(ana, LABEL, java_script_enabled=False)
    item = page.locator("#item-id").text_content()
    for button, said in [("in", "Saved: in"), ("Undo", "Undone."), ("out", "Saved: out")]:
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_role("status")).to_have_text(said)
    page.get_by_role("link", name="Change").click()
    expect(page.get_by_text("Changing your answer")).to_be_visible()
    page.get_by_role("button", name="in", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("Changed to: in")
    page.get_by_role("button", name="Skip").click()
    expect(page.get_by_role("status")).to_contain_text("Skipped")
    assert saved(site, ana)[0] == (item, "in")


@pytest.mark.slow
def test_focus_stays_on_a_button_when_shortcuts_are_off(site, ana, page):
    page.get_by_label("Keyboard shortcuts").uncheck()
    page.reload()
    press(page, "1")
    page.get_by_role("button", name="out", exact=True).focus()
    for key in ("Tab", "Enter", "Space"):
        press(page, key)
    assert [label for _, label in saved(site, ana)] == ["in", "in"]


@pytest.mark.slow
def test_a_page_built_up_round_by_round_equals_a_fresh_one(site, page):
    def desk():
        return [page.locator(part).inner_text() for part in ("#tally", "#stage", "#recent")]

    loads = []
    page.on("response", lambda reply: loads.append(reply))
    for key in "1212s121212s":
        press(page, key)
    assert ["<!doctype" in reply.text() for reply in loads if reply.url.endswith(LABEL)] == [
        True
    ] + [False] * 11
    managing.add_class(site, OPERATOR, "disc", "edge")
    press(page, "1")
    expect(page.get_by_role("button", name="edge")).to_be_visible()
    press(page, "2")
    built = desk()
    page.reload()
    assert desk() == built


@pytest.mark.slow
def test_undo_after_a_change_withdraws_the_answer_that_was_changed(site, ana, page):
    first, second = press(page, "1"), press(page, "1")
    page.get_by_role("link", name=f"Change {first} ").click()
    press(page, "2")
    press(page, "u")
    assert (ready(page), saved(site, ana)) == (first, [(second, "out")])


@pytest.mark.slow
def test_undo_while_paused_shows_the_item(site, ana, page):
    managing.set_status(site, OPERATOR, "disc", "paused")
    item = press(page, "1")
    expect(page.get_by_role("heading", name="Paused")).to_be_visible()
    press(page, "u")
    assert press(page, "2") == item
    assert saved(site, ana) == [(item, "in")]


def test_changed_guidelines_are_shown_once_and_x_is_none_of_these(site, ana, page):
    press(page, "1")
    press(page, "1")
    managing.update_settings(
        site, OPERATOR, "disc", guidelines="In means within 0.5 of the centre."
    )
    first = press(page, "x")
    expect(page.locator("#said")).to_have_text("Saved: none of these")
    expect(page.locator("#news ins")).to_have_text("0.5")
    second = press(page, "2")
    expect(page.locator("#news")).to_be_hidden()
    expect(page.locator("#choices button")).to_have_count(2)
    assert saved(site, ana)[2:] == [(first, "none of these"), (second, "in")]
    histories = (item_history.item_history(site, OPERATOR, "disc", x) for x in (first, second))
    assert [one.happenings[0].guidelines for one in histories] == [1, 2]
