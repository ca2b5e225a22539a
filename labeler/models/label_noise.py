"""How often people slip, and which answers probably are slips.

An answer is doubted at a rate learnt only from items that were asked again, because a model that
disagrees with an answer is often wrong itself. The Gaussian process's likelihood has to allow for
every contradiction, so its rate is learnt from the neighbours too.
"""

import numpy as np

from labeler.models.answers import Answers, Floats, Rows

RATES = np.geomspace(1e-3, 0.3, 24)
ODDITY = 0.002
"""The share of items that truly differ from their neighbourhood, however often one asks."""


def agreement(chances: Floats, classes: Rows, labels: Rows) -> Floats:
    """The probability that each row of `chances` gives to its label; 0 if that has no column."""
    return (chances * (classes == labels[:, None])).sum(axis=1)


def doubts(answers: Answers, agreed: Floats, class_count: int) -> Floats:
    """Each answer's probability of being a slip, given the probability that the others give it."""
    return doubts_by_odds(answers, (1 - tempered(agreed)) / tempered(agreed) / (class_count - 1))


def doubts_by_odds(answers: Answers, against: Floats) -> Floats:
    """The same, given how much likelier each answer is if its person slipped than if not."""
    wrong = slip_chance(answers.lead, _slip_rate_by_rechecks(answers, against))
    return wrong * against / (wrong * against + 1 - wrong)


def slip_chance(lead: Floats, rate: float) -> Floats:
    """That a label is wrong though it leads by this many answers."""
    odds = (rate / (1 - rate)) ** lead
    return odds / (1 + odds)


def tempered(agreed: Floats) -> Floats:
    """Kept away from 0 and 1, since any item may be an odd one."""
    return ODDITY + (1 - 2 * ODDITY) * agreed


def _slip_rate_by_rechecks(answers: Answers, against: Floats) -> float:
    """The posterior mean. Confirming an answer lowers it the more, the odder that answer looked."""
    again = answers.repeats > 0
    disputed = answers.disputed[again]
    # An answer that was overturned looked as odd as the one that replaced it looks likely.
    looked = np.where(disputed, np.maximum(against[again], 1 / against[again]), against[again])
    odds = RATES[:, None] / (1 - RATES[:, None]) * looked
    log_likelihood = np.log(np.where(disputed, odds, 1) / (1 + odds)).sum(axis=1)
    return _mean_rate(log_likelihood)


def flip_chances(answers: Answers, squares: Floats, rate: float) -> Floats:
    """Each answer's chance of contradicting its neighbourhood, given the squared distances."""
    nearest = np.argmin(squares + np.diag(np.full(len(answers), np.inf)), axis=1)
    # Two odd items side by side are a region, not a coincidence.
    oddity = np.where(answers.labels[nearest] == answers.labels, ODDITY**3, ODDITY)
    return oddity + slip_chance(answers.lead, rate)


def first_slip_rate(answers: Answers) -> float:
    """A rate to start from: the share of answers that were outvoted."""
    return min((answers.outvoted + 0.2) / (len(answers) + 40), float(RATES[-1]))


def slip_rate_by_neighbors(answers: Answers, agreed: Floats) -> float:
    """The rate's posterior mean, given how well the neighbours agree with each answer."""
    right, slipped = (1 - RATES[:, None]) ** _leads(answers), RATES[:, None] ** _leads(answers)
    fits = tempered(agreed)
    log_likelihood = np.log(fits * right + (1 - fits) * slipped).sum(axis=1)
    log_likelihood += answers.outvoted * np.log(RATES * (1 - RATES))
    return _mean_rate(log_likelihood)


def _leads(answers: Answers) -> Floats:
    # A firm label says nothing about how often people slip.
    return np.where(np.isinf(answers.lead), 0, np.minimum(answers.lead, 20))


def _mean_rate(log_likelihood: Floats) -> float:
    """The posterior mean, given the log likelihood of each of `RATES`."""
    posterior = np.exp(log_likelihood - log_likelihood.max())
    return float(posterior @ RATES / posterior.sum())
