"""Limits on one computation's time and memory, enforced inside the process that runs it."""

import faulthandler
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from labeler.worker.executors import yield_to_annotators
from labeler.worker.settings import Caps


def run_capped(caps: Caps, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Past the memory cap this raises MemoryError. Past the time cap it ends the process."""
    yield_to_annotators()
    _prime_blas()
    # Compiled loops hold the interpreter's lock; this watchdog is the one that needs none.
    faulthandler.dump_traceback_later(caps.seconds, exit=True, file=2)
    try:
        with _memory_limit(caps.megabytes * 2**20):
            return function(*arguments, **named)
    except RuntimeError as error:
        if str(error).startswith("Memory error"):  # scipy.linalg's way to say it
            raise MemoryError from error
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


@cache
def _prime_blas() -> None:
    """OpenBLAS takes its buffer at first use and, if refused, asks again for ever."""
    import numpy as np
    from scipy.linalg.blas import dgemm

    square = np.ones((256, 256))  # smaller products need no buffer
    dgemm(1.0, square @ square, square)  # numpy and scipy each bring their own copy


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
