"""A sample of the pool, with its labels smoothed by ridge regression so that strays vanish."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial import cKDTree
from scipy.stats import binom, hypergeom
from sklearn.metrics.pairwise import euclidean_distances

from labeler.evidence import NO_LABEL
from labeler.ridge import regressions

MOST_DIMENSIONS = 128
"""Wider features are projected at random, which keeps distances within about a tenth."""
FLAT_SHARE = 0.99
"""Of the variance, in two directions."""

CENTRES = 300
WIDTHS = (1, 2, 4, 8)
"""In units of the usual distance from a centre to the next."""
RIDGES = (0.01, 0.1, 1.0, 10.0)
JITTER = 1e-6
CHANCE = 1e-6
"""Strict, since neighbours predict each other and the best of many fits is the one tested."""
CROWDING_GAIN = 0.25
"""Asking between answers that disagree parts them, and leaves those that agree as neighbours.
Even coin flips are then predicted better than chance, by about this share of the way to always."""
CROWDING_CHANCE = 0.01
FEWEST_ANSWERS = 4
SPLITS = 4

NEIGHBORS, NEIGHBORS_ALIKE = 8, 2
"""An item is a stray unless so many of its neighbours are on its side, as along a thin line."""
MOST_STRAYS = 0.005
"""Of the sample. With more, some would lie side by side and pass for a line."""


@dataclass(frozen=True, eq=False)
class Half:
    """Masks over a sample. With only half of the answers, a small class would often vanish."""

    drawn: np.ndarray
    training: np.ndarray


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows of the pool: a uniform draw from all of it, and one from its answers."""

    rows: np.ndarray
    points: np.ndarray
    labels: np.ndarray
    is_drawn: np.ndarray
    """The draw from all of the pool. Diagrams use only these, since answers crowd the boundary."""
    items_per_draw: float
    lots: np.ndarray
    """(rows, 1 + SPLITS) uniform numbers, which decide the kernel's centres and each split.

    A row keeps its own whatever the labels are. So a few more answers change few of those
    choices, and a loop does not come and go by luck.
    """

    @property
    def is_answered(self) -> np.ndarray:
        return self.labels != NO_LABEL

    @cached_property
    def is_flat(self) -> bool:
        """Whether the points lie in a plane, so that a boundary is a curve and not a surface."""
        variances = np.linalg.eigvalsh(self.points.T @ self.points)
        return bool(variances[-2:].sum() >= FLAT_SHARE * variances.sum())

    def halves(self) -> list[Half]:
        """Of the draw, two for each split. Each learns from its answers and half of the other's."""
        _, strata, sizes = np.unique(
            2 * self.labels + self.is_drawn, return_inverse=True, return_counts=True
        )
        starts, halves = np.cumsum(sizes) - sizes, list[Half]()
        for split, lots in enumerate(self.lots.T[1:]):
            # Each quarter has its share of each class, and of the unanswered.
            ranks = np.argsort(np.lexsort([lots, strata])) - starts[strata]
            quarter = (4 * (ranks + (split + 0.5) / SPLITS) / sizes[strata]).astype(int)
            halves += [
                Half(self.is_drawn & (quarter % 2 == at), self.is_answered & (quarter != 1 - at))
                for at in (0, 1)
            ]
        return halves


def draw_sample(
    features: np.ndarray, labels: Mapping[int, int], size: int, random: np.random.Generator
) -> Sample:
    """At most `size` rows in each draw. Where every row is answered, the two draws are one."""
    answers = np.full(len(features), NO_LABEL)
    answers[np.fromiter(labels, int, len(labels))] = np.fromiter(labels.values(), int, len(labels))
    order = random.permutation(len(features))
    drawn, answered = order[:size], order[answers[order] != NO_LABEL][:size]
    # Copies would vouch for each other across a split. The first stands for all: an answered one.
    rows = np.concatenate([answered, drawn])
    places: dict[bytes, int] = {}
    first = np.array([places.setdefault(features[row].tobytes(), row) for row in rows])
    rows = np.unique(first)
    points = features[rows].astype(float)
    points -= points.mean(axis=0)
    if points.shape[1] > MOST_DIMENSIONS:
        directions = random.normal(size=(points.shape[1], MOST_DIMENSIONS))
        points = points @ directions / np.sqrt(MOST_DIMENSIONS)
    is_drawn = np.isin(rows, first[len(answered) :])
    lots = random.random((len(features), 1 + SPLITS))[rows]
    return Sample(rows, points, answers[rows], is_drawn, len(features) / len(drawn), lots)


