"""Files out of a project and into it, and what its pool and graph are like."""

from dataclasses import asdict
from functools import partial

from flask import Blueprint, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.batch import CHANGES, checked_name
from labeler.errors import BusyError, InputError
from labeler.graph.spec import GraphSpec
from labeler.pools.limits import MAX_UPLOAD_BYTES
from labeler.service.batches.exports import export_batch
from labeler.service.changing import taking_back
from labeler.service.importing import guesses, plans
from labeler.service.jobs import claims, kinds, requests
from labeler.service.jobs.work import Request
from labeler.service.projects import exports, predictions
from labeler.service.projects.overview import overview
from labeler.service.quality import curation
from labeler.service.results.awaiting import NotCurrentError
from labeler.store.models import Job
from labeler.store.states import JobState
from labeler.web.context import actor, site
from labeler.web.downloads import download, download_when_current
from labeler.web.guards.rules import managers, takes_files, viewers
from labeler.web.manage import ask_model, import_previews
from labeler.web.manage.file_forms import after_upload, reading_of, save_files
from labeler.web.manage.managing import done, ready_project

blueprint = Blueprint("project_data", __name__, url_prefix="/projects/<name>/data")
blueprint.register_blueprint(import_previews.blueprint)
blueprint.register_blueprint(ask_model.blueprint)

_JOBS_LISTED = 3
_LISTED_SECONDS = 24 * 3600


@blueprint.app_template_global()
def job_title(job: Job) -> str | None:
    if job.arguments["options"].get("gold"):
        return "Import gold labels"
    return kinds.IMPORTS[job.kind].title if job.kind in kinds.IMPORTS else None


@blueprint.get("")
@managers
def page(name: str) -> str:
    recent = [
        job
        for job in plans.open_previews(claims.requested_jobs(site(), actor(), name))
        if job_title(job)
        if job.state == JobState.PENDING or site().now() - job.started_at < _LISTED_SECONDS
    ]
    project = ready_project(name)
    return render_template(
        "project_data/page.html",
        project=project,
        counts=overview(site(), actor(), name),
        graph=GraphSpec(**project.pool.graph),
        jobs=recent[:_JOBS_LISTED],
        imports=taking_back.imports(site(), actor(), name),
        max_bytes=MAX_UPLOAD_BYTES,
    )


@blueprint.get("/export")
@viewers
def export(name: str) -> ResponseReturnValue:
    content, format = request.args.get("content", "labels"), request.args.get("format", "csv")
    make = partial(exports.export, site(), actor(), name, content, format)
    make = partial(make, by=request.args.get("by"))
    if (batch := request.args.get("batch")) or content == CHANGES:
        make = partial(export_batch, site(), actor(), name, batch, content, format)
    return download_when_current(name, content, make)


@blueprint.get("/export/progress")
@viewers
def export_progress(name: str) -> ResponseReturnValue:
    content, revision = request.args.get("content", ""), request.args.get("revision", type=int)
    try:
        exports.await_current(site(), actor(), name, content, 0, revision)
    except NotCurrentError as late:
        return jsonify(ready=False, step=late.step, failed=False)
    except BusyError as error:
        return jsonify(ready=False, step=str(error), failed=True)
    return jsonify(ready=True)


@blueprint.post("/imports/<int:id>/undo")
@managers
def undo_import(name: str, id: int) -> ResponseReturnValue:
    requests.submit(site(), actor(), name, taking_back.undoing(site(), actor(), name, id), {})
    return redirect(url_for(".page", name=name), 303)


@blueprint.post("/vouch")
@managers
def vouch(name: str) -> ResponseReturnValue:
    vouched = request.form.get("vouched") == "yes"
    curation.vouch_for_imports(site(), actor(), name, vouched)
    outcome = "now count as answers" if vouched else "are checked like inferred ones again"
    return done(f"The imported labels {outcome}.", url_for(".page", name=name))


@blueprint.post("/items")
@takes_files
@managers
def add_items(name: str) -> ResponseReturnValue:
    batch = checked_name(typed) if (typed := request.form.get("batch", "").strip()) else None
    uploaded = save_files(("pool", "table", "embeddings"), needed="pool")
    return _submit(name, "add-items", uploaded, batch=batch)


@blueprint.post("/labels")
@takes_files
@managers
def import_labels(name: str) -> ResponseReturnValue:
    uploaded = save_files(["labels"], needed="labels")
    return _submit(name, "import-labels", uploaded, gold="gold" in request.form)


@blueprint.post("/answers")
@takes_files
@managers
def import_answers(name: str) -> ResponseReturnValue:
    return _submit(name, "import-answers", save_files(["answers"], needed="answers"))


@blueprint.post("/truth")
@takes_files
@managers
def import_truth(name: str) -> ResponseReturnValue:
    return _submit(name, "import-truth", save_files(["truth"], needed="truth"))


@blueprint.post("/features")
@takes_files
@managers
def switch_features(name: str) -> ResponseReturnValue:
    current = GraphSpec(**ready_project(name).pool.graph)
    typed = request.form.get("graph", "").strip() or str(current)
    bridges = request.form.get("bridges", "yes" if current.bridges else "no") == "yes"
    graph, model = GraphSpec.parse(typed, bridges), reading_of(request.form).model
    if model and request.files.get("embeddings"):
        raise InputError("Give either an embeddings file or a model, not both.")
    uploaded = save_files(["embeddings"])
    if graph == current and not uploaded and not model:
        raise InputError("Give an embeddings file, a model or another graph to switch to.")
    return _submit(name, "rebuild", uploaded, graph=asdict(graph))


@blueprint.post("/suggestions")
@takes_files
@managers
def import_suggestions(name: str) -> ResponseReturnValue:
    uploaded = save_files(["suggestions"], needed="suggestions")
    return _submit(name, "import-suggestions", uploaded, source=request.form.get("source"))


@blueprint.post("/suggestions/remove")
@managers
def remove_suggestions(name: str) -> ResponseReturnValue:
    guesses.remove_source(site(), actor(), name, request.form.get("source", ""))
    return done("The suggestions are removed.", url_for("project_data.page", name=name))


@blueprint.get("/model")
@viewers
def export_model(name: str) -> ResponseReturnValue:
    return download(predictions.export_model(site(), actor(), name))


def _submit(
    name: str, kind: str, uploaded: dict[str, str], **options: object
) -> ResponseReturnValue:
    """A file is previewed first."""
    wanted = Request(kind, reading_of(request.form), options)
    if not uploaded:
        requests.submit(site(), actor(), name, wanted, {})
        return after_upload(url_for(".page", name=name))
    job = requests.submit(site(), actor(), name, wanted.as_dry_run(), uploaded)
    return after_upload(url_for(".previews.page", name=name, id=job.id))
