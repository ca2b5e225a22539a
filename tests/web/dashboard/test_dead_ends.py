"""Where a team cannot go on, every page and the API give the same cause, and a way out."""

import pytest
from playwright.sync_api import expect

from labeler.service.access import OPERATOR
from labeler.service.labeling import answers
from labeler.service.labeling.asking import ask
from labeler.service.labeling.replies import Given
from labeler.service.people import links, tokens
from labeler.service.projects.overview import overview
from labeler.service.quality import curation
from labeler.web.app import create_app
from tests.web.manage.forms import Screen


class Office:
    def __init__(self, site, manager, make_project, make_annotator):
        self.site, self.manager = site, manager
        self.make_project, self.make_annotator = make_project, make_annotator
        self.app = create_app(site)
        self.app.config["WTF_CSRF_METHODS"] = []

    def start(self, people, items, budget, answers_per_item):
        chosen = {"answers_per_item": answers_per_item, "strategy": "passive"}
        self.truth = self.make_project(items=items, budget=budget, **chosen)
        self.team = [self.make_annotator(name, "disc") for name in ("ann", "bo", "cy")[:people]]

    def work(self, reply=lambda person, item, label: label):
        """Until nobody has a question. A reply of None is a skip."""
        busy = True
        while busy:
            busy = False
            for person in self.team:
                if question := ask(self.site, person, "disc").question:
                    item, busy = question.item.id, True
                    label = reply(person.name, item, self.truth[item])
                    answers.give(self.site, person, Given(question.id, label))

    def page(self, path, person=None):
        person, client = person or self.manager, self.app.test_client()
        client.post(f"/link/{links.sign_in_link(self.site, OPERATOR, person.name)}")
        return Screen.at(client, path)

    def everyone_is_told(self, stage, message):
        _, token = tokens.create_token(self.site, OPERATOR, self.team[0].name, "test")
        api = self.app.test_client().get(
            "/api/v1/projects/disc", headers={"Authorization": f"Bearer {token}"}
        )
        assert (api.json["state"]["stage"], api.json["state"]["message"]) == (stage, message)
        assert message in self.page("/projects/disc/label", self.team[0]).texts(".idle")[0]
        assert "Label" not in self.page("/", self.team[0]).texts("main a")
        dashboard = self.page("/projects/disc")
        assert dashboard.texts("#cause") == [message] and "Keep going" not in dashboard.text
        return dashboard

    def press(self, dashboard, text):
        button = next(one for one in dashboard.soup.select("button") if one.text == text)
        action = dashboard.soup.find(id=button["form"])["action"]
        assert (
            dashboard.client.post(action, data={button["name"]: button["value"]}).status_code == 303
        )

    @property
    def counts(self):
        return overview(self.site, OPERATOR, "disc")


@pytest.fixture
def office(site, manager, make_project, make_annotator):
    return Office(site, manager, make_project, make_annotator)


def other(label):
    return "in" if label == "out" else "out"


def test_everyone_skips_the_last_item(office):
    office.start(people=2, items=5, budget=9, answers_per_item=1)
    office.work(lambda person, item, label: None if item == "p3" else label)
    dashboard = office.everyone_is_told("blocked", "Everyone who could answer has skipped 1 item.")
    assert "Review 1" in dashboard.texts(".tabs a")
    assert "has skipped 1 item" in office.page("/").text
    office.press(dashboard, "Put skipped items back")
    office.work()
    assert office.counts.labeled == 5
    for person in (office.manager, office.team[0]):
        home = office.page("/", person)
        assert "Finished" in home.texts(".badge") and "Label" not in home.texts("main a")


def test_one_of_three_skips_and_no_budget_is_kept_for_them(office):
    office.start(people=3, items=4, budget=11, answers_per_item=3)
    first = ask(office.site, office.team[0], "disc").question.item.id
    office.work(lambda person, item, label: None if (person, item) == ("ann", first) else label)
    assert (office.counts.labeled, office.counts.spent) == (3, 11)
    dashboard = office.everyone_is_told(
        "finished", "The budget is spent. 1 item lacks some answers."
    )
    office.press(dashboard, "Settle on the answers given")
    assert office.counts.labeled == 4


@pytest.mark.slow
def test_setting_the_poor_annotator_aside_keeps_the_labels(office):
    office.start(people=3, items=60, budget=120, answers_per_item=3)
    careless = {("cy", item) for item in list(office.truth)[::2]}
    office.work(lambda person, item, label: other(label) if (person, item) in careless else label)
    labeled, dashboard = office.counts.labeled, office.page("/projects/disc")
    assert dashboard.texts("#standing-out bdi") == ["cy"]
    assert "Quality 1" in dashboard.texts(".tabs a")
    effect = dashboard.follow("See why").follow("Set aside the answers of cy")
    assert effect.texts("#effect li")[0] == f"Labeled items {labeled}"
    assert "That leaves 2 people for 3 answers an item" in effect.text
    effect.press("Set aside")
    assert office.counts.labeled == labeled >= 40
    assert not office.page("/projects/disc").texts("#standing-out")


def test_two_people_are_left_for_three_answers_an_item(office):
    office.start(people=3, items=4, budget=20, answers_per_item=3)
    curation.set_aside(office.site, OPERATOR, "disc", "cy")
    office.work()
    message = "4 items need answers from 3 people, and the team has 2 people."
    office.press(office.everyone_is_told("blocked", message), "Ask for 2 answers an item")
    assert office.counts.labeled == 4


def test_what_is_left_of_the_budget_pays_for_no_item(office):
    office.start(people=3, items=20, budget=10, answers_per_item=3)
    office.work()
    message = "The budget has 1 answer left, and an item can take 3."
    assert "Raise the budget" in office.everyone_is_told("finished", message).texts("button")


def test_only_ties_are_left(office):
    office.start(people=2, items=4, budget=20, answers_per_item=2)
    office.work(
        lambda person, item, label: other(label) if (person, item) == ("bo", "p1") else label
    )
    dashboard = office.everyone_is_told("finished", "1 tie waits for a manager's ruling.")
    dashboard.follow("Rule on the ties").press("in")
    assert (office.counts.labeled, office.page("/projects/disc").texts("#cause")) == (4, [])


@pytest.mark.slow
def test_a_dead_end_appears_on_an_open_dashboard_and_one_click_frees_the_team(office, page_for):
    office.start(people=2, items=4, budget=9, answers_per_item=1)
    dashboard = page_for(office.manager, "/projects/disc")
    office.work(lambda person, item, label: None if item == "p3" else label)
    desk = page_for(office.team[0], "/projects/disc/label", screen="phone")
    for page in (desk, dashboard):
        expect(page.get_by_role("heading", name="Waiting for a manager")).to_be_visible()
    expect(dashboard.get_by_role("link", name="Review 1")).to_be_visible()
    dashboard.get_by_role("button", name="Put skipped items back").click()
    expect(desk.locator("#item-id")).to_have_text("p3")
