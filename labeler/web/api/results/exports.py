"""What a project hands back, as files."""

from apiflask import Schema
from werkzeug import Response

from labeler.pools.export import FORMATS
from labeler.service.projects import exports
from labeler.web.api.conventions.fields import choice
from labeler.web.api.conventions.paging import Document
from labeler.web.api.conventions.section import Section
from labeler.web.api.results.estimates import OfClass
from labeler.web.context import actor, site
from labeler.web.dashboard.report import report
from labeler.web.downloads import download
from labeler.web.guards.rules import managers

section = Section("exports", "Labels, the log, the guarantee, diagrams, the graph and the report.")

TABLE_TYPES = tuple(mime.partition(";")[0] for mime in FORMATS.values())


class TableFormat(Schema):
    format = choice(FORMATS, load_default="csv")


@section.operation("GET /projects/<name>/exports/labels", TABLE_TYPES, query=TableFormat)
@managers
def export_labels(name: str, query: Document) -> Response:
    """Export every item: id, label, source, its own columns and confidence."""
    return download(exports.export(site(), actor(), name, "labels", query["format"]))


@section.operation("GET /projects/<name>/exports/answers", TABLE_TYPES, query=TableFormat)
@managers
def export_answers(name: str, query: Document) -> Response:
    """Export the log of every answer, skip, undo and ruling."""
    return download(exports.export(site(), actor(), name, "answers", query["format"]))


@section.operation("GET /projects/<name>/exports/guarantee", ("application/json",))
@managers
def export_guarantee(name: str) -> Response:
    """Export the guarantee, with the random checks that it rests on."""
    return download(exports.export(site(), actor(), name, "guarantee"))


@section.operation("GET /projects/<name>/exports/diagrams", ("application/json",))
@managers
def export_diagrams(name: str) -> Response:
    """Export the estimates and their history."""
    return download(exports.export(site(), actor(), name, "diagrams"))


@section.operation("GET /projects/<name>/exports/graph", ("application/xml",))
@managers
def export_graph(name: str) -> Response:
    """Export the pool's graph as GraphML."""
    return download(exports.export(site(), actor(), name, "graph"))


@section.operation("GET /projects/<name>/exports/report", ("text/html",), query=OfClass)
@managers
def export_report(name: str, query: Document) -> Response:
    """Export the dashboard as one HTML file, which needs no server."""
    return download(report(name, **query))
