"""One model's guesses about a pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from labeler.errors import NotFoundError
from labeler.evidence import NO_LABEL, Labels
from labeler.label_space import ONE_CLASS, LabelSpace, stored_labels
from labeler.wording import listing, quoted

MOST_SOURCES = 10


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    labels: Labels
    """For every row; NO_LABEL where it has no guess."""
    confidence: NDArray[np.float32]
    """On any scale, since only the order counts. NaN where it gives none."""
    shown: Sequence[int] = ()
    """The rows that its prompt may have been mended on, and that it is not scored on."""
    space: LabelSpace = ONE_CLASS

    @cached_property
    def digest(self) -> str:
        parts = *stored_labels("labels", self.labels).values(), self.confidence
        return blake2b(b"".join(part.tobytes() for part in parts), digest_size=12).hexdigest()

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.labels != NO_LABEL)

    @cached_property
    def sureness(self) -> NDArray[np.float32]:
        """Each confidence's rank, from -1 to 1; 0 where there is none."""
        return _ranks(self.confidence)

    @cached_property
    def sureness_in_class(self) -> NDArray[np.float32]:
        """The same among the guesses of one class."""
        ranks = np.zeros(len(self.labels), np.float32)
        for label in np.unique(self.labels[self.rows]):
            own = self.labels == label
            ranks[own] = _ranks(self.confidence[own])
        return ranks

    def at_guess(self, values: np.ndarray, rows: np.ndarray, class_count: int) -> np.ndarray:
        """(rows, classes): each row's value in the column of its guess, and 0 in the others."""
        return values[rows, None] * (self.labels[rows, None] == np.arange(class_count))

    def take(self, rows: np.ndarray) -> "Source":
        """For just these rows, numbered from 0."""
        return replace(self, labels=self.labels[rows], confidence=self.confidence[rows])

    def extended(self, size: int) -> "Source":
        """For a pool that has grown."""
        more = 0, size - len(self.labels)
        labels = np.append(self.labels, self.space.full(more[1]))
        confidence = np.pad(self.confidence, more, constant_values=np.nan)
        return replace(self, labels=labels, confidence=confidence)


def source_named(sources: Sequence[Source], name: str) -> Source:
    for source in sources:
        if source.name == name:
            return source
    held = listing([one.name for one in sources]) if sources else "none"
    raise NotFoundError(f"No guesses came from {quoted(name)}. The sources: {held}.")


def _ranks(confidence: np.ndarray) -> NDArray[np.float32]:
    stated = ~np.isnan(confidence)
    _, places, counts = np.unique(confidence[stated], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(stated), np.float32)
    ranks[stated] = (2 * np.cumsum(counts) - counts)[places] / len(places) - 1
    return ranks
