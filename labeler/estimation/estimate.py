"""The two estimates of the full pool's diagram: from the answers alone, and from the completion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labeler.estimation.survival import Survival, loop_survival
from labeler.sampling.completion import Completion, complete_with_model
from labeler.sampling.evidence import Evidence, standing_labels
from labeler.sampling.geometry import Geometry
from labeler.sampling.model import Model
from labeler.topology.diagram import Diagram
from labeler.topology.persistence import boundary_diagram
from labeler.topology.settings import TopologySettings


@dataclass(frozen=True)
class Estimate:
    labels: int
    """How many labeled items it reflects."""
    diagrams: list[Diagram]
    """One for two classes, else one for each class against the rest."""
    survival: list[Survival] | None = None

    def to_dict(self) -> dict[str, Any]:
        per_class = [diagram.to_dict(h0=False) for diagram in self.diagrams]
        for entry, survival in zip(per_class, self.survival or [], strict=False):
            entry.update(survival=survival.shares, spread=survival.spread)
        return {"labels": self.labels, "per_class": per_class}


def described_classes(class_count: int) -> range:
    """The classes that get a diagram. Two classes share one boundary."""
    return range(class_count) if class_count > 2 else range(1, 2)


def answered_estimate(
    features: np.ndarray,
    labels: Mapping[int, int],
    class_count: int,
    settings: TopologySettings,
    effort: float = 1.0,
) -> Estimate:
    """The paper's estimate: the diagram of the labeled items alone."""
    rows = np.array(sorted(labels), dtype=np.intp)
    classes = np.array([labels[row] for row in rows.tolist()], dtype=np.intp)
    diagrams = [
        replace(diagram, carriers=[rows[cycle] for cycle in diagram.carriers])
        for diagram in _diagrams(features[rows], classes, class_count, settings, effort)
    ]
    return Estimate(len(rows), diagrams)


def completed_estimate(
    geometry: Geometry,
    evidence: Evidence,
    class_count: int,
    settings: TopologySettings,
    seed: int,
    effort: float = 1.0,
) -> tuple[Estimate, Completion]:
    """The diagram of the whole pool, with every missing label inferred."""
    completion, model = complete_with_model(geometry, evidence, class_count, seed)
    labels = len(standing_labels(evidence))
    estimate = estimate_from(geometry, completion, model, labels, class_count, settings, effort)
    return estimate, completion


def estimate_from(
    geometry: Geometry,
    completion: Completion,
    model: Model | None,
    labels: int,
    class_count: int,
    settings: TopologySettings,
    effort: float = 1.0,
) -> Estimate:
    """The completed estimate of a completion that is already at hand."""
    diagrams = _diagrams(geometry.features, completion.labels, class_count, settings, effort)
    if model is None:
        return Estimate(labels, diagrams)
    survival = [
        loop_survival(geometry.features, completion, model, label, diagram, settings, effort)
        for label, diagram in zip(described_classes(class_count), diagrams, strict=True)
    ]
    return Estimate(labels, diagrams, survival)


def _diagrams(
    features: np.ndarray,
    labels: np.ndarray,
    class_count: int,
    settings: TopologySettings,
    effort: float,
) -> list[Diagram]:
    return [
        boundary_diagram(
            features, labels == label, settings, carriers=True, h0=False, effort=effort
        )
        for label in described_classes(class_count)
    ]
