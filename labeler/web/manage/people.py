"""A manager's pages for the team: invitations, roles, projects, resets and deactivation."""

from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.service.people import accounts, links, members, tokens
from labeler.service.projects import managing
from labeler.store.states import Role
from labeler.web.context import actor, home_url, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers
from labeler.web.shown_once import make_token, show_link

blueprint = Blueprint("people", __name__)


@blueprint.get("/people")
@managers
def page() -> str:
    team, invitations = members.colleagues(site(), actor()), links.list_invitations(site(), actor())
    return _render("people/page.html", team=team, invitations=invitations)


@blueprint.post("/invitations")
@managers
def invite() -> ResponseReturnValue:
    role, joining = request.form.get("role", ""), request.form.getlist("projects")
    secret = links.invite(site(), actor(), role, joining)
    return show_link("Invitation link", secret, url_for(".page"))


@blueprint.post("/invitations/<int:token_id>/withdraw")
@managers
def withdraw(token_id: int) -> ResponseReturnValue:
    links.revoke_invitation(site(), actor(), token_id)
    flash("The invitation is withdrawn.")
    return redirect(url_for(".page"), 303)


@blueprint.get("/people/<user>")
@managers
def person(user: str) -> str:
    return _person_page(user)


@blueprint.post("/people/<user>/access")
@managers
def set_access(user: str) -> ResponseReturnValue:
    """The form says which projects were ticked when it was drawn, so only its changes apply."""
    wanted, before = (set(request.form.getlist(field)) for field in ("projects", "joined"))
    try:
        changed = accounts.update_user(site(), actor(), user, role=request.form.get("role"))
        for project in sorted(wanted - before):
            members.add_member(site(), actor(), project, user)
        for project in sorted(before - wanted):
            members.remove_member(site(), actor(), project, user)
    except InputError as error:
        return _person_page(user, error=str(error)), status_of(error)
    if changed.id == actor().id and changed.role != Role.MANAGER:
        flash(f"Your role is now {changed.role}.")
        return redirect(home_url(), 303)
    return _done(user, "The role and projects are saved.")


@blueprint.post("/people/<user>/active")
@managers
def set_active(user: str) -> ResponseReturnValue:
    active = {"yes": True, "no": False}.get(request.form.get("active", ""))
    changed = accounts.update_user(site(), actor(), user, active=active)
    return _done(user, f"{changed.name} is {'active' if changed.active else 'deactivated'}.")


@blueprint.post("/people/<user>/link")
@managers
def make_link(user: str) -> ResponseReturnValue:
    secret = links.sign_in_link(site(), actor(), user, reset="reset" in request.form)
    return show_link(f"Sign-in link for {user}", secret, url_for(".person", user=user))


@blueprint.post("/people/<user>/tokens")
@managers
def create_token(user: str) -> ResponseReturnValue:
    return make_token(user, url_for(".person", user=user))


@blueprint.post("/people/<user>/tokens/<int:token_id>/revoke")
@managers
def revoke_token(user: str, token_id: int) -> ResponseReturnValue:
    tokens.revoke_token(site(), actor(), token_id)
    return _done(user, "The token is revoked.")


def _done(user: str, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".person", user=user), 303)


def _person_page(user: str, **shown: Any) -> str:
    colleague = members.colleague(site(), actor(), user)
    own = tokens.list_tokens(site(), actor(), user)
    return _render("people/person.html", colleague=colleague, tokens=own, **shown)


def _render(template: str, **shown: Any) -> str:
    every_project = managing.list_projects(site(), actor())
    return render_template(template, projects=every_project, **shown)
