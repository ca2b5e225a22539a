"""Jobs that people ask for: left to a worker, or run on the spot by the command line."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, InputError
from labeler.progress import Progress, silent
from labeler.service import jobs, uploads
from labeler.service.access import Person, editable_project, require_manager
from labeler.service.installation import Installation
from labeler.service.work import Request, Work
from labeler.store.models import Job, Project
from labeler.store.states import JobState

# Each function takes a `Work` and ends with `jobs.finish`. They are imported when first run,
# which keeps the numerical stack out of web processes.
KINDS = {
    "import": "importing:import_pool",
    "add-items": "importing:add_items",
    "rebuild": "importing:rebuild",
    "import-labels": "label_files:import_labels",
    "import-truth": "label_files:import_truth",
    "select-model": "study_jobs:select_model",
    "select-kernel": "study_jobs:select_kernel",
    "plan": "study_jobs:plan",
}

_INLINE_CLAIM_SECONDS = 60
_PROGRESS_SECONDS = 0.5


def submit(
    site: Installation, actor: Person, name: str, request: Request, uploaded: Mapping[str, str]
) -> Job:
    """Leave a job to a worker. `uploaded` gives the id of each file's upload, by purpose."""
    check_uploads(site, actor, uploaded)
    with site.database.write() as session:
        return add_job(session, editable_project(session, actor, name), actor, request, uploaded)


def run_now(
    site: Installation,
    actor: Person,
    name: str,
    request: Request,
    files: Mapping[str, Path],
    progress: Progress = silent,
) -> dict[str, Any]:
    """Do a job in this process, on files in place, and return its result."""
    with site.database.write() as session:
        claim = claim_inline(session, site, editable_project(session, actor, name), actor, request)
    return run_inline(site, claim, files, progress)


def run_submitted(site: Installation, claim: jobs.Claim) -> None:
    """A worker's side of `submit`."""
    try:
        with uploads.as_files(site, claim.arguments["uploads"]) as files:
            _function(claim.kind)(Work(site, claim, files, _stored_progress(site, claim, silent)))
    except InputError as error:
        jobs.fail(site, claim, str(error), final=True)


def check_uploads(site: Installation, actor: Person, uploaded: Mapping[str, str]) -> None:
    require_manager(actor)
    for upload_id in uploaded.values():
        uploads.find_upload(site, upload_id)


def add_job(
    session: Session, project: Project, actor: Person, request: Request, uploaded: Mapping[str, str]
) -> Job:
    arguments = {
        "actor": {"id": actor.id, "name": actor.name, "role": actor.role},
        "reading": request.reading.to_dict(),
        "options": dict(request.options),
        "uploads": dict(uploaded),
    }
    job = Job(project_id=project.id, kind=request.kind, state=JobState.PENDING, arguments=arguments)
    session.add(job)
    session.flush()
    return job


def busy(session: Session, project: Project, now: float) -> bool:
    """Whether a requested job of the project's is waiting or under way."""
    unfinished = select(Job.id).where(
        Job.project_id == project.id,
        (Job.state == JobState.PENDING) | ((Job.state == JobState.INLINE) & (Job.held_until > now)),
    )
    return session.scalar(unfinished.limit(1)) is not None


def claim_inline(
    session: Session, site: Installation, project: Project, actor: Person, request: Request
) -> jobs.Claim:
    if busy(session, project, site.now()):
        raise ConflictError(f"{project.name!r} has another job under way. Try when it has ended.")
    job = add_job(session, project, actor, request, {})
    job.state = JobState.INLINE
    return jobs.take(session, job, site.now(), _INLINE_CLAIM_SECONDS)


def run_inline(
    site: Installation, claim: jobs.Claim, files: Mapping[str, Path], progress: Progress
) -> dict[str, Any]:
    try:
        with jobs.renewing(site, claim, _INLINE_CLAIM_SECONDS):
            _function(claim.kind)(Work(site, claim, files, _stored_progress(site, claim, progress)))
    except BaseException as error:
        reason = str(error) if isinstance(error, InputError) else "The command was interrupted."
        with suppress(jobs.ClaimLostError, DBAPIError):
            jobs.fail(site, claim, reason, final=True)
        raise
    with site.database.read() as session:
        return session.get_one(Job, claim.job_id).result


def _function(kind: str) -> Callable[[Work], None]:
    module, name = KINDS[kind].split(":")
    function: Callable[[Work], None] = getattr(import_module(f"labeler.service.{module}"), name)
    return function


def _stored_progress(site: Installation, claim: jobs.Claim, also: Progress) -> Progress:
    stored_at = 0.0

    def progress(step: str, share: float) -> None:
        nonlocal stored_at
        also(step, share)
        if share == 0 or time.monotonic() - stored_at > _PROGRESS_SECONDS:
            jobs.report_progress(site, claim, step, float(share))
            stored_at = time.monotonic()

    return progress
