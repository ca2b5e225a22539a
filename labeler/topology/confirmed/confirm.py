"""A loop is confirmed if halves of the pool keep finding it in the same place."""

import math
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import euclidean_distances

from labeler.threads import one_thread
from labeler.topology.confirmed.places import ClassLoop, match, without_repeats
from labeler.topology.confirmed.smoothing import Outline, Sample, Smoother, draw_sample, smoothers
from labeler.topology.persistence import boundary_diagram
from labeler.topology.settings import TopologySettings

SAMPLE_SIZE = 5000
"""A class of 2% keeps a hundred items, twice what a loop needs."""
LEAST_SAMPLE_SIZE = 2000
DIAGRAM_EFFORT = 0.25
"""Enough for the distances between two equal classes of the sample."""

# A loop belongs to the boundary, not to a filtration, so one filtration judges for all settings.
WHOLE = TopologySettings()
HALF = TopologySettings(neighbors=8)
LATEST_BIRTH = 1.1
"""Later bars come from edges that reach across to another stretch of the boundary."""
EARLIEST_DEATH_ON_A_SURFACE = 1.0
"""Gaps between the items on a surface look like loops, but the local scale closes them by here."""
HALVES_NEEDED = 5
ANSWERS_A_SIDE = 3
"""A model may draw a whole region around one or two wrong answers."""
FEWEST_ITEMS = 15
"""A class with fewer items in the sample has no loop, and gets no diagram."""

# Discs of this many sampled items, and answers, are found about nine times in ten.
ITEMS_IN_A_LOOP = 60
ANSWERS_IN_A_LOOP = 12
PROBES = 200


@dataclass(frozen=True)
class ConfirmedLoop:
    classes: tuple[int, int]
    """The classes on its two sides, in order. Of several on one side, the commonest."""
    bar: tuple[float, float]
    """Its birth and death once the labels are smoothed, on the sample that was searched."""
    carrier: tuple[int, ...]
    """The pool's rows on a cycle around it, in order."""

    def to_dict(self) -> dict[str, Any]:
        return {"classes": list(self.classes), "bar": list(self.bar), "carrier": list(self.carrier)}


@dataclass(frozen=True)
class Confirmation:
    loops: tuple[ConfirmedLoop, ...]
    """Longest bar first."""
    smallest: int
    """About how many items a loop must enclose to be found with these answers."""

    @property
    def carriers(self) -> list[tuple[int, ...]]:
        return [loop.carrier for loop in self.loops]

    def among(self, rows: np.ndarray) -> "Confirmation":
        """Where the items that were searched are these rows of a larger pool."""
        moved = (replace(one, carrier=tuple(rows[[*one.carrier]].tolist())) for one in self.loops)
        return replace(self, loops=tuple(moved))

    def loops_of(self, label: int) -> list[ConfirmedLoop]:
        """Those that have this class on one side."""
        return [loop for loop in self.loops if label in loop.classes]

    def to_dict(self) -> dict[str, Any]:
        return {"loops": [loop.to_dict() for loop in self.loops], "smallest": self.smallest}


@dataclass(frozen=True, eq=False)
class Candidate:
    bar: tuple[float, float]
    carrier: np.ndarray


class Inferred(NamedTuple):
    labels: np.ndarray
    """For every row."""
    sure: Collection[int]
    """The classes whose boundaries these draw better than the answers alone."""


@one_thread
def confirm_loops(
    features: np.ndarray,
    labels: Mapping[int, int],
    settings: TopologySettings,
    seed: int = 0,
    effort: float = 1.0,
    inferred: Inferred | None = None,
) -> Confirmation:
    """The loops of the boundaries between all classes, given the answered rows' `labels`.

    `effort` scales the time spent on a large pool, and with more of it smaller loops are found.
    """
    random = np.random.default_rng(seed)
    size = max(LEAST_SAMPLE_SIZE, round(SAMPLE_SIZE * math.sqrt(effort)))
    sample = draw_sample(features, labels, size, random)
    class_loops = []
    for label, smoother in _smoothed(sample, inferred).items():
        is_outline = isinstance(smoother, Outline)
        labeled = replace(sample, labels=smoother.inside.astype(int)) if is_outline else sample
        recurring = _recurring(labeled, smoother)
        recurring = [each for each in recurring if _is_answered_around(sample, each, label)]
        for each in _as_shown(sample, smoother.inside, recurring, settings):
            facing = _classes_near(sample, each.carrier[~smoother.inside[each.carrier]], label)
            class_loops.append(ClassLoop(label, facing, each.bar, each.carrier))
    loops = [_in_pool(sample, each) for each in without_repeats(sample.points, class_loops)]
    loops.sort(key=lambda loop: loop.bar[0] - loop.bar[1])
    return Confirmation(tuple(loops), _smallest(sample, len(features), settings, random))


def _smoothed(sample: Sample, inferred: Inferred | None) -> dict[int, Smoother | Outline]:
    """By class: a model's outline where that is sure and clean, and otherwise a regression's."""
    classes, counts = np.unique(sample.labels[sample.is_answered], return_counts=True)
    wanted = classes[[counts.argmin()]] if len(classes) == 2 else classes  # Two have one boundary.
    found: dict[int, Smoother | Outline] = {}
    if inferred:
        for label in sorted(set(wanted.tolist()).intersection(inferred.sure)):
            if outline := Outline.of(sample, inferred.labels[sample.rows] == label):
                found[label] = outline
    found |= smoothers(sample, np.setdiff1d(wanted, list(found)))
    return dict(sorted(found.items()))


