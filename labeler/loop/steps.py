"""The loop's slow steps, as plain functions that can run in a child process or on a cluster.

Those that can do with less take an `effort`, which a worker lowers when they exceed its caps.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.by_row import ByRow, places_in
from labeler.errors import ConflictError
from labeler.evidence import NO_LABEL, Evidence, standing_labels
from labeler.graph.geometry import Block
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.loop.compute import Compute as Compute
from labeler.loop.compute import compute_here as compute_here
from labeler.loop.problem import Problem
from labeler.models.fit import Fit
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.models.guesses.source import Source
    from labeler.models.model import Model, OnFitted, Task
    from labeler.models.other_rows import Labeled, RowModel
    from labeler.models.predictor import Predictor
    from labeler.models.ranking import Sieve
    from labeler.topology.confirmed.confirm import Inferred

Document = dict[str, Any]
SMALLEST_GROUP = 3
"""How many neighbouring answers of "none of these" it takes to infer that for other items."""
DECISIVE_FROM = 100
"""With fewer answers, every part of a boundary is in doubt."""
NEARLY_SURE = 0.12
"""A fit is so of a class if it expects at most this share of the pool to be on the wrong side."""
LEAST_FORESIGHT = 15
"""Odds of millions to one that a class's answers follow a boundary and not chance."""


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


def diagrams(
    rows: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    drawn: Sequence[bool],
    topology: TopologySettings,
    space: LabelSpace = ONE_CLASS,
    effort: float = 1.0,
) -> list[Document | None]:
    """For each class, its diagram against the rest if it is `drawn`.

    `features` and `labels` are those of `rows` alone, so that a large pool need not be sent.
    """
    from labeler.topology.persistence import boundary_diagram

    def diagram(label: int) -> Document:
        found = boundary_diagram(
            features, space.has(labels, label), topology, carriers=True, h0=False, effort=effort
        )
        return replace(found, carriers=[rows[c] for c in found.carriers]).to_dict(h0=False)

    return [diagram(label) if wanted else None for label, wanted in enumerate(drawn)]


def estimate(
    problem: Problem, labels: Mapping[int, int] | np.ndarray, compute: Compute = compute_here
) -> list[Document | None]:
    """The diagrams of some items' labels, or of one for every row. Two classes share one."""
    features = problem.geometry.features
    if isinstance(labels, np.ndarray | ByRow):
        rows, features = problem.geometry.rows, problem.geometry.compact.features
        classes = labels[rows]
    else:
        rows = np.array(sorted(labels), dtype=np.intp)
        rows = rows[problem.geometry.holds(rows)]
        features, classes = (
            features[rows],
            problem.space.array(labels[row] for row in rows.tolist()),
        )
    drawn = np.isin(np.arange(problem.class_count), problem.drawn).tolist()
    found = compute(diagrams, rows, features, classes, drawn, problem.topology, problem.space)
    return found[1:] if problem.has_one_boundary else found


def confirm(
    problem: Problem, labels: Mapping[int, int], fit: Fit | None, effort: float = 1.0
) -> Document:
    """The loops that the answered `labels` confirm, helped by the fit where that is nearly sure."""
    from labeler.topology.confirmed.confirm import confirm_loops

    if problem.space.multilabel:
        return _confirm_tags(problem, labels, fit, effort)
    inferred = _sure_labels(problem, labels, fit) if fit else None
    features, rows = problem.geometry.compact.features, problem.geometry.present
    if rows is not None:
        places, is_held = places_in(rows, list(labels))
        labels = dict(compress(zip(places.tolist(), labels.values(), strict=True), is_held))
    found = confirm_loops(features, labels, problem.topology, problem.seed, effort, inferred)
    return (found if rows is None else found.among(rows)).to_dict()


def _confirm_tags(
    problem: Problem, labels: Mapping[int, int], fit: Fit | None, effort: float
) -> Document:
    """Those of each drawn tag against the rest. Such a loop names just that one class."""
    loops, smallest = [], 0
    for tag in problem.drawn:
        sides = {row: int(problem.space.has(label, tag)) for row, label in labels.items()}
        found = confirm(problem.against_rest(tag)[0], sides, fit and fit.against_rest(tag), effort)
        loops += [loop | {"classes": [tag]} for loop in found["loops"]]
        smallest = max(smallest, found["smallest"])
    loops.sort(key=lambda loop: loop["bar"][0] - loop["bar"][1])
    return {"loops": loops, "smallest": smallest}


