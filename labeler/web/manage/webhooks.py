"""A project's webhooks, and the log of what was sent to them."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.service.webhooks import managing
from labeler.web.context import actor, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers
from labeler.web.manage.managing import done, offset, ready_project, within_list
from labeler.web.shown_once import show_signing_secret

blueprint = Blueprint("webhooks", __name__, url_prefix="/projects/<name>/webhooks")


@blueprint.get("")
@managers
def page(name: str) -> str:
    return _page(name)


@blueprint.post("")
@managers
def add(name: str) -> ResponseReturnValue:
    url, events = request.form.get("url", ""), request.form.getlist("events")
    try:
        added = managing.add_webhook(site(), actor(), name, url, events)
    except InputError as error:
        return _page(name, str(error)), status_of(error)
    return show_signing_secret(added.secret, url_for(".page", name=name))


@blueprint.post("/<int:id>/remove")
@managers
def remove(name: str, id: int) -> ResponseReturnValue:
    managing.remove_webhook(site(), actor(), name, id)
    return done("The webhook is removed.", url_for(".page", name=name))


@blueprint.post("/<int:id>/test")
@managers
def test(name: str, id: int) -> ResponseReturnValue:
    managing.send_test(site(), actor(), name, id)
    return redirect(url_for(".page", name=name), 303)


@blueprint.post("/deliveries/<int:id>/resend")
@managers
def resend(name: str, id: int) -> ResponseReturnValue:
    managing.send_again(site(), actor(), name, id)
    return redirect(url_for(".page", name=name), 303)


def _page(name: str, error: str = "") -> str:
    project = ready_project(name)
    log = managing.list_deliveries(site(), actor(), name, offset())
    within_list(log)
    return render_template(
        "project_settings/webhooks.html",
        project=project,
        webhooks={one.id: one for one in managing.list_webhooks(site(), actor(), name)},
        log=log,
        allowed=managing.allowed_addresses().origins,
        events=managing.EVENTS,
        now=site().now(),
        error=error,
    )
