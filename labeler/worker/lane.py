"""A lane runs one job at a time, in processes of its own, so that a crash takes no other job."""

import inspect
import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.exc import DBAPIError, OperationalError

from labeler.errors import InputError
from labeler.loop.compute import Parallel
from labeler.service import dispatch
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.worker.encoding import encoding_on
from labeler.worker.executors import run_behind_fits, run_capped, yield_to_fits
from labeler.worker.runners import LostError, Runner, Task, open_runner
from labeler.worker.settings import Caps

logger = logging.getLogger(__name__)

EFFORTS = (1.0, 0.2, 0.02)
"""Each leaves a diagram fewer edges before it falls back to landmarks."""

_FULL_EFFORT_AGAIN_SECONDS = 3600
_GRACE_SECONDS = 30


class PastCapError(Exception):
    """A computation needed more time or memory than it may have."""


class ProcessLostError(Exception):
    """The process that ran a computation ended without a result."""


_FORESEEN = PastCapError | ProcessLostError | InputError


class Lane:
    def __init__(self, site: Installation, caps: Caps, scheduler: str | None) -> None:
        self._site, self._caps, self._scheduler = site, caps, scheduler
        self._open = ExitStack()
        self._runners: dict[str | None, Runner] = {}
        self._lock = threading.Lock()
        self._thread = threading.Thread()
        self._stopped = False
        self.project_id = 0
        """Of the latest job."""
        self._lowered: dict[tuple[int, str], tuple[int, float]] = {}

    @property
    def busy(self) -> bool:
        return self._thread.is_alive()

    def start(self, claim: claims.Claim) -> None:
        self.project_id = claim.project_id
        self._thread = threading.Thread(target=self._run, args=[claim], daemon=True)
        self._thread.start()

    def warm_up(self, function: Callable[[], None]) -> None:
        """Have the child import and compile before anyone waits for it."""
        with suppress(InputError):  # an unreachable cluster is reported with the first job
            self._runner(self._scheduler).start(partial(run_capped, self._caps, function))

    def stop(self) -> None:
        """End the job under way and hand it back, so that another worker can start at once."""
        self._stopped = True
        self._close_runners()
        if self.busy:
            self._thread.join(10)

    def _run(self, claim: claims.Claim) -> None:
        site, started = self._site, time.monotonic()
        about = {"job": claim.kind, "project_id": claim.project_id}
        try:
            with claims.renewing(site, claim):
                if claim.kind in kinds.STANDING:
                    compute = Parallel(partial(self._compute, claim), self._slots)
                    dispatch.run_claimed(site, claim, compute)
                else:
                    task = partial(
                        _run_beside, site.home, site.database.url, claim, self._scheduler
                    )
                    self._call(None, None, task)
            seconds = round(time.monotonic() - started, 3)
            logger.debug("job done", extra=about | {"seconds": seconds})
        except Exception as error:
            uploads.remove_abandoned_copies()  # The job's process may have been killed.
            try:
                self._give_up(claim, error)
            except claims.ClaimLostError:
                # Whatever the job then met, such as its project's rows gone, is no fault.
                logger.info("job taken over, or its project deleted", extra=about)
                return
            except DBAPIError:
                pass  # the claim lapses, which comes to the same
            if not self._stopped:
                unforeseen = not isinstance(error, _FORESEEN | OperationalError)
                logger.error("job failed: %s", _reason(error), extra=about, exc_info=unforeseen)
        finally:
            if claim.kind == kinds.PREPARE:  # Its process holds a whole sample.
                self._close_runners()

    def _give_up(self, claim: claims.Claim, error: Exception) -> None:
        if self._stopped:
            claims.release(self._site, claim)
        else:
            claims.fail(self._site, claim, _reason(error))

    def _compute(self, claim: claims.Claim, function: Callable[..., Any], *arguments: Any) -> Any:
        """Within the caps. A function that takes an `effort` is given less until it fits."""
        key = (claim.project_id, function.__name__)
        level, lowered_at = self._lowered.pop(key, (0, 0.0))
        if time.monotonic() - lowered_at > _FULL_EFFORT_AGAIN_SECONDS:
            level = 0
        adjustable = "effort" in inspect.signature(function).parameters
        attempts = [{"effort": effort} for effort in EFFORTS] if adjustable else [{}]
        lost_before = False
        while True:
            task = partial(run_capped, self._caps, function, *arguments, **attempts[level])
            if claim.kind in kinds.FOLLOWS and not self._scheduler:
                task = partial(run_behind_fits, task)
            try:
                result = self._call(self._scheduler, self._caps, task)
            except (PastCapError, ProcessLostError) as error:
                # One loss may be an accident; a second is likely the system's own memory limit.
                if lost_before or isinstance(error, PastCapError):
                    level, lowered_at = level + 1, time.monotonic()
                if self._stopped or level == len(attempts):
                    raise
                lost_before |= isinstance(error, ProcessLostError)
                logger.warning("%s Trying again at effort %s.", error, EFFORTS[level])
            else:
                if level:
                    self._lowered[key] = (level, lowered_at)
                return result

    def _call(self, scheduler: str | None, caps: Caps | None, task: Task) -> Any:
        seconds = caps.seconds + _GRACE_SECONDS if caps else None
        try:
            return self._runner(scheduler).run(task, seconds)
        except MemoryError:
            self._close_runners()
            limit = f"its {caps.megabytes:,} MB of" if caps else "this machine's"
            raise PastCapError(f"The computation needed more than {limit} memory.") from None
        except LostError as lost:
            self._close_runners()
            if caps and lost.seconds_run >= caps.seconds:
                raise PastCapError(
                    f"The computation took longer than its {caps.seconds:g} seconds."
                ) from None
            raise ProcessLostError("The process doing the work ended unexpectedly.") from None

    def _slots(self) -> int:
        return self._runner(self._scheduler).slots()

    def _runner(self, scheduler: str | None) -> Runner:
        with self._lock:
            if self._stopped:
                raise ProcessLostError("The worker is stopping.")
            if scheduler not in self._runners:
                self._runners[scheduler] = self._open.enter_context(open_runner(scheduler))
            return self._runners[scheduler]

    def _close_runners(self) -> None:
        with self._lock:
            self._runners.clear()
            self._open.close()


def _run_beside(
    home: Path, database_url: str, claim: claims.Claim, scheduler: str | None = None
) -> None:
    """Imports write as they read, so they run beside the worker, with a connection of their own."""
    if claim.kind == kinds.PREPARE:
        yield_to_fits()
    encoding = encoding_on(scheduler) if scheduler else nullcontext()
    with closing(Installation(home, database_url)) as site, encoding:
        dispatch.run_claimed(site, claim)


def _reason(error: Exception) -> str:
    if isinstance(error, DBAPIError):
        return f"The database refused: {str(error.orig).splitlines()[0]}"
    if isinstance(error, _FORESEEN):
        return str(error)
    return f"Something unforeseen went wrong ({type(error).__name__}). The worker's log has more."
