"""The standing jobs, which bring a project's estimates up to its newest revision."""

import time

import numpy as np
from sqlalchemy import bindparam, delete, select

from labeler.estimation.schedule import refits
from labeler.service import arrays, audit_log
from labeler.service.access import AUTOMATIC
from labeler.service.estimates import computations
from labeler.service.estimates.computations import Document
from labeler.service.estimates.refresh_run import Compute, Run
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.store.models import Project, Snapshot
from labeler.store.states import Status

TRUTH = "truth"
VERDICT = "verdict"

_GUIDED_STRATEGY = "s2-guided"
_DRAWN_CUT_EDGES = 2000
_HISTORY_SECONDS = 5
"""How long one run fills in history before other projects, and newer answers, get a turn."""
_CROWD_ANSWERS_PER_SECOND = 10
_REST_SECONDS = (0.5, 30)
_REVISION = select(Project.revision).where(Project.id == bindparam("project"))


def run_standing(site: Installation, claim: claims.Claim, compute: Compute) -> None:
    started = site.now()
    run, caught_up = Run.begin(site, claim, compute), True
    if claim.kind == kinds.FIT:
        _refresh_fit(run)
    elif run.evidence or run.stored(claim.kind):
        if claim.kind == kinds.ANSWERED:
            run.store(kinds.ANSWERED, _answered(run))
        else:
            caught_up = _refresh_completed_and_advice(run)
    rest = _rest(run, site.now() - started)
    claims.release(site, claim, run.project.revision if caught_up else None, rest)


def _rest(run: Run, seconds: float) -> float:
    """A result that a crowd has outdated is not redone at once: people need the machine more."""
    revision = run.site.database.glance(_REVISION, {"project": run.project.id})
    arrived = revision[0] - run.project.revision if revision else 0
    if arrived < max(2, _CROWD_ANSWERS_PER_SECOND * seconds):
        return 0
    # A late fit would cost answers, and its schedule already thins out.
    wanted = 0 if run.claim.kind == kinds.FIT else 2 * seconds
    return float(np.clip(wanted, *_REST_SECONDS))


def _diagram(run: Run, labels: dict[int, int]) -> Document:
    rows, problem = np.array(sorted(labels), dtype=np.intp), run.problem
    classes = np.array([labels[row] for row in rows.tolist()], dtype=np.intp)
    diagram: Document = run.compute(
        computations.diagram_of_labeled,
        *(rows, problem.pool.features[rows], classes, problem.class_count, problem.topology),
    )
    return diagram


