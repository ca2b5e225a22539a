"""A classifier of the pool that picks its own kernel from the answers.

Kernels are compared by the probability that they give to the answers. Unlike cross-validation,
that stays valid when the queries were chosen to be hard.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, softmax

from labeler.sampling.anchors import Anchors
from labeler.sampling.answers import Answers, Floats, Rows
from labeler.sampling.kernels import LENGTHS, VARIANCE, Kernel, Pairs
from labeler.sampling.propagation import Sites, propagate, whitener
from labeler.sampling.slips import first_slip_rate, flip_chances, slip_rate

STARTS = (
    [Kernel(length, 0.0, 1e-4) for length in LENGTHS[4::4]] + [Kernel(LENGTHS[10], 0.0, 0.1)],
    [Kernel(LENGTHS[10], 1.0, 1e-4)],
)
"""Two families, searched apart: smooth in the features, and harmonic on the graph."""
WORTH_A_STEP = 0.3
WORTH_KEEPING = 0.03
TUNED_ON = 400
FITTED_ON = 1200
TUNED_CLASSES = 3
BLOCK = 2_000_000
"""Kernel entries held at a time."""


@dataclass(frozen=True)
class Field:
    """One kernel's posterior: a latent field for each contested class."""

    kernel: Kernel
    sites: list[Sites]
    coefficients: Floats
    """(answers, fields): the posterior mean is the kernel times these."""
    whiteners: list[Floats]

    def scores(self, pairs: Pairs) -> tuple[Floats, Floats]:
        """Each row's posterior mean and standard deviation, both (rows, fields)."""
        cross = self.kernel.between(pairs)
        halves = (cross @ whitened.T for whitened in self.whiteners)
        explained = np.column_stack([np.einsum("ij,ij->i", half, half) for half in halves])
        variance = np.maximum(VARIANCE - explained, 0) + self.kernel.blur
        return cross @ self.coefficients, np.sqrt(variance)


@dataclass(frozen=True)
class Model:
    anchors: Anchors
    answers: Answers
    """The answers that it was fitted to: all of them, or the most telling where they are many."""
    classes: Rows
    """The classes seen, which are the columns of `probabilities`."""
    fields: list[Field]
    weights: Floats
    slip_rate: float

    @property
    def best(self) -> Field:
        return self.fields[int(np.argmax(self.weights))]

    def probabilities(self, rows: Rows) -> Floats:
        """(rows, classes seen)."""
        result = np.zeros((len(rows), len(self.classes)))
        block = BLOCK // len(self.answers)
        for start in range(0, len(rows), block):
            pairs = Pairs(self.anchors, rows[start : start + block], self.answers.items)
            for weight, field in zip(self.weights, self.fields, strict=True):
                mean, deviation = field.scores(pairs)
                result[start : start + block] += weight * class_chances(mean / deviation)
        return result

    def agreement(self) -> Floats:
        """For each fitted answer, the probability that all the others give to its label."""
        own = np.searchsorted(self.classes, self.answers.labels)
        each = [_agreement(field.sites, own) for field in self.fields]
        return self.weights @ np.array(each)


def class_chances(scores: Floats) -> Floats:
    """From each field's standard score to the chance that its class alone is the positive one."""
    if scores.shape[1] == 1:
        return np.exp(log_ndtr(np.column_stack([-scores, scores])))
    chances: Floats = softmax(log_ndtr(scores) - log_ndtr(-scores), axis=1)
    return chances


