"""The worker: finds jobs that are due, and hands each to a free lane."""

import logging
import threading
import time

from sqlalchemy.exc import DBAPIError

from labeler.estimation import steps
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.projects import lifecycle
from labeler.worker.lane import Lane
from labeler.worker.settings import WorkerSettings

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_TIDY_SECONDS = 600


def work(site: Installation, settings: WorkerSettings, stop: threading.Event) -> None:
    """Run until `stop` is set."""
    lanes = [Lane(site, settings.caps, settings.scheduler) for _ in range(settings.lanes)]
    tidy_at = 0.0
    try:
        lanes[0].warm_up(steps.warm_up)
        while not stop.is_set():
            try:
                _dispatch(site, lanes)
                if time.monotonic() >= tidy_at:
                    tidy_at = time.monotonic() + _TIDY_SECONDS
                    uploads.remove_old_uploads(site)
                    lifecycle.finish_deletions(site)
            except DBAPIError as error:
                logger.warning("waiting for the database: %s", str(error.orig).splitlines()[0])
                stop.wait(2)
            stop.wait(_POLL_SECONDS)
    finally:
        for lane in lanes:
            lane.stop()


def _dispatch(site: Installation, lanes: list[Lane]) -> None:
    if all(lane.busy for lane in lanes):
        return
    for job in claims.due_jobs(site):
        # The first lane is kept for answered estimates, so that they never queue behind slow work.
        usable = lanes if job.kind == kinds.ANSWERED or len(lanes) == 1 else lanes[1:]
        lane = next((lane for lane in usable if not lane.busy), None)
        if lane and (claim := claims.claim_job(site, job)):
            lane.start(claim)
