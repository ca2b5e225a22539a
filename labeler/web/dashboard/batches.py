"""The Batches tab: each batch's verdict, cost and class shares, and what has changed since."""

from collections import Counter

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from labeler.batch import Alert, BatchReport
from labeler.service.batches import exports, reports, sealing, sending
from labeler.store.models import Project
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, viewers
from labeler.web.manage.managing import done, ready_project

blueprint = Blueprint("batches", __name__, url_prefix="/projects/<name>/batches")

_CHARTED, _CHANGES_LISTED = 12, 200


@blueprint.app_template_global()
def batch_reports(project: Project) -> list[BatchReport]:
    return reports.list_batches(site(), actor(), project.name)


@blueprint.app_template_global()
def latest_alerts(project: Project) -> list[tuple[str, Alert]]:
    """Of the batches that are not sealed, and of the one that was sealed last."""
    own = sorted(project.batches, key=lambda one: one.number)
    return [(str(one.name), alert) for one in own for alert in one.about.get("alerts", ())]


@blueprint.get("")
@viewers
def page(name: str) -> str:
    project, listed = ready_project(name), reports.list_batches(site(), actor(), name)
    changed = Counter(one.batch for one in exports.changes(site(), actor(), name))
    charted = [one for one in listed if one.verdicts][-_CHARTED:]
    return render_template(
        "batches/page.html", project=project, batches=listed, changed=changed, charted=charted
    )


@blueprint.get("/<batch>")
@viewers
def one(name: str, batch: str) -> str:
    project, report = ready_project(name), reports.get_batch(site(), actor(), name, batch)
    changes = exports.changes(site(), actor(), name, batch)
    rows = [row for alert in report.alerts for row in alert["rows"]]
    return render_template(
        "batches/batch.html",
        project=project,
        batch=report,
        examples=reports.examples(site(), actor(), name, rows),
        changes=changes[:_CHANGES_LISTED],
        change_count=len(changes),
    )


@blueprint.post("/<batch>/close")
@managers
def close(name: str, batch: str) -> ResponseReturnValue:
    sending.close_batch(site(), actor(), name, batch)
    return done("The batch is closed, and is being imported.", url_for(".page", name=name))


@blueprint.post("/<batch>/seal")
@managers
def seal(name: str, batch: str) -> ResponseReturnValue:
    sealing.seal_batch(site(), actor(), name, batch)
    return done("The batch is sealed.", url_for(".one", name=name, batch=batch))


@blueprint.post("/<batch>/discard")
@managers
def discard(name: str, batch: str) -> ResponseReturnValue:
    sending.discard_batch(site(), actor(), name, batch)
    return done("The batch is discarded.", url_for(".page", name=name))
