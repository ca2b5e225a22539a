"""Which model infers the labels: the one that best predicts answers that it has not seen."""

import numpy as np

from labeler.graph.geometry import Geometry
from labeler.models.anchors import for_latest_pool
from labeler.models.answers import Rows
from labeler.models.blend.model import Blend, opening, opening_size
from labeler.models.class_and_rest import ClassAndRest, as_two_sides
from labeler.models.gaussian_process.model import GaussianProcess
from labeler.models.guesses.model import WithGuesses
from labeler.models.label_noise import agreement, tempered
from labeler.models.model import BuiltIn, Model, Task
from labeler.models.own_estimator import OwnEstimator

BUILT_IN: dict[str, type[BuiltIn]] = {
    "gaussian_process": GaussianProcess,
    "blend": Blend,
}
"""In the order in which they are tried, by their names in a model file."""
COMPARED_FROM = 20
"""Fewer answers cannot tell two models apart, so the first that suits the task is used."""
FALLBACK_UNTIL = 10
"""Until there are this many answers a class, a user's classifier may refuse them as too few."""


def expects_sharp_boundary(task: Task) -> bool:
    """Stands in for `Model.has_sharp_boundary` until there is a model."""
    if task.estimator or task.space.multilabel:
        return False
    return GaussianProcess.suits(task) or ClassAndRest.suits(task)


def first_queries(task: Task) -> Rows:
    """The blend starts from typical items. Other models start from wherever they are unsure."""
    is_past = len(task.answers) >= opening_size(task.class_count)
    if is_past or task.guesses or expects_sharp_boundary(task):
        return np.empty(0, np.intp)
    # It depends on no answer, and takes longer than the fits that ask for it.
    names = None if task.class_vectors is None else task.class_vectors.tobytes()
    openings, key = _openings_of(task.geometry), (task.seed, task.class_count, names)
    if key not in openings:
        openings[key] = opening(task)
    return openings[key]


@for_latest_pool
def _openings_of(_: Geometry) -> dict[object, Rows]:
    return {}


def model_for(task: Task) -> Model | None:
    """None while there are no guesses, and answers of fewer than two classes."""
    own = best_model(task) if len(np.unique(task.answers.labels)) > 1 else None
    return WithGuesses.fit(task, own) if task.guesses else own


def best_model(task: Task) -> Model:
    """Of those that go by the features alone."""
    if not task.estimator:
        if ClassAndRest.suits(task) and task.focus in task.answers.labels:
            return ClassAndRest(task, best_built_in(as_two_sides(task)))
        return best_built_in(task)
    try:
        return OwnEstimator.fit(task, task.estimator)
    except ValueError as error:
        if not may_fall_back(task, error):
            raise
    return Blend.fit(task)


def may_fall_back(task: Task, error: ValueError) -> bool:
    """Whether a user's classifier may have raised this only for want of answers."""
    # For a wrong setting, scikit-learn raises an error that is of both types.
    is_early = len(task.answers) < FALLBACK_UNTIL * task.class_count
    return is_early and not isinstance(error, TypeError)


def best_built_in(task: Task) -> BuiltIn:
    rivals = []
    for kind in BUILT_IN.values():
        if kind.suits(task):
            rivals.append(model := kind.fit(task))
            if len(task.answers) < COMPARED_FROM or model.needs_no_rival():
                break
    return min(rivals, key=lambda model: _log_loss(model, task)) if rivals[1:] else rivals[0]


def _log_loss(model: Model, task: Task) -> float:
    chances = agreement(model.held_out(), model.classes, task.answers.labels)
    return float(-np.log(tempered(chances)).sum())
