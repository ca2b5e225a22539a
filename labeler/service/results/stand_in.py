"""Making a fit that someone waits for, when no worker does."""

import logging
import multiprocessing
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import update
from sqlalchemy.exc import DBAPIError

from labeler.errors import BusyError
from labeler.loop.compute import compute_here
from labeler.service.installation import Installation
from labeler.service.jobs import claims
from labeler.service.results.fitting import refresh_fits
from labeler.service.results.refresh_run import Run
from labeler.store.models import Job

logger = logging.getLogger(__name__)

WORKER_SECONDS = 3.0
"""A server gives a worker this long to begin."""

_watched: dict[tuple[Installation, int], threading.Thread] = {}


def hurry(site: Installation, job: Job) -> None:
    """Have the fit job done soon. It returns at once, so that no caller outstays its deadline."""
    site = site.about(None)
    if site.computes:
        if claim := claims.claim_job(site, job, hurry=True):
            threading.Thread(target=_fit, args=(site, claim), daemon=True).start()
    elif job.held_until <= site.now() or (job.claim is None and job.error is None):
        thread = threading.Thread(target=_leave_to_others, args=(site, job), daemon=True)
        if _watched.setdefault((site, job.id), thread) is thread:
            thread.start()


def _leave_to_others(site: Installation, job: Job) -> None:
    """To a worker, or else to a process of its own. A fit would stall a server's requests."""
    try:
        with site.database.write(durable=False) as session:
            resting = update(Job).filter_by(id=job.id, claim=None, error=None)
            session.execute(resting.values(held_until=0.0))
        time.sleep(WORKER_SECONDS)
        with site.database.read() as session:
            now = session.get(Job, job.id)
        if now and now.started_at == job.started_at and (claim := claims.claim_job(site, job)):
            context, arguments = (
                multiprocessing.get_context("spawn"),
                (site.home, site.database.url),
            )
            child = context.Process(target=_fit_apart, args=(*arguments, claim), daemon=True)
            with claims.renewing(site, claim):
                child.start()
                child.join()
            if child.exitcode:
                _fail(site, claim, "The process doing the work ended unexpectedly.")
    except (BusyError, DBAPIError) as error:  # Whoever still waits starts this again.
        logger.warning("a fit was not begun: %s", error, extra={"project_id": job.project_id})
    finally:
        del _watched[site, job.id]


def _fit_apart(home: Path, database_url: str, claim: claims.Claim) -> None:
    with closing(Installation(home, database_url)) as site:
        _fit(site, claim)


def _fit(site: Installation, claim: claims.Claim) -> None:
    try:
        with claims.renewing(site, claim):
            runs = Run.begin_each(site, claim, compute_here)
            refresh_fits(runs)
        claims.release(site, claim, runs[0].project.revision)
    except Exception as error:
        logger.exception("a fit failed", extra={"project_id": claim.project_id})
        _fail(site, claim, str(error) or type(error).__name__)


def _fail(site: Installation, claim: claims.Claim, reason: str) -> None:
    with suppress(claims.ClaimLostError):
        claims.fail(site, claim, reason)
