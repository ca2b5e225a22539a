"""Where the model expects the labels to be wrong. This steers queries, and no bound rests on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln, softmax

from labeler.evidence import NO_LABEL, LabelArrays, Labels
from labeler.guarantee.freeze import Freeze
from labeler.models.fit import Fit
from labeler.targets.target import Target

UNFORESEEN = 0.25
"""On real pools about this share of the mistakes lie among the labels that look sure."""
TRUST = 24.0
"""The model's own expectation weighs as much as this many mistakes found by random draws.

On real pools it is off by about a fifth, which is as far as a count of this many strays by chance.
"""
SLIGHT_TRUST, MISLED = 0.5, 0.03
"""In a share MISLED of projects the model is far off, and weighs only as SLIGHT_TRUST mistakes."""
LOPSIDED = (0.75, 0.9)
"""Between these shares of the largest class, the errors in what the model expects double."""


@dataclass(frozen=True, eq=False)
class ExpectedLosses:
    fit: Fit
    known: LabelArrays
    freeze: Freeze | None = None
    """Its draws show how far the model is too sure."""

    @cached_property
    def rows(self) -> np.ndarray:
        """Those of the fit that are not settled."""
        rows = self.fit.rows
        return rows[self.known.answers[rows] == NO_LABEL]

    @cached_property
    def stands_for(self) -> np.ndarray | None:
        """For each of `rows`, how many of the pool's it stands for. None if each is just itself."""
        if not self.fit.is_sampled or not len(self.rows):
            return None
        added = self.known.unsettled(len(self.fit.labels))
        if not (others := self.known.unsettled() - added - len(self.rows)):
            return None
        # A fit has every row with an imported label, whether or not the sample has.
        is_plain = self.known.unverified[self.rows] == NO_LABEL
        is_plain |= not is_plain.any()
        return 1 + is_plain * (others / np.count_nonzero(is_plain))

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """Of `rows`, so that their sum is of the whole pool."""
        return values if self.stands_for is None else values * self.stands_for

    def total(self, target: Target, labels: Labels) -> float:
        """The sum of `losses` over the whole pool."""
        return float(self.scaled(self.losses(target, labels)).sum())

    @cached_property
    def newest(self) -> Labels:
        """The fit's labels for `rows`, under any imported ones."""
        imported = self.known.unverified[self.rows]
        return np.where(imported == NO_LABEL, self.fit.labels[self.rows], imported)

    @cached_property
    def frozen(self) -> Labels:
        """The same with the freeze's, where it has one."""
        labels = self.newest.copy()
        if self.freeze is not None:
            older = self.rows[self.rows < len(self.freeze.labels)]
            labels[: len(older)] = self.freeze.labels[older]
        return labels

    @cached_property
    def error_scale(self) -> float:
        """How far off these expectations may be, from 1 (as usual) to 2.

        Answers say little of the few mistakes that are spread over a vast class.
        """
        largest = self.fit.largest_share
        return float(np.interp(largest, LOPSIDED, (1, 2)))

    def losses(self, target: Target, labels: Labels) -> np.ndarray:
        """The loss to expect for each of `rows`, if they are given these labels."""
        if (key := (target.key, target.parameter)) not in self._of_newest:
            self._of_newest[key] = target.expected_losses(self.fit, self.rows, self.newest)
        own = self._of_newest[key]
        losses = (
            own if labels is self.newest else target.expected_losses(self.fit, self.rows, labels)
        )
        level = own.mean() if len(own) else 0.0
        scaled = self._underestimate(target) * ((1 - UNFORESEEN) * own + UNFORESEEN * level)
        # No label is likelier wrong than the model says, once it says that it is a toss-up.
        return (np.minimum(scaled, np.maximum(own, 0.5)) + losses - own).clip(1e-9, 1)

    def allowed(self, target: Target) -> float:
        """The loss that the target will allow."""
        losses = self.losses(target, self.newest)
        return target.expected_allowance(
            self.known, self.fit, self.rows, self.newest, losses, self.scaled
        )

    @cached_property
    def _of_newest(self) -> dict[tuple[int, float], np.ndarray]:
        """The model's own losses, which depend on a target's level only through its parameter."""
        return {}

    def _on_random_draws(self, target: Target) -> tuple[float, float]:
        """The loss on the rows drawn at random, and what the model expected there."""
        if self.freeze is None or (claim := self.freeze.claim(target)) is None:
            return 0.0, 0.0
        given = self.freeze.answers_in_order(self.known)[: len(claim.expected)]
        losses, answered = self.freeze.draws(claim.target, given).losses, given != NO_LABEL
        foreseen = claim.expected[: len(given)][answered]
        return float(losses[answered].sum()), float(foreseen.sum())

    def _underestimate(self, target: Target) -> float:
        """By what factor the true loss exceeds that which the model's chances imply."""
        lost, expected = self._on_random_draws(target)
        # The mean of a Poisson rate under a mixture of two gamma priors.
        trust = np.array([TRUST, SLIGHT_TRUST])
        fits = gammaln(lost + trust) - (lost + trust) * np.log(expected + trust)
        fits += trust * np.log(trust) - gammaln(trust) + np.log([1 - MISLED, MISLED])
        factor = float(softmax(fits) @ ((lost + trust) / (expected + trust)))
        return self.fit.overconfidence * factor
