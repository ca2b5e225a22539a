"""A new project: upload, correct the preview, and watch the import."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.limits import MAX_UPLOAD_BYTES
from labeler.pools.pool import HIDDEN_ROLES
from labeler.service.importing.previews import StillReadingError, UploadPreview, preview_upload
from labeler.service.items.views import Cell, ItemView
from labeler.service.jobs import claims, uploads
from labeler.service.jobs.work import Request
from labeler.service.projects import lifecycle, managing
from labeler.service.projects.copies import copy_of
from labeler.service.projects.settings import ProjectSettings
from labeler.service.text import name_key
from labeler.store.models import Job, Project
from labeler.store.states import Status
from labeler.web.context import actor, site
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers, site_managers, takes_files
from labeler.web.manage import settings_form
from labeler.web.manage.file_forms import after_upload, save_files
from labeler.web.manage.managing import ready_project
from labeler.web.manage.project_draft import Draft
from labeler.wording import listing

blueprint = Blueprint("new_project", __name__)

_DEFAULTS = ProjectSettings(classes=["a", "b"], budget=200)
_CELLS_SHOWN = 200
_COLUMNS_LISTED = 40


@blueprint.get("/new")
@managers
def page() -> str:
    return render_template("new_project/upload.html", max_bytes=MAX_UPLOAD_BYTES)


@blueprint.post("/new")
@takes_files
@managers
def upload() -> ResponseReturnValue:
    uploaded: dict[str, Any] = save_files(uploads.PURPOSES, needed="pool")
    return after_upload(url_for(".preview", **uploaded))


@blueprint.get("/new/preview")
@managers
def preview() -> ResponseReturnValue:
    if "pool" not in request.args:
        return redirect(url_for(".page"))
    kept = uploads.kept_draft(site(), request.args["pool"])
    return _preview_page(Draft(**kept) if kept else Draft(request.args.to_dict()))


@blueprint.post("/new/preview")
@managers
def create() -> ResponseReturnValue:
    """Create the project if the form says so and nothing is amiss; else show the preview again."""
    draft = Draft.posted(request.form)
    draft.fields.pop("csrf_token", None)
    uploads.keep_draft(site(), draft.uploads["pool"], asdict(draft))  # A reload finds it again.
    if "create" not in request.form or draft.roles is None:
        return _preview_page(draft)
    name = draft.fields.get("name", "").strip()
    try:
        settings, wanted = _as_copy(draft) if draft.source else (draft.settings(), draft.request())
        with suppress(StillReadingError):  # The import makes the same checks.
            seen = _look(draft)
            if problem := seen.pool.problem or _stray_labels(draft, seen):
                raise InputError(problem)
        lifecycle.submit_project(site(), actor(), name, settings, wanted, draft.uploads)
    except InputError as error:
        return _preview_page(draft, str(error)), status_of(error)
    return redirect(url_for(".progress", name=name), 303)


@blueprint.get("/projects/<name>/copy")
@site_managers
def copy_form(name: str) -> str:
    project = ready_project(name)
    shown = {"name": _free_name(project.name), "max_bytes": MAX_UPLOAD_BYTES}
    return render_template("new_project/copy.html", project=project, **shown)


@blueprint.post("/projects/<name>/copy")
@takes_files
@site_managers
def copy(name: str) -> ResponseReturnValue:
    new, kept = request.form.get("name", "").strip(), request.form.get("keep", "labels")
    if kept == "neither":
        uploaded: dict[str, Any] = save_files(("pool", "table", "embeddings"), needed="pool")
        return after_upload(url_for(".preview", source=name, name=new, **uploaded))
    settings, wanted = copy_of(site(), actor(), name, kept == "labels")
    lifecycle.submit_project(site(), actor(), new, settings, wanted, {})
    return after_upload(url_for(".progress", name=new))


@blueprint.get("/projects/<name>/import")
@managers
def progress(name: str) -> str:
    project, job = _import_of(name)
    return render_template("new_project/progress.html", project=project, job=job)


@blueprint.get("/projects/<name>/import/again")
@site_managers
def again(name: str) -> ResponseReturnValue:
    project, job = _import_of(name)
    if project.status != Status.FAILED:
        return redirect(url_for(".progress", name=name))
    return _preview_page(Draft.of_import(project, job), job.error)


def _import_of(name: str) -> tuple[Project, Job]:
    # Read in this order, a finished job never stands beside a project that is still importing.
    job = claims.requested_jobs(site(), actor(), name)[-1]
    return managing.get_project(site(), actor(), name), job


def _as_copy(draft: Draft) -> tuple[ProjectSettings, Request]:
    """It also gives the draft its source's classes."""
    own = draft.request()
    settings, wanted = copy_of(site(), actor(), draft.source or "", new_pool=own.reading)
    draft.fields["classes"] = "\n".join(settings.classes)
    draft.fields["multilabel"] = "yes" if settings.multilabel else ""
    reading = replace(wanted.reading, classes=tuple(settings.classes))
    return settings, Request(wanted.kind, reading, {**wanted.options, **own.options})


