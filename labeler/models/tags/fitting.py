"""A set of tags and its expected F1 for every item, as `models.fitting` gives a class."""

from dataclasses import replace

import numpy as np

from labeler.evidence import NO_LABEL, Labels
from labeler.label_space import Tags
from labeler.models.anchors import anchors_of, coverage_plan, most_tolerated
from labeler.models.answers import Answers, Floats, Rows
from labeler.models.choice import first_queries
from labeler.models.fit import CONSTANT, SETTLED, Fit
from labeler.models.fitting import DUPLICATES_AGREE, NEAR_DUPLICATES_AGREE, PLANNED, DuplicateGroups
from labeler.models.label_noise import doubts_by_odds, tempered
from labeler.models.model import Candidates, Model, OnFitted, Task, in_blocks
from labeler.models.review import Review
from labeler.models.split_classes import Allowed
from labeler.models.tags.chances import TagChances
from labeler.models.tags.model import members_of, tag_model_for
from labeler.models.tags.split_tags import SplitTagModel
from labeler.models.unverified import trust_by_odds
from labeler.threads import one_thread

LEAST_LISTED = 10
"""So many tags are listed for each row, or twice as many as nearly every answer has."""
PRIOR_LOSS = 5.0
"""The held-out answers must lose about this much before they say that the chances are off."""


