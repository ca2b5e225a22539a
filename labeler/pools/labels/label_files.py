"""Labels for a pool's items, from a second file or its own column: work done, or the truth."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.pools.formats.label_studio import TASK_ID
from labeler.pools.ids import Ids
from labeler.pools.items import Items, settle_roles
from labeler.pools.labels.class_names import (
    DASHES,
    MISSING_MARKS,
    class_key,
    encode_labels,
    encode_tags,
    match_class,
    tags_of,
)
from labeler.pools.labels.joining import ITEM_NAME, Join, columns_by_name, join
from labeler.pools.labels.known_items import KnownItems, known_items, naming
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.pools.read import measure, read_items
from labeler.pools.tables.cells import first_distinct
from labeler.pools.tables.comparing import mostly_distinct
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.label_columns import MOST_CLASSES, is_label_name
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.table import NoSuchColumnError, Table
from labeler.pools.tables.tag_columns import holds_known_tags, lacking_columns
from labeler.progress import Progress
from labeler.wording import counted, listing, quoted


class FileLabels(NamedTuple):
    typed: TypedLabels
    rows: np.ndarray
    """The item that each label is for. None has two."""
    inferred: int
    """How many more an export marks as inferred or simulated."""
    notes: Sequence[str] = ()

    def by_row(self, items: int) -> TypedLabels:
        places, given = np.full(items, -1), np.flatnonzero(self.typed.is_given)
        places[self.rows[given]] = given
        return self.typed.take(places)


def inferred_notes(count: int) -> list[str]:
    note = f"Left out {counted(count, 'label')} that no person gave: inferred or simulated."
    return [note] if count else []


def refuse_inferred(count: int, name: str) -> None:
    """For wherever the labels are taken as the truth."""
    if count:
        raise InputError(
            f"{name} has {counted(count, 'label')} that no person gave, and an inferred or "
            "simulated label is no truth. Use a column of true labels, or only the rows whose "
            "source is 'answered' or 'imported'."
        )


@dataclass
class MatchedLabels:
    joined: Join
    column: int
    labels: TypedLabels
    """For each row of the file."""
    is_first: np.ndarray
    """Whether each row is the first to give an item a label."""
    inferred: int

    @property
    def strangers(self) -> np.ndarray:
        """The file's rows that have a label and no item."""
        return np.flatnonzero(self.labels.is_given & (self.joined.rows < 0))

    @property
    def of_items(self) -> FileLabels:
        typed, joined = self.labels.only(self.is_first), self.joined
        return FileLabels(typed, joined.rows, self.inferred, joined.table.notes)

    def cells(self, at: int) -> list[str]:
        """Of one row, without its label, and first those that it was matched by."""
        table, key = self.joined.table, self.joined.key
        first = self.joined.shared if key is None else [key]
        order = dict.fromkeys([*first, *range(len(table.header))])
        ours = {self.column, *([table.source_column] if table.is_export else [])}
        return [table.cell(at, column) for column in order if column not in ours]


def read_labels(path: Path, known: KnownItems, options: ReadOptions) -> FileLabels:
    found = match_file(path, known, options)
    if len(strangers := found.strangers):
        raise found.joined.stranger(strangers[0], known)
    return found.of_items


def match_file(path: Path, known: KnownItems, options: ReadOptions) -> MatchedLabels:
    table = read_table(path, options)
    if options.header == "auto" and _header_is_item(table, known.ids, options):
        table = read_table(path, replace(options, header="none"))
    table.pool_columns = dict(known.columns)
    label = _label_column(table, known, options)
    labels, inferred = typed_labels(table, label)
    # Label Studio's own count of its tasks says nothing about a pool that did not come from it.
    foreign = {TASK_ID} - {column.name for column in known.columns} if table.implied else set()
    others = [at for at, name in enumerate(table.header) if at != label and name not in foreign]
    joined = join(table, known, others, lambda at: _key(labels[at]), options.id_column)

    places = np.flatnonzero(labels.is_given & (joined.rows >= 0))
    rows, firsts = joined.rows[places], np.full(len(known.ids), len(table))
    np.minimum.at(firsts, rows, places)
    keys = labels.renamed(class_key).codes
    for at in places[keys[places] != keys[firsts[rows]]][:1]:
        row = joined.rows[at]
        raise InputError(
            f"{table.place(at)}: the id {quoted(known.ids[row])} is labeled twice, "
            f"as {quoted(labels[firsts[row]])} and as {quoted(labels[at])}."
        )
    is_first = np.zeros(len(table), bool)
    is_first[firsts[rows]] = True
    return MatchedLabels(joined, label, labels, is_first, inferred.total)


def _label_column(table: Table, known: KnownItems, options: ReadOptions) -> int:
    """A column that is named like a question holds that question's labels."""
    own, *others = [table.named(name.lower()) for name in options.questions] or [None]
    if own is not None and not options.names_labels:
        return own
    label = stated_label_column(table, options)
    if label is None:
        label = guess_label_column(table, known, options)
    is_plain = table.named("label") == label and table.source_column is None
    if label in others and not (options.names_labels or is_plain):
        raise InputError(
            f"{table.name} has a column for {quoted(table.header[label])}, and none for "
            f"{quoted(options.questions[0])}. Name the column that holds it (--label-column)."
        )
    return label


