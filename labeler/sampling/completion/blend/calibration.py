"""From the blend's scores to probabilities that mean what they say."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from labeler.sampling.completion.answers import Rows

USUAL_SHARPNESS = 5.0
"""What the first few answers are drawn toward."""

# The answers are no uniform sample, so what suits them is a little off for the pool. Both
# corrections are empirical, from the pools of benchmarks/real_pools.py.
HARDNESS = 0.45
"""Answers are picked for being hard, which shows the more the fewer classes share the doubt."""
TYPICALITY = 0.7
"""Each class's first answers are picked for being typical, so its name suits them too well."""


def sharpness_for(held_out: np.ndarray, columns: Rows, by_names: bool) -> float:
    """The factor by which scores are multiplied before their softmax."""
    answers, classes = held_out.shape

    def loss(log_sharpness: float) -> float:
        chances = log_softmax(np.exp(log_sharpness) * held_out, axis=1)
        straying = log_sharpness - np.log(USUAL_SHARPNESS)
        return float(straying**2 - chances[np.arange(answers), columns].sum())

    fitted = np.exp(minimize_scalar(loss, bounds=(-1, 4.5), options={"xatol": 0.01}).x)
    return float(
        fitted * (1 + HARDNESS / classes) / (1 + by_names * TYPICALITY * classes / answers)
    )
