"""Making, storing and reading the fit: each item's inferred label, and the next queries."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
from sqlalchemy.orm import Session

from labeler.batches.delivery import as_delivered
from labeler.errors import BusyError
from labeler.evidence import NO_LABEL, LabelArrays
from labeler.guarantee.evaluation import exported
from labeler.guarantee.freeze import Freeze
from labeler.loop import together
from labeler.loop.steps import Document
from labeler.models.fit import CONSTANT, Fit
from labeler.models.weighed_answers import weigh
from labeler.pools.export import OUTWEIGHED, TIE
from labeler.service import arrays
from labeler.service.access import AUTOMATIC, project_by_id
from labeler.service.answer_log import designs, log
from labeler.service.answer_log.cache import Judged
from labeler.service.answer_log.entries import Designed, Frozen
from labeler.service.answer_log.freezes import project_goal
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.lineage import Lineage
from labeler.service.results.batches import look_for_mistakes
from labeler.service.results.for_other_items import (
    over_every_row,
    refresh_classifier,
    refresh_every_row,
    refresh_prepared,
)
from labeler.service.results.guesses import source_versions
from labeler.service.results.refresh_run import Run
from labeler.service.results.verdict import note_verdict
from labeler.store.models import Project, Result
from labeler.store.states import Status
from labeler.voting.standard import ONE_ANSWER

SUREST = 0.9999
"""Confidences are shown to four places, and 1 is kept for labels that people stand by."""
_widening = threading.Lock()
"""It takes a gigabyte at ten million rows, so requests take turns."""


def refresh_fits(runs: Sequence[Run]) -> None:
    """Fit every question, and then make the freezes and the designs that are due."""
    site, project = runs[0].site.about(None), runs[0].project
    fits, results = zip(*map(_newest_fit, runs), strict=True)
    plans = [together.Plan(fit, None) for fit in fits]
    is_drawing = project.status != Status.ARCHIVED and any(run.budget[1] for run in runs)
    if is_drawing:
        # Only this job freezes, so its claim ensures that no other freeze comes in between.
        plans = together.plans([run.loop for run in runs], fits)
    versions = [
        _store_fit(run, plan.fit, result if plan.fit is fit else None)
        for run, fit, result, plan in zip(runs, fits, results, plans, strict=True)
    ]
    arrays.keep_only(site.database, project.id, arrays.FIT, versions)
    for run, (fit, freeze), version in zip(runs, plans, versions, strict=True):
        look_for_mistakes(run, fit)
        if freeze:
            _store_freeze(run, freeze)
        if is_drawing:
            _design_if_due(run, fit)
        refresh_classifier(run, fit, version)
        refresh_every_row(run, fit, version)
        refresh_prepared(run, fit, version)
    note_verdict(site, project.id)


def _fit_inputs(run: Run) -> Document:
    project, count = run.project, len(run.evidence)
    inputs = {"digest": run.digests([count])[count], "guesses": source_versions(project)}
    # A sampled fit also covers the test items, and some of the batch.
    joined = [len(run.held_out), project.batch.number] if run.others else None
    return inputs | {"extensions": project.pool.extensions or None, "joined": joined}


def _newest_fit(run: Run) -> tuple[Fit, Document | None]:
    """With its stored result, if nothing has changed since."""
    inputs, stored = _fit_inputs(run), run.stored(kinds.FIT)
    if not stored or inputs != {key: stored.result.get(key) for key in inputs}:
        return run.loop.fit(), None
    with run.site.database.read() as session:
        return load_fit(session, run.project, stored), stored.result


def _store_fit(run: Run, fit: Fit, result: Document | None) -> str:
    """Returns the version of its arrays, which are there already if there is a `result`."""
    project, database = run.project, run.site.database
    if result is None:
        arrays.save(database, project.id, arrays.FIT, run.arrays_version, fit.to_arrays())
        result = _fit_inputs(run) | {"version": run.arrays_version, "model": fit.model}
        result |= {"count": len(run.evidence), "labels": len(run.labels)}
        result["held_out"] = fit.labels[run.held_out].tolist()
    with database.write(durable=False) as session:
        current, _ = run.claim.lock(session)
        run.replace(session, kinds.FIT, result)
        if current.inputs_version == project.inputs_version:
            current.question.fit = (
                result["version"] if run.loop.is_steered or current.show_suggestions else None
            )
    return str(result["version"])


def _store_freeze(run: Run, freeze: Freeze) -> None:
    version = run.arrays_version
    arrays.save(run.site.database, run.project.id, arrays.FREEZE, version, freeze.to_arrays())
    _log_or_drop(run, Frozen(run.project.batch.number, version, freeze.standard), arrays.FREEZE)


def _design_if_due(run: Run, fit: Fit) -> None:
    if design := run.loop.due_design(fit):
        entry = designs.save(run.site.database, run.project, run.arrays_version, design)
        _log_or_drop(run, entry, arrays.DESIGN)


def _log_or_drop(run: Run, entry: Frozen | Designed, kind: str) -> None:
    """Its arrays are dropped if the items or the classes have changed since the run began."""
    with run.site.database.write() as session:
        project, _ = run.claim.lock(session)
        if project.inputs_version == run.project.inputs_version:
            log.append(session, project, run.site.now(), AUTOMATIC, [entry])
            return
    arrays.drop(run.site.database, run.project.id, kind, entry.arrays_version)


def stored_fit(session: Session, project: Project) -> Fit | None:
    """The newest fit; None until two classes are answered.

    Items added since it was made lie past the arrays' ends.
    """
    stored = Result.find(session, project.question, kinds.FIT)
    if stored is None or stored.result["model"] == CONSTANT:
        return None
    return load_fit(session, project, stored)


def exported_fit(site: Installation, project: Project, judged: Judged) -> Fit | None:
    """The fit as an export holds it. With one class answered, there is one only under a guarantee.

    Take `judged` first: a freeze is logged after its fit, which then covers all its rows.
    In a sampled pool, a row has NO_LABEL until `await_every_row` has had it labeled.
    """
    if not project_goal(project).infers_labels:
        return None
    guarantee, known, reliability, delivered = judged
    is_promised = guarantee.holds or bool(delivered) or (guarantee.is_final and guarantee.draws > 0)
    with site.database.read() as session:
        stored = Result.find(session, project.question, kinds.FIT)
        now = project_by_id(session, project.id).about(project.question.number)
        if Lineage.of(now).codes != Lineage.of(project).codes:
            raise BusyError("The classes have just changed. Try again.")
        if stored is None or (stored.result["model"] == CONSTANT and not is_promised):
            return None
        fit = load_fit(session, project, stored)
        with _widening if fit.is_sampled else nullcontext():
            fit = over_every_row(session, project, fit)
            fit = exported(guarantee, weigh(fit, known, reliability)).widened()
    return as_delivered(fit, delivered) if delivered else fit


class Weighed(NamedTuple):
    """The exported label of an item that has votes."""

    label: int
    confidence: float
    note: str
    """Empty where the label is people's. Otherwise the model chose it, and this says why."""


