"""The exports that have a row for each item."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

from labeler.errors import BusyError, InputError
from labeler.evidence import NO_LABEL
from labeler.models.fit import Fit
from labeler.pools.export import (
    LABEL_NUMBERS,
    NOT_SCREENED,
    SKIPPED,
    TEST,
    TIE,
    TRAIN,
    WEIGHT,
    check_row_count,
    export_header,
    question_columns,
)
from labeler.pools.formats.label_studio_export import labeling_interface, write_tasks
from labeler.pools.kinds.base import Part
from labeler.pools.labels.class_names import NONE_OF_THESE, class_key, tags_of
from labeler.pools.pool import HIDDEN_ROLES
from labeler.sampling.shares import answer_weights
from labeler.service.access import Person, viewable_project
from labeler.service.answer_log.batches import all_batches
from labeler.service.answer_log.freezes import project_goal
from labeler.service.answer_log.tally import INFERRED
from labeler.service.exports.download import (
    RIS,
    Download,
    Row,
    json_download,
    references_download,
    table_download,
)
from labeler.service.installation import Installation
from labeler.service.items.handles import naming_columns
from labeler.service.items.stored import column_batches, stored_parts
from labeler.service.items.views import pool_kind
from labeler.service.lineage import Lineage, named_classes, space_of
from labeler.service.project_view import results_view
from labeler.service.results.fitting import (
    SUREST,
    exported_fit,
    unchecked_confidence,
    weighed_labels,
)
from labeler.store.models import Batch, Project

LABEL_STUDIO, DECIDED, TAG_COLUMNS = "label-studio", "decided", "tag-columns"


def labels_download(
    site: Installation, actor: Person, name: str, content: str, format: str
) -> Download:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
    if project.needs_question and format not in (LABEL_STUDIO, RIS):
        return _all_questions(site, actor, project, content, format)
    labels = _Labels.of(site, actor, name, only_decided=content == DECIDED)
    header = _label_header(labels.project, labels.has_notes, bool(labels.said))
    rows = _label_rows(site, labels)
    if format == LABEL_STUDIO:
        return _tasks(site, labels, header, rows)
    if format == RIS:
        return references_download(f"{labels.project.stem}-{content}", header, rows)
    check_row_count(format, labels.project.pool.item_count - len(labels.left_out))
    numbers = {**LABEL_NUMBERS, WEIGHT: float} if labels.weights is not None else LABEL_NUMBERS
    if labels.project.question.multilabel:
        numbers = {**numbers, "label": list}
    if format == "jsonl":
        rows = _with_values(labels.project, rows)
    return table_download(f"{labels.project.stem}-{content}", format, header, rows, numbers)


def _with_values(project: Project, rows: Iterable[Row]) -> Iterator[Row]:
    """A conversation goes out as the list that it came as, and not as a string."""
    kind, shown = pool_kind(project), _shown_and_hidden(project)[0]
    texts = {
        place for place, at in enumerate(shown, 3) if project.pool.columns[at]["role"] == "text"
    }
    for row in rows:
        yield [kind.exported(str(cell)) if at in texts else cell for at, cell in enumerate(row)]


def _all_questions(
    site: Installation, actor: Person, project: Project, content: str, format: str
) -> Download:
    """The id, each question's label, the shown columns, and then the rest of each one's export."""
    sites = [site.about(question.number) for question in project.questions]
    each = [_Labels.of(one, actor, project.name, content == DECIDED) for one in sites]
    if len({one.project.inputs_version for one in each}) > 1:
        raise BusyError("The project has just changed. Try again.")
    left_out = frozenset.intersection(*(frozenset(one.left_out) for one in each))
    check_row_count(format, project.pool.item_count - len(left_out))
    shown, hidden = map(len, _shown_and_hidden(each[0].project))
    headers = [_label_header(one.project, one.has_notes, bool(one.said)) for one in each]
    # By its name in the export, each column's question and its place in that one's rows.
    labels, rest, numbers = {}, {}, dict[str, type]()
    for at, (one, header) in enumerate(zip(each, headers, strict=True)):
        names = question_columns(one.project.question.name)
        labels[names["label"]] = at, 1
        for place in (2, *range(3 + shown, len(header) - hidden)):
            rest[names.get(header[place], header[place])] = at, place
        numbers |= {names["confidence"]: float} | ({names[WEIGHT]: float} if one.weights else {})
        numbers |= {names["label"]: list} if one.project.question.multilabel else {}
    taken, first = {name.casefold() for name in (*labels, *rest)}, headers[0]

    def of_pool(places: range) -> dict[str, tuple[int, int]]:
        def free(name: str) -> str:
            return free(f"pool_{name}") if name.casefold() in taken or name in first else name

        return {
            free(first[at]) if first[at].casefold() in taken else first[at]: (0, at)
            for at in places
        }

    columns = {"id": (0, 0)} | labels | of_pool(range(3, 3 + shown)) | rest
    columns |= of_pool(range(len(first) - hidden, len(first)))
    own = [_label_rows(site, replace(one, left_out=left_out)) for one in each]
    if format == "jsonl":
        own[0] = _with_values(project, own[0])
    rows = ([row[at][place] for at, place in columns.values()] for row in zip(*own, strict=True))
    return table_download(f"{project.name}-{content}", format, [*columns], rows, numbers)


def tag_columns_download(site: Installation, actor: Person, name: str, format: str) -> Download:
    """Each item's id, source and confidence, and a column of 0 and 1 for each tag."""
    labels = _Labels.of(site, actor, name)
    project, ours = labels.project, ["id", "source", "confidence"]
    if not project.question.multilabel:
        raise InputError(f"{project.name!r} has no tags. Export its labels instead.")
    check_row_count(format, project.pool.item_count - len(labels.left_out))
    tags, confidence = project.question.classes, _label_header(project).index("confidence")
    is_clash = any(class_key(tag) in (*ours, "label", "tags") for tag in tags)
    columns = [f"tag_{tag}" if is_clash else tag for tag in tags]

    def flags(row: Row) -> Row:
        own = set(tags_of(str(row[1])))
        return [row[0], row[2], row[confidence], *(int(t in own) if row[2] else None for t in tags)]

    rows, numbers = map(flags, _label_rows(site, labels)), dict.fromkeys(columns, int)
    stem = f"{project.stem}-{TAG_COLUMNS}"
    return table_download(stem, format, ours + columns, rows, {**LABEL_NUMBERS, **numbers})


