"""Finding a class, suggestions, the grid, notes and the layout, in Chromium."""

import csv
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from benchmarks.suggestions import keystrokes_for
from labeler.service.access import OPERATOR
from labeler.service.items import item_history
from labeler.service.labeling import answers
from labeler.service.projects import managing
from labeler.service.projects.overview import overview
from tests.suggesting import TextCampaign, make_texts, next_with_suggestion
from tests.web.desk import LABEL, press, ready

MANY = [f"{topic}_{state}" for topic in ("card", "refund", "top_up") for state in "abcdefghijklmn"]
LONG_TEXT = "word after word " * 400


@pytest.fixture
def desk_of(site, tmp_path, manager, page_for):
    def open_page(classes, text="A short text", **chosen):
        make_texts(site, tmp_path, classes, text, **chosen)
        page = page_for(manager, LABEL)
        ready(page)
        return page

    return open_page


@pytest.fixture
def labels(site, manager):
    return lambda: [reply.label for reply in answers.recent_replies(site, manager, "disc")][::-1]


def choose(page, typed, key):
    ready(page)
    page.keyboard.type(typed)
    return press(page, key)


def test_space_after_a_click_scrolls_and_replies_to_nothing(desk_of, labels):
    page = desk_of(["yes", "no"], LONG_TEXT)
    for button in ("yes", "Skip", "Undo"):
        page.get_by_role("button", name=button, exact=True).click()
        press(page, "Space")
        press(page, "Enter")
        page.wait_for_function("() => document.getElementById('words').scrollTop > 0")
    assert labels() == ["yes"]


def test_an_open_tab_answers_with_a_class_that_was_renamed(site, desk_of, labels):
    page = desk_of(["cat", "dog"])
    managing.save_settings(site, OPERATOR, "disc", {}, [("cat", "Cats")], ["A"])
    press(page, "1")
    expect(page.locator("#choices bdi")).to_have_text(["Cats", "dog", "A"])
    press(page, "a")
    assert labels() == ["Cats", "A"]


def test_a_class_takes_an_actions_letter_and_leaves_it_alt(desk_of, labels):
    page = desk_of(["S", "U"])
    for key in ("s", "u", "u", "Alt+u", "Alt+s"):
        press(page, key)
    assert labels() == ["S", "U", None]


def test_a_class_is_found_by_its_name_or_description(desk_of, labels, check_accessible):
    page = desk_of([*MANY, "Übung", "C++"], guidelines="- refund_k: wants their money back")
    choose(page, "re", "3")
    choose(page, "up b", "Enter")
    choose(page, "ubu", "1")
    choose(page, "c+", "Enter")
    page.keyboard.type("money")
    expect(page.locator("#found button")).to_have_text(["refund_kwants their money back1"])
    check_accessible(page)
    for key in ("ArrowDown", "Enter", "Enter", "z", "z", "Enter", "Escape", "Alt+s"):
        press(page, key)
    assert labels() == ["refund_c", "top_up_b", "Übung", "C++", "refund_k", None]


def test_digits_in_a_thousand_names_are_typed_and_choose_nothing(desk_of, labels):
    page = desk_of([f"code {number}" for number in range(1000)])
    for typed in ("999", "12", "0"):
        choose(page, typed, "Enter")
    assert labels() == ["code 999", "code 12", "code 0"]


def test_a_slash_finds_a_class_where_classes_have_keys(desk_of, labels):
    page = desk_of(MANY[:20])
    choose(page, "/ref", "2")
    press(page, "2")
    assert labels() == ["refund_b", "card_b"]


def test_any_banking77_class_takes_at_most_five_keystrokes(data, desk_of):
    with (data / "pools" / "banking77.csv").open() as file:
        classes = sorted({row["label"] for row in csv.DictReader(file)})
    page = desk_of(classes)
    assert max(keystrokes_for(page, name) for name in classes) <= 5


def test_a_note_and_unsure_go_with_one_answer_only(site, desk_of):
    page = desk_of(["yes", "no"])
    for key in "qn":
        press(page, key)
    choose(page, "sarcasm, 1 think", "Enter")
    histories = [item_history.item_history(site, OPERATOR, "disc", press(page, k)) for k in "21"]
    said = [(one.label, one.note, one.unsure) for h in histories for one in h.happenings]
    assert said == [("no", "sarcasm, 1 think", True), ("yes", "", False)]


def test_a_digit_takes_the_suggestion_that_is_shown(site, tmp_path, manager, page_for, labels):
    TextCampaign(site, tmp_path, manager, "disc", MANY)
    page, taken = page_for(manager, LABEL), []
    while len(taken) < 4:
        ready(page)
        if suggested := page.locator("#suggested bdi").all_text_contents():
            taken.append(suggested[0])
        press(page, "1" if suggested else "Alt+s")
    assert [label for label in labels() if label] == taken
    assert overview(site, manager, "disc").suggested == 4


@pytest.mark.parametrize("javascript", [True, False])
def test_a_page_is_confirmed_but_for_its_odd_ones(
    site, tmp_path, manager, page_for, labels, check_accessible, javascript
):
    next_with_suggestion(campaign := TextCampaign(site, tmp_path, manager, "disc"), manager)
    before, page = campaign.project.spent, page_for(manager, LABEL, java_script_enabled=javascript)
    page.get_by_role("link", name="Nine at a time").click()
    expect(tiles := page.locator(".tile .typed")).to_have_count(9)
    texts, label = tiles.all_text_contents(), page.locator("#grid-class").text_content()
    tiles.nth(6).click()
    if javascript:
        check_accessible(page)
        for key in ("7", "3", "Enter"):
            press(page, key)
    else:
        page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".item-text")).to_have_text(texts[2 if javascript else 6])
    expect(page.get_by_role("status")).to_have_text(f"Saved 8 items: {label}")
    expect(page.get_by_text("No suggestion for this item")).to_be_visible()
    assert labels()[-8:] == [label] * 8
    assert campaign.project.spent == before + 8


def test_a_long_text_gets_the_screens_height(desk_of):
    page = desk_of(["yes", "no"], LONG_TEXT)
    for width, height, least in [(1280, 800, 550), (1920, 1080, 830), (375, 700, 300)]:
        page.set_viewport_size({"width": width, "height": height})
        assert page.locator("#words").bounding_box()["height"] >= least
        expect(page.get_by_role("button", name="Skip")).to_be_in_viewport(ratio=1)


def overlap(one, other):
    return all(
        min(box[at] + box[size] for box in (one, other)) - max(one[at], other[at]) > 1
        for at, size in (("x", "width"), ("y", "height"))
    )


@pytest.mark.parametrize("classes", [["yes", "no"], [name * 5 for name in MANY]], ids=len)
def test_at_320_pixels_nothing_overlaps_and_the_words_are_plain(desk_of, classes):
    page = desk_of(classes, LONG_TEXT, guidelines="Be kind.", show_suggestions=True)
    page.locator("#class-0").click()
    ready(page)
    blocks = "h1, #tally > *, #stage, #suggested, #find, #undo, #note, .remark label, #skip-button"
    for height in (480, 640):
        page.set_viewport_size({"width": 320, "height": height})
        found = page.locator(f"{blocks}, #said, #mode, .beside > *").all()
        boxes = [box for block in found if (box := block.bounding_box())]
        boxes.append(page.locator("#choices").bounding_box())
        assert not [pair for pair in combinations(boxes, 2) if overlap(*pair)]
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert not re.search(r"\b(lease|query|queries)\b", page.locator("body").inner_text(), re.I)
