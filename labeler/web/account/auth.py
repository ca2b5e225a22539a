"""Signing in and out, by password or by a link that works once."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError, NotFoundError
from labeler.service.access import Person
from labeler.service.people import accounts, links
from labeler.service.people.sign_on_settings import require_passwords
from labeler.store.states import TokenKind
from labeler.web.account.sign_on import to_provider
from labeler.web.context import home_url, site, wanted_page
from labeler.web.errors import status_of
from labeler.web.guards.rules import public
from labeler.web.guards.sessions import (
    NO_MATCH,
    begin_sign_in,
    browser_secret,
    by_password,
    end_sign_in,
    identify,
)

blueprint = Blueprint("auth", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return redirect(wanted_page()) if identify() else render_template("auth/sign_in.html")
    require_passwords()
    if (person := by_password()) is None:
        return render_template("auth/sign_in.html", error=NO_MATCH), 401
    begin_sign_in(person)
    return redirect(wanted_page(), 303)


@blueprint.post("/sign-out")
@public
def sign_out() -> ResponseReturnValue:
    end_sign_in()
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/link/<secret>", methods=["GET", "POST"])
@public
def link(secret: str) -> ResponseReturnValue:
    """Only a POST uses the link up: mail and chat programs fetch the links that they show."""
    try:
        token = links.inspect_link(site(), secret)
        if "sign-on" in request.args:
            # The secret stays under /link/, which proxies are told not to log.
            if token.kind == TokenKind.SIGN_IN:
                return to_provider(home_url(), link=secret)
            return to_provider(url_for(".link", secret=secret))
        if token.kind != TokenKind.SIGN_IN:
            return _join(secret, first=token.kind == TokenKind.SETUP)
        if request.method != "POST":
            return render_template("auth/link.html")
        begin_sign_in(links.sign_in(site(), secret, browser_secret()))
        if token.name == links.RESET:
            flash("You are signed in. Now choose a new password.", "info")
            return redirect(url_for("account.page"), 303)
    except NotFoundError:
        if request.method == "POST" and (again := links.repeated(site(), secret, browser_secret())):
            begin_sign_in(again)
        elif identify():
            flash("That link has been used or has expired. You are still signed in.", "info")
        else:
            return render_template("auth/used_link.html"), 404
    return redirect(home_url(), 303)


def _join(secret: str, first: bool) -> ResponseReturnValue:
    """The `account` is a new one, an existing one, or that of whoever is signed in."""
    signed_in = identify()
    usual = "mine" if signed_in and request.method != "POST" else "new"
    account = request.form.get("account") or request.args.get("account", usual)
    account = "new" if first and not (signed_in and signed_in.is_joined) else account
    account = "existing" if account == "mine" and not signed_in else account

    def page(error: str = "") -> str:
        shown = {"first": first, "account": account, "signed_in": signed_in, "error": error}
        return render_template("auth/join.html", min_password=accounts.MIN_PASSWORD, **shown)

    if request.method != "POST":
        return page()
    if account != "mine":
        require_passwords()
    if account in ("mine", "existing"):
        person = signed_in if account == "mine" else by_password()
        return _accept(secret, person) if person else (page(NO_MATCH), 401)
    name, password = request.form.get("name", ""), request.form.get("password", "")
    try:
        begin_sign_in(links.join(site(), secret, name, password, browser_secret()))
    except NotFoundError:
        raise
    except InputError as error:
        return page(str(error)), status_of(error)
    return redirect(home_url(), 303)


def _accept(secret: str, person: Person) -> ResponseReturnValue:
    is_used = links.accept(site(), secret, person, browser_secret())
    begin_sign_in(person)
    if is_used:
        flash("You have accepted the invitation.")
    else:
        flash("You already have all that the invitation gives, so it is still unused.", "info")
    return redirect(home_url(), 303)
