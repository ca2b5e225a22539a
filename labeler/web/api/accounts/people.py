"""Accounts, and who is a member of which project."""

from apiflask import Schema

from labeler.service.access import Person
from labeler.service.people import accounts, members
from labeler.store import models
from labeler.store.states import Role
from labeler.web.api.conventions.fields import choice, flag, text, time
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, signed_in

section = Section("people", "Users, their roles and their projects.")


class Account(Schema):
    name = text()
    role = choice(Role)


class Access(Account):
    active = flag()


class User(Access):
    simulated = flag()
    created_at = time()


class Member(User):
    project_role = choice(Role, "Their role in this project.")


class MemberRole(Schema):
    role = choice(
        Role, "In this project. By default, annotator or viewer, as their account.", optional=True
    )


class UserChange(Schema):
    role = choice(Role, optional=True)
    active = flag("False ends their sign-ins and revokes their tokens.", optional=True)


@section.operation("GET /me", Account)
@signed_in
def get_me() -> Person:
    """Find out whose token this is."""
    return actor()


@section.operation("GET /users", [User])
@managers
def list_users(query: Document) -> Document:
    """List the users, by name."""
    return page_from(accounts.list_users(site(), actor()), query)


@section.operation("POST /users", Account, status=201, body=Account)
@managers
def add_user(body: Document) -> Person:
    """Add a user. Then give them a sign-in link or a token."""
    return accounts.add_user(site(), actor(), **body)


@section.operation("PATCH /users/<user>", Access, body=UserChange)
@managers
def update_user(user: str, body: Document) -> models.User:
    """Change a user's role, or deactivate or reactivate them. Their answers stay."""
    return accounts.update_user(site(), actor(), user, **body)


@section.operation("GET /projects/<name>/members", [Member])
@managers
def list_members(name: str, query: Document) -> Document:
    """List a project's members. Managers of the site need no membership."""
    joined = members.list_members(site(), actor(), name)
    return page_from([vars(user) | {"project_role": role} for user, role in joined], query)


@section.operation("PUT /projects/<name>/members/<user>", body=MemberRole)
@managers
def add_member(name: str, user: str, body: Document) -> None:
    """Let a user annotate, view or manage a project, or change their role in it."""
    members.add_member(site(), actor(), name, user, **body)


@section.operation("DELETE /projects/<name>/members/<user>")
@managers
def remove_member(name: str, user: str) -> None:
    """Take a user off a project. Their answers stay."""
    members.remove_member(site(), actor(), name, user)
