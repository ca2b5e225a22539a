"""Items as people see them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.errors import InputError, NotFoundError
from labeler.pools.kinds.base import LONG_TEXT, SCREEN, Details, Kind, Part
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.pool import HIDDEN_ROLES
from labeler.service.access import VIEWING, Person, find_project, role_in
from labeler.service.installation import Installation
from labeler.service.items import handles
from labeler.service.items.own_parts import own_spans
from labeler.service.text import storable
from labeler.store.items import StoredItem, items_at, rows_with_ids
from labeler.store.models import Assignment, MediaPart, Project
from labeler.text_arrays import TEXT
from labeler.wording import listing

_ROW = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class Cell:
    column: str
    role: str
    value: str
    own: Sequence[Sequence[int]] = ()
    """Where a long text holds boilerplate, the spans of all else."""

    @property
    def without_boilerplate(self) -> str:
        parts = [self.value[start:end] for start, end in self.own]
        return "… " * (self.own[0][0] > 0) + " … ".join(parts) if parts else self.value

    def around_own(self, room: int) -> str:
        """Without the boilerplate that does not fit in `room` characters, the farthest first."""
        if len(self.value) <= room or not self.own:
            return self.value
        first, last = self.own[0][0], self.own[-1][1]
        if last - first > room:
            return self.without_boilerplate
        start = max(0, min((first + last - room) // 2, len(self.value) - room))
        return self.value[start : start + room]


@dataclass(frozen=True)
class ItemView:
    row: int
    """For the service and for managers. It never reaches an annotator."""
    id: str
    cells: list[Cell]
    kind: Kind
    details: Details
    media_key: str
    """What `media_part` takes."""
    cells_left_out: int = 0

    @property
    def part_names(self) -> Sequence[str]:
        return self.kind.part_names(self.details)

    @property
    def has_picture(self) -> bool:
        return SCREEN in self.part_names

    @property
    def texts(self) -> list[str]:
        """Its text cells, as plain words."""
        return [self.kind.readable(cell.value) for cell in self.cells if cell.role == "text"]

    @property
    def excerpts(self) -> list[str]:
        """Its `texts` for a list, where only what tells items apart has room."""
        texts = (cell for cell in self.cells if cell.role == "text")
        return [self.kind.readable(cell.without_boilerplate) for cell in texts]


def pool_kind(project: Project) -> Kind:
    return kind_named(project.pool.kind)


def _view(
    session: Session, project: Project, item: StoredItem, cells: list[Cell], left_out: int = 0
) -> ItemView:
    kind = pool_kind(project)
    for at, cell in enumerate(cells if kind.has_prose else ()):
        if cell.role == "text" and len(cell.value) >= LONG_TEXT:
            cells[at] = replace(cell, own=own_spans(session, project, cell.value))
    return ItemView(item.row, item.id, cells, kind, item.details, str(item.row), left_out)


def view_item(
    session: Session, project: Project, item: StoredItem, *, every_column: bool = False
) -> ItemView:
    """Annotators never get an ignored column or the label column."""
    cells = [
        Cell(column["name"], column["role"], value)
        for column, value in zip(project.pool.columns, item.cells, strict=True)
        if every_column or column["role"] not in HIDDEN_ROLES
    ]
    return _view(session, project, item, cells)


def previews(
    session: Session, project: Project, rows: Iterable[int], most_cells: int
) -> dict[int, ItemView]:
    """For a list of items, which may have thousands of columns: only the first, and texts first."""
    columns = project.pool.columns
    unshown = {*HIDDEN_ROLES, "id", "image"}
    shown = [at for at, column in enumerate(columns) if column["role"] not in unshown]
    kept = sorted(shown, key=lambda at: columns[at]["role"] != "text")[:most_cells]
    views, left_out = {}, len(shown) - len(kept)
    for item in items_at(session, project.id, rows):
        cells = [Cell(columns[at]["name"], columns[at]["role"], item.cells[at]) for at in kept]
        views[item.row] = _view(session, project, item, cells, left_out)
    return views


def as_seen_by(
    session: Session, actor: Person, project: Project, items: Iterable[ItemView]
) -> list[ItemView]:
    """With a handle in place of whatever names each item, unless the actor may see ids."""
    return as_seen_in_role(session, role_in(session, actor, project), project, items)


def as_seen_in_role(
    session: Session, role: str | None, project: Project, items: Iterable[ItemView]
) -> list[ItemView]:
    if project.show_ids or role in VIEWING:
        return list(items)
    hidden, seen = handles.naming_columns(session, project), []
    for item in items:
        handle = handles.handle_of(project, item.row)
        cells = [cell for cell in item.cells if cell.column not in hidden]
        seen.append(replace(item, id=handle, cells=cells, media_key=handle))
    return seen


def item_at(session: Session, project: Project, row: int) -> ItemView:
    return view_item(session, project, items_at(session, project.id, [row])[0])


def find_rows(session: Session, project: Project, ids: Collection[str]) -> dict[str, int]:
    """The row of each of these ids that the project has."""
    wanted = list(filter(storable, ids))
    rows = rows_with_ids(session, project, pa.array(wanted, TEXT)).tolist()
    return {id_: row for id_, row in zip(wanted, rows, strict=True) if row >= 0}


def rows_of(session: Session, project: Project, ids: Collection[str]) -> dict[str, int]:
    rows = find_rows(session, project, ids)
    if unknown := [id_ for id_ in ids if id_ not in rows]:
        raise InputError(f"{project.name!r} has no item with the id {listing(unknown, 5)}.")
    return rows


def media_part(site: Installation, actor: Person, name: str, key: str, part: str) -> Part:
    """An annotator gets only the parts of items that they were asked about."""
    with site.database.read() as session:
        project = find_project(session, actor, name)
        row, sees_all = handles.row_of(project, key), role_in(session, actor, project) in VIEWING
        if (sees_all or project.show_ids) and _ROW.fullmatch(key):
            row = int(key)
        if row is not None and storable(part):
            asked = select(Assignment.id).filter_by(
                project_id=project.id, user_id=actor.id, row=row
            )
            may_see = sees_all or session.scalar(asked.limit(1))
            if may_see and (found := session.get(MediaPart, (project.id, row, part))):
                return Part(found.mime, found.content)
    raise NotFoundError("There is no such picture or file.")
