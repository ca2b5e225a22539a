"""The Versions tab: saving a version, and everything that one holds."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.service.versions import reading, saving
from labeler.web.context import actor, site
from labeler.web.dashboard.report import report_of_version
from labeler.web.downloads import download
from labeler.web.errors import status_of
from labeler.web.guards.rules import managers, viewers
from labeler.web.manage.managing import done, ready_project

blueprint = Blueprint("versions", __name__, url_prefix="/projects/<name>/versions")

# The report has its own scripts and its own policy. It is shown as if from another site.
_APART = "sandbox allow-scripts allow-downloads; frame-ancestors 'none'"


@blueprint.get("")
@viewers
def page(name: str) -> str:
    return _page(name)


@blueprint.post("")
@managers
def save(name: str) -> ResponseReturnValue:
    version, note = (request.form.get(field, "") for field in ("version", "note"))
    try:
        saved = saving.save_version(site(), actor(), name, version, report_of_version, note)
    except InputError as error:
        return _page(name, str(error)), status_of(error)
    return done("The version is saved.", url_for(".one", name=name, version=saved.name))


@blueprint.get("/<version>")
@viewers
def one(name: str, version: str) -> ResponseReturnValue:
    project, saved = ready_project(name), reading.get_version(site(), actor(), name, version)
    if "questions" in saved.about:
        first = next(iter(saved.about["questions"]))
        return redirect(url_for(".one", name=name, version=version, question=first))
    offered = reading.formats_in(saved)
    return render_template("versions/version.html", project=project, version=saved, offered=offered)


@blueprint.get("/<version>/export")
@viewers
def export(name: str, version: str) -> ResponseReturnValue:
    content, format = request.args.get("content", "labels"), request.args.get("format", "csv")
    return download(reading.export_version(site(), actor(), name, version, content, format))


@blueprint.get("/<version>/report")
@viewers
def report(name: str, version: str) -> ResponseReturnValue:
    response = download(reading.export_version(site(), actor(), name, version, "report"))
    del response.headers["Content-Disposition"]
    response.headers["Content-Security-Policy"] = _APART
    return response


def _page(name: str, error: str | None = None) -> str:
    project, saved = ready_project(name), reading.list_versions(site(), actor(), name)
    return render_template("versions/page.html", project=project, versions=saved, error=error)
