"""What a project hands back: exports, saved versions, and its model's predictions."""

from functools import partial
from typing import Annotated, Any

from flask import Response
from pydantic import AfterValidator, Field, WithJsonSchema
from pydantic_core import PydanticCustomError

from labeler.batch import CHANGES
from labeler.documents import Prediction, Timestamp
from labeler.pools.export import FORMATS
from labeler.pools.formats import ris_export
from labeler.pools.options import ReadOptions
from labeler.service.batches.exports import export_batch
from labeler.service.exports.download import RIS
from labeler.service.exports.labels import DECIDED, LABEL_STUDIO, TAG_COLUMNS
from labeler.service.projects import exports, predictions
from labeler.service.versions import reading, saving
from labeler.store import models
from labeler.web.api.conventions.fields import (
    FROM_TEXT,
    Document,
    Input,
    Omittable,
    Output,
    Paging,
    one_of,
    page_from,
)
from labeler.web.api.conventions.section import Section
from labeler.web.api.results.estimates import ByColumn, OfClass
from labeler.web.context import actor, site
from labeler.web.dashboard.report import report, report_of_version
from labeler.web.downloads import download, download_or_defer
from labeler.web.guards.rules import managers, viewers

section = Section("exports", "Labels, the log, the guarantee, diagrams, the graph and the report.")
versions = Section("versions", "Named moments of a project, whose exports never change.")
model = Section("predictions", "Label items from outside the pool with what was learnt.")

MOST_ITEMS = 1000
TABLE_TYPES = tuple(mime.partition(";")[0] for mime in FORMATS.values())
_ITEM_TYPES = (*TABLE_TYPES, ris_export.MIME)
_CHART_TYPES = (*exports.PICTURES.values(), *TABLE_TYPES)
_ALL_TYPES = (
    *_CHART_TYPES,
    ris_export.MIME,
    "application/json",
    "application/xml",
    "text/html",
    predictions.MIME,
)


class TableFormat(Input):
    format: Annotated[str, one_of(FORMATS)] = "csv"


class Awaited(Input):
    revision: Omittable[Annotated[int, FROM_TEXT]] = None
    """From a 503's `Location`: await no later change."""


class ItemsFormat(Input):
    format: Annotated[str, one_of([*FORMATS, RIS])] = "csv"


class AwaitedTable(TableFormat, Awaited):
    pass


class OfBatch(Awaited):
    batch: Omittable[str] = None
    """Only this one's. A sealed batch's export never changes."""


class ItemsOfBatch(ItemsFormat, OfBatch):
    pass


class TableOfBatch(TableFormat, OfBatch):
    pass


class AwaitedOfClass(OfClass, Awaited):
    pass


class AwaitedChart(AwaitedOfClass):
    format: Annotated[str, one_of(exports.CONTENTS["convergence"])] = "svg"


class GroupedChart(ByColumn):
    format: Annotated[str, one_of([*FORMATS, *exports.PICTURES])] = "csv"


class GroupedTable(TableFormat):
    by: str
    """The column whose values are the groups."""


class NewVersion(Input):
    name: str
    note: str = ""


class Version(Output):
    name: str
    note: str
    saved_at: Timestamp
    saved_by: str
    answers: int
    """How many had been given."""
    labeled: int
    """Items with a settled label."""
    verdict: str | None
    guarantee: Document | None
    settings: Document
    provenance: Document
    """The features, graph, complex, strategy, seed and software."""
    methods: str = Field(validation_alias="paragraph")
    """A paragraph for a paper."""
    references: list[str]
    exports: dict[str, list[str]]
    """The formats of each."""


class VersionExport(ByColumn):
    content: str = "labels"
    """One of the version's `exports`."""
    format: str = "csv"
    """Where that has several."""


def _not_null(item: object) -> object:
    if item is None:
        raise PydanticCustomError("null_item", "An item cannot be null")
    return item


NewItem = Annotated[
    Any, AfterValidator(_not_null), WithJsonSchema({"type": ["string", "object", "array"]})
]


class NewItems(Input):
    items: list[NewItem] = Field(min_length=1, max_length=MOST_ITEMS)
    """Texts, objects that name the pool's columns, or rows of the measured columns."""


class Predictions(Output):
    predictions: list[Prediction]
    """In the order of the items."""
    has_ids: bool
    """Whether the items came with ids."""
    notes: list[str]
    """On how the items were read."""


def _awaited(name: str, content: str, query: Awaited, **options: str) -> Response:
    chosen = query.arguments("revision") | options
    format, positive = chosen.get("format", "csv"), chosen.get("positive_class")
    make = partial(exports.export, site(), actor(), name, content, format, positive_class=positive)
    if (batch := chosen.get("batch")) is not None or content == CHANGES:
        make = partial(export_batch, site(), actor(), name, batch, content, format)
    return download_or_defer(make, query.revision)


def _described(version: models.Version) -> Document:
    offered = {content: list(formats) for content, formats in reading.formats_in(version).items()}
    return vars(version) | version.about | {"exports": offered}


@section.operation("GET /projects/<name>/exports/labels", _ITEM_TYPES)
@viewers
def export_labels(name: str, query: ItemsOfBatch) -> Response:
    """Export every item: id, label, source, its own columns and confidence."""
    return _awaited(name, "labels", query)


@section.operation("GET /projects/<name>/exports/changes", TABLE_TYPES)
@viewers
def export_changes(name: str, query: TableOfBatch) -> Response:
    """Export the labels of sealed batches that have changed since they were delivered."""
    return _awaited(name, CHANGES, query)


