"""The diagrams of one pool under many labelings."""

import hashlib
from collections.abc import Sequence

import numpy as np

from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.topology.diagram import Diagram
from labeler.topology.persistence import boundary_diagram
from labeler.topology.settings import TopologySettings


def described_classes(class_count: int) -> range:
    """The classes that have a boundary of their own. Two classes share one."""
    return range(class_count) if class_count > 2 else range(1, 2)


class PoolDiagrams:
    """Computes each labeling's diagram once: a settled completion repeats itself."""

    def __init__(
        self,
        features: np.ndarray,
        classes: Sequence[int],
        settings: TopologySettings,
        space: LabelSpace = ONE_CLASS,
    ) -> None:
        self.features, self.classes, self.settings, self.space = features, classes, settings, space
        self._known: dict[bytes, Diagram] = {}

    def of(self, inside: np.ndarray) -> Diagram:
        key = hashlib.sha256(np.packbits(inside).tobytes()).digest()
        if key not in self._known:
            self._known[key] = boundary_diagram(self.features, inside, self.settings, h0=False)
        return self._known[key]

    def per_class(self, labels: np.ndarray) -> list[Diagram]:
        return [self.of(self.space.has(labels, label)) for label in self.classes]

    def among(self, rows: np.ndarray) -> "PoolDiagrams":
        """The same for some rows alone, given in ascending order."""
        if len(rows) == len(self.features):
            return self
        return PoolDiagrams(self.features[rows], self.classes, self.settings, self.space)
