"""A worker's step: the labels that all the others speak against most."""

from collections.abc import Sequence

import numpy as np

from labeler.evidence import Evidence
from labeler.label_space import Tags
from labeler.loop.problem import Problem
from labeler.models.answers import tally

LISTED = 1000
FITTED = 20_000
"""The model learns from at most this many labels, and judges the rest as new items."""
LEAST_FITTED = 2000
TIMES_LIKELIER = 2.0
"""A label is listed if another class is this much likelier."""


def likely_wrong(
    problem: Problem, evidence: Evidence, among: Sequence[int], effort: float = 1.0
) -> list[list[int]]:
    """[row, its label, the likelier label] for labels of the rows `among`, least likely first."""
    from labeler.models.choice import best_model
    from labeler.models.label_noise import agreement
    from labeler.models.model import Task, in_blocks
    from labeler.models.tags.model import best_tag_model

    rows, (problem, evidence) = problem.rows, problem.compact(evidence)
    geometry, space, count = problem.geometry, problem.space, problem.class_count
    given = tally(evidence, space)
    items = given.items if rows is None else rows[given.items]
    distinct = np.unique(geometry.near_duplicate_of[given.items], return_index=True)[1]
    most = max(round(FITTED * effort), LEAST_FITTED)
    fitted = np.sort(np.random.default_rng(problem.seed).permutation(distinct)[:most])
    answers = given.take(fitted)
    if len(np.unique(answers.labels)) < 2:
        return []
    task = Task(geometry, answers, count, problem.seed, problem.class_vectors, space=space)
    model = (best_tag_model if space.multilabel else best_model)(task)
    own, best = np.ones(len(given)), np.zeros(len(given))
    likelier = given.labels.copy()

    def judge(at: np.ndarray, chances: np.ndarray) -> None:
        if isinstance(space, Tags):  # By the one tag that the others speak against most.
            members = space.members(given.labels[at], count)
            agreed = np.where(members, chances, 1 - chances)
            agreed[:, is_rare] = 1
            own[at], best[at] = agreed.min(axis=1), 1 - agreed.min(axis=1)
            likelier[at] = space.from_members(members ^ (1 - agreed >= TIMES_LIKELIER * agreed))
        else:
            own[at] = agreement(chances, model.classes, given.labels[at])
            best[at], likelier[at] = chances.max(axis=1), model.classes[chances.argmax(axis=1)]

    # The model cannot judge a class of which it has seen no other label.
    is_rare, is_judged = space.counts(answers.labels, count) <= 1, np.isin(items, among)
    if not space.multilabel:
        is_judged &= ~is_rare[given.labels]
    judge(fitted, model.held_out())
    rest = np.setdiff1d(np.flatnonzero(is_judged), fitted)
    for block, chances in in_blocks(model, given.items[rest]):
        judge(rest[block], chances)
    doubted = np.flatnonzero(is_judged & (best >= TIMES_LIKELIER * own))
    worst = doubted[np.argsort(own[doubted] / best[doubted], kind="stable")[:LISTED]]
    return np.column_stack([items, given.labels, likelier])[worst].tolist()
