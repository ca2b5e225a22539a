"""Who annotates which project. Managers need no membership."""

from sqlalchemy import select

from labeler.service import audit_log
from labeler.service.access import Person, find_user, managed_project
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.store.models import Member, User


def list_members(site: Installation, actor: Person, name: str) -> list[User]:
    with site.database.read() as session:
        project = managed_project(session, actor, name)
        members = select(User).join(Member).where(Member.project_id == project.id)
        return list(session.scalars(members.order_by(User.key)))


def add_member(site: Installation, actor: Person, name: str, user_name: str) -> None:
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        user = find_user(session, user_name)
        if session.get(Member, (project.id, user.id)) is None:
            session.add(Member(project_id=project.id, user_id=user.id))
            audit_log.record(session, site.now(), actor, Action.MEMBER_ADDED, user.name, project)


def remove_member(site: Installation, actor: Person, name: str, user_name: str) -> None:
    """Their answers stay; an item that they hold goes to someone else."""
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        user = find_user(session, user_name)
        if member := session.get(Member, (project.id, user.id)):
            session.delete(member)
            leases.release(session, project, site.now(), user.id)
            audit_log.record(session, site.now(), actor, Action.MEMBER_REMOVED, user.name, project)
