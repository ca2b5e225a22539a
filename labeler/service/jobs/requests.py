"""Jobs that people ask for: left to a worker, or claimed on the spot by the command line."""

from collections.abc import Mapping
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError
from labeler.service import measures
from labeler.service.access import MANAGING, Person, editable_project, require_role_somewhere
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.jobs.work import Request
from labeler.store.models import Job, Project, Upload
from labeler.store.states import JobState

INLINE_CLAIM_SECONDS = 60


def submit(
    site: Installation, actor: Person, name: str, request: Request, uploaded: Mapping[str, str]
) -> Job:
    """Leave a job to a worker. `uploaded` gives the id of each file's upload, by purpose."""
    check_uploads(site, actor, uploaded)
    with site.database.write() as session:
        return add_job(session, editable_project(session, actor, name), actor, request, uploaded)


def check_uploads(site: Installation, actor: Person, uploaded: Mapping[str, str]) -> None:
    with site.database.read() as session:
        require_role_somewhere(session, actor, MANAGING)
    for upload_id in uploaded.values():
        uploads.find_upload(site, upload_id)


def add_job(
    session: Session, project: Project, actor: Person, request: Request, uploaded: Mapping[str, str]
) -> Job:
    if request.kind in kinds.NEW_GRAPH:
        measures.require_prepared(project, "A change to the items")
    if request.kind in kinds.OF_THE_POOL and not request.reading.names_labels:
        project = project.each_question()[0]
    arguments = {
        "question": project.about(request.question).question.number,
        "actor": {"id": actor.id, "name": actor.name, "role": actor.role},
        "reading": request.reading.to_dict(),
        "options": dict(request.options),
        "uploads": dict(uploaded),
        "filenames": [session.get_one(Upload, id_).filename for id_ in uploaded.values()],
    }
    job = Job(project_id=project.id, kind=request.kind, state=JobState.PENDING, arguments=arguments)
    session.add(job)
    session.flush()
    return job


def busy(session: Session, project: Project, now: float) -> bool:
    """Whether a requested job of the project's that holds others up is waiting or under way."""
    unfinished = select(Job.id).where(
        Job.project_id == project.id,
        Job.kind.not_in(kinds.SIDE_BY_SIDE),
        (Job.state == JobState.PENDING) | ((Job.state == JobState.INLINE) & (Job.held_until > now)),
    )
    return session.scalar(unfinished.limit(1)) is not None


def claim_inline(
    session: Session,
    site: Installation,
    project: Project,
    actor: Person,
    request: Request,
    files: Mapping[str, Path],
) -> claims.Claim:
    if busy(session, project, site.now()):
        raise ConflictError(
            f"{project.name!r} has another job under way. Try when it has ended.", "job_under_way"
        )
    job = add_job(session, project, actor, request, {})
    paths = filter(None, [*files.values(), request.reading.table, request.reading.embeddings])
    filenames = [uploads.plain_filename(path.absolute().name) for path in paths]
    job.state, job.arguments = JobState.INLINE, job.arguments | {"filenames": filenames}
    return claims.take(session, job, site.now(), INLINE_CLAIM_SECONDS)
