"""Previewing an import's plan, or committing it whole.

Bulk data is staged in short transactions, between which people go on answering. Nothing staged
counts until one last transaction, so an import that fails or is killed changes no label or item.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import insert
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, InputError
from labeler.pools.labels.class_names import NONE_OF_THESE, UnknownLabelsError
from labeler.service import arrays, audit_log, measures
from labeler.service.answer_log import class_changes, freezes, log
from labeler.service.answer_log.entries import (
    ImportBegun,
    ImportEnded,
    ItemEntry,
    LabelEntry,
    LogEntry,
)
from labeler.service.importing import batches, graphs, plans
from labeler.service.importing.plans import Plan
from labeler.service.jobs import claims
from labeler.service.jobs.kinds import DRY_RUN
from labeler.service.jobs.work import Work
from labeler.service.labeling import leases
from labeler.service.lineage import Lineage
from labeler.service.projects import holding_out, lifecycle
from labeler.store import disk_space
from labeler.store.models import Base, Entry, Project

ROWS_AT_ONCE = 5_000
T = TypeVar("T")


def run(work: Work, planner: Callable[[Work, Project], Plan]) -> None:
    """The planner's project is in no session, and may gain the class "none of these"."""
    site, planned = work.site, work.project()
    class_count = len(planned.question.classes)
    try:
        plan, unknown = planner(work, planned), []
    except UnknownLabelsError as error:  # A preview asks what they stand for.
        plan, unknown = Plan(None, problem=str(error)), list(map(asdict, error.labels))
    if plan.features:
        measures.require_prepared(planned, "A change to the items")
    if work.option(DRY_RUN):
        with site.database.read() as session:
            result = plans.describe(session, planned, plan) | {"unknown_labels": unknown}
        with site.database.write() as session:
            claims.finish(work.claim.lock(session)[1], result)
        return
    if plan.problem:
        raise InputError(plan.problem)
    new_none = class_count if len(planned.question.classes) > class_count else None
    try:
        project = _commit(work, planned, plan, new_none)
    except Exception:
        # Once the claim is lost, what is staged may be another attempt's.
        with suppress(claims.ClaimLostError, DBAPIError):
            with site.database.write() as session:
                project, _ = work.claim.lock(session)
            for kind, version in plan.arrays:
                arrays.drop(site.database, project.id, kind, version)
            lifecycle.discard_unfinished_pool(site, project)
        raise
    for kind, version in plan.outdated_arrays:
        arrays.drop(site.database, project.id, kind, version)
    arrays.drop_outdated_pool(site.database, project)


def _commit(work: Work, planned: Project, plan: Plan, new_none: int | None) -> Project:
    """`new_none` is the place of "none of these", if this import is the first to use it."""
    site = work.site
    graph = None
    if plan.features:
        kind = plan.changes.get("kind", planned.pool.kind)
        graph = graphs.stage(work, planned, plan.features, kind, plan.with_graph)
    for (kind, version), bundle in plan.arrays.items():
        arrays.save(site.database, planned.id, kind, version, bundle)
    for stage in plan.stage:
        stage()
    last_labels = _stage_labels(work, plan.labels, new_none)
    result = plan.result | {"notes": plan.notes}

    with site.database.write() as session:
        (project, job), now = work.claim.lock(session), site.now()
        if new_none is not None:
            _add_none(work, session, project, new_none)
        for column, value in plan.changes.items():
            setattr(project.row_with(column), column, value)
        for switch in plan.switch:
            switch(session, project)
        log.append(session, project, now, work.actor, plan.entries)
        if graph:
            _switch_features(work, session, project, plan, graph)
            result |= {"items": project.pool.present_count, "graph": graph.report.to_dict()}
        if plan.features or plan.outdates_estimates:
            project.raise_inputs_version()
        log.append(session, project, now, work.actor, last_labels)
        claims.finish(job, result, plan.effect)
        if plan.action:
            audit_log.record(session, now, work.actor, plan.action, plan.detail, project)
    return project


def _add_none(work: Work, session: Session, project: Project, place: int) -> None:
    if class_changes.is_first_none(project, [NONE_OF_THESE]):
        class_changes.add_none(session, project, work.site.now(), work.actor)
    if Lineage.of(project).none_place != place:
        raise ConflictError("A class was added meanwhile, so nothing was imported. Try again.")


def _stage_labels(work: Work, labels: Iterable[LogEntry], new_none: int | None) -> list[LogEntry]:
    """Log most of a large import, and return the entries left for the last transaction.

    The ledger holds back what follows an `ImportBegun` until it meets the `ImportEnded`. A whole
    part is always left, so that a cache which finds it knows to catch up outside the lock.
    """
    import_id, is_begun = work.claim.job_id, False
    waiting: list[LogEntry] = []
    of_new_class: list[LogEntry] = []
    for entry in labels:
        entry.import_id = import_id
        waiting.append(entry)
        if len(waiting) < 2 * ROWS_AT_ONCE:
            continue
        part: list[LogEntry] = [] if is_begun else [ImportBegun(import_id=import_id)]
        for one in waiting[:ROWS_AT_ONCE]:
            is_new = isinstance(one, LabelEntry) and one.label == new_none
            (of_new_class if is_new else part).append(one)
        disk_space.require(work.site.database, len(part) * disk_space.ROW_BYTES)
        with work.site.database.write() as session:
            log.append(session, work.claim.lock(session)[0], work.site.now(), work.actor, part)
        _give_way(work)
        waiting, is_begun = waiting[ROWS_AT_ONCE:], True
    if is_begun:
        return [*of_new_class, *waiting, ImportEnded(import_id=import_id)]
    with work.site.database.read() as session:
        own = Entry.row.is_(None), Entry.import_id == import_id
        was_cut_short = log.find(session, work.claim.project_id, [ImportBegun], *own)
    if was_cut_short:  # The ledger still holds back this job's entries, for an earlier attempt.
        return [ImportBegun(import_id=import_id), *waiting, ImportEnded(import_id=import_id)]
    return waiting


def _switch_features(
    work: Work, session: Session, project: Project, plan: Plan, graph: graphs.Staged
) -> None:
    is_on_files, now = "added" in plan.result and "batch" not in plan.result, work.site.now()
    graph.switch(project, plan.notes if is_on_files else [])
    if plan.entries:  # The open questions, and the guarantee's draws, are of other rows now.
        leases.release(session, project, now)
        moved = [entry.row for entry in plan.entries if isinstance(entry, ItemEntry)]
        freezes.void_if_rows_moved(session, project, now, work.actor, moved)
        batches.count_items(session, project)
    holding_out.hold_out(session, project, now, work.actor)


def stage_rows(
    work: Work,
    step: str,
    table: type[Base],
    parts: Iterable[list[dict[str, Any]]],
    count: int,
    counted_as: Callable[[list[dict[str, Any]]], int] = len,
) -> None:
    """Insert rows that lie beyond those which the project counts as its own."""
    statement, written = insert(table).values(project_id=work.claim.project_id), 0
    work.progress(step, 0)
    for part in parts:
        disk_space.require(work.site.database, disk_space.size_of(part))
        with work.site.database.write() as session:
            work.claim.lock(session)
            session.connection().execute(statement, part)
        written += counted_as(part)
        work.progress(step, written / count)
        _give_way(work)


def in_parts(rows: Iterator[T], size: int) -> Iterator[list[T]]:
    while part := list(islice(rows, size)):
        yield part


def _give_way(work: Work) -> None:
    """SQLite has no queue: a writer in another process gets in only if it looks during a gap."""
    if work.site.database.is_sqlite:
        time.sleep(0.01)
