"""Rows: whatever no other kind claims."""

from labeler.pools.features.featurizer import Choice
from labeler.pools.features.tables import TableFeatures
from labeler.pools.items import Items
from labeler.pools.kinds.base import Kind
from labeler.pools.options import ReadOptions
from labeler.progress import Progress


class Tables(Kind):
    name, noun, layout = "table", "row", "row"
    featurizers = {"table": TableFeatures()}

    def claims(self, items: Items) -> bool:
        return True

    def choose(self, items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
        return Choice(("table",))


KIND = Tables()
