"""A person's own password and API tokens."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import ForbiddenError, InputError
from labeler.service.people import accounts, tokens
from labeler.web.context import actor, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import signed_in
from labeler.web.guards.sessions import begin_sign_in
from labeler.web.guards.throttle import PasswordAttempt
from labeler.web.shown_once import make_token

blueprint = Blueprint("account", __name__, url_prefix="/account")


@blueprint.get("")
@signed_in
def page() -> str:
    return _page()


@blueprint.post("/password")
@signed_in
def password() -> ResponseReturnValue:
    new, current = request.form.get("new", ""), request.form.get("current", "")
    attempt = PasswordAttempt(actor().name)
    try:
        begin_sign_in(accounts.set_password(site(), actor(), new, current))
    except InputError as error:
        if isinstance(error, ForbiddenError):
            attempt.was_wrong()
        return _page(password_error=str(error)), status_of(error)
    flash("Your password is saved. You are signed out everywhere else.")
    return redirect(url_for(".page"), 303)


@blueprint.post("/tokens")
@signed_in
def create_token() -> ResponseReturnValue:
    return make_token(actor().name, url_for(".page"))


@blueprint.post("/tokens/<int:token_id>/revoke")
@signed_in
def revoke_token(token_id: int) -> ResponseReturnValue:
    tokens.revoke_token(site(), actor(), token_id)
    flash("The token is revoked.")
    return redirect(url_for(".page"), 303)


def _page(**shown: Any) -> str:
    own = tokens.list_tokens(site(), actor(), actor().name)
    return render_template(
        "account/page.html", tokens=own, min_password=accounts.MIN_PASSWORD, **shown
    )
