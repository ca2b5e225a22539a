"""Worst-case bounds on the pool and the queries: Li et al. (2020), Proposition 1 and Theorem 1."""

import math
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.studies.circle_case import circle_measures, dense_sample, disc_share

# √9 − √8: how wide a tube, as a share of τ, still has the boundary's shape.
TUBE = 3 - math.sqrt(8)
DEFAULT_GAMMA_SHARE = 0.99
SMALLEST, LARGEST = 1e-60, 1e60
LEAST_GAMMA_SHARE = 1e-8
CHECKED_GAMMA_SHARE = 0.026
CURVE_POINTS = 50
CAVEAT = (
    "These are worst-case bounds, not a forecast. Real pools need far fewer labels: "
    "size a budget by simulation, or follow the stop advice."
)


@dataclass(frozen=True)
class BudgetPlan:
    """The inputs, named as in `plan_budget`, and what follows from them."""

    tau: float
    w: float
    gamma: float
    delta: float
    beta: float
    prior0: float
    rho0: float
    rho1: float
    h: float
    cover_fine: float
    cover_tube: float
    worked_case: bool
    given_pool_size: int | None

    @property
    def epsilon(self) -> tuple[float, float]:
        """The open range of ball radii that Proposition 1 admits."""
        return _epsilon_range(self.tau, self.w + self.gamma)

    @property
    def min_pool_size(self) -> int:
        """The least pool that satisfies equation 3. A passive learner labels all of it."""
        rarest = min(self.prior0 * self.rho0, (1 - self.prior0) * self.rho1)
        return math.floor((math.log(2 * self.cover_fine) - math.log(self._risk)) / rarest) + 1

    @property
    def pool_size(self) -> int:
        return self.given_pool_size or self.min_pool_size

    @property
    def queries(self) -> int:
        """The least number of queries that satisfies equation 2. It can exceed the pool."""
        return math.floor(self._random_queries + self._bisection_queries) + 1

    @property
    def _risk(self) -> float:
        """1 − √(1 − δ), without the cancellation."""
        return self.delta / (1 + math.sqrt(1 - self.delta))

    @property
    def _random_queries(self) -> float:
        return math.log(self.beta * self._risk) / math.log1p(-self.beta)

    @property
    def _bisection_queries(self) -> float:
        halvings = (self.pool_size - 1).bit_length()
        return self.pool_size * self.cover_tube * self.h * (halvings + 1)

    def check_circle(self, seed: int = 0, count: int = 5) -> list[dict[str, float]]:
        """Proposition 1 by experiment: a sampled circle's Betti numbers across the range of ε."""
        from labeler.topology.cech import labeled_cech_betti

        if self.gamma < CHECKED_GAMMA_SHARE * self.tau:
            raise InputError(
                f"The check needs γ ≥ {CHECKED_GAMMA_SHARE} τ: a finer sample is too large."
            )
        X, y = dense_sample(self.tau, self.w, self.gamma, seed)
        low, high = self.epsilon
        rows = []
        for epsilon in (low + (high - low) * np.linspace(0.001, 0.999, count)).tolist():
            b0, b1 = labeled_cech_betti(X, y, epsilon, self.gamma)
            rows.append({"epsilon": epsilon, "b0": b0, "b1": b1})
        return rows

    def to_dict(self) -> dict[str, Any]:
        gammas = np.linspace(0, TUBE * self.tau - self.w, CURVE_POINTS).tolist()
        lows, highs = zip(*(_epsilon_range(self.tau, self.w + g) for g in gammas), strict=True)
        inputs = asdict(self)
        del inputs["given_pool_size"]
        return inputs | {
            "max_w": TUBE * self.tau,
            "max_gamma": gammas[-1],
            "epsilon": list(self.epsilon),
            "min_pool_size": self.min_pool_size,
            "pool_size": self.pool_size,
            "queries": self.queries,
            "random_queries": self._random_queries,
            "bisection_queries": self._bisection_queries,
            "passive_labels": self.min_pool_size,
            "ratio": self.queries / self.min_pool_size,
            "caveat": CAVEAT,
            "epsilon_curve": {"gamma": gammas, "low": list(lows), "high": list(highs)},
            "bound_curve": self._bound_curve(),
        }

    def _bound_curve(self) -> dict[str, Any]:
        """The bounds against the overlap where the measures can follow it, else against δ."""
        least = replace(self, given_pool_size=None)
        if self.worked_case:
            share = self.gamma / (TUBE * self.tau - self.w)
            values = np.linspace(0, max(self.w, 0.93 * TUBE * self.tau), CURVE_POINTS).tolist()
            plans = [least._with_tube(w, share * (TUBE * self.tau - w)) for w in values]
        else:
            values = np.geomspace(
                min(self.delta, 1e-8), max(self.delta, 0.5), CURVE_POINTS
            ).tolist()
            plans = [replace(least, delta=delta) for delta in values]
        return {
            "over": "w" if self.worked_case else "delta",
            "values": values,
            "queries": [float(plan.queries) for plan in plans],
            "passive_labels": [float(plan.min_pool_size) for plan in plans],
        }

    def _with_tube(self, w: float, gamma: float) -> "BudgetPlan":
        measures: dict[str, Any] = circle_measures(self.tau, w, gamma, self.prior0)
        return replace(self, w=w, gamma=gamma, **measures)


