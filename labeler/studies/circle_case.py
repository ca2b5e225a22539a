"""The worked case of Theorem 1: the boundary is a circle of radius τ, centred in a 5 × 5 square.

Class 0 is uniform on the disc of radius τ + w, and class 1 on the square outside radius τ − w.
"""

import math

import numpy as np

from labeler.errors import InputError

SIDE = 5.0


def disc_share(tau: float) -> float:
    """The share of the square that lies inside the boundary."""
    return math.pi * tau**2 / SIDE**2


def circle_measures(tau: float, w: float, gamma: float, prior0: float) -> dict[str, float]:
    """The measures of Assumption 3, and the covering numbers."""
    if tau + w + gamma > SIDE / 2:
        raise InputError(
            f"The worked case needs τ + w + γ ≤ {SIDE / 2:g} to fit its square. "
            "For another boundary, give the measures."
        )

    def masses(radius: float) -> tuple[float, float]:
        """What each class puts in a ball centred on the boundary."""
        outside = math.pi * radius**2 - _shared_area(radius, tau - w, tau)
        return (
            _shared_area(radius, tau + w, tau) / (math.pi * (tau + w) ** 2),
            outside / (SIDE**2 - math.pi * (tau - w) ** 2),
        )

    rho0, rho1 = masses(gamma / 4)
    wide0, wide1 = masses(w + gamma)
    return {
        "rho0": rho0,
        "rho1": rho1,
        "h": prior0 * wide0 + (1 - prior0) * wide1,
        "cover_fine": math.ceil(math.pi / math.asin(gamma / 4 / tau)),
        "cover_tube": math.ceil(math.pi / math.asin((w + gamma) / tau)),
    }


def dense_sample(tau: float, w: float, gamma: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Items of both classes that are γ/2-dense in the circle, as Proposition 1 asks.

    Each class has one item within γ/4 of each of a ring of points γ/2 apart at most, and as many
    again anywhere on its side of the tube of radius w + γ.
    """
    rng = np.random.default_rng(seed)
    count = math.ceil(4 * math.pi * tau / gamma)
    ring = np.exp(2j * np.pi * np.arange(count) / count)
    classes = []
    for outward in (-1, 1):
        depth = rng.uniform(-min(w, gamma / 8), gamma / 8, count)
        along = rng.uniform(-gamma / 8, gamma / 8, count)
        classes.append(ring * np.exp(1j * along / tau) * (tau + outward * depth))
        radius = tau + outward * rng.uniform(-w, w + gamma, count)
        classes.append(radius * np.exp(2j * np.pi * rng.random(count)))
    points = np.concatenate(classes)
    return np.column_stack([points.real, points.imag]), np.repeat([0, 1], 2 * count)


def _shared_area(small: float, large: float, apart: float) -> float:
    """The area common to two discs, in a form that keeps its digits when one is tiny."""
    gap = apart - large
    if abs(gap) >= small:
        return math.pi * small**2 if gap < 0 else 0.0
    small_angle = math.acos((small**2 + gap * (apart + large)) / (2 * apart * small))
    large_angle = 2 * math.asin(math.sqrt((small**2 - gap**2) / (4 * apart * large)))
    return sum(
        radius**2 * (angle - math.sin(2 * angle) / 2)
        for radius, angle in ((small, small_angle), (large, large_angle))
    )
