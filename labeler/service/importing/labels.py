"""Imports of labels: work already done, gold labels, a crowd's answers, or the ground truth.

Every label in a file is logged, even one that changes nothing today. It then still counts when
another import that gave the same label, or overruled it, is undone.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from labeler.errors import InputError
from labeler.label_space import NO_LABEL, stored_labels
from labeler.pools import limits
from labeler.pools.labels.answer_files import read_answers
from labeler.pools.labels.class_names import NONE_OF_THESE, match_labels
from labeler.pools.labels.joining import Join
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.labels.label_files import (
    FileLabels,
    MatchedLabels,
    inferred_notes,
    match_file,
    read_labels,
    refuse_inferred,
)
from labeler.pools.labels.typed import TypedLabels
from labeler.pools.options import ReadOptions
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.numbers import among
from labeler.pools.tables.table import Table
from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.answer_log import class_changes, entries, log
from labeler.service.answer_log.tally import INFERRED, SIMULATED
from labeler.service.events import Action
from labeler.service.importing.plans import Matches, Outcome, Plan, Preview, row_preview
from labeler.service.installation import Installation
from labeler.service.items.item_status import project_and_inferred
from labeler.service.items.stored import project_items
from labeler.service.jobs.work import Work
from labeler.service.lineage import Lineage, question_names, space_of
from labeler.service.project_view import view
from labeler.service.text import checked_name
from labeler.store.models import Project
from labeler.wording import counted, quoted

_EXPORTED_ROUNDING = 6e-5  # An export's confidence has four decimals.
_TO_REPLACE = {
    entries.ImportedLabel: "To replace it, rule on the item or import gold labels (--gold).",
    entries.FallbackLabel: "To replace an imported label, import the file as labels.",
}


@dataclass(frozen=True)
class Given:
    """A file's labels, in its order."""

    places: np.ndarray
    """In the file."""
    rows: np.ndarray
    labels: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def by_row(self, items: int) -> np.ndarray:
        labels = np.full(items, NO_LABEL, self.labels.dtype)
        labels[self.rows] = self.labels
        return labels

    def pairs(self) -> Iterator[tuple[int, int]]:
        return zip(map(int, self.rows), map(int, self.labels), strict=True)


def given_labels(
    project: Project, typed: TypedLabels, ids: Sequence[str], rows: np.ndarray | None = None
) -> Given:
    """From a file that may be older than a rename or a merge. Without `rows`, it is in order."""
    admit_none(project, typed.counts())
    former, classes = Lineage.of(project).former_places(), project.question.classes

    def id_at(at: int) -> str:
        return ids[at if rows is None else rows[at]]

    labels = match_labels(typed, classes, id_at, former, space_of(project))
    places = np.flatnonzero(labels >= 0)
    return Given(places, places if rows is None else rows[places], labels[places])


def check_count(labels: int) -> None:
    limits.refuse_above(limits.MAX_IMPORTED_LABELS, labels, "labels", "The import")


def of_file(project: Project, found: FileLabels, known: KnownItems) -> Given:
    return given_labels(project, found.typed, known.ids, found.rows)


@dataclass
class Comparison:
    """A file's labels against those that the items have. Arrays have a value for each given."""

    given: Given
    before: np.ndarray
    is_same: np.ndarray
    is_kept: np.ndarray
    """Whether the item keeps another label."""
    entry_type: type[entries.LabelEntry] = entries.ImportedLabel
    removed: Set[int] = frozenset()

    @classmethod
    def plain(cls, given: Given, before: np.ndarray) -> "Comparison":
        """Where a label simply replaces the one before."""
        return cls(given, before, before == given.labels, np.zeros(len(given), bool))

    @property
    def changes(self) -> int:
        return len(self.given) - int(np.count_nonzero(self.is_same | self.is_kept))

    @property
    def notes(self) -> list[str]:
        notes = []
        if same := int(self.is_same.sum()):
            notes.append(f"{counted(same, 'item')} had the same label already.")
        if kept := int(self.is_kept.sum()):
            how = _TO_REPLACE[self.entry_type]
            notes.append(f"{counted(kept, 'item')} kept the different label given here. {how}")
        return notes

    @property
    def matches(self) -> Matches:
        given, counts = self.given, ~(self.is_same | self.is_kept)
        differs = (self.before >= 0) & (self.before != given.labels)
        outcomes = {Outcome.NEW: counts & ~differs, Outcome.CHANGED: counts & differs}
        outcomes |= {Outcome.KNOWN: self.is_same, Outcome.KEPT: self.is_kept}
        return Matches(outcomes, given.places, given.rows, given.labels, self.before)

    def to_log(self) -> Iterator[entries.LabelEntry]:
        for (row, label), was in zip(self.given.pairs(), self.before, strict=True):
            # With no earlier label to give way to, a fallback is an ordinary import.
            is_first = was < 0 and row not in self.removed
            is_ordinary = is_first and self.entry_type is entries.FallbackLabel
            yield (entries.ImportedLabel if is_ordinary else self.entry_type)(row, label)


