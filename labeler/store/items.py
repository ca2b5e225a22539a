"""Reading stored items by row or by id. What takes no `Project` also reads staged rows."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.store import item_blocks, item_keys, prepared
from labeler.store.item_blocks import Blocks, ItemColumns, Stored, unpack_some
from labeler.store.models import ItemBlock, Project
from labeler.text_arrays import TEXT, Texts

_BLOCKS_AT_ONCE = 512
_SIZES = select(ItemBlock.row, ItemBlock.rows, ItemBlock.size).where(
    ItemBlock.project_id == bindparam("project")
)
_IDS = _SIZES.add_columns(ItemBlock.ids)
_WHOLE = _IDS.add_columns(ItemBlock.details, ItemBlock.cells)
_SIZE_AT, _IDS_AT, _WHOLE_AT = (
    one.where(ItemBlock.row <= bindparam("row")).order_by(ItemBlock.row.desc()).limit(1)
    for one in (_SIZES, _IDS, _WHOLE)
)
_SIZES_FROM, _IDS_FROM, _WHOLE_FROM = (
    one.where(ItemBlock.row.between(bindparam("row"), bindparam("last")))
    .order_by(ItemBlock.row)
    .limit(_BLOCKS_AT_ONCE)
    for one in (_SIZES, _IDS, _WHOLE)
)

Rows = Sequence[int] | np.ndarray


class StoredItem(NamedTuple):
    row: int
    id: str
    cells: list[str]
    details: dict[str, Any]


def items_at(session: Session, project_id: int, rows: Iterable[int]) -> list[StoredItem]:
    """A page's worth, in the order given."""
    rows, found = list(map(int, rows)), dict[int, StoredItem]()
    ordered = sorted(set(rows))
    while len(found) < len(ordered):
        block = _block_at(session, project_id, ordered[len(found)], _WHOLE_AT)
        own = ordered[len(found) : bisect_left(ordered, block.row + block.rows)]
        places = [row - block.row for row in own]
        each = (
            unpack_some(one, places, block.rows) for one in (block.ids, block.details, block.cells)
        )
        for row, (id_,), (details,), cells in zip(own, *each, strict=True):
            found[row] = StoredItem(row, id_, cells, json.loads(details) if details else {})
    return [found[row] for row in rows]


def ids_of(session: Session, project_id: int, rows: Iterable[int]) -> dict[int, str]:
    rows = list(rows)
    return dict(zip(rows, columns_at(session, project_id, rows, ()).ids.to_pylist(), strict=True))


def columns_at(
    session: Session, project_id: int, rows: Rows, places: Sequence[int] | None = None
) -> ItemColumns:
    """The ids and cells of any rows, in the order given: of the columns at `places`, or of all.

    Each block that holds one is unpacked, so a scattered hundredth costs as much as all.
    """
    distinct, order = np.unique(rows, return_inverse=True)
    wanted = _IDS_AT if is_only_ids(places) else _WHOLE_AT
    found = _blocks_at(session, project_id, distinct, wanted)
    whole = _joined((blocks.columns(at, places) for blocks, at in found), len(places or ()))
    return ItemColumns(whole.ids.take(order), [cells.take(order) for cells in whole.cells])


def id_array(session: Session, project: Project) -> pa.ChunkedArray:
    found, row, count = [], 0, project.pool.item_count
    while row < count:
        found.append(blocks_from(session, project.id, range(row, count), only_ids=True).ids)
        row += len(found[-1])
    return pa.chunked_array(found, TEXT).slice(0, count)


def rows_with_ids(session: Session, project: Project, ids: Texts) -> np.ndarray:
    """The row of each, or -1 where the project has no such id."""
    rows = np.sort(item_keys.rows_in(item_keys.find(session, project.id, item_keys.checksums(ids))))
    rows = rows[rows < project.pool.item_count]
    places = pc.index_in(ids.cast(TEXT), columns_at(session, project.id, rows, ()).ids)
    return np.append(rows, -1)[places.fill_null(-1).to_numpy()]


def is_only_ids(places: Sequence[int] | None) -> bool:
    return places is not None and not len(places)


def _joined(batches: Iterable[ItemColumns], width: int = 0) -> ItemColumns:
    """`width` is the number of columns if there is no batch."""
    columns = [*zip(*([one.ids, *one.cells] for one in batches), strict=True)] or [()] * (width + 1)
    ids, *cells = (pa.chunked_array(own, TEXT) for own in columns)
    return ItemColumns(ids, cells)


def _block_at(session: Session, project_id: int, row: int, wanted: Any) -> Stored:
    found = prepared.rows(session.connection(), wanted, {"project": project_id, "row": row})
    if not found or row >= found[0].row + found[0].rows:
        raise NotFoundError("There is no such item. Its project may have been deleted.")
    return found[0]


def _blocks_at(
    session: Session, project_id: int, rows: np.ndarray, wanted: Any
) -> Iterator[tuple[Blocks, np.ndarray]]:
    """Batches of the blocks that hold these sorted rows, and the rows' places in each."""
    start = stop = 0
    while stop < len(rows):
        stored, size = [], 0
        while stop < len(rows) and size < item_blocks.BYTES_AT_ONCE:
            stored.append(block := _block_at(session, project_id, int(rows[stop]), wanted))
            stop, size = int(rows.searchsorted(block.row + block.rows)), size + block.size
        blocks = Blocks(stored)
        yield blocks, blocks.rows.searchsorted(rows[start:stop])
        start = stop


def blocks_from(session: Session, project_id: int, rows: range, only_ids: bool) -> Blocks:
    """One batch, from the block that holds the first of these rows."""
    first = _block_at(session, project_id, rows.start, _SIZE_AT).row
    given = {"project": project_id, "row": first, "last": rows.stop - 1}
    sizes = prepared.rows(session.connection(), _SIZES_FROM, given)
    fitting = np.cumsum([one.size for one in sizes]).searchsorted(item_blocks.BYTES_AT_ONCE)
    given["last"] = sizes[max(int(fitting) - 1, 0)].row
    wanted = _IDS_FROM if only_ids else _WHOLE_FROM
    return Blocks(prepared.rows(session.connection(), wanted, given))
