"""The annotator's page in Chromium, on good networks and bad."""

import io
import time

import numpy as np
import pytest
from flask import request
from PIL import Image
from playwright.sync_api import expect

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.items import item_history
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts
from labeler.service.projects import managing
from labeler.service.projects.settings import ProjectSettings
from tests.web.desk import LABEL, press, ready


@pytest.fixture
def ana(make_project, make_annotator):
    make_project(guidelines="In means within 0.7 of the centre.")
    return make_annotator("ana", "disc")


@pytest.fixture
def page(page_for, ana):
    return page_for(ana, LABEL)


@pytest.fixture
def slow_network(app):
    @app.before_request
    def delay():
        if request.method == "POST":
            time.sleep(0.3)


@pytest.fixture
def make_pool(site):
    def make(path, **reading):
        wanted = Request("import", ReadOptions(**reading))
        settings = ProjectSettings(["out", "in"], 10)
        create_project(site, OPERATOR, "disc", settings, wanted, {"pool": path})

    return make


@pytest.fixture
def photos(make_pool, tmp_path):
    (folder := tmp_path / "photos" / "in").mkdir(parents=True)
    (folder.parent / "out").mkdir()
    for n in range(6):
        photo = Image.new("RGB", (900, 300 + 150 * n), (40 * n, 90, 160))
        photo.save(folder.with_name("in" if n % 2 else "out") / f"{n}.jpg")
    make_pool(folder.parent)


def saved(site, person):
    """Oldest first."""
    return [(r.item.id, r.label) for r in answers.recent_replies(site, person, "disc")][::-1]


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


def test_a_dropped_network_is_named_and_nothing_looks_saved_until_it_is(site, ana, page):
    item = ready(page)
    page.context.set_offline(True)
    page.keyboard.press("2")
    expect(page.get_by_role("status")).to_contain_text("Not saved yet")
    page.keyboard.press("1")
    expect(page.locator("#item-id")).to_have_text(item)
    expect(page.locator("#own-count")).to_have_text("0")
    assert saved(site, ana) == []
    page.context.set_offline(False)
    expect(page.get_by_role("status")).to_have_text("Saved: in")
    assert saved(site, ana) == [(item, "in")]


@pytest.mark.slow
def test_a_lost_reply_and_a_proxys_error_cost_one_unit(site, ana, page):
    def lose_reply(route):
        route.fetch()
        route.abort()

    item = ready(page)
    page.route(f"**{LABEL}", lambda route: route.fulfill(status=502, body="Bad Gateway"), times=1)
    page.route(f"**{LABEL}", lose_reply, times=1)
    press(page, "2")
    assert saved(site, ana) == [(item, "in")]
    expect(page.locator("#own-count")).to_have_text("1")


@pytest.mark.usefixtures("slow_network")
def test_fast_keys_never_label_an_item_that_was_not_shown(site, ana, page):
    ready(page)
    page.evaluate("""() => {
        window.presses = [];
        let [painted, since] = [null, 0];
        (function everyFrame() {
            const item = document.getElementById("item-id").textContent;
            if (item !== painted) [painted, since] = [item, performance.now()];
            requestAnimationFrame(everyFrame);
        })();
        const note = (event) => presses.push([painted, event.key, event.timeStamp - since]);
        addEventListener("keydown", note, true);
    }""")
    while len(saved(site, ana)) < 3:
        for key in "12121":
            page.keyboard.press(key, delay=20)
    ready(page)
    presses, labeled = page.evaluate("presses"), saved(site, ana)
    assert len(presses) > 2 * len(labeled)
    seen = {(item, {"1": "out", "2": "in"}[key]) for item, key, shown in presses if shown > 200}
    assert set(labeled[1:]) <= seen
    assert labeled[0] == (presses[0][0], "out")


