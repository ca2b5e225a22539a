"""Running a study's independent tasks, here or on an executor."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from typing import TypeVar

from labeler.progress import Progress, silent

Key = TypeVar("Key")
Result = TypeVar("Result")


def run_tasks(
    tasks: Mapping[Key, Callable[[], Result]],
    executor: Executor | None,
    progress: Progress = silent,
    step: str = "",
) -> Iterator[tuple[Key, Result]]:
    """Each task's key and result, as it finishes. After a failure, no further task starts."""
    progress(step, 0)
    futures = {executor.submit(task): key for key, task in tasks.items()} if executor else {}
    finished = (
        ((futures[future], future.result()) for future in as_completed(futures))
        if executor
        else ((key, task()) for key, task in tasks.items())
    )
    try:
        for done, outcome in enumerate(finished, start=1):
            yield outcome
            progress(step, done / len(tasks))
    finally:
        for future in futures:
            future.cancel()
