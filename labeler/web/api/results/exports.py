"""What a project hands back, as files."""

from functools import partial

from apiflask import Schema
from werkzeug import Response

from labeler.pools.export import FORMATS
from labeler.service.projects import exports
from labeler.web.api.conventions.fields import choice, whole
from labeler.web.api.conventions.paging import Document
from labeler.web.api.conventions.section import Section
from labeler.web.api.results.estimates import OfClass
from labeler.web.context import actor, site
from labeler.web.dashboard.report import report
from labeler.web.downloads import download, download_or_defer
from labeler.web.guards.rules import viewers

section = Section("exports", "Labels, the log, the guarantee, diagrams, the graph and the report.")

TABLE_TYPES = tuple(mime.partition(";")[0] for mime in FORMATS.values())


class TableFormat(Schema):
    format = choice(FORMATS, load_default="csv")


class Awaited(Schema):
    revision = whole("From a 503's `Location`: await no later change.", strict=False, optional=True)


class AwaitedTable(TableFormat, Awaited):
    pass


class AwaitedOfClass(OfClass, Awaited):
    pass


class AwaitedChart(AwaitedOfClass):
    format = choice(exports.CONTENTS["convergence"], load_default="svg")


def _awaited(name: str, content: str, query: Document) -> Response:
    format, positive = query.get("format", "csv"), query.get("positive_class")
    make = partial(exports.export, site(), actor(), name, content, format, positive_class=positive)
    return download_or_defer(make, query.get("revision"))


@section.operation("GET /projects/<name>/exports/labels", TABLE_TYPES, query=AwaitedTable)
@viewers
def export_labels(name: str, query: Document) -> Response:
    """Export every item: id, label, source, its own columns and confidence."""
    return _awaited(name, "labels", query)


@section.operation(
    "GET /projects/<name>/exports/label-studio", ("application/json",), query=Awaited
)
@viewers
def export_tasks(name: str, query: Document) -> Response:
    """Export every item as a task for Label Studio."""
    return _awaited(name, "labels", query | {"format": exports.LABEL_STUDIO})


@section.operation("GET /projects/<name>/exports/label-studio-interface", ("application/xml",))
@viewers
def export_interface(name: str) -> Response:
    """Export the labeling interface that shows those tasks."""
    return download(exports.export(site(), actor(), name, exports.INTERFACE))


@section.operation("GET /projects/<name>/exports/answers", TABLE_TYPES, query=TableFormat)
@viewers
def export_answers(name: str, query: Document) -> Response:
    """Export the log of every answer, skip, undo and ruling."""
    return download(exports.export(site(), actor(), name, "answers", query["format"]))


@section.operation("GET /projects/<name>/exports/guarantee", ("application/json",), query=Awaited)
@viewers
def export_guarantee(name: str, query: Document) -> Response:
    """Export the guarantee, with the random checks that it rests on."""
    return _awaited(name, "guarantee", query)


@section.operation(
    "GET /projects/<name>/exports/diagrams", ("application/json",), query=AwaitedOfClass
)
@viewers
def export_diagrams(name: str, query: Document) -> Response:
    """Export the estimates and their history."""
    return _awaited(name, "diagrams", query)


@section.operation(
    "GET /projects/<name>/exports/convergence",
    (*exports.PICTURES.values(), *TABLE_TYPES),
    query=AwaitedChart,
)
@viewers
def export_convergence(name: str, query: Document) -> Response:
    """Export the convergence chart as a picture, or its numbers as a table."""
    return _awaited(name, "convergence", query)


@section.operation("GET /projects/<name>/exports/graph", ("application/xml",))
@viewers
def export_graph(name: str) -> Response:
    """Export the pool's graph as GraphML."""
    return download(exports.export(site(), actor(), name, "graph"))


@section.operation("GET /projects/<name>/exports/report", ("text/html",), query=AwaitedOfClass)
@viewers
def export_report(name: str, query: Document) -> Response:
    """Export the dashboard as one HTML file, which needs no server."""
    make = partial(report, name, query.get("positive_class"))
    return download_or_defer(make, query.get("revision"))
