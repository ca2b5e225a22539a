"""The boundary in examples."""

from apiflask import Schema

from labeler.service.quality import examples
from labeler.web.api.conventions.fields import flag, many, mapping, number, text, time, whole
from labeler.web.api.conventions.paging import Document
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import viewers

section = Section("boundary", "Which classes touch, the closest pairs across, and islands.")


class Piece(Schema):
    edges = whole()
    items = whole("How many items those edges join.")
    pairs = many(many(text()), "The ids of the closest pairs across, in the order of the classes.")


class Contact(Schema):
    classes = many(text())
    edges = whole("Edges of the graph between the two classes, inferred labels included.")
    overlap = number("From 0 to 1: how far the classes lie among each other, or may.")
    overlapping = flag("False where the boundary is clean.")
    piece_count = whole()
    pieces = many(Piece, "The largest, largest first.")


class Island(Schema):
    label = text()
    inside = text("The class around it.")
    ids = many(text())
    cost = whole("The answers that it takes to ask about its items.")
    sent = flag("Whether its items wait to be asked.")


class Boundary(Schema):
    revision = whole("The project's revision that it reflects.", null=True)
    computed_at = time("Null before the first result.", null=True)
    labels = whole("How many labeled items it reflects.")
    class_sizes = mapping(whole(), "Items by class, inferred labels included.")
    contact_count = whole("How many pairs of classes touch.")
    contacts = many(Contact, "The hundred largest, largest first.")
    island_count = whole()
    islands = many(Island, "Up to twenty that are not ruled on.")


@section.operation("GET /projects/<name>/boundary", Boundary)
@viewers
def get_boundary(name: str) -> Document:
    """Get the classes that touch, the closest pairs across each piece, and the islands.

    Nothing is computed in the request.
    """
    return examples.boundary_document(site(), actor(), name)
