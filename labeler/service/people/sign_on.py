"""Accounts that are joined to the operator's provider, which knows each by issuer and subject.

Such an account has access only until a time that each confirmation by the provider moves on. The
worker asks for those with the refresh token. If the provider or the worker is away, access runs
out, and comes back with the next confirmation.
"""

import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, ForbiddenError, NotFoundError
from labeler.service import audit_log
from labeler.service.access import AUTOMATIC, Person
from labeler.service.events import Action
from labeler.service.installation import Installation, OtherKeyError
from labeler.service.labeling import leases
from labeler.service.people import accounts, provider
from labeler.service.people.sign_on_settings import (
    SignOnSettings,
    required_settings,
    sign_on_settings,
)
from labeler.service.people.tokens import digest, issue
from labeler.service.text import MAX_NAME, name_key
from labeler.store.models import Identity, Token, User
from labeler.store.states import Role, TokenKind

logger = logging.getLogger(__name__)

NEWCOMER_SECONDS = 600
RETRY_SECONDS = 120
"""Longer than a check may take, so that no two workers use one refresh token."""
_CHECKS_PER_PERIOD = 4


@dataclass(frozen=True)
class Confirmation:
    """The provider's word on a person who may enter."""

    at: float
    email: str
    role: str | None
    """None if roles are given in labeler."""
    claims: dict[str, Any]
    encrypted_refresh_token: str | None


def arrive(site: Installation, begun: Mapping[str, str], reply: Mapping[str, str]) -> Person | str:
    """Whom the provider has sent back. For a newcomer, a secret with which to get an account."""
    settings, at = required_settings(), site.now()
    tokens, claims = provider.redeem(settings, begun, reply)
    try:
        confirmed = _confirmation(site, settings, at, tokens, claims)
    except ForbiddenError as refusal:
        with site.database.write() as session:
            if known := _locked(session, claims):
                _end_access(session, site.now(), *known, str(refusal))
        raise
    if confirmed.encrypted_refresh_token is None:
        logger.warning("the provider gave no refresh token, so this sign-in cannot be renewed")
    with site.database.write() as session:
        if (known := _locked(session, claims)) is None:
            session.execute(delete(Token).where(Token.expires_at <= at))
            fields = {"grants": asdict(confirmed), "expires_at": at + NEWCOMER_SECONDS}
            return issue(session, at, AUTOMATIC, TokenKind.NEWCOMER, **fields)[1]
        if not known[0].active:
            raise ForbiddenError("Your account is deactivated. A manager can reactivate it.")
        _apply(session, settings, *known, confirmed)
        return Person.of(known[0])


def newcomer(site: Installation, secret: str) -> Confirmation:
    with site.database.read() as session:
        return Confirmation(**_newcomer(session, site, secret).grants)


def has_accounts_to_join(site: Installation) -> bool:
    own = select(User.id).where(User.active, ~User.simulated, User.access_until.is_(None))
    with site.database.read() as session:
        return session.scalar(own.limit(1)) is not None


def create_account(site: Installation, secret: str) -> Person:
    """It is named by the e-mail address. An account that has that name already is another's."""
    with site.database.write() as session:
        confirmed = _take_newcomer(session, site, secret)
        name, role = _free_name(session, confirmed.email), confirmed.role or Role.ANNOTATOR
        user = accounts.new_user(session, site.now(), name, role)
        person = _attach(session, user, confirmed)
        audit_log.record(session, site.now(), person, Action.USER_JOINED, f"as {role}")
        return person


def join_account(site: Installation, secret: str, owner: Person) -> Person:
    """`owner` has just proved that the account is theirs. Its password, links and sign-ins end."""
    with site.database.write() as session:
        confirmed = _take_newcomer(session, site, secret)
        user = session.get_one(User, owner.account_id, with_for_update={"key_share": True})
        if user.access_until is not None or user.sign_in_epoch != owner.sign_in_epoch:
            raise ConflictError(f"The account {user.name} cannot be joined any more.")
        user.password_hash = None
        user.sign_in_epoch += 1
        session.execute(delete(Token).filter_by(user_id=user.id, kind=TokenKind.SIGN_IN))
        audit_log.record(session, site.now(), owner, Action.SIGN_ON_JOINED, confirmed.email)
        return _attach(session, user, confirmed)


def shorten_access(site: Installation) -> None:
    """At a start. What was granted under a longer setting lasts no longer than today's allows."""
    if (settings := sign_on_settings()) is None:
        return
    until = site.now() + settings.access_seconds
    check_by = site.now() + settings.access_seconds / _CHECKS_PER_PERIOD
    with site.database.write() as session:
        longer = update(User).where(User.access_until > until).values(access_until=until)
        own = Identity.user_id.in_(session.scalars(longer.returning(User.id)).all())
        late = update(Identity).where(own, Identity.check_at > check_by)
        session.execute(late.values(check_at=check_by))


def due_checks(site: Installation) -> list[int]:
    """The ids of the users about whom the provider should be asked again."""
    if (settings := sign_on_settings()) is None:
        return []
    due = select(Identity.user_id).join(User).where(User.active, Identity.check_at <= site.now())
    with site.database.read() as session:
        return list(session.scalars(due.where(Identity.issuer == settings.issuer)))


