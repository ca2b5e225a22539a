"""The audit trail: who changed what."""

from flask import Blueprint, render_template, request

from labeler.service import audit_log
from labeler.service.projects import managing
from labeler.web.context import actor, manages, site
from labeler.web.guards.rules import any_manager
from labeler.web.manage.managing import offset, within_list

blueprint = Blueprint("trail", __name__)


@blueprint.get("/trail")
@any_manager
def page() -> str:
    name, search = request.args.get("project", ""), request.args.get("search", "")
    events = audit_log.list_events(site(), actor(), name or None, search, offset())
    within_list(events)
    names = [own.name for own in managing.list_projects(site(), actor()) if manages(own)]
    deleted = [own for own in audit_log.deleted_projects(site(), actor()) if own not in names]
    return render_template(
        "trail/page.html",
        events=events,
        names=names,
        deleted=deleted,
        name=name,
        search=search,
        excerpt=audit_log.excerpt,
    )
