"""The worker's duties beside its jobs. They wait on other servers, so none of them takes a lane."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy.exc import DBAPIError

from labeler.service.installation import Installation
from labeler.service.people import sign_on
from labeler.service.webhooks import sending
from labeler.service.webhooks.watching import Watcher

logger = logging.getLogger(__name__)

_AFTER_FAILURE_SECONDS = 5
_FINISH_SECONDS = 10


@dataclass
class _Duty:
    """Works on each id that is due in a thread of its own, so a slow one holds up no other."""

    due: Callable[[], Iterable[int]]
    work: Callable[[int], None]
    poll_seconds: float
    max_threads: int
    stop: threading.Event
    _running: dict[int, threading.Thread] = field(default_factory=dict)

    def run(self) -> None:
        while not self.stop.wait(self.poll_seconds):
            self._guarded(self._start_due)
        for thread in self._running.values():
            thread.join()

    def _start_due(self) -> None:
        self._running = {id_: one for id_, one in self._running.items() if one.is_alive()}
        due = list(self.due())
        random.shuffle(due)  # Where more are due than can run, none is always last.
        for id_ in due:
            if id_ not in self._running and len(self._running) < self.max_threads:
                work = partial(self._guarded, partial(self.work, id_))
                self._running[id_] = threading.Thread(target=work, daemon=True)
                self._running[id_].start()

    def _guarded(self, work: Callable[[], None]) -> None:
        """What fails stays due, so it is only logged."""
        try:
            work()
            return
        except DBAPIError as error:
            logger.warning("waiting for the database: %s", str(error.orig).splitlines()[0])
        except Exception:
            logger.exception("a background duty failed")
        self.stop.wait(_AFTER_FAILURE_SECONDS)


@contextmanager
def background_duties(site: Installation) -> Iterator[None]:
    """Leaving the block lets requests under way finish. What is cut short is done again later."""
    stop, watcher = threading.Event(), Watcher(site)
    duties = [
        _Duty(partial(sending.due_webhooks, site), partial(sending.send_due, site), 0.5, 32, stop),
        _Duty(partial(sign_on.due_checks, site), partial(sign_on.check, site), 2, 32, stop),
        _Duty(watcher.changed_projects, watcher.report, 2, 8, stop),
    ]
    threads = [threading.Thread(target=duty.run, daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _FINISH_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())
