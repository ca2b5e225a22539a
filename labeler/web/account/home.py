"""The list of projects, where signing in lands."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from labeler.service.projects.summaries import project_summaries
from labeler.web.context import actor, site
from labeler.web.guards.rules import signed_in

blueprint = Blueprint("home", __name__)


@blueprint.get("/")
@signed_in
def index() -> ResponseReturnValue:
    return render_template("home/index.html", summaries=project_summaries(site(), actor()))
