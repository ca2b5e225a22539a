"""Tells the items that a project already has from new ones, so that no file doubles them."""

from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np

from labeler.pools.labels.known_items import KnownItems
from labeler.pools.pool import Pool
from labeler.pools.repeats import content_codes, repeated_rows
from labeler.service.installation import Installation
from labeler.service.items.known import project_items
from labeler.service.items.stored import stored_pictures
from labeler.store.models import Picture, Project


def known_rows(
    site: Installation, project: Project, features: np.ndarray, pool: Pool
) -> np.ndarray:
    """Each item's row in the project, or -1 if it is new. `features` are the project's."""
    stored, given = project_items(site, project), KnownItems.of_pool(pool)
    content = None
    if project.has_pictures and pool.picture_source:
        ours = stored_pictures(site, project.id, project.item_count, Picture.thumbnail)
        theirs = (picture.thumbnail for picture in pool.pictures())
        content = content_codes(_with_names(stored, ours), _with_names(given, theirs))
    elif not pool.has_id_column and not any(column.visible for column in pool.columns):
        numbers = (row.astype(features.dtype).tobytes() for row in pool.features)
        content = content_codes((row.tobytes() for row in features), numbers)  # Too wide to show.
    return repeated_rows(stored, given, pool.has_id_column, content)


def _with_names(items: KnownItems, pictures: Iterable[bytes]) -> Iterable[bytes]:
    """A picture file is the same under another folder, but not under another name."""
    if items.id_column is None or items.columns[items.id_column].role != "image":
        return pictures
    names = (PurePosixPath(id_.replace("\\", "/")).stem.casefold() for id_ in items.ids)
    return (name.encode() + picture for name, picture in zip(names, pictures, strict=True))
