"""Links, tokens and other secrets that a page shows once."""

from flask import flash, redirect, request
from werkzeug import Response

from labeler.service.people.links import LINK_SECONDS
from labeler.service.people.tokens import create_token
from labeler.web.context import actor, public_url, site


def show_link(heading: str, secret: str, page: str) -> Response:
    days = LINK_SECONDS // (24 * 3600)
    hint = f"Pass it on privately. It works once, within {days} days, and is not shown again."
    return _show(heading, public_url("auth.link", secret=secret), hint, page)


def make_token(user: str, page: str) -> Response:
    """As the request's form asks for it."""
    name, days = request.form.get("name", ""), request.form.get("days", "")
    # What is no number is refused as 0 is, and never taken for a token that lasts.
    expiry = request.form.get("days", 0, int) if days else None
    _, secret = create_token(site(), actor(), user, name, expiry)
    return _show("New API token", secret, "Copy it now: it is not shown again.", page)


def show_signing_secret(secret: str, page: str) -> Response:
    hint = "The receiver checks each event's signature with it. Copy it now: it is not shown again."
    return _show("The webhook's secret", secret, hint, page)


def _show(heading: str, value: str, hint: str, page: str) -> Response:
    """It is shown after a redirect, so that reloading the page makes no second secret."""
    flash("\n".join([value, hint, heading]), "secret")
    return redirect(page, 303)
