"""Finding typed words in a pool's ids and cells."""

import numpy as np

from labeler.service.installation import Installation
from labeler.service.items import handles
from labeler.service.items.stored import block_batches
from labeler.service.items.views import pool_kind
from labeler.service.search import pattern
from labeler.store.models import Project


def holding(site: Installation, project: Project, search: str) -> np.ndarray:
    """For each row, whether its id or any cell holds the words, or they are its handle."""
    in_id, in_cell = pattern(search), "|".join(map(pattern, pool_kind(project).searched_as(search)))
    found = np.zeros(project.pool.item_count, bool)
    for blocks in block_batches(site, project.id, range(len(found))):
        for rows in (blocks.rows_with_id(in_id), blocks.rows_with_cell(in_cell)):
            found[rows[rows < len(found)]] = True
    if (row := handles.row_of(project, search.lower())) is not None:
        found[row] = True
    return found
