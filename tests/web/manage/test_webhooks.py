"""Webhooks on the page, through `Client` and its API, and on the command line."""

import json
import time

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from labeler import Client, InputError
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.people import tokens
from tests.cli.projects.test_model import run
from tests.web.conftest import SCREENS

PAGE = "/projects/disc/webhooks"


@pytest.fixture
def clock():
    return time.time


@pytest.fixture(autouse=True)
def _project(make_project):
    make_project(items=12, budget=5)


def verified(secret, receiver):
    request = receiver.requests[-1]
    return Webhook(secret).verify(request.body, request.headers)["type"]


def test_until_the_operator_allows_an_address_the_page_says_so(show):
    assert "LABELER_WEBHOOK_URLS" in show(PAGE).text


@pytest.mark.slow
def test_a_manager_adds_a_webhook_tests_it_and_sends_again(
    site, manager, receiver, page_for, check_accessible
):
    page = page_for(manager, PAGE)

    def press(name):
        page.get_by_role("button", name=name).click()

    def deliver(state):
        expect(page.get_by_text("Sending")).to_be_visible()
        drain(site)
        expect(page.get_by_text(state)).to_be_visible()

    page.get_by_label("Address").fill(receiver.url + "-other")
    press("Add the webhook")
    expect(page.get_by_role("alert")).to_contain_text("does not allow")
    page.get_by_label("Address").fill(receiver.url + "/tickets?key=hidden")
    page.get_by_text("Only some events").click()
    page.get_by_label("The budget is spent").check()
    press("Add the webhook")
    secret = page.locator("#secret").inner_text()

    receiver.respond = lambda _: (503, {"Retry-After": "3600"})
    press("Send a test event")
    deliver("Will be tried again")
    page.get_by_text("The event and 1 attempt").click()
    assert secret not in page.content() and "key=hidden" not in page.content()
    check_accessible(page)
    page.set_viewport_size(SCREENS["phone"])
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    receiver.respond = lambda _: 200
    press("Send again")
    deliver("Delivered")
    assert verified(secret, receiver) == "webhook.test"

    page.on("dialog", lambda dialog: dialog.accept())
    press("Remove")
    expect(page.get_by_text("There is none yet.")).to_be_visible()


def test_a_program_does_the_same(site, manager, receiver, address):
    with Client(address, tokens.create_token(site, OPERATOR, manager.name)[1]) as client:
        project = client.project("disc")
        with pytest.raises(InputError, match="does not allow"):
            project.add_webhook(receiver.url + "-other")
        hook = project.add_webhook(receiver.url, ["batch.done"])
        assert [(one.address, one.events) for one in project.webhooks()] == [
            (receiver.url, ["batch.done"])
        ]
        assert hook.secret not in str(client.request("GET", "/projects/disc/webhooks"))
        waiting = project.test_webhook(hook.id)
        drain(site)
        assert project.resend(waiting.id).state == "pending"
        drain(site)
        (logged,) = project.deliveries()
        assert [attempt.status for attempt in logged.attempts] == [204, 204]
        assert logged.body == receiver.requests[0].event
        assert verified(hook.secret, receiver) == "webhook.test"
        project.remove_webhook(hook.id)
        assert project.webhooks() == list(project.deliveries()) == []


def test_the_commands_do_the_same(site, receiver, monkeypatch):
    monkeypatch.setenv("LABELER_HOME", str(site.home))
    secret = run(f"webhook add disc {receiver.url} --event team.stuck").stdout.strip()
    assert "team.stuck" in run("webhook list disc").stdout
    receiver.respond = lambda _: 500
    assert "answered 500" in run("webhook test disc 1", 1).stderr
    assert "answered 500" in run("webhook log disc").stdout
    receiver.respond = lambda _: 200
    assert "Delivered" in run("webhook resend disc 1").stdout
    assert verified(secret, receiver) == "webhook.test"
    assert json.loads(run("webhook log disc --json").stdout)[0]["state"] == "delivered"
    run("webhook remove disc 1")
    assert json.loads(run("webhook list disc --json").stdout) == []