def _key(label: str | None) -> str | None:
    return None if label is None else class_key(label)


def _header_is_item(table: Table, ids: Sequence[str], options: ReadOptions) -> bool:
    """A short file gives few clues, but here we know what ids and classes look like."""
    if table.header_row is None or len(table.header) > 2:
        return False
    names = tags_of(table.header[-1]) if options.multilabel else table.header[-1:]
    is_class = all(match_class(name, options.classes) is not None for name in names)
    return is_class or (len(table.header) == 2 and table.header[0] in ids)


def stated_label_column(table: Table, options: ReadOptions) -> int | None:
    if options.label_column is not None and len(table.header) > 1:
        return table.find(options.label_column)
    implied = [name for name, role in table.implied.items() if role == "label"]
    named = ["label"] if table.is_export else implied
    return table.header.index(named[0]) if named else None


def guess_label_column(table: Table, known: KnownItems, options: ReadOptions) -> int:
    classes, every = set(map(class_key, options.classes)), range(len(table.header))
    shared = columns_by_name(table, known, every)

    def tells_item(at: int) -> bool:
        if ITEM_NAME.fullmatch(table.header[at]) or at == table.named(options.id_column or "id"):
            return True
        return at in shared and known.columns[shared[at]].visible

    candidates = [at for at in every if not tells_item(at)] or list(every)

    def holds_classes(at: int) -> bool:
        if options.multilabel:
            return holds_known_tags(table, at, options)
        cells = first_distinct(table.columns[at], 10 * MOST_CLASSES)
        values = set(map(class_key, cells)) - MISSING_MARKS - DASHES
        return 2 * len(values & classes) > len(values)  # Some may be mistyped.

    if len(candidates) == 1:
        return candidates[0]
    named = [at for at in candidates if is_label_name(table.header[at], options)]
    if len(named) == 1:
        return named[0]
    if len(fitting := list(filter(holds_classes, named or candidates))) == 1:
        return fitting[0]
    if len(every) == 2:  # Labels repeat, and are not the pool's ids.
        ranks = [
            (mostly_distinct(table.columns[at]), naming(table, at, known.ids, "ids").found)
            for at in every
        ]
        if ranks[0] != ranks[1]:
            return ranks.index(min(ranks))
    if lacking := lacking_columns(table, options):
        raise InputError(
            f"{table.name} has no column of 0 and 1 for {listing(lacking, 5)}. If no item has "
            "such a tag, name the other columns, with commas between them (--label-column)."
        )
    raise InputError(
        f"Name the column of {table.name} that holds the labels (--label-column). "
        f"Its columns are {listing(table.header)}."
    )


def read_labeled_pool(
    path: Path, options: ReadOptions, truth: Path | None, progress: Progress, partial: bool = False
) -> tuple[Pool, list[str], np.ndarray]:
    """The pool, its classes, and each item's label.

    With `partial`, an item may lack a label (-1), and one that no person gave counts as none.
    """
    name = Path(truth or path).name
    options = replace(options, blank_is_none=options.blank_is_none or not partial)
    if truth is None:
        items, ids = read_items(path, options, progress)
        if (column := items.column("label")) is None:
            raise InputError(
                f"Name the column of {name} that holds the labels (--label-column). "
                f"Its columns are {listing(items.table.header)}."
            )
        typed, marked = typed_labels(items.table, column)
        inferred = marked.total
    else:
        reading = ReadOptions(options.id_column, options.label_column, encoding=options.encoding)
        reading = replace(
            reading, multilabel=options.multilabel, blank_is_none=options.blank_is_none
        )
        items, ids, options = _read_beside_truth(path, options, progress)
        reading = replace(reading, label_map=options.label_map)
        found = read_labels(truth, known_items(items, ids), reading)
        typed, inferred = found.by_row(len(ids)), found.inferred
        settle_roles(items, options, typed)
    if not partial:
        refuse_inferred(inferred, name)
    items.table.notes += inferred_notes(inferred)

    classes, labels = (encode_tags if options.multilabel else encode_labels)(typed)
    if not classes:
        raise InputError(f"The label column of {name} is empty.")
    if (blank := labels < 0).any() and not partial:
        raise InputError(
            f"{name} has no label for {counted(int(blank.sum()), 'item')}, starting with the id "
            f"{quoted(ids[blank.argmax()])}. This command needs every label."
        )
    if len(classes) == 1 and not options.multilabel:
        raise InputError(f"{name} has only one class, {quoted(classes[0])}, and so no boundary.")
    if len(classes) > min(MOST_CLASSES, max(20, len(ids) / 2)):
        raise InputError(
            f"{name} has {len(classes):,} different labels ({listing(classes, 3)}). "
            "Is that the right column (--label-column)?"
        )
    return measure(items, ids, options, progress), classes, labels


def _read_beside_truth(
    path: Path, options: ReadOptions, progress: Progress
) -> tuple[Items, Ids, ReadOptions]:
    """The label column is the truth file's. If the pool has one of that name, it is set aside."""
    if options.label_column and not options.label_column.strip().isdecimal():
        with suppress(NoSuchColumnError):
            return *read_items(path, options, progress), options
    options = replace(options, label_column=None)
    return *read_items(path, options, progress), options
