"""The labelings that the answers leave plausible, and what their diagrams say of the inferred one.

In each, an item is in the class as often as the fit expects, and neighbours tend to change sides
together. That needs only a fit's chances, so it works for every model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import nearest
from labeler.loop.problem import Problem
from labeler.loop.snapshot import SETTLED_WITHIN
from labeler.models.anchors import for_latest_pool, sampled_rows
from labeler.models.answers import Floats, Rows
from labeler.models.fit import Fit
from labeler.topology.confirmed.places import match
from labeler.topology.diagram import Diagram
from labeler.topology.distance import bottleneck
from labeler.topology.persistence import boundary_diagram

LABELINGS = 10
SMOOTHING_STEPS = 2
"""Along the graph. They decide how many neighbours change sides together."""
SURE = 0.97
"""An item that is surer never changes sides. Stray labels are no doubt about a boundary."""
MOST_ITEMS = 10_000
EFFORT = 0.1
"""A larger pool is sampled, and a dense one gets landmarks, since there are many diagrams."""

USUAL_MOST = 0.85
"""How far a diagram may move is this quantile of the labelings' distances."""
FIRST_LOOK = 4
"""So many labelings are enough to see that a diagram may move by twice what is allowed."""
JUDGED_LOOPS = 10

PLANNING_LABELINGS = 6
NOTABLE = 0.08
"""Of the diagram's size: a bar that moves less is not worth a query."""
OWN_STAKE = 0.3
"""What a long bar's own closing edge counts for, as if a labeling had moved the bar this far."""
LEAST_WORTH = 0.01

EDGE_NEIGHBORS, EDGE_DEGREES = 32, 110
"""Within a random cloud, so many neighbours leave such an angle empty once in 2,000 items."""


class Movement(NamedTuple):
    distance: float
    """How far the diagram may still move, as a bottleneck distance."""
    share: float
    """The same beside the diagram's size, which is its distance from an empty one."""


def size_of(h1: ArrayLike, loop_length: float) -> float:
    """Half of the longest bar. Short bars are noise, so it is never less than the shortest loop."""
    return max(bottleneck([], h1), loop_length)


class _Labeling(NamedTuple):
    inside: np.ndarray
    diagram: Diagram


