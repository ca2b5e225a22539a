"""Lends a Dask cluster to an import, which encodes by itself whenever the cluster cannot."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from labeler.errors import InputError
from labeler.pools.features.encoders import spreading
from labeler.worker.executors import open_cluster

logger = logging.getLogger(__name__)

_TASK_SECONDS = 300  # The first may have to fetch the model.


@contextmanager
def encoding_on(scheduler: str) -> Iterator[None]:
    with ExitStack() as opened, spreading.using(_Cluster(scheduler, opened)):
        yield


class _Cluster:
    """It connects only once there is something to encode."""

    def __init__(self, scheduler: str, opened: ExitStack) -> None:
        self._scheduler, self._opened = scheduler, opened
        self._client: Any = None
        self._has_failed = False

    def width(self) -> int:
        try:
            if not self._has_failed:
                self._client = self._client or self._opened.enter_context(
                    open_cluster(self._scheduler)
                )
                return sum(self._client.nthreads().values())
        except (InputError, OSError) as error:
            self._give_up(error)
        return 0

    def map(self, function: Callable[[Any], Any], pieces: Sequence[Any]) -> list[Any] | None:
        if self._has_failed:
            return None
        try:  # Fits go first.
            futures = self._client.map(function, pieces, pure=False, priority=-1)
            return [future.result(_TASK_SECONDS) for future in futures]
        except Exception as error:  # A fault of the items' own is met again here, and reported.
            self._give_up(error)
            return None

    def _give_up(self, error: Exception) -> None:
        self._has_failed = True
        logger.warning("encoding without the cluster, after %s", type(error).__name__)
