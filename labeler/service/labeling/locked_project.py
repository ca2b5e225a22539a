"""Work under a project's lock. Requests that wait together share one transaction and one commit.

The next item depends on an answer that is not yet committed, so the cache runs ahead of the
database while its lock is held, and is dropped if the commit fails.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import bindparam, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.loop.loop import Loop
from labeler.service import outbox
from labeler.service.access import Person, project_by_id, role_in
from labeler.service.answer_log.cache import ProjectCache
from labeler.service.answer_log.ledger import Ledger, Replies
from labeler.service.installation import Installation
from labeler.service.labeling.leases import Leases
from labeler.store import prepared
from labeler.store.models import Project

T = TypeVar("T")

_THE_PROJECT = Project.id == bindparam("project")
_LOCK = select(Project.row_version).where(_THE_PROJECT).with_for_update(key_share=True)
_STORE = update(Project).where(_THE_PROJECT)


@dataclass
class CachedProject:
    """A project and its leases, kept between transactions until the stored `row_version` rises."""

    row_version: int
    project: Project
    leases: Leases
    edits: int = 0


class LockedProject:
    """What a request works with. It may refuse with an `InputError` until it has written.

    `project` is in no session, and has no question named. Of its columns, only `spent` and those
    that the log keeps are stored, unless they are changed inside `editing`.
    """

    def __init__(
        self, session: Session, cache: ProjectCache, cached: CachedProject, now: float
    ) -> None:
        self.session, self.cache, self.now = session, cache, now
        self.project, self.leases = cached.project, cached.leases
        self._cached = cached
        self._roles: dict[int | None, str | None] = {}

    def about(self, question: int) -> "LockedProject":
        """With this question named, which `ledger` and `loop` need where there are several."""
        named = copy(self)
        named.project = self.project.about(question)
        return named

    def each_question(self) -> list["LockedProject"]:
        return [self.about(one.number) for one in self.project.questions]

    @property
    def ledgers(self) -> list[Ledger]:
        return self.cache.ledgers(self.session, self.project)

    @property
    def team_ledger(self) -> Ledger:
        """For what all of them say alike: who has replied, skipped or been set aside."""
        return self.cache.ledger(self.session, self.project.about(self.project.questions[0].number))

    @property
    def ledger(self) -> Ledger:
        """It includes what this transaction has appended."""
        return self.cache.ledger(self.session, self.project)

    @property
    def replies(self) -> Replies:
        return self.team_ledger.replies

    @property
    def loop(self) -> Loop:
        return self.cache.loop(self.session, self.project)

    @property
    def written(self) -> tuple[int, ...]:
        """A value that changes with every write, to tell whether there has been one."""
        return self.leases.changes, self.project.log_length, self._cached.edits

    def role_of(self, actor: Person) -> str | None:
        if actor.id not in self._roles:
            self._roles[actor.id] = role_in(self.session, actor, self.project)
        return self._roles[actor.id]

    @contextmanager
    def editing(self) -> Iterator[None]:
        self._cached.edits += 1
        self.session.add(self.project.whole)
        try:
            yield
            self.session.flush()
        finally:
            self.session.expunge(self.project.whole)


@dataclass(eq=False, repr=False)
class _Request:
    work: Callable[[LockedProject], Any]
    proposes: bool
    is_done: bool = False
    result: Any = None
    error: Exception | None = None


def run_locked(
    site: Installation, project_id: int, work: Callable[[LockedProject], T], proposes: bool
) -> T:
    """Do the work, perhaps in another thread, and return once it is on disk.

    `proposes` says whether it may use the loop, which is then made ready before the lock is taken.
    """
    cache, own = site.caches.of(project_id), _Request(work, proposes)
    cache.waiting.append(own)
    try:
        with site.caches.holding(cache):
            while not own.is_done:
                _serve(site, project_id, cache)
    finally:
        if not own.is_done:
            with suppress(ValueError):
                cache.waiting.remove(own)
    if own.error:
        raise own.error
    return own.result


def _serve(site: Installation, project_id: int, cache: ProjectCache) -> None:
    proposes = any(waiting.proposes for waiting in cache.waiting.copy())
    if not _commit_waiting(
        site, project_id, cache, lambda project: cache.is_close_to(project, proposes)
    ):
        # Slow catching up happens outside the lock, which on SQLite covers every project.
        with site.database.read() as session:
            cache.catch_up(session, project_by_id(session, project_id), proposes)
        _commit_waiting(site, project_id, cache, lambda _: True)


def _commit_waiting(
    site: Installation, project_id: int, cache: ProjectCache, is_ready: Callable[[Project], bool]
) -> bool:
    """Run the waiting requests in one transaction. False, with none run, unless `is_ready`."""
    taken: list[_Request] = []
    running = None
    try:
        with site.database.write() as session:
            cached = _lock(session, project_id, cache)
            if not is_ready(cached.project):
                return False
            with suppress(IndexError):
                while True:
                    taken.append(cache.waiting.popleft())
            locked = LockedProject(session, cache, cached, site.now())
            before = locked.written
            cached.leases.sweep(session, locked.now)
            for running in taken:
                _run_one(locked, running)
            running = None
            if locked.written != before:
                _store(locked, cached)
    except BaseException as error:
        if not taken:
            raise
        cache.drop_uncommitted()
        if not isinstance(error, Exception):
            cache.waiting.extend(taken)
            raise
        # If one request's own code failed, the others go back in the queue to be tried again.
        failed = taken if running is None or isinstance(error, DBAPIError) else [running]
        cache.waiting.extend(waiting for waiting in taken if waiting not in failed)
        for waiting in (taken := failed):
            waiting.error = error
    for waiting in taken:
        waiting.is_done = True
    return True


def _run_one(locked: LockedProject, waiting: _Request) -> None:
    before, waiting.error = locked.written, None
    try:
        waiting.result = waiting.work(locked)
    except InputError as refusal:
        if locked.written != before:
            raise
        waiting.error = refusal


def _lock(session: Session, project_id: int, cache: ProjectCache) -> CachedProject:
    found = prepared.rows(session.connection(), _LOCK, {"project": project_id})
    if cache.cached_project is None or found != [(cache.cached_project.row_version,)]:
        project = project_by_id(session, project_id).whole
        session.expunge(project)
        cache.cached_project = CachedProject(project.row_version, project, Leases(session, project))
    return cache.cached_project


def _store(locked: LockedProject, cached: CachedProject) -> None:
    project = cached.project
    cached.row_version += 1
    counts = {"spent": project.spent, "log_length": project.log_length}
    counts |= {
        "revision": project.revision,
        "row_version": cached.row_version,
        "project": project.id,
    }
    prepared.write(locked.session.connection(), _STORE, counts)
    if project.spent == project.budget:
        outbox.emit_once(locked.session, locked.now, project, outbox.budget_spent(project))
    locked.cache.ledgers(locked.session, project)