def _look(draft: Draft) -> UploadPreview:
    files, reading = draft.uploads, _as_copy(draft)[1].reading if draft.source else draft.reading()
    return preview_upload(site(), actor(), files, reading, draft.truth_column, impatient=True)


def _look_and_suggest(draft: Draft) -> UploadPreview:
    """Suggested classes and roles bear on how the file is read, so it may be read again."""
    if draft.roles is None and not draft.source:
        draft.suggest([])  # The columns are new, so what was suggested from the old ones goes.
    seen, read_with = _look(draft), draft.reading()
    columns = [column.name for column in seen.pool.columns]
    draft.settle_roles(columns, {} if draft.source else seen.role_for_labels())
    if seen.classes and not draft.source:
        draft.suggest(seen.classes)
    with suppress(StillReadingError):  # A large file is shown as it was read the first time.
        return seen if draft.reading() == read_with else _look(draft)
    return seen


def _stray_labels(draft: Draft, seen: UploadPreview) -> str | None:
    if not (draft.classes and seen.unknown_labels):
        return None
    names = [one.label for one in seen.unknown_labels]
    it = "each" if names[1:] else "it"
    return (
        f"The labels include {listing(names, 5)}. Add {it} to the classes, or say what {it} means."
    )


def _preview_page(draft: Draft, error: str | None = None) -> str:
    files = {purpose: uploads.find_upload(site(), id_) for purpose, id_ in draft.uploads.items()}
    fields = settings_form.fields_of(_DEFAULTS) | settings_form.draft_recall_fields({})
    shown: dict[str, Any] = {"seen": None}
    try:
        seen = _look_and_suggest(draft)
    except StillReadingError:
        shown["is_reading"] = True
    except InputError as unreadable:
        shown["problem"] = str(unreadable)
    else:
        shown = _understood(draft, seen)
        fields["budget"] = str(min(_DEFAULTS.budget, seen.pool.rows))
    if "name" not in draft.fields:
        fields["name"] = _free_name(PurePath(files["pool"].filename).stem)
    form = fields | draft.fields
    return render_template(
        "new_project/preview.html", draft=draft, form=form, files=files, error=error, **shown
    )


def _understood(draft: Draft, seen: UploadPreview) -> dict[str, Any]:
    pool = seen.pool
    # What is hidden here stays so, even if the classes that gave it away are typed anew.
    stated = {c.name: c.role for c in pool.columns if c.role == "ignored"} | (draft.roles or {})
    # A role that comes back equal to its guess is left to be guessed again.
    columns = [
        vars(c) | ({"role": stated[c.name], "guess": ""} if c.name in stated else {"guess": c.role})
        for c in pool.columns
    ]
    if not draft.fields.get("every_column"):
        columns = [
            column
            for at, column in enumerate(columns)
            if at < _COLUMNS_LISTED or column["guess"] != "number" or column is columns[-1]
        ]
    unseen = set() if draft.fields.get("show_ids") == "yes" else pool.identifying
    cells = [
        Cell(column.name, column.role, value)
        for column, value in zip(pool.columns, pool.first_item, strict=True)
        if stated.get(column.name, column.role) not in HIDDEN_ROLES and column.name not in unseen
    ]
    return {
        "seen": seen,
        "problem": pool.problem or _stray_labels(draft, seen),
        "columns": columns,
        "item": ItemView(0, "1", cells[:_CELLS_SHOWN], kind_named(pool.kind), pool.details, ""),
        "address": lambda part: pool.parts[part].data_url,
    }


def _free_name(stem: str) -> str:
    taken = {project.key for project in managing.list_projects(site(), actor())}
    names = [stem, *(f"{stem} {number}" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name_key(name) not in taken)
