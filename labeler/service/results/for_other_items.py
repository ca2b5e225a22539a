"""What the fit job stores beside a fit: its classifier, a label for every row, and preparations.

Each is kept when it comes for nothing, and the first two are otherwise made when someone asks. Its
result names the `fit` that it is of, and the `version` of its arrays.
"""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.graph.geometry import Geometry
from labeler.loop import steps
from labeler.loop.steps import Document
from labeler.models.fit import Fit
from labeler.named_arrays import Arrays
from labeler.service import arrays
from labeler.service.jobs import kinds
from labeler.service.lineage import Lineage
from labeler.service.results.refresh_run import Run
from labeler.store.models import Job, Project, Result

CLASSIFIER, EVERY_ROW = arrays.CLASSIFIER, arrays.EVERY_ROW
_ASKED = "asked"


def ask_for(session: Session, project: Project, kind: str) -> None:
    """Makes the fit job due. The caller holds the project's lock."""
    job = session.scalars(select(Job).filter_by(project_id=project.id, kind=kinds.FIT)).one()
    job.arguments = {_ASKED: sorted({*job.arguments.get(_ASKED, ()), _request(project, kind)})}
    job.revision = min(job.revision, project.revision - 1)


def usable(session: Session, project: Project, kind: str) -> Result | None:
    """The stored one, unless the items or the classes have changed since."""
    stored = Result.find(session, project.question, kind)
    if stored is None or stored.inputs_version != project.inputs_version:
        return None
    return stored if stored.result["codes"] == Lineage.of(project).codes else None


def refresh_classifier(run: Run, fit: Fit, version: str) -> None:
    """`version` is the fit's."""
    predictor = fit.predictor
    if predictor is None and _is_asked_for(run, CLASSIFIER, version):
        problem = run.loop.problem_for(run.evidence)
        predictor = run.compute(steps.predictor_if_any, problem, run.evidence)
    elif predictor is None:
        return
    stored = {}
    if predictor:
        assert predictor.rows is not None
        # Nearly all of its references are in the geometry, which every process has.
        is_stored = ~run.problem.geometry.holds(predictor.rows)
        own = {"references": predictor.arrays["references"][is_stored], "rows": predictor.rows}
        stored = {**predictor.arrays, **own}
    labels = len({one.item for one in run.evidence})
    _store(run, CLASSIFIER, version, stored, {"labels": labels, "is_on_request": not fit.predictor})


def load_classifier(
    session: Session, project: Project, stored: Result, geometry: Geometry
) -> dict[str, np.ndarray]:
    """The arrays of a `Predictor`. There are none until two classes are answered."""
    if own := arrays.load(session, project.id, CLASSIFIER, stored.result["version"]):
        is_held = geometry.holds(rows := own.pop("rows"))
        references = np.empty((len(rows), geometry.features.shape[1]), own["references"].dtype)
        references[is_held] = geometry.features[rows[is_held]]
        references[~is_held] = own["references"]
        own["references"] = references
    return own


def refresh_every_row(run: Run, fit: Fit, version: str) -> None:
    """Call it after any freeze or design, which have labeled every row."""
    whole = run.loop.whole_fit
    if fit.is_sampled and run.project.pool.is_prepared and _is_asked_for(run, EVERY_ROW, version):
        whole = whole or run.loop.for_every_row(fit)
    if whole:
        _store(run, EVERY_ROW, version, whole.to_arrays(), {"count": fit.count})


def refresh_prepared(run: Run, fit: Fit, version: str) -> None:
    """Later fits, in any process, start from it."""
    if fit.prepared:
        about = {"pool_version": run.project.pool.pool_version}
        _store(run, arrays.PREPARED, version, fit.prepared, about)


def load_every_row(session: Session, project: Project, stored: Result) -> Fit:
    return Fit.from_arrays(arrays.load(session, project.id, EVERY_ROW, stored.result["version"]))


def over_every_row(session: Session, project: Project, fit: Fit) -> Fit:
    """A sampled fit over the labels that were last stored for every row, if any were."""
    if not fit.is_sampled or (stored := usable(session, project, EVERY_ROW)) is None:
        return fit
    whole = load_every_row(session, project, stored)
    if len(whole.labels) != len(fit.labels):
        return fit
    # Later answers may have had more tags, for which the older fit has no room.
    is_alike = not (fit.tags and whole.tags) or fit.tags.width == whole.tags.width
    return fit.widened(whole) if is_alike else whole


def _request(project: Project, kind: str) -> str:
    return f"{kind} {project.question.number}"


def _is_asked_for(run: Run, kind: str, version: str) -> bool:
    if _request(run.project, kind) not in run.claim.arguments.get(_ASKED, ()):
        return False
    with run.site.database.read() as session:
        stored = usable(session, run.project, kind)
    return stored is None or stored.result["fit"] != version


def _store(run: Run, kind: str, fit: str, stored: Arrays, about: Document) -> None:
    database, project = run.site.database, run.project
    if stored:
        arrays.save(database, project.id, kind, run.arrays_version, stored)
    names = {"fit": fit, "version": run.arrays_version, "codes": Lineage.of(project).codes}
    with database.write(durable=False) as session:
        job = run.claim.fence(session)
        run.replace(session, kind, names | about)
        asked = {*job.arguments.get(_ASKED, ())} - {_request(project, kind)}
        job.arguments = {_ASKED: sorted(asked)} if asked else {}
        session.flush()
        in_use = select(Result.result).filter_by(project_id=project.id, kind=kind)
        versions = [result["version"] for result in session.scalars(in_use)]
    arrays.keep_only(database, project.id, kind, versions)
