"""Two annotators and a manager in Chromium, under a sub-path behind nginx with TLS.

Every name, id, cell and note holds markup. Then each page is checked for it, and with axe-core.
"""

import json
import re
import time
from urllib.parse import parse_qsl, quote, unquote, urldefrag, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR, Person
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import links
from labeler.service.people.accounts import list_users
from labeler.service.projects.managing import update_settings
from labeler.service.projects.settings import ProjectSettings
from tests.processes import environment, serving, wait_for
from tests.web.conftest import SCREENS, accessibility_faults
from tests.web.desk import press, ready
from tests.web.nginx import proxying

pytestmark = pytest.mark.slow

MARKUP = '<b>Zq"><img src=x>&lt;'
OUT, IN, PROJECT, MANAGER = (f"{MARKUP} {word}" for word in ("out", "in", "disc", "maria"))
# The markup read as a tag or an entity, or escaped twice. A file's name is stored without it.
ALTERED = re.compile(r"(?:(?<!<b>)(?<!_b_)Zq|src=x>(?:<|&amp;)).{0,30}")
PASSWORD = "correct horse"
POINTS = np.random.default_rng(0).uniform(-1, 1, (80, 2)).round(4)
TRUTH = {f"{MARKUP} {n}": IN if np.hypot(*p) < 0.7 else OUT for n, p in enumerate(POINTS)}

NOT_PAGES = {
    "static",
    *("sign_on.begin", "sign_on.callback", "sign_on.account"),  # test_sign_on_browser.py has them
    *("batches.page", "batches.one"),  # test_batches_pages.py has them
    "media.part",
    "media.kind_file",
    "dashboard.changes",
    "dashboard.download_report",
    "project_data.export",
    "project_data.export_progress",
    "project_data.export_model",
    "versions.export",
    "versions.report",  # dashboard.download_report, as it was kept
    "boundary.pairs",
    "boundary.peek",
    "studies.progress",
    "studies.predictions",
    "new_project.again",  # new_project.preview, after a failed import
    "project_data.ask_model.page",  # needs an endpoint; test_ask_model.py checks it with markup
}
SHOWN_TEXT = """() => {
    const copy = document.documentElement.cloneNode(true);
    copy.querySelectorAll("script, style, noscript").forEach((unseen) => unseen.remove());
    return copy.textContent;
}"""
# Charts take a moment to follow the window.
FITS_THE_WINDOW = """async () => {
    for (let frame = 0; frame < 300; frame += 1) {
        if (document.documentElement.scrollWidth <= innerWidth) return true;
        await new Promise(requestAnimationFrame);
    }
}"""


@pytest.fixture
def clock():
    return time.time


@pytest.fixture
def root(site, tmp_path):
    with (
        serving(environment(site), "--proxies", 1) as server,
        proxying(server.address, tmp_path / "nginx") as public,
    ):
        yield public


def as_file(header, rows):
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in rows)
    return {"name": f"{MARKUP}.jsonl", "mimeType": "text/plain", "buffer": lines.encode()}


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).first.click()


