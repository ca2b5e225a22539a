"""Pools in which every item has its label, for analysis and simulation."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from labeler.errors import InputError
from labeler.pools.labels.class_names import encode_labels, match_class
from labeler.pools.labels.label_files import read_labels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.pools.read import read_pool
from labeler.pools.tables.roles import MEASURED
from labeler.pools.tables.table import NoSuchColumnError
from labeler.progress import Progress
from labeler.wording import counted, listing, quoted

_MOST_CLASSES = 1000


def read_labeled_pool(
    path: Path, options: ReadOptions, truth: Path | None, progress: Progress, partial: bool = False
) -> tuple[Pool, list[str], np.ndarray]:
    """The pool, its classes, and each item's class index.

    With `partial`, an item may lack a label (-1), and an inferred label counts as none.
    """
    if truth is None:
        pool = read_pool(path, options, progress)
        if pool.labels is None:
            raise InputError(
                f"Name the column of {path.name} that holds the labels (--label-column). "
                f"Its columns are {listing([column.name for column in pool.columns])}."
            )
        typed = pool.labels
        if pool.inferred and not partial:
            typed = [pool.inferred.get(row, label) for row, label in enumerate(typed)]
            pool.notes.append(f"{counted(len(pool.inferred), 'label')} here were inferred.")
    else:
        pool = _read_beside_truth(path, options, progress)
        found = read_labels(
            truth,
            pool.ids,
            ReadOptions(options.id_column, options.label_column, encoding=options.encoding),
        )
        typed = [found.get(row) for row in range(len(pool))]

    name = Path(truth or path).name
    classes, labels = encode_labels(typed)
    if not classes:
        raise InputError(f"The label column of {name} is empty.")
    if (blank := labels < 0).any() and not partial:
        raise InputError(
            f"{name} has no label for {counted(int(blank.sum()), 'item')}, starting with the id "
            f"{quoted(pool.ids[blank.argmax()])}. This command needs every label."
        )
    if len(classes) == 1:
        raise InputError(f"{name} has only one class, {quoted(classes[0])}, and so no boundary.")
    if len(classes) > min(_MOST_CLASSES, max(20, len(pool) / 2)):
        raise InputError(
            f"{name} has {len(classes):,} different labels ({listing(classes, 3)}). "
            "Is that the right column (--label-column)?"
        )
    if not options.classes and _may_measure_answers(pool, classes):
        knowing = replace(options, classes=tuple(classes))
        return read_labeled_pool(path, knowing, truth, progress, partial)
    return pool, classes, labels


def _may_measure_answers(pool: Pool, classes: list[str]) -> bool:
    """An export, or a pool beside its truth, may still hold a label column of its own."""
    if any(column.role == "label" for column in pool.columns):
        return False
    return any(
        column.role in MEASURED and match_class(str(cells[0].as_py()), classes) is not None
        for column, cells in zip(pool.columns, pool.cells, strict=True)
    )


def _read_beside_truth(path: Path, options: ReadOptions, progress: Progress) -> Pool:
    """The label column is the truth file's. If the pool has one of that name, it is set aside."""
    if options.label_column and not options.label_column.strip().isdecimal():
        try:
            return read_pool(path, options, progress)
        except NoSuchColumnError:
            pass
    return read_pool(path, replace(options, label_column=None), progress)