class Plausible:
    """For one class against the rest. Draws with the same `stream` differ only as the fits do."""

    def __init__(
        self, problem: Problem, fit: Fit, label: int, stream: int = 0, effort: float = 1.0
    ) -> None:
        geometry = problem.geometry
        self._problem, self._stream, self._effort = problem, stream, EFFORT * effort
        self._rows = rows = geometry.rows[sampled_rows(len(geometry.rows), MOST_ITEMS)]
        self._points, self._inside = geometry.features[rows], fit.space.has(fit.labels[rows], label)
        chances, groups = fit.chance_of_class(label, rows), geometry.near_duplicate_of
        # In standard deviations of the noise: how far each item is from changing sides.
        self._margins = ndtri(np.where(self._inside, chances, 1 - chances).clip(0.5, 1 - 1e-9))
        self._margins[np.isin(groups[rows], groups[fit.answered])] = np.inf
        self._drawn: dict[bytes, Diagram] = {}

    def movement(self) -> Movement:
        distances = []
        for other in self._labelings():
            distances.append(bottleneck(other.diagram.h1, self._inferred.h1))
            is_far = np.median(distances) > 2 * SETTLED_WITHIN * self._size
            if len(distances) == FIRST_LOOK and is_far:
                break
        distance = float(np.quantile(distances, USUAL_MOST))
        return Movement(distance, distance / self._size)

    def sureness(self, carriers: Sequence[Sequence[int] | np.ndarray]) -> list[float]:
        """For each of the first loops, the share of the labelings that have one in its place."""
        if not (carriers := carriers[:JUDGED_LOOPS]):
            return []
        features, found = self._problem.geometry.features, []
        for other in self._labelings():
            theirs = other.diagram.carriers[: 2 * JUDGED_LOOPS]
            found.append([at is not None for at in match(features, carriers, theirs)])
        return [float(share) for share in np.mean(found, axis=0)]

    def decisive_items(self, count: int) -> Rows:
        """Up to `count` doubtful items on which the diagram depends, the most telling first.

        A loop is born where its boundary is thinnest, at its closing edge. Where a labeling moves
        a bar, the items to blame are those that changed sides beside that edge.
        """
        blamed = list(self._blamed())
        if not blamed:
            return self._rows[:0]
        stakes, blame = (np.array(side) for side in zip(*blamed, strict=True))
        doubt, picks = 0.2 + ndtr(-self._margins), list[int]()
        while len(picks) < count and (worth := stakes @ blame * doubt).max() >= LEAST_WORTH:
            picks.append(pick := int(worth.argmax()))
            # One answer does much to settle its place, so the next goes elsewhere.
            stakes *= 1 - 0.8 * blame[:, pick]
            doubt *= 1 - 0.7 * self._near([self._rows[pick]], 6)
            doubt[pick] = 0
        return self._rows[picks]

    def _blamed(self) -> Iterator[tuple[float, Floats]]:
        """How far a bar may move, and each item's part in that, from 0 to 1."""
        inferred = self._inferred
        # A smooth model is too sure of a thin strip, so even its faint doubts count here.
        doubt = 2 * ndtr(-self._margins / 3)
        for (birth, death), carrier in islice(_loops(inferred), JUDGED_LOOPS):
            if death - birth > self._size:
                yield OWN_STAKE, doubt * self._near(carrier[[0, -1]], 12)
        for other in islice(self._labelings(), PLANNING_LABELINGS):
            changed = other.inside != self._inside
            for ours, theirs in ((inferred, other.diagram), (other.diagram, inferred)):
                for bar, carrier in islice(_loops(ours), JUDGED_LOOPS):
                    moved = np.abs(theirs.h1 - bar).max(axis=1).min(initial=np.ptp(bar) / 2)
                    if moved > NOTABLE * self._size:
                        yield moved / self._size, changed * self._near(carrier[[0, -1]], 12)

    def _near(self, rows: Sequence[int] | Rows, neighbors: int) -> Floats:
        """A bell curve over the items, as wide as these rows and so many of their neighbours."""
        apart = cdist(self._problem.geometry.features[rows], self._points)
        own = apart[0, np.searchsorted(self._rows, rows[-1])]
        reach = max(np.sort(apart[0])[: neighbors + 1][-1], own) or 1.0
        nearness: Floats = np.exp(-(np.minimum(apart.min(axis=0) / reach, 10) ** 2))
        return nearness

    @cached_property
    def _inferred(self) -> Diagram:
        return self._diagram(self._inside)

    @cached_property
    def _size(self) -> float:
        return size_of(self._inferred.h1, self._inferred.loop_length)

    def _labelings(self) -> Iterator[_Labeling]:
        """In pairs that lean opposite ways, which cover more than two separate draws would."""
        may_change = self._margins < ndtri(SURE)
        for noise in self._noise().T:
            for sign in (1, -1):
                outward = sign * np.where(self._inside, -noise, noise)
                inside = self._inside ^ (may_change & (outward > self._margins))
                yield _Labeling(inside, self._diagram(inside))

    def _noise(self) -> Floats:
        geometry, rows = self._problem.geometry, self._rows
        if geometry.is_sampled:
            geometry, rows = geometry.compact, geometry.rows.searchsorted(rows)
        random = np.random.default_rng([self._problem.seed, self._stream, *b"plausible"])
        noise = random.normal(size=(geometry.size, LABELINGS // 2))
        edges = np.ones(len(geometry.indices)), geometry.indices, geometry.indptr
        graph = sparse.csr_array(edges, shape=(geometry.size,) * 2)
        for _ in range(SMOOTHING_STEPS):
            noise = (noise + graph @ noise) / (1 + np.diff(geometry.indptr))[:, None]
        noise = noise[rows]
        return noise / np.sqrt(np.mean(noise**2))

    def _diagram(self, inside: np.ndarray) -> Diagram:
        """With the pool's rows as its carriers. Settled labelings repeat, and are drawn once."""
        if (key := np.packbits(inside).tobytes()) not in self._drawn:
            settings, effort = self._problem.topology, self._effort
            found = boundary_diagram(
                self._points, inside, settings, carriers=True, h0=False, effort=effort
            )
            self._drawn[key] = replace(found, carriers=[self._rows[at] for at in found.carriers])
        return self._drawn[key]


def unanswered_edge(geometry: Geometry, fit: Fit, label: int) -> Rows:
    """The class's items on the edge of a flat pool, whose labels are only inferred.

    A region that reaches the edge has no loop, but a few items of another class along that edge
    would close one. No model can foresee those, so they have to be asked about.
    """
    rows, groups = _edge_of(geometry), geometry.near_duplicate_of
    return rows[
        fit.space.has(fit.labels[rows], label) & ~np.isin(groups[rows], groups[fit.answered])
    ]


@for_latest_pool
def _edge_of(geometry: Geometry) -> Rows:
    """The items whose neighbours leave a wide angle empty, in random order."""
    rows = geometry.rows[geometry.near_duplicate_of[geometry.rows] == geometry.rows]
    if geometry.features.shape[1] != 2 or len(rows) <= EDGE_NEIGHBORS:
        return rows[:0]
    rows = np.random.default_rng(0).permutation(rows)[:MOST_ITEMS]
    points = geometry.features[rows]
    offsets = points[nearest(points, points, EDGE_NEIGHBORS + 1)[:, 1:]] - points[:, None]
    angles = np.sort(np.arctan2(offsets[..., 1], offsets[..., 0]), axis=1)
    gaps = np.diff(angles, axis=1, append=angles[:, :1] + 2 * np.pi)
    return rows[gaps.max(axis=1) > np.radians(EDGE_DEGREES)]


def _loops(diagram: Diagram) -> Iterator[tuple[Floats, np.ndarray]]:
    return zip(diagram.h1, diagram.carriers, strict=False)
