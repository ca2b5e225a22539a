"""What the advice says of how well the team agrees."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from labeler.advice import Agreement, Confusion
from labeler.evidence import LabelArrays
from labeler.guarantee.planner import FreezePlanner
from labeler.loop.scoring import exact_range
from labeler.models.weighed_answers import WeighedAnswers
from labeler.voting.standard import ONE_ANSWER

LISTED_PAIRS, EXAMPLES = 5, 3
JUDGED_FROM = 20
"""With fewer repeats, how well the standard repeats would be little more than a guess."""
LEEWAY = 0.02
"""The estimate of that is off by about this much, so a target must lie further above it."""
OFFERED_STEP = 0.05


def agreement_of(
    planner: FreezePlanner, weighed: WeighedAnswers, names: Sequence[str]
) -> Agreement | None:
    known, targets = planner.known, planner.targets
    if not (repeats := len(known.repeats)):
        return None
    agreed, repeatability, offered = repeats - sum(map(bool, known.repeats.values())), None, None
    if agreed < repeats >= JUDGED_FROM:
        repeatability = weighed.repeatability(np.random.default_rng(0))
        if repeatability + LEEWAY < targets.accuracy:
            offered = max(round(OFFERED_STEP * math.floor(repeatability / OFFERED_STEP), 2), 0.5)
    low, high = exact_range(agreed, repeats)
    return Agreement(
        repeats=repeats,
        agreed=agreed,
        low=low,
        high=high,
        confusions=_confusions(known, names),
        chose_consensus=targets.standard is None and known.standard != ONE_ANSWER,
        answers_per_check=planner.answers_per_row,
        repeatability=repeatability,
        meaningful_target=offered,
    )


def _confusions(known: LabelArrays, names: Sequence[str]) -> list[Confusion]:
    rows: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    # An item that was given only two classes is the better example of their confusion.
    for given in sorted(known.votes.values(), key=lambda one: len({v.label for v in one.votes})):
        for pair in known.space.confusions((vote.label for vote in given.votes), names):
            rows[pair].append(given.item)
    return [
        Confusion(classes=list(pair), items=len(rows[pair]), rows=rows[pair][:EXAMPLES])
        for pair in sorted(rows, key=lambda pair: -len(rows[pair]))[:LISTED_PAIRS]
    ]
