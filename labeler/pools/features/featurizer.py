"""What every kind of features provides, and what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from labeler.pools.features.encoders.models import Model
from labeler.pools.items import Items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Transform
from labeler.progress import Progress


class Choice(NamedTuple):
    """How a pool is to be measured."""

    featurizers: tuple[str, ...]
    """In the order of their features. One for texts comes last."""
    model: Model | None = None
    note: str | None = None
    """What is lost, where a better model is missing."""
    is_balanced: bool = True
    """Whether each featurizer is weighed to count as much as the last."""


@dataclass
class Source:
    """Items to be measured. Notes for the manager go to `items.table.notes`."""

    items: Items
    ids: Sequence[str]
    """Only a file of embeddings is joined by them, so a part of a pool has none."""
    options: ReadOptions
    progress: Progress
    model: Model | None = None
    """The pretrained model that was chosen, while fitting."""
    fitted: Transform = field(default_factory=dict)
    """While fitting, what every featurizer goes by: the kind, and what the pool's texts share."""


class Featurizer(Protocol):
    """Turns items into a block of features. A kind lists its own in `featurizers`."""

    version: int
    """Raised whenever the same items would get other features. Older ones are still applied."""

    def seconds(self, items: Items) -> float:
        """Roughly what an item takes on one core. 0 if reading it takes as long."""

    def fit(self, source: Source) -> Transform:
        """Plain arrays, under names that no featurizer beside it uses."""

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        """One row for each item, whichever other items come with it."""

    def describe(self, transform: Transform) -> str:
        """A short phrase for the manager."""


def rounded(values: np.ndarray, transform: Transform) -> np.ndarray:
    """To what is stored, so that the pool and the shipped model see the very same."""
    if "half_precision" not in transform:  # Releases 1 and 2 stored every digit.
        return values
    return values.astype(np.float16).astype(np.float32)