def check(site: Installation, user_id: int) -> None:
    """Ask the provider whether a person may still enter, and in which role."""
    settings, at = required_settings(), site.now()
    due = select(Identity).where(Identity.user_id == user_id, Identity.check_at <= at)
    with site.database.write(durable=False) as session:
        if (claimed := session.scalar(due.with_for_update(skip_locked=True))) is None:
            return
        # Some providers refuse in no standard way, so one that keeps failing is asked ever less.
        lapsed = at - (session.get_one(User, user_id).access_until or at)
        claimed.check_at = at + max(RETRY_SECONDS, lapsed / 10)
    try:
        outcome: Confirmation | str = _ask_again(site, settings, at, claimed)
    except ForbiddenError as refusal:
        outcome = str(refusal)
    except (provider.ProviderError, OtherKeyError) as error:
        logger.warning("a sign-in was not renewed: %s", error, extra={"user_id": user_id})
        return
    with site.database.write() as session:
        if known := _unless_signed_in_since(session, claimed):
            if isinstance(outcome, str):
                _end_access(session, site.now(), *known, outcome)
            else:
                _apply(session, settings, *known, outcome)


def _ask_again(
    site: Installation, settings: SignOnSettings, at: float, claimed: Identity
) -> Confirmation:
    tokens = provider.refresh(settings, site.decrypt(str(claimed.encrypted_refresh_token)))
    # The old token may be used up, so the new one is stored before anything else can fail.
    if renewed := tokens.pop("refresh_token", None):
        with site.database.write() as session:
            if known := _unless_signed_in_since(session, claimed):
                known[1].encrypted_refresh_token = site.encrypt(renewed)
    claims = provider.refreshed_claims(settings, tokens, claimed.claims)
    # A later ID token may leave the nonce out.
    return _confirmation(site, settings, at, tokens, claimed.claims | claims)


def _confirmation(
    site: Installation,
    settings: SignOnSettings,
    at: float,
    tokens: provider.Claims,
    claims: provider.Claims,
) -> Confirmation:
    details = provider.user_details(settings, tokens, claims)
    email, groups = provider.email_and_groups(settings, claims, details)
    encrypted = site.encrypt(tokens["refresh_token"]) if tokens.get("refresh_token") else None
    role = settings.role_for(email, groups)
    return Confirmation(at, email, role, provider.identifying(settings, claims, details), encrypted)


def _apply(
    session: Session,
    settings: SignOnSettings,
    user: User,
    identity: Identity,
    confirmed: Confirmation,
) -> None:
    user.access_until = confirmed.at + settings.access_seconds
    identity.email = confirmed.email
    # Some providers give a refresh token only the first time.
    if confirmed.encrypted_refresh_token:
        identity.encrypted_refresh_token = confirmed.encrypted_refresh_token
        identity.claims = confirmed.claims
    if identity.encrypted_refresh_token:
        identity.check_at = confirmed.at + settings.access_seconds / _CHECKS_PER_PERIOD
    if confirmed.role not in (None, user.role):
        accounts.change_role(session, AUTOMATIC, user, str(confirmed.role), confirmed.at)


def _end_access(session: Session, now: float, user: User, identity: Identity, why: str) -> None:
    """API tokens are kept, and work again if the person signs in again.

    A provider says the same of a session that has timed out as of someone who has left.
    """
    if identity.encrypted_refresh_token or (user.access_until or 0) > now:
        audit_log.record(session, now, AUTOMATIC, Action.ACCESS_ENDED, f"of {user.name}: {why}")
    # Not `now`, or a machine whose clock is behind would let them in for longer.
    user.access_until = 0
    user.sign_in_epoch += 1
    identity.encrypted_refresh_token = identity.check_at = None
    leases.release_everywhere(session, user.id, now)


def _locked(session: Session, claims: provider.Claims) -> tuple[User, Identity] | None:
    own = select(User, Identity).join(Identity)
    own = own.where(Identity.issuer == claims["iss"], Identity.subject == claims["sub"])
    found = session.execute(own.with_for_update(key_share=True)).first()
    return (found[0], found[1]) if found else None


def _unless_signed_in_since(session: Session, claimed: Identity) -> tuple[User, Identity] | None:
    """A sign-in during a check is the newer word, and moves `check_at`."""
    known = _locked(session, claimed.claims)
    return known if known and known[1].check_at == claimed.check_at else None


def _attach(session: Session, user: User, confirmed: Confirmation) -> Person:
    claims = confirmed.claims
    identity = Identity(
        user_id=user.id,
        issuer=claims["iss"],
        subject=claims["sub"],
        email=confirmed.email,
        claims=claims,
    )
    session.add(identity)
    try:
        session.flush()
    except IntegrityError:
        raise ConflictError(f"{confirmed.email} has an account by now. Sign in again.") from None
    _apply(session, required_settings(), user, identity, confirmed)
    return Person.of(user)


def _newcomer(session: Session, site: Installation, secret: str, lock: bool = False) -> Token:
    wanted = select(Token).filter_by(digest=digest(secret), kind=TokenKind.NEWCOMER)
    wanted = wanted.where(Token.expires_at > site.now())
    if (token := session.scalar(wanted.with_for_update() if lock else wanted)) is None:
        raise NotFoundError("This sign-in has run out. Begin it again.")
    return token


def _take_newcomer(session: Session, site: Installation, secret: str) -> Confirmation:
    session.delete(token := _newcomer(session, site, secret, lock=True))
    return Confirmation(**token.grants)


def _free_name(session: Session, email: str) -> str:
    stem = re.sub(r"[/\\]", "-", email)[: MAX_NAME - len(" (999)")]
    names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(
        name for name in names if not session.scalar(select(User.id).filter_by(key=name_key(name)))
    )