def compare(work: Work, given: Given, entry_type: type[entries.LabelEntry]) -> Comparison:
    """What the tally will make of these labels, once they are logged as `entry_type`."""
    check_count(len(given))
    before = np.full_like(given.labels, NO_LABEL)
    is_same, is_kept = np.zeros((2, len(given)), bool)
    if not len(given):
        return Comparison(given, before, is_same, is_kept, entry_type)
    with view(work.site, work.claim.project_id) as seen:
        tally = seen.ledger.tally
        places = np.flatnonzero(np.isin(given.rows, [*tally.labels, *tally.gold]))
        for at, row in zip(places.tolist(), given.rows[places].tolist(), strict=True):
            before[at] = tally.labels.get(row, NO_LABEL)
            if entry_type is entries.Gold:
                is_same[at] = tally.gold.get(row) == given.labels[at]
            elif row in tally.labels and tally.source(row) != SIMULATED:
                is_same[at] = before[at] == given.labels[at]
                gives_way = entry_type is entries.ImportedLabel and tally.gives_way_to_imports(row)
                is_kept[at] = not (is_same[at] or gives_way)
    return Comparison(given, before, is_same, is_kept, entry_type, tally.removed)


def admit_none(project: Project, typed: Iterable[str | None]) -> None:
    """Plan with "none of these" as the last class, if these labels are the first to use it."""
    if class_changes.is_first_none(project, typed):
        lineage, code = Lineage.of(project), class_changes.next_code(project)
        more = replace(lineage, codes=[*lineage.codes, code], names=[*lineage.names, NONE_OF_THESE])
        project.question.lineage = asdict(more)
        project.question.classes = [*project.question.classes, NONE_OF_THESE]


def left_out_notes(inferred: int) -> list[str]:
    how = "To keep one that you corrected, empty its cell in the column 'source', and import again."
    return [f"{note} {how}" for note in inferred_notes(inferred)]


def plan_labels(work: Work, project: Project) -> Plan:
    """File: labels. Options: `gold` makes them gold questions, and `skip_unmatched`."""
    known = project_items(work.site, project)
    found = match_file(work.files["labels"], known, work.reading(project))
    notes = found.joined.table.notes + _take_corrections(work.site, project, found, known)
    notes += left_out_notes(found.inferred)
    given = of_file(project, found.of_items, known)
    is_gold = work.option("gold")
    compared = compare(work, given, entries.Gold if is_gold else entries.ImportedLabel)
    problem = _about_unmatched(work, found.joined, found.strangers, known, notes)
    action = Action.GOLD_IMPORTED if is_gold else Action.LABELS_IMPORTED
    return Plan(
        action if given else None,
        work.from_files(counted(len(given), "label")),
        notes + compared.notes,
        problem,
        result={"imported_labels": compared.changes},
        preview=_preview(project, found, compared),
        labels=compared.to_log(),
        effect={"holds": {"imported_labels": len(given)}},
    )


