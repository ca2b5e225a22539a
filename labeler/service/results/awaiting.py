"""Waiting until stored results reflect a revision of a project, as every export does."""

import math
import time
from collections.abc import Collection

from sqlalchemy import select

from labeler.errors import BusyError
from labeler.models.fit import CONSTANT
from labeler.service import measures
from labeler.service.access import lock_project, project_by_id
from labeler.service.answer_log.freezes import project_goal
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.project_view import view
from labeler.service.results import stand_in
from labeler.service.results.fitting import load_fit
from labeler.service.results.for_other_items import (
    CLASSIFIER,
    EVERY_ROW,
    ask_for,
    load_every_row,
    usable,
)
from labeler.store.database import PinnedDatabase
from labeler.store.models import Job, Project, Result

_POLL_SECONDS = 0.05
_MODEL_SECONDS = 30.0
_LAG, _GROWTH = 0.8, 1.5


class NotCurrentError(BusyError):
    """The work is under way, or waits for a worker."""

    def __init__(self, step: str, revision: int) -> None:
        super().__init__(f"{step} Try again shortly.")
        self.step, self.revision = step, revision


def await_results(
    site: Installation, project_id: int, revision: int, wanted: Collection[str], seconds: float
) -> None:
    """`wanted` are standing jobs. A fit is made even if no worker runs; a diagram never is.

    A diagram that fails is not waited for, since whatever shows diagrams names their failures.
    """
    deadline = time.monotonic() + seconds
    behind = select(Job).where(
        Job.project_id == project_id, Job.kind.in_(wanted), Job.revision < revision
    )
    while True:
        with site.database.read() as session:
            jobs = session.scalars(behind).all()
        failing = {job.kind for job in jobs if job.error is not None}
        if fit := next((job for job in jobs if job.kind == kinds.FIT), None):
            step = "The labels are being inferred from the latest answers."
            stand_in.hurry(site, fit)
            if fit.error and fit.claim is None and fit.held_until > site.now():
                why = f"The labels could not be inferred, which will be retried. {fit.error}"
                raise BusyError(why)
        elif any(not {job.kind, kinds.FOLLOWS.get(job.kind)} & failing for job in jobs):
            step = "The diagrams are being brought up to date, which needs a running worker."
        else:
            return
        if time.monotonic() > deadline:
            raise NotCurrentError(step, revision)
        time.sleep(_POLL_SECONDS)


def await_classifier(
    site: Installation, project: Project, revision: int, may_lag: bool = False
) -> None:
    """Until the stored one reflects the revision, or with `may_lag`, most of its answers."""
    with site.database.read() as session:
        stored = usable(session, project, CLASSIFIER)
        fitted = Result.find(session, project.question, kinds.FIT)
    if may_lag and stored and fitted and stored.result["labels"] >= _LAG * fitted.result["labels"]:
        if stored.result["is_on_request"] and stored.result["fit"] != fitted.result["version"]:
            _ask(site, project, CLASSIFIER)
        return
    step = "The model is being fitted to the latest answers."
    seconds = math.inf if site.computes else _MODEL_SECONDS
    _await_stored(site, project, CLASSIFIER, revision, seconds, step)


def await_every_row(
    site: Installation, project: Project, revision: int, seconds: float, rows: range | None = None
) -> None:
    """Until `exported_fit` has a label for every row, or for these. Await the fit first."""
    if not project_goal(project).infers_labels:
        return
    measures.require_prepared(project, "An export")
    with site.database.read() as session:
        fitted = Result.find(session, project.question, kinds.FIT)
        if fitted is None or not fitted.result.get("joined"):
            return
        fit, stored = load_fit(session, project, fitted), usable(session, project, EVERY_ROW)
        if stored and not fit.covers(load_every_row(session, project, stored).answered).all():
            stored = None  # It has the label of an answer that was taken back.
    if rows is not None and len(rows) <= len(fit.rows) and fit.covers(rows).all():
        return
    with view(site, project.id) as (session, now, _, cache):
        guarantee = cache.guarantee(session, now)
    if fit.model == CONSTANT and not (guarantee.freeze or guarantee.holds or project.batch.name):
        return  # The export infers nothing.
    if stored and guarantee.holds and guarantee.freeze:
        # The labels that were proven serve, unless the model has learnt much else since.
        count = stored.result["count"]
        if count >= guarantee.freeze.count and fit.count - guarantee.draws <= _GROWTH * count:
            return
    step = f"A label is being inferred for each of the {project.pool.item_count:,} items."
    _await_stored(site, project, EVERY_ROW, revision, seconds, step)


def _await_stored(
    site: Installation, project: Project, kind: str, revision: int, seconds: float, step: str
) -> None:
    deadline = time.monotonic() + seconds
    job = select(Job).filter_by(project_id=project.id, kind=kinds.FIT)
    while True:
        with site.database.read() as session:
            project = project_by_id(session, project.id)
            stored, reached = usable(session, project, kind), session.scalars(job).one().revision
            fitted = Result.find(session, project.question, kinds.FIT)
        is_of_fit = stored and fitted and stored.result["fit"] == fitted.result["version"]
        if stored and (stored.revision >= revision or (is_of_fit and reached >= revision)):
            return
        if kind == EVERY_ROW and fitted and not fitted.result.get("joined"):
            return  # The pool has shrunk to its sample meanwhile.
        if isinstance(site.database, PinnedDatabase):
            raise BusyError("The project has just changed. Try again.")
        _ask(site, project, kind)
        try:
            await_results(
                site, project.id, project.revision, [kinds.FIT], deadline - time.monotonic()
            )
        except NotCurrentError:
            raise NotCurrentError(step, revision) from None
        time.sleep(_POLL_SECONDS)


def _ask(site: Installation, project: Project, kind: str) -> None:
    with site.database.write(durable=False) as session:
        ask_for(session, lock_project(session, project.id), kind)
