"""Ways in: API tokens, sign-in links and invitations. Each secret is shown once."""

from apiflask import Schema

from labeler.service.people import links, tokens
from labeler.store.states import Role
from labeler.web.api.conventions.fields import choice, flag, many, text, time, whole
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, public_url, site
from labeler.web.guards.rules import any_manager, managers, signed_in

section = Section("credentials", "API tokens, sign-in links and invitations.")


class NewToken(Schema):
    name = text("What it is for.", load_default="")


class Token(Schema):
    id = whole()
    name = text()
    created_at = time()


class IssuedToken(Token):
    token = text("The secret. It is not shown again.")


class NewSignInLink(Schema):
    reset_password = flag("End their password, sign-ins and tokens.", load_default=False)


class Link(Schema):
    url = text("It works once, within a week.")


class NewInvitation(Schema):
    role = choice(Role, load_default="annotator")
    projects = many(text(), "Those that the new user joins.", optional=True)
    manages_projects = flag("Make them a manager of those projects alone.", load_default=False)


class Invitation(Schema):
    id = whole()
    grants = text("The role and projects, in words.", attribute="name")
    created_at = time()
    expires_at = time()


class IssuedInvitation(Invitation, Link):
    pass


def _link(secret: str) -> Document:
    return {"url": public_url("auth.link", secret=secret)}


@section.operation("GET /users/<user>/tokens", [Token])
@signed_in
def list_tokens(user: str, query: Document) -> Document:
    """List the caller's own tokens or, for a manager, anyone's."""
    return page_from(tokens.list_tokens(site(), actor(), user), query)


@section.operation("POST /users/<user>/tokens", IssuedToken, status=201, body=NewToken)
@signed_in
def create_token(user: str, body: Document) -> Document:
    """Make a token for the caller or, for a manager, for anyone."""
    token, secret = tokens.create_token(site(), actor(), user, body["name"])
    return vars(token) | {"token": secret}


@section.operation("DELETE /tokens/<int:id>")
@signed_in
def revoke_token(id: int) -> None:
    """Revoke one of the caller's own tokens or, for a manager, anyone's."""
    tokens.revoke_token(site(), actor(), id)


@section.operation("POST /users/<user>/sign-in-links", Link, status=201, body=NewSignInLink)
@managers
def create_sign_in_link(user: str, body: Document) -> Document:
    """Make a link that signs a user in."""
    return _link(links.sign_in_link(site(), actor(), user, reset=body["reset_password"]))


@section.operation("GET /invitations", [Invitation])
@any_manager
def list_invitations(query: Document) -> Document:
    """List the invitations that can still be used."""
    return page_from(links.list_invitations(site(), actor()), query)


@section.operation("POST /invitations", IssuedInvitation, status=201, body=NewInvitation)
@any_manager
def invite(body: Document) -> Document:
    """Make a link with which someone creates their own account."""
    secret = links.invite(site(), actor(), **body)
    return vars(links.inspect_link(site(), secret)) | _link(secret)


@section.operation("DELETE /invitations/<int:id>")
@any_manager
def revoke_invitation(id: int) -> None:
    """Withdraw an invitation."""
    links.revoke_invitation(site(), actor(), id)
