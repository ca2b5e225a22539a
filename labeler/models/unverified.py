"""How far to trust imported labels that nobody has checked.

The model learns from them, so it takes their mistakes for overlap between the classes. It can rank
them, but how many are wrong is learnt mostly from those that people have since answered.
"""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from labeler.evidence import NO_LABEL
from labeler.models.answers import Answers, Floats
from labeler.models.label_noise import tempered
from labeler.models.model import Model

RATES = np.r_[np.geomspace(0.003, 0.5, 24), 0.6, 0.7, 0.8, 0.9, 0.97]
"""The shares of them that may be wrong."""
HEED = np.r_[0, np.geomspace(0.4, 2.5, 5)]
"""The powers to which the model's odds against one may deserve to be raised."""
PRIOR_CHECKS = 20
"""How many checks it is worth to see that the model predicts them no better than chance."""


def trust_in_imports(
    answers: Answers, model: Model | None, class_count: int
) -> tuple[float, Floats]:
    """The share that is wrong, and each one's chance of being right, given the others' view."""
    against, contradicted = _against(answers, model, class_count), 0.0
    if model is not None:
        contradicted = expit(against[answers.imported != NO_LABEL] + np.log(class_count - 1)).mean()
    return trust_by_odds(answers, against, contradicted, class_count)


def trust_by_odds(
    answers: Answers, against: Floats, contradicted: float, class_count: int
) -> tuple[float, Floats]:
    """The same, given the log odds against each import, and the share that is contradicted."""
    checked = (answers.imported != NO_LABEL) & ~answers.unverified
    signs = np.where(answers.imported == answers.labels, -1, 1)[checked]
    bases, heeds = (grid.ravel() for grid in np.meshgrid(logit(RATES), HEED))
    odds = bases[:, None] + heeds[:, None] * against[checked]
    fits = _log_prior(contradicted, class_count, bases, heeds)
    fits += log_expit(signs * odds).sum(axis=1)
    base, heed = np.stack([bases, heeds]) @ softmax(fits)
    return float(expit(base)), expit(-base - heed * against[answers.unverified])


def _log_prior(contradicted: float, class_count: int, bases: Floats, heeds: Floats) -> Floats:
    """Given the share of imports that the other labels contradict.

    Overlapping classes contradict too, so the share has weight only as it nears that of random
    labels. Only then may most imports be wrong, or the model that learnt from them be worthless.
    """
    randomness = np.clip(contradicted / (1 - 1 / max(class_count, 2)), 1e-3, 1) ** 4
    as_checks = contradicted * log_expit(bases) + (1 - contradicted) * log_expit(-bases)
    is_extreme = (bases > 0.1) | (heeds == 0)
    return PRIOR_CHECKS * randomness * as_checks + is_extreme * np.log(randomness)


def _against(answers: Answers, model: Model | None, class_count: int) -> Floats:
    """For each item, the log odds that the other items give to another class than the imported."""
    if model is None:
        return np.zeros(len(answers))
    chances = model.held_out() * (model.classes == answers.imported[:, None])
    return -logit(tempered(chances.sum(axis=1, dtype=float))) - np.log(class_count - 1)
