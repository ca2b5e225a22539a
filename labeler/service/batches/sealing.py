"""Sealing a finished batch. Its exports are kept as they came out, as a version's are."""

import math
import secrets
from typing import Any

from sqlalchemy.orm import Session

from labeler.batches.delivery import Delivery
from labeler.errors import ConflictError
from labeler.service import arrays, audit_log, outbox
from labeler.service.access import AUTOMATIC, Person, editable_project, lock_project, project_by_id
from labeler.service.batches.reports import about_batch, answers_to, current_verdict, named_batch
from labeler.service.events import Action
from labeler.service.exports.download import json_download
from labeler.service.exports.labels import labels_download, unchecked_places
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.service.labeling import leases
from labeler.service.labeling.next_item import GOLD_PHASE, REQUESTED_PHASE
from labeler.service.lineage import Lineage
from labeler.service.project_view import view
from labeler.service.results.awaiting import await_every_row, await_results
from labeler.service.results.batches import finish, forget_guarantees
from labeler.service.results.proof import proof
from labeler.service.versions import saving
from labeler.service.versions.reading import ROWS, UNCHECKED
from labeler.store.models import Batch, Project, Version
from labeler.store.states import EventType, QueryState
from labeler.wording import counted, quoted

GRACE_SECONDS = 30
"""People who still have an item of a finished batch in front of them get so long to answer it."""
_LOOK_SECONDS = 1


def run(site: Installation, claim: claims.Claim) -> None:
    """The job that a finished batch leaves."""
    if seal_finished(site, claim.project_id, waits=True):
        with site.database.write() as session:
            claims.finish(claim.lock(session)[1], {})
    else:
        claims.release(site, claim, rest=_LOOK_SECONDS)


def seal_batch(site: Installation, actor: Person, name: str, batch: str) -> None:
    """As it stands, with or without its guarantee. People go on to the next."""
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        found = named_batch(session, project, batch)
        if found.finished_at is None:
            if found.number != project.batch.number:
                raise ConflictError(
                    f"Only the batch that is being checked can be sealed, and {quoted(batch)} "
                    "is not."
                )
            finish(session, project, site.now(), by_hand=actor)
    seal_finished(site, project.id)


def seal_finished(site: Installation, project_id: int, waits: bool = False) -> bool:
    """False if it `waits` for someone's answer. Any process may call it at any time."""
    site = site.about(None)
    with site.database.read() as session:
        project, now = project_by_id(session, project_id), site.now()
        held = leases.held(session, project, now)
    for batch in sorted(project.batches, key=lambda one: one.finished_at or 0):
        if batch.finished_at is None or batch.sealed_at is not None:
            continue
        if waits and now < batch.finished_at + GRACE_SECONDS and _leases_in(batch, held):
            return False
        await_results(site, project.id, project.revision, [kinds.FIT], math.inf)
        for one in project.each_question():
            own = site.about(one.question.number)
            await_every_row(own, one, project.revision, math.inf, batch.rows)
        _seal(site, project, batch)
    return True


def as_version(project: Project, batch: Batch, question: int | None = None) -> Version:
    """For the code that keeps and reads a version's files. It is in no session.

    It has the files of the question with this number, or else the one with a column for each.
    """
    about = {"provenance": {"project": project.name}, "rows": batch.stop_row}
    files = [one for one in batch.about.get("files", ()) if one["question"] == question]
    return Version(project_id=project.id, name=batch.name, about=about, files=files)


def _leases_in(batch: Batch, held: list[leases.Lease]) -> list[leases.Lease]:
    own = (one for one in held if one.phase not in (GOLD_PHASE, REQUESTED_PHASE))
    return [one for one in own if one.row in batch.rows]


def _seal(site: Installation, project: Project, batch: Batch) -> None:
    kept, questions, is_sealed = as_version(project, batch), dict[str, Any](), False
    try:
        with about_batch(site, AUTOMATIC, project.name, batch.number) as pinned:
            with pinned.database.read() as session:
                answers, asked = (
                    answers_to(session, batch),
                    project_by_id(session, project.id).questions,
                )
            for question in asked:
                questions[str(question.number)] = _keep_question(
                    site, pinned.about(question.number), kept
                )
            if len(asked) > 1:
                labels = labels_download(pinned, AUTOMATIC, project.name, "labels", ROWS)
                saving.keep(site, kept, "labels", ROWS, labels, None, arrays.SEALED)
        # A commit that seems to fail may have gone through, so from here on nothing is discarded.
        is_sealed = True
        with site.database.write() as session:
            about = {"files": kept.files, "questions": questions, "answers": answers}
            is_sealed = _switch(
                session, lock_project(session, project.id), batch, about, site.now()
            )
    finally:
        if not is_sealed:
            saving.discard(site, kept)
            for one in questions.values():
                arrays.drop(site.database, project.id, arrays.SEALED, one["arrays"])


def _keep_question(site: Installation, pinned: Installation, kept: Version) -> dict[str, Any]:
    verdict, labels = current_verdict(pinned, kept.project_id)
    with view(pinned, kept.project_id) as (session, project, ledger, cache):
        space = cache.known(session, project).space
        delivery = Delivery.of(project.batch.rows, labels, ledger.tally.labels, space)
    for content, format, file in [
        ("guarantee", "json", json_download("guarantee", proof(pinned, AUTOMATIC, project.name))),
        ("labels", ROWS, labels_download(pinned, AUTOMATIC, project.name, "labels", ROWS)),
        (UNCHECKED, "json", unchecked_places(pinned, AUTOMATIC, project.name)),
    ]:
        saving.keep(site, kept, content, format, file, project.question.number, arrays.SEALED)
    version = secrets.token_hex(12)
    arrays.save(site.database, project.id, arrays.SEALED, version, delivery.to_arrays())
    classes = {"classes": project.question.classes, "codes": Lineage.of(project).codes}
    return {
        "verdict": verdict,
        "arrays": version,
        "none": Lineage.of(project).none_label,
        **classes,
    }


def _switch(
    session: Session, project: Project, seen: Batch, about: dict[str, Any], now: float
) -> bool:
    """False if another process has sealed it, or if its guarantee was lost meanwhile."""
    batch = session.get_one(Batch, (project.id, seen.number))
    if batch.sealed_at is not None or batch.finished_at != seen.finished_at:
        return False
    is_guaranteed = all(one["verdict"]["guarantee"]["holds"] for one in about["questions"].values())
    if not (is_guaranteed or batch.about["sealed_by"]):
        batch.finished_at = None  # An answer was undone, or a class added. People go back to it.
        forget_guarantees(project.questions)
        project.revision += 1
        return False
    for earlier in project.batches:
        earlier.is_past = earlier.sealed_at is not None
    batch.sealed_at = now
    batch.about = {key: own for key, own in batch.about.items() if key != "unlike"} | about
    held = leases.Leases(session, project)
    held.close(session, _leases_in(batch, list(held.by_id.values())), QueryState.RELEASED)
    detail = f"{batch.name}, after {counted(about['answers'], 'answer')}"
    if by := batch.about["sealed_by"]:
        detail += f", as {by} asked{', with no guarantee' * (not is_guaranteed)}"
    audit_log.record(session, now, AUTOMATIC, Action.BATCH_SEALED, detail, project)
    counts = {"items": batch.item_count, "answers": about["answers"], "guaranteed": is_guaranteed}
    outbox.emit(session, now, project, EventType.BATCH_DONE, batch=batch.name, **counts)
    return True
