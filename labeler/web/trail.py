"""The audit trail: who changed what."""

from flask import Blueprint, render_template, request

from labeler.service import projects, trail
from labeler.web.context import actor, site
from labeler.web.managing import offset, within_list
from labeler.web.rules import managers

blueprint = Blueprint("trail", __name__)


@blueprint.get("/trail")
@managers
def page() -> str:
    name, search = request.args.get("project", ""), request.args.get("search", "")
    events = trail.list_events(site(), actor(), name or None, search, offset())
    within_list(events)
    names = [project.name for project in projects.list_projects(site(), actor())]
    return render_template("trail/page.html", events=events, names=names, name=name, search=search)