def _recurring(sample: Sample, smoother: Smoother | Outline) -> list[Candidate]:
    """The loops of the smoothed labels that enough halves find, each smoothed afresh."""
    if np.count_nonzero(smoother.inside & sample.is_drawn) < FEWEST_ITEMS:
        return []
    candidates = _candidates(sample, smoother.inside, sample.is_drawn, WHOLE)
    votes, halves = np.zeros(len(candidates), int), sample.halves()
    for done, half in enumerate(halves):
        if not ((votes < HALVES_NEEDED) & (votes + len(halves) - done >= HALVES_NEEDED)).any():
            break
        inside = smoother.inside_from(half.training)
        found = _candidates(sample, inside, half.drawn, HALF)
        votes += [partner is not None for partner in _partners(sample, candidates, found)]
    return [each for each, count in zip(candidates, votes, strict=True) if count >= HALVES_NEEDED]


def _is_answered_around(sample: Sample, loop: Candidate, label: int) -> bool:
    """Whether several answers of each side are the nearest to some part of the loop."""
    is_member, curve = sample.labels == label, sample.points[loop.carrier]
    return all(
        len(np.unique(cdist(curve, sample.points[side]).argmin(axis=1))) >= ANSWERS_A_SIDE
        for side in (is_member, sample.is_answered & ~is_member)
    )


def _candidates(
    sample: Sample, inside: np.ndarray, among: np.ndarray, settings: TopologySettings
) -> list[Candidate]:
    earliest_death = 0 if sample.is_flat else EARLIEST_DEATH_ON_A_SURFACE
    loops = _loops(sample, inside, among, settings)
    return [each for each in loops if each.bar[0] <= LATEST_BIRTH and each.bar[1] >= earliest_death]


def _loops(
    sample: Sample, inside: np.ndarray, among: np.ndarray, settings: TopologySettings
) -> list[Candidate]:
    at = np.flatnonzero(among)
    diagram = boundary_diagram(
        sample.points[at], inside[at], settings, carriers=True, h0=False, effort=DIAGRAM_EFFORT
    )
    return [
        Candidate((birth, death), at[carrier])
        for (birth, death), carrier in zip(diagram.h1.tolist(), diagram.carriers, strict=False)
    ]


def _partners(sample: Sample, loops: list[Candidate], others: list[Candidate]) -> list[int | None]:
    return match(sample.points, [each.carrier for each in loops], [each.carrier for each in others])


def _as_shown(
    sample: Sample, inside: np.ndarray, loops: list[Candidate], settings: TopologySettings
) -> list[Candidate]:
    """Those that are loops under the caller's settings too, with their bars there."""
    if settings == WHOLE or not loops:
        return loops
    if math.isinf(settings.end):
        # Left to the data, the end is set by far-off items, beside which every loop looks short.
        widest = max(pdist(sample.points[each.carrier]).max() for each in loops)
        settings = replace(settings, max_scale=widest)
    elif not settings.is_local:
        # Plain distances between neighbours are longer in a sample than in the pool.
        stretch = math.sqrt(sample.items_per_draw)
        settings = replace(
            settings, max_scale=settings.end * stretch, loop_share=settings.loop_share / stretch
        )
    shown = _loops(sample, inside, sample.is_drawn, settings)
    return [shown[at] for at in _partners(sample, loops, shown) if at is not None]


def _classes_near(sample: Sample, at: np.ndarray, but: int) -> Counter[int]:
    answered = np.flatnonzero(sample.is_answered & (sample.labels != but))
    nearest = cdist(sample.points[at], sample.points[answered]).argmin(axis=1)
    return Counter(sample.labels[answered[nearest]].tolist())


def _in_pool(sample: Sample, loop: ClassLoop) -> ConfirmedLoop:
    first, second = sorted([loop.label, loop.facing.most_common(1)[0][0]])
    return ConfirmedLoop((first, second), loop.bar, tuple(sample.rows[loop.carrier].tolist()))


def _smallest(
    sample: Sample, pool_size: int, settings: TopologySettings, random: np.random.Generator
) -> int:
    """The items in a ball, at a typical place, that holds enough items and answers for a loop.

    Answers that crowd a known boundary say little about the rest, so their number would mislead.
    """
    if np.count_nonzero(sample.is_answered) < ANSWERS_IN_A_LOOP:
        return pool_size
    drawn = sample.points[sample.is_drawn]
    distances = euclidean_distances(random.choice(drawn, PROBES), sample.points, squared=True)
    reach = np.sort(distances[:, sample.is_answered])[:, ANSWERS_IN_A_LOOP - 1, None]
    items = np.median((distances[:, sample.is_drawn] <= reach).sum(axis=1))
    coarseness = max(1, settings.neighbors / WHOLE.neighbors) if settings.is_local else 1
    rows = max(items, ITEMS_IN_A_LOOP * coarseness) * pool_size / len(drawn)
    return min(int(float(f"{rows:.2g}")), pool_size)
