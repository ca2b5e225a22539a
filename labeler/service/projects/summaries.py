"""Every project at a glance."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.advice import KEEP_GOING, Advice
from labeler.errors import NotFoundError
from labeler.service.access import LABELING, VIEWING, Person, find_project, memberships, role_in
from labeler.service.installation import Installation
from labeler.service.labeling import leases
from labeler.service.labeling.project_state import ProjectState, project_state, state_by_status
from labeler.service.project_view import views
from labeler.service.projects.managing import list_projects
from labeler.service.results.verdict import VERDICT, current_advice
from labeler.store.models import Assignment, Job, Member, Project, Result, User
from labeler.store.states import JobState, Status


@dataclass(frozen=True)
class Summary:
    """For an annotator, only `project` and `state` are filled in."""

    project: Project
    state: ProjectState
    advice: Advice | None = None
    """Its verdict and headline are as of now. With several questions, see `each`."""
    job: Job | None = None
    """The import, while it runs or if it failed."""
    simulated: tuple[str, ...] = ()
    """The simulated annotators who are members, or were asked."""
    each: Mapping[str, Advice | None] = field(default_factory=dict)
    """The advice by the question's name, if there are several and none is named."""

    @property
    def verdict(self) -> str | None:
        """It is stable once every question is."""
        given = [one for one in self.each.values() or [self.advice] if one]
        if self.each and given and len(given) < len(self.each):
            return KEEP_GOING
        return min(given, key=lambda one: one.is_stable).verdict if given else None


def project_summaries(site: Installation, actor: Person) -> list[Summary]:
    """Newest first."""
    summaries = []
    for project in list_projects(site, actor):
        with suppress(NotFoundError):  # deleted meanwhile
            summaries.append(Summary(project, state_of(site, actor, project)))
    with site.database.read() as session:
        viewed = set(session.scalars(memberships(actor, VIEWING)))
    viewable = [one for one in summaries if actor.is_manager or one.project.id in viewed]
    detailed = {summary.project.id: summary for summary in _with_details(site, viewable)}
    return [detailed.get(summary.project.id, summary) for summary in summaries]


def project_summary(site: Installation, actor: Person, name: str) -> Summary:
    with site.database.read() as session:
        project = find_project(session, actor, name, VIEWING)
    return _with_details(site, [Summary(project, state_of(site, actor, project))])[0]


def state_of(site: Installation, actor: Person, project: Project) -> ProjectState:
    """Of a project that the actor may reach."""
    if state := state_by_status(project):
        return state
    with views(site, project.id) as ((session, first, _, cache), *_):
        project = first.whole
        now, may_label = site.now(), role_in(session, actor, project) in LABELING
        holders = {lease.row: lease.user_id for lease in leases.held(session, project, now)}
        return project_state(session, project, cache, holders, now, actor.id if may_label else None)


def _with_details(site: Installation, brief: Collection[Summary]) -> list[Summary]:
    with site.database.read() as session:
        summaries = _with_stored_details(session, brief)
        stored = _stored_advice(session, [summary.project.id for summary in brief])

    def advice_of(project: Project) -> Advice | None:
        number = project.question.number
        if (project.id, number) in stored or not (project.pool.pool_version and project.log_length):
            return stored.get((project.id, number))
        with suppress(NotFoundError):  # deleted meanwhile
            return current_advice(site.about(number), project.id)
        return None

    for at, summary in enumerate(summaries):
        if summary.project.needs_question:
            each = {one.question.name: advice_of(one) for one in summary.project.each_question()}
            summaries[at] = replace(summary, each=each)
        else:
            summaries[at] = replace(summary, advice=advice_of(summary.project))
    return summaries


def _stored_advice(session: Session, ids: Collection[int]) -> dict[tuple[int, int], Advice]:
    """Where nothing has happened since the worker's advice, a long list need not replay the log."""
    verdicts = (
        select(Result.project_id, Result.question, Result.result["advice"])
        .join(Project)
        .where(Result.kind == VERDICT, Result.project_id.in_(ids))
        .where(Result.revision == Project.revision, Result.log_length == Project.log_length)
    )
    return {(id_, at): Advice(**stored) for id_, at, stored in session.execute(verdicts) if stored}


def _with_stored_details(session: Session, brief: Collection[Summary]) -> list[Summary]:
    projects = [summary.project for summary in brief]
    ids = [project.id for project in projects]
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
    return [
        replace(one, job=jobs.get(id_), simulated=tuple(simulated[id_]))
        for one, id_ in zip(brief, ids, strict=True)
    ]
