"""Asking: handing one person a lease on one item."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from labeler.estimation.loop import Loop
from labeler.service.access import IS_MEMBER, Person, find_project, lock_project, no_project
from labeler.service.estimates.verdict import act_on
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, as_seen_by, item_at
from labeler.service.labeling import leases
from labeler.service.labeling.next_item import GOLD_PHASE, choose
from labeler.service.labels.ledger import Ledger
from labeler.service.project_view import view
from labeler.service.text import name_key
from labeler.store.models import Project
from labeler.store.states import Status

_PROJECT_STATE = select(
    *(Project.id, Project.status, Project.log_length, Project.pool_version),
    *(Project.strategy, Project.seed, Project.fit, IS_MEMBER.label("is_member")),
).where(Project.key == bindparam("key"))


class Idle(StrEnum):
    """Why there is nothing to ask."""

    FINISHED = "finished"
    """The budget is spent, or every item has a label."""
    WAITING = "waiting"
    """What is left is with other people, or needs them."""
    PAUSED = "paused"
    PREPARING = "preparing"
    """The pool is not imported yet."""
    SET_ASIDE = "set-aside"
    """A manager has set this person's answers aside, so more would spend budget for nothing."""


@dataclass(frozen=True)
class Question:
    id: int
    phase: str
    item: ItemView
    expires_at: float


@dataclass(frozen=True)
class Turn:
    """What a person has in front of them: a question or, with none, the reason."""

    project: Project
    question: Question | None
    idle: Idle | None
    answered: int
    """How many answers this person has given in the project."""


def ask(site: Installation, actor: Person, name: str) -> Turn:
    """The actor's open query, with its lease renewed, or a new one."""
    user = actor.account_id
    state = site.database.glance(_PROJECT_STATE, {"key": name_key(name), "user": user})
    if state is None or not (state.is_member or actor.is_manager):
        raise no_project(name)
    if state.status in (Status.IMPORTING, Status.FAILED, Status.DELETING):
        with site.database.read() as session:
            return Turn(find_project(session, actor, name), None, Idle.PREPARING, 0)
    with site.caches.hold(state.id) as cache:
        if state.status != Status.ACTIVE or not cache.is_close_to(state):
            # Slow catching up happens before the lock, which on SQLite covers every project.
            with view(site, state.id) as seen:
                if seen.project.status != Status.ACTIVE:
                    return Turn(seen.project, None, Idle.PAUSED, seen.ledger.answer_counts[user])
                cache.loop(seen.session, seen.project).propose()
        with site.database.write() as session:
            project, now = lock_project(session, state.id), site.now()
            ledger = cache.ledger(session, project)
            answered = ledger.answer_counts[user]
            if project.status != Status.ACTIVE:
                return Turn(project, None, Idle.PAUSED, answered)
            if user in ledger.set_aside:
                return Turn(project, None, Idle.SET_ASIDE, answered)
            held = leases.sweep(session, project, now)
            if own := next((lease for lease in held if lease.user_id == user), None):
                own = leases.renew(session, project, own, now)
            else:
                loop = cache.loop(session, project)
                if project.pause_when_stable:
                    # Here and not only in the worker, so that no answer is bought past the finish.
                    act_on(session, project, loop.guarantee(), now)
                    if project.status != Status.ACTIVE:
                        return Turn(project, None, Idle.PAUSED, answered)
                holders = {lease.row: lease.user_id for lease in held}
                choice = choose(project, ledger, loop, holders, user, now)
                if choice is None:
                    idle = _why_idle(project, ledger, loop, bool(held))
                    return Turn(project, None, idle, answered)
                own = leases.grant(session, project, user, choice, now)
            return Turn(project, _question(session, actor, project, own), None, answered)


def _question(session: Session, actor: Person, project: Project, query: leases.Lease) -> Question:
    # Knowing that a question is gold, or that an answer is doubted, would bias the answer.
    phase = "random" if query.phase in ("random", GOLD_PHASE) else "bisection"
    (item,) = as_seen_by(session, actor, project, [item_at(session, project, query.row)])
    return Question(query.id, phase, item, query.expires_at)


def _why_idle(project: Project, ledger: Ledger, loop: Loop, others_hold_items: bool) -> Idle:
    tally = ledger.tally
    left = project.budget - project.spent
    if left <= 0:
        return Idle.FINISHED
    if others_hold_items or tally.unsettled:
        return Idle.WAITING
    # Anything that the strategy would still ask is an item that this person skipped.
    if left >= tally.required and loop.propose(set(tally.tied)):
        return Idle.WAITING
    return Idle.FINISHED
