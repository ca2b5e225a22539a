"""Files of answers given elsewhere: one row for each, with its item and its worker."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from labeler.errors import InputError
from labeler.label_space import ONE_CLASS, LabelSpace, label_space
from labeler.pools.labels.class_names import match_labels
from labeler.pools.labels.joining import Join
from labeler.pools.labels.known_items import KnownItems, naming
from labeler.pools.options import ReadOptions
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.table import Table
from labeler.pools.tables.tag_columns import typed_tags
from labeler.wording import counted, listing

# The likeliest name first: beside `item`, a column called `id` numbers the answers.
_ITEM_NAMES = ("item", "itemid", "task", "taskid", "question")
_WORKER_NAMES = ("worker", "workerid", "annotator", "annotatorid", "rater", "person", "user")
_ANSWER_NAMES = ("answer", "label", "class", "tags", "labels")


class FileAnswers(NamedTuple):
    labels: dict[tuple[int, str], int]
    """By the item's row and the worker's name."""
    notes: list[str]
    joined: Join
    places: dict[tuple[int, str], int]
    """Where each of the `labels` stands in the file."""
    strangers: list[int]
    """The file's rows that have an answer and no item."""


def read_answers(
    path: Path, known: KnownItems, options: ReadOptions, earlier_workers: Iterable[str] = ()
) -> FileAnswers:
    """Of a worker's several answers to one item, the last counts.

    Names that differ only in letter case are one worker's, who keeps the first spelling.
    """
    table = read_table(path, options)
    joined, given = _joined(table, known, options)
    rows, workers = joined.rows.tolist(), table.cells(_column(table, None, _WORKER_NAMES))
    labels, places, strangers = {}, {}, []
    spellings = {name.casefold(): name for name in earlier_workers}
    for at, label in given.items():
        if rows[at] < 0:
            strangers.append(at)
            continue
        if not (worker := workers[at].strip()):
            raise InputError(f"{table.place(at)}: the answer has no worker.")
        worker = spellings.setdefault(worker.casefold(), worker)
        labels[rows[at], worker], places[rows[at], worker] = label, at
    if not given:
        raise InputError(f"{table.name} holds no answers.")
    left_out = (
        (len(table) - len(given), "row with no answer", "rows with no answer"),
        (len(given) - len(labels) - len(strangers), "answer", "answers"),
    )
    blank, repeated = (count and counted(count, *words) for count, *words in left_out)
    notes = [f"Left out {blank}."] if blank else []
    if blank and options.multilabel:
        notes.append("If a blank answer stands for no tags, say so (--blank-is-none).")
    if repeated:
        notes.append(f"Left out {repeated} that the same worker gave again further down.")
    return FileAnswers(labels, notes, joined, places, strangers)


def read_recorded_answers(
    path: Path, known: KnownItems, classes: Sequence[str], space: LabelSpace = ONE_CLASS
) -> list[list[int]]:
    """Every item's answers, for a simulation to replay. Those for other items are left out."""
    options = ReadOptions(classes=tuple(classes), multilabel=space.multilabel, blank_is_none=True)
    joined, given = _joined(table := read_table(path, options), known, options)
    answers: list[list[int]] = [[] for _ in known.ids]
    for at, label in given.items():
        if (row := joined.rows[at]) >= 0:
            answers[row].append(label)
    if lacking := [id_ for id_, own in zip(known.ids, answers, strict=True) if not own]:
        items = counted(len(lacking), "item")
        raise InputError(f"{table.name} has no answer for {items}: {listing(lacking)}.")
    return answers


def _joined(table: Table, known: KnownItems, options: ReadOptions) -> tuple[Join, dict[int, int]]:
    """Each of the table's rows' item, and the label of those that have an answer."""
    own_id = [] if known.id_column is None else [known.columns[known.id_column].name]
    item = _column(table, options.id_column, [*_ITEM_NAMES, *own_id, "id"], " (--id-column)")
    answer = _column(table, options.label_column, _ANSWER_NAMES, " (--label-column)")
    typed: Sequence[str | None] = table.cells(answer)
    if options.multilabel:
        typed = typed_tags(table, answer, options)
    ids, space = table.cells(item), label_space(len(options.classes), options.multilabel)
    given = match_labels(enumerate(typed), options.classes, ids, options.former_classes, space)
    return Join(table, naming(table, item, known.ids, "ids").rows, item), given


def _column(table: Table, stated: str | None, names: Sequence[str], flag: str = "") -> int:
    if stated is not None:
        return table.find(stated)
    header = [*map(_plain, table.header)]
    for name in map(_plain, names):
        if name in header:
            return header.index(name)
    other_way = f", or say which it is{flag}" if flag else ""
    raise InputError(
        f"{table.name} needs a column named {names[0]!r}{other_way}. "
        f"Its columns are {listing(table.header)}."
    )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
