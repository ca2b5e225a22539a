"""Signing in through the operator's provider, and a newcomer's choice of account.

It begins with a link and not with a form, since the pages' policy lets a form lead only to this
site, redirects included. Beginning changes nothing, so it needs no CSRF token.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from flask import (
    Blueprint,
    current_app,
    flash,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from labeler.errors import BusyError, ForbiddenError, InputError, NotFoundError
from labeler.service.access import Person
from labeler.service.people import links, provider, sign_on
from labeler.service.people.sign_on_settings import (
    passwords_work,
    required_settings,
    sign_on_settings,
)
from labeler.web.context import home_url, public_url, site, wanted_page
from labeler.web.errors import status_of
from labeler.web.guards.rules import public
from labeler.web.guards.sessions import NO_MATCH, begin_sign_in, by_password, identify

blueprint = Blueprint("sign_on", __name__, url_prefix="/sign-on")
blueprint.add_app_template_global(sign_on_settings)
blueprint.add_app_template_global(passwords_work)

_WAITING_FOR_PROVIDER = threading.Semaphore(3)
_TURN_SECONDS = 1


@blueprint.app_template_global()
def has_access(access_until: float) -> bool:
    return access_until > site().now()


@blueprint.get("")
@public
def begin() -> ResponseReturnValue:
    return to_provider(wanted_page())


def to_provider(destination: str, link: str = "") -> ResponseReturnValue:
    """`link` is the secret of a sign-in link, whose account the person may then join."""
    settings = required_settings()
    try:
        with _turn():
            address, begun = provider.begin(settings, public_url("sign_on.callback"))
    except InputError as error:
        return _refused(error)
    session["sign_on"] = begun | {"destination": destination, "link": link}
    return redirect(address)


@blueprint.get("/callback")
@public
def callback() -> ResponseReturnValue:
    required_settings()
    if "sign_on" not in session or not provider.is_reply_to(session["sign_on"], request.args):
        if identify():  # They have gone back in the browser.
            return redirect(home_url())
        return _refused(ForbiddenError("This sign-in is out of date, or began in another browser."))
    begun = session.pop("sign_on")
    try:
        with _turn():
            arrived = sign_on.arrive(site(), begun, request.args)
        if isinstance(arrived, str) and not sign_on.has_accounts_to_join(site()):
            arrived = sign_on.create_account(site(), arrived)
    except InputError as error:
        return _refused(error)
    if isinstance(arrived, Person):
        begin_sign_in(arrived)
        return redirect(begun["destination"])
    session["newcomer"] = [arrived, begun["destination"], begun["link"]]
    return redirect(url_for(".account"))


@blueprint.route("/account", methods=["GET", "POST"])
@public
def account() -> ResponseReturnValue:
    """A newcomer gets a new account, or proves that an existing one is theirs."""
    required_settings()
    if "newcomer" not in session:
        return redirect(url_for("auth.sign_in"), 303)
    secret, destination, link = session["newcomer"]
    at_hand = _holder_of(link) or identify()
    at_hand = None if at_hand and at_hand.is_joined else at_hand
    try:
        shown = {"newcomer": sign_on.newcomer(site(), secret), "at_hand": at_hand}
        if request.method != "POST":
            return render_template("auth/newcomer.html", **shown)
        if request.form.get("account") == "new":
            begin_sign_in(sign_on.create_account(site(), secret))
        elif owner := at_hand if at_hand and not at_hand.has_password else by_password():
            begin_sign_in(sign_on.join_account(site(), secret, owner))
            flash("Your account is joined. From now on, use single sign-on.")
        else:
            return render_template("auth/newcomer.html", error=NO_MATCH, **shown), 401
    except InputError as error:
        return _refused(error)
    return redirect(destination, 303)


def _holder_of(link: str) -> Person | None:
    with suppress(NotFoundError):
        return links.holder(site(), link)
    return None


@contextmanager
def _turn() -> Iterator[None]:
    """A provider that hangs must not occupy the threads that annotators need."""
    if not _WAITING_FOR_PROVIDER.acquire(timeout=_TURN_SECONDS):
        raise BusyError("The sign-on provider is slow to answer. Try again in a moment.")
    try:
        yield
    finally:
        _WAITING_FOR_PROVIDER.release()


def _refused(error: InputError) -> ResponseReturnValue:
    current_app.logger.warning("A sign-on failed: %s", error)
    return render_template("auth/sign_in.html", sign_on_error=str(error)), status_of(error)
