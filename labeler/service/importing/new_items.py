"""Tells the items that a project already has from new ones, so that no file doubles them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat

import numpy as np

from labeler.errors import InputError
from labeler.pools.pool import Column, Pool
from labeler.service.installation import Installation
from labeler.service.items.stored import stored_items, stored_pictures
from labeler.service.items.views import find_rows
from labeler.store.models import Picture, Project
from labeler.wording import listing


def new_items(site: Installation, project: Project, features: np.ndarray, pool: Pool) -> list[bool]:
    """For each item of `pool`, whether it is new. `features` are the project's."""
    stored_extras: Iterable[bytes] = repeat(b"")
    given_extras: Iterable[bytes] = repeat(b"")
    if project.has_pictures and pool.picture_source:
        stored_extras = stored_pictures(site, project.id, project.item_count, Picture.thumbnail)
        given_extras = (picture.thumbnail for picture in pool.pictures())
    elif not pool.has_id_column and not any(column.visible for column in pool.columns):
        stored_extras = (row.tobytes() for row in features)  # An array too wide to show.
        given_extras = (row.astype(features.dtype).tobytes() for row in pool.features)
    items = stored_items(site, project.id, project.item_count)
    stored = _fingerprints(pool.columns, (json.loads(cells) for _, cells in items), stored_extras)
    given = _fingerprints(pool.columns, pool.rows(), given_extras)
    if not pool.has_id_column:
        return _surplus(given, Counter(stored))

    with site.database.read() as session:
        known = find_rows(session, project, pool.ids)
    if known:
        present = list(stored)
        pairs = zip(pool.ids, given, strict=True)
        if differing := [id_ for id_, own in pairs if id_ in known and present[known[id_]] != own]:
            raise InputError(
                f"The project has other items with the id {listing(differing, 5)}. "
                "A new item needs a new id, and a new picture a new file name."
            )
    return [id_ not in known for id_ in pool.ids]


def _surplus(given: Iterable[bytes], present: Counter[bytes]) -> list[bool]:
    """Without ids, a row is new if the file holds it more often than the project does."""
    new = []
    for fingerprint in given:
        present[fingerprint] -= 1
        new.append(present[fingerprint] < 0)
    return new


def _fingerprints(
    columns: list[Column], rows: Iterable[list[str]], extras: Iterable[bytes]
) -> Iterator[bytes]:
    for cells, extra in zip(rows, extras, strict=False):
        pairs = zip(columns, cells, strict=True)
        shown = [_plain(column, cell) for column, cell in pairs if column.visible]
        yield hashlib.sha256(repr(shown).encode() + extra).digest()


def _plain(column: Column, cell: str) -> str | float:
    """A spreadsheet saves `1.50` again as `1.5`."""
    if column.role == "number":
        with suppress(ValueError):
            return float(cell)
    return cell.strip()
