"""The worker: finds jobs that are due, and hands each to a free lane."""

import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy.exc import DBAPIError, OperationalError

from labeler.logs import configure_logs
from labeler.loop import shape_steps
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.projects import lifecycle
from labeler.store import disk_space
from labeler.store.states import JobState
from labeler.worker.background import background_duties
from labeler.worker.executors import when_parent_ends
from labeler.worker.lane import Lane
from labeler.worker.settings import WorkerSettings

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_TIDY_SECONDS = 600
_LOCK_WAIT_SECONDS = 2  # other projects' jobs wait meanwhile

_STOP_SECONDS = 15
_PREPARING_LANES = 2


def work(site: Installation, settings: WorkerSettings, stop: threading.Event) -> None:
    """Run until `stop` is set."""
    with background_duties(site):
        _run_jobs(site, settings, stop)


def _run_jobs(site: Installation, settings: WorkerSettings, stop: threading.Event) -> None:
    lanes = [Lane(site, settings.caps, settings.scheduler) for _ in range(settings.lanes)]
    # Preparing a pool can take hours, so it never takes a lane from a fit or an import.
    slow = [Lane(site, settings.caps, settings.scheduler) for _ in range(_PREPARING_LANES)]
    tidy_at = 0.0
    try:
        lanes[0].warm_up(shape_steps.warm_up)
        while not stop.is_set():
            try:
                _dispatch(site, lanes, slow)
                if time.monotonic() >= tidy_at:
                    tidy_at = time.monotonic() + _TIDY_SECONDS
                    uploads.remove_old_uploads(site)
                    lifecycle.finish_deletions(site)
                    disk_space.shrink_file(site.database)
            except DBAPIError as error:
                logger.warning("waiting for the database: %s", _cause(error))
                stop.wait(2)
            stop.wait(_POLL_SECONDS)
    finally:
        for lane in lanes + slow:
            lane.stop()


def _dispatch(site: Installation, lanes: list[Lane], preparing: Sequence[Lane] = ()) -> None:
    stalled = set()
    for job in claims.due_jobs(site):
        if job.project_id in stalled:
            continue
        # The first lane is kept for answered estimates, so that they never queue behind slow work.
        usable = lanes if job.kind == kinds.ANSWERED or len(lanes) == 1 else lanes[1:]
        if job.kind == kinds.PREPARE:
            usable = list(preparing)
        if job.kind in kinds.FOLLOWS:  # So that a fit finds its own lane, which knows the pool.
            usable = usable[::-1]
        lane = next((lane for lane in usable if not lane.busy), None)
        try:
            if lane and (claim := claims.claim_job(site, job, wait=_LOCK_WAIT_SECONDS)):
                lane.start(claim)
            elif job.state == JobState.PENDING:
                ahead = [job.project_id] if lane else [lane.project_id for lane in usable]
                claims.explain_wait(site, job, ahead, _LOCK_WAIT_SECONDS)
        except OperationalError as error:
            stalled.add(job.project_id)
            logger.warning("a job must wait: %s", _cause(error), extra={"job": job.kind})


def _cause(error: DBAPIError) -> str:
    return str(error.orig).splitlines()[0]


@contextmanager
def companion_worker(
    site: Installation, settings: WorkerSettings, log_level: str
) -> Iterator[None]:
    """A worker in a process of its own beside a web server, so that it never slows a request.

    It is started again if it ends, and it ends with this process, however that does.
    """
    stop = threading.Event()
    arguments = (site.home, site.database.url, settings, log_level)

    def supervise() -> None:
        while not stop.is_set():
            process = multiprocessing.get_context("spawn").Process(
                target=_run_companion, args=arguments
            )
            process.start()
            while not stop.wait(1) and process.is_alive():
                pass
            if not stop.is_set():
                logger.error("the worker ended with code %s; starting another", process.exitcode)
            process.terminate()
            process.join(_STOP_SECONDS)
            process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _run_companion(home: Path, database_url: str, settings: WorkerSettings, log_level: str) -> None:
    stop = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    when_parent_ends(stop.set)
    configure_logs(log_level)
    with closing(Installation(home, database_url)) as site:
        work(site, settings, stop)