def unchecked_places(site: Installation, actor: Person, name: str) -> Download:
    """What the labels' tasks for Label Studio need beside their rows."""
    return json_download(name, _Labels.of(site, actor, name).unchecked)


def _tasks(
    site: Installation, labels: "_Labels", header: list[str], rows: Iterable[Row]
) -> Download:
    project = labels.project
    media: Iterable[Part] = ()
    if exported := pool_kind(project).exported_part:
        every = enumerate(
            stored_parts(site, project.id, range(project.pool.item_count), exported[0])
        )
        media = (part for row, part in every if row not in labels.left_out)
    chunks = write_tasks(header, rows, set(labels.unchecked), media, project.question.multilabel)
    return Download(f"{project.stem}-label-studio.json", "application/json", chunks)


def interface_download(site: Installation, project: Project) -> Download:
    """Label Studio's labeling interface, with the columns that annotators see here."""
    with site.database.read() as session:
        unseen = set() if project.show_ids else naming_columns(session, project)
    header, names = _label_header(project), [column["name"] for column in project.pool.columns]
    visible = zip(_shown_and_hidden(project)[0], header[3:], strict=False)
    shown = [exported for at, exported in visible if names[at] not in unseen]
    _, tag = pool_kind(project).exported_part or (None, None)
    text = labeling_interface(
        header, shown, named_classes(project), tag, project.question.multilabel
    )
    return Download(f"{project.stem}-label-studio.xml", "application/xml", iter([text.encode()]))


def _label_header(
    project: Project, has_notes: bool = False, has_answers: bool = False
) -> list[str]:
    shown, hidden = _shown_and_hidden(project)
    names = [project.pool.columns[at]["name"] for at in shown + hidden]
    return export_header(
        names,
        len(hidden),
        project.test_items > 0,
        has_notes,
        has_answers,
        project_goal(project).makes_draws,
        project.batch.name is not None,
    )


def _shown_and_hidden(project: Project) -> tuple[list[int], list[int]]:
    hidden = [
        at for at, column in enumerate(project.pool.columns) if column["role"] in HIDDEN_ROLES
    ]
    return sorted(set(range(len(project.pool.columns))).difference(hidden)), hidden


