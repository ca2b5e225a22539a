"""Each class's precision and recall in an export, as the model estimates them."""

import numpy as np
from scipy.special import gammaincinv

from labeler.advice import ClassEstimate, Range
from labeler.guarantee.expected_losses import ExpectedLosses
from labeler.models.tags.chances import TagChances
from labeler.targets.target import Target

MISJUDGED = 0.7
"""Beside chance, the relative spread of a class's true mistakes about those expected.

It was fitted so that nine ranges in ten held the truth on samples of the public pools.
benchmarks/stopping.py counts how many do on other runs.
"""
UNSUSPECTED = 0.5
"""Mistakes that any class may have, though the model expects none."""
TAIL = 0.05
WEAK = 3
"""A class is weak if it errs this many times as often as the accuracy target allows overall."""


def class_estimates(
    expected: ExpectedLosses, names: list[str], overall: Target
) -> list[ClassEstimate]:
    """`expected` are of the fit as an export holds it, and `overall` is the accuracy target."""
    count, space, labels = len(names), expected.known.space, expected.newest
    wrong = expected.scaled(expected.losses(overall, labels))
    answered, (places, classes) = space.counts(expected.known.settled, count), space.pairs(labels)
    stands_for = expected.scaled(np.ones(len(labels)))
    inferred = np.bincount(classes, stands_for[places], count).round()
    if tags := expected.fit.tags:
        false, missing = _tag_errors(expected, tags, wrong)
    else:
        false, missing = np.bincount(labels, wrong, count), _missing(expected, wrong, answered + 1)
    false = np.minimum(_spread(false, expected), inferred)
    missing = np.minimum(_spread(missing, expected), round(stands_for.sum()) - inferred)
    labeled = answered + inferred
    # Fewest mistakes first, so the shares come out highest first.
    found = labeled - false
    precision = found / labeled.clip(min=1)
    recall = found / (found + missing).clip(min=1e-9)
    return [
        ClassEstimate(
            name=name,
            labeled=int(labeled[label]),
            precision=_range(precision[::-1, label]) if labeled[label] else None,
            recall=_range(recall[::-1, label]) if labeled[label] else None,
            missing=_range(missing[:, label]),
            weak=bool(labeled[label] or missing[1, label] >= 1)
            and bool(1 - min(precision[1, label], recall[1, label]) > WEAK * (1 - overall.level)),
        )
        for label, name in enumerate(names)
    ]


def _missing(expected: ExpectedLosses, wrong: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each row's chance of being wrong, shared among its other classes and summed by class."""
    classes, chances = expected.fit.likeliest[expected.rows], expected.fit.chances[expected.rows]
    labels, count = expected.newest, len(sizes)
    doubt = (1 - expected.fit.chance_of(labels, expected.rows)).clip(min=1e-9)
    named = (classes != labels[:, None]) & (classes >= 0)
    shares = (chances * named / doubt[:, None]).clip(max=1)
    missing = np.bincount(classes[named], (shares * wrong[:, None])[named], count)
    # The rest goes to all the other classes, by their size.
    rest = np.bincount(labels, wrong * (1 - shares.sum(axis=1)).clip(min=0), count)
    rest = rest / (sizes.sum() - sizes).clip(min=1)
    return missing + sizes * (rest.sum() - rest)


def _tag_errors(expected: ExpectedLosses, tags: TagChances, wrong: np.ndarray) -> np.ndarray:
    """(2, tags): how many rows are given each falsely, and how many lack it."""
    errors, labels = np.zeros((2, tags.space.count)), expected.newest
    for rows, part in tags.take(expected.rows).in_blocks():
        chances, is_given = part.of_every_tag(), tags.space.members(labels[rows], tags.space.count)
        errors += ((1 - chances) * is_given).sum(axis=0), (chances * ~is_given).sum(axis=0)
    # They grow as far as the random draws have shown the model to be too sure.
    own = np.sum(1 - expected.fit.chance_of(labels, expected.rows))
    return errors * (wrong.sum() / own if own else 1)


def _spread(counts: np.ndarray, expected: ExpectedLosses) -> np.ndarray:
    """(low, middle and high; classes): counts vary by chance, and the model misjudges them."""
    mean = counts + UNSUSPECTED
    shape = 1 / (1 / mean + (MISJUDGED * expected.error_scale) ** 2)
    low, high = (gammaincinv(shape, tail) * mean / shape for tail in (TAIL, 1 - TAIL))
    return np.stack([np.minimum(np.floor(low), counts), counts, high])


def _range(ascending: np.ndarray) -> Range:
    low, estimate, high = ascending.tolist()
    return Range(estimate=estimate, low=low, high=high)
