"""A label and a confidence for every item of the pool, inferred from the answers so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from labeler.evidence import NO_LABEL, Evidence
from labeler.graph.geometry import Geometry
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.models.anchors import (
    LEAST_TOLERATED,
    SMALLEST_OUTLINED,
    anchors_of,
    coverage_plan,
    hiding_weights,
    tolerated_share,
)
from labeler.models.answers import Answers, Floats, Rows, tally
from labeler.models.choice import expects_sharp_boundary, first_queries, model_for
from labeler.models.fit import CONSTANT, SETTLED, Fit
from labeler.models.guesses.source import Source
from labeler.models.model import Candidates, Estimator, Model, OnFitted, Task, in_blocks
from labeler.models.review import Review
from labeler.models.split_classes import Allowed, SplitClassModel
from labeler.models.unverified import trust_in_imports
from labeler.threads import one_thread

PLANNED = (24, 400)
"""Enough queries to last until the next fit: an eighth of the answers, within these limits."""
LIKELIEST = 3
COPIES = "answered copies"

DUPLICATES_AGREE = 0.98
NEAR_DUPLICATES_AGREE = 0.85
"""How often such items are taken to share a label, until some have been answered."""
_PRIOR_PAIRS = 4


@one_thread
def fit_pool(
    geometry: Geometry,
    evidence: Evidence,
    class_count: int,
    seed: int,
    class_vectors: np.ndarray | None = None,
    guesses: Sequence[Source] = (),
    estimator: Estimator | None = None,
    allowed: Allowed | None = None,
    focus: int | None = None,
    on_fitted: OnFitted | None = None,
    effort: float = 1.0,
) -> Fit:
    given, near_duplicate_of = tally(evidence), geometry.near_duplicate_of
    groups = DuplicateGroups.of(given, near_duplicate_of, NEAR_DUPLICATES_AGREE)
    representatives = np.sort(groups.representatives)
    answers = given.take(representatives)
    unanswered = np.setdiff1d(anchors_of(geometry).distinct, groups.lowest, assume_unique=True)
    ranking = _Ranking.constant(geometry.size, given, class_count)
    task = Task(geometry, answers, class_count, seed, class_vectors, guesses, estimator, focus)
    task = replace(task, effort=effort)
    model, review = None, Review.unquestioned(answers)
    # No model is needed once every item is answered and no answer was ever contradicted.
    is_open = len(unanswered) or answers.outvoted or given.unverified.any()
    if is_open and (model := SplitClassModel.fit(task, allowed) if allowed else model_for(task)):
        review = Review.by(model, answers)
        if on_fitted:
            on_fitted(task, model)
        for part, chances in in_blocks(model, unanswered):
            ranking.rank(unanswered[part], model.classes, chances)
        ranking.rank(near_duplicate_of[answers.items], model.classes, model.held_out().copy())
    ranking = _Ranking(ranking.classes[near_duplicate_of], ranking.chances[near_duplicate_of])
    held_out = _Ranking(ranking.classes[given.items], ranking.chances[given.items])

    labels, confidence = given.labels.copy(), np.ones(len(given))
    labels[representatives], confidence[representatives] = review.labels, review.confidence
    if given.unverified.any():
        rate, sureness = trust_in_imports(answers, model, class_count)
        confidence[given.unverified] = 1 - rate
        confidence[representatives[answers.unverified]] = sureness
    copies = DuplicateGroups.of(given, geometry.duplicate_of, DUPLICATES_AGREE)
    for known, lowest_of in ((groups, near_duplicate_of), (copies, geometry.duplicate_of)):
        rows, group = known.members(lowest_of)
        chosen = known.representatives[group]
        ranking.fix(rows, labels[chosen], confidence[chosen] * known.confidence[group])
    for row, parts in (allowed or {}).items():
        if ranking.classes[row, 0] not in parts:  # It took the label of a duplicate.
            ranking.fix(np.array([row]), parts[0], 1 / len(parts))
    ranking.fix(given.items, labels, confidence)

    boundary, misses, expected = unanswered[:0], 0, 0.0
    sides = ranking if focus is None else ranking.against_rest(focus)
    if model and len(unanswered) and (focus is None or focus in model.classes):
        candidates = Candidates(unanswered, sides.chances[unanswered])
        count = int(np.clip(len(answers) // 8, *PLANNED))
        boundary = model.plan(candidates, count, np.random.default_rng([seed, len(evidence)]))
        misses, expected = _latest_misses(model, review.labels, focus)
    remote, unseen_share, tolerated = _exploration(task, given.items, ranking)
    doubt = 1 - sides.chances[:, 0].mean(dtype=float)
    overconfidence = (misses + 0.5) / (expected + 0.5)
    expected_error = min(float(doubt) * overconfidence, 1.0)
    return Fit(
        likeliest=ranking.classes,
        chances=ranking.chances,
        unlisted_share=1 / max(class_count - LIKELIEST, 1),
        answered=given.items,
        held_out_likeliest=held_out.classes,
        held_out_chances=held_out.chances,
        count=len(evidence),
        model=model.name if model else CONSTANT if len(np.unique(given.labels)) < 2 else COPIES,
        has_sharp_boundary=model.has_sharp_boundary if model else expects_sharp_boundary(task),
        opening=first_queries(task),
        suspects=review.suspects(),
        rechecks=review.rechecks(expected_error <= SETTLED, is_outlining=focus is not None),
        ties=given.ties,
        probes=review.probes(geometry),
        boundary=boundary,
        remote=remote,
        unseen_share=unseen_share,
        tolerated_share=tolerated,
        misses=misses,
        expected_error=expected_error,
        overconfidence=overconfidence if model and model.has_sharp_boundary else 1.0,
        minority=len(answers) - int(np.bincount(_sided(answers.labels, focus), minlength=1).max()),
        copies_differ=groups.dissent,
    )


def answers_to_fit(
    geometry: Geometry, evidence: Evidence, space: LabelSpace = ONE_CLASS
) -> Answers:
    """One for each group of near-duplicates, as `fit_pool` gives them to its model."""
    given = tally(evidence, space)
    return given.take(
        np.sort(
            DuplicateGroups.of(
                given, geometry.near_duplicate_of, NEAR_DUPLICATES_AGREE
            ).representatives
        )
    )


@dataclass(frozen=True)
class _Ranking:
    """Each row's likeliest classes and their probabilities, while they are being filled in."""

    classes: NDArray[np.int16]
    chances: NDArray[np.float32]

    @classmethod
    def constant(cls, size: int, answers: Answers, class_count: int) -> "_Ranking":
        shape = size, min(LIKELIEST, max(class_count, 2))
        ranking = cls(np.zeros(shape, np.int16), np.zeros(shape, np.float32))
        counts = np.bincount(answers.labels, minlength=1)
        sureness = (counts.max() + 1) / (len(answers) + max(class_count, 1))
        ranking.fix(np.arange(size), counts.argmax(), sureness)
        return ranking

    def rank(self, rows: Rows, classes: Rows, chances: Floats) -> None:
        """`chances` has a column for each of `classes`, and is overwritten."""
        each = np.arange(len(rows))
        for place in range(min(self.classes.shape[1], len(classes))):
            best = chances.argmax(axis=1)
            self.classes[rows, place], self.chances[rows, place] = (
                classes[best],
                chances[each, best],
            )
            chances[each, best] = -1

    def against_rest(self, label: int) -> "_Ranking":
        """With two classes: 1 for this one, and 0 for all the others."""
        chance = (self.chances * (self.classes == label)).sum(axis=1)
        is_inside = self.classes[:, 0] == label
        lead = np.where(is_inside, chance, 1 - chance).clip(0.5, 1)
        sides = np.column_stack([is_inside, ~is_inside]).astype(np.int16)
        return _Ranking(sides, np.column_stack([lead, 1 - lead]))

    def fix(self, rows: Rows, labels: ArrayLike, confidence: ArrayLike) -> None:
        self.classes[rows], self.chances[rows] = NO_LABEL, 0
        self.classes[rows, 0], self.chances[rows, 0] = labels, confidence


