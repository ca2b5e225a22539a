"""A label and a confidence for every item of the pool, inferred from the answers so far."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labeler.sampling.completion.anchors import anchors_of
from labeler.sampling.completion.answers import Floats, Rows, tally
from labeler.sampling.completion.coverage import coverage_plan, tolerated_share
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.completion.gaussian_process.planning import boundary_plan
from labeler.sampling.completion.gaussian_process.tuning import fit_model, refit_without
from labeler.sampling.completion.review import Review
from labeler.sampling.evidence import Evidence
from labeler.sampling.graph.geometry import Geometry
from labeler.sampling.graph.neighbors import nearest
from labeler.sampling.threads import one_thread

SETTLED = 0.01
"""With a smaller share of the pool expected to be wrong, queries turn to checking that it is so."""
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
    probes: Rows
    """The nearest neighbours of answers that contradict the model, yet are no slips."""
    boundary: Rows
    """Unanswered items that would settle the most doubt, best first."""
    remote: Rows
    """Unanswered items that best break up the largest regions with no answer."""
    unseen_share: float
    """The share of the pool in the largest of those regions."""
    tolerated_share: float
    """How small that share must be before a missed region is unlikely."""
    misses: int
    """How many of the latest answers a fit to the earlier ones gets wrong."""
    expected_error: float
    """The share of the pool expected to be wrong, given how the latest answers were foreseen."""
    audits: int
    """How many of the answers, the first quarter aside, were drawn at random."""
    minority: int
    """How many of the answers are outside the commonest class."""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Completion":
        values: dict[str, Any] = {field.name: arrays[field.name] for field in fields(cls)}
        return cls(**{name: v if v.ndim else v.item() for name, v in values.items()})


def complete(geometry: Geometry, evidence: Evidence, class_count: int, seed: int) -> Completion:
    return complete_with_model(geometry, evidence, class_count, seed)[0]


@one_thread
def complete_with_model(
    geometry: Geometry, evidence: Evidence, class_count: int, seed: int
) -> tuple[Completion, Model | None]:
    """The completion, and the model behind it: none until two classes have been seen."""
    anchors, answers, twin = anchors_of(geometry), tally(evidence), geometry.twin
    is_open = twin == np.arange(geometry.size)
    is_open[twin[answers.items]] = False
    unanswered = np.flatnonzero(is_open)
    model = fit_model(anchors, answers) if len(np.unique(answers.labels)) > 1 else None

    labels = np.full(geometry.size, answers.labels[0] if len(answers) else 0, np.int32)
    confidence = np.full(geometry.size, (len(answers) + 1) / (len(answers) + max(class_count, 1)))
    review, boundary, misses, foreseen = Review.unquestioned(answers), unanswered[:0], 0, 0.0
    # With nothing left to infer and no mistake ever shown, the answers are the target itself.
    if model and (len(unanswered) or answers.outvoted):
        review = Review.by(model, answers)
    if model and len(unanswered):
        labels[unanswered], confidence[unanswered] = _infer(model, unanswered)
        random = np.random.default_rng([seed, len(evidence)])
        boundary = boundary_plan(model, unanswered, 1 - confidence[unanswered], random)
        misses, foreseen = _hindcast(model, answers.items, review.labels)
    labels = _with_answers(labels, twin, answers.items, review.labels)
    confidence = _with_answers(confidence, twin, answers.items, review.confidence)

    remote, unseen_share = coverage_plan(anchors, answers.items)
    expected_error = min(float(1 - confidence.mean()) * (misses + 0.5) / (foreseen + 0.5), 1.0)
    completion = Completion(
        labels=labels,
        confidence=confidence.astype(np.float32),
        count=len(evidence),
        model=model.best.kernel.name if model else "constant",
        suspects=review.suspects(thorough=expected_error <= SETTLED),
        ties=answers.ties,
        probes=review.probes(geometry),
        boundary=boundary,
        remote=remote,
        unseen_share=unseen_share,
        tolerated_share=tolerated_share(geometry, labels),
        misses=misses,
        expected_error=expected_error,
        audits=sum(observation.audit for observation in evidence[len(evidence) // 4 :]),
        minority=len(answers) - int(np.bincount(answers.labels, minlength=1).max()),
    )
    return completion, model


def _with_answers(values: np.ndarray, twin: np.ndarray, items: Rows, own: np.ndarray) -> np.ndarray:
    """`values` of the distinct rows, extended to answered items and to every copy."""
    values[twin[items]] = own
    values = values[twin]
    values[items] = own
    return values


def _predict(model: Model, rows: Rows) -> tuple[Rows, Floats]:
    chances = model.probabilities(rows)
    return model.classes[chances.argmax(axis=1)], chances.max(axis=1)


def _infer(model: Model, rows: Rows) -> tuple[Rows, Floats]:
    anchors = model.anchors
    if len(rows) < SCREENED_FROM or anchors.points.shape[1] > 3:
        return _predict(model, rows)
    probes = np.union1d(rows[:: len(rows) // (SCREENED_FROM // 2)], model.answers.items)
    probe_labels, probe_confidence = _predict(model, probes)
    around = nearest(anchors.points_of(probes), anchors.points_of(rows), 6)
    labels, confidence = probe_labels[around[:, 0]], probe_confidence[around].min(axis=1)
    open_ = (confidence < SURE) | (probe_labels[around] != labels[:, None]).any(axis=1)
    labels[open_], confidence[open_] = _predict(model, rows[open_])
    return labels, confidence


def _hindcast(model: Model, items: Rows, labels: Rows) -> tuple[int, float]:
    """The misses on the latest answers, had they been held back, and the misses expected."""
    held = min(max(len(items) // 4, 16), len(items) // 2, len(model.answers) // 2)
    inferred, confidence = _predict(refit_without(model, items[-held:]), items[-held:])
    return int(np.count_nonzero(inferred != labels[-held:])), float(np.sum(1 - confidence))
