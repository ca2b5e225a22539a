"""The two estimates of the full pool's diagram: from the answers alone, and from the completion."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from labeler.estimation.pool_diagrams import PoolDiagrams, described_classes
from labeler.estimation.survival import Survival, loop_survival
from labeler.sampling.completion.complete import Completion, complete_with_model
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.evidence import Evidence, standing_labels
from labeler.sampling.graph.geometry import Geometry
from labeler.topology.diagram import Diagram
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
    answered = PoolDiagrams(features[rows], class_count, settings, effort, carriers=True)
    diagrams = [
        replace(diagram, carriers=[rows[cycle] for cycle in diagram.carriers])
        for diagram in answered.per_class(classes)
    ]
    return Estimate(len(rows), diagrams)


def completed_estimate(
    geometry: Geometry,
    evidence: Evidence,
    class_count: int,
    settings: TopologySettings,
    seed: int,
    effort: float = 1.0,
    survival: bool = True,
) -> tuple[Estimate, Completion]:
    """The diagram of the whole pool, with every missing label inferred."""
    completion, model = complete_with_model(geometry, evidence, class_count, seed)
    pool = PoolDiagrams(geometry.features, class_count, settings, effort, carriers=True)
    labels = len(standing_labels(evidence))
    return estimate_from(pool, completion, model if survival else None, labels), completion


def estimate_from(
    pool: PoolDiagrams, completion: Completion, model: Model | None, labels: int
) -> Estimate:
    """The completed estimate of a completion at hand. With its model, also the loops' survival."""
    diagrams = pool.per_class(completion.labels)
    if model is None:
        return Estimate(labels, diagrams)
    classes = described_classes(pool.class_count)
    return Estimate(labels, diagrams, [loop_survival(pool, completion, model, c) for c in classes])
