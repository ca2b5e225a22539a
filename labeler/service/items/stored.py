"""A pool's items and media as stored, read a part at a time.

What goes by a project's id and rows also reads rows that an import has only staged.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
from sqlalchemy import select

from labeler.pools.ids import Ids
from labeler.pools.kinds.base import NO_PART, Part
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.pool import Column
from labeler.pools.tables.cells import Spill
from labeler.service.installation import Installation
from labeler.store.item_blocks import Blocks, ItemColumns
from labeler.store.items import blocks_from, id_array, is_only_ids
from labeler.store.models import MediaPart, Project

PARTS_AT_ONCE = 50
REPLACED = " (replaced, row "
"""In the id of a removed item, after the one that it gave up to a new version of itself."""


def column_batches(
    site: Installation, project_id: int, rows: range, places: Sequence[int] | None = None
) -> Iterator[ItemColumns]:
    """The ids and cells of these rows, in order, a few megabytes at a time."""
    for blocks in block_batches(site, project_id, rows, is_only_ids(places)):
        at = np.flatnonzero((blocks.rows >= rows.start) & (blocks.rows < rows.stop))
        yield blocks.columns(at, places)


def block_batches(
    site: Installation, project_id: int, rows: range, only_ids: bool = False
) -> Iterator[Blocks]:
    """Those that hold these rows. Each batch has its own short transaction."""
    row = rows.start
    while row < rows.stop:
        with site.database.read() as session:
            blocks = blocks_from(session, project_id, range(row, rows.stop), only_ids)
        yield blocks
        row = int(blocks.rows[-1]) + 1


def stored_parts(
    site: Installation, project_id: int, rows: Iterable[int], name: str
) -> Iterator[Part]:
    """Each one's part of this name. It is empty where the item has none."""
    own = select(MediaPart.row, MediaPart.mime, MediaPart.content)
    own = own.filter_by(project_id=project_id, name=name)
    remaining = map(int, rows)
    while wanted := list(islice(remaining, PARTS_AT_ONCE)):
        with site.database.read() as session:
            page = session.execute(own.where(MediaPart.row.in_(wanted)))
            found = {row: Part(mime, content) for row, mime, content in page}
        yield from (found.get(row, NO_PART) for row in wanted)


def row_mask(project: Project, rows: Iterable[int] | np.ndarray) -> np.ndarray:
    """Rows of an import that ended after `project` was read are left out."""
    own = rows if isinstance(rows, np.ndarray) else np.fromiter(rows, np.int64)
    mask = np.zeros(project.pool.item_count, bool)
    mask[own[own < len(mask)]] = True
    return mask


def project_items(site: Installation, project: Project) -> KnownItems:
    """For matching a file against them."""
    with site.database.read() as session:
        ids = Ids(id_array(session, project))

    def cells() -> list[pa.ChunkedArray]:
        spill = Spill()
        for batch in column_batches(site, project.id, range(len(ids))):
            spill.add([own.cast(pa.string()) for own in batch.cells])
        return spill.columns()

    return KnownItems(ids, [Column(**column) for column in project.pool.columns], cells)
