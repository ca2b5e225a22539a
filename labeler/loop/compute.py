"""Where the loop's slow steps run: here, or in whatever processes a worker has for them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

Compute = Callable[..., Any]
"""Calls a function with the arguments given, here or elsewhere."""


def compute_here(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@dataclass(frozen=True)
class Parallel:
    """A `Compute` that several threads may call at once."""

    compute: Compute
    slots: Callable[[], int]
    """How many calls can run side by side."""

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.compute(function, *arguments)


def compute_each(
    compute: Compute, function: Callable[..., Any], calls: Iterable[Sequence[Any]]
) -> Iterator[Any]:
    """The results in order. Only the arguments of the calls under way are held."""
    slots = compute.slots() if isinstance(compute, Parallel) else 1
    running: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(slots, "compute") as threads:
        for arguments in calls:
            if len(running) == slots:
                yield running.popleft().result()
            running.append(threads.submit(compute, function, *arguments))
        while running:
            yield running.popleft().result()
