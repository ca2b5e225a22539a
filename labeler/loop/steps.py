"""The loop's slow steps, as plain functions that can run in a child process or on a cluster."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.errors import ConflictError
from labeler.evidence import NO_LABEL, Evidence, standing_labels
from labeler.graph.geometry import Block
from labeler.loop.compute import Compute as Compute
from labeler.loop.compute import compute_here as compute_here
from labeler.loop.problem import Problem
from labeler.models.fit import Fit

if TYPE_CHECKING:
    from labeler.models.guesses.source import Source
    from labeler.models.model import Model, OnFitted, Task
    from labeler.models.other_rows import Labeled, RowModel
    from labeler.models.predictor import Predictor
    from labeler.models.ranking import Sieve

Document = dict[str, Any]
SMALLEST_GROUP = 3
"""How many neighbouring answers of "none of these" it takes to infer that for other items."""
DECISIVE_FROM = 100
"""With fewer answers, every part of a boundary is in doubt."""


def fit(
    problem: Problem, evidence: Evidence, sought: Sequence[int] = (), is_stored: bool = False
) -> Fit:
    """With classes that are `sought`, it is a ranking of the items by them.

    One that `is_stored` comes with what spares other processes work: `predictor` and `prepared`.
    """
    pool, rows, count, known = problem.geometry, problem.rows, len(evidence), problem.prepared
    problem, evidence = problem.compact(evidence)
    models: list[tuple[Task, Model]] = []
    if sought:
        found = _ranking(problem, evidence, sought)
    else:
        make = _tagging if problem.space.multilabel else _labeling
        found = make(problem, evidence, lambda *fitted: models.append(fitted))
    if is_stored and models and _is_plain(problem, evidence):
        found = replace(found, predictor=_predictor_of(*models[0], rows))
    if is_stored and pool.compact.prepared.keys() - known.keys():
        found = replace(found, prepared=dict(pool.compact.prepared))
    if pool.is_sampled and found.has_sharp_boundary:
        # A large pool never runs out of hard items to ask about, so misses on the latest queries
        # would keep its labels from ever being frozen. The draws show how far the model is off.
        found = replace(found, overconfidence=min(found.overconfidence, 1.0))
    if rows is None:
        return found
    spread = (found.as_sample if pool.is_sampled else found.spread_over)(rows, pool.size)
    return replace(spread, count=count)  # Answers for rows that are not measured yet were left out.


def prepare(problem: Problem) -> None:
    """Work out now what every fit of the pool shares. The first with two classes otherwise does."""
    from labeler.models.blend.self_training import pool_sample
    from labeler.models.blend.views import views_of

    geometry = problem.geometry.compact
    _ = views_of(geometry).all, pool_sample(geometry)


def _is_plain(problem: Problem, evidence: Evidence) -> bool:
    """Whether a fit's model is the very one that `predictor` would make."""
    is_aided = problem.guesses or problem.allowed or problem.estimator or problem.focus is not None
    return not (is_aided or _strays(problem, evidence))


def _predictor_of(task: "Task", model: Any, rows: np.ndarray | None) -> "Predictor | None":
    from labeler.models.predictor import KINDS, Predictor

    if type(model) not in KINDS.values() or len(np.unique(task.answers.labels)) < 2:
        return None
    return Predictor.of(task, model, task.answers).among(rows)


def sieves(problem: Problem, evidence: Evidence, sought: Sequence[int]) -> "list[Sieve]":
    from labeler.models.ranking import sieves_for

    return sieves_for(_whole_task(*problem.compact(evidence)), sought)


def row_model(problem: Problem, evidence: Evidence, found: Fit) -> "RowModel":
    """For the rows that a fit of a sampled pool lacks."""
    from labeler.models.other_rows import RowModel

    geometry = problem.geometry
    own = found.predictor or predictor_if_any(replace(problem, guesses=()), evidence)
    rows = np.setdiff1d(geometry.rows, found.answered, assume_unique=True)
    sample = Block(rows, *geometry.measures_of(rows))
    return RowModel.fit(found, own, problem.class_count, sample, problem.guesses)


def label_rows(
    model: "RowModel", block: Block, guesses: "Sequence[Source]"
) -> "tuple[np.ndarray, Labeled]":
    return block.rows, model.label(block, guesses)


def _ranking(problem: Problem, evidence: Evidence, sought: Sequence[int]) -> Fit:
    from labeler.models.ranking import fit_ranking

    return fit_ranking(_whole_task(problem, evidence), sought, len(evidence))