def fit_model(anchors: Anchors, answers: Answers) -> Model:
    """Needs answers of at least two classes."""
    classes, counts = np.unique(answers.labels, return_counts=True)
    contested = classes[1:] if len(classes) == 2 else classes
    commonest = contested if len(classes) == 2 else classes[np.argsort(-counts)[:TUNED_CLASSES]]
    tuning = _Problem(anchors, _spread_sample(answers, TUNED_ON), commonest)
    kernels, weights = tuning.tune()

    def fitted(chosen: Answers) -> Model:
        same = len(chosen) == len(tuning.answers) and len(commonest) == len(contested)
        problem = tuning if same else _Problem(anchors, chosen, contested, tuning.slip_rate)
        fields = [problem.field(kernel) for kernel in kernels]
        return Model(anchors, chosen, classes, fields, weights, tuning.slip_rate)

    limit = max(int(FITTED_ON / len(contested) ** (1 / 3)), 2 * len(classes))
    if len(answers) <= limit:
        return fitted(answers)
    model = fitted(_spread_sample(answers, limit // 2))
    own = np.searchsorted(classes, answers.labels)
    for size in (limit * 3 // 4, limit):
        # Add the answers that the fit so far explains worst: they hold the boundary in place.
        support = model.probabilities(answers.items)[np.arange(len(answers)), own]
        support[np.isin(answers.items, model.answers.items)] = -1
        model = fitted(answers.take(np.sort(np.argsort(support, kind="stable")[:size])))
    return model


def _spread_sample(answers: Answers, size: int) -> Answers:
    """About `size` answers, with every class among them."""
    if len(answers) <= size:
        return answers
    order = np.random.default_rng(0).permutation(len(answers))
    _, firsts = np.unique(answers.labels[order], return_index=True)
    return answers.take(np.union1d(order[:size], order[firsts]))


def _agreement(sites: list[Sites], own: Rows) -> Floats:
    each = np.column_stack([one.agreement for one in sites])
    return each[:, 0] if len(sites) == 1 else each[np.arange(len(own)), own]


class _Problem:
    """Some classes, each to be told from the rest on the same answers."""

    def __init__(
        self, anchors: Anchors, answers: Answers, contested: Rows, rate: float | None = None
    ) -> None:
        self.answers = answers
        self.slip_rate = first_slip_rate(answers) if rate is None else rate
        self._pairs = Pairs(anchors, answers.items, answers.items)
        self._signs = [np.where(answers.labels == label, 1.0, -1.0) for label in contested]
        self._fits: dict[Kernel, list[Sites]] = {}

    def tune(self) -> tuple[list[Kernel], Floats]:
        """The best kernel of each family that deserves a say, and its weight."""
        best = [self._climb(max(family, key=self._score)) for family in STARTS]
        leader = max(best, key=self._score)
        agreement = np.min([sites.agreement for sites in self._fits[leader]], axis=0)
        self.slip_rate = slip_rate(self.answers, agreement)
        kernels = list(dict.fromkeys(best))
        weights = softmax([self._score(kernel) for kernel in kernels])
        kept = weights >= WORTH_KEEPING
        return [k for k, keep in zip(kernels, kept, strict=True) if keep], weights[kept] / weights[
            kept
        ].sum()

    def field(self, kernel: Kernel) -> Field:
        prior = kernel.within(self._pairs)
        sites = self._fit(kernel, kernel)
        whiteners = [whitener(prior, one.precision) for one in sites]
        coefficients = [
            one.shift - whitened.T @ (whitened @ (prior @ one.shift))
            for one, whitened in zip(sites, whiteners, strict=True)
        ]
        return Field(kernel, sites, np.column_stack(coefficients), whiteners)

    def _climb(self, kernel: Kernel) -> Kernel:
        while True:
            step = max(kernel.steps(), key=lambda other: self._score(other, kernel))
            if self._score(step) < self._score(kernel) + WORTH_A_STEP:
                return kernel
            kernel = step

    def _score(self, kernel: Kernel, near: Kernel | None = None) -> float:
        if kernel not in self._fits:
            self._fits[kernel] = self._fit(kernel, near)
        return sum(sites.log_evidence for sites in self._fits[kernel])

    def _fit(self, kernel: Kernel, near: Kernel | None) -> list[Sites]:
        prior = kernel.within(self._pairs)
        flips = flip_chances(self.answers, self.slip_rate)
        starts = self._fits[near] if near in self._fits else [None] * len(self._signs)
        return [
            propagate(prior, signs, kernel.blur, flips, start)
            for signs, start in zip(self._signs, starts, strict=True)
        ]