def _take_corrections(
    site: Installation, project: Project, found: MatchedLabels, known: KnownItems
) -> list[str]:
    """Add to `found` the labels that someone changed in an export, on rows marked as inferred.

    The confidences tell whether the export is of today's estimate. Only then is a different label
    surely a person's, and not an earlier estimate's.
    """
    table = found.joined.table
    source, confidence = table.source_column, table.named("confidence")
    if (own := table.beside(found.column, "source")) is not None:
        source, confidence = own, table.beside(found.column, "confidence")
    if not found.inferred or source is None or confidence is None:
        return []
    _, marked = typed_labels(table, found.column)
    marked = marked.only(among(table.columns[source], [INFERRED]))
    places = np.flatnonzero(marked.is_given)
    rows, stated = found.joined.rows[places], table.parse(confidence).values[places]
    _, inferred = project_and_inferred(site, OPERATOR, project.name)
    if len(np.unique(stated)) < 2 or rows.min() < 0 or rows.max() >= len(inferred.labels):
        return []
    if not np.allclose(stated, inferred.confidence[rows], rtol=0, atol=_EXPORTED_ROUNDING):
        return []
    typed = given_labels(project, marked, known.ids, found.joined.rows)
    # An item that stands twice goes by its last row, unless another gives it a label.
    differs = np.flatnonzero(typed.labels != inferred.labels[typed.rows])[::-1]
    differs = differs[~np.isin(typed.rows[differs], found.joined.rows[found.is_first])]
    corrected = typed.places[differs[np.unique(typed.rows[differs], return_index=True)[1]]]
    found.is_first[corrected] = True
    found.labels = found.labels.over(marked.only(found.is_first))
    found.inferred -= len(corrected)
    note = f"Took {counted(len(corrected), 'label')} that someone corrected in the export."
    return [note] if len(corrected) else []


def _about_unmatched(
    work: Work, joined: Join, unmatched: np.ndarray, known: KnownItems, notes: list[str]
) -> str | None:
    """Rows without an item are a problem, unless they may be left out with a note."""
    if not len(unmatched):
        return None
    if work.option("skip_unmatched"):
        notes.append(f"Left out {counted(len(unmatched), 'row')} without an item.")
        return None
    return (
        f"{joined.stranger(unmatched[0], known)} "
        "Rows without an item can also be left out (--skip-unmatched)."
    )


def _preview(project: Project, found: MatchedLabels, compared: Comparison) -> Preview:
    column = found.joined.table.header[found.column]
    strangers = found.strangers
    matches = [compared.matches, Matches.unmatched(strangers, found.labels.take(strangers))]
    notes = [f"The labels are those in column {quoted(column)}."]
    return Preview(found.joined.basis, matches, found.cells, notes)


def plan_answers(work: Work, project: Project) -> Plan:
    """File: answers, worker by worker. Option: `skip_unmatched`."""
    known, reading = project_items(work.site, project), work.reading(project)
    with view(work.site, project.id) as seen:
        numbers = log.worker_numbers(seen.session, project.id)
        earlier = seen.ledger.tally.imported_answers()
    if class_changes.is_first_none(project, [NONE_OF_THESE]):
        reading = replace(reading, classes=(*reading.classes, NONE_OF_THESE))
    found = read_answers(work.files["answers"], known, reading, numbers)
    given, classes, notes = found.labels, reading.classes, found.notes
    admit_none(project, (space_of(project).text(label, classes) for label in {*given.values()}))
    check_count(len(given))
    strangers = np.array(found.strangers, int)
    problem = _about_unmatched(work, found.joined, strangers, known, notes)
    workers = dict.fromkeys(name for _, name in given)
    for name in workers:
        numbers.setdefault(checked_name(name, "A worker's name"), -1 - len(numbers))
    array = space_of(project).array
    before = array(earlier.get((row, numbers[name]), NO_LABEL) for row, name in given)
    places, rows = np.array([*found.places.values()], int), np.array([row for row, _ in given], int)
    compared = Comparison.plain(Given(places, rows, array(given.values())), before)
    if same := len(given) - compared.changes:
        notes.append(f"{counted(same, 'answer was', 'answers were')} here already.")
    answers = (
        entries.ImportedAnswer(row, label, numbers[name], name)
        for (row, name), label in given.items()
    )
    changes, items = len(given) - same, len({row for row, _ in given})
    return Plan(
        Action.ANSWERS_IMPORTED if given else None,
        work.from_files(f"{counted(len(given), 'answer')} by {counted(len(workers), 'worker')}"),
        notes,
        problem,
        result={"imported_answers": changes, "items": items, "workers": len(workers)},
        preview=row_preview(found.joined, compared.matches, Matches.unmatched(strangers)),
        labels=chain(answers, [entries.AnswersImported(len(given))]) if given else (),
        effect={"holds": {"imported_answers": len(given)}},
    )


