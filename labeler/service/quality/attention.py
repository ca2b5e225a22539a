"""What waits for a manager, cheaply enough for every page's tabs."""

import math
from dataclasses import dataclass

from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.service.project_view import manager_view
from labeler.service.quality.measures import quality

_GROWTH = 1.01
"""Judging people reads every answer, so it is done again once the log has grown by this factor."""


@dataclass(frozen=True)
class Attention:
    tied: int
    skipped: int
    standing_out: list[str]
    """The team's annotators who are clearly worse than the others, and not yet set aside."""


def attention(site: Installation, actor: Person, name: str) -> Attention:
    with manager_view(site, actor, name) as (_, _, ledger, cache):
        tally = ledger.tally
        tied, skipped = len(tally.tied), len(ledger.skipped() - tally.tied.keys())
        if not tally.has_comparisons:
            return Attention(tied, skipped, [])
        state = int(math.log(ledger.position, _GROWTH)), sorted(ledger.set_aside)
        judged_at, names = cache.standing_out.get(ledger.question, (None, []))
    if judged_at != state:
        people = quality(site, actor, name).annotators
        names = [one.name for one in people if one.concern and not (one.set_aside or one.imported)]
        cache.standing_out[ledger.question] = state, names
    return Attention(tied, skipped, names)
