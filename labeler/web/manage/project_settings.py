"""A project's settings, classes, members and status."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import ConflictError, InputError
from labeler.service.people import accounts, links, members
from labeler.service.projects import lifecycle, managing
from labeler.service.projects.overview import overview
from labeler.service.projects.settings import ProjectSettings
from labeler.store.states import Role, Status
from labeler.web.context import actor, home_url, public_url, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers
from labeler.web.manage import settings_form
from labeler.web.manage.managing import done, ready_project

blueprint = Blueprint("project_settings", __name__, url_prefix="/projects/<name>/settings")

_STATUS_MESSAGES: dict[str, str] = {
    Status.ACTIVE: "The project is open for labeling.",
    Status.PAUSED: "The project is paused. Annotators get no new items.",
    Status.ARCHIVED: "The project is archived. You can still read and export it.",
}


@blueprint.get("")
@managers
def page(name: str) -> str:
    return _page(name)


@blueprint.post("")
@managers
def save(name: str) -> ResponseReturnValue:
    try:
        managing.update_settings(site(), actor(), name, **settings_form.settings_in(request.form))
    except InputError as error:
        return _refused(name, error, request.form.to_dict())
    return _done(name, "The settings are saved.")


@blueprint.post("/classes")
@managers
def classes(name: str) -> ResponseReturnValue:
    """Rename the class `old` or, without one, add a class."""
    old, new = request.form.get("old"), request.form.get("new", "")
    try:
        if old is None:
            managing.add_class(site(), actor(), name, new)
        else:
            managing.rename_class(site(), actor(), name, old, new)
    except InputError as error:
        return _refused(name, error)
    return _done(name, f"Added the class {new}." if old is None else f"Renamed {old} to {new}.")


@blueprint.post("/members")
@managers
def member(name: str) -> ResponseReturnValue:
    person = request.form.get("person", "")
    if "remove" in request.form:
        members.remove_member(site(), actor(), name, person)
        return _done(name, f"{person.strip()} has left the project. Their answers stay.")
    members.add_member(site(), actor(), name, person)
    return _done(name, f"{person.strip()} can now label this project.")


@blueprint.post("/invitations")
@managers
def invite(name: str) -> str:
    ready_project(name)
    secret = links.invite(site(), actor(), Role.ANNOTATOR, [name])
    return _page(name, invitation=public_url("auth.link", secret=secret))


@blueprint.post("/invitations/<int:token_id>/withdraw")
@managers
def withdraw_invitation(name: str, token_id: int) -> ResponseReturnValue:
    ready_project(name)
    links.revoke_invitation(site(), actor(), token_id)
    return _done(name, "The invitation is withdrawn.")


@blueprint.post("/status")
@managers
def status(name: str) -> ResponseReturnValue:
    project = managing.set_status(site(), actor(), name, request.form.get("status", ""))
    return _done(name, _STATUS_MESSAGES[project.status])


@blueprint.post("/delete")
@managers
def delete(name: str) -> ResponseReturnValue:
    project = managing.get_project(site(), actor(), name)
    try:
        # An import is discarded without its name being typed, from a page that may be old.
        if "unfinished" in request.form and project.pool_version:
            raise ConflictError("The import has finished since. To delete the project, see below.")
        lifecycle.delete_project(site(), actor(), name, request.form.get("confirmation", ""))
    except InputError as error:
        return _refused(name, error)
    return done(f"{project.name} is deleted.", home_url())


def _done(name: str, message: str) -> ResponseReturnValue:
    return done(message, url_for(".page", name=name))


def _refused(
    name: str, error: InputError, typed: Mapping[str, str] | None = None
) -> ResponseReturnValue:
    return _page(name, typed, error=str(error)), status_of(error)


def _page(name: str, typed: Mapping[str, str] | None = None, **shown: Any) -> str:
    project = ready_project(name)
    joined = members.list_members(site(), actor(), name)
    joined_ids = {user.id for user in joined}
    settings = ProjectSettings.of(project)
    recall = settings_form.recall_fields(settings, request.args.get("find"))
    return render_template(
        "project_settings/page.html",
        project=project,
        form=settings_form.fields_of(settings) | recall | dict(typed or {}),
        counts=overview(site(), actor(), name),
        members=joined,
        others=[
            user.name
            for user in accounts.list_users(site(), actor())
            if user.role == Role.ANNOTATOR and user.active and not user.simulated
            if user.id not in joined_ids
        ],
        invitations=[
            token
            for token in links.list_invitations(site(), actor())
            if project.id in token.grants.get("projects", ())
        ],
        **shown,
    )
