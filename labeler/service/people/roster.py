"""Who is in the team, and in which projects."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import select

from labeler.service.access import Person, find_user, require_manager
from labeler.service.installation import Installation
from labeler.store.models import Member, Project, User
from labeler.store.states import Status

_MEMBERSHIPS = (
    select(Member.user_id, Project.name, Member.role)
    .join(Project)
    .where(Project.status != Status.DELETING)
    .order_by(Project.key)
)


@dataclass(frozen=True)
class Colleague:
    user: User
    projects: dict[str, str]
    """Their role in each, by its name."""


def colleagues(site: Installation, actor: Person) -> list[Colleague]:
    """By name, with simulated and then deactivated accounts last."""
    require_manager(actor)
    with site.database.read() as session:
        joined: defaultdict[int, dict[str, str]] = defaultdict(dict)
        for user_id, project, role in session.execute(_MEMBERSHIPS):
            joined[user_id][project] = role
        users = session.scalars(select(User).order_by(User.active.desc(), User.simulated, User.key))
        return [Colleague(user, joined[user.id]) for user in users]


def colleague(site: Installation, actor: Person, name: str) -> Colleague:
    require_manager(actor)
    with site.database.read() as session:
        user = find_user(session, name)
        own = session.execute(_MEMBERSHIPS.where(Member.user_id == user.id))
        return Colleague(user, {project: role for _, project, role in own})
