"""Lets other machines encode, where a worker has a cluster. Only this one keeps the vectors."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Protocol

import numpy as np

Encode = Callable[[list[Any]], np.ndarray]
Load = Callable[[], Encode]
"""It can be pickled, and finds its model on whichever machine calls it."""

_MOST_TASKS = 32
_TASKS_IN_A_BLOCK = 4
"""Tasks are short, so that a fit never waits long behind them."""


class Cluster(Protocol):
    def width(self) -> int:
        """How many tasks it runs at once. 0 if it cannot be used."""

    def map(self, function: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any] | None:
        """None if it failed."""


_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)
_loaded: dict[str, Encode] = {}


@contextmanager
def using(cluster: Cluster) -> Iterator[None]:
    token = _cluster.set(cluster)
    try:
        yield
    finally:
        _cluster.reset(token)


def spread(name: str, encode: Encode, load: Load, block_size: int) -> tuple[Encode, int]:
    """In place of `encode` and of how many it takes at once. `name` is the encoder's."""
    cluster = _cluster.get()
    if cluster is None or not (tasks := min(cluster.width(), _MOST_TASKS)):
        return encode, block_size
    step = max(block_size // _TASKS_IN_A_BLOCK, 1)

    def elsewhere(contents: list[Any]) -> np.ndarray:
        pieces = [contents[at : at + step] for at in range(0, len(contents), step)]
        done = cluster.map(partial(_encode_here, name, load), pieces)
        return encode(contents) if done is None else np.concatenate(done)

    return elsewhere, max(step * tasks, block_size)


def _encode_here(name: str, load: Load, contents: list[Any]) -> np.ndarray:
    """A process keeps the last model that it loaded."""
    if (encode := _loaded.get(name)) is None:
        _loaded.clear()
        encode = _loaded[name] = load()
    return encode(contents)
