"""The review queues: ties, skipped items and doubted answers."""

from flask import Blueprint, render_template, request

from labeler.service.quality import review
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers
from labeler.web.manage.managing import CARD_CELLS, offset, ready_project, within_list

blueprint = Blueprint("review", __name__)

_CASES_SHOWN = 20


@blueprint.get("/projects/<name>/review")
@managers
def page(name: str) -> str:
    project, sizes = ready_project(name), review.queue_sizes(site(), actor(), name)
    queue = request.args.get("queue") or next(filter(sizes.get, sizes), review.QUEUES[0])
    cases = review.review_queue(site(), actor(), name, queue, offset(), _CASES_SHOWN, CARD_CELLS)
    within_list(cases)
    return render_template(
        "review/page.html", project=project, sizes=sizes, queue=queue, cases=cases
    )
