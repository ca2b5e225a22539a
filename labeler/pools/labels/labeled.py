"""Pools in which every item has its label, for analysis and simulation."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from labeler.errors import InputError
from labeler.pools.items import Items, settle_roles, typed_labels
from labeler.pools.labels.class_names import encode_labels
from labeler.pools.labels.known_items import known_items
from labeler.pools.labels.label_files import guess_notes, read_labels, refuse_guesses
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.pools.read import measure, read_items
from labeler.pools.tables.table import NoSuchColumnError
from labeler.progress import Progress
from labeler.wording import counted, listing, quoted

_MOST_CLASSES = 1000


def read_labeled_pool(
    path: Path, options: ReadOptions, truth: Path | None, progress: Progress, partial: bool = False
) -> tuple[Pool, list[str], np.ndarray]:
    """The pool, its classes, and each item's class index.

    With `partial`, an item may lack a label (-1), and one that no person gave counts as none.
    """
    name = Path(truth or path).name
    if truth is None:
        items, ids = read_items(path, options, progress)
        if (column := items.column("label")) is None:
            raise InputError(
                f"Name the column of {name} that holds the labels (--label-column). "
                f"Its columns are {listing(items.table.header)}."
            )
        typed, inferred = typed_labels(items.table, column)
        guesses = len(inferred)
    else:
        reading = ReadOptions(options.id_column, options.label_column, encoding=options.encoding)
        items, ids, options = _read_beside_truth(path, options, progress)
        found, guesses = read_labels(truth, known_items(items, ids), reading)
        typed = [found.get(row) for row in range(len(ids))]
        settle_roles(items, options, typed)
    if not partial:
        refuse_guesses(guesses, name)
    items.table.notes += guess_notes(guesses)

    classes, labels = encode_labels(typed)
    if not classes:
        raise InputError(f"The label column of {name} is empty.")
    if (blank := labels < 0).any() and not partial:
        raise InputError(
            f"{name} has no label for {counted(int(blank.sum()), 'item')}, starting with the id "
            f"{quoted(ids[blank.argmax()])}. This command needs every label."
        )
    if len(classes) == 1:
        raise InputError(f"{name} has only one class, {quoted(classes[0])}, and so no boundary.")
    if len(classes) > min(_MOST_CLASSES, max(20, len(ids) / 2)):
        raise InputError(
            f"{name} has {len(classes):,} different labels ({listing(classes, 3)}). "
            "Is that the right column (--label-column)?"
        )
    return measure(items, ids, options, progress), classes, labels


def _read_beside_truth(
    path: Path, options: ReadOptions, progress: Progress
) -> tuple[Items, list[str], ReadOptions]:
    """The label column is the truth file's. If the pool has one of that name, it is set aside."""
    if options.label_column and not options.label_column.strip().isdecimal():
        with suppress(NoSuchColumnError):
            return *read_items(path, options, progress), options
    options = replace(options, label_column=None)
    return *read_items(path, options, progress), options
