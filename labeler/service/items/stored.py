"""A pool's items and media as stored, read a part at a time."""

import json
from collections.abc import Iterator

from sqlalchemy import select

from labeler.pools.kinds.base import NO_PART, Part
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.pool import Column
from labeler.service.installation import Installation
from labeler.service.items.views import all_ids
from labeler.store.models import Item, MediaPart, Project

ROWS_AT_ONCE = 5_000
PARTS_AT_ONCE = 50
REPLACED = " (replaced, row "
"""In the id of a removed item, after the one that it gave up to a new version of itself."""

cells_to_text = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def stored_items(
    site: Installation, project_id: int, count: int, first: int = 0
) -> Iterator[tuple[str, str]]:
    """Each item's id, and its cells as stored, from the row `first` on."""
    own = select(Item.id, Item.cells).where(Item.project_id == project_id).order_by(Item.row)
    for start in range(first, count, ROWS_AT_ONCE):
        page = own.where(Item.row >= start, Item.row < min(start + ROWS_AT_ONCE, count))
        with site.database.read() as session:
            rows = session.connection().execute(page).all()
        yield from ((id_, cells) for id_, cells in rows)


def stored_parts(site: Installation, project_id: int, count: int, name: str) -> Iterator[Part]:
    """Each item's part of this name. It is empty where the item has none."""
    own = select(MediaPart.row, MediaPart.mime, MediaPart.content)
    own = own.filter_by(project_id=project_id, name=name)
    for start in range(0, count, PARTS_AT_ONCE):
        rows = range(start, min(start + PARTS_AT_ONCE, count))
        with site.database.read() as session:
            page = session.execute(own.where(MediaPart.row.between(start, rows[-1])))
            found = {row: Part(mime, content) for row, mime, content in page}
        yield from (found.get(row, NO_PART) for row in rows)


def project_items(site: Installation, project: Project) -> KnownItems:
    """For matching a file against them."""
    with site.database.read() as session:
        ids = all_ids(session, project)
    rows = (
        json.loads(cells) for _, cells in stored_items(site, project.id, project.pool.item_count)
    )
    return KnownItems.of_rows(ids, [Column(**column) for column in project.pool.columns], rows)
