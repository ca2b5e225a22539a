"""Finding background work, and claiming it with a lease that a killed worker simply loses."""

import secrets
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Float,
    Select,
    and_,
    bindparam,
    case,
    false,
    func,
    or_,
    select,
    update,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, aliased

from labeler.errors import ConflictError, NotFoundError
from labeler.service import outbox
from labeler.service.access import MAX_ID, Person, lock_project, managed_project
from labeler.service.installation import Installation
from labeler.service.jobs.kinds import DRY_RUN, FOLLOWS, IMPORTS, SIDE_BY_SIDE, UNASKED
from labeler.store.models import FIRST_QUESTION, Job, Pool, Project
from labeler.store.states import EventType, JobState, Status
from labeler.wording import listing

CLAIM_SECONDS = 20
_MAX_RETRY_SECONDS = 600
_MAX_REQUEST_ATTEMPTS = 3
_LOCKED_JOB = (
    select(Job)
    .join(Project)
    .where(Project.status != Status.DELETING)
    .with_for_update(key_share=True, of=Job)
    .execution_options(populate_existing=True)
)


class ClaimLostError(ConflictError):
    def __str__(self) -> str:
        return "The work was taken over by another process, or its project was deleted."


@dataclass(frozen=True)
class Claim:
    job_id: int
    project_id: int
    kind: str
    token: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def lock(self, session: Session) -> tuple[Project, Job]:
        """`fence`, and also lock the project, so that no answer is saved during the write."""
        try:
            project = lock_project(session, self.project_id)
        except NotFoundError:
            raise ClaimLostError from None
        return project, self.fence(session)

    def fence(self, session: Session) -> Job:
        """Every write for a job starts here, so a process that lost its claim writes nothing."""
        job = session.scalar(_LOCKED_JOB.where(Job.id == self.job_id, Job.claim == self.token))
        if job is None:
            raise ClaimLostError
        return job


def due_jobs(site: Installation) -> list[Job]:
    """What people asked for comes first, then whatever has waited longest."""
    with site.database.read() as session:
        return list(session.scalars(_due_jobs(), {"now": site.now()}))


@cache
def _due_jobs() -> Select[Job]:
    """A worker asks ten times a second, and building this costs more than running it."""
    wanted = select(Job).join(Project).where(_is_due(bindparam("now", type_=Float)))
    return wanted.order_by(Job.state, Job.started_at, Job.id)


def claim_job(
    site: Installation, job: Job, hurry: bool = False, wait: float | None = None
) -> Claim | None:
    """None if the job is no longer due, or must wait for another of its project's.

    With `hurry`, a job is due even while it pauses between runs. `wait` is as for `Database.write`.
    """
    if job.kind not in SIDE_BY_SIDE:
        # Most refusals are found here, without holding up annotators.
        with site.database.read() as session:
            if _must_wait(session, job, site.now()):
                return None
    with site.database.write(durable=False, wait=wait) as session:
        if job.kind not in SIDE_BY_SIDE:
            try:
                lock_project(session, job.project_id)
            except NotFoundError:
                return None
        now = site.now()
        due = session.scalar(_LOCKED_JOB.where(Job.id == job.id, _is_due(now, hurry)))
        if due is None or (due.kind not in SIDE_BY_SIDE and _must_wait(session, due, now)):
            return None
        return take(session, due, now)


def take(session: Session, job: Job, now: float, seconds: float = CLAIM_SECONDS) -> Claim:
    """Claim a job that is locked."""
    if job.state != JobState.STANDING:
        interrupted = (
            update(Job)
            .where(Job.project_id == job.project_id, Job.state == JobState.INLINE, Job.id != job.id)
            .where(Job.held_until <= now)
            .values(state=JobState.FAILED, claim=None, error="The command was interrupted.")
        )
        for failed in session.scalars(interrupted.returning(Job)).all():
            _report_failure(session, failed, now)
    token = job.claim = secrets.token_hex(8)
    job.held_until, job.started_at = now + seconds, now
    job.attempts += 1
    job.step, job.share = "", 0.0
    return Claim(job.id, job.project_id, job.kind, token, job.arguments)


@contextmanager
def renewing(site: Installation, claim: Claim, seconds: float = CLAIM_SECONDS) -> Iterator[None]:
    """Keep a claim alive for as long as this process is, and the block runs."""
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(seconds / 5):
            with suppress(DBAPIError):  # the database may be back before the claim lapses
                _update(site, claim, held_until=site.now() + seconds)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def report_progress(site: Installation, claim: Claim, step: str, share: float) -> None:
    """Raises once the claim is lost, so that work which nobody wants ends soon."""
    if not _update(site, claim, step=step, share=share):
        raise ClaimLostError


def explain_wait(site: Installation, job: Job, ahead: Collection[int], wait: float) -> None:
    """Say, as the step of a job that someone asked for, which projects' work it waits for."""
    with site.database.read() as session:
        named = select(Project.name).where(Project.id.in_(ahead)).order_by(Project.key)
        names = list(session.scalars(named))
    step = f"Waiting for other work to end, in {listing(names, 3)}"
    if names and step != job.step:
        unclaimed = update(Job).filter_by(id=job.id, claim=job.claim, state=JobState.PENDING)
        with site.database.write(durable=False, wait=wait) as session:
            session.execute(unclaimed.values(step=step, share=0.0))


