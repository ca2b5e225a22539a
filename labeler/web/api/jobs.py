"""Work that goes on after its request has been answered."""

from typing import Annotated

from flask import url_for

from labeler.service.jobs import claims, requests
from labeler.service.jobs.work import Request
from labeler.store import models
from labeler.store.states import JobState
from labeler.web.api.conventions.fields import (
    Document,
    Message,
    Output,
    Paging,
    Report,
    one_of,
    page_from,
)
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("jobs", "Imports and studies run in the background. Follow them here.")


class Job(Output):
    id: int
    kind: str
    state: Annotated[str, one_of([JobState.PENDING, JobState.DONE, JobState.FAILED])]
    step: str
    """What it is doing."""
    share: float
    """How much of that step is done, from 0 to 1."""
    result: Report | None
    """Once it is done. The fields depend on its kind."""
    error: Message | None
    """Why it failed."""
    url: str
    """Where to follow it."""


def job_document(name: str, job: models.Job) -> Document:
    state = JobState.PENDING if job.state == JobState.INLINE else job.state
    return {field: getattr(job, field) for field in ("id", "kind", "step", "share")} | {
        "state": state,
        "result": job.result if state == JobState.DONE else None,
        "error": job.error if state == JobState.FAILED else None,
        "url": url_for("api.jobs.get_job", name=name, id=job.id),
    }


def start_job(name: str, request: Request, uploads: dict[str, str]) -> Document:
    return job_document(name, requests.submit(site(), actor(), name, request, uploads))


@section.operation("GET /projects/<name>/jobs", [Job])
@managers
def list_jobs(name: str, query: Paging) -> Document:
    """List a project's imports and studies, newest first."""
    asked = claims.requested_jobs(site(), actor(), name)
    return page_from([job_document(name, job) for job in asked], query)


@section.operation("GET /projects/<name>/jobs/<int:id>", Job)
@managers
def get_job(name: str, id: int) -> Document:
    """Get a job's progress or result."""
    return job_document(name, claims.get_job(site(), actor(), name, id))
