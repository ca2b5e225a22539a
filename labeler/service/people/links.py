"""Links that work once: first set-up, sign-in, password reset and invitation."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import audit_log
from labeler.service.access import (
    AUTOMATIC,
    MANAGING,
    MAX_ID,
    Person,
    find_user,
    managed_project,
    memberships,
    require_manager,
    require_role_somewhere,
)
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.people.accounts import (
    has_manager,
    hashed_password,
    new_user,
    require_own_role,
)
from labeler.service.people.members import checked_role, usual_role
from labeler.service.people.sign_on_settings import provider_decides_roles, require_passwords
from labeler.service.people.tokens import (
    any_has_lapsed,
    digest,
    end_access,
    issue,
    revoke_made_for_others,
)
from labeler.store.models import Identity, Member, Project, Token, User
from labeler.store.states import Role, Status, TokenKind

LINK_SECONDS = 7 * 24 * 3600
REPEAT_SECONDS = 60
"""For this long, the browser that used a link may send it again, as a double click does."""
RESET = "password reset"
"""The name of a sign-in link after which its owner is asked to choose a new password."""
_JOINING = (TokenKind.SETUP, TokenKind.INVITATION)


def setup_link(site: Installation) -> str | None:
    """The secret of a link that creates the first manager, unless that needs none."""
    with site.database.write() as session:
        if has_manager(session) or provider_decides_roles():
            return None
        return _issue_link(session, site, AUTOMATIC, TokenKind.SETUP, grants={"role": Role.MANAGER})


def sign_in_link(site: Installation, actor: Person, name: str, *, reset: bool = False) -> str:
    """With `reset`, the old password stops working, and so does every other way in of theirs.

    That includes single sign-on, until they join the account again.
    """
    require_manager(actor)
    with site.database.write() as session:
        user = find_user(session, name)
        if not user.active:
            raise ConflictError(f"{user.name} is deactivated.")
        if reset:
            user.password_hash = user.access_until = None
            session.execute(delete(Identity).filter_by(user_id=user.id))
            end_access(session, user)
        elif user.access_until is not None:
            raise ConflictError(f"{user.name} uses single sign-on. Only a reset gives them a link.")
        action = Action.PASSWORD_RESET if reset else Action.LINK_MADE
        audit_log.record(session, site.now(), actor, action, f"for {user.name}")
        fields = {"user_id": user.id, "name": RESET if reset else ""}
        return _issue_link(session, site, actor, TokenKind.SIGN_IN, **fields)


def invite(
    site: Installation,
    actor: Person,
    role: str,
    projects: Sequence[str] = (),
    manages_projects: bool = False,
) -> str:
    """`role` is the account's. With `manages_projects`, they manage the projects that they join."""
    if role == Role.MANAGER:
        require_manager(actor)
    with site.database.write() as session:
        require_role_somewhere(session, actor, MANAGING)
        if not projects and (manages_projects or not actor.is_manager):
            raise InputError("Name the project that the invitation is to.")
        found = (managed_project(session, actor, name, lock=True) for name in sorted(projects))
        joined = {project.id: project.name for project in found}
        grants = {"role": checked_role(role), "projects": list(joined), "manages": manages_projects}
        as_what = "manager of" if manages_projects and role != Role.MANAGER else f"{role} in"
        about = f"{as_what} {', '.join(joined.values())}" if joined else role
        _record(session, site, actor, Action.INVITATION_MADE, grants, _projects(session, grants))
        # It belongs to its maker, so that deactivating them withdraws it.
        fields = {"grants": grants, "name": about, "user_id": actor.id}
        return _issue_link(session, site, actor, TokenKind.INVITATION, **fields)


def list_invitations(site: Installation, actor: Person) -> list[Token]:
    with site.database.read() as session:
        require_role_somewhere(session, actor, MANAGING)
        unused = select(Token).where(
            Token.kind == TokenKind.INVITATION, Token.expires_at > site.now()
        )
        found = session.scalars(unused.order_by(Token.id)).all()
        return [token for token in found if _could_have_made(session, actor, token)]


def revoke_invitation(site: Installation, actor: Person, token_id: int) -> None:
    with site.database.write() as session:
        require_role_somewhere(session, actor, MANAGING)
        token = session.get(Token, token_id) if 0 < token_id <= MAX_ID else None
        if not (
            token and token.kind == TokenKind.INVITATION and _could_have_made(session, actor, token)
        ):
            raise NotFoundError(f"There is no invitation with the id {token_id}.")
        session.delete(token)
        projects = _projects(session, token.grants)
        _record(session, site, actor, Action.INVITATION_WITHDRAWN, token.grants, projects)


def _could_have_made(session: Session, actor: Person, invitation: Token) -> bool:
    if actor.is_manager:
        return True
    managed = set(session.scalars(memberships(actor, MANAGING)))
    joined = set(invitation.grants.get("projects", ()))
    return invitation.grants["role"] != Role.MANAGER and bool(joined) and joined <= managed


def inspect_link(site: Installation, secret: str) -> Token:
    """What a link is for, without using it up: chat programs fetch the links that they show."""
    with site.database.read() as session:
        return _live_link(session, site, secret, (TokenKind.SIGN_IN, *_JOINING))