class Team:
    def __init__(self, app, root, visit):
        self.root, self._visit, self._app = root, visit, app
        self.checked, self.faults = set(), []

    def open(self, url):
        page = self._visit(f"{self.root}/sign-in", ignore_https_errors=True)
        page.on("response", self._note)
        page.goto(url)
        return page

    def _note(self, response):
        is_ours = response.url.startswith((f"{self.root}/", "data:", "blob:"))
        if (response.status >= 400 or not is_ours) and "nowhere" not in response.url:
            self.faults.append(f"{response.url} gave {response.status}")

    def join(self, link, name):
        page = self.open(link)
        self.check(page)
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        click(page, "Create account")
        page.wait_for_url(f"{self.root}/")
        return page

    def view_at(self, url):
        """What tells one kind of page from another."""
        assert url.startswith(f"{self.root}/")
        address = urlsplit(url.removeprefix(self.root))
        request = self._app.request_class.from_values(address.path)
        endpoint, values = self._app.create_url_adapter(request).match()
        tabs = [pair for pair in parse_qsl(address.query) if pair[0] in ("study", "queue")]
        return endpoint, values.get("name"), *tabs

    def check(self, page, view=None):
        page.wait_for_load_state()
        expect(page.locator(".plot:visible:not(:has(svg))")).to_have_count(0)
        self.check_text(page)
        self.faults += accessibility_faults(page)
        page.set_viewport_size(SCREENS["phone"])
        if not page.evaluate(FITS_THE_WINDOW):
            self.faults.append(f"{page.url} is wider than a phone")
        page.set_viewport_size(SCREENS["desktop"])
        self.checked.add(view or self.view_at(page.url))

    def check_text(self, page):
        assert not page.locator("img[src=x]").count(), page.url
        altered = ALTERED.findall(unquote(page.evaluate(SHOWN_TEXT)))
        self.faults += [f"{page.url} shows {text!r}" for text in altered]

    def crawl(self, page, wanted=lambda view: True):
        """Check each kind of page that links lead to."""
        waiting, seen = [page.url], set()
        while waiting:
            view = self.view_at(url := waiting.pop(0))
            if view in seen or view[0] in NOT_PAGES or not wanted(view):
                continue
            seen.add(view)
            page.goto(url)
            self.check(page)
            found = page.eval_on_selector_all("a[href]", "links => links.map((a) => a.href)")
            waiting += [urldefrag(link).url for link in found if not link.startswith("blob:")]


def upload_project(team, maria):
    header = ["id", f"{MARKUP} x", f"{MARKUP} y", f"{MARKUP} remark"]
    rows = [[id_, *point, MARKUP] for id_, point in zip(TRUTH, POINTS, strict=True)]
    maria.goto(f"{team.root}/new")
    maria.locator("#pool").set_input_files(as_file(header, rows))
    maria.locator("button.primary").click()
    with maria.expect_response("**/new/preview*"):
        maria.get_by_label(f"Role of {header[3]}").select_option("shown")
    maria.get_by_label("Name", exact=True).fill(PROJECT)
    maria.get_by_label("Classes", exact=True).fill(f"{OUT}\n{IN}")
    maria.locator("[name=budget]").fill("120")
    maria.locator("[name=guidelines]").fill(MARKUP)
    maria.get_by_text("More settings").click()
    maria.locator("[name=answers_per_item]").fill("2")
    team.check(maria)
    click(maria, "Create project")
    expect(maria.get_by_role("heading", name="Ready to label")).to_be_visible()
    team.check(maria)


def invite(team, maria, name):
    maria.goto(f"{team.root}/people")
    for box in maria.get_by_role("checkbox").all():
        box.check()
    click(maria, "Make an invitation link")
    return team.join(maria.locator("#secret").text_content(), name)


def label_together(ana, ben):
    """Each answers what the other has started. Ben is always wrong, so they tie."""
    for _ in range(3):
        assert ready(ana) != ready(ben)
        for page, keys in [(ana, {OUT: "1", IN: "2"}), (ben, {OUT: "2", IN: "1"})]:
            press(page, keys[TRUTH[ready(page)]])
    press(ben, "n")
    ben.keyboard.type(MARKUP)
    press(ben, "Enter")
    press(ben, "s")


def answer_truly(site, rounds):
    people = [Person.of(user) for user in list_users(site, OPERATOR) if user.role == "annotator"]
    for person in people * rounds:
        if question := asking.ask(site, person, PROJECT).question:
            answers.answer(site, person, question.id, TRUTH[question.item.id])


def hover_on_the_map(page):
    """What the item's card says. The points move with each live redraw."""
    page.mouse.move(0, 0)
    page.locator("#plot-map .scatterlayer .trace:nth-last-child(2) .point").first.hover(force=True)
    page.wait_for_timeout(1000)
    return "".join(page.locator("#chart-map .peek:visible").all_text_contents())


