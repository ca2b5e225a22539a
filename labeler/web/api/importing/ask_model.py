"""Asking the operator's language model for guesses."""

from pydantic import Field

from labeler.documents import AskPreview, PromptRecord
from labeler.service.access import MAX_ID
from labeler.service.language_model import ordering
from labeler.web.api.conventions.fields import Document, Input, Omittable, Paging, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.api.jobs import Job, job_document
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers
from labeler.wording import without_flags

section = Section("prompts", "Have the operator's language model guess the labels.")


class ModelOrder(Input):
    source: Omittable[str] = None
    """The source to go on with, or a name for a new one. By default the model's."""
    prompt: Omittable[str] = None
    """By default the source's, or one made from the guidelines. The classes always follow it."""
    cap: Omittable[int] = Field(default=None, ge=1, le=MAX_ID)
    """The most items that this version is asked about, earlier jobs included."""
    unsure: bool = False
    """Ask only where the project's own model is unsure, the least sure first."""
    retry: bool = False
    """Also send the items that got no reply. Some of them may be paid for twice."""


class ApprovedOrder(ModelOrder):
    approval: str
    """From the preview of the same order."""
    trial: bool = False
    """Send only the trial's few items. The next preview shows their replies."""


@section.operation("POST /projects/<name>/ask-model/preview", AskPreview)
@managers
def preview_model(name: str, body: ModelOrder) -> Document:
    """See what asking a language model would send. It sends nothing."""
    preview = ordering.preview(site(), actor(), name, ordering.Order(**body.arguments()))
    return vars(preview) | {"notes": list(map(without_flags, preview.notes))}


@section.operation("POST /projects/<name>/ask-model", Job, status=202)
@managers
def ask_model(name: str, body: ApprovedOrder) -> Document:
    """Say yes to a preview, or only to its trial."""
    order = ordering.Order(**body.arguments("approval", "trial"))
    job = ordering.submit(site(), actor(), name, order, body.approval, body.trial)
    return job_document(name, job)


@section.operation("DELETE /projects/<name>/ask-model")
@managers
def stop_asking_model(name: str) -> None:
    """Stop asking. The guesses so far count."""
    ordering.stop(site(), actor(), name)


@section.operation("GET /projects/<name>/prompts", [PromptRecord])
@managers
def list_prompts(name: str, query: Paging) -> Document:
    """List the versions of the prompt, oldest first, with their replies and tokens."""
    return page_from(ordering.list_prompts(site(), actor(), name), query)
