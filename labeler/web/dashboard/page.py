"""A manager's dashboard, and the polling that keeps it current."""

from functools import partial

from flask import (
    Blueprint,
    flash,
    get_template_attribute,
    jsonify,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from labeler.errors import InputError
from labeler.service.labeling.project_state import Step
from labeler.service.projects import managing
from labeler.service.projects.overview import Versions, current_versions
from labeler.service.projects.questions import standings
from labeler.service.projects.summaries import state_of
from labeler.service.quality import curation
from labeler.web.context import actor, site
from labeler.web.dashboard.board import Board
from labeler.web.dashboard.report import report
from labeler.web.downloads import download_when_current
from labeler.web.guards.rules import managers, viewers
from labeler.web.manage.managing import done, ready_project, typed_number
from labeler.wording import counted

blueprint = Blueprint("dashboard", __name__, url_prefix="/projects/<name>")

LIVE_PARTS = (
    *("status", "simulated", "pause", "notices", "verdict"),
    *("tabs", "forecast", "agreement", "test_set", "classes", "sources", "budget_advice"),
    *("figures", "shape_figures", "loops", "completed", "answered", "changes"),
)
"""Macros of dashboard/parts.html. Each fills the element whose `data-part` names it."""


@blueprint.get("")
@viewers
def page(name: str) -> ResponseReturnValue:
    if (project := ready_project(name)).needs_question:
        return render_template(
            "questions/overview.html",
            project=project,
            standings=standings(site(), actor(), name),
            state=state_of(site(), actor(), project),
        )
    versions = current_versions(site(), actor(), name)
    board = Board.read(name, request.args.get("class"))
    data = board.chart_data(versions, Versions())
    return render_template("dashboard/page.html", project=board.project, board=board, data=data)


@blueprint.get("/changes")
@viewers
def changes(name: str) -> ResponseReturnValue:
    """What is new since the version `seen`, or 204 if nothing is."""
    seen = Versions.parse(request.args.get("seen", ""))
    versions = current_versions(site(), actor(), name)
    if versions == seen:
        return "", 204
    if seen.page not in ("", versions.page):
        return jsonify(outdated=True)
    board = Board.read(name, request.args.get("class"))
    parts = {
        part: str(get_template_attribute("dashboard/parts.html", part)(board))
        for part in LIVE_PARTS
    }
    return jsonify(board.chart_data(versions, seen) | {"parts": parts})


@blueprint.post("/budget")
@managers
def budget(name: str) -> ResponseReturnValue:
    ready_project(name)
    try:
        wanted = typed_number(request.form.get("budget", ""), "The budget", whole=True)
        managing.update_settings(site(), actor(), name, budget=wanted)
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(f"The budget is now {wanted:,}.")
    return redirect(url_for(".page", name=name), 303)


@blueprint.post("/remedy")
@managers
def remedy(name: str) -> ResponseReturnValue:
    """Those of a project's remedies and offers that take one click."""
    who = site(), actor(), name
    answers_per_item, target = map(request.form.get, ("answers_per_item", "target_accuracy"))
    match request.form.get("step"):
        case Step.PUT_BACK:
            curation.put_back(*who)
            said = "Every skipped item is put back."
        case Step.SETTLE:
            settled = counted(curation.settle_stranded(*who), "item")
            said = f"The answers given have decided {settled}. Any ties wait in Review."
        case None if answers_per_item:
            wanted = typed_number(answers_per_item, "The answers per item", whole=True)
            managing.update_settings(*who, answers_per_item=wanted)
            said = f"Each item now gets {counted(wanted, 'answer')}."
        case None if target:
            wanted = typed_number(target, "The target accuracy")
            managing.update_settings(*who, target_accuracy=wanted)
            said = f"The target accuracy is now {100 * wanted:g}%."
        case _:
            raise InputError("Choose one of the dashboard's buttons.")
    return done(said, url_for(".page", name=name))


@blueprint.get("/report")
@viewers
def download_report(name: str) -> ResponseReturnValue:
    return download_when_current(name, "report", partial(report, name, request.args.get("class")))
