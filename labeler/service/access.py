"""Who is acting, and which projects they may reach. Every use case starts here."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row, Select, bindparam, exists, select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, ForbiddenError, NotFoundError
from labeler.service.events import Action
from labeler.service.text import name_key
from labeler.store import prepared
from labeler.store.database import named_question
from labeler.store.models import Event, Member, Project, Question, User
from labeler.store.states import Role, Status

MAX_ID = 2**31 - 1

MANAGING = (Role.MANAGER,)
LABELING = (Role.MANAGER, Role.ANNOTATOR)
VIEWING = (Role.MANAGER, Role.VIEWER)
"""The roles that see a project's results, and all its items."""

# Statements that every answer runs are built once: building one costs more than running it.
_LOCKED_BY_ID = (
    select(Project)
    .where(Project.id == bindparam("project"))
    .with_for_update(key_share=True)
    .execution_options(populate_existing=True)
)
IS_MEMBER = exists().where(
    Member.project_id == Project.id,
    Member.user_id == bindparam("user"),
    Member.role != Role.VIEWER.value,
)
"""One who may label, which a viewer may not."""
_ROLE = select(Member.role).where(
    Member.project_id == bindparam("project"), Member.user_id == bindparam("user")
)


@dataclass(frozen=True)
class Person:
    id: int | None
    name: str
    role: str
    sign_in_epoch: int = 0
    has_password: bool = False
    makers: Sequence[int] = field(default=(), compare=False)
    """Who made the token or the link by which they came in. It may be one of those acting."""
    is_joined: bool = False
    """To the provider of single sign-on, which is then their only way in."""
    token_expires_at: float | None = field(default=None, compare=False)
    """Of the API token by which they came in."""

    @classmethod
    def of(cls, user: User | Row[Any], makers: Sequence[int] = ()) -> "Person":
        return cls(
            user.id,
            user.name,
            user.role,
            user.sign_in_epoch,
            has_password=bool(user.password_hash),
            makers=tuple(makers),
            is_joined=user.access_until is not None,
        )

    @property
    def is_manager(self) -> bool:
        """Of the whole site. For one project, ask `role_in`."""
        return self.role == Role.MANAGER

    @property
    def account_id(self) -> int:
        if self.id is None:
            raise ForbiddenError("Only a person with an account can do this.")
        return self.id


OPERATOR = Person(None, "command line", Role.MANAGER)
"""Whoever can run commands against the database."""

AUTOMATIC = Person(None, "labeler", Role.MANAGER)
"""The service itself, acting on a manager's standing instruction."""


def require_manager(actor: Person) -> None:
    if not actor.is_manager:
        raise _refusal(MANAGING)


def role_in(session: Session, actor: Person, project: Project) -> str | None:
    """None for someone who is no member."""
    if actor.is_manager:
        return Role.MANAGER
    found = prepared.rows(session.connection(), _ROLE, {"project": project.id, "user": actor.id})
    return str(found[0].role) if found else None


def memberships(actor: Person, roles: Collection[str]) -> Select[int]:
    """The ids of the projects in which the actor is a member with one of these roles."""
    return select(Member.project_id).where(Member.user_id == actor.id, Member.role.in_(roles))


def require_role_somewhere(session: Session, actor: Person, roles: Collection[str]) -> None:
    if actor.role not in roles and session.scalar(memberships(actor, roles).limit(1)) is None:
        raise _refusal(roles)


def _refusal(roles: Collection[str]) -> ForbiddenError:
    return ForbiddenError(f"Only a {' or '.join(roles)} can do this.")


def find_project(
    session: Session,
    actor: Person,
    name: str,
    roles: Collection[str] = tuple(Role),
    *,
    lock: bool = False,
) -> Project:
    """A project of the actor's. One that never was theirs looks like one that does not exist."""
    wanted = select(Project).filter_by(key=name_key(name))
    project = session.scalar(wanted.with_for_update(key_share=True) if lock else wanted)
    if project is None or project.status == Status.DELETING:
        raise no_project(name)
    if (role := role_in(session, actor, project)) is None:
        raise no_longer_member() if _was_member(session, actor, project) else no_project(name)
    if role not in roles:
        raise _refusal(roles)
    return project.about(named_question(session))


def _was_member(session: Session, actor: Person, project: Project) -> bool:
    """The audit trail names whoever was removed, and an account's name never changes."""
    removal = {"project_id": project.id, "action": Action.MEMBER_REMOVED, "detail": actor.name}
    return session.scalar(select(Event.id).filter_by(**removal).limit(1)) is not None


def no_longer_member() -> NotFoundError:
    return NotFoundError(
        "You are no longer a member of this project. Your answers are kept, and a manager can add "
        "you again."
    )


def no_project(name: str) -> NotFoundError:
    return NotFoundError(f"There is no project named {name!r}.")


def managed_project(session: Session, actor: Person, name: str, *, lock: bool = False) -> Project:
    return find_project(session, actor, name, MANAGING, lock=lock)


def viewable_project(session: Session, actor: Person, name: str) -> Project:
    """For a manager or a viewer: a project whose pool is in place."""
    return require_loaded(find_project(session, actor, name, VIEWING))


def loaded_project(session: Session, actor: Person, name: str, *, lock: bool = False) -> Project:
    """For a manager: a project whose pool is in place."""
    return require_loaded(managed_project(session, actor, name, lock=lock))


def editable_project(session: Session, actor: Person, name: str, *, lock: bool = True) -> Project:
    """For a manager: a project whose items and labels may change."""
    return require_editable(loaded_project(session, actor, name, lock=lock))


def lock_project(session: Session, project_id: int) -> Project:
    """Wait for the project's lock, which every change to it holds until it commits."""
    return _undeleted(session, session.scalar(_LOCKED_BY_ID, {"project": project_id}))


def project_by_id(session: Session, project_id: int) -> Project:
    return _undeleted(session, session.get(Project, project_id))


def _undeleted(session: Session, project: Project | None) -> Project:
    if project is None or project.status == Status.DELETING:
        raise NotFoundError("The project has been deleted.")
    return project.about(named_question(session))


def require_loaded(project: Project) -> Project:
    if project.status == Status.IMPORTING:
        raise ConflictError(f"The pool of {project.name!r} is still being imported.", "preparing")
    if project.status == Status.FAILED:
        raise ConflictError(f"The pool of {project.name!r} could not be imported.", "import_failed")
    return project


def require_question(project: Project) -> Question:
    """The one that is named, or the only one."""
    return project.question


def require_editable(project: Project) -> Project:
    if project.status == Status.ARCHIVED:
        raise ConflictError(
            f"{project.name!r} is archived. A manager can bring it back.", "archived"
        )
    return project


def find_user(session: Session, name: str) -> User:
    user = session.scalar(select(User).filter_by(key=name_key(name)))
    if user is None:
        raise NotFoundError(f"There is no user named {name!r}.")
    return user