@one_thread
def fit_tags(
    task: Task,
    count: int,
    allowed: Allowed | None = None,
    sides: Fit | None = None,
    on_fitted: OnFitted | None = None,
) -> Fit:
    """Of the first `count` observations, all of whose answers the task has.

    `sides` is a fit of the tag in focus against the rest. It decides that tag, and the queries.
    """
    geometry, given, space = task.geometry, task.answers, Tags(task.class_count)
    near_duplicate_of, anchors = geometry.near_duplicate_of, anchors_of(geometry)
    groups = DuplicateGroups.of(given, near_duplicate_of, NEAR_DUPLICATES_AGREE)
    representatives = np.sort(groups.representatives)
    task = replace(task, answers=(answers := given.take(representatives)))
    unanswered = np.setdiff1d(anchors.distinct, groups.lowest, assume_unique=True)
    members, width = members_of(task), listed_width(task)
    usual = (members.sum(axis=0) + 1 / (space.count + 1)) / (len(answers) + 1)
    tags = TagChances.of(usual[None], width).take(np.zeros(geometry.size, np.intp))
    review, overconfidence = Review.unquestioned(answers), 1.0
    held_out = np.broadcast_to(usual, members.shape)
    if model := SplitTagModel.fit(task, allowed) if allowed else tag_model_for(task):
        for part, chances in in_blocks(model, unanswered):
            if sides:
                chances[:, task.focus] = sides.chance_of(1, unanswered[part])
            tags.put(unanswered[part], TagChances.of(chances, width))
    if model and len(answers):
        if on_fitted:
            on_fitted(task, model)
        held_out = model.held_out()
        tags.put(near_duplicate_of[answers.items], own := TagChances.of(held_out, width))
        review, (best, expected) = review_of(answers, held_out), own.best()
        lost = np.sum(1 - space.f1(best, answers.labels))
        overconfidence = float((lost + PRIOR_LOSS) / (np.sum(1 - expected) + PRIOR_LOSS))
    tags = tags.take(near_duplicate_of)
    held_out_tags = tags.take(given.items)

    labels, right = given.labels.copy(), np.ones(len(given))
    labels[representatives], right[representatives] = review.labels, review.confidence
    if given.unverified.any():
        rate, sureness = _trust_in_imports(task, model, held_out)
        right[given.unverified] = 1 - rate
        right[representatives[answers.unverified]] = sureness
    known, sureness = space.full(geometry.size), np.zeros(geometry.size)
    copies = DuplicateGroups.of(given, geometry.duplicate_of, DUPLICATES_AGREE)
    for alike, lowest_of in ((groups, near_duplicate_of), (copies, geometry.duplicate_of)):
        rows, group = alike.members(lowest_of)
        chosen = alike.representatives[group]
        known[rows], sureness[rows] = labels[chosen], right[chosen] * alike.confidence[group]
    known[given.items], sureness[given.items] = labels, right
    best, confidence = _best_sets(tags, known, sureness)
    if sides and task.focus is not None:
        rows = np.flatnonzero(space.has(best, task.focus) != sides.labels)
        best[rows] ^= 1 << task.focus
        confidence[rows] = tags.take(rows).expected_f1(best[rows])

    boundary = none = unanswered[:0]
    if model and len(unanswered) and not sides:
        candidates = Candidates(unanswered, confidence[unanswered, None])
        planned = int(np.clip(len(answers) // 8, *PLANNED))
        boundary = model.plan(candidates, planned, np.random.default_rng([task.seed, count]))
    remote, unseen_share, _ = coverage_plan(anchors, given.items)
    expected_error = min(float(1 - confidence.mean()) * overconfidence, 1.0)
    held_out_labels, held_out_confidence = held_out_tags.best()
    fit = Fit(
        likeliest=best[:, None],
        chances=confidence[:, None].astype(np.float32),
        unlisted_share=1.0,
        answered=given.items,
        held_out_likeliest=held_out_labels[:, None],
        held_out_chances=held_out_confidence[:, None].astype(np.float32),
        count=count,
        model=model.name if model else CONSTANT,
        has_sharp_boundary=False,
        opening=first_queries(task),
        suspects=review.suspects(),
        rechecks=review.rechecks(expected_error <= SETTLED),
        ties=given.ties,
        probes=none,
        boundary=boundary,
        remote=remote,
        unseen_share=unseen_share,
        tolerated_share=most_tolerated(geometry.size),
        misses=0,
        expected_error=expected_error,
        overconfidence=overconfidence,
        minority=len(answers) - space.commonest(answers.labels)[1],
        copies_differ=groups.dissent,
        tags=tags,
        held_out_tags=held_out_tags,
    )
    return fit.steered_by(sides) if sides else fit


def listed_width(task: Task) -> int:
    sizes = np.bincount(task.space.pairs(task.answers.labels)[0], minlength=1)
    return min(max(LEAST_LISTED, 2 * int(np.quantile(sizes, 0.99))), task.class_count)


def slip_odds(members: np.ndarray, chances: Floats) -> Floats:
    """(answers, tags): how much likelier each answer is as a slip on that tag than as the truth.

    That leaves out how often people slip. Half of all slips overlook one of an item's tags, and
    the others add any tag.
    """
    odds = tempered(chances) / (1 - tempered(chances))
    overlooked = odds / (members.sum(axis=1, keepdims=True) + 1)
    return np.where(members, 1 / odds / members.shape[1], overlooked) / 2


def review_of(answers: Answers, held_out: Floats) -> Review:
    """An answer that is more likely a slip than not has its most doubtful tag overruled."""
    space = Tags(held_out.shape[1])
    members = space.members(answers.labels, space.count)
    odds = slip_odds(members, held_out)
    doubt = doubts_by_odds(answers, odds.sum(axis=1))
    agreement = np.where(members, held_out, 1 - held_out).min(axis=1)
    members[np.arange(len(answers)), odds.argmax(axis=1)] ^= doubt > 0.5
    return Review(answers, space.from_members(members), agreement, doubt)


def _trust_in_imports(task: Task, model: Model | None, held_out: Floats) -> tuple[float, Floats]:
    answers = task.answers
    against, contradicted = np.zeros(len(answers)), 0.0
    if model is not None:
        members = task.space.members(answers.imported, task.class_count)
        against = np.log(slip_odds(members, held_out).sum(axis=1))
        expected = TagChances.of(held_out, listed_width(task)).expected_f1(answers.imported)
        contradicted = float(1 - expected[answers.imported != NO_LABEL].mean())
    return trust_by_odds(answers, against, contradicted, task.class_count)


def _best_sets(tags: TagChances, known: Labels, sureness: Floats) -> tuple[Labels, Floats]:
    """Each row's label and its expected F1. `tags` is changed to agree with the `known` labels.

    A row keeps its known label. As far as that is not sure, its tags are as the model has them.
    """
    labels, confidence = tags.best()
    rows: Rows = np.flatnonzero(known != NO_LABEL)
    for places, part in tags.take(rows).in_blocks():
        own, sure = rows[places], sureness[rows[places]]
        members = tags.space.members(known[own], tags.space.count)
        confidence[own] = sure + (1 - sure) * part.expected_f1(known[own])
        chances = sure[:, None] * members + (1 - sure[:, None]) * part.of_every_tag()
        tags.put(own, TagChances.of(chances, tags.width))
    labels[rows] = known[rows]
    return labels, confidence
