"""The slow steps that draw and confirm a boundary's shape. Like `steps`, they can run elsewhere.

Those that can do with less take an `effort`, which a worker lowers when they exceed its caps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from labeler.by_row import ByRow, places_in
from labeler.evidence import NO_LABEL
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.loop.compute import Compute, compute_here
from labeler.loop.problem import Problem
from labeler.loop.steps import Document
from labeler.models.fit import Fit
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.topology.confirmed.confirm import Inferred
NEARLY_SURE = 0.12
"""A fit is so of a class if it expects at most this share of the pool to be on the wrong side."""
LEAST_FORESIGHT = 15
"""Odds of millions to one that a class's answers follow a boundary and not chance."""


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
