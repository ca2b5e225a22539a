"""Saved versions."""

from apiflask import Schema
from werkzeug import Response

from labeler.service.projects.exports import PICTURES
from labeler.service.projects.predictions import MIME
from labeler.service.versions import reading, saving
from labeler.store import models
from labeler.web.api.conventions.fields import many, mapping, text, time, whole
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.api.results.exports import TABLE_TYPES
from labeler.web.context import actor, site
from labeler.web.dashboard.report import report_of_version
from labeler.web.downloads import download
from labeler.web.guards.rules import managers, viewers

section = Section("versions", "Named moments of a project, whose exports never change.")

_TYPES = (
    *TABLE_TYPES,
    *PICTURES.values(),
    "application/json",
    "application/xml",
    "text/html",
    MIME,
)


class NewVersion(Schema):
    name = text()
    note = text(load_default="")


class Version(Schema):
    name = text()
    note = text()
    saved_at = time()
    saved_by = text()
    answers = whole("How many had been given.")
    labeled = whole("Items with a settled label.")
    verdict = text(null=True)
    guarantee = mapping(null=True)
    settings = mapping()
    provenance = mapping(about="The features, graph, complex, strategy, seed and software.")
    methods = text("A paragraph for a paper.", attribute="paragraph")
    references = many(text())
    exports = mapping(many(text()), "The formats of each.")


class ListedVersion(Version):
    pass


class VersionExport(Schema):
    content = text("One of the version's `exports`.", load_default="labels")
    format = text("Where that has several.", load_default="csv")


def _described(version: models.Version) -> Document:
    offered = {content: list(formats) for content, formats in reading.formats_in(version).items()}
    return vars(version) | version.about | {"exports": offered}


@section.operation("GET /projects/<name>/versions", [ListedVersion])
@viewers
def list_versions(name: str, query: Document) -> Document:
    """List the saved versions, newest first."""
    return page_from(reading.list_versions(site(), actor(), name), query, _described)


@section.operation("POST /projects/<name>/versions", Version, status=201, body=NewVersion)
@managers
def save_version(name: str, body: Document) -> Document:
    """Save a version, once the estimates reflect every answer so far."""
    saved = saving.save_version(
        site(), actor(), name, body["name"], report_of_version, body["note"]
    )
    return _described(saved)


@section.operation("GET /projects/<name>/versions/<version>", Version)
@viewers
def get_version(name: str, version: str) -> Document:
    """Get a version's settings, guarantee and methods."""
    return _described(reading.get_version(site(), actor(), name, version))


@section.operation("GET /projects/<name>/versions/<version>/export", _TYPES, query=VersionExport)
@viewers
def export_version(name: str, version: str, query: Document) -> Response:
    """Get one of a version's exports, or its report."""
    return download(reading.export_version(site(), actor(), name, version, **query))
