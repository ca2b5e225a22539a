"""Accounts, memberships, credentials, and the record of who changed what."""

from typing import Annotated

from pydantic import Field

from labeler.documents import Timestamp
from labeler.service import audit_log
from labeler.service.access import Person
from labeler.service.people import accounts, links, members, tokens
from labeler.store import models
from labeler.store.states import Role
from labeler.web.api.conventions.fields import (
    Document,
    Input,
    Omittable,
    Output,
    Paging,
    one_of,
    page_from,
    paged,
)
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, public_url, site
from labeler.web.guards.rules import any_manager, managers, signed_in

section = Section("people", "Users, their roles and their projects.")
credentials = Section("credentials", "API tokens, sign-in links and invitations.")
trail = Section("trail", "Who changed what.")

RoleName = Annotated[str, one_of(Role)]


class NewUser(Input):
    name: str
    role: RoleName


class Account(Output):
    name: str
    role: RoleName


class Access(Account):
    active: bool


class User(Access):
    simulated: bool
    access_until: Timestamp | None
    """Under single sign-on: when their access ends, unless the provider confirms it again."""
    created_at: Timestamp


class Member(User):
    project_role: RoleName
    """Their role in this project."""


class MemberRole(Input):
    role: Omittable[RoleName] = None
    """In this project. By default, annotator or viewer, as their account."""


class UserChange(Input):
    role: Omittable[RoleName] = None
    active: Omittable[bool] = None
    """False ends their sign-ins and revokes their tokens."""


class NewToken(Input):
    name: str = ""
    """What it is for."""
    days: Omittable[int] = Field(default=None, ge=1, le=tokens.MAX_TOKEN_DAYS)
    """After how many it expires. It never outlasts the token with which it is made."""


class Token(Output):
    id: int
    name: str
    created_at: Timestamp
    expires_at: Timestamp | None


class IssuedToken(Token):
    token: str
    """The secret. It is not shown again."""


class NewSignInLink(Input):
    reset_password: bool = False
    """End their password or single sign-on, their sign-ins and tokens."""


class Link(Output):
    url: str
    """It works once, within a week."""


class NewInvitation(Input):
    role: RoleName = "annotator"
    projects: Omittable[list[str]] = None
    """Those that the new user joins."""
    manages_projects: bool = False
    """Make them a manager of those projects alone."""


class Invitation(Output):
    id: int
    grants: str = Field(validation_alias="name")
    """The role and projects, in words."""
    created_at: Timestamp
    expires_at: Timestamp


class IssuedInvitation(Invitation, Link):
    pass


class Event(Output):
    id: int
    at: Timestamp
    actor: str
    project: str | None = Field(validation_alias="project_name")
    action: str
    detail: str


class EventFilter(Paging):
    search: Omittable[str] = None
    """Part of a person, a project, an action or a detail."""


def _link(secret: str) -> Document:
    return {"url": public_url("auth.link", secret=secret)}


@section.operation("GET /me", Account)
@signed_in
def get_me() -> Person:
    """Find out whose token this is."""
    return actor()


@section.operation("GET /users", [User])
@managers
def list_users(query: Paging) -> Document:
    """List the users, by name."""
    return page_from(accounts.list_users(site(), actor()), query)


@section.operation("POST /users", Account, status=201)
@managers
def add_user(body: NewUser) -> Person:
    """Add a user. Then give them a sign-in link or a token."""
    return accounts.add_user(site(), actor(), **body.arguments())


@section.operation("PATCH /users/<user>", Access)
@managers
def update_user(user: str, body: UserChange) -> models.User:
    """Change a user's role, or deactivate or reactivate them. Their answers stay."""
    return accounts.update_user(site(), actor(), user, **body.arguments())


@section.operation("GET /projects/<name>/members", [Member])
@managers
def list_members(name: str, query: Paging) -> Document:
    """List a project's members. Managers of the site need no membership."""
    joined = members.list_members(site(), actor(), name)
    return page_from([vars(user) | {"project_role": role} for user, role in joined], query)


@section.operation("PUT /projects/<name>/members/<user>")
@managers
def add_member(name: str, user: str, body: MemberRole) -> None:
    """Let a user annotate, view or manage a project, or change their role in it."""
    members.add_member(site(), actor(), name, user, **body.arguments())


@section.operation("DELETE /projects/<name>/members/<user>")
@managers
def remove_member(name: str, user: str) -> None:
    """Take a user off a project. Their answers stay."""
    members.remove_member(site(), actor(), name, user)


@credentials.operation("GET /users/<user>/tokens", [Token])
@signed_in
def list_tokens(user: str, query: Paging) -> Document:
    """List the caller's own tokens or, for a manager, anyone's."""
    return page_from(tokens.list_tokens(site(), actor(), user), query)


@credentials.operation("POST /users/<user>/tokens", IssuedToken, status=201)
@signed_in
def create_token(user: str, body: NewToken) -> Document:
    """Make a token for the caller or, for a manager, for anyone."""
    token, secret = tokens.create_token(site(), actor(), user, body.name, body.days)
    return vars(token) | {"token": secret}


@credentials.operation("DELETE /tokens/<int:id>")
@signed_in
def revoke_token(id: int) -> None:
    """Revoke one of the caller's own tokens or, for a manager, anyone's."""
    tokens.revoke_token(site(), actor(), id)


@credentials.operation("POST /users/<user>/sign-in-links", Link, status=201)
@managers
def create_sign_in_link(user: str, body: NewSignInLink) -> Document:
    """Make a link that signs a user in."""
    return _link(links.sign_in_link(site(), actor(), user, reset=body.reset_password))


@credentials.operation("GET /invitations", [Invitation])
@any_manager
def list_invitations(query: Paging) -> Document:
    """List the invitations that can still be used."""
    return page_from(links.list_invitations(site(), actor()), query)


@credentials.operation("POST /invitations", IssuedInvitation, status=201)
@any_manager
def invite(body: NewInvitation) -> Document:
    """Make a link with which someone creates their own account."""
    secret = links.invite(site(), actor(), **body.arguments())
    return vars(links.inspect_link(site(), secret)) | _link(secret)


@credentials.operation("DELETE /invitations/<int:id>")
@any_manager
def revoke_invitation(id: int) -> None:
    """Withdraw an invitation."""
    links.revoke_invitation(site(), actor(), id)


@trail.operation("GET /trail", [Event])
@managers
def list_events(query: EventFilter) -> Document:
    """List every change, newest first."""
    return paged(audit_log.list_events(site(), actor(), **query.arguments()))


@trail.operation("GET /projects/<name>/trail", [Event])
@managers
def list_project_events(name: str, query: EventFilter) -> Document:
    """List the changes to one project, newest first."""
    return paged(audit_log.list_events(site(), actor(), name, **query.arguments()))
