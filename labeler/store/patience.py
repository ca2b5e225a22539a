"""How long a process waits for a lock, in the database or among its own threads."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import OperationalError

BACKGROUND_SECONDS = 60.0
"""A command or a worker can sit out another's migration or restore."""
_BRIEF_SECONDS = 0.25  # many times what a round holds a lock for


class Patience:
    """Once a wait has run out, one thread at a time waits in full and the others only briefly.

    Otherwise the requests for one stalled project would occupy every thread of a server.
    """

    def __init__(self, seconds: float = BACKGROUND_SECONDS) -> None:
        self.seconds = seconds
        self._stalled_until = 0.0
        self._full_wait = threading.Lock()

    @contextmanager
    def waiting(self) -> Iterator[float]:
        """Yields the seconds that the block may wait before it raises `OperationalError`."""
        started = time.monotonic()
        stalled = started < self._stalled_until
        chosen = stalled and self._full_wait.acquire(blocking=False)
        try:
            yield _BRIEF_SECONDS if stalled and not chosen else self.seconds
        except OperationalError:
            if (now := time.monotonic()) - started >= self.seconds:
                # Long enough for the next full wait to run out too, if the stall lasts.
                self._stalled_until = now + 2 * self.seconds
            raise
        finally:
            if chosen:
                self._full_wait.release()


def acquire(lock: "threading.Lock | threading.RLock", seconds: float) -> None:
    """It fails as a wait in the database does, since the lock's holder is most often in one."""
    if not lock.acquire(timeout=seconds):
        cause = TimeoutError(f"other work held a lock for more than {seconds:g} seconds")
        raise OperationalError(None, None, cause)
