"""Waiting until stored results reflect a revision of a project, as every export does."""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from sqlalchemy import select

from labeler.errors import BusyError
from labeler.loop.steps import compute_here
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.service.results.fitting import refresh_fits
from labeler.service.results.refresh_run import Run
from labeler.store.models import Job

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class NotCurrentError(BusyError):
    """The work is under way, or waits for a worker."""

    def __init__(self, step: str, revision: int) -> None:
        super().__init__(f"{step} Try again shortly.")
        self.step, self.revision = step, revision


def await_results(
    site: Installation, project_id: int, revision: int, wanted: Collection[str], seconds: float
) -> None:
    """`wanted` are standing jobs. A fit that no worker is on is made here; a diagram never is.

    A diagram that fails is not waited for, since whatever shows diagrams names their failures.
    """
    deadline = time.monotonic() + seconds
    behind = select(Job).where(
        Job.project_id == project_id, Job.kind.in_(wanted), Job.revision < revision
    )
    while True:
        with site.database.read() as session:
            jobs = session.scalars(behind).all()
        failing = {job.kind for job in jobs if job.error is not None}
        if fit := next((job for job in jobs if job.kind == kinds.FIT), None):
            step = "The labels are being inferred from the latest answers."
            if claim := claims.claim_job(site, fit, hurry=True):
                # In a thread, so that a long fit does not hold the caller past its deadline.
                threading.Thread(
                    target=_fit_here, args=(site.about(None), claim), daemon=True
                ).start()
            elif fit.error and fit.claim is None:
                why = f"The labels could not be inferred, which will be retried. {fit.error}"
                raise BusyError(why)
        elif any(not {job.kind, kinds.FOLLOWS.get(job.kind)} & failing for job in jobs):
            step = "The diagrams are being brought up to date, which needs a running worker."
        else:
            return
        if time.monotonic() > deadline:
            raise NotCurrentError(step, revision)
        time.sleep(_POLL_SECONDS)


def _fit_here(site: Installation, claim: claims.Claim) -> None:
    try:
        with claims.renewing(site, claim):
            runs = Run.begin_each(site, claim, compute_here)
            refresh_fits(runs)
        claims.release(site, claim, runs[0].project.revision)
    except Exception as error:
        logger.exception("a fit failed", extra={"project_id": claim.project_id})
        with suppress(claims.ClaimLostError):
            claims.fail(site, claim, str(error) or type(error).__name__)
