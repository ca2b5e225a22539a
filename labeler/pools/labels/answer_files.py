"""Files of answers given elsewhere: one row for each, with its item and its worker."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from labeler.errors import InputError
from labeler.label_space import ONE_CLASS, LabelSpace, label_space
from labeler.pools.labels.class_names import match_labels
from labeler.pools.labels.joining import Join, join
from labeler.pools.labels.known_items import KnownItems, naming
from labeler.pools.labels.label_files import guess_label_column, stated_label_column
from labeler.pools.options import ReadOptions
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.parts import PART
from labeler.pools.tables.reader import read_table
from labeler.pools.tables.reviews import rejected_rows, review_columns
from labeler.pools.tables.table import Table
from labeler.wording import counted, listing

# The likeliest name first: beside `item`, a column called `id` numbers the answers.
_ITEM_NAMES = ("item", "itemid", "task", "taskid", "question")
_WORKER_NAMES = (
    "worker",
    "workerid",
    "annotator",
    "annotatorid",
    "rater",
    "person",
    "user",
    "participantid",
    "prolificpid",
    "userid",
    "sessionid",
    PART,
)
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
    table = read_table(path, options, by_item=False)
    if (person := _column(table, _WORKER_NAMES)) is None:
        raise InputError(
            f"{table.name} needs a column named 'worker'. Its columns are {listing(table.header)}."
        )
    joined, given, rejected = _joined(table, known, options)
    rows, workers = joined.rows.tolist(), table.cells(person)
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
        raise InputError(" ".join([f"{table.name} holds no answers.", *table.notes]))
    unanswered = len(table) - len(given) - rejected
    left_out = (
        (unanswered, "row with no answer", "rows with no answer"),
        (len(given) - len(labels) - len(strangers), "answer", "answers"),
    )
    blank, repeated = (count and counted(count, *words) for count, *words in left_out)
    notes = table.notes + ([f"Left out {blank}."] if blank else [])
    if blank and options.multilabel and not any(" (--blank-is-none)" in note for note in notes):
        notes.append("If a blank answer stands for no tags, say so (--blank-is-none).")
    if repeated:
        notes.append(f"Left out {repeated} that the same worker gave again further down.")
    return FileAnswers(labels, notes, joined, places, strangers)


def read_recorded_answers(
    path: Path, known: KnownItems, classes: Sequence[str], space: LabelSpace = ONE_CLASS
) -> list[list[int]]:
    """Every item's answers, for a simulation to replay. Those for other items are left out."""
    options = ReadOptions(classes=tuple(classes), multilabel=space.multilabel, blank_is_none=True)
    joined, given, _ = _joined(table := read_table(path, options, by_item=False), known, options)
    answers: list[list[int]] = [[] for _ in known.ids]
    for at, label in given.items():
        if (row := joined.rows[at]) >= 0:
            answers[row].append(label)
    if lacking := [id_ for id_, own in zip(known.ids, answers, strict=True) if not own]:
        items = counted(len(lacking), "item")
        raise InputError(f"{table.name} has no answer for {items}: {listing(lacking)}.")
    return answers


def _joined(
    table: Table, known: KnownItems, options: ReadOptions
) -> tuple[Join, dict[int, int], int]:
    """Each row's item, the label of those that have an answer, and how many are rejected."""
    table.pool_columns = dict(known.columns)
    answer = stated_label_column(table, options)
    if answer is None:
        named = _column(table, [name for name in _ANSWER_NAMES if name not in _reviewing(table)])
        answer = guess_label_column(table, known, options) if named is None else named
    labels, inferred = typed_labels(table, answer)
    typed = labels.over(inferred)
    item = table.find(options.id_column) if options.id_column else _column(table, _ITEM_NAMES)
    if item is None:
        ours = (answer, _column(table, _WORKER_NAMES))
        others = [at for at in range(len(table.header)) if at not in ours]
        joined = join(table, known, others, typed.__getitem__, by_position=False)
    else:
        joined = Join(table, naming(table, item, known.ids, "ids").rows, item)

    def id_at(at: int) -> str:
        return known.ids[row] if (row := joined.rows[at]) >= 0 else joined.name(at)

    space = label_space(len(options.classes), options.multilabel)
    found = match_labels(typed, options.classes, id_at, options.former_classes, space)
    given = {at: label for at, label in enumerate(found.tolist()) if label >= 0}
    return joined, given, int(rejected_rows(table, answer).sum())


def _reviewing(table: Table) -> list[str]:
    """Beside `label`, an `answer` may only accept or reject that."""
    label = table.named("label")
    return [] if label is None else [table.header[at] for at in review_columns(table, label)]


def _column(table: Table, names: Sequence[str]) -> int | None:
    header = [_plain(name.rpartition(":")[2]) for name in table.header]  # `ASSIGNMENT:worker_id`
    return next((header.index(name) for name in names if name in header), None)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
