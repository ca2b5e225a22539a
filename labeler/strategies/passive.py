"""The baseline: every query is drawn uniformly at random."""

from collections.abc import Iterator, Mapping, Set
from itertools import compress

import numpy as np

from labeler.by_row import places_in
from labeler.evidence import Evidence
from labeler.graph.geometry import Geometry
from labeler.seeds import shuffle
from labeler.strategies.strategy import RANDOM, Query, Strategy


class RandomOrder:
    """The unlabeled items in an order fixed by the seed: the first is a uniform draw."""

    def __init__(self, size: int, seed: int, stream: int = 0) -> None:
        self._order, self._place = shuffle(size, seed, stream)
        self._labeled = bytearray(size)

    def update(self, changes: Mapping[int, int | None]) -> None:
        for item, label in changes.items():
            self._labeled[self._place[item]] = label is not None

    def __iter__(self) -> Iterator[int]:
        place = -1
        while (place := self._labeled.find(0, place + 1)) >= 0:
            yield int(self._order[place])

    def draw(self, open: Set[int], excluded: Set[int], reason: str) -> Query | None:
        """A random query for an item that is neither open nor excluded."""
        for item in self:
            if item not in open and item not in excluded:
                return Query(item, RANDOM, reason, uniform_draw=True)
        return None


class RandomOrderAmong(RandomOrder):
    """The same for just these ascending rows of a pool."""

    def __init__(self, rows: np.ndarray, seed: int, stream: int) -> None:
        super().__init__(len(rows), seed, stream)
        self._rows = rows

    def update(self, changes: Mapping[int, int | None]) -> None:
        places, is_held = places_in(self._rows, list(changes))
        super().update(dict(compress(zip(places.tolist(), changes.values(), strict=True), is_held)))

    def __iter__(self) -> Iterator[int]:
        return (int(self._rows[place]) for place in super().__iter__())


class Passive(Strategy):
    """Uniform sampling without replacement. It draws in the order of S²'s random phase."""

    def __init__(self, geometry: Geometry, seed: int = 0) -> None:
        super().__init__(geometry.size)
        self._unlabeled = RandomOrder(self.size, seed)

    def update(self, changes: Mapping[int, int | None]) -> None:
        self._unlabeled.update(changes)

    def propose(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        return self._unlabeled.draw(open, excluded, "Drawn at random.")
