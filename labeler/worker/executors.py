"""Where computations run, in child processes or on a Dask cluster, and the limits on each."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from typing import Any

from joblib import cpu_count

from labeler.errors import InputError
from labeler.extras import missing_extra
from labeler.worker.settings import Caps

_CONNECT_SECONDS = 10
_NICENESS = 10
"""Beyond that of the server, which its operator may have raised or lowered."""
_FIRST_NICENESS = os.nice(0) if hasattr(os, "nice") else 0


class _Spawner(SpawnContext):
    """Remembers the processes that a pool starts through it."""

    def __init__(self) -> None:
        self.children: list[SpawnProcess] = []

    def Process(self, *arguments: Any, **named: Any) -> SpawnProcess:  # type: ignore[override]
        self.children.append(SpawnProcess(*arguments, **named))
        return self.children[-1]


@contextmanager
def open_executor(scheduler: str | None = None, processes: int | None = None) -> Iterator[Executor]:
    """Leaving the block ends whatever is still running."""
    if scheduler:
        with open_cluster(scheduler) as client:
            yield client.get_executor(pure=False)
        return
    # A fork would copy the threads' locks and the database's connections.
    spawner = _Spawner()
    processes = processes or cpu_count()  # Unlike `os.cpu_count`, it heeds a container's limit.
    pool = ProcessPoolExecutor(processes, mp_context=spawner, initializer=_set_up_child)
    try:
        yield pool
    finally:
        # Persistence ignores every other signal. Python has `kill_workers` only from 3.14.
        for child in spawner.children:
            if child.pid is not None:
                child.kill()
        pool.shutdown(cancel_futures=True)


def when_parent_ends(action: Callable[[], object]) -> None:
    """So that no process is left behind by one that was killed."""
    parent = multiprocessing.parent_process()

    def watch() -> None:
        if parent is not None:
            parent.join()
            action()

    threading.Thread(target=watch, daemon=True).start()


def yield_to_annotators() -> None:
    """Let web processes have the processor first."""
    _lower_priority(_NICENESS)


def yield_to_fits() -> None:
    """Not the lowest priority, since the process sometimes holds the database's lock."""
    _lower_priority(_NICENESS + 5)


def run_behind_fits(task: Callable[[], Any]) -> Any:
    """In a thread of its own, since Linux keeps a priority for each and never gives one back."""
    return _yielding_thread().submit(task).result()


@cache
def _yielding_thread() -> Executor:
    return ThreadPoolExecutor(1, initializer=yield_to_fits)


def _lower_priority(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(max(0, _FIRST_NICENESS + niceness - os.nice(0)))


def _set_up_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    when_parent_ends(lambda: os._exit(1))
    # Children run side by side, so more threads in each would only compete.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")


@contextmanager
def open_cluster(scheduler: str) -> Iterator[Any]:
    """Yields a Dask client."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("cluster", "A Dask scheduler") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client


def run_capped(caps: Caps, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Past the memory cap this raises MemoryError. Past the time cap it ends the process."""
    yield_to_annotators()
    _prime_blas(threading.get_ident())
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
def _prime_blas(_thread: int) -> None:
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
