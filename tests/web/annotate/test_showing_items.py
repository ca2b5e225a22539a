"""How the annotator's page shows texts and pictures in Chromium."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from tests.web.annotate.browser_project import saved
from tests.web.desk import LABEL, press, ready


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
    page.route("**/media/*/*", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.get_by_role("status")).to_contain_text("The picture did not load")
    page.keyboard.press("2")
    page.unroute("**/media/*/*")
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


@pytest.mark.usefixtures("photos")
@pytest.mark.slow
def test_the_next_picture_is_loaded_before_it_is_needed(manager, page_for):
    page = page_for(manager, LABEL)
    press(page, "1")
    page.wait_for_timeout(300)
    page.route("**/media/*/*", lambda route: route.abort())
    press(page, "1")
    assert page.locator("#viewer img").evaluate("picture => picture.naturalWidth")