def _sure_labels(problem: Problem, labels: Mapping[int, int], fit: Fit) -> "Inferred | None":
    """Only on a map: elsewhere the inferred labels are smoother than any real boundary."""
    from labeler.topology.confirmed.confirm import Inferred

    if not (fit.has_sharp_boundary and problem.geometry.has_few_columns):
        return None
    rows, sure = problem.geometry.rows, []
    given = np.array([labels.get(row, NO_LABEL) for row in fit.answered.tolist()])
    for label in np.unique(given[given != NO_LABEL]).tolist():
        chances = fit.chance_of(label, rows)
        is_sure = np.minimum(chances, 1 - chances).mean() <= NEARLY_SURE
        if is_sure and _foresight(fit, label, given == label) >= LEAST_FORESIGHT:
            sure.append(label)
    return Inferred(fit.labels[rows], sure)


def _foresight(fit: Fit, label: int, is_member: np.ndarray) -> float:
    """The log of how much likelier the fit makes the held-out answers than the class's share does.

    Answers that crowd the boundary are even bets for both, so they do not wear this down.
    """
    chances = (fit.held_out_chances * (fit.held_out_likeliest == label)).sum(axis=1)
    fitted, blind = (
        np.log(np.where(is_member, own, 1 - own).clip(min=0.02)).sum()
        for own in (chances, is_member.mean())
    )
    return float(fitted - blind)


def movements(
    problem: Problem,
    fit: Fit,
    classes: Sequence[int],
    unaskable: Sequence[int],
    effort: float = 1.0,
) -> list[Document]:
    """How far each of these classes' diagrams may still move, by answers that can be had."""
    from labeler.loop.plausible import Plausible

    fit = replace(fit, answered=np.union1d(fit.answered, np.array(unaskable, np.intp)))
    return [
        {"label": label} | Plausible(problem, fit, label, effort=effort).movement()._asdict()
        for label in classes
    ]


def looped_classes(problem: Problem, confirmed: Document) -> list[int]:
    """Those with a confirmed loop. Two classes share one diagram, so one stands for both."""
    looped = sorted({label for loop in confirmed["loops"] for label in loop["classes"]})
    return looped[1:] if problem.has_one_boundary else looped


def with_confirmed(
    problem: Problem,
    labels: Mapping[int, int],
    fit: Fit | None,
    per_class: list[Document | None],
    effort: float = 1.0,
) -> Document:
    """The confirmed loops, and the diagrams with `confirmed_bars`. The focus's has `sureness`."""
    from labeler.loop.plausible import Plausible

    confirmed = confirm(problem, labels, fit, effort)
    per_class = mark_confirmed(problem, confirmed, per_class)
    if fit and (focus := problem.focus) is not None:
        diagram = per_class[focus if len(per_class) > 1 else 0]
        assert diagram, "The class in focus is always drawn."
        plausible = Plausible(problem, fit, focus, effort=effort)
        diagram["sureness"] = plausible.sureness(diagram["carriers"])
    return {"confirmed": confirmed, "per_class": per_class}


def mark_confirmed(
    problem: Problem, confirmed: Document, per_class: list[Document | None]
) -> list[Document | None]:
    """`confirmed_bars` are the places of a class's loops in `h1`; None where noise hides one."""
    from labeler.topology.confirmed.places import match

    def marked(label: int, diagram: Document) -> Document:
        carriers = [loop["carrier"] for loop in confirmed["loops"] if label in loop["classes"]]
        bars = match(problem.geometry.features, carriers, diagram["carriers"])
        return diagram | {"confirmed_bars": bars}

    # Two classes share one diagram, and every loop has class 0 on one side.
    return [diagram and marked(label, diagram) for label, diagram in enumerate(per_class)]


def warm_up() -> None:
    """Import and compile what a diagram needs."""
    points = np.random.default_rng(0).normal(size=(200, 2))
    diagrams(np.arange(len(points)), points, np.hypot(*points.T) < 1, [True], TopologySettings())
