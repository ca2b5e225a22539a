"""The standing jobs, which bring a project's estimates up to its newest revision.

One job fits the model and one draws the answered items' diagram. The third starts from the fit,
and stores the boundary's examples, the completed diagram, the doubted imports, the newest snapshot
and the advice. The fourth fills in the snapshots that the third has skipped. Each does so for every
question.
"""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
from sqlalchemy import bindparam, select

from labeler.boundary.survey import survey
from labeler.boundary.wrong_labels import LISTED, likely_wrong
from labeler.evidence import standing_labels
from labeler.loop import shape_steps
from labeler.loop.steps import Compute, Document
from labeler.loop.verdict import advise
from labeler.models.fit import Fit
from labeler.service import arrays
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.service.project_view import view
from labeler.service.results.fitting import refresh_fits
from labeler.service.results.guesses import source_versions
from labeler.service.results.history import History
from labeler.service.results.refresh_run import Run
from labeler.service.results.verdict import VERDICT, note_verdict, outlook_inputs
from labeler.store.models import Entry, Job, Project, Result
from labeler.store.states import EntryKind

TRUTH = "truth"
BOUNDARY = "boundary"
WRONG_IMPORTS = "wrong-imports"

_DRAWN_CUT_EDGES = 2000
_CROWD_ANSWERS_PER_SECOND = 10
_REST_SECONDS = (0.5, 30)
_REVISION = select(Project.revision).where(Project.id == bindparam("project"))
_COMPLETED_TO = select(Job.revision).filter_by(
    project_id=bindparam("project"), kind=kinds.COMPLETED
)
_NOTABLE_GROWTH = 0.1
"""Judging the imported labels takes a fit of its own, so it waits for this much new evidence."""


def run_standing(site: Installation, claim: claims.Claim, compute: Compute) -> None:
    started = site.now()
    runs = Run.begin_each(site, claim, compute)
    reached: list[int | None] = [runs[0].project.revision]
    if claim.kind == kinds.FIT:
        refresh_fits(runs)
    elif claim.kind == kinds.HISTORY:
        reached = [*site.database.fetch_one(_COMPLETED_TO, {"project": claim.project_id})]
        reached += [_refresh_completed_and_advice(run) for run in runs if _has_gaps(run)]
    else:
        for run in (run for run in runs if run.evidence or run.stored(claim.kind)):
            if claim.kind == kinds.ANSWERED:
                run.store(kinds.ANSWERED, _answered(run))
            else:
                reached.append(_refresh_completed_and_advice(run))
    revision = None if None in reached else min(one or 0 for one in reached)
    claims.release(site, claim, revision, _rest(runs[0], site.now() - started))


def _rest(run: Run, seconds: float) -> float:
    """Seconds to wait before the next run. While answers pour in, they need the machine more."""
    revision = run.site.database.fetch_one(_REVISION, {"project": run.project.id})
    arrived = revision[0] - run.project.revision if revision else 0
    if arrived < max(2, _CROWD_ANSWERS_PER_SECOND * seconds):
        return 0
    # An outdated fit asks worse questions, so the fit waits the least.
    return float(np.clip(0 if run.claim.kind == kinds.FIT else 2 * seconds, *_REST_SECONDS))


def _has_gaps(run: Run) -> bool:
    verdict = run.stored(VERDICT)
    return bool(verdict and verdict.result.get("missing_checkpoints"))


def _diagram(run: Run, labels: Mapping[int, int] | np.ndarray) -> Document:
    return {
        "labels": len(labels),
        "per_class": shape_steps.estimate(run.problem, labels, run.compute),
    }


def _confirmed_diagram(
    run: Run, labels: np.ndarray, answered: Mapping[int, int], fit: Fit | None = None
) -> Document:
    diagram = _diagram(run, labels)
    confirmed: Document = run.compute(
        shape_steps.with_confirmed, run.problem, answered, fit, diagram["per_class"]
    )
    return diagram | confirmed


