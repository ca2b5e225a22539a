"""Work that goes on after its request has been answered."""

from apiflask import Schema
from flask import url_for

from labeler.service.jobs import claims
from labeler.store import models
from labeler.store.states import JobState
from labeler.web.api.conventions.fields import choice, message, number, report, text, whole
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("jobs", "Imports and studies run in the background. Follow them here.")

Accepted = tuple[Document, dict[str, str]]


class Job(Schema):
    id = whole()
    kind = text()
    state = choice(["pending", "done", "failed"])
    step = text("What it is doing.")
    share = number("How much of that step is done, from 0 to 1.")
    result = report("Once it is done. The fields depend on its kind.", null=True)
    error = message("Why it failed.", null=True)
    url = text("Where to follow it.")


def _described(name: str, job: models.Job) -> Document:
    state = JobState.PENDING if job.state == JobState.INLINE else job.state
    return {field: getattr(job, field) for field in ("id", "kind", "step", "share")} | {
        "state": state,
        "result": job.result if state == JobState.DONE else None,
        "error": job.error if state == JobState.FAILED else None,
        "url": url_for("api.jobs.get_job", name=name, id=job.id),
    }


def accepted(name: str, job: models.Job) -> Accepted:
    document = _described(name, job)
    return document, {"Location": document["url"]}


@section.operation("GET /projects/<name>/jobs", [Job])
@managers
def list_jobs(name: str, query: Document) -> Document:
    """List a project's imports and studies, newest first."""
    asked = claims.requested_jobs(site(), actor(), name)
    return page_from([_described(name, job) for job in asked], query)


@section.operation("GET /projects/<name>/jobs/<int:id>", Job)
@managers
def get_job(name: str, id: int) -> Document:
    """Get a job's progress or result."""
    return _described(name, claims.get_job(site(), actor(), name, id))
