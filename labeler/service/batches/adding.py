"""Adding items, where they may be a project's first batch."""

import math

from labeler.service.importing import items
from labeler.service.importing.batches import name_first
from labeler.service.importing.plans import Plan
from labeler.service.jobs import kinds
from labeler.service.jobs.work import Work
from labeler.service.results.awaiting import await_results
from labeler.service.results.verdict import note_verdict
from labeler.store.models import Project


def plan_items(work: Work, project: Project) -> Plan:
    """As `importing.items.plan_items`."""
    plan = items.plan_items(work, project)
    if "batch" in plan.result and project.batch.name is None:
        plan.stage.insert(0, lambda: _seal_earlier_items(work, project))
    return plan


def _seal_earlier_items(work: Work, project: Project) -> None:
    """If they are guaranteed, someone may have their labels, which a new fit could change."""
    from labeler.service.batches.sealing import seal_finished

    site = work.site.about(None)
    if not project.log_length:
        return
    await_results(site, project.id, project.revision, [kinds.FIT], math.inf)
    with site.database.write() as session:
        locked, _ = work.claim.lock(session)
        if not all(one.is_guaranteed for one in locked.questions):
            return
        name_first(locked)
    note_verdict(site, project.id)
    seal_finished(site, project.id)