@pytest.mark.usefixtures("slow_network")
@pytest.mark.slow
def test_an_undo_pressed_while_saving_undoes_that_answer(site, ana, page):
    item = ready(page)
    page.keyboard.type("1u")
    expect(page.get_by_role("status")).to_have_text("Undone.")
    assert (ready(page), saved(site, ana)) == (item, [])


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
def test_on_a_phone_the_buttons_stay_put_and_in_view(make_pool, manager, page_for, tmp_path):
    texts = [f"message {n} " + "word after word " * 40 * (n % 2) + "x" * 30 * n for n in range(6)]
    (path := tmp_path / "texts.csv").write_text("text\n" + "\n".join(texts))
    make_pool(path, text_column="text")
    page = page_for(manager, LABEL, screen="phone", has_touch=True, is_mobile=True)
    button, places = page.get_by_role("button", name="in", exact=True), []
    for _ in range(4):
        expect(page.locator(".item-text")).to_have_text(texts[int(ready(page))])
        places.append(button.bounding_box())
        button.tap()
    assert places == [places[0]] * 4
    expect(page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.usefixtures("photos")
@pytest.mark.slow
def test_a_photo_zooms_and_takes_no_answer_until_it_has_loaded(site, manager, page_for):
    page = page_for(manager, LABEL)
    picture, first = page.locator("#viewer img"), ready(page)
    fitted = picture.bounding_box()["height"]
    press(page, "z")
    assert picture.bounding_box()["height"] > 1.5 * fitted
    page.route("**/pictures/*", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.get_by_role("status")).to_contain_text("The picture did not load")
    page.keyboard.press("2")
    page.unroute("**/pictures/*")
    assert ready(page) != first
    assert saved(site, manager) == [(first, "out")]
    assert f"/{first}" not in page.content()
    assert picture.bounding_box()["height"] == fitted


@pytest.mark.slow
def test_an_image_array_is_shown_as_a_crisp_picture(make_pool, manager, page_for, tmp_path):
    stack = np.random.default_rng(0).choice([0, 255], (12, 8, 8)).astype(np.uint8)
    np.save(path := tmp_path / "stack.npy", stack)
    make_pool(path)
    page = page_for(manager, LABEL)
    row = int(ready(page))
    drawn = Image.open(io.BytesIO(page.locator("#viewer img").screenshot())).convert("L")
    left = (drawn.width - drawn.height) // 2
    square = drawn.crop((left, 0, left + drawn.height, drawn.height))
    assert square.height > 200
    np.testing.assert_array_equal(square.resize((8, 8), Image.Resampling.NEAREST), stack[row])


@pytest.fixture
def held_back(page):
    """The page's replies wait here, once it holds the next item ready."""
    press(page, "1")
    waiting = []
    page.route(f"**{LABEL}", lambda route: waiting.append(route))
    return waiting


def moves_on(page, key):
    """Press a key, and give the item that then comes, once it can be answered."""
    before = page.locator("#item-id").text_content()
    page.keyboard.press(key)
    expect(page.locator("#item-id")).not_to_have_text(before)
    page.wait_for_timeout(100)
    return page.locator("#item-id").text_content()


@pytest.mark.slow
def test_the_next_item_is_shown_while_an_answer_is_saved(site, ana, page, held_back):
    first, second = ready(page), moves_on(page, "2")
    page.keyboard.type("12")  # the last is for an item that nobody has seen
    assert (len(saved(site, ana)), len(held_back)) == (1, 1)
    held_back[0].continue_()
    page.unroute(f"**{LABEL}")
    assert ready(page) not in (first, second)
    assert saved(site, ana)[1:] == [(first, "in"), (second, "out")]


@pytest.mark.slow
def test_an_item_comes_back_if_its_answer_is_not_saved(site, ana, page, held_back):
    first = ready(page)
    moves_on(page, "2")
    accounts.update_user(site, OPERATOR, "ana", active=False)
    held_back[0].continue_()
    expect(page.get_by_role("status")).to_contain_text("Not saved.")
    assert ready(page) == first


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


@pytest.mark.usefixtures("photos")
@pytest.mark.slow
def test_the_next_picture_is_loaded_before_it_is_needed(manager, page_for):
    page = page_for(manager, LABEL)
    press(page, "1")
    page.wait_for_timeout(300)
    page.route("**/pictures/*", lambda route: route.abort())
    press(page, "1")
    assert page.locator("#viewer img").evaluate("picture => picture.naturalWidth")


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
