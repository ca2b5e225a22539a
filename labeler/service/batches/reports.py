"""What is reported of each batch. Nothing here joins their guarantees."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler.batch import BatchReport, State, Verdict
from labeler.batches.delivery import class_shares
from labeler.errors import NotFoundError
from labeler.evidence import NO_LABEL
from labeler.loop.verdict import verdict_of
from labeler.service.access import Person, viewable_project
from labeler.service.answer_log.batches import all_batches
from labeler.service.answer_log.freezes import project_goal
from labeler.service.importing.batches import find_batch
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, previews
from labeler.service.labeling.next_item import GOLD_PHASE
from labeler.service.project_view import view
from labeler.service.results.fitting import exported_fit
from labeler.store.models import Assignment, Batch, Job, Project, Question
from labeler.store.states import JobState, QueryState
from labeler.wording import listing, quoted

_CELLS_SHOWN = 12


def named_batch(session: Session, project: Project, name: str) -> Batch:
    if found := find_batch(session, project, name):
        return found
    names = [str(one.name) for one in reversed(all_batches(session, project))]
    others = f"It has {listing(names, 10)}." if names else "It has none."
    raise NotFoundError(f"{project.name!r} has no batch named {quoted(name)}. {others}")


@contextmanager
def about_batch(
    site: Installation, actor: Person, name: str, number: int
) -> Iterator[Installation]:
    """The installation at one moment, in which exports and the guarantee are this batch's."""
    with site.pinned() as pinned:
        with pinned.database.read() as session:
            project = viewable_project(session, actor, name)
            # All reads share this session, and so this object.
            project.named_batch = session.get_one(Batch, (project.id, number))
        yield pinned


def list_batches(site: Installation, actor: Person, name: str) -> list[BatchReport]:
    """Oldest first."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        batches = all_batches(session, project)
    return [_report(site, project, batch) for batch in batches]


def get_batch(site: Installation, actor: Person, name: str, batch: str) -> BatchReport:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        found = named_batch(session, project, batch)
    return _report(site, project, found)


def examples(site: Installation, actor: Person, name: str, rows: list[int]) -> dict[int, ItemView]:
    """The items that alerts name."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        return previews(session, project, rows, _CELLS_SHOWN)


def _report(site: Installation, project: Project, batch: Batch) -> BatchReport:
    about, verdicts, error = batch.about, list[Verdict](), None
    if batch.sealed_at is not None:
        state, answers = State.SEALED, about["answers"]
        verdicts = _sealed_verdicts(site, project, batch)
    else:
        with site.database.read() as session:
            job = session.get(Job, batch.job_id) if batch.job_id else None
            answers = 0 if batch.first_row is None else answers_to(session, batch)
        state = _state(project, batch, job)
        error = job.error if job and state == State.FAILED else None
        if batch.number == project.batch.number and state == State.CHECKING:
            each = (site.about(one.number) for one in project.questions)
            verdicts = [current_verdict(one, project.id)[0] for one in each]
    return BatchReport(
        *(str(batch.name), state, batch.item_count or 0, answers, verdicts),
        about.get("alerts", []),
        added_at=batch.added_at,
        sealed_at=batch.sealed_at,
        error=error,
    )


def _sealed_verdicts(site: Installation, project: Project, batch: Batch) -> list[Verdict]:
    """Under today's names, since questions may have been renamed, added or removed since."""
    sealed = {int(number): one["verdict"] for number, one in batch.about["questions"].items()}
    if len({*sealed, *(one.number for one in project.questions)}) == 1:
        return list(sealed.values())
    with site.database.read() as session:
        return [
            verdict | {"question": session.get_one(Question, (project.id, number)).name}
            for number, verdict in sealed.items()
        ]


def _state(project: Project, batch: Batch, job: Job | None) -> State:
    if batch.first_row is None:
        if job is None:
            return State.OPEN
        return State.FAILED if job.state == JobState.FAILED else State.IMPORTING
    if not batch.item_count:
        return State.REMOVED
    is_reached = batch.finished_at is not None or batch.number == project.batch.number
    return State.CHECKING if is_reached else State.WAITING


def answers_to(session: Session, batch: Batch) -> int:
    own = select(func.count()).select_from(Assignment).filter_by(project_id=batch.project_id)
    paid = Assignment.state == QueryState.ANSWERED, Assignment.phase != GOLD_PHASE
    in_batch = Assignment.row.between(batch.rows.start, batch.rows.stop - 1)
    return session.scalar(own.where(in_batch, *paid)) or 0


def current_verdict(site: Installation, project_id: int) -> tuple[Verdict, np.ndarray]:
    """Of the project's batch and question, with every row's label as an export holds it."""
    with view(site, project_id) as (session, project, ledger, cache):
        judged, tally = cache.judged(session, project), ledger.tally
        given = {row: label for row, label in tally.labels.items() if row not in judged.known.votes}
        voted = {row: label for row, label in tally.labels.items() if row not in given}
        absent, held_out = list(tally.removed), [row for row in tally.held_out if row not in given]
    space, fit = judged.known.space, exported_fit(site, project, judged)
    labels = space.full(project.pool.item_count)
    labels[list(voted)] = space.array(voted.values())
    if fit:
        labels[: len(fit.labels)] = fit.labels[: len(labels)]
    labels[list(given)] = space.array(given.values())
    labels[absent + held_out] = space.full(len(absent + held_out))
    rows, classes = project.batch.rows, project.question.classes
    own = labels[rows.start : rows.stop]
    is_labeled = judged.guarantee.is_certain or (
        fit is not None
        and len(fit.labels) >= rows.stop
        and np.all(fit.labels[rows.start : rows.stop] != NO_LABEL)
    )
    shares = class_shares(own[own >= 0], space, classes) if is_labeled else {}
    verdict = verdict_of(project_goal(project), judged.guarantee, classes, shares)
    verdict["question"] = project.question.name if len(project.questions) > 1 else None
    return verdict, labels
