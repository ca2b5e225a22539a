"""Asking for a study of a project, and reading its result. A worker does it: see `computing`."""

import math
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import arrays, audit_log
from labeler.service.access import Person, editable_project, loaded_project
from labeler.service.classes import class_index
from labeler.service.events import Action
from labeler.service.exports.download import Download, table_download
from labeler.service.installation import Installation
from labeler.service.jobs import claims, requests
from labeler.service.jobs.uploads import find_upload
from labeler.service.jobs.work import Request, question_of
from labeler.service.lineage import Lineage
from labeler.service.project_view import manager_view
from labeler.store.items import ids_of
from labeler.store.models import Job
from labeler.store.states import JobState
from labeler.studies import bounds
from labeler.studies.selection.candidates import HEADER, predicted_rows
from labeler.studies.selection.rules import ESTIMATES, RECOMMENDED, RULES

CLASSIFIER = "select-model"
KERNEL = "select-kernel"
PLAN = "plan"
KINDS = (CLASSIFIER, KERNEL, PLAN)
PREDICTIONS = arrays.PREDICTIONS
"""The stored arrays of what each rule picked, by job."""

_ACTIONS = {
    CLASSIFIER: Action.CLASSIFIERS_COMPARED,
    KERNEL: Action.KERNEL_CHOSEN,
    PLAN: Action.BUDGET_PLANNED,
}


def choose_classifier(
    site: Installation,
    actor: Person,
    name: str,
    upload_id: str,
    estimate: str = ESTIMATES[0],
    positive_class: str | None = None,
) -> Job:
    """Rank uploaded predictions. Without `positive_class`, each class is set against the rest."""
    uploaded = {PREDICTIONS: upload_id}
    requests.check_uploads(site, actor, uploaded)
    options = _label_options(site, actor, name, estimate, positive_class)
    with site.database.read() as session:
        if loaded_project(session, actor, name).question.multilabel:
            raise ConflictError("This study ranks classifiers that give one class, and not tags.")
    options["file"] = find_upload(site, upload_id).filename
    return _submit(site, actor, name, Request(CLASSIFIER, options=options), uploaded)


def choose_kernel(
    site: Installation,
    actor: Person,
    name: str,
    labels: str = ESTIMATES[0],
    positive_class: str | None = None,
    max_dimension: int = 1,
    complex_scale: float | None = None,
) -> Job:
    """From the whole pool with its completed labels, or from the answered items alone."""
    if max_dimension not in (1, 2):
        raise InputError(f"The highest dimension must be 1 or 2, not {max_dimension!r}.")
    if complex_scale is not None and not 0 < complex_scale < math.inf:
        raise InputError(f"The scale of the complex must be above 0, not {complex_scale!r}.")
    options = _label_options(site, actor, name, labels, positive_class)
    options |= {"max_dimension": max_dimension, "complex_scale": complex_scale}
    return _submit(site, actor, name, Request(KERNEL, options=options), {})


def plan_budget(
    site: Installation, actor: Person, name: str, numbers: Mapping[str, Any], check: bool = False
) -> Job:
    """`numbers` are arguments of `bounds.plan_budget`. A broken assumption is refused at once."""
    with site.database.read() as session:
        loaded_project(session, actor, name)
    bounds.plan_budget(**numbers)
    options = {"numbers": dict(numbers), "check": check}
    return _submit(site, actor, name, Request(PLAN, options=options), {})


def latest_study(
    site: Installation, actor: Person, name: str, kind: str
) -> tuple[Job | None, Job | None]:
    """The newest study of a kind, whatever its state, and the newest that has a result."""
    with site.database.read() as session:
        project = loaded_project(session, actor, name)
        own = select(Job).filter_by(project_id=project.id, kind=kind).where(claims.about(project))
        newest = own.order_by(Job.id.desc()).limit(1)
        return session.scalar(newest), session.scalar(newest.filter_by(state=JobState.DONE))


def chosen_predictions(
    site: Installation,
    actor: Person,
    name: str,
    job_id: int,
    rule: str = RECOMMENDED,
    format: str = "csv",
) -> Download:
    """What a rule's pick predicts for each item, marked as inferred."""
    job = claims.get_job(site, actor, name, job_id)
    if rule not in RULES:
        raise InputError(f"The rule is one of {', '.join(RULES)}; not {rule!r}.")
    with site.database.read() as session:
        project = loaded_project(session, actor, name).about(question_of(job.arguments))
        stored = arrays.load(session, project.id, PREDICTIONS, job.id)
    if job.state != JobState.DONE or not stored:
        raise NotFoundError(f"Job {job_id} is not a finished comparison of classifiers.")
    labels, confidence = stored[rule], stored.get(f"{rule}_confidence")
    compared, lineage = set(stored.get("rows", range(len(labels)))), Lineage.of(project)
    with site.database.read() as session:
        ids = ids_of(session, project.id, sorted(compared)).values()
    names = [lineage.called(code) for code in range(len(lineage.names))]
    rows = predicted_rows(ids, names, labels, confidence)
    return table_download(f"{project.stem}-predictions-{rule}", format, HEADER, rows)


def _label_options(
    site: Installation, actor: Person, name: str, estimate: str, positive_class: str | None
) -> dict[str, Any]:
    with manager_view(site, actor, name) as (_, project, ledger, _):
        seen = len(+ledger.tally.class_counts)
    if estimate not in ESTIMATES:
        raise InputError(f"The labels are {' or '.join(ESTIMATES)}, not {estimate!r}.")
    if seen < 2:
        raise ConflictError(f"This needs answers of two classes or more; {name!r} has {seen}.")
    positive = None if positive_class is None else class_index(project, positive_class)
    return {"estimate": estimate, "positive": positive}


def _submit(
    site: Installation, actor: Person, name: str, request: Request, uploaded: Mapping[str, str]
) -> Job:
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        same = select(Job.id).filter_by(project_id=project.id, kind=request.kind)
        if session.scalar(same.filter_by(state=JobState.PENDING).limit(1)):
            raise ConflictError(
                "A study of this kind is still under way. Try when it has ended.", "job_under_way"
            )
        audit_log.record(session, site.now(), actor, _ACTIONS[request.kind], project=project)
        return requests.add_job(session, project, actor, request, uploaded)