def release(site: Installation, claim: Claim, revision: int | None = None, rest: float = 0) -> None:
    """Let go of a job for `rest` seconds: done up to `revision` or, without one, still due."""
    done = {} if revision is None else {"revision": revision}
    until = site.now() + rest if rest else 0.0
    _update(site, claim, claim=None, held_until=until, attempts=0, error=None, **done)


def finish(job: Job, result: dict[str, Any], effect: dict[str, Any] | None = None) -> None:
    """Close a requested job, in the transaction that makes its effect.

    `effect` is what it takes to undo it, beside the entries that have its id as `import_id`.
    """
    job.arguments = job.arguments | {"effect": effect or {}}
    job.state, job.result, job.claim, job.error, job.share = JobState.DONE, result, None, None, 1.0


def fail(site: Installation, claim: Claim, reason: str, *, final: bool = False) -> None:
    """Keep the reason for the manager. Unless `final`, the job is tried again, ever later."""
    with site.database.write() as session:
        project, job = claim.lock(session)
        job.claim, job.error = None, reason
        # A slow failure rests as long as it ran, so that it cannot keep a lane to itself.
        rest = max(2 ** min(job.attempts, 10), site.now() - job.started_at)
        job.held_until = site.now() + min(rest, _MAX_RETRY_SECONDS)
        is_retried = job.state == JobState.STANDING or job.kind in UNASKED
        if not is_retried and (final or job.attempts >= _MAX_REQUEST_ATTEMPTS):
            job.state = JobState.FAILED
            if project.status == Status.IMPORTING:
                project.status = Status.FAILED
            _report_failure(session, job, site.now())


def _report_failure(session: Session, job: Job, now: float) -> None:
    """The reason may quote the file, so it stays with the job."""
    if job.kind in IMPORTS and not job.arguments["options"].get(DRY_RUN):
        project = session.get_one(Project, job.project_id)
        outbox.emit(session, now, project, EventType.IMPORT_FAILED, job=job.id, kind=job.kind)


def get_job(site: Installation, actor: Person, name: str, job_id: int) -> Job:
    with site.database.read() as session:
        project = managed_project(session, actor, name)
        job = session.get(Job, job_id) if 0 < job_id <= MAX_ID else None
    if job is None or job.project_id != project.id or job.state == JobState.STANDING:
        raise NotFoundError(f"{project.name!r} has no job with the id {job_id}.")
    return job


def requested_jobs(site: Installation, actor: Person, name: str) -> list[Job]:
    """The imports and studies that people asked for, newest first."""
    with site.database.read() as session:
        project = managed_project(session, actor, name)
        wanted = select(Job).where(Job.project_id == project.id, Job.state != JobState.STANDING)
        return list(session.scalars(wanted.where(Job.kind.not_in(UNASKED)).order_by(Job.id.desc())))


def done_jobs(session: Session, project: Project) -> list[Job]:
    """Oldest first."""
    done = select(Job).filter_by(project_id=project.id, state=JobState.DONE)
    return list(session.scalars(done.order_by(Job.id)))


def _is_due(now: float | ColumnElement[float], hurry: bool = False) -> ColumnElement[bool]:
    leader, leads = aliased(Job), case(FOLLOWS, value=Job.kind)
    led = select(leader.revision).where(leader.project_id == Job.project_id, leader.kind == leads)
    newest = func.coalesce(led.scalar_subquery(), Project.revision)
    is_loaded = Project.pool.has(Pool.pool_version > 0)
    behind = and_(Job.state == JobState.STANDING, Job.revision < newest, is_loaded)
    resting = Job.claim.is_(None) & Job.error.is_(None) if hurry else false()
    clock_stepped_back = Job.claim.is_(None) & (Job.started_at > now)
    return and_(
        or_(behind, Job.state == JobState.PENDING),
        (Job.held_until <= now) | resting | clock_stepped_back,
        Project.status != Status.DELETING,
    )


def _must_wait(session: Session, job: Job, now: float) -> bool:
    """For a slow job of its project's. What a person asked for never waits for the diagrams."""
    running = select(Job.id).where(
        Job.project_id == job.project_id,
        Job.kind.not_in(SIDE_BY_SIDE),
        Job.claim.is_not(None),
        Job.held_until > now,
    )
    if job.state != JobState.STANDING:
        running = running.where(Job.state != JobState.STANDING)
    return session.scalar(running.limit(1)) is not None


def _update(site: Installation, held: Claim, **values: Any) -> bool:
    """Whether the claim still held."""
    own = update(Job).filter_by(id=held.job_id, claim=held.token)
    with site.database.write(durable=False) as session:
        return bool(session.connection().execute(own.values(values)).rowcount)


def restart_standing(session: Session, project: Project) -> None:
    """Whoever is doing one of the project's standing jobs loses the claim."""
    standing = update(Job).filter_by(project_id=project.id, state=JobState.STANDING)
    session.execute(standing.values(claim=None, held_until=0.0, revision=0))


def about(project: Project) -> ColumnElement[bool]:
    """The jobs that work with the project's question."""
    number = func.coalesce(Job.arguments["question"].as_integer(), FIRST_QUESTION)
    return number == project.question.number