def run_studies(team, maria, project):
    header = ["id", f"{MARKUP} exact", f"{MARKUP} left"]
    rows = [
        [id_, TRUTH[id_], IN if x < 0 else OUT] for id_, x in zip(TRUTH, POINTS[:, 0], strict=True)
    ]
    maria.goto(f"{project}/decide?study=select-model")
    maria.get_by_label("Predictions", exact=True).set_input_files(as_file(header, rows))
    click(maria, "Rank the classifiers")
    expect(maria.locator(".plot svg").first).to_be_visible()
    maria.goto(f"{project}/decide?study=select-kernel")
    click(maria, "Choose a kernel")
    expect(maria.locator(".plot svg").first).to_be_visible()


def save_a_version_and_preview_an_import(team, maria, project):
    maria.goto(f"{project}/versions")
    maria.locator("[name=version]").fill("first")
    maria.locator("[name=note]").fill(MARKUP)
    click(maria, "Save version")
    expect(maria.get_by_text("The version is saved.")).to_be_visible()
    maria.goto(f"{project}/data")
    maria.locator("summary", has_text="Import labels").click()
    maria.locator("#labels-file").set_input_files(as_file(["id", "label"], TRUTH.items()))
    click(maria, "Preview the labels")
    expect(maria.get_by_role("heading", name="A few rows, to check")).to_be_visible()
    team.check(maria)


def test_a_team_works_behind_a_proxy(app, site, root, visit, tmp_path):
    team, project = Team(app, root, visit), f"{root}/projects/{quote(PROJECT)}"
    maria = team.join(f"{root}/link/{links.setup_link(site)}", MANAGER)
    (cookie,) = maria.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/label", True, True)
    upload_project(team, maria)
    update_settings(site, OPERATOR, PROJECT, show_ids=True)  # to look the answers up
    np.save(pictures := tmp_path / "pictures.npy", np.random.default_rng(0).random((12, 8, 8)))
    settings = ProjectSettings([OUT, IN], 1)
    create_project(site, OPERATOR, "pictures", settings, Request("import"), {"pool": pictures})
    ana, ben = (invite(team, maria, f"{MARKUP} {name}") for name in ("ana", "ben"))

    click(ben, "Sign out")
    ben.goto(f"{project}/label")
    team.check(ben)
    ben.get_by_label("Name").fill(f"{MARKUP} ben")
    ben.get_by_label("Password").fill(PASSWORD)
    click(ben, "Sign in")
    ana.goto(f"{project}/label")
    maria.goto(project)
    label_together(ana, ben)
    expect(ana.locator("#choices bdi")).to_have_text([OUT, IN])
    expect(ana.locator("#words td").last).to_have_text(MARKUP)
    team.check(ben)
    ana.locator("a.reply").first.click()
    expect(ana.get_by_text("Changing your answer")).to_be_visible()
    team.check(ana)

    answer_truly(site, 45)
    wait_for(lambda: MARKUP in hover_on_the_map(maria), "an answered point's card")
    team.check_text(maria)

    ana.goto(f"{root}/projects/pictures/label")
    ready(ana)
    ben.goto(f"{root}/projects/pictures/label")
    expect(ben.get_by_role("heading", name="Waiting for others")).to_be_visible()
    team.check(ben)
    team.check(ana)
    press(ana, "1")
    expect(ben.get_by_role("heading", name="Finished")).to_be_visible()
    ben.goto(f"{root}/")
    team.check(ben)
    ben.goto(f"{root}/nowhere")
    team.check(ben, ("error",))

    run_studies(team, maria, project)
    maria.goto(f"{project}/review?queue=skipped")
    expect(maria.get_by_text(MARKUP, exact=True).first).to_be_visible()
    save_a_version_and_preview_an_import(team, maria, project)
    maria.goto(f"{root}/")
    team.crawl(maria, lambda view: view[1] != "pictures" or view[0].startswith(("dash", "items")))
    with maria.expect_download() as download:
        maria.goto(project)
        click(maria, "Report", "link")
    download.value.save_as(report := tmp_path / "report.html")
    team.check(visit(report.as_uri()), ("report",))

    assert not team.faults, "\n".join(team.faults)
    pages = {rule.endpoint for rule in app.url_map.iter_rules() if "GET" in rule.methods}
    pages = {page for page in pages if not re.match(r"api\.|monitoring\.|.*plotly|.*openapi", page)}
    assert pages - NOT_PAGES - {view[0] for view in team.checked} == set()
