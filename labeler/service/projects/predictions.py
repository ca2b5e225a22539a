"""A project's model, as a file or to label new items with. The fit job stores it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.errors import BusyError
from labeler.graph.geometry import Block
from labeler.loop.scoring import score_on
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column
from labeler.progress import Progress, silent
from labeler.service import arrays, measures
from labeler.service.access import Person, project_by_id, viewable_project
from labeler.service.exports.download import Download
from labeler.service.installation import Installation
from labeler.service.lineage import space_of
from labeler.service.project_view import view
from labeler.service.projects.managing import get_project
from labeler.service.results.awaiting import await_classifier
from labeler.service.results.for_other_items import CLASSIFIER, load_classifier, usable
from labeler.store.models import Project

if TYPE_CHECKING:
    from labeler.model_file.classifier import Model, Predictions

MIME = "application/octet-stream"


def current_model(
    site: Installation, actor: Person, name: str, revision: int | None = None
) -> "Model":
    """Fitted to every answer so far, or up to `revision`, and scored on the test items.

    The same answers always give the same model.
    """
    from labeler.model_file.classifier import Model

    project = _project(site, actor, name)
    await_classifier(site, project, project.revision if revision is None else revision)
    model = _stored_model(site, project.id)
    about = model.about | {"test": _score(site, project.id, model)}
    return Model(replace(model.contents, about=about))


def export_model(
    site: Installation, actor: Person, name: str, revision: int | None = None
) -> Download:
    from labeler.model_file.archive import to_bytes

    contents = current_model(site, actor, name, revision).contents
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
    """`items` are a `Path`, or a list of texts, of records or of rows.

    A web process does not wait for a fit to the very latest answers.
    """
    project = _project(site, actor, name)
    await_classifier(site, project, project.revision, may_lag=not site.computes)
    return _stored_model(site, project.id).read_and_assess(items, reading, progress)


def _project(site: Installation, actor: Person, name: str) -> Project:
    with site.database.read() as session:
        return viewable_project(session, actor, name)


def _stored_model(site: Installation, project_id: int) -> "Model":
    from labeler.model_file.classifier import Model
    from labeler.models.predictor import Predictor, no_model_yet

    cache = site.caches.of(project_id)
    with site.database.read() as session:
        project = project_by_id(session, project_id)
        if (stored := usable(session, project, CLASSIFIER)) is None:
            raise BusyError("The project has just changed. Try again.")
        pool, question = project.pool, project.question
        about: dict[str, Any] = {"question": question.name} if project.questions[1:] else {}
        about |= {"items": pool.present_count, "labels": stored.result["labels"]}
        state = project.inputs_version, stored.result["version"], *question.classes, *about.values()
        earlier, model = cache.model or ((None,), None)
        if model and earlier == state:
            return model
        geometry = cache.geometry_at_hand(project) or arrays.load_geometry(session, project)
        if not (own := load_classifier(session, project, stored, geometry)):
            raise no_model_yet(space_of(project))
        if model and earlier[0] == state[0]:  # An encoder's files are slow to read.
            model = model.with_predictor(Predictor(own), question.classes, about)
        else:
            transform = arrays.load(session, project.id, arrays.TRANSFORM, pool.pool_version)
            columns = [Column(**column) for column in pool.columns]
            model = Model.of(Predictor(own), question.classes, columns, transform, about)
    cache.model = state, model
    return model


def _score(site: Installation, project_id: int, model: "Model") -> dict[str, Any] | None:
    with view(site, project_id) as (session, project, ledger, cache):
        answers = ledger.test_labels()
        if not answers:
            return None
        geometry, rows = cache.geometry(session, project), np.array(list(answers))
    own = rows[geometry.holds(rows)]
    with site.database.read() as session:
        others = measures.of_rows(session, project, rows[~geometry.holds(rows)])
    predictor, labels = model.contents.predictor, []
    for block in Block(own, *geometry.measures_of(own)), others:
        if len(block.rows):
            labels.append(predictor.best(predictor.predict(*block[1:])[0])[0])
    given = [answers[row] for row in [*own.tolist(), *others.rows.tolist()]]
    classes = project.question.classes
    return score_on(np.concatenate(labels), given, classes, space_of(project)) if given else None
