"""The likeliest classes, for the questions that may show them.

People rubber-stamp, so an answer that takes one is only a guess to the guarantee. Its validity
therefore does not depend on which questions show them.
"""

import random

from labeler.sampling.completion.result import CONSTANT, NO_CLASS, Completion
from labeler.sampling.strategies.strategy import BISECTION, HUNT, Query
from labeler.service.labeling.rounds import Round

BLIND = 0.15
"""The share of ordinary questions that show none, so that a check looks like any of them."""
LEAST_CHANCE = 0.02
"""A class that is less likely is only in the way."""


def suggestions_for(round_: Round, query: Query) -> list[int]:
    """Best first. None for a draw, a gold question, or an item that was asked before."""
    fit, row = suggesting_fit(round_), int(query.item)
    if fit is None or query.audit or query.phase not in (BISECTION, HUNT):
        return []
    if row >= len(fit.labels) or not may_suggest(round_, row):
        return []
    # To suggest every class would say nothing, and mark every answer.
    most = len(round_.project.classes) - 1
    likeliest = zip(fit.likeliest[row, :most].tolist(), fit.chances[row], strict=False)
    return [label for label, chance in likeliest if label != NO_CLASS and chance >= LEAST_CHANCE]


def suggesting_fit(round_: Round) -> Completion | None:
    if not round_.project.show_suggestions:
        return None
    fit = round_.cache.guidance(round_.session, round_.project)
    return None if fit is None or fit.model == CONSTANT else fit


def may_suggest(round_: Round, row: int) -> bool:
    """Blindness goes by item, so that no reload shows a question both ways."""
    tally = round_.ledger.tally
    if (
        row in tally.removed
        or row in tally.labels
        or row in tally.votes
        or row in tally.tied
        or row in tally.held_out
    ):
        return False
    return random.Random(f"{round_.project.seed}/blind/{row}").random() >= BLIND
