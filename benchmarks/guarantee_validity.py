"""How often the stopping rule is false, on arrays, beside a Clopper–Pearson rule.

    python -m benchmarks.guarantee_validity

Its figures are in docs/method/stopping.md. The setting is hostile: mistakes are skipped more
often and answered later than the other rows, and the weights may point away from them.
"""

from dataclasses import dataclass

import click
import numpy as np
from scipy.special import betaincinv

from labeler.evidence import LabelArrays
from labeler.guarantee.evaluation import guarantee_by
from labeler.guarantee.freeze import Freeze, drawn_order, risk_of
from labeler.targets.choice import ACCURACY, Targets

POOL, ALLOWED = 2000, 100
"""95% of the pool, or 90% of a class that is half of it."""
SOUGHT, INTRUDERS = 1, 30
WRONG = (101, 110, 125, 150, 200)
TARGETS = {ACCURACY: Targets(0.95), SOUGHT: Targets(0.5, {SOUGHT: 0.9})}
SKIPPED, DELAY = 0.02, 5.0
"""For a right label. A wrong one has twice each."""


@dataclass(frozen=True)
class Trial:
    key: int
    truth: np.ndarray
    freeze: Freeze
    answered: np.ndarray
    """Rows, as their answers arrive."""
    false_until: int
    """With up to this many answers, the export still misses its target."""

    @classmethod
    def of(cls, key: int, wrong: int, seed: int, tilt: float = 0, hostile: bool = True) -> "Trial":
        """A positive `tilt` favours the mistakes in the draws, and a negative one the others."""
        random, rows = np.random.default_rng([seed, wrong]), np.arange(POOL)
        truth = (rows < POOL // 2).astype(np.int16)
        is_lost = rows < wrong
        is_wrong = is_lost | ((key != ACCURACY) & (rows >= POOL - INTRUDERS))
        weights = 1 + abs(tilt) * random.random(POOL) * (is_wrong == (tilt > 0))
        order = drawn_order(weights := weights.astype(np.float32), random)
        freeze = Freeze(
            np.where(is_wrong, 1 - truth, truth),
            order.astype(np.int32),
            weights[order],
            np.array([key]),
            np.array([risk_of(0)]),
            np.array([TARGETS[key].each[-1].parameter]),
            np.empty((1, 0), np.float32),
            count=0,
        )
        trouble = hostile * (1 + is_wrong[order])
        arrival = np.argsort(rows + DELAY * trouble * random.exponential(size=POOL))
        answered = order[arrival[(random.random(POOL) >= SKIPPED * trouble)[arrival]]]
        left = wrong - np.cumsum(is_lost[answered])
        return cls(key, truth, freeze, answered, int(np.count_nonzero(left > ALLOWED)))

    def holds_after(self, count: int) -> bool:
        known, rows = LabelArrays.of(POOL), self.answered[:count]
        known.answers[rows] = self.truth[rows]
        return guarantee_by(self.freeze, known, TARGETS[self.key]).bounds[self.key].holds

    def is_false(self, every_draw: bool = False) -> bool:
        """More answers never withdraw the rule's claim, so its last chance to be false decides."""
        first = 0 if every_draw else self.false_until
        return any(map(self.holds_after, range(first, self.false_until + 1)))

    def fools_clopper_pearson(self) -> bool:
        """The rule: stop once the one-sided 95% bound allows the loss among the rows left."""
        rows = self.answered[: self.false_until]
        is_lost = self.freeze.labels[rows] < self.truth[rows]
        lost, seen = np.cumsum(is_lost), np.arange(1, len(rows) + 1)
        rate = np.where(lost < seen, betaincinv(lost + 1, (seen - lost).clip(min=1), 0.95), 1)
        return bool((rate * (POOL - seen) <= ALLOWED).any())


def false_share(key: int, wrong: int, runs: int, tilt: float = 0, hostile: bool = True) -> float:
    trials = (Trial.of(key, wrong, seed, tilt, hostile) for seed in range(runs))
    return sum(trial.is_false() for trial in trials) / runs


def fooled_share(wrong: int, runs: int) -> float:
    trials = (Trial.of(ACCURACY, wrong, seed) for seed in range(runs))
    return sum(trial.fools_clopper_pearson() for trial in trials) / runs


@click.command(help=__doc__)
@click.option("--runs", default=2000)
def main(runs: int) -> None:
    click.echo(f"| Wrong labels, of {ALLOWED} allowed | {' | '.join(map(str, WRONG))} |")
    click.echo("| --- " * (len(WRONG) + 1) + "|")
    settings = {
        "every draw answered in turn": (0, False),
        "skips and delays": (0, True),
        "those, and misleading weights": (-3, True),
    }
    for key, kind in ((ACCURACY, "Accuracy"), (SOUGHT, "Recall")):
        for name, setting in settings.items():
            shares = (f"{false_share(key, wrong, runs, *setting):.1%}" for wrong in WRONG)
            click.echo(f"| {kind}: {name} | {' | '.join(shares)} |")
    shares = (f"{fooled_share(wrong, runs):.1%}" for wrong in WRONG)
    click.echo(f"| Clopper–Pearson, with skips and delays | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
