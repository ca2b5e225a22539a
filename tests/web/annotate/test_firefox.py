"""The annotator's page in Firefox."""

import shutil

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.items import item_history
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.people import links
from labeler.service.projects.settings import ProjectSettings
from tests.pools.kinds.samples import SAMPLES
from tests.suggesting import TextCampaign, make_texts, next_with_suggestion
from tests.web.conftest import PATIENCE_MS
from tests.web.desk import LABEL

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def firefox():
    program, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (program and driver):
        pytest.skip("Firefox and geckodriver are not both on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("-headless")
    options.enable_bidi = True
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as opened:
        opened.set_window_size(1280, 900)
        yield opened


class Desk:
    def __init__(self, firefox, site, manager, address, path=LABEL):
        self.firefox, self.site, self.manager = firefox, site, manager
        firefox.get(f"{address}/link/{links.sign_in_link(site, OPERATOR, manager.name)}")
        ActionChains(firefox).double_click(self.find("main button")).perform()
        self.wait_for("document.querySelector('.me')")
        firefox.get(address + path)

    def find(self, selector):
        return self.firefox.find_element("css selector", selector)

    def wait_for(self, condition):
        wait = WebDriverWait(self.firefox, PATIENCE_MS / 1000, 0.05)
        return wait.until(lambda firefox: firefox.execute_script(f"return {condition}"))

    def ready(self):
        self.wait_for("document.getElementById('desk').ariaBusy === 'false'")

    def press(self, *presses, holding=None):
        for keys in presses:
            self.ready()
            chain = ActionChains(self.firefox)
            chain = (
                chain.key_down(holding).send_keys(keys).key_up(holding)
                if holding
                else chain.send_keys(keys)
            )
            chain.perform()
        self.ready()

    def labels(self):
        return [reply.label for reply in answers.recent_replies(self.site, self.manager, "disc")][
            ::-1
        ]


@pytest.fixture
def open_desk(firefox, site, manager, address, script_errors):
    def note(entry):
        if entry.level == "error":
            script_errors.append(entry.text)

    thrown = firefox.script.add_javascript_error_handler(note)
    logged = firefox.script.add_console_message_handler(note)
    yield lambda *path: Desk(firefox, site, manager, address, *path)
    firefox.get("about:blank")
    firefox.script.remove_javascript_error_handler(thrown)
    firefox.script.remove_console_message_handler(logged)


def test_a_script_error_is_noted(firefox, site, tmp_path, open_desk, script_errors):
    make_texts(site, tmp_path, ["yes", "no"])
    open_desk().ready()
    firefox.execute_script("setTimeout(() => missing())")
    WebDriverWait(firefox, PATIENCE_MS / 1000, 0.05).until(lambda _: script_errors)
    assert "missing is not defined" in script_errors.pop()


def test_keys_clicks_notes_and_a_long_text(site, tmp_path, open_desk):
    make_texts(site, tmp_path, ["yes", "no"], "word after word " * 400)
    desk = open_desk()
    desk.press("1", "2", "u", "s", "q", "n", "hard 1", Keys.ENTER)
    item = desk.find("#item-id").text
    desk.find("#class-1").click()
    desk.press(Keys.SPACE)
    desk.wait_for("document.getElementById('words').scrollTop > 0")
    assert desk.labels() == ["yes", None, "no"]
    (said,) = item_history.item_history(site, OPERATOR, "disc", item).happenings
    assert (said.note, said.unsure) == ("hard 1", True)
    assert desk.find("#words").size["height"] > 500


def test_typing_finds_a_class(site, tmp_path, open_desk):
    make_texts(
        site, tmp_path, [f"{a}_{b}" for a in ("card", "refund") for b in "abcdefghijklmnopq"]
    )
    desk = open_desk()
    desk.press("re", "3", "card q", Keys.ENTER, "c", "1")
    desk.press("u", "s", holding=Keys.ALT)
    assert desk.labels() == ["refund_c", "card_q", None]


def test_a_page_is_confirmed(site, tmp_path, manager, open_desk):
    next_with_suggestion(TextCampaign(site, tmp_path, manager, "disc"), manager)
    desk = open_desk(f"{LABEL}?grid=1")
    label, odd = desk.find("#grid-class").text, desk.find(".tile:nth-child(3) .typed").text
    desk.press("3", Keys.ENTER)
    assert (desk.labels()[-8:], desk.find(".item-text").text) == ([label] * 8, odd)


def test_a_picture_fills_its_frame_and_zooms(site, tmp_path, open_desk):
    np.save(
        path := tmp_path / "stack.npy",
        np.random.default_rng(0).integers(0, 255, (12, 200, 200), np.uint8),
    )
    settings = ProjectSettings(["out", "in"], 10)
    create_project(site, OPERATOR, "disc", settings, Request("import"), {"pool": path})
    desk = open_desk()
    desk.press("1")
    fitted = desk.find("#viewer img").size["height"]
    assert fitted == pytest.approx(desk.find("#viewer").size["height"], abs=1) and fitted > 300
    desk.press("z")
    assert desk.find("#viewer img").size["height"] > 1.5 * fitted


def test_a_sound_plays(firefox, site, manager, address, tmp_path):
    name, content = SAMPLES["sound"](range(4))
    (path := tmp_path / name).write_bytes(content)
    create_project(
        site, OPERATOR, "disc", ProjectSettings(["a", "b"], 4), Request("import"), {"pool": path}
    )
    desk = Desk(firefox, site, manager, address)
    desk.ready()
    desk.wait_for("document.querySelector('#stage audio').readyState >= 2")
    assert desk.find("#stage audio").get_property("duration") == pytest.approx(0.6, abs=0.15)
    firefox.execute_script("addEventListener('play', () => (window.played = true), true)")
    ActionChains(firefox).send_keys(Keys.SPACE).perform()
    desk.wait_for("window.played")
