"""How often answers are wrong, and which ones probably are."""

import numpy as np

from labeler.sampling.completion.answers import Answers, Floats

RATES = np.geomspace(1e-3, 0.3, 24)
ODDITY = 0.002
"""The share of items that truly differ from their neighbourhood, however often one asks."""


def flip_chances(answers: Answers, squares: Floats, rate: float) -> Floats:
    """Each answer's chance of being no guide to its neighbourhood, given the squared distances."""
    nearest = np.argmin(squares + np.diag(np.full(len(answers), np.inf)), axis=1)
    # Two odd items side by side are a region, not a coincidence.
    oddity = np.where(answers.labels[nearest] == answers.labels, ODDITY**3, ODDITY)
    return oddity + _wrong(answers.lead, rate)


def first_slip_rate(answers: Answers) -> float:
    """A rate to start from: the share of answers that were outvoted."""
    return min((answers.outvoted + 0.2) / (len(answers) + 40), float(RATES[-1]))


def slip_rate(answers: Answers, agreement: Floats) -> float:
    """The rate's posterior mean, given how well the neighbours agree with each answer."""
    right, slipped = (1 - RATES[:, None]) ** _leads(answers), RATES[:, None] ** _leads(answers)
    fits = _tempered(agreement)
    log_likelihood = np.log(fits * right + (1 - fits) * slipped).sum(axis=1)
    log_likelihood += answers.outvoted * np.log(RATES * (1 - RATES))
    posterior = np.exp(log_likelihood - log_likelihood.max())
    return float(posterior @ RATES / posterior.sum())


def doubts(answers: Answers, agreement: Floats, rate: float) -> Floats:
    """Each answer's probability of being a slip."""
    wrong, fits = _wrong(answers.lead, rate), _tempered(agreement)
    return wrong * (1 - fits) / (wrong * (1 - fits) + (1 - wrong) * fits)


def _leads(answers: Answers) -> Floats:
    # A firm label says nothing about how often people slip.
    return np.where(np.isinf(answers.lead), 0, np.minimum(answers.lead, 20))


def _wrong(lead: Floats, rate: float) -> Floats:
    odds = (rate / (1 - rate)) ** lead
    return odds / (1 + odds)


def _tempered(agreement: Floats) -> Floats:
    return ODDITY + (1 - 2 * ODDITY) * agreement
