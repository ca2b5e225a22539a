"""Noticing that a project is done, out of budget or stuck, which no one transaction need cause.

A team can be stuck after a skip, a change of members or the end of a lease. The state lasts, and is
reported together with the note that it was, so a crash neither loses the event nor repeats it.
"""

from contextlib import suppress
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.service import outbox
from labeler.service.access import lock_project
from labeler.service.answer_log.cache import ProjectCache
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.service.labeling.project_state import Cause, Stage, project_state
from labeler.service.project_view import views
from labeler.service.results.verdict import done_state
from labeler.store.models import Assignment, Event, Project, Result, Webhook
from labeler.store.states import EventType, QueryState, Status


class Watcher:
    """Looks at a project that has webhooks again only when something of it has changed."""

    def __init__(self, site: Installation) -> None:
        self._site = site
        self._latest: dict[int, tuple[Any, ...]] = {}
        self._reported: dict[int, tuple[Any, ...] | None] = {}

    def changed_projects(self) -> list[int]:
        self._latest = _fingerprints(self._site)
        return [id_ for id_, latest in self._latest.items() if latest != self._reported.get(id_)]

    def report(self, project_id: int) -> None:
        fingerprint = self._latest.get(project_id)
        with suppress(NotFoundError):  # It was deleted meanwhile.
            _report_states(self._site, project_id)
        self._reported[project_id] = fingerprint


def _fingerprints(site: Installation) -> dict[int, tuple[Any, ...]]:
    """Of all that the states depend on. The audit trail has each change to the team."""
    parts = [
        select(func.max(Event.id)).where(Event.project_id == Project.id),
        select(func.max(Event.id)).where(Event.project_id.is_(None)),
        select(func.max(Result.computed_at)).where(Result.project_id == Project.id),
        select(func.count(Assignment.id)).where(
            Assignment.project_id == Project.id,
            Assignment.state == QueryState.OPEN,
            Assignment.expires_at > site.now(),
        ),
    ]
    watched = select(Project.id, Project.row_version, *(part.scalar_subquery() for part in parts))
    watched = watched.where(
        Project.id.in_(select(Webhook.project_id)),
        Project.status.in_((Status.ACTIVE, Status.PAUSED)),
    )
    with site.database.read() as session:
        return {row[0]: tuple(row) for row in session.execute(watched)}


def _report_states(site: Installation, project_id: int) -> None:
    """Mostly nothing is new, and then the project's lock is not taken."""
    with views(site, project_id) as ((session, project, _, cache), *_):
        states, webhooks = (
            _states(site, session, project, cache),
            outbox.webhooks_of(session, project),
        )
        if any(state.is_news_to(webhook) for state in states for webhook in webhooks):
            with site.database.write() as writing:
                project = lock_project(writing, project_id)
                for state in _states(site, writing, project, cache):
                    outbox.emit_once(writing, site.now(), project, state)


def _states(
    site: Installation, session: Session, project: Project, cache: ProjectCache
) -> list[outbox.State]:
    now, done = site.now(), done_state(session, project, cache)
    holders = {lease.row: lease.user_id for lease in leases.held(session, project, now)}
    state, states = project_state(session, project, cache, holders, now), [done]
    if project.spent == project.budget or state.cause == Cause.BUDGET:
        states.append(outbox.budget_spent(project))
    is_needed = done.occurrence is None and project.batch.finished_at is None
    if state.stage == Stage.BLOCKED and is_needed:
        steps = [remedy.step for remedy in state.remedies]
        details = {"cause": state.cause, "message": state.message, "remedies": steps}
        states.append(outbox.State(EventType.TEAM_STUCK, f"{state.cause} {project.spent}", details))
    elif state.stage != Stage.PAUSED:  # A pause hides whether the team is still stuck.
        states.append(outbox.State(EventType.TEAM_STUCK, None))
    return states
