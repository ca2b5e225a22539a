"""The exports that have a row for each item."""

from collections.abc import Iterable
from itertools import starmap

import numpy as np
import pyarrow as pa

from labeler.errors import BusyError, InputError
from labeler.pools.export import (
    LABEL_NUMBERS,
    WEIGHT,
    check_row_count,
    question_columns,
)
from labeler.pools.formats.label_studio_export import labeling_interface, write_tasks
from labeler.pools.formats.table_export import Batch, Decoders, as_rows
from labeler.pools.kinds.base import Part
from labeler.pools.labels.class_names import class_key, tags_of
from labeler.service.access import Person, viewable_project
from labeler.service.exports.download import (
    RIS,
    Download,
    Row,
    batches_download,
    json_download,
    references_download,
)
from labeler.service.exports.label_columns import (
    Labels,
    exported_items,
    label_header,
    shown_and_hidden,
)
from labeler.service.installation import Installation
from labeler.service.items.handles import naming_columns
from labeler.service.items.stored import stored_parts
from labeler.service.items.views import pool_kind
from labeler.service.lineage import named_classes
from labeler.store.item_blocks import ItemColumns
from labeler.store.models import Project

LABEL_STUDIO, DECIDED, TAG_COLUMNS = "label-studio", "decided", "tag-columns"


def labels_download(
    site: Installation, actor: Person, name: str, content: str, format: str
) -> Download:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
    if project.needs_question and format not in (LABEL_STUDIO, RIS):
        return _all_questions(site, actor, project, content, format)
    labels = Labels.of(site, actor, name, only_decided=content == DECIDED)
    project, header = labels.project, labels.header
    batches = starmap(labels.columns, exported_items(site, project, labels.kept))
    if format == LABEL_STUDIO:
        return _tasks(site, labels, as_rows(batches))
    if format == RIS:
        return references_download(f"{project.stem}-{content}", header, as_rows(batches))
    check_row_count(format, int(labels.kept.sum()))
    numbers = {**LABEL_NUMBERS, WEIGHT: float} if labels.weights is not None else LABEL_NUMBERS
    if project.question.multilabel:
        numbers = {**numbers, "label": list}
    stem, decoders = f"{project.stem}-{content}", _decoders(project, header[3:])
    return batches_download(stem, format, header, batches, numbers, decoders)


def _decoders(project: Project, names: Iterable[str]) -> Decoders:
    """A conversation goes out as the list that it came as. `names` begin with the shown columns."""
    kind, shown = pool_kind(project), zip(names, shown_and_hidden(project)[0], strict=False)
    texts = (name for name, at in shown if project.pool.columns[at]["role"] == "text")
    return dict.fromkeys(texts, kind.exported) if kind.holds_json else {}


def _all_questions(
    site: Installation, actor: Person, project: Project, content: str, format: str
) -> Download:
    """The id, each question's label, the shown columns, and then the rest of each one's export."""
    sites = [site.about(question.number) for question in project.questions]
    each = [Labels.of(one, actor, project.name, content == DECIDED) for one in sites]
    if len({one.project.inputs_version for one in each}) > 1:
        raise BusyError("The project has just changed. Try again.")
    kept = np.logical_or.reduce([one.kept for one in each])
    check_row_count(format, int(kept.sum()))
    shown, hidden = map(len, shown_and_hidden(each[0].project))
    headers = [one.header for one in each]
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

    def batch(rows: np.ndarray, items: ItemColumns) -> Batch:
        own = [one.columns(rows, items) for one in each]
        return [own[at][place] for at, place in columns.values()]

    batches = starmap(batch, exported_items(site, each[0].project, kept))
    stem, decoders = f"{project.name}-{content}", _decoders(project, [*columns][1 + len(labels) :])
    return batches_download(stem, format, [*columns], batches, numbers, decoders)


def tag_columns_download(site: Installation, actor: Person, name: str, format: str) -> Download:
    """Each item's id, source and confidence, and a column of 0 and 1 for each tag."""
    labels = Labels.of(site, actor, name)
    project, ours = labels.project, ["id", "source", "confidence"]
    if not project.question.multilabel:
        raise InputError(f"{project.name!r} has no tags. Export its labels instead.")
    check_row_count(format, int(labels.kept.sum()))
    tags = project.question.classes
    is_clash = any(class_key(tag) in (*ours, "label", "tags") for tag in tags)
    columns = [f"tag_{tag}" if is_clash else tag for tag in tags]

    def batch(rows: np.ndarray, items: ItemColumns) -> Batch:
        ids, label, source, confidence, *_ = labels.columns(rows, items)
        encoded = label.dictionary_encode()
        sets = [set(tags_of(cell)) for cell in encoded.dictionary.to_pylist()]
        flags = (pa.array([int(tag in own) for own in sets], pa.int64()) for tag in tags)
        return [ids, source, confidence, *(own.take(encoded.indices) for own in flags)]

    batches = starmap(batch, exported_items(site, project, labels.kept, with_cells=False))
    numbers = {**LABEL_NUMBERS, **dict.fromkeys(columns, int)}
    stem = f"{project.stem}-{TAG_COLUMNS}"
    return batches_download(stem, format, ours + columns, batches, numbers)


def unchecked_places(site: Installation, actor: Person, name: str) -> Download:
    """What the labels' tasks for Label Studio need beside their rows."""
    return json_download(name, Labels.of(site, actor, name).unchecked)


def _tasks(site: Installation, labels: Labels, rows: Iterable[Row]) -> Download:
    project = labels.project
    media: Iterable[Part] = ()
    if exported := pool_kind(project).exported_part:
        media = stored_parts(site, project.id, np.flatnonzero(labels.kept), exported[0])
    chunks = write_tasks(
        labels.header, rows, set(labels.unchecked), media, project.question.multilabel
    )
    return Download(f"{project.stem}-label-studio.json", "application/json", chunks)


def interface_download(site: Installation, project: Project) -> Download:
    """Label Studio's labeling interface, with the columns that annotators see here."""
    with site.database.read() as session:
        unseen = set() if project.show_ids else naming_columns(session, project)
    header, names = label_header(project), [column["name"] for column in project.pool.columns]
    visible = zip(shown_and_hidden(project)[0], header[3:], strict=False)
    shown = [exported for at, exported in visible if names[at] not in unseen]
    if project.show_ids and len(names) > sum(map(len, shown_and_hidden(project))):
        shown.insert(0, header[0])  # It stands for the pool's own id column.
    _, tag = pool_kind(project).exported_part or (None, None)
    text = labeling_interface(
        header, shown, named_classes(project), tag, project.question.multilabel
    )
    return Download(f"{project.stem}-label-studio.xml", "application/xml", iter([text.encode()]))
