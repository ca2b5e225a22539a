"""Running one task at a time, and timing it from its own start, never from its wait for a turn."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager, suppress
from queue import LifoQueue
from typing import Any, Protocol

from labeler.errors import InputError
from labeler.worker.executors import open_cluster, open_executor

Task = Callable[[], Any]

_POLL_SECONDS = 0.25
_MOST_SLOTS = 32  # each holds its task's arguments here
_EMPTY_CLUSTER_SECONDS = 30  # a nanny replaces its worker well within this


class LostError(Exception):
    """The process ended, or outstayed its limit, with no result."""

    def __init__(self, started: float | None) -> None:
        self.seconds_run = 0.0 if started is None else time.monotonic() - started


class Runner(Protocol):
    def start(self, task: Task) -> None:
        """For a task whose result nobody wants."""

    def run(self, task: Task, limit: float | None) -> Any:
        """The task's result or its exception, or else `LostError`."""

    def slots(self) -> int:
        """How many threads may call `run` at once."""


@contextmanager
def open_runner(scheduler: str | None) -> Iterator[Runner]:
    if scheduler:
        with open_cluster(scheduler) as client:
            yield _Cluster(client)
    else:
        with open_executor(processes=1) as executor:
            yield _Child(executor)


class _Child:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def start(self, task: Task) -> None:
        self._executor.submit(task)

    def run(self, task: Task, limit: float | None) -> Any:
        started = None
        try:
            self._executor.submit(int).result(limit)  # returns once the child is up and free
            started = time.monotonic()
            return self._executor.submit(task).result(limit)
        except (BrokenExecutor, CancelledError, TimeoutError):
            raise LostError(started) from None

    def slots(self) -> int:
        return 1


class _Cluster:
    """Dask does not tell a running task from a queued one, so each task says where it starts."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._unawaited: Any = None  # Dask drops a task whose future is dropped
        self._free = LifoQueue[int]()  # the scheduler keeps every key, so they are used again
        for slot in range(_MOST_SLOTS):
            self._free.put(slot)

    def start(self, task: Task) -> None:
        self._unawaited = self._client.submit(task, pure=False)

    def slots(self) -> int:
        return min(max(sum(self._client.nthreads().values()), 1), _MOST_SLOTS)

    def run(self, task: Task, limit: float | None) -> Any:
        slot = self._free.get()
        try:
            return self._run(task, limit, ["labeler", self._client.id, str(slot)])
        finally:
            self._free.put(slot)

    def _run(self, task: Task, limit: float | None, metadata_key: list[str]) -> Any:
        client, started = self._client, None
        try:
            client.set_metadata(metadata_key, None)
            looked_at = had_workers_at = time.monotonic()
            future = client.submit(_announce_and_call, metadata_key, task, pure=False)
            while not _ends_soon(future):
                now, worker = time.monotonic(), client.get_metadata(metadata_key)
                workers = client.nthreads()
                if worker:
                    started = started or looked_at
                    if worker not in workers or (limit and now - started > limit):
                        raise LostError(started)
                elif workers:
                    had_workers_at = now
                elif now - had_workers_at > _EMPTY_CLUSTER_SECONDS:
                    raise InputError("The Dask cluster has no workers.")
                looked_at = now
            error = future.exception()
            if error is None:
                return future.result()
        except (CancelledError, OSError):  # the connection failed
            raise LostError(started) from None
        except Exception as failure:
            error = failure
        if isinstance(error, _RetriedError) or type(error).__module__.startswith("distributed"):
            raise LostError(started) from None
        raise error


class _RetriedError(Exception):
    """Dask gives a lost worker's task to another, which a task past its cap would end as well."""


def _ends_soon(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(_POLL_SECONDS)
    return bool(future.done())


def _announce_and_call(metadata_key: list[str], task: Task) -> Any:
    from distributed import get_client, get_worker

    if get_client().get_metadata(metadata_key):
        raise _RetriedError
    # Not an event, which is sent later: compiled loops would keep it from leaving.
    get_client().set_metadata(metadata_key, get_worker().address)
    return task()