def plan_budget(
    tau: float,
    w: float = 0.0,
    gamma: float | None = None,
    delta: float = 0.05,
    beta: float | None = None,
    *,
    prior0: float | None = None,
    rho0: float | None = None,
    rho1: float | None = None,
    h: float | None = None,
    cover_fine: float | None = None,
    cover_tube: float | None = None,
    pool_size: int | None = None,
) -> BudgetPlan:
    """How many items and queries recover the boundary's homology with probability 1 − `delta`.

    `tau` is the boundary's reach, `w` how far from it the classes overlap, `gamma` the graph's
    radius (by default 99% of the largest admissible), `beta` the smallest one-class component's
    share of the pool, and `prior0` is P(y = 0).

    The measures concern balls centred on the boundary: each class has at least `rho0` or `rho1`
    of its mass in one of radius γ/4, and at most `h` of all mass lies in one of radius w + γ.
    `cover_fine` and `cover_tube` balls of those radii cover the boundary. Give all five, or none
    for the worked case: a circle of radius `tau` in a 5 × 5 square.
    """
    _require("Assumption 1", "τ", tau)
    if not isinstance(w, Real) or not 0 <= w < TUBE * tau:
        raise InputError(f"Assumption 2 needs 0 ≤ w < (√9 − √8)τ = {TUBE * tau:.6g}; w is {w!r}.")
    max_gamma = TUBE * tau - w
    gamma = DEFAULT_GAMMA_SHARE * max_gamma if gamma is None else gamma
    if not isinstance(gamma, Real) or not 0 < gamma < max_gamma:
        raise InputError(
            f"Proposition 1 needs 0 < γ < (√9 − √8)τ − w = {max_gamma:.6g}; γ is {gamma!r}."
        )

    measures: dict[str, Any] = {"rho0": rho0, "rho1": rho1, "h": h}
    measures |= {"cover_fine": cover_fine, "cover_tube": cover_tube}
    worked_case = all(value is None for value in measures.values())
    shares: dict[str, Any] = {"beta": beta, "prior0": prior0}
    if worked_case:
        if gamma < LEAST_GAMMA_SHARE * tau:
            raise InputError(f"The worked case needs γ ≥ {LEAST_GAMMA_SHARE:g} τ; γ is {gamma!r}.")
        shares["prior0"] = disc_share(tau) if prior0 is None else prior0
        measures = circle_measures(tau, w, gamma, shares["prior0"])
        if beta is None:
            shares["beta"] = min(shares["prior0"], 1 - shares["prior0"])
    if missing := [name for name, value in (measures | shares).items() if value is None]:
        raise InputError(f"With measures of your own, also give {', '.join(missing)}.")
    for name, value in ({"prior0": shares["prior0"], "β": shares["beta"], "δ": delta}).items():
        _require("Theorem 1", name, value, below=1)
    _check_measures(measures)

    plan = BudgetPlan(
        float(tau),
        float(w),
        float(gamma),
        float(delta),
        **{name: float(value) for name, value in (shares | measures).items()},
        worked_case=worked_case,
        given_pool_size=None,
    )
    if pool_size is None:
        return plan
    if not plan.min_pool_size <= pool_size < LARGEST:
        raise InputError(
            f"Theorem 1 needs a pool of at least {plan.min_pool_size:,} items, not {pool_size:,}."
        )
    return replace(plan, given_pool_size=int(pool_size))


def _epsilon_range(tau: float, reach: float) -> tuple[float, float]:
    root = math.sqrt(max(0, reach**2 + tau**2 - 6 * tau * reach))
    return (reach + tau - root) / 2, (reach + tau + root) / 2


def _require(source: str, name: str, value: Any, below: float = math.inf) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < below):
        raise InputError(f"{source} needs 0 < {name} < {below:g}; {name} is {value!r}.")
    if not SMALLEST <= float(value) <= LARGEST:
        raise InputError(f"{name} must lie between {SMALLEST:g} and {LARGEST:g}, not {value!r}.")


def _check_measures(measures: dict[str, Any]) -> None:
    for name, value in measures.items():
        is_cover = name.startswith("cover")
        _require("Assumption 3", name, value)
        if value < 1 if is_cover else value > 1:
            limit = "is a number of balls, at least 1" if is_cover else "is a mass, at most 1"
            raise InputError(f"In Assumption 3, {name} {limit}; it is {value!r}.")
