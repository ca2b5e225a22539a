"""Imports of labels: work already done, gold labels, a crowd's answers, or the ground truth.

Every label in a file is logged, even one that changes nothing today. It then still counts when
another import that gave the same label, or overruled it, is undone.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from labeler.documents import Label
from labeler.errors import InputError
from labeler.label_space import stored_labels
from labeler.pools.labels.answer_files import read_answers
from labeler.pools.labels.class_names import NONE_OF_THESE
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
from labeler.pools.options import ReadOptions
from labeler.pools.tables.label_cells import typed_labels
from labeler.pools.tables.table import Table
from labeler.service import arrays
from labeler.service.access import OPERATOR
from labeler.service.answer_log import class_changes, entries, log
from labeler.service.answer_log.tally import INFERRED, SIMULATED
from labeler.service.classes import labels_of_rows
from labeler.service.events import Action
from labeler.service.importing.plans import Match, Outcome, Plan, Preview, row_preview
from labeler.service.installation import Installation
from labeler.service.items.item_status import project_and_inferred
from labeler.service.items.stored import project_items
from labeler.service.jobs.work import Work
from labeler.service.lineage import NO_PLACE, Lineage, label_name, question_names, space_of
from labeler.service.project_view import view
from labeler.service.text import checked_name
from labeler.store.models import Project
from labeler.wording import counted, quoted

_EXPORTED_ROUNDING = 6e-5  # An export's confidence has four decimals.
_TO_REPLACE = {
    entries.ImportedLabel: "To replace it, rule on the item or import gold labels (--gold).",
    entries.FallbackLabel: "To replace an imported label, import the file as labels.",
}


@dataclass
class Comparison:
    """A file's labels against those that the items have. All go by the item's row."""

    given: dict[int, int]
    before: dict[int, int]
    outcomes: dict[int, Outcome]
    entry_type: type[entries.LabelEntry] = entries.ImportedLabel
    removed: Set[int] = frozenset()

    @property
    def changes(self) -> int:
        return sum(one in (Outcome.NEW, Outcome.CHANGED) for one in self.outcomes.values())

    @property
    def notes(self) -> list[str]:
        counts, notes = Counter(self.outcomes.values()), []
        if same := counts[Outcome.KNOWN]:
            notes.append(f"{counted(same, 'item')} had the same label already.")
        if kept := counts[Outcome.KEPT]:
            how = _TO_REPLACE[self.entry_type]
            notes.append(f"{counted(kept, 'item')} kept the different label given here. {how}")
        return notes

    def match(self, at: int, row: int, project: Project) -> Match:
        names = _names(project, self.given[row], self.before.get(row))
        return Match(self.outcomes[row], at, row, *names)

    def to_log(self) -> Iterator[entries.LabelEntry]:
        for row, label in self.given.items():
            # With no earlier label to give way to, a fallback is an ordinary import.
            is_first = row not in self.before and row not in self.removed
            is_ordinary = is_first and self.entry_type is entries.FallbackLabel
            yield (entries.ImportedLabel if is_ordinary else self.entry_type)(row, label)


def compare(work: Work, given: dict[int, int], entry_type: type[entries.LabelEntry]) -> Comparison:
    """What the tally will make of these labels, once they are logged as `entry_type`."""
    with view(work.site, work.claim.project_id) as seen:
        tally = seen.ledger.tally
        before = {row: tally.labels[row] for row in given if row in tally.labels}
        if entry_type is entries.Gold:
            same, firm = {row for row in given if tally.gold.get(row) == given[row]}, set[int]()
        else:
            firm = {row for row in before if tally.source(row) != SIMULATED}
            same = {row for row in firm if before[row] == given[row]}
            if entry_type is entries.ImportedLabel:
                firm = {row for row in firm if not tally.gives_way_to_imports(row)}
    outcomes = {row: _change(before.get(row), label) for row, label in given.items()}
    outcomes |= dict.fromkeys(firm, Outcome.KEPT) | dict.fromkeys(same, Outcome.KNOWN)
    return Comparison(given, before, outcomes, entry_type, tally.removed)


def _names(project: Project, label: int, was: int | None) -> tuple[Label, Label | None]:
    return label_name(project, label), None if was is None else label_name(project, was)


def _change(was: int | None, label: int) -> Outcome:
    return Outcome.NEW if was in (None, label) else Outcome.CHANGED


def _outcome(was: int | None, label: int) -> Outcome:
    return Outcome.KNOWN if was == label else _change(was, label)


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
    admit_none(project, found.by_row.values())
    given = labels_of_rows(project, found.by_row.items(), known.ids)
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
    sources, (_, marked) = table.cells(source), typed_labels(table, found.column)
    places = [at for at in marked if sources[at] == INFERRED]
    rows, stated = found.joined.rows[places], table.parse(confidence).values[places]
    _, inferred = project_and_inferred(site, OPERATOR, project.name)
    if len(np.unique(stated)) < 2 or rows.min() < 0 or rows.max() >= len(inferred.labels):
        return []
    if not np.allclose(stated, inferred.confidence[rows], rtol=0, atol=_EXPORTED_ROUNDING):
        return []
    place_of = dict(zip(rows.tolist(), places, strict=True))
    admit_none(project, marked.values())
    typed = labels_of_rows(project, ((row, marked[at]) for row, at in place_of.items()), known.ids)
    corrected = [row for row, label in typed.items() if label != inferred.labels[row]]
    for row in corrected:
        found.labels[place_of[row]] = marked[place_of[row]]
        found.places.setdefault(row, place_of[row])
    found.inferred -= len(corrected)
    note = f"Took {counted(len(corrected), 'label')} that someone corrected in the export."
    return [note] if corrected else []


def _about_unmatched(
    work: Work, joined: Join, unmatched: list[int], known: KnownItems, notes: list[str]
) -> str | None:
    """Rows without an item are a problem, unless they may be left out with a note."""
    if not unmatched:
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
    matches = chain(
        (compared.match(found.places[row], row, project) for row in compared.given),
        (Match(Outcome.UNMATCHED, at, label=found.labels[at]) for at in found.strangers),
    )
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
    problem = _about_unmatched(work, found.joined, found.strangers, known, notes)
    workers = dict.fromkeys(name for _, name in given)
    for name in workers:
        numbers.setdefault(checked_name(name, "A worker's name"), -1 - len(numbers))
    if same := sum(earlier.get((row, numbers[name])) == given[row, name] for row, name in given):
        notes.append(f"{counted(same, 'answer was', 'answers were')} here already.")

    def matches() -> Iterator[Match]:
        for (row, name), label in given.items():
            was = earlier.get((row, numbers[name]))
            names = _names(project, label, was)
            yield Match(_outcome(was, label), found.places[row, name], row, *names)
        yield from (Match(Outcome.UNMATCHED, at) for at in found.strangers)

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
        preview=row_preview(found.joined, matches()),
        labels=chain(answers, [entries.AnswersImported(len(given))]) if given else (),
        effect={"holds": {"imported_answers": len(given)}},
    )


def plan_truth(work: Work, project: Project) -> Plan:
    """File: truth. It is used only to measure the estimates against."""
    known, path = project_items(work.site, project), work.files["truth"]
    found = match_file(path, known, replace(work.reading(project), blank_is_none=True))
    with work.site.database.read() as session:
        removed, stored = log.removed_rows(session, project.id), arrays.load_truth(session, project)
    admit_none(project, found.by_row.values())
    given = labels_of_rows(project, found.by_row.items(), known.ids)
    earlier = enumerate(() if stored is None else stored.tolist())
    before = {row: label for row, label in earlier if label != NO_PLACE}
    outcomes = {row: _outcome(before.get(row), label) for row, label in given.items()}
    plan = Plan(
        Action.TRUTH_GIVEN,
        ", ".join(work.filenames),
        preview=_preview(project, found, Comparison(given, before, outcomes)),
        outdates_estimates=True,
        effect={"truth": project.question.truth},
    )
    try:
        if found.strangers:
            raise found.joined.stranger(found.strangers[0], known)
        read = FileLabels(found.by_row, found.inferred)
        add_truth(work, project, plan, whole_truth(read, path.name, project, known.ids, removed))
    except InputError as error:
        plan.problem = str(error)
    return plan


def whole_truth(
    found: FileLabels, name: str, project: Project, ids: Sequence[str], removed: Iterable[int] = ()
) -> np.ndarray:
    refuse_inferred(found.inferred, name)
    admit_none(project, found.by_row.values())
    labels, count = labels_of_rows(project, found.by_row.items(), ids), len(ids)
    labels = dict.fromkeys(removed, NO_PLACE) | labels
    if len(labels) < count:
        missing = counted(count - len(labels), "has", "have")
        raise InputError(f"The truth must label every item; {missing} no label.")
    return space_of(project).array(labels[row] for row in range(count))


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
) -> tuple[list[str | None], dict[int, str]]:
    """As `typed_labels`, for a pool's table, which may have been read for another purpose."""
    reading = _of_project(project, replace(table.options, blank_is_none=blank_is_none))
    return typed_labels(replace(table, options=reading), at)


def labels_in_file(
    site: Installation, project: Project, path: Path, reading: ReadOptions
) -> dict[int, int]:
    """The true labels that people gave, by row."""
    known, reading = project_items(site, project), replace(reading, blank_is_none=True)
    return labels_of_rows(project, read(path, project, known, reading).by_row.items(), known.ids)


def labels_in_column(site: Installation, project: Project, column: str) -> dict[int, int]:
    """The true labels in one of the stored pool's own columns."""
    known = project_items(site, project)
    typed, _ = typed_in_column(project, known.table, known.table.find(column), blank_is_none=True)
    return labels_of_rows(project, enumerate(typed), known.ids)
