"""How far a pool has been prepared, for those who watch."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.service.jobs import kinds
from labeler.store.models import Job, Project


@dataclass(frozen=True)
class Preparation:
    ready: int
    """The items that people can be asked about so far: a random sample."""
    step: str
    share: float
    """Of that step, from 0 to 1."""
    error: str | None
    """Why the last attempt failed. It is tried again."""


def preparation_of(session: Session, project: Project, now: float) -> Preparation | None:
    """None once every item is prepared."""
    if project.pool.is_prepared:
        return None
    job = session.scalars(select(Job).filter_by(project_id=project.id, kind=kinds.PREPARE)).one()
    ready = project.pool.measured_count
    if job.claim and job.held_until > now:
        return Preparation(ready, job.step or "Starting", job.share, job.error)
    return Preparation(ready, "Waiting for a worker", 0, job.error)