def sign_in(site: Installation, secret: str, browser: str = "") -> Person:
    """`browser` is a secret of the sender's own, by which `repeated` will know it."""
    require_passwords()
    with site.database.write() as session:
        token = _use(session, site, secret, (TokenKind.SIGN_IN,))
        person = Person.of(session.get_one(User, token.user_id), token.makers)
        return _remember(session, site, secret, browser, person)


def holder(site: Installation, secret: str) -> Person:
    """Whose sign-in link it is, without using it up."""
    with site.database.read() as session:
        token = _live_link(session, site, secret, (TokenKind.SIGN_IN,))
        return Person.of(session.get_one(User, token.user_id), token.makers)


def join(site: Installation, secret: str, name: str, password: str, browser: str = "") -> Person:
    """Create an account from a set-up link or an invitation. A refusal leaves the link usable."""
    inspect_link(site, secret)
    hashed = hashed_password(password)
    with site.database.write() as session:
        grants = _use(session, site, secret, _JOINING).grants
        user = new_user(session, site.now(), name, grants["role"])
        user.password_hash = hashed
        person, joined = Person.of(user), _enrol(session, user, grants)
        _record(session, site, person, Action.USER_JOINED, grants, joined)
        return _remember(session, site, secret, browser, person)


def accept(site: Installation, secret: str, person: Person, browser: str = "") -> bool:
    """Give an invitation's role and projects to someone with an account. Nobody loses a role.

    If they have it all already, this returns False and the link is left for someone else.
    """
    with site.database.write() as session:
        token = _live_link(session, site, secret, _JOINING, lock=True)
        user = session.get_one(User, person.account_id)
        is_promoted = token.grants["role"] == Role.MANAGER
        if user.role == Role.MANAGER:
            return False
        if not ((joined := _enrol(session, user, token.grants)) or is_promoted):
            return False
        session.delete(token)
        if is_promoted:
            require_own_role(user)
            user.role = Role.MANAGER
            revoke_made_for_others(session, user)
        _record(session, site, person, Action.USER_JOINED, token.grants, joined)
        _remember(session, site, secret, browser, person)
        return True


def repeated(site: Installation, secret: str, browser: str) -> Person | None:
    """Whom the link let in a moment ago, if that was from this same browser."""
    try:
        return holder(site, f"{secret}/{browser}")
    except NotFoundError:
        return None


def _remember(
    session: Session, site: Installation, secret: str, browser: str, person: Person
) -> Person:
    """As a sign-in link, so that it ends with every other. No address can hold its slash."""
    if browser:
        now = site.now()
        session.add(
            Token(
                kind=TokenKind.SIGN_IN,
                digest=digest(f"{secret}/{browser}"),
                user_id=person.id,
                makers=list(person.makers),
                created_at=now,
                expires_at=now + REPEAT_SECONDS,
            )
        )
    return person


def _enrol(session: Session, user: User, grants: Mapping[str, Any]) -> list[Project]:
    """Give the user an invitation's role in its projects. Returns those in which that was new."""
    role, joined = Role.MANAGER if grants.get("manages") else usual_role(grants["role"]), []
    for project in _projects(session, grants):
        member = session.get(Member, (project.id, user.id))
        if member is None or (role == Role.MANAGER and member.role != role):
            session.merge(Member(project_id=project.id, user_id=user.id, role=role))
            joined.append(project)
    return joined


def _projects(session: Session, grants: Mapping[str, Any]) -> Sequence[Project]:
    invited = Project.id.in_(grants.get("projects", [])) & (Project.status != Status.DELETING)
    return session.scalars(select(Project).where(invited).order_by(Project.id)).all()


def _record(
    session: Session,
    site: Installation,
    actor: Person,
    action: Action,
    grants: Mapping[str, Any],
    projects: Sequence[Project],
) -> None:
    """Once in each project's trail, which must name no other project; with none, in the site's."""
    role = grants["role"]
    if grants.get("manages") and role != Role.MANAGER:
        role = "manager of the project"
    trails: Sequence[Project | None] = [*projects] or [None]
    for project in trails:
        audit_log.record(session, site.now(), actor, action, f"as {role}", project)


def _issue_link(
    session: Session, site: Installation, maker: Person, kind: TokenKind, **fields: object
) -> str:
    now = site.now()
    session.execute(delete(Token).where(Token.expires_at <= now))
    return issue(session, now, maker, kind, expires_at=now + LINK_SECONDS, **fields)[1]


def _live_link(
    session: Session, site: Installation, secret: str, kinds: Sequence[str], lock: bool = False
) -> Token:
    wanted = select(Token).where(
        Token.digest == digest(secret), Token.kind.in_(kinds), Token.expires_at > site.now()
    )
    token = session.scalar(wanted.with_for_update() if lock else wanted)
    is_needless = token and token.kind == TokenKind.SETUP and has_manager(session)
    if token is None or is_needless or any_has_lapsed(site, token.makers):
        raise NotFoundError("This link has been used or has expired. Ask a manager for a new one.")
    return token


def _use(session: Session, site: Installation, secret: str, kinds: Sequence[str]) -> Token:
    token = _live_link(session, site, secret, kinds, lock=True)
    session.delete(token)
    return token
