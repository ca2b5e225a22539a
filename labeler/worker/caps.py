"""Limits on one computation's time and memory, enforced inside the process that runs it."""

import faulthandler
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from labeler.worker.executors import yield_to_annotators
from labeler.worker.settings import Caps


def run_capped(caps: Caps, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Past the memory cap this raises MemoryError. Past the time cap it ends the process."""
    yield_to_annotators()
    # Compiled loops hold the interpreter's lock; this watchdog is the one that needs none.
    faulthandler.dump_traceback_later(caps.seconds, exit=True, file=2)
    try:
        with _memory_limit(caps.megabytes * 2**20):
            return function(*arguments, **named)
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def _memory_limit(more_bytes: int) -> Iterator[None]:
    """Only Linux enforces such a limit."""
    if sys.platform != "linux":
        yield
        return
    import resource

    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = data_pages * resource.getpagesize() + more_bytes
    resource.setrlimit(resource.RLIMIT_DATA, (limit if hard < 0 else min(limit, hard), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