def plan_truth(work: Work, project: Project) -> Plan:
    """File: truth. It is used only to measure the estimates against."""
    known, path = project_items(work.site, project), work.files["truth"]
    found = match_file(path, known, replace(work.reading(project), blank_is_none=True))
    with work.site.database.read() as session:
        removed, stored = log.removed_rows(session, project.id), arrays.load_truth(session, project)
    given = of_file(project, found.of_items, known)
    before = np.full_like(given.labels, NO_LABEL)
    if stored is not None:
        is_covered = given.rows < len(stored)
        before[is_covered] = stored[given.rows[is_covered]]
    plan = Plan(
        Action.TRUTH_GIVEN,
        ", ".join(work.filenames),
        preview=_preview(project, found, Comparison.plain(given, before)),
        outdates_estimates=True,
        effect={"truth": project.question.truth},
    )
    try:
        if len(strangers := found.strangers):
            raise found.joined.stranger(strangers[0], known)
        truth = whole_truth(found.of_items, path.name, project, known, removed)
        add_truth(work, project, plan, truth)
    except InputError as error:
        plan.problem = str(error)
    return plan


def whole_truth(
    found: FileLabels, name: str, project: Project, known: KnownItems, removed: Iterable[int] = ()
) -> np.ndarray:
    refuse_inferred(found.inferred, name)
    truth = of_file(project, found, known).by_row(len(known.ids))
    is_missing = truth < 0
    is_missing[[*removed]] = False
    if count := int(is_missing.sum()):
        missing = counted(count, "has", "have")
        raise InputError(f"The truth must label every item; {missing} no label.")
    return truth


def add_truth(work: Work, project: Project, plan: Plan, truth: np.ndarray) -> None:
    plan.changes["truth"] = version = work.claim.token
    plan.arrays[arrays.TRUTH, version] = stored_labels(
        "labels", Lineage.of(project).to_codes(truth)
    )


def read(path: Path, project: Project, known: KnownItems, reading: ReadOptions) -> FileLabels:
    return read_labels(path, known, _of_project(project, reading))


def _of_project(project: Project, reading: ReadOptions) -> ReadOptions:
    question = project.question
    reading = replace(reading, questions=question_names(project))
    return replace(reading, classes=tuple(question.classes), multilabel=question.multilabel)


def typed_in_column(
    project: Project, table: Table, at: int, blank_is_none: bool
) -> tuple[TypedLabels, TypedLabels]:
    """As `typed_labels`, for a pool's table, which may have been read for another purpose."""
    reading = _of_project(project, replace(table.options, blank_is_none=blank_is_none))
    return typed_labels(replace(table, options=reading), at)


def labels_in_file(
    site: Installation, project: Project, path: Path, reading: ReadOptions
) -> dict[int, int]:
    """The true labels that people gave, by row."""
    known, reading = project_items(site, project), replace(reading, blank_is_none=True)
    typed = read(path, project, known, reading).by_row(len(known.ids))
    return _known_labels(project, typed, known)


def labels_in_column(site: Installation, project: Project, column: str) -> dict[int, int]:
    """The true labels in one of the stored pool's own columns."""
    known = project_items(site, project)
    typed, _ = typed_in_column(project, known.table, known.table.find(column), blank_is_none=True)
    return _known_labels(project, typed, known)


def _known_labels(project: Project, typed: TypedLabels, known: KnownItems) -> dict[int, int]:
    """Unlike an import, it adds no class."""
    former, classes = Lineage.of(project).former_places(), project.question.classes
    labels = match_labels(typed, classes, known.ids.__getitem__, former, space_of(project))
    rows = np.flatnonzero(labels >= 0)
    return dict(zip(rows.tolist(), labels[rows].tolist(), strict=True))
