"""Signing in and out, by password or by a link that works once."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError, NotFoundError
from labeler.service.people import accounts, links
from labeler.store.states import TokenKind
from labeler.web.context import home_url, is_own_path, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import public
from labeler.web.guards.sessions import begin_sign_in, end_sign_in, identify
from labeler.web.guards.throttle import Guess

blueprint = Blueprint("auth", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
@public
def sign_in() -> ResponseReturnValue:
    if request.method != "POST":
        return redirect(_destination()) if identify() else render_template("auth/sign_in.html")
    name = request.form.get("name", "")
    guess = Guess(name)
    person = accounts.check_password(site(), name, request.form.get("password", ""))
    if person is None:
        guess.was_wrong()
        error = "That name and password do not match."
        return render_template("auth/sign_in.html", error=error), 401
    begin_sign_in(person)
    return redirect(_destination(), 303)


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
    except NotFoundError:
        if identify():
            flash("That link has been used or has expired. You are still signed in.", "info")
            return redirect(home_url(), 303)
        return render_template("auth/used_link.html"), 404
    if token.kind != TokenKind.SIGN_IN:
        return _join(secret, first=token.kind == TokenKind.SETUP)
    if request.method != "POST":
        return render_template("auth/link.html")
    begin_sign_in(links.sign_in(site(), secret))
    return redirect(home_url(), 303)


def _join(secret: str, first: bool) -> ResponseReturnValue:
    page = {"first": first, "min_password": accounts.MIN_PASSWORD}
    if request.method != "POST":
        return render_template("auth/join.html", **page)
    name, password = request.form.get("name", ""), request.form.get("password", "")
    try:
        begin_sign_in(links.join(site(), secret, name, password))
    except InputError as error:
        return render_template("auth/join.html", error=str(error), **page), status_of(error)
    return redirect(home_url(), 303)


def _destination() -> str:
    wanted = request.args.get("next", "")
    return request.script_root + wanted if is_own_path(wanted) else home_url()
