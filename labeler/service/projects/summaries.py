"""Every project at a glance."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.estimation.steps import Document
from labeler.service.access import VIEWING, Person, find_project, memberships
from labeler.service.estimates.verdict import VERDICT, current_advice
from labeler.service.installation import Installation
from labeler.service.projects.managing import list_projects
from labeler.store.models import Assignment, Job, Member, Project, Result, User
from labeler.store.states import JobState, Status


@dataclass(frozen=True)
class Summary:
    """An annotator's holds the project alone."""

    project: Project
    advice: Document | None = None
    """Its verdict and headline, as of now."""
    job: Job | None = None
    """The import, while it runs or if it failed."""
    simulated: tuple[str, ...] = ()
    """The simulated annotators who are members, or were asked."""


def project_summaries(site: Installation, actor: Person) -> list[Summary]:
    """Newest first."""
    projects = list_projects(site, actor)
    with site.database.read() as session:
        viewed = set(session.scalars(memberships(actor, VIEWING)))
    open_to_view = [project for project in projects if actor.is_manager or project.id in viewed]
    whole = {summary.project.id: summary for summary in _summaries(site, open_to_view)}
    return [whole.get(project.id) or Summary(project) for project in projects]


def project_summary(site: Installation, actor: Person, name: str) -> Summary:
    with site.database.read() as session:
        project = find_project(session, actor, name, VIEWING)
    return _summaries(site, [project])[0]


def _summaries(site: Installation, projects: Collection[Project]) -> list[Summary]:
    with site.database.read() as session:
        summaries = _stored(session, projects)
    for at, summary in enumerate(summaries):
        if summary.advice is None and summary.project.pool_version and summary.project.log_length:
            with suppress(NotFoundError):  # deleted meanwhile
                summaries[at] = replace(summary, advice=current_advice(site, summary.project.id))
    return summaries


def _stored(session: Session, projects: Collection[Project]) -> list[Summary]:
    ids = [project.id for project in projects]
    # Where nothing has happened since the worker's advice, a long list need not replay the log.
    verdicts = (
        select(Result.project_id, Result.result["brief"])
        .join(Project)
        .where(Result.kind == VERDICT, Result.project_id.in_(ids))
        .where(Result.revision == Project.revision, Result.log_length == Project.log_length)
    )
    advice = dict(session.execute(verdicts).all())
    unloaded = [p.id for p in projects if p.status in (Status.IMPORTING, Status.FAILED)]
    imports = select(Job).where(Job.project_id.in_(unloaded), Job.state != JobState.STANDING)
    jobs = {job.project_id: job for job in session.scalars(imports.order_by(Job.id))}
    took_part = (
        select(Member).where(Member.project_id == Project.id, Member.user_id == User.id).exists()
        | select(Assignment)
        .where(Assignment.project_id == Project.id, Assignment.user_id == User.id)
        .exists()
    )
    pairs = select(Project.id, User.name).join(User, User.simulated & took_part)
    simulated = defaultdict(list)
    for project_id, name in session.execute(pairs.where(Project.id.in_(ids)).order_by(User.key)):
        simulated[project_id].append(name)
    return [Summary(p, advice.get(p.id), jobs.get(p.id), tuple(simulated[p.id])) for p in projects]
