"""Gaussian-process classification by expectation propagation, allowing for wrong answers.

An item is in the class where a latent field is positive. An answer gives that sign, or with a
small probability the other one. See Rasmussen and Williams, Gaussian Processes for Machine
Learning, section 3.6.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg.blas import dger
from scipy.special import ndtr

from labeler.sampling.answers import Floats

MAX_SWEEPS = 8
SETTLED = 0.05
"""A site is left alone if it would move its item by less than this many standard deviations."""


@dataclass(frozen=True)
class Sites:
    """The Gaussian factors that stand in for the answers, and what they imply."""

    precision: Floats
    shift: Floats
    agreement: Floats
    """For each answer, the probability that all the others give to its sign."""
    log_evidence: float


def propagate(
    prior: Floats, signs: Floats, blur: float, flips: Floats, start: Sites | None = None
) -> Sites:
    """Fit to `signs` (±1), given the field's covariance `prior` (m, m).

    `blur` is the variance of the noise added to the field, and `flips` each answer's probability
    of being wrong whatever the field says.
    """
    size = len(signs)
    precision = start.precision.copy() if start else np.zeros(size)
    shift = start.shift.copy() if start else np.zeros(size)
    covariance = np.array(prior, order="F")
    if start:
        half = whitener(prior, precision) @ prior
        covariance -= half.T @ half
    mean = covariance @ shift
    pending = np.arange(size)
    for _ in range(MAX_SWEEPS):
        for i in pending.tolist():
            variance, centre = float(covariance[i, i]), float(mean[i])
            old = float(precision[i]), float(shift[i])
            new = _refit_site(centre, variance, *old, float(signs[i]), blur, float(flips[i]))
            gain, pull = new[0] - old[0], new[1] - old[1]
            damping = 1 + gain * variance
            step = (pull - gain * centre) / damping
            if abs(step) * math.sqrt(variance) + abs(gain * variance) < SETTLED / 10:
                continue
            column = covariance[:, i].copy()
            dger(-gain / damping, column, column, a=covariance, overwrite_a=True)
            mean += step * column
            precision[i], shift[i] = new
        cavity = _Cavity(mean, np.diag(covariance), precision, shift, signs, blur, flips)
        pending = np.flatnonzero(cavity.mismatch > SETTLED)
        if not len(pending):
            break
    root = np.sqrt(precision)
    log_determinant = 2 * np.log(np.diag(_factor(prior, root))).sum()
    log_evidence = cavity.log_scale + (shift @ mean - log_determinant) / 2
    return Sites(precision, shift, cavity.agreement, float(log_evidence))


def whitener(prior: Floats, precision: Floats) -> Floats:
    """W such that the answers lower the covariance of x and y by (W k(x)) · (W k(y))."""
    root = np.sqrt(precision)
    solved: Floats = linalg.solve_triangular(
        _factor(prior, root), np.diag(root), lower=True, check_finite=False
    )
    return solved


def _factor(prior: Floats, root: Floats) -> Floats:
    scaled = root[:, None] * prior * root + np.eye(len(root))
    factor: Floats = linalg.cholesky(scaled, lower=True, overwrite_a=True, check_finite=False)
    return factor


def _refit_site(
    mean: float,
    variance: float,
    precision: float,
    shift: float,
    sign: float,
    blur: float,
    flip: float,
) -> tuple[float, float]:
    """The site's precision and shift that match the true likelihood's moments."""
    spread = variance / max(1 - precision * variance, 1e-9)
    centre = spread * (mean / variance - shift)
    width = math.sqrt(spread + blur)
    z = max(sign * centre / width, -30.0)
    mass = flip + (1 - 2 * flip) * math.erfc(-z / math.sqrt(2)) / 2
    slope = (1 - 2 * flip) * math.exp(-z * z / 2) / (math.sqrt(2 * math.pi) * mass)
    # A doubted answer would widen the posterior. Holding it level keeps every matrix definite.
    curvature = max(slope * (z + slope), 0.0) / (spread + blur)
    precision = curvature / (1 - curvature * spread)
    return precision, precision * centre + sign * slope / width * (1 + precision * spread)


class _Cavity:
    """Every answer seen from all the others, at once."""

    def __init__(
        self,
        mean: Floats,
        variance: Floats,
        precision: Floats,
        shift: Floats,
        signs: Floats,
        blur: float,
        flips: Floats,
    ) -> None:
        spread = variance / np.maximum(1 - precision * variance, 1e-9)
        centre = spread * (mean / variance - shift)
        width = np.sqrt(spread + blur)
        z = np.maximum(signs * centre / width, -30)
        self.agreement = ndtr(z)
        mass = flips + (1 - 2 * flips) * self.agreement
        slope = (1 - 2 * flips) * np.exp(-z * z / 2) / (np.sqrt(2 * np.pi) * mass)
        wanted_mean = centre + signs * slope * spread / width
        wanted_variance = spread - np.maximum(slope * (z + slope), 0) * (spread / width) ** 2
        self.mismatch = np.abs(wanted_mean - mean) / np.sqrt(variance)
        self.mismatch += np.abs(wanted_variance / variance - 1) / 2
        gaussian = centre**2 / spread - mean**2 / variance + np.log(spread / variance)
        self.log_scale = float(np.sum(np.log(mass) + gaussian / 2))
