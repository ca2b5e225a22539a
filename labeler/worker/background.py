"""The worker's duties beside its jobs. They wait on other servers, so none of them takes a lane."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from sqlalchemy.exc import DBAPIError

from labeler.service.installation import Installation
from labeler.service.people import sign_on
from labeler.service.webhooks import sending

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_AFTER_FAILURE_SECONDS = 5
_MAX_THREADS = 32
_FINISH_SECONDS = 2


class _Threads:
    """Works on each id that is due in a thread of its own, so a slow one holds up no other."""

    def __init__(
        self, due: Callable[[], Iterable[int]], work: Callable[[int], None], stop: threading.Event
    ) -> None:
        self._due, self._work, self._stop = due, work, stop
        self._running: dict[int, threading.Thread] = {}

    def run(self) -> None:
        while not self._stop.wait(_POLL_SECONDS):
            self._guarded(self._start_due)
        for thread in self._running.values():
            thread.join()

    def _start_due(self) -> None:
        self._running = {id_: one for id_, one in self._running.items() if one.is_alive()}
        for id_ in self._due():
            if id_ not in self._running and len(self._running) < _MAX_THREADS:
                work = partial(self._guarded, partial(self._work, id_))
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
        self._stop.wait(_AFTER_FAILURE_SECONDS)


@contextmanager
def background_duties(site: Installation) -> Iterator[None]:
    """Leaving the block waits only briefly. What is cut short is done again later."""
    stop = threading.Event()
    duties = [
        _Threads(partial(sending.due_webhooks, site), partial(sending.send_due, site), stop),
        _Threads(partial(sign_on.due_checks, site), partial(sign_on.check, site), stop),
    ]
    threads = [threading.Thread(target=duty.run, daemon=True) for duty in duties]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_FINISH_SECONDS)
