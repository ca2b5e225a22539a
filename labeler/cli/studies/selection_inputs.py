"""Gathering the classifiers that `labeler select-model` compares, and what it judges them by."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from labeler.cli.terminal import print_notes
from labeler.errors import InputError
from labeler.pools.features.choice import text_vectors
from labeler.pools.labels.class_names import described, match_labels
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.predictions import read_predictions
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.pools.read import read_more
from labeler.studies.selection.study import Hints


def from_files(
    paths: Sequence[Path], pool: Pool, classes: Sequence[str], positive: int | None
) -> dict[str, np.ndarray]:
    """With several files, each classifier's name starts with its file."""
    known = KnownItems.of_pool(pool)
    stems = {path.stem for path in paths}
    candidates = {}
    for path in paths:
        outputs = read_predictions(path, known, classes, positive=positive)
        source = path.stem if len(stems) == len(paths) else str(path)
        for name, output in outputs.items():
            candidates[f"{source}: {name}" if len(paths) > 1 else name] = output
    return candidates


def set_test_items_aside(pool: Pool, labels: np.ndarray) -> dict[int, int]:
    """Take the labels of an export's test set out of `labels`, so that nothing learns them.

    Test items with no label are kept, since a score without them would be flattered.
    """
    if pool.test_rows is None or (labels[pool.test_rows] < 0).all():
        return {}
    rows = np.flatnonzero(pool.test_rows)
    test = dict(zip(rows.tolist(), labels[rows].tolist(), strict=True))
    labels[rows] = -1
    return test


def training_file(
    path: Path, reading: ReadOptions, pool: Pool, classes: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A second file's labeled items, measured as the pool's are, and their class indices."""
    train = read_more(path, reading, pool.columns, pool.transform)
    print_notes(train.notes)
    labels = match_labels(train.labels or TypedLabels.blank(0), classes, train.ids.__getitem__)
    if not len(rows := np.flatnonzero(labels >= 0)):
        raise InputError(f"{path.name} has no labels to train on (--label-column).")
    return train.features[rows], labels[rows].astype(int)


def hints_of(pool: Pool, rows: np.ndarray | slice, classes: Sequence[str]) -> Hints:
    """What a project made from these `rows` would know of them besides their features."""
    own, names = pool.take(rows), text_vectors(pool.transform, described(classes))
    return Hints(own.words, own.contents, own.layers, names)
