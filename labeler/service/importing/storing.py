"""Staging an import's items, and keeping their ids unique."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.pools.tables.cells import release
from labeler.service.importing.commit import in_parts, stage_rows
from labeler.service.items import stored
from labeler.service.jobs.work import Work
from labeler.service.projects.lifecycle import delete_items
from labeler.store import item_blocks, item_keys
from labeler.store.item_blocks import ItemColumns
from labeler.store.items import ids_of
from labeler.store.models import ItemBlock, ItemKeys, Project
from labeler.text_arrays import TEXT
from labeler.wording import listing

_KEYS_AT_ONCE = 2**19


def stage_items(
    work: Work,
    first_row: int,
    parts: Iterable[ItemColumns],
    count: int,
    taken: Mapping[str, int] | None = None,
) -> None:
    """Store `count` items, in parts of any size. They count once the pool's `item_count` does.

    `taken` has the rows of removed items whose ids they take over, through `hand_over_ids`.
    """
    project_id, row = work.claim.project_id, first_row
    delete_items(work.site, project_id, first_row)  # An attempt that was killed may have left some.
    keys = np.empty(count, item_keys.KEY)

    def blocks(items: ItemColumns) -> list[dict[str, Any]]:
        nonlocal row
        release()
        rows = np.arange(row, row + len(items))
        keys[rows - first_row], row = item_keys.keys_of(items.ids, rows), row + len(items)
        return item_blocks.blocks_of(items, int(rows[0]))

    slices = chain.from_iterable(part.slices() for part in parts)
    stage_rows(work, "Storing items", ItemBlock, map(blocks, slices), count, _rows_in)
    assert row == first_row + count
    with work.site.database.read() as session:
        _refuse_repeated_ids(session, project_id, keys, (taken or {}).values())
    buckets = list(item_keys.buckets_of(keys))
    at_once = max(1, len(buckets) * _KEYS_AT_ONCE // max(count, 1))
    stage_rows(work, "Indexing items", ItemKeys, in_parts(iter(buckets), at_once), len(buckets))


def hand_over_ids(session: Session, project: Project, taken: Mapping[str, int]) -> None:
    """Rename the removed items whose ids new ones take over, in an import's last transaction."""
    renamed = {row: f"{id_}{stored.REPLACED}{row})" for id_, row in taken.items()}
    keys = item_keys.keys_of(pa.array(renamed.values(), TEXT), np.array([*renamed]))
    own = select(ItemBlock).filter_by(project_id=project.id).order_by(ItemBlock.row.desc())
    while renamed:
        block = session.scalars(own.where(ItemBlock.row <= next(iter(renamed))).limit(1)).one()
        ids = enumerate(item_blocks.unpack([block.ids]).to_pylist(), block.row)
        block.ids = item_blocks.pack(pa.array([renamed.pop(row, id_) for row, id_ in ids], TEXT))
    session.flush()
    _refuse_repeated_ids(session, project.id, keys)
    for bucket in item_keys.buckets_of(keys):
        if found := session.get(ItemKeys, (project.id, bucket["bucket"], bucket["row"])):
            found.packed += bucket["packed"]
        else:
            session.execute(insert(ItemKeys).values(project_id=project.id, **bucket))


def _rows_in(blocks: list[dict[str, Any]]) -> int:
    return sum(block["rows"] for block in blocks)


def _refuse_repeated_ids(
    session: Session, project_id: int, keys: np.ndarray, giving_up: Iterable[int] = ()
) -> None:
    """`keys` are not in the index yet, but their items are stored."""
    known = item_keys.find(session, project_id, item_keys.checksums_in(keys))
    every = np.sort(np.concatenate([keys, known]))
    shared = np.flatnonzero(np.diff(item_keys.checksums_in(every)) == 0)
    rows = np.setdiff1d(item_keys.rows_in(every[np.append(shared, shared + 1)]), [*giving_up])
    ids = Counter(ids_of(session, project_id, rows.tolist()).values())
    if repeated := [id_ for id_, count in ids.items() if count > 1]:
        raise InputError(f"Several items would have the id {listing(repeated, 5)}.")
