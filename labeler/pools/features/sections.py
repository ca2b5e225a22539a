"""The parts of an item's text that are measured apart, such as a request and the reply to it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labeler.pools.features.encoders.models import unit
from labeler.pools.items import Items
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.pool import Transform

Row = tuple[str, ...]
"""An item's texts in one section."""

_LEAST_WEIGHT = 0.3
"""Of a turn that every item holds."""


class Section(NamedTuple):
    rows: list[Row]
    weights: list[float] | None = None
    """Of each row, if they are a conversation's turns. Those are split however short they are."""
    is_reply: bool = False
    """Whether it answers the section before it."""

    @property
    def holds_turns(self) -> bool:
        return self.weights is not None

    def weight_of(self, at: int, rarity: float) -> float:
        """A turn weighs the less, the more items hold it."""
        return 1 if self.weights is None else self.weights[at] * max(rarity, _LEAST_WEIGHT)


def sections_of(items: Items, transform: Transform) -> list[Section]:
    """As the pool's kind cuts them. Up to release 2, a transform did not name it."""
    return kind_named(str(transform.get("kind", "text"))).sections(items, transform)


def text_columns(items: Items, columns: Sequence[int]) -> list[Section]:
    """One section for them all, if there are any."""
    cells = [items.table.cells(at) for at in columns]
    return [Section(list(zip(*cells, strict=True)))] if cells else []


def mean_length(items: Items, most: int | None = None) -> float:
    """Of an item's texts together, in characters. Each counts up to `most`."""
    samples = (items.table.sample(at) for at in items.having("text"))
    return sum(float(np.mean([len(cell[:most]) for cell in cells])) for cells in samples)


def combined(
    sections: list[Section], vectors: list[np.ndarray], weights: list[np.ndarray]
) -> np.ndarray:
    """One vector an item, from each section's. It starts with how close each reply keeps."""
    if len(sections) == 1:
        return vectors[0]
    total = sum(own * weight[:, None] for own, weight in zip(vectors, weights, strict=True))
    closeness = [
        (vectors[at - 1] * vectors[at]).sum(axis=1) * (weights[at - 1] * weights[at] > 0)
        for at, section in enumerate(sections)
        if section.is_reply
    ]
    return unit(np.column_stack([*closeness, unit(np.asarray(total))]))
