"""The baseline: every query is drawn uniformly at random."""

from collections.abc import Iterator, Mapping, Set
from numbers import Integral

import numpy as np

from labeler.errors import InputError
from labeler.sampling.evidence import Evidence
from labeler.sampling.geometry import Geometry
from labeler.sampling.strategy import RANDOM, Query, Strategy


def check_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"A seed must be a whole number, 0 or more, not {seed!r}.")


def shuffle(size: int, seed: int, stream: int) -> tuple[np.ndarray, np.ndarray]:
    """A seeded order of 0..size-1, and each item's place in it. Streams are independent."""
    check_seed(seed)
    order = np.random.default_rng([seed, stream]).permutation(size).astype(np.int32)
    place = np.empty_like(order)
    place[order] = np.arange(size, dtype=np.int32)
    return order, place


class RandomOrder:
    """The unlabeled items in an order fixed by the seed: the first is a uniform draw."""

    def __init__(self, size: int, seed: int) -> None:
        self._order, self._place = shuffle(size, seed, stream=0)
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
                return Query(item, RANDOM, reason, audit=True)
        return None


class Passive(Strategy):
    """Uniform sampling without replacement. It draws in the order of S²'s random phase."""

    def __init__(self, geometry: Geometry, seed: int = 0) -> None:
        super().__init__(geometry.size)
        self._unlabeled = RandomOrder(self.size, seed)

    def update(self, changes: Mapping[int, int | None]) -> None:
        self._unlabeled.update(changes)

    def propose(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        return self._unlabeled.draw(open, excluded, "Drawn at random.")
