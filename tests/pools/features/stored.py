from labeler.pools.features.measuring import Measurer
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.read import stored_as_items
from labeler.progress import silent
from tests.pools.files import parts


def measured_again(pool, options):
    """From what a project would store of it."""

    def stored_parts(rows, name):
        every = parts(pool, name)
        return [every[row] for row in rows]

    items = stored_as_items(pool.kind, KnownItems.of_pool(pool), pool.columns, stored_parts)
    return Measurer(items, pool.ids, options, silent).fit()