@section.operation("GET /projects/<name>/exports/decided", _ITEM_TYPES)
@viewers
def export_decided(name: str, query: ItemsFormat) -> Response:
    """Export only the items that people decided, with their own labels."""
    return download(exports.export(site(), actor(), name, DECIDED, query.format))


@section.operation("GET /projects/<name>/exports/tag-columns", TABLE_TYPES)
@viewers
def export_tag_columns(name: str, query: AwaitedTable) -> Response:
    """Export every item's tags, as a column of 0 and 1 for each. Only for a project with tags."""
    return _awaited(name, TAG_COLUMNS, query)


@section.operation("GET /projects/<name>/exports/shares", _CHART_TYPES)
@viewers
def export_shares(name: str, query: GroupedChart) -> Response:
    """Export each class's share with its interval, as a table or a chart."""
    return download(exports.export(site(), actor(), name, exports.SHARES, **query.arguments()))


@section.operation("GET /projects/<name>/exports/differences", TABLE_TYPES)
@viewers
def export_differences(name: str, query: GroupedTable) -> Response:
    """Export the differences in each class's share between the groups of a column."""
    return download(exports.export(site(), actor(), name, exports.DIFFERENCES, **query.arguments()))


@section.operation("GET /projects/<name>/exports/prisma", ("application/json",))
@viewers
def export_prisma(name: str) -> Response:
    """Export the counts for a PRISMA flow diagram."""
    return download(exports.export(site(), actor(), name, "prisma"))


@section.operation("GET /projects/<name>/exports/label-studio", ("application/json",))
@viewers
def export_tasks(name: str, query: Awaited) -> Response:
    """Export every item as a task for Label Studio."""
    return _awaited(name, "labels", query, format=LABEL_STUDIO)


@section.operation("GET /projects/<name>/exports/label-studio-interface", ("application/xml",))
@viewers
def export_interface(name: str) -> Response:
    """Export the labeling interface that shows those tasks."""
    return download(exports.export(site(), actor(), name, exports.INTERFACE))


@section.operation("GET /projects/<name>/exports/answers", TABLE_TYPES)
@viewers
def export_answers(name: str, query: TableFormat) -> Response:
    """Export the log of every answer, skip, undo and ruling."""
    return download(exports.export(site(), actor(), name, "answers", query.format))


@section.operation("GET /projects/<name>/exports/guarantee", ("application/json",))
@viewers
def export_guarantee(name: str, query: OfBatch) -> Response:
    """Export the guarantee, with the random checks that it rests on."""
    return _awaited(name, "guarantee", query)


@section.operation("GET /projects/<name>/exports/diagrams", ("application/json",))
@viewers
def export_diagrams(name: str, query: AwaitedOfClass) -> Response:
    """Export the estimates and their history."""
    return _awaited(name, "diagrams", query)


@section.operation("GET /projects/<name>/exports/convergence", _CHART_TYPES)
@viewers
def export_convergence(name: str, query: AwaitedChart) -> Response:
    """Export the convergence chart as a picture, or its numbers as a table."""
    return _awaited(name, "convergence", query)


@section.operation("GET /projects/<name>/exports/graph", ("application/xml",))
@viewers
def export_graph(name: str) -> Response:
    """Export the pool's graph as GraphML."""
    return download(exports.export(site(), actor(), name, "graph"))


@section.operation("GET /projects/<name>/exports/report", ("text/html",))
@viewers
def export_report(name: str, query: AwaitedOfClass) -> Response:
    """Export the dashboard as one HTML file, which needs no server."""
    make = partial(report, name, query.positive_class)
    return download_or_defer(make, query.revision)


@versions.operation("GET /projects/<name>/versions", [Version])
@viewers
def list_versions(name: str, query: Paging) -> Document:
    """List the saved versions, newest first."""
    return page_from(reading.list_versions(site(), actor(), name), query, _described)


@versions.operation("POST /projects/<name>/versions", Version, status=201)
@managers
def save_version(name: str, body: NewVersion) -> Document:
    """Save a version, once the estimates reflect every answer so far."""
    saved = saving.save_version(site(), actor(), name, body.name, report_of_version, body.note)
    return _described(saved)


@versions.operation("GET /projects/<name>/versions/<version>", Version)
@viewers
def get_version(name: str, version: str) -> Document:
    """Get a version's settings, guarantee and methods."""
    return _described(reading.get_version(site(), actor(), name, version))


@versions.operation("GET /projects/<name>/versions/<version>/export", _ALL_TYPES)
@viewers
def export_version(name: str, version: str, query: VersionExport) -> Response:
    """Get one of a version's exports, or its report."""
    return download(reading.export_version(site(), actor(), name, version, **query.arguments()))


@model.operation("POST /projects/<name>/predictions", Predictions)
@managers
def predict(name: str, body: NewItems) -> Document:
    """Label new items. They are not added to the project."""
    from labeler.model_file.classifier import COLUMNS

    found = predictions.predict(site(), actor(), name, body.items, ReadOptions())
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in found.rows()]
    return {"predictions": rows, "has_ids": found.has_ids, "notes": found.notes}


@model.operation("GET /projects/<name>/exports/model", (predictions.MIME,))
@viewers
def export_model(name: str) -> Response:
    """Export the model, for `labeler.load_model`."""
    return download(predictions.export_model(site(), actor(), name))
