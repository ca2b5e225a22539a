"""Running a job of any kind: in a worker, or in the command that asked for it."""

import pkgutil
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy.exc import DBAPIError

from labeler.errors import InputError
from labeler.loop.steps import Compute, compute_here
from labeler.progress import Progress, silent
from labeler.service.access import Person, editable_project, require_manager
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.jobs.requests import INLINE_CLAIM_SECONDS, claim_inline
from labeler.service.jobs.work import Request, Work, question_of
from labeler.service.language_model import sending
from labeler.service.language_model.ordering import Order, approving
from labeler.service.projects import lifecycle
from labeler.service.projects.settings import ProjectSettings
from labeler.service.studies import ordering
from labeler.service.webhooks.sending import due_webhooks, send_due
from labeler.service.webhooks.watching import Watcher
from labeler.store.models import Job
from labeler.store.states import JobState

_PROGRESS_SECONDS = 0.5


def create_project(
    site: Installation,
    actor: Person,
    name: str,
    settings: ProjectSettings,
    request: Request,
    files: Mapping[str, Path],
    progress: Progress = silent,
) -> dict[str, Any]:
    """Create a project from files in place. It is ready to label on return, or is not there."""
    require_manager(actor)
    lifecycle.clear_failed_namesake(site, name)
    with site.database.write() as session:
        project = lifecycle.new_project(session, site, actor, name, settings)
        claim = claim_inline(session, site, project, actor, request, files)
    try:
        return _run_inline(site, claim, files, progress)
    except BaseException:
        with suppress(DBAPIError):
            lifecycle.clear_failed_namesake(site, name)
        raise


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
        project = editable_project(session, actor, name)
        claim = claim_inline(session, site, project, actor, request, files)
    return _run_inline(site, claim, files, progress)


def ask_model_now(
    site: Installation,
    actor: Person,
    name: str,
    order: Order,
    approval: str,
    trial: bool = False,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Ask a language model from this process. `approval` is that of the order's preview."""
    with approving(site, actor, name, order, approval, trial) as (session, project, request):
        claim = claim_inline(session, site, project, actor, request, {})
    return _run_inline(site, claim, {}, progress)


def run_claimed(site: Installation, claim: claims.Claim, compute: Compute = compute_here) -> None:
    """Do a job of any kind that was left to a worker."""
    if claim.kind in kinds.STANDING:
        from labeler.service.results import refresh

        refresh.run_standing(site.about(None), claim, compute)
        return
    if claim.kind == kinds.SEAL:
        from labeler.service.batches import sealing

        sealing.run(site, claim)
        return
    try:
        with uploads.as_files(site, claim.arguments["uploads"]) as files:
            _run(site, claim, files, silent)
    except InputError as error:
        claims.fail(site, claim, str(error), final=True)


def drain(
    site: Installation, project_id: int | None = None, standing: Collection[str] = kinds.STANDING
) -> None:
    """Do all due work in this process, with no caps; or only one project's `standing` jobs."""
    own_kinds = (*standing, kinds.SEAL)
    while True:
        due = (
            job
            for job in claims.due_jobs(site)
            if project_id is None or (job.project_id == project_id and job.kind in own_kinds)
        )
        claim = next(filter(None, (claims.claim_job(site, job) for job in due)), None)
        if claim is None:
            break
        with claims.renewing(site, claim):
            run_claimed(site, claim)
    if project_id is None:
        _do_background_duties(site)


def _do_background_duties(site: Installation) -> None:
    """Once, and one after the other. A worker keeps them up in threads."""
    from labeler.service.people import sign_on

    for user_id in sign_on.due_checks(site):
        sign_on.check(site, user_id)
    watcher = Watcher(site)
    for project_id in watcher.changed_projects():
        watcher.report(project_id)
    for webhook_id in due_webhooks(site):
        send_due(site, webhook_id)


def import_sent_batches(site: Installation, actor: Person, name: str) -> None:
    """Import those that are closed in this process, or wait for the worker that does."""
    while waiting := [
        job
        for job in claims.requested_jobs(site, actor, name)
        if job.state == JobState.PENDING and job.arguments["options"].get("sent")
    ]:
        if claim := claims.claim_job(site, waiting[-1]):
            with claims.renewing(site, claim):
                run_claimed(site, claim)
        else:
            time.sleep(_PROGRESS_SECONDS)


def _run_inline(
    site: Installation, claim: claims.Claim, files: Mapping[str, Path], progress: Progress
) -> dict[str, Any]:
    try:
        with claims.renewing(site, claim, INLINE_CLAIM_SECONDS):
            _run(site, claim, files, progress, is_inline=True)
    except BaseException as error:
        reason = str(error) if isinstance(error, InputError) else "The command was interrupted."
        with suppress(claims.ClaimLostError, DBAPIError):
            claims.fail(site, claim, reason, final=True)
        raise
    with site.database.read() as session:
        return session.get_one(Job, claim.job_id).result


def _run(
    site: Installation,
    claim: claims.Claim,
    files: Mapping[str, Path],
    progress: Progress,
    is_inline: bool = False,
) -> None:
    # Preparing is of no one question, and goes on if the first is removed.
    site = site.about(None if claim.kind == kinds.PREPARE else question_of(claim.arguments))
    work = Work(site, claim, files, _stored_progress(site, claim, progress), is_inline)
    # Importing late keeps the numerical stack out of the web process.
    if claim.kind in kinds.IMPORTS:
        from labeler.service.importing import commit

        planner = kinds.IMPORTS[claim.kind].planner
        commit.run(work, pkgutil.resolve_name(f"labeler.service.{planner}"))
    elif claim.kind == kinds.PREPARE:
        from labeler.service.importing import preparing

        preparing.run(work)
    elif claim.kind == kinds.ASK_MODEL:
        sending.run(work)
    else:
        from labeler.service.studies import computing

        {
            ordering.CLASSIFIER: computing.select_model,
            ordering.KERNEL: computing.select_kernel,
            ordering.PLAN: computing.plan,
        }[claim.kind](work)


def _stored_progress(site: Installation, claim: claims.Claim, also: Progress) -> Progress:
    stored_at = 0.0

    def progress(step: str, share: float) -> None:
        nonlocal stored_at
        also(step, share)
        if share == 0 or time.monotonic() - stored_at > _PROGRESS_SECONDS:
            claims.report_progress(site, claim, step, float(share))
            stored_at = time.monotonic()

    return progress
