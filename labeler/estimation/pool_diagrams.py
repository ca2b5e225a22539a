"""The diagrams of one pool under many labelings."""

import hashlib

import numpy as np

from labeler.topology.diagram import Diagram
from labeler.topology.persistence import boundary_diagram
from labeler.topology.settings import TopologySettings


def described_classes(class_count: int) -> range:
    """The classes that get a diagram. Two classes share one boundary."""
    return range(class_count) if class_count > 2 else range(1, 2)


class PoolDiagrams:
    """Computes each labeling's diagram once: a settled completion repeats itself."""

    def __init__(
        self,
        features: np.ndarray,
        class_count: int,
        settings: TopologySettings,
        effort: float = 1.0,
        carriers: bool = False,
    ) -> None:
        self.features, self.class_count = features, class_count
        self.settings, self.effort, self.carriers = settings, effort, carriers
        self._known: dict[bytes, Diagram] = {}

    def of(self, inside: np.ndarray) -> Diagram:
        key = hashlib.sha256(np.packbits(inside).tobytes()).digest()
        if key not in self._known:
            self._known[key] = boundary_diagram(
                self.features,
                inside,
                self.settings,
                carriers=self.carriers,
                h0=False,
                effort=self.effort,
            )
        return self._known[key]

    def per_class(self, labels: np.ndarray) -> list[Diagram]:
        return [self.of(labels == label) for label in described_classes(self.class_count)]

    def among(self, rows: np.ndarray) -> "PoolDiagrams":
        """The same for some rows alone, given in ascending order."""
        if len(rows) == len(self.features):
            return self
        return PoolDiagrams(self.features[rows], self.class_count, self.settings, self.effort)