def _answered(run: Run) -> Document:
    cut = run.problem.pool.cut_edges(run.labels)
    drawn = cut[:: len(cut) // _DRAWN_CUT_EDGES + 1].tolist()
    found = {"count": len(run.evidence), "cut_edges": len(cut), "cut": drawn}
    return _diagram(run, run.labels) | found


def _refresh_fit(run: Run) -> None:
    project, database = run.project, run.site.database
    if project.strategy != _GUIDED_STRATEGY:
        return
    count, digest = max(run.digests(refits).items(), default=(0, ""))
    if digest == (project.fit or "").partition("-")[0]:
        return
    version = f"{digest}-{run.claim.token}" if count else None
    if version:
        fit = run.compute(computations.fit, run.problem, run.evidence[:count])
        arrays.save(database, project.id, arrays.FIT, version, fit)
    with database.write(durable=False) as session:
        current, _ = run.claim.lock(session)
        if current.basis == project.basis:
            current.fit = version
    arrays.keep_only(database, project.id, arrays.FIT, current.fit)


def _refresh_completed_and_advice(run: Run) -> bool:
    """Returns whether the history is whole."""
    latest = {kinds.COMPLETED: _current(run, kinds.COMPLETED) or _store_completed(run)}
    snapshots, whole = _extend_history(run)
    latest[kinds.ANSWERED] = _answered_since(run) or _answered(run)
    verdict = run.compute(
        computations.verdict,
        *(snapshots, latest, _truth(run), run.project.target_accuracy, run.project.item_count),
    )
    run.store(VERDICT, verdict | {"whole": whole})
    if whole and verdict["advice"]["verdict"] == "stable" and run.project.pause_when_stable:
        _pause(run)
    return whole


def _current(run: Run, kind: str) -> Document | None:
    stored = run.stored(kind)
    return stored.result if stored and stored.revision == run.project.revision else None


def _answered_since(run: Run) -> Document | None:
    """The quick job has usually been there first; while answers arrive, it is even ahead."""
    stored, project = run.stored(kinds.ANSWERED), run.project
    if stored and stored.basis == project.basis and stored.revision >= project.revision:
        return stored.result
    return None


def _store_completed(run: Run) -> Document:
    database, version = run.site.database, run.claim.token
    estimate, completion = run.compute(computations.completed, run.problem, run.evidence)
    arrays.save(database, run.project.id, arrays.COMPLETION, version, completion)
    result: Document = estimate | {"count": len(run.evidence), "completion": version}
    run.store(kinds.COMPLETED, result)
    arrays.keep_only(database, run.project.id, arrays.COMPLETION, version)
    return result


def _truth(run: Run) -> Document | None:
    project, stored = run.project, run.stored(TRUTH)
    if stored and stored.basis == project.basis:
        return stored.result
    with run.site.database.read() as session:
        labels = arrays.load(session, project.id, arrays.TRUTH, project.truth).get("labels", ())
    if len(labels) != project.item_count:  # none, or items were added since
        return None
    truth = _diagram(run, dict(enumerate(map(int, labels))))
    run.store(TRUTH, truth)
    return truth


def _extend_history(run: Run) -> tuple[list[Document], bool]:
    """Keep the snapshots that the log still bears out, and take missing ones in order."""
    project_id, database, digests = run.project.id, run.site.database, run.digests()
    with database.read() as session:
        stored = session.scalars(select(Snapshot).filter_by(project_id=project_id)).all()
    kept = {
        taken.count: taken.result for taken in stored if digests.get(taken.count) == taken.digest
    }
    if len(kept) < len(stored):
        with database.write(durable=False) as session:
            run.claim.lock(session)
            outdated = delete(Snapshot).filter_by(project_id=project_id)
            session.execute(outdated.where(Snapshot.count.not_in(kept)))
    deadline, previous = time.monotonic() + _HISTORY_SECONDS, 0
    for count in digests:
        if count not in kept:
            if time.monotonic() > deadline:
                break
            kept[count] = _take_snapshot(run, count, previous, digests)
        previous = count
    return [kept[count] for count in sorted(kept)], len(kept) == len(digests)


def _take_snapshot(run: Run, count: int, previous: int, digests: dict[int, str]) -> Document:
    project_id, database = run.project.id, run.site.database
    with database.read() as session:
        before = session.get(Snapshot, (project_id, previous))
        version = before.result["completion"] if before else None
        earlier = arrays.load(session, project_id, arrays.LAST_CHECKPOINT, version)
    is_recent = count in list(digests)[-2:]
    result, completion = run.compute(
        computations.snapshot, run.problem, run.evidence[:count], previous, earlier, is_recent
    )
    version = f"{count}-{run.claim.token}"
    arrays.save(database, project_id, arrays.LAST_CHECKPOINT, version, completion)
    taken: Document = result | {"completion": version}
    with database.write(durable=False) as session:
        run.claim.lock(session)
        session.add(
            Snapshot(project_id=project_id, count=count, digest=digests[count], result=taken)
        )
    arrays.keep_only(database, project_id, arrays.LAST_CHECKPOINT, version)
    return taken


def _pause(run: Run) -> None:
    with run.site.database.write() as session:
        project, _ = run.claim.lock(session)
        if project.pause_when_stable and project.status == Status.ACTIVE:
            # Once only, so that a manager who resumes is not overruled.
            project.status, project.pause_when_stable = Status.PAUSED, False
            detail = "the advice is stable"
            audit_log.record(
                session, run.site.now(), AUTOMATIC, "paused the project", detail, project
            )
