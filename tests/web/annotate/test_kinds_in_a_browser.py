"""Each kind of item is labeled in Chromium, on a desktop and on a phone."""

import pytest
from playwright.sync_api import expect

from labeler.pools.kinds.catalog import kinds
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from tests.pools.kinds.samples import CLASSES, SAMPLES
from tests.web.annotate.browser_project import saved
from tests.web.conftest import SCREENS
from tests.web.desk import LABEL, press, ready

pytestmark = pytest.mark.slow
FITS = """() => {
  const { top, bottom } = document.querySelector('#choices button').getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight && document.documentElement.scrollWidth <= innerWidth;
}"""
HAS_PLAYED = "() => document.querySelector('#stage audio').currentTime > 0"


@pytest.fixture
def ana_with(site, tmp_path, make_annotator):
    def make(kind):
        name, content = SAMPLES[kind](range(10))
        (tmp_path / name).write_bytes(content)
        settings = ProjectSettings(CLASSES, 10)
        create_project(
            site, OPERATOR, "disc", settings, Request("import"), {"pool": tmp_path / name}
        )
        return make_annotator("ana", "disc")

    return make


@pytest.mark.parametrize("kind", list(kinds()))
def test_it_is_labeled_with_the_classes_in_reach(kind, ana_with, site, page_for, check_accessible):
    page = page_for(ana := ana_with(kind), LABEL)
    for size in SCREENS.values():
        page.set_viewport_size(size)
        ready(page)
        assert page.evaluate(FITS)
        press(page, "a")
        assert page.evaluate(FITS)
        page.locator("#choices button").last.click()
        expect(page.locator("#said")).to_have_text("Saved: b")
    assert [label for _, label in saved(site, ana)] == ["a", "b", "a", "b"]
    check_accessible(page)


def test_space_plays_a_sound_and_the_next_is_held_ready(ana_with, site, page_for):
    page, fetched = page_for(ana := ana_with("sound"), LABEL), []
    page.on("request", lambda sent: sent.url.endswith("/clip") and fetched.append(sent.url))
    first = ready(page)
    page.keyboard.press("Space")
    page.wait_for_function(HAS_PLAYED)
    assert (ready(page), saved(site, ana)) == (first, [])

    press(page, "a")
    page.wait_for_function(HAS_PLAYED)  # Whoever listened hears the next one too.
    while len({address for address in fetched if first not in address}) < 2:
        page.wait_for_event("request")
    early = set(fetched)
    press(page, "b")
    assert page.locator("#stage audio").evaluate("(audio) => audio.src") in early