@dataclass(frozen=True)
class _Labels:
    """A project's labels at one moment."""

    project: Project
    given: dict[int, tuple[int, str, float | None]]
    """By row: the label, its source and its confidence."""
    notes: dict[int, str]
    """Why the model chose the label of an item that has answers, or why an item has none."""
    said: dict[int, list[int]]
    """Each item's answers, oldest first. Empty where they would only repeat the labels."""
    fit: Fit | None
    held_out: set[int]
    left_out: frozenset[int]
    skipped: set[int]
    unchecked: list[int]
    """The places in the export of the given labels that nobody has checked."""
    weights: dict[int, tuple[int, float]] | None
    """As `answer_weights`, where the goal makes draws."""
    batches: list[Batch]
    """Those that are imported, in the order of their rows."""

    @classmethod
    def of(
        cls, site: Installation, actor: Person, name: str, only_decided: bool = False
    ) -> "_Labels":
        with results_view(site, actor, name) as (session, project, ledger, cache):
            judged, tally = cache.judged(session, project), ledger.tally
            said = {row: [vote.label for vote in votes] for row, votes in tally.votes.items()}
            goal, voted = project_goal(project), tally.labels.copy()
            sources = {row: tally.source(row) for row in judged.known.votes}
            given: dict[int, tuple[int, str, float | None]] = {
                row: (label, tally.source(row), tally.support(row))
                for row, label in tally.labels.items()
            }
            unchecked = {row: (tally.labels[row], tally.support(row)) for row in tally.guessed}
            given |= {
                row: (label, sources[row], said[row].count(label) / len(said[row]))
                for row, label in goal.decided(judged.known, voted).items()
                if label != voted.get(row)
            }
            held_out, left_out, skipped = set(tally.held_out), tally.removed, ledger.skipped()
            sample = cache.sample(session, project) if goal.makes_draws else None
            batches = [one for one in all_batches(session, project) if one.stop_row]
        fit = None if only_decided else exported_fit(site, project, judged)
        chances = unchecked_confidence(fit, unchecked)
        given |= {row: (*given[row][:2], chances[row]) for row in unchecked}
        weighed = weighed_labels(fit, judged.known, voted, sources)
        for row, (label, confidence, note) in weighed.items():
            given[row] = label, INFERRED if note else sources[row], confidence
        notes = {row: one.note for row, one in weighed.items() if one.note}
        if not notes and all(len(labels) == 1 for labels in said.values()):
            said = {}
        unlabeled = (row for row in range(project.pool.item_count) if row not in given)
        if only_decided:
            left_out = left_out.union(unlabeled)
        elif not goal.infers_labels:
            notes = {row: TIE if row in said else NOT_SCREENED for row in unlabeled}
        if named := project.named_batch:
            left_out = left_out.union(
                range(named.rows.start), range(named.rows.stop, project.pool.item_count)
            )
            notes = {row: note for row, note in notes.items() if row in named.rows}
        gaps = sorted(left_out)
        places = [row - bisect(gaps, row) for row in unchecked if row not in left_out]
        rows = held_out, left_out, skipped - left_out
        weights = answer_weights(sample) if sample else None
        return cls(project, given, notes, said, fit, *rows, places, weights, batches)

    @property
    def has_notes(self) -> bool:
        if self.skipped or self.notes or (none := Lineage.of(self.project).none_label) is None:
            return bool(self.skipped or self.notes)
        is_inferred = self.fit is not None and none in self.fit.labels
        return is_inferred or any(found[0] == none for found in self.given.values())


def _label_rows(site: Installation, labels: _Labels) -> Iterator[Row]:
    """A test item never gets an inferred label, which a model could then be scored against."""
    project, fit, has_notes = labels.project, labels.fit, labels.has_notes
    inferred = fit.labels.tolist() if fit else []
    confidence = fit.confidence.clip(max=SUREST).tolist() if fit else []
    parts, none = _shown_and_hidden(project), Lineage.of(project).none_label
    space, classes = space_of(project), project.question.classes
    unlabeled = None if space.multilabel else ""  # An empty cell of tags becomes an empty list.

    def answered(label: int) -> str:
        return space.text(label, classes) or NONE_OF_THESE

    rows = project.named_batch.rows if project.named_batch else range(project.pool.item_count)
    stops = [one.rows.stop for one in labels.batches]
    batches = column_batches(site, project.id, rows)
    items = (
        zip(*(own.to_pylist() for own in (one.ids, *one.cells)), strict=True) for one in batches
    )
    for row, (id_, *cells) in enumerate(chain.from_iterable(items), rows.start):
        if row in labels.left_out:
            continue
        shown, hidden = ([cells[at] for at in part] for part in parts)
        found = labels.given.get(row)
        if found is None and row < len(inferred) and row not in labels.held_out:
            found = inferred[row], INFERRED, confidence[row]
        is_unfit = found is not None and found[0] == none
        if stops:
            hidden.insert(0, labels.batches[bisect(stops, row)].name)
        if labels.weights is not None:
            answer, weight = labels.weights.get(row, (NO_LABEL, None))
            hidden[:0] = "" if answer == NO_LABEL else answered(answer), weight
        if labels.said:
            said = labels.said.get(row, ())
            hidden.insert(0, "; ".join(map(answered, said)))
        if has_notes:
            note = NONE_OF_THESE if is_unfit else labels.notes.get(row, "")
            hidden.insert(0, SKIPPED if row in labels.skipped and row not in labels.notes else note)
        if project.test_items:
            hidden.insert(0, TEST if row in labels.held_out else TRAIN)
        if found is None:
            yield [id_, unlabeled, "", *shown, None, *hidden]
        else:
            label = "" if is_unfit else space.text(found[0], classes)
            yield [id_, label, found[1], *shown, found[2] and round(found[2], 4), *hidden]
