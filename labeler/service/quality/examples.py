"""Reading the stored boundary, with the items that show it. Nothing is computed here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labeler.errors import ConflictError, NotFoundError
from labeler.loop.steps import Document
from labeler.service.access import MAX_ID, Person, viewable_project
from labeler.service.installation import Installation
from labeler.service.items.item_history import ids_at
from labeler.service.items.item_status import ItemStatus, item_statuses, project_and_inferred
from labeler.service.items.views import ItemView, previews
from labeler.service.project_view import view
from labeler.service.results.refresh import BOUNDARY
from labeler.store.models import Project, Result


@dataclass(frozen=True)
class Boundary:
    project: Project
    result: Result | None
    """None before the first one."""
    contacts: list[Document]
    islands: list[Document]
    """Those not yet ruled on, each with the `cost` of asking about it and whether it is `sent`."""

    @property
    def survey(self) -> Document:
        empty = {"labels": 0, "class_sizes": [], "contact_count": 0, "island_count": 0}
        return self.result.result if self.result else empty

    @property
    def island_count(self) -> int:
        settled = len(self.survey.get("islands", ())) - len(self.islands)
        return int(self.survey["island_count"]) - settled

    @property
    def behind(self) -> bool:
        return (self.result.revision if self.result else -1) < self.project.revision


def stored_boundary(site: Installation, actor: Person, name: str) -> Boundary:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        result = Result.find(session, project.question, BOUNDARY)
    if result is None:
        return Boundary(project, None, [], [])
    with view(site, project.id) as seen:
        tally = seen.ledger.tally
        # Ruling on an island must not give a test item the model's own label.
        found = [
            island | {"rows": [row for row in island["rows"] if row not in tally.held_out]}
            for island in result.result["islands"]
        ]
        islands = [
            island | {"cost": sum(map(tally.cost, rows)), "sent": tally.requested.keys() >= rows}
            for island in found
            if (rows := set(filter(tally.cost, island["rows"])))
        ]
    return Boundary(project, result, result.result["contacts"], islands)


def shown_rows(contacts: Iterable[Document], islands: Iterable[Document]) -> list[int]:
    """The rows of the closest pairs and of the islands."""
    pairs = (pair for each in contacts for piece in each["pieces"] for pair in piece["pairs"])
    groups = [*pairs, *(island["rows"] for island in islands)]
    return sorted({row for group in groups for row in group})


def items_at(
    site: Installation, actor: Person, name: str, rows: Sequence[int]
) -> dict[int, ItemStatus]:
    project, inferred = project_and_inferred(site, actor, name)
    if not all(0 <= row < min(project.pool.item_count, MAX_ID) for row in rows):
        raise NotFoundError(f"{project.name!r} has no such item.")
    found = item_statuses(site, project, inferred, rows, with_notes=False)
    return dict(zip(rows, found, strict=True))


def previews_at(
    site: Installation, actor: Person, name: str, rows: Sequence[int], most_cells: int
) -> dict[int, ItemView]:
    """The items without their labels, so that no fit is read."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        return previews(session, project, rows, most_cells)


def boundary_document(site: Installation, actor: Person, name: str) -> Document:
    """With classes by name and items by id."""
    boundary = stored_boundary(site, actor, name)
    if boundary.project.question.multilabel:
        raise ConflictError("Tags overlap, so no two have a boundary. Each has its own diagram.")
    classes, result, survey = boundary.project.question.classes, boundary.result, boundary.survey
    rows = shown_rows(boundary.contacts, boundary.islands)
    ids = dict(zip(rows, ids_at(site, actor, name, rows), strict=True))

    def piece(stored: Document) -> Document:
        return stored | {"pairs": [[ids[row] for row in pair] for pair in stored["pairs"]]}

    return {
        "revision": result and result.revision,
        "computed_at": result and result.computed_at,
        "labels": survey["labels"],
        "class_sizes": dict(zip(classes, survey["class_sizes"], strict=False)),
        "contact_count": survey["contact_count"],
        "contacts": [
            contact
            | {"classes": [classes[label] for label in contact["classes"]]}
            | {"pieces": [*map(piece, contact["pieces"])]}
            for contact in boundary.contacts
        ],
        "island_count": boundary.island_count,
        "islands": [
            island
            | {side: classes[island[side]] for side in ("label", "inside")}
            | {"ids": [ids[row] for row in island["rows"]]}
            for island in boundary.islands
        ],
    }