@dataclass(frozen=True, eq=False)
class Smoother:
    """One class's regression, with the width and ridge that predict its answers best."""

    basis: np.ndarray
    ridge: float
    is_member: np.ndarray
    inside: np.ndarray
    """Which of the sample's rows are of the class, judging by every answer."""

    def inside_from(self, training: np.ndarray) -> np.ndarray:
        """The same, judging by the answers in `training` alone."""
        known, members = self.basis[training], self.is_member[training]
        share = members.mean()
        [regression] = regressions(known, [self.ridge])
        return self.basis @ regression.weights(members - share) + share > 0.5


@dataclass(frozen=True, eq=False)
class Outline:
    """Stands in for a `Smoother` where a model has drawn a clean boundary. It keeps thin necks."""

    inside: np.ndarray

    @classmethod
    def of(cls, sample: Sample, inside: np.ndarray) -> "Outline | None":
        """With the strays put on the side of their neighbours. None if they are many."""
        around = cKDTree(sample.points).query(sample.points, min(NEIGHBORS + 1, len(inside)))[1]
        is_stray = (inside[around[:, 1:]] == inside[:, None]).sum(axis=1) < NEIGHBORS_ALIKE
        return cls(inside ^ is_stray) if is_stray.mean() <= MOST_STRAYS else None

    def inside_from(self, training: np.ndarray) -> np.ndarray:
        return self.inside


def smoothers(sample: Sample, classes: np.ndarray) -> dict[int, Smoother]:
    """For those classes whose answers can be predicted from the others better than by chance."""
    answers = sample.labels[sample.is_answered]
    counts = np.bincount(answers)[classes]
    classes = classes[np.minimum(counts, len(answers) - counts) >= FEWEST_ANSWERS]
    if not len(classes):
        return {}
    members = answers[:, None] == classes
    best: dict[int, Smoother] = {}
    least, predicted = np.full(len(classes), np.inf), np.zeros_like(members)
    for basis in _bases(sample):
        for regression in regressions(basis[sample.is_answered], RIDGES):
            weights, residuals = regression.solve(members - members.mean(axis=0))
            held_out = members - residuals
            errors = ((held_out.clip(0, 1) - members) ** 2).sum(axis=0)
            better = np.flatnonzero(errors < least)
            least[better], predicted[:, better] = errors[better], held_out[:, better] > 0.5
            scores = basis @ weights[:, better] + members[:, better].mean(axis=0)
            for label, inside in zip(classes[better].tolist(), scores.T > 0.5, strict=True):
                best[label] = Smoother(basis, regression.ridge, sample.labels == label, inside)
    return {label: best[label] for label in classes[_beats_chance(predicted, members)].tolist()}


def _beats_chance(predicted: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each class, whether the answers predicted to be of it are so too often for luck."""
    hits, tries = (predicted & members).sum(axis=0), predicted.sum(axis=0)
    by_luck = hypergeom.sf(hits - 1, len(members), members.sum(axis=0), tries)
    share = members.mean(axis=0)
    by_crowding = binom.sf(hits - 1, tries, share + CROWDING_GAIN * (1 - share))
    return (by_luck < CHANCE) & (by_crowding < CROWDING_CHANCE)


def _bases(sample: Sample) -> Iterator[np.ndarray]:
    """For each width, Nyström features: their inner products approximate a Cauchy kernel.

    Its long tail carries a class into sparse places, which a Gaussian one leaves to chance.
    """
    centres = _centres(sample)
    squares = euclidean_distances(sample.points, sample.points[centres], squared=True)
    spacing = np.median(np.partition(squares[centres], 1)[:, 1])
    for width in WIDTHS if spacing else ():
        kernel = 1 / (1 + squares / (2 * spacing * width**2))
        root = cholesky(kernel[centres] + JITTER * np.eye(len(centres)), lower=True)
        yield solve_triangular(root, kernel.T, lower=True).T


def _centres(sample: Sample) -> np.ndarray:
    """Answered rows, with more than their share for rare classes."""
    answered = np.flatnonzero(sample.is_answered)
    _, classes, counts = np.unique(sample.labels[answered], return_inverse=True, return_counts=True)
    # The first to arrive, after exponential waits, are a weighted draw without replacement.
    waits = -np.log1p(-sample.lots[answered, 0]) * np.sqrt(counts[classes])
    return answered[np.argsort(waits)[:CENTRES]]
