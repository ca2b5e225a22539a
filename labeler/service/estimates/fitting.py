"""The fit: each item's inferred label, and the plan of the next queries. It awaits no diagram."""

import time

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.errors import BusyError
from labeler.estimation.steps import compute_here
from labeler.sampling.completion.result import CONSTANT, Completion
from labeler.service import arrays
from labeler.service.estimates.refresh_run import Run
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.store.models import Job, Project, Result

_POLL_SECONDS = 0.1


def refresh_fit(run: Run) -> None:
    project, database, count = run.project, run.site.database, len(run.evidence)
    digest, stored = run.digests([count])[count], run.stored(kinds.FIT)
    if stored and stored.result["digest"] == digest:
        result = stored.result
    else:
        completion, version = run.loop.fit(), run.claim.token
        arrays.save(database, project.id, arrays.FIT, version, completion.to_arrays())
        result = {"digest": digest, "version": version, "model": completion.model}
        result |= {"count": count, "labels": len(run.labels)}
    with database.write(durable=False) as session:
        current, _ = run.claim.lock(session)
        run.replace(session, kinds.FIT, result)
        if current.basis == project.basis:
            current.fit = result["version"] if run.loop.is_guided else None
    arrays.keep_only(database, project.id, arrays.FIT, result["version"])


def stored_completion(session: Session, project: Project) -> Completion | None:
    """The newest one; None until two classes are answered.

    Items added since it was made lie past the arrays' ends.
    """

    fit = session.get(Result, (project.id, kinds.FIT))
    if fit is None or fit.result["model"] == CONSTANT:
        return None
    return Completion.from_arrays(
        arrays.load(session, project.id, arrays.FIT, fit.result["version"])
    )


def await_fit(site: Installation, project: Project, seconds: float) -> None:
    """Until the stored fit reflects `project` as it was read. With no worker on it, fit here."""
    deadline = time.monotonic() + seconds
    standing = select(Job).filter_by(project_id=project.id, kind=kinds.FIT)
    while True:
        with site.database.read() as session:
            job = session.scalar(standing)
        if job is None or job.revision >= project.revision:
            return
        if claim := claims.claim_job(site, job, hurry=True):
            _fit_here(site, claim)
        elif job.error and job.claim is None:
            raise BusyError(f"The labels could not be inferred, which will be retried. {job.error}")
        elif time.monotonic() > deadline:
            raise BusyError("The labels are still being inferred. Try again shortly.")
        else:
            time.sleep(_POLL_SECONDS)


def _fit_here(site: Installation, claim: claims.Claim) -> None:
    reached = None
    try:
        with claims.renewing(site, claim):
            run = Run.begin(site, claim, compute_here)
            refresh_fit(run)
        reached = run.project.revision
    finally:
        claims.release(site, claim, reached)