def _tagging(problem: Problem, evidence: Evidence, on_fitted: "OnFitted") -> Fit:
    from labeler.models.tags.fitting import fit_tags

    sides = None
    if problem.focus is not None:
        sides = _labeling(*problem.against_rest(problem.focus, evidence))
    return fit_tags(
        _whole_task(problem, evidence), len(evidence), problem.allowed, sides, on_fitted
    )


def _whole_task(problem: Problem, evidence: Evidence) -> "Task":
    """With every answer, those to near-duplicates included."""
    from labeler.models.answers import tally
    from labeler.models.model import Task

    return Task(
        problem.geometry,
        tally(evidence, problem.space),
        problem.class_count,
        problem.seed,
        problem.class_vectors,
        problem.guesses,
        problem.estimator,
        problem.focus,
        problem.space,
        problem.effort,
    )


def _labeling(problem: Problem, evidence: Evidence, on_fitted: "OnFitted | None" = None) -> Fit:
    from labeler.models.fitting import fit_pool

    found = fit_pool(
        *(problem.geometry, evidence, problem.class_count, problem.seed),
        *(problem.class_vectors, problem.guesses, problem.estimator, problem.allowed),
        focus=problem.focus,
        on_fitted=on_fitted,
        effort=problem.effort,
    )
    if (none := problem.none_class) is not None and not _is_a_group(problem, evidence, none):
        rows = np.flatnonzero((found.labels == none) & (found.likeliest[:, 1] != NO_LABEL))
        found = found.preferring(rows, found.likeliest[rows, 1])
    if (
        problem.focus is not None
        and problem.geometry.has_few_columns
        and found.count >= DECISIVE_FROM
    ):
        found = _with_decisive_items(problem, found, problem.focus)
    return found


def _with_decisive_items(problem: Problem, fit: Fit, label: int) -> Fit:
    """Every second planned query goes to an item on which the class's diagram depends.

    Once no large region is unseen, the others go first to the pool's edge.
    """
    from labeler.loop.plausible import Plausible, unanswered_edge

    plausible = Plausible(problem, fit, label, stream=fit.count)
    decisive = plausible.decisive_items(len(fit.boundary) // 2)
    others = fit.boundary
    if fit.unseen_share <= fit.tolerated_share:
        others = np.concatenate([unanswered_edge(problem.geometry, fit, label), others])
    others = others[~np.isin(others, decisive)]
    return replace(fit, boundary=np.insert(others, np.arange(len(decisive)), decisive))


def _is_a_group(problem: Problem, evidence: Evidence, label: int) -> bool:
    """Whether enough of the items with this answer have another for their nearest answered item.

    "None of these" is also given to stray junk, which says nothing about the items around it.
    """
    from sklearn.neighbors import NearestNeighbors

    standing = standing_labels(evidence)
    has_label = np.array(list(standing.values())) == label
    if np.count_nonzero(has_label) < SMALLEST_GROUP:
        return False
    points = problem.geometry.features[list(standing)]
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(points)
    itself_and_nearest = search.kneighbors(points[has_label], return_distance=False)
    return bool(has_label[itself_and_nearest].all(axis=1).sum() >= SMALLEST_GROUP)


def task_of(problem: Problem, evidence: Evidence) -> "Task":
    """For a model of items from outside the pool, which have no guesses."""
    from labeler.models.fitting import answers_to_fit
    from labeler.models.model import Task

    answers = answers_to_fit(problem.geometry, evidence, problem.space)
    task = Task(problem.geometry, answers, problem.class_count, problem.seed, problem.class_vectors)
    return replace(task, estimator=problem.estimator, space=problem.space)


def predictor(problem: Problem, evidence: Evidence) -> "Predictor":
    from labeler.models.predictor import Predictor

    rows, (problem, evidence) = problem.rows, problem.compact(evidence)
    strays = _strays(problem, evidence)
    evidence = [one for one in evidence if one.item not in strays]
    inferred = fit(problem, evidence).labels if problem.guesses or problem.allowed else None
    return Predictor.fit(task_of(problem, evidence), inferred, bool(problem.allowed)).among(rows)


def predictor_if_any(problem: Problem, evidence: Evidence) -> "Predictor | None":
    """There is none until two classes are answered."""
    with suppress(ConflictError):
        return predictor(problem, evidence)
    return None


def _strays(problem: Problem, evidence: Evidence) -> set[int]:
    """The items answered "none of these", unless they form a group."""
    if (none := problem.none_class) is None or _is_a_group(problem, evidence, none):
        return set()
    return {item for item, label in standing_labels(evidence).items() if label == none}
