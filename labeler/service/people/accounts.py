"""People: their accounts, roles and passwords."""

from functools import cache

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from labeler.errors import ConflictError, ForbiddenError, InputError
from labeler.service import audit_log
from labeler.service.access import Person, find_user, require_manager
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.service.people.members import checked_role, follow_account
from labeler.service.people.sign_on_settings import provider_decides_roles, require_passwords
from labeler.service.people.tokens import end_access, revoke_made_for_others
from labeler.service.text import checked_address_name, checked_text, name_key, storable
from labeler.store.models import Token, User
from labeler.store.states import Role, TokenKind

MIN_PASSWORD = 8
MAX_PASSWORD = 200


def add_user(site: Installation, actor: Person, name: str, role: str) -> Person:
    """An account with no password: its owner sets one after following a sign-in link."""
    require_manager(actor)
    with site.database.write() as session:
        user = new_user(session, site.now(), name, role)
        audit_log.record(session, site.now(), actor, Action.USER_ADDED, f"{user.name} ({role})")
        return Person.of(user)


def new_user(session: Session, now: float, name: str, role: str, simulated: bool = False) -> User:
    name = checked_address_name(name, "A user name")
    user = User(
        name=name, key=name_key(name), role=checked_role(role), simulated=simulated, created_at=now
    )
    session.add(user)
    try:
        session.flush()
    except IntegrityError:
        raise ConflictError(f"There is already a user named {name!r}.", "name_taken") from None
    return user


def list_users(site: Installation, actor: Person) -> list[User]:
    require_manager(actor)
    with site.database.read() as session:
        return list(session.scalars(select(User).order_by(User.key)))


def has_manager(session: Session) -> bool:
    managers = select(User.id).where(User.role == Role.MANAGER, User.active)
    return session.scalar(managers.limit(1)) is not None


def check_password(site: Installation, name: str, password: str) -> Person | None:
    with site.database.read() as session:
        user = session.scalar(select(User).filter_by(key=name_key(name), active=True))
    stored = user.password_hash if user else None
    if len(password) > MAX_PASSWORD or not storable(password):
        return None
    # An unknown name costs as much time as a known one, so the time gives no names away.
    matches = check_password_hash(stored or _decoy_hash(), password)
    return Person.of(user) if user and stored and matches else None


def set_password(site: Installation, actor: Person, new: str, current: str = "") -> Person:
    """Change the actor's own password. Sign-ins from before then end; renew this one."""
    if actor.is_joined:
        raise ConflictError("Your account uses single sign-on, so it has no password.")
    if actor.has_password and check_password(site, actor.name, current) is None:
        raise ForbiddenError("The current password is not right.")
    hashed = hashed_password(new)
    with site.database.write() as session:
        user = session.get_one(User, actor.account_id)
        user.password_hash = hashed
        user.sign_in_epoch += 1
        session.execute(delete(Token).filter_by(user_id=user.id, kind=TokenKind.SIGN_IN))
        audit_log.record(session, site.now(), actor, Action.PASSWORD_CHANGED)
        return Person.of(user)


def hashed_password(password: str) -> str:
    require_passwords()
    if len(checked_text(password, "A password", MAX_PASSWORD)) < MIN_PASSWORD:
        raise InputError(f"A password needs at least {MIN_PASSWORD} characters.")
    return generate_password_hash(password)


def update_user(
    site: Installation,
    actor: Person,
    name: str,
    *,
    role: str | None = None,
    active: bool | None = None,
) -> User:
    """Deactivating someone ends every way in that they have or made. Their answers stay."""
    require_manager(actor)
    with site.database.write() as session:
        # Two managers must not remove each other at the same moment.
        session.execute(
            select(User.id).filter_by(role=Role.MANAGER).with_for_update(key_share=True)
        )
        user, now = find_user(session, name), site.now()
        was_manager = user.active and user.role == Role.MANAGER
        if role is not None and role != user.role:
            require_own_role(user)
            change_role(session, actor, user, role, now)
        if active is not None and active != user.active:
            user.active = active
            end_access(session, user)
            leases.release_everywhere(session, user.id, now)
            action = Action.USER_REACTIVATED if active else Action.USER_DEACTIVATED
            audit_log.record(session, now, actor, action, user.name)
        if was_manager and not has_manager(session):
            raise ConflictError(f"{user.name} is the only manager. Make someone else one first.")
        return user


def require_own_role(user: User) -> None:
    """A change would last only until the provider is next asked."""
    if user.access_until is not None and provider_decides_roles():
        raise ConflictError(f"The role of {user.name} comes from their groups at the provider.")


def change_role(session: Session, actor: Person, user: User, role: str, now: float) -> None:
    user.role = checked_role(role)
    follow_account(session, actor, user, now)
    revoke_made_for_others(session, user)
    audit_log.record(session, now, actor, Action.ROLE_CHANGED, f"{user.name} is now {role}")


@cache
def _decoy_hash() -> str:
    return generate_password_hash("")
