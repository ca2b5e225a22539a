"""API tokens and browsers' sign-ins. Only a hash of each secret is stored, so each is shown once.

A sign-in is stored so that signing out ends it, even if its cookie was copied.
"""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import audit_log
from labeler.service.access import MAX_ID, Person, find_user, require_manager
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.people.sign_on_settings import passwords_work
from labeler.service.text import MAX_NAME, checked_text
from labeler.store.models import Token, User
from labeler.store.states import TokenKind

SIGN_IN_SECONDS = 14 * 24 * 3600
MAX_TOKEN_DAYS = 3650

_IS_UNEXPIRED = Token.expires_at.is_(None) | (Token.expires_at > bindparam("now"))
_HOLDER = (
    select(User, Token.makers, Token.expires_at)
    .join(Token, Token.user_id == User.id)
    .where(Token.digest == bindparam("digest"), _IS_UNEXPIRED, User.active)
    .where(User.access_until.is_(None) | (User.access_until > bindparam("now")))
)
_BEARER = _HOLDER.where(Token.kind == TokenKind.API)
_SIGNED_IN = _HOLDER.where(
    Token.kind == TokenKind.BROWSER, User.sign_in_epoch == bindparam("epoch")
)
_HAS_LAPSED = select(User.id).where(
    User.id == bindparam("user"), User.access_until <= bindparam("now")
)


def digest(secret: str) -> str:
    """A fast hash is enough: the secrets are random, not chosen."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    session: Session, now: float, maker: Person, kind: TokenKind, **fields: Any
) -> tuple[Token, str]:
    secret = secrets.token_hex(24)
    makers = sorted(id_ for id_ in {maker.id, *maker.makers} if id_ is not None)
    token = Token(kind=kind, digest=digest(secret), makers=makers, created_at=now, **fields)
    session.add(token)
    session.flush()
    return token, secret


def end_access(session: Session, user: User) -> None:
    """End every way in that a person may hold, in their own name or in another's."""
    user.sign_in_epoch += 1
    session.execute(delete(Token).filter_by(user_id=user.id))
    revoke_made_for_others(session, user)


def revoke_made_for_others(session: Session, user: User) -> None:
    """That includes whatever was made with those tokens and links in turn."""
    session.execute(delete(Token).filter_by(user_id=user.id, kind=TokenKind.INVITATION))
    for token in session.scalars(select(Token).where(Token.user_id != user.id)).all():
        if user.id in token.makers:
            session.delete(token)


def any_has_lapsed(site: Installation, user_ids: Iterable[int]) -> bool:
    """What someone made for others stops with their own access at the provider."""
    now = site.now()
    return any(site.database.fetch_one(_HAS_LAPSED, {"user": id_, "now": now}) for id_ in user_ids)


def create_token(
    site: Installation, actor: Person, user: str, name: str = "", days: int | None = None
) -> tuple[Token, str]:
    """A token that acts as `user`, and its secret. People make their own; a manager, anyone's.

    It expires after `days`, and no later than the token with which it is made.
    """
    name = checked_text(name.strip(), "A token's name", MAX_NAME)
    if days is not None and not 1 <= days <= MAX_TOKEN_DAYS:
        raise InputError(f"A token can expire after 1 to {MAX_TOKEN_DAYS:,} days.")
    ends = [days and site.now() + days * 24 * 3600, actor.token_expires_at]
    fields = {"name": name, "expires_at": min(filter(None, ends), default=None)}
    with site.database.write() as session:
        owner = _owner(session, actor, user)
        if not owner.active:
            raise ConflictError(f"{owner.name} is deactivated.")
        audit_log.record(session, site.now(), actor, Action.TOKEN_MADE, f"for {owner.name}")
        return issue(session, site.now(), actor, TokenKind.API, user_id=owner.id, **fields)


def list_tokens(site: Installation, actor: Person, user: str) -> list[Token]:
    with site.database.read() as session:
        owned = select(Token).filter_by(kind=TokenKind.API, user_id=_owner(session, actor, user).id)
        return list(
            session.scalars(owned.where(_IS_UNEXPIRED).order_by(Token.id), {"now": site.now()})
        )


def revoke_token(site: Installation, actor: Person, token_id: int) -> None:
    with site.database.write() as session:
        token = session.get(Token, token_id) if 0 < token_id <= MAX_ID else None
        if not token or token.kind != TokenKind.API or not _may_handle(actor, token.user_id):
            raise NotFoundError(f"There is no API token with the id {token_id}.")
        owner = session.get_one(User, token.user_id)
        session.delete(token)
        audit_log.record(session, site.now(), actor, Action.TOKEN_REVOKED, f"of {owner.name}")


def person_with_token(site: Installation, secret: str) -> Person | None:
    user = site.database.fetch_one(_BEARER, {"digest": digest(secret), "now": site.now()})
    person = _holder(site, user)
    return replace(person, token_expires_at=user.expires_at) if person else None


def _holder(site: Installation, user: Any) -> Person | None:
    if user is None or any_has_lapsed(site, set(user.makers) - {user.id}):
        return None
    return Person.of(user, user.makers)


def _may_handle(actor: Person, owner_id: int | None) -> bool:
    return actor.is_manager or owner_id == actor.id


def _owner(session: Session, actor: Person, name: str) -> User:
    if name != actor.name:
        require_manager(actor)
    return find_user(session, name)


def begin_sign_in(site: Installation, person: Person) -> str:
    """Returns the secret for the cookie."""
    with site.database.write() as session:
        now = site.now()
        session.execute(delete(Token).where(Token.user_id == person.id, Token.expires_at <= now))
        fields = {"user_id": person.id, "expires_at": now + SIGN_IN_SECONDS}
        return issue(session, now, person, TokenKind.BROWSER, **fields)[1]


def person_signed_in(site: Installation, secret: str, epoch: int) -> Person | None:
    given = {"digest": digest(secret), "now": site.now(), "epoch": epoch}
    person = _holder(site, site.database.fetch_one(_SIGNED_IN, given))
    return person if person and (person.is_joined or passwords_work()) else None


def end_sign_in(site: Installation, secret: str) -> None:
    with site.database.write() as session:
        session.execute(delete(Token).filter_by(digest=digest(secret), kind=TokenKind.BROWSER))
