"""Subsamples for pools that are too dense to compute in full.

An item's turn to be drawn depends on its features alone. So the sample is the same on every run
and in any row order, and changing or adding a few labels changes only a few of its members.
"""

import numpy as np

HASHED_COLUMNS = 64
SMALL_CLASS_SHARE = 0.1


def fingerprints(X: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row, from at most 64 evenly spaced columns."""
    hashes = np.zeros(len(X), np.uint64)
    for column in X.T[:: -(-X.shape[1] // HASHED_COLUMNS)]:
        hashes = _mix(hashes ^ (column.astype(float) + 0.0).view(np.uint64))
    return hashes


def copy_numbers(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row: how many equal rows come before it, and the first of them."""
    order = np.argsort(hashes, kind="stable")
    ordered, positions = hashes[order], np.arange(len(order))
    is_new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
    run_start = np.maximum.accumulate(positions * is_new)
    numbers, originals = np.empty_like(order), np.empty_like(order)
    numbers[order], originals[order] = positions - run_start, order[run_start]
    return numbers, originals


def drawing_order(X: np.ndarray) -> np.ndarray:
    """All rows, shuffled. Copies of one row are drawn independently."""
    hashes = fingerprints(X)
    return np.argsort(_mix(hashes + copy_numbers(hashes)[0].astype(np.uint64)))


def landmarks(order: np.ndarray, inside: np.ndarray, count: int) -> np.ndarray:
    """The first `count` rows drawn, with more of a class that would otherwise all but vanish."""
    least = max(1, int(SMALL_CLASS_SHARE * count))
    drawn = inside[order]
    return np.unique(np.concatenate([order[:count], order[drawn][:least], order[~drawn][:least]]))


def _mix(values: np.ndarray) -> np.ndarray:
    """The SplitMix64 step."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
