"""A project's model, as a file or to label new items with."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.errors import BusyError
from labeler.graph.geometry import Geometry
from labeler.label_space import LabelSpace
from labeler.loop import steps
from labeler.loop.scoring import score_on
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column
from labeler.progress import Progress, silent
from labeler.service import arrays
from labeler.service.access import Person
from labeler.service.exports.download import Download
from labeler.service.installation import Installation
from labeler.service.project_view import results_view
from labeler.service.projects.managing import get_project
from labeler.service.results.refresh_run import with_priors

if TYPE_CHECKING:
    from labeler.model_file.classifier import Model, Predictions
    from labeler.models.predictor import Predictor

MIME = "application/octet-stream"
_PATIENCE_SECONDS = 10

_fitting = threading.Lock()
"""One fit at a time, so that requests for models never take all of a server's threads or memory."""


def current_model(site: Installation, actor: Person, name: str) -> "Model":
    """Fitted to every answer so far. The same answers always give the same model."""
    from labeler.model_file.classifier import Model

    with results_view(site, actor, name) as (session, project, ledger, cache):
        state = project.question.number, project.revision, project.inputs_version
        if model := cache.models.get(state):
            return model
        pool, classes = project.pool, project.question.classes
        problem = cache.problem(session, project)
        evidence, test_labels = list(ledger.tally.evidence), ledger.test_labels()
        transform = arrays.load(session, project.id, arrays.TRANSFORM, pool.pool_version)
    if not _fitting.acquire(timeout=_PATIENCE_SECONDS):
        raise BusyError("A model is being fitted. Try again shortly.")
    try:
        if (model := cache.models.get(state)) is None:
            predictor = steps.predictor(with_priors(site, project, problem), evidence)
            columns = [Column(**column) for column in pool.columns]
            about = {
                **({"question": project.question.name} if project.questions[1:] else {}),
                "items": pool.present_count,
                "labels": len({one.item for one in evidence}),
                "test": _score(predictor, problem.geometry, test_labels, classes, problem.space),
            }
            model = Model.of(predictor, classes, columns, transform, about)
            cache.models = {state: model}
        return model
    finally:
        _fitting.release()


def _score(
    predictor: "Predictor",
    geometry: Geometry,
    answers: dict[int, int],
    classes: list[str],
    space: LabelSpace,
) -> dict[str, Any] | None:
    if not (rows := list(answers)):
        return None
    chances, _ = predictor.predict(*geometry.measures_of(np.array(rows)))
    return score_on(predictor.best(chances)[0], list(answers.values()), classes, space)


def export_model(site: Installation, actor: Person, name: str) -> Download:
    from labeler.model_file.archive import to_bytes

    contents = current_model(site, actor, name).contents
    return Download(
        f"{get_project(site, actor, name).stem}.labeler", MIME, iter([to_bytes(contents)])
    )


def predict(
    site: Installation,
    actor: Person,
    name: str,
    items: Any,
    reading: ReadOptions,
    progress: Progress = silent,
) -> "Predictions":
    """`items` are a `Path`, or a list of texts, of records or of rows."""
    return current_model(site, actor, name).read_and_assess(items, reading, progress)
