"""How far to trust imported labels that nobody has checked."""

import numpy as np

from labeler.sampling.completion.answers import Answers, Floats
from labeler.sampling.completion.label_noise import tempered

RATES = np.geomspace(0.01, 0.5, 24)
"""The shares of them that may be wrong. Mistakes that agree with each other cannot be seen here."""


def trust_in_guesses(
    answers: Answers, agreement: Floats | None, class_count: int
) -> tuple[float, Floats]:
    """The share that is wrong, and each one's chance of being right, given the others' view."""
    if agreement is None:
        return RATES[0], np.full(np.count_nonzero(answers.guessed), 1 - RATES[0])
    right = tempered(agreement[answers.guessed])
    wrong = (1 - right) / (class_count - 1)
    rate = max(RATES, key=lambda rate: np.log((1 - rate) * right + rate * wrong).sum())
    return float(rate), (1 - rate) * right / ((1 - rate) * right + rate * wrong)