def weighed_labels(
    fit: Fit | None, known: LabelArrays, voted: Mapping[int, int], rows: Iterable[int]
) -> dict[int, Weighed]:
    """For those of `rows` that have votes. `voted` has the winner of each vote that is no tie."""
    if fit is None:
        return {}
    weighed = {}
    for row in (row for row in rows if row in known.votes and fit.has_label(row)):
        label, winner = int(fit.labels[row]), voted.get(row, NO_LABEL)
        # A first answer settles the standard, but not a tie that a second one has made.
        is_tie = row in known.ties or (winner == NO_LABEL and known.standard == ONE_ANSWER)
        if label == winner or (label == known.answers[row] and not is_tie):
            weighed[row] = Weighed(label, float(fit.confidence[row]), "")
        else:
            note = TIE if is_tie or winner == NO_LABEL else OUTWEIGHED
            weighed[row] = Weighed(label, min(float(fit.confidence[row]), SUREST), note)
    return weighed


def unchecked_confidence(
    fit: Fit | None, labels: Mapping[int, tuple[int, float]]
) -> dict[int, float | None]:
    """`labels` hold each row's label, and the share of its imported answers that agree.

    The confidence is the fit's chance or that share, whichever is less. It is never 1: where the
    answers agree and no fit covers the row, it is None.
    """
    found = {row: share if share < 1 else None for row, (_, share) in labels.items()}
    if fit is not None:
        rows = [row for row in labels if fit.has_label(row)]
        given = fit.space.array(labels[row][0] for row in rows)
        chances = fit.chance_of(given, np.array(rows, np.intp)).tolist()
        for row, chance in zip(rows, chances, strict=True):
            found[row] = min(chance, labels[row][1], SUREST)
    return found


def load_fit(session: Session, project: Project, stored: Result) -> Fit:
    return Fit.from_arrays(arrays.load(session, project.id, arrays.FIT, stored.result["version"]))
