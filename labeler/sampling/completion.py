"""A label and a confidence for every item of the pool, inferred from the answers so far."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labeler.sampling.anchors import Anchors, anchors_of, nearest
from labeler.sampling.answers import Answers, Floats, Rows, tally
from labeler.sampling.evidence import Evidence
from labeler.sampling.geometry import Geometry
from labeler.sampling.model import Model, fit_model
from labeler.sampling.planning import boundary_plan, coverage_plan
from labeler.sampling.slips import doubts

SUSPECT_FROM = 0.15
"""The chance of being a slip from which an answer is worth asking again."""
SCREENED_FROM = 20_000
"""In a larger pool, an item amid sure ones of one class takes their label without more ado."""
SURE = 0.999


@dataclass(frozen=True)
class Completion:
    labels: NDArray[np.int32]
    """For every item. An answer that is more likely a slip than not is overruled."""
    confidence: NDArray[np.float32]
    suspects: Rows
    """Items whose answer their neighbourhood contradicts, the most doubtful first."""
    ties: Rows
    """Items whose answers cancel out."""
    count: int
    """How much of the evidence it reflects."""
    model: str
    boundary: Rows
    """Unanswered items that would settle the most doubt, best first."""
    remote: Rows
    """Unanswered items at the centres of the largest regions with no answer."""
    unseen_share: float
    """The share of the pool in the largest of those regions."""
    expected_error: float
    """The share of the pool that the model itself expects to have wrong."""
    slip_rate: float
    """The estimated share of answers that are mistakes."""

    @property
    def shares(self) -> tuple[float, float]:
        """The shares of the next queries for the audit and for coverage."""
        if self.model == "constant":
            return 0.1, 0.2
        if self.expected_error < 0.004:
            return 0.55, 0.25
        return (0.1, 0.2) if self.unseen_share > 0.01 else (0.25, 0.05)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Completion":
        values: dict[str, Any] = {field.name: arrays[field.name] for field in fields(cls)}
        return cls(**{name: v if v.ndim else v.item() for name, v in values.items()})


def complete(geometry: Geometry, evidence: Evidence, class_count: int, seed: int) -> Completion:
    return complete_with_model(geometry, evidence, class_count, seed)[0]


def complete_with_model(
    geometry: Geometry, evidence: Evidence, class_count: int, seed: int
) -> tuple[Completion, Model | None]:
    """The completion, and the model behind it: none until two classes have been seen."""
    anchors, answers, twin = anchors_of(geometry), tally(evidence), geometry.twin
    labels, confidence = np.zeros(geometry.size, np.int32), np.zeros(geometry.size)
    unanswered = np.setdiff1d(anchors.distinct, twin[answers.items])
    model = fit_model(anchors, answers) if len(np.unique(answers.labels)) > 1 else None
    kept, doubt, boundary = answers.labels, np.zeros(len(answers)), unanswered[:0]
    if model is None:
        labels[:] = answers.labels[0] if len(answers) else 0
        confidence[:] = (len(answers) + 1) / (len(answers) + max(class_count, 1))
    else:
        labels[unanswered], confidence[unanswered] = _infer(model, unanswered)
        kept, doubt = _review(model, answers, whole_pool=not len(unanswered))
        if len(unanswered):
            random = np.random.default_rng([seed, len(evidence)])
            boundary = boundary_plan(model, unanswered, 1 - confidence[unanswered], random)
    sureness = np.where(kept == answers.labels, 1 - doubt, doubt)
    labels[twin[answers.items]], confidence[twin[answers.items]] = kept, sureness
    labels, confidence = labels[twin], confidence[twin]
    labels[answers.items], confidence[answers.items] = kept, sureness

    remote, unseen_share = coverage_plan(anchors, answers.items)
    doubted = np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt >= SUSPECT_FROM)]
    completion = Completion(
        labels=labels,
        confidence=confidence.astype(np.float32),
        suspects=answers.items[doubted],
        ties=answers.ties,
        count=len(evidence),
        model=model.best.kernel.name if model else "constant",
        boundary=boundary,
        remote=remote,
        unseen_share=unseen_share,
        expected_error=float(1 - confidence.mean()),
        slip_rate=model.slip_rate if model else 0.0,
    )
    return completion, model


def _predict(model: Model, rows: Rows) -> tuple[Rows, Floats]:
    chances = model.probabilities(rows)
    return model.classes[chances.argmax(axis=1)], chances.max(axis=1)


def _infer(model: Model, rows: Rows) -> tuple[Rows, Floats]:
    anchors: Anchors = model.anchors
    if len(rows) < SCREENED_FROM or anchors.points.shape[1] > 3:
        return _predict(model, rows)
    probes = np.union1d(rows[:: len(rows) // (SCREENED_FROM // 2)], model.answers.items)
    probe_labels, probe_confidence = _predict(model, probes)
    _, around = nearest(anchors.points_of(probes), anchors.points_of(rows), 6)
    labels, confidence = probe_labels[around[:, 0]], probe_confidence[around].min(axis=1)
    open_ = (confidence < SURE) | (probe_labels[around] != labels[:, None]).any(axis=1)
    labels[open_], confidence[open_] = _predict(model, rows[open_])
    return labels, confidence


def _review(model: Model, answers: Answers, whole_pool: bool) -> tuple[Rows, Floats]:
    """Each answered item's label once slips are overruled, and its chance of being a slip."""
    if whole_pool and not answers.outvoted:
        # With nothing left to infer and no mistake ever shown, the answers are the target.
        return answers.labels, np.zeros(len(answers))
    chances = model.probabilities(answers.items)
    own = np.arange(len(answers)), np.searchsorted(model.classes, answers.labels)
    agreement = chances[own]
    agreement[np.isin(answers.items, model.answers.items)] = model.agreement()
    doubt = doubts(answers, agreement, model.slip_rate)
    chances[own] = -1
    return np.where(doubt > 0.5, model.classes[chances.argmax(axis=1)], answers.labels), doubt
