"""Snapshots: both estimates at a checkpoint, and how the answers before it were foreseen."""

from dataclasses import replace
from typing import Any

import numpy as np

from labeler.estimation.estimate import Estimate, answered_estimate, completed_estimate
from labeler.estimation.snapshot import Snapshot, Window
from labeler.sampling.completion.complete import Completion
from labeler.sampling.evidence import UNDECIDED, Evidence, standing_labels
from labeler.sampling.graph.geometry import Geometry
from labeler.topology.settings import TopologySettings

CONFIDENT = 0.95
KEPT_BARS = 100


def take_snapshot(
    geometry: Geometry,
    evidence: Evidence,
    class_count: int,
    settings: TopologySettings,
    seed: int,
    effort: float = 1.0,
    previous: Completion | None = None,
    survival: bool = True,
) -> tuple[Snapshot, Completion]:
    """`evidence` ends at a checkpoint, and `previous` is the completion of the one before.

    Only the latest snapshot's `survival` is read, so it can be left out while catching up.
    """
    completed, completion = completed_estimate(
        geometry, evidence, class_count, settings, seed, effort, survival
    )
    labels = standing_labels(evidence)
    answered = answered_estimate(geometry.features, labels, class_count, settings, effort)
    snapshot = label_snapshot(geometry, evidence, completion, previous)
    return replace(snapshot, answered=trimmed(answered), completed=trimmed(completed)), completion


def label_snapshot(
    geometry: Geometry, evidence: Evidence, completion: Completion, previous: Completion | None
) -> Snapshot:
    """A snapshot without its diagrams, which cost far more than the rest."""
    labels = standing_labels(evidence)
    covered = np.isin(geometry.twin, geometry.twin[list(labels)])
    return Snapshot(
        count=len(evidence),
        labels=len(labels),
        classes_seen=len(set(labels.values())),
        inferred=int(np.count_nonzero(~covered)),
        unseen_share=completion.unseen_share,
        tolerated_share=completion.tolerated_share,
        expected_error=completion.expected_error,
        window=Window() if previous is None else _window(evidence, completion, previous),
    )


def trimmed(estimate: Estimate) -> dict[str, Any]:
    """An estimate small enough to keep for every checkpoint."""
    document = estimate.to_dict()
    for diagram in document["per_class"]:
        diagram.update(h1=diagram["h1"][:KEPT_BARS], carriers=[])
    return document


def _window(evidence: Evidence, completion: Completion, previous: Completion) -> Window:
    seen = {observation.item for observation in evidence[: previous.count]}
    # Items may have been added to the pool since.
    size = min(len(previous.labels), len(completion.labels))
    asked, audits, surprises, revisions = 0, [], [], []
    for observation in evidence[previous.count :]:
        item, label = int(observation.item), int(observation.label)
        if item in seen:
            revisions.append([item, label])
        elif item < size and not observation.free and label != UNDECIDED:
            asked += 1
            inferred = int(previous.labels[item])
            if observation.audit:
                audits.append([item, inferred, label])
            if inferred != label and previous.confidence[item] >= CONFIDENT:
                surprises.append([item, inferred, label])
        seen.add(item)
    same = np.count_nonzero(previous.labels[:size] == completion.labels[:size])
    return Window(asked, audits, surprises, revisions, float(1 - same / len(completion.labels)))
