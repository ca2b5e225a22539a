"""What a source's guesses for the whole pool teach of each item. That needs no answer."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labeler.evidence import Observation
from labeler.graph.geometry import Geometry
from labeler.models.anchors import anchors_of
from labeler.models.answers import tally
from labeler.models.blend.members import KernelRidge
from labeler.models.blend.model import Blend
from labeler.models.guesses.source import Source
from labeler.models.model import Task, in_blocks
from labeler.named_arrays import prefixed, under

PART_SIZE, MOST_PARTS = 3000, 4
"""A blend learns each part of a source's guesses, and their predictions are averaged."""
MOST_CELLS = 100_000_000
"""Of items times classes times sources. A larger pool does without."""
_FLOOR = 1e-4
_PREPARED = "guesses-"


class Smoothed(NamedTuple):
    """Each is (items, classes), and goes by the source's guesses for the other items."""

    log_chances: np.ndarray
    """Of each guess. They expose the source's random mistakes."""
    sureness: np.ndarray
    """How surely it guesses each class for similar items. That is finer than its own confidence."""


def smoothed_guesses(task: Task, source: Source) -> Smoothed | None:
    """None for a source that guesses just one class."""
    geometry = task.geometry
    if geometry.size * task.class_count * len(task.guesses) > MOST_CELLS:
        return None
    if base := geometry.base:  # A joined row takes the mean over its neighbours in the base.
        own = smoothed_guesses(replace(task, geometry=base), source.take(np.arange(base.size)))
        return own and Smoothed(*(np.vstack([one, _around_joined(geometry, one)]) for one in own))
    name, prepared = _name(task, source), geometry.prepared
    if not under(name, prepared) and (made := _smoothed(geometry, source, task.class_count)):
        prepared |= prefixed(name, made._asdict())
    return Smoothed(**found) if (found := under(name, prepared)) else None


def forget_other_sources(task: Task) -> None:
    """Drop what was smoothed for sources that have since been replaced or removed."""
    geometry = task.geometry.base or task.geometry
    in_use = tuple(_name(task, one.take(np.arange(geometry.size))) for one in task.guesses)
    for key in [key for key in geometry.prepared if key.startswith(_PREPARED)]:
        if not key.startswith(in_use):
            del geometry.prepared[key]


def _name(task: Task, source: Source) -> str:
    return f"{_PREPARED}{task.class_count}-{source.digest}"


def _around_joined(geometry: Geometry, values: np.ndarray) -> np.ndarray:
    edges = geometry.weighted()[len(values) :, : len(values)]
    edges.data[:] = 1
    summed = edges @ values.astype(np.float32) + 1e-3 * values.mean(axis=0, dtype=np.float32)
    return np.asarray(summed / (np.diff(edges.indptr)[:, None] + 1e-3), values.dtype)


def _smoothed(geometry: Geometry, source: Source, class_count: int) -> Smoothed | None:
    distinct = anchors_of(geometry).distinct
    taught = np.random.default_rng(0).permutation(np.intersect1d(source.rows, distinct))
    taught = taught[: MOST_PARTS * PART_SIZE]
    parts = np.array_split(taught, max(-(-len(taught) // PART_SIZE), 1))
    if not (parts := [part for part in parts if len(np.unique(source.labels[part])) > 1]):
        return None
    chances, sureness = np.zeros((2, geometry.size, class_count), np.float32)
    for part in parts:
        guesses = tally([*map(Observation, part.tolist(), source.labels[part].tolist())])
        model = Blend.fit(Task(geometry, guesses, class_count, 0, guesses=[source]))
        rest = np.setdiff1d(distinct, part)
        chances[np.ix_(part, model.classes)] += model.held_out()
        for block, predicted in in_blocks(model, rest):
            chances[np.ix_(rest[block], model.classes)] += predicted
        if source.sureness_in_class.any():
            # The blend's main regression is already factored, so other targets cost little.
            main, targets = (
                model.planner,
                source.at_guess(source.sureness_in_class, part, class_count),
            )
            weights, residuals = main.solver.solve(targets)
            sureness[part] += targets - residuals
            regression = KernelRidge(main.view.kernel, main.member.centres, weights)
            sureness[rest] += regression.scores(main.view.matrix, rest)
    both = np.log(chances / len(parts) + _FLOOR), sureness / len(parts)
    return Smoothed(*(one.astype(np.float16)[geometry.near_duplicate_of] for one in both))
