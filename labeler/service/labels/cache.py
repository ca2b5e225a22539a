"""What a process remembers of each project. All of it can be rebuilt from the database."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row
from sqlalchemy.orm import Session

from labeler.sampling.evidence import Evidence
from labeler.service import arrays
from labeler.service.labels.ledger import Ledger
from labeler.service.labels.log import lines_after
from labeler.store.models import Project

if TYPE_CHECKING:
    from labeler.sampling.graph.geometry import Geometry
    from labeler.sampling.strategies.strategy import Strategy

MAX_PROJECTS = 64
MAX_BYTES = 2**30
_BYTES_PER_ENTRY = 700
_CLOSE_ENTRIES = 20


class ProjectCache:
    """Use under `ProjectCaches.hold`. Each method first catches up with the project given."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._ledger = Ledger()
        self._geometry: Geometry | None = None
        self._geometry_bytes = 0
        self._pool_version = 0
        self._strategy: Strategy | None = None
        self._strategy_made_for: tuple[object, ...] = ()
        self._fit: str | None = None
        self._told: dict[int, int] = {}
        self._told_evidence: Evidence = []
        self._told_count = 0

    @property
    def size(self) -> int:
        return self._geometry_bytes + _BYTES_PER_ENTRY * self._ledger.position

    def is_close_to(self, project: Row[Any]) -> bool:
        """Whether catching up means reading a few entries, and no more."""
        return (
            self._strategy_made_for == (project.pool_version, project.strategy, project.seed)
            and self._fit == project.fit
            and project.log_length - self._ledger.position <= _CLOSE_ENTRIES
        )

    def ledger(self, session: Session, project: Project) -> Ledger:
        """Call it before appending to the log: the cache must hold committed entries only."""
        if project.log_length > self._ledger.position:
            self._ledger.extend(lines_after(session, project.id, self._ledger.position))
        return self._ledger

    def geometry(self, session: Session, project: Project) -> "Geometry":
        from labeler.sampling.graph.geometry import Geometry

        if self._geometry is None or self._pool_version != project.pool_version:
            stored = arrays.load(session, project.id, arrays.GEOMETRY, project.pool_version)
            self._geometry = Geometry.from_arrays(stored)
            self._geometry_bytes = sum(array.nbytes for array in stored.values())
            self._pool_version = project.pool_version
        return self._geometry

    def strategy(self, session: Session, project: Project) -> "Strategy":
        from labeler.sampling.completion.complete import Completion
        from labeler.sampling.strategies.registry import make_strategy

        ledger = self.ledger(session, project)
        wanted = (project.pool_version, project.strategy, project.seed)
        # Taken out while it changes, so that a failure half-way leads to a rebuild.
        strategy, self._strategy = self._strategy, None
        fit_withdrawn = self._fit is not None and project.fit is None
        if strategy is None or wanted != self._strategy_made_for or fit_withdrawn:
            strategy = make_strategy(
                project.strategy, self.geometry(session, project), project.seed
            )
            self._strategy_made_for, self._fit = wanted, None
            self._told, self._told_evidence = {}, []
        if changes := self._untold(ledger):
            strategy.update(changes)
        if project.fit != self._fit:
            stored = arrays.load(session, project.id, arrays.FIT, project.fit)
            strategy.guide(Completion.from_arrays(stored))
            self._fit = project.fit
        self._strategy = strategy
        return strategy

    def _untold(self, ledger: Ledger) -> dict[int, int | None]:
        evidence, labels = ledger.tally.evidence, ledger.tally.labels
        if evidence is self._told_evidence:
            rows = [observation.item for observation in evidence[self._told_count :]]
        else:
            rows = [*self._told, *labels]
        changes = {row: labels.get(row) for row in rows if labels.get(row) != self._told.get(row)}
        for row, label in changes.items():
            if label is None:
                del self._told[row]
            else:
                self._told[row] = label
        self._told_evidence, self._told_count = evidence, len(evidence)
        return changes


class ProjectCaches:
    """The most recently used projects, within a count and a size."""

    def __init__(self) -> None:
        self._caches: OrderedDict[int, ProjectCache] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._caches)

    @contextmanager
    def hold(self, project_id: int) -> Iterator[ProjectCache]:
        """Take this before opening a transaction, never inside one.

        The other order can deadlock, and the transaction could be older than the cache.
        """
        with self._lock:
            if project_id not in self._caches:
                self._caches[project_id] = ProjectCache()
            self._caches.move_to_end(project_id)
            cache = self._caches[project_id]
            self._evict()
        with cache.lock:
            yield cache

    def forget(self, project_id: int) -> None:
        with self._lock:
            self._caches.pop(project_id, None)

    def _evict(self) -> None:
        # Two always stay, so that a pair of huge projects in use do not push each other out.
        while len(self._caches) > 2 and (
            len(self._caches) > MAX_PROJECTS
            or sum(cache.size for cache in self._caches.values()) > MAX_BYTES
        ):
            self._caches.popitem(last=False)
