"""The audit trail."""

from apiflask import Schema

from labeler.service import audit_log
from labeler.web.api.conventions.fields import text, time, whole
from labeler.web.api.conventions.paging import Document, Paging, paged
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("trail", "Who changed what.")


class Event(Schema):
    id = whole()
    at = time()
    actor = text()
    project = text(attribute="project_name", null=True)
    action = text()
    detail = text()


class EventFilter(Paging):
    search = text("Part of a person, a project, an action or a detail.", optional=True)


@section.operation("GET /trail", [Event], query=EventFilter)
@managers
def list_events(query: Document) -> Document:
    """List every change, newest first."""
    return paged(audit_log.list_events(site(), actor(), **query))


@section.operation("GET /projects/<name>/trail", [Event], query=EventFilter)
@managers
def list_project_events(name: str, query: Document) -> Document:
    """List the changes to one project, newest first."""
    return paged(audit_log.list_events(site(), actor(), name, **query))
