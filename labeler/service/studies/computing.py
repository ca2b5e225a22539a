"""A worker's side of the studies. Each job's result is the study's own document."""

from dataclasses import replace
from itertools import compress

import numpy as np
from sqlalchemy import delete, select

from labeler.by_row import places_in
from labeler.errors import InputError
from labeler.loop.steps import Document, compute_here
from labeler.pools.features.choice import model_inputs
from labeler.pools.labels.predictions import read_predictions
from labeler.service import arrays
from labeler.service.access import project_by_id
from labeler.service.answer_log import log
from labeler.service.items.stored import project_items
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Work
from labeler.service.lineage import Lineage
from labeler.service.results.fitting import stored_fit
from labeler.service.results.refresh_run import Run
from labeler.service.studies.ordering import PREDICTIONS
from labeler.store import chunks
from labeler.store.models import Job, Project, Result
from labeler.studies import bounds
from labeler.studies.kernel.choice import select_kernel as choose_kernel
from labeler.studies.pool_diagrams import described_classes
from labeler.studies.selection.ranking import rank_models, with_test_scores
from labeler.studies.selection.rules import RULES
from labeler.topology.persistence import boundary_diagram

KEPT = 5
"""How many of a project's studies of one kind are kept."""
_DIAGRAM_FIELDS = ("loops", "max_scale", "loop_length", "approximate", "has_boundary")


def select_model(work: Work) -> None:
    """Files: predictions. Options: estimate, positive, file."""
    run, options = Run.begin(work.site, work.claim, compute_here), work.claim.arguments["options"]
    project, geometry, settings = run.project, run.problem.geometry, run.problem.topology
    features, rows = geometry.compact.features, geometry.rows
    work.progress("Reading the predictions", 0)
    known = project_items(work.site, project)
    with work.site.database.read() as session:
        removed = [*log.removed_rows(session, project.id)]
    every = np.setdiff1d(np.arange(project.pool.item_count), removed, assume_unique=True)
    outputs = read_predictions(
        work.files[PREDICTIONS],
        known,
        project.question.classes,
        positive=options["positive"],
        wanted=every,
    )
    candidates = {name: own[every.searchsorted(rows)] for name, own in outputs.items()}
    completed = _completed_labels(work, run)
    described = list(described_classes(len(project.question.classes)))
    if options["positive"] is not None:
        described = [options["positive"]]
    work.progress("Computing the project's diagram", 0)
    points, labels = _answered(run) if options["estimate"] == "answered" else (features, completed)
    own = {c: boundary_diagram(points, labels == c, settings, h0=False) for c in described}
    selection = rank_models(
        *(
            features,
            candidates,
            project.question.classes,
            _among(rows, run.labels),
            completed,
            settings,
        ),
        reference={label: diagram.h1 for label, diagram in own.items()},
        progress=work.progress,
    )
    # They are ranked on the graph's items, and what is picked covers every item.
    selection, picked = replace(selection, candidates=outputs), {"rows": every}
    selection = with_test_scores(selection, _among(every, run.test_labels))
    for rule in RULES:
        labels, probabilities = selection.chosen(rule)
        picked[rule] = Lineage.of(project).to_codes(labels)
        if probabilities is not None:
            picked[f"{rule}_confidence"] = probabilities.max(axis=1).astype(np.float32)
    arrays.save(work.site.database, project.id, PREDICTIONS, work.claim.job_id, picked)
    document = selection.to_dict()
    for entry, diagram in zip(document["reference"], own.values(), strict=True):
        entry.update({field: getattr(diagram, field) for field in _DIAGRAM_FIELDS})
    about = {"estimate": options["estimate"], "file": options["file"]}
    _finish(work, document | about | _sample_of(project))


def select_kernel(work: Work) -> None:
    """Options: estimate, positive, max_dimension, complex_scale."""
    run, options = Run.begin(work.site, work.claim, compute_here), work.claim.arguments["options"]
    classes = run.project.question.classes
    if options["estimate"] == "answered":
        points, labels = _answered(run)
    else:
        points, labels = run.problem.geometry.compact.features, _completed_labels(work, run)
    positive = options["positive"]
    if positive is None:
        positive = described_classes(len(classes))[0]
    if not (is_positive := run.problem.space.has(labels, positive)).any():
        raise InputError(f"No item is labeled {classes[positive]!r} yet.")
    choice = choose_kernel(
        points,
        is_positive,
        max_dimension=options["max_dimension"],
        cross_validate=True,
        complex_scale=options["complex_scale"],
        seed=run.project.seed,
        progress=work.progress,
    )
    project = run.project
    with work.site.database.read() as session:
        transform = arrays.load(session, project.id, arrays.TRANSFORM, project.pool.pool_version)
    about = {
        "estimate": options["estimate"],
        "answered": len(run.labels),
        "classes": classes,
        "positive_class": classes[positive],
    }
    _finish(
        work,
        choice.to_dict(**model_inputs(transform, points.shape[1])) | about | _sample_of(project),
    )


def plan(work: Work) -> None:
    """Options: numbers, check."""
    options = work.claim.arguments["options"]
    budget = bounds.plan_budget(**options["numbers"])
    document = budget.to_dict()
    if options["check"]:
        work.progress("Checking Proposition 1 on a sampled circle", 0)
        document["check"] = budget.check_circle()
    _finish(work, document)


def _sample_of(project: Project) -> Document:
    return {"sample": count} if (count := project.pool.sample_count) else {}


def _among(rows: np.ndarray, labels: dict[int, int]) -> dict[int, int]:
    """Those of the items in `rows`, by their place there."""
    places, is_there = places_in(rows, list(labels))
    return dict(compress(zip(places.tolist(), labels.values(), strict=True), is_there))


def _answered(run: Run) -> tuple[np.ndarray, np.ndarray]:
    geometry = run.problem.geometry
    labels = _among(geometry.rows, run.labels)
    return geometry.features[geometry.rows[list(labels)]], run.problem.space.array(labels.values())


def _completed_labels(work: Work, run: Run) -> np.ndarray:
    """Of the items that are present: the stored ones, unless they are behind the answers."""
    work.progress("Inferring the other labels", 0)
    with work.site.database.read() as session:
        fit = Result.find(session, run.project.question, kinds.FIT)
        current = fit is not None and fit.revision == run.project.revision
        stored = stored_fit(session, run.project) if current else None
    return (stored or run.loop.fit()).labels[run.problem.geometry.rows]


def _finish(work: Work, result: Document) -> None:
    claim, database = work.claim, work.site.database
    with database.write() as session:
        claims.finish(claim.lock(session)[1], result)
        own = select(Job.id).filter_by(project_id=claim.project_id, kind=claim.kind)
        own = own.where(claims.about(project_by_id(session, claim.project_id)))
        old = session.scalars(own.order_by(Job.id.desc()).offset(KEPT)).all()
        session.execute(delete(Job).where(Job.id.in_(old)))
    chunks.remove(database, arrays.owner(claim.project_id), [f"{PREDICTIONS}/{id_}" for id_ in old])