def _sided(labels: np.ndarray, focus: int | None) -> Rows:
    """With a class in focus, only the side of its boundary matters."""
    return labels if focus is None else (labels == focus).astype(np.intp)


def _exploration(task: Task, answered: Rows, ranking: _Ranking) -> tuple[Rows, float, float]:
    """`Fit.remote`, `unseen_share` and `tolerated_share`."""
    geometry, anchors, labels = task.geometry, anchors_of(task.geometry), ranking.classes[:, 0]
    if task.focus is None or not geometry.has_few_columns:
        remote, unseen, _ = coverage_plan(anchors, answered)
        return remote, unseen, tolerated_share(geometry, _sided(labels, task.focus))
    by_class = hiding_weights(geometry, labels, task.focus, task.class_count)
    classes, chances = ranking.classes[anchors.rows], ranking.chances[anchors.rows]
    weights = (by_class[classes] * chances).sum(axis=1) / chances.sum(axis=1)
    remote, unseen, weighted = coverage_plan(anchors, answered, weights)
    tolerated = max(SMALLEST_OUTLINED / geometry.size, LEAST_TOLERATED)
    return remote, unseen, tolerated * (unseen / weighted if weighted else 1)


def _latest_misses(model: Model, labels: Rows, focus: int | None) -> tuple[int, float]:
    """The misses on the latest answers, had they been held back, and the misses expected."""
    held = min(max(len(labels) // 4, 16), len(labels) // 2)
    chances, classes = model.held_out_latest(held), model.classes
    if focus is not None:
        inside = chances[:, classes == focus]
        chances, classes = np.hstack([1 - inside, inside]), np.arange(2)
    missed = classes[chances.argmax(axis=1)] != _sided(labels[-held:], focus)
    return int(np.count_nonzero(missed)), float(np.sum(1 - chances.max(axis=1)))


@dataclass(frozen=True)
class DuplicateGroups:
    """The groups of duplicates that have answers. Members take their group's commonest label."""

    lowest: Rows
    """Each group's lowest row, ascending."""
    representatives: Rows
    """For each group, the place among the answers of the first with its commonest label."""
    confidence: Floats
    """That an unanswered member has that label."""
    dissent: int
    """How many answers differ from their group's."""

    @classmethod
    def of(cls, answers: Answers, lowest_of: np.ndarray, agree: float) -> "DuplicateGroups":
        lowest, group, sizes = np.unique(
            lowest_of[answers.items], return_inverse=True, return_counts=True
        )
        labels, numbers = np.unique(answers.labels, return_inverse=True)
        pairs = group * len(labels) + numbers
        _, firsts, votes = np.unique(pairs, return_index=True, return_counts=True)
        order = np.lexsort((firsts, -votes, group[firsts]))
        winners = order[np.unique(group[firsts][order], return_index=True)[1]]
        repeats, dissent = len(answers) - len(lowest), len(answers) - int(votes[winners].sum())
        usual = (repeats - dissent + _PRIOR_PAIRS * agree) / (repeats + _PRIOR_PAIRS)
        confidence = (votes[winners] - 1 + usual) / sizes
        return cls(lowest, firsts[winners], confidence, dissent)

    def members(self, lowest_of: np.ndarray) -> tuple[Rows, Rows]:
        """The rows in these groups, and the group of each."""
        rows = np.flatnonzero(np.isin(lowest_of, self.lowest))
        return rows, np.searchsorted(self.lowest, lowest_of[rows])
