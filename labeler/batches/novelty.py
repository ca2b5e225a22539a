"""Whether a batch holds something new: a group of unlike items, or far more mistakes than usual.

Each test has a risk of alarming about a batch that is like the earlier items. They sum to 5%.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrik, logsumexp

from labeler.batch import Alert, worse_alert
from labeler.evidence import HELD_OUT, NO_LABEL, Evidence, LabelArrays
from labeler.graph.geometry import Geometry
from labeler.graph.neighbors import nearest_with_lengths
from labeler.guarantee.freeze import Freeze
from labeler.models.fit import Fit
from labeler.targets.target import Target

GROUP_RISK, COUNT_RISK, DRAW_RISK = 0.025, 0.01, 0.015

TOLERANCE = 1.25
"""A known kind of item may be this many times as common as before, and still be nothing new."""
RARER = 8
"""In a new group, earlier items are taken to be this many times as rare as elsewhere."""
SMALLEST_GROUP, LARGEST_NEIGHBORHOOD = 6, 60
MOST_NEW, MOST_EARLIER = 2_000, 50_000
"""Larger numbers of items are sampled."""

WORSE = 1.5
"""Up to this many times the usual share of mistakes is not clearly worse."""
_BETS = np.array([0.02, 0.05, 0.1, 0.2, 0.4])


def unlike_group(geometry: Geometry, batch: range) -> list[int]:
    """The batch's rows that lie together where earlier items do not, each far from those before.

    If the batch is like the earlier items, each of an item's neighbours is of the batch with the
    batch's share as its chance. Going outward from an item, the likelihood ratio of a far higher
    chance ever reaches T with probability at most 1 / T (Ville's inequality). T is the number of
    items over the risk, which allows for trying them all.
    """
    random, rows = np.random.default_rng(0), geometry.rows
    # One message that is sent many times is no group.
    rows = rows[geometry.near_duplicate_of[rows] == rows]
    earlier = random.permutation(rows[rows < batch.start])[:MOST_EARLIER]
    new = random.permutation(rows[(rows >= batch.start) & (rows < batch.stop)])[:MOST_NEW]
    if min(len(new), len(earlier)) < SMALLEST_GROUP:
        return []
    points, reach = geometry.features[new], LARGEST_NEIGHBORHOOD
    _, to_earlier = nearest_with_lengths(geometry.features[earlier], points, reach)
    others, to_new = (part[:, 1:] for part in nearest_with_lengths(points, points, reach + 1))
    # An earlier item comes first among equally near ones.
    order = np.argsort(np.hstack([to_earlier, to_new]), axis=1, kind="stable")[:, :reach]
    is_new = order >= to_earlier.shape[1]

    usual = TOLERANCE * len(new) / (TOLERANCE * len(new) + len(earlier))
    in_group = 1 - (1 - usual) / RARER
    evidence = np.where(is_new, math.log(in_group / usual), -math.log(RARER)).cumsum(axis=1)
    sizes = np.take_along_axis(is_new.cumsum(axis=1), evidence.argmax(axis=1)[:, None], 1)
    is_centre = evidence.max(axis=1) >= math.log(len(new) / GROUP_RISK)
    is_centre &= sizes[:, 0] + 1 >= SMALLEST_GROUP
    around = others[is_centre[:, None] & (np.arange(others.shape[1]) < sizes)]
    if not len(around):
        return []
    # The rim of a neighbourhood may hold ordinary items, which few of the centres share.
    members, counts = np.unique(np.append(around, np.flatnonzero(is_centre)), return_counts=True)
    ranked = members[np.argsort(-counts, kind="stable")]
    core = ranked[: (len(ranked) + 1) // 2]
    return new[np.append(core[_spread_out(points[core])], ranked[len(core) :])].tolist()


def _spread_out(points: np.ndarray) -> np.ndarray:
    """Their places from the first on, each as far as can be from those before it."""
    order, apart = [0], np.full(len(points), np.inf)
    while len(order) < len(points):
        apart = np.minimum(apart, np.linalg.norm(points - points[order[-1]], axis=1))
        apart[order[-1]] = -1
        order.append(int(apart.argmax()))
    return np.array(order)


def usual_loss(fit: Fit, known: LabelArrays, batch: range, target: Target) -> float | None:
    """The mean to expect of items like those before the batch. None if there are none.

    Take it when the batch comes: answers that contradict earlier ones would raise it.
    """
    earlier = fit.rows[: fit.rows.searchsorted(batch.start)]
    earlier = earlier[known.answers[earlier] != HELD_OUT]
    if not len(earlier) or len(fit.labels) < batch.stop:
        return None
    unaided, answers = _unaided(fit), known.answers[earlier]
    found = target.losses(unaided.labels[earlier], answers)
    return float(np.where(answers >= 0, found, 1 - unaided.confidence[earlier]).mean())


def _unaided(fit: Fit) -> Fit:
    """What the model says of each row without that row's own answer."""
    return fit.listing(fit.answered, fit.held_out_likeliest, fit.held_out_chances)


def worse_than_usual(
    usual: float,
    fit: Fit,
    known: LabelArrays,
    batch: range,
    evidence: Evidence,
    freezes: Sequence[Freeze],
    target: Target,
) -> Alert | None:
    """Whether the batch's labels hold more mistakes than a batch like the earlier items would.

    Either the mistakes that were found are already too many, or the random draws show that the
    rest must hold too many. `known` is of the whole pool, and `freezes` are the batch's.
    """
    unaided, answers = _unaided(fit), known.answers
    labels, rows = unaided.labels.copy(), np.arange(batch.start, batch.stop)
    size, rows = np.count_nonzero(answers[rows] != HELD_OUT), rows[answers[rows] >= 0]
    rows = rows[fit.covers(rows)]
    if freezes:  # Later fits have learnt from the draws, and would hide what these showed.
        since = np.intersect1d([one.item for one in evidence[freezes[0].count :]], rows).astype(int)
        labels[since] = freezes[0].labels[since]
    found = target.losses(labels[rows], answers[rows])
    tolerated = max(WORSE * usual, 1 - target.level)
    if tolerated >= 1 or not len(rows):
        return None
    most = math.ceil(bdtrik(1 - COUNT_RISK, size, tolerated))
    is_worse = found.sum() > most
    if freezes and not is_worse:
        undrawn = found[~freezes[0].is_drawn[rows]].sum()
        is_worse = _draws_show_more(freezes[0], known, target, most - undrawn)
    if not is_worse:
        return None
    wrong = rows[found > 0]
    surest_first = np.argsort(-unaided.confidence[wrong], kind="stable")
    return worse_alert(wrong[surest_first].tolist(), len(rows), usual)


def _draws_show_more(freeze: Freeze, known: LabelArrays, target: Target, total: float) -> bool:
    """The mirror image of `guarantee.bound`: it bets that the order holds more loss than this."""
    given = freeze.answers_in_order(known)
    draws = freeze.draws(target, given)
    losses = draws.losses * (given != NO_LABEL)
    expected = (total - np.cumsum(losses) + losses).clip(min=1e-9) / draws.weight_left
    gains = np.log1p(_BETS[:, None] * (losses / draws.weights / expected - 1))
    wealth = logsumexp(gains.cumsum(axis=1), axis=0) - math.log(len(_BETS))
    return bool(wealth.max(initial=0) >= -math.log(DRAW_RISK))
