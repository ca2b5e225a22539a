"""What an import or a change of column roles will do, shown before it is done."""

from dataclasses import replace

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.pools.options import ReadOptions
from labeler.service.importing import plans
from labeler.service.jobs import requests
from labeler.service.jobs.work import Request, filenames_of
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers
from labeler.web.manage.file_forms import fields_of, reading_of
from labeler.web.manage.managing import ready_project

blueprint = Blueprint("previews", __name__)  # A part of the Data tab, under its address.


@blueprint.get("/previews/<int:id>")
@managers
def page(name: str, id: int) -> str:
    project = ready_project(name)
    job, is_started = plans.find_preview(site(), actor(), name, id)
    reading = ReadOptions.from_dict(job.arguments["reading"])
    return render_template(
        "project_data/preview.html",
        project=project,
        job=job,
        is_started=is_started,
        filenames=filenames_of(job.arguments),
        form=fields_of(reading),
        label_map=reading.label_map,
    )


@blueprint.post("/previews/<int:id>")
@managers
def decide(name: str, id: int) -> ResponseReturnValue:
    """Start the import, or preview it again as the form says."""
    form = request.form
    job, _ = plans.find_preview(site(), actor(), name, id)
    before, reading = ReadOptions.from_dict(job.arguments["reading"]), reading_of(form)
    # A choice that was changed since the preview has to be previewed too.
    if "start" in form and reading.label_map == before.label_map:
        plans.carry_out(site(), actor(), name, id)
        return redirect(url_for("project_data.page", name=name), 303)
    label_column = form.get("offer", reading.label_column)
    reading = replace(reading, label_column=label_column, roles=before.roles)
    options = {"skip_unmatched": True} if "skip_unmatched" in form else {}
    job = plans.preview_again(site(), actor(), name, id, reading, options)
    return redirect(url_for(".page", name=name, id=job.id), 303)


@blueprint.get("/columns")
@managers
def columns(name: str) -> str:
    return render_template("project_data/columns.html", project=ready_project(name))


@blueprint.post("/columns")
@managers
def change_columns(name: str) -> ResponseReturnValue:
    roles = {
        column["name"]: role
        for at, column in enumerate(ready_project(name).pool.columns)
        if (role := request.form.get(f"role-{at}", column["role"])) != column["role"]
    }
    if not roles:
        raise InputError("Give at least one column another role than it has.")
    wanted = Request("change-roles", ReadOptions(roles=roles)).as_dry_run()
    job = requests.submit(site(), actor(), name, wanted, {})
    return redirect(url_for(".page", name=name, id=job.id), 303)