def _answered(run: Run) -> Document:
    cut = run.problem.geometry.cut_edges(run.labels)
    drawn = cut[:: len(cut) // _DRAWN_CUT_EDGES + 1].tolist()
    found = {"count": len(run.evidence), "cut_edges": len(cut), "cut": drawn}
    return _diagram(run, run.labels) | found


def _refresh_completed_and_advice(run: Run) -> int | None:
    """Returns the revision reached, unless the job is the history's and that still has gaps."""
    with run.site.database.read() as session:
        if (fitted := Result.find(session, run.project.question, kinds.FIT)) is None:
            return run.project.revision - 1  # The question is newer than the last fit.
        stored = arrays.load(session, run.project.id, arrays.FIT, fitted.result["version"])
    if fitted.inputs_version != run.project.inputs_version:
        return min(fitted.revision, run.project.revision)
    fit = Fit.from_arrays(stored)
    _refresh_boundary(run, fitted, fit)
    latest = {kinds.COMPLETED: _completed(run, fitted, fit)}
    _refresh_wrong_imports(run)
    history, is_filling = (
        History(run, {fitted.result["digest"]: fit}),
        run.claim.kind == kinds.HISTORY,
    )
    if is_filling:
        history.fill_gaps()
    else:
        history.take_newest()
    latest[kinds.ANSWERED] = _answered_since(run) or _answered(run)
    classes, loop = run.project.question.classes, run.loop
    outlook = loop.outlook(classes, fit)
    advice = advise(loop.goal, loop.findings(), outlook, classes, len(loop.labels))
    result = {
        "outlook": asdict(outlook),
        "inputs": outlook_inputs(run.project, loop.known.standard),
        "revision": fitted.revision,
        "focus": loop.problem.focus,
    }
    kept = None if loop.batch else asdict(advice)  # Sealing changes it, with no new entry.
    run.store(VERDICT, result | {"advice": kept} | history.curve(latest, _truth(run)))
    note_verdict(run.site, run.project.id)
    return None if is_filling and history.missing else min(fitted.revision, run.project.revision)


def _completed(run: Run, fitted: Result, fit: Fit) -> Document:
    stored = run.stored(kinds.COMPLETED)
    if stored and stored.revision == fitted.revision and _draws_all(run, stored):
        return stored.result
    answered = standing_labels(run.evidence[: fitted.result["count"]])
    result = _confirmed_diagram(run, fit.labels, answered, fit)
    result |= {key: fitted.result[key] for key in ("count", "labels", "model")}
    run.store(kinds.COMPLETED, result, as_of=fitted)
    return result


def _draws_all(run: Run, stored: Result) -> bool:
    per_class = stored.result["per_class"]
    drawn = len(per_class) == 1 or all(per_class[label] for label in run.problem.drawn)
    return drawn and "confirmed" in stored.result


def _answered_since(run: Run) -> Document | None:
    """The answered diagram that its own job has stored, if that is as new as this run."""
    stored, project = run.stored(kinds.ANSWERED), run.project
    if stored is None or stored.inputs_version != project.inputs_version:
        return None
    return stored.result if stored.revision >= project.revision else None


def _truth(run: Run) -> Document | None:
    project, stored = run.project, run.stored(TRUTH)
    if stored and stored.inputs_version == project.inputs_version and _draws_all(run, stored):
        return stored.result
    with run.site.database.read() as session:
        true = arrays.load_truth(session, project)
    rows = run.problem.geometry.rows
    if true is None or rows[-1] >= len(true):  # Items were added since.
        return None
    truth = _confirmed_diagram(
        run, true, dict(zip(rows.tolist(), true[rows].tolist(), strict=True))
    )
    run.store(TRUTH, truth)
    return truth


def _refresh_boundary(run: Run, fitted: Result, fit: Fit) -> None:
    stored = run.stored(BOUNDARY)
    # Tags overlap by nature, so which of them touch says nothing.
    if run.problem.space.multilabel or (stored and stored.revision == fitted.revision):
        return
    with view(run.site, run.project.id) as seen:
        ruled = [*seen.ledger.tally.rulings, *seen.ledger.tally.gold]
    inferred = fit.likeliest, fit.chances
    run.store(
        BOUNDARY, run.compute(survey, run.problem, *inferred, run.labels, ruled), as_of=fitted
    )


def _refresh_wrong_imports(run: Run) -> None:
    project, count = run.project, len(run.evidence)
    with view(run.site, project.id) as seen:
        if not (imported := [*seen.ledger.tally.imported.difference(run.held_out)]):
            return
    own = {"project_id": project.id, "question": project.question.number}
    imports = select(Entry.position).filter_by(**own, kind=EntryKind.IMPORT)
    latest = imports.where(Entry.position <= project.log_length).order_by(Entry.position.desc())
    with run.site.database.read() as session:
        source = [
            project.inputs_version,
            session.scalar(latest.limit(1)),
            *source_versions(project),
        ]
    stored = run.stored(WRONG_IMPORTS)
    if stored and stored.result["source"] == source:
        # A manager who works through the list gets more before reaching its end.
        notable = min(_NOTABLE_GROWTH * count, LISTED / 2)
        if abs(count - stored.result["count"]) < notable:
            return
    doubted = run.compute(likely_wrong, run.loop.problem_for(run.evidence), run.evidence, imported)
    run.store(WRONG_IMPORTS, {"source": source, "count": count, "doubted": doubted})
