"""How often the guarantee of tags is false, on arrays.

    python -m benchmarks.tags.validity

Its figure is in docs/method/stopping.md. The frozen labels miss their target of 0.9, and a
run is false if the guarantee holds while the export still does. Each figure is the worst over how
far they miss it.
"""

from dataclasses import dataclass

import click
import numpy as np

from labeler.evidence import LabelArrays
from labeler.guarantee.evaluation import guarantee_by
from labeler.guarantee.freeze import Freeze, drawn_order, risk_of
from labeler.label_space import Tags
from labeler.targets.choice import ACCURACY, Targets

SPACE = Tags(12)
TARGETS = Targets(0.9, space=SPACE)
EXCESSES = (1.15, 1.5, 2.0)
"""The frozen labels' loss, over that allowed."""
MISTAKES = {
    "One tag of two is missed": [(0b11, 0b01)],
    "One tag of four is missed": [(0b1111, 0b0111)],
    "Sets are wholly wrong": [(0, 1), (1, 0), (0b01, 0b10)],
    "All kinds": [(0, 1), (0b11, 0b01), (0b1111, 0b0111), (0b001, 0b111), (0b011, 0b110)],
}
"""True sets, each with the one that is frozen in its place."""
SKIPPED, DELAY, TILT = 0.02, 5.0, 3.0
"""A wrong label has twice the first two. A right one weighs up to so much more in the draws."""


@dataclass(frozen=True)
class Trial:
    truth: np.ndarray
    freeze: Freeze
    answered: np.ndarray
    """Rows, as their answers arrive."""
    false_until: int
    """With up to this many answers, the export still misses its target."""

    @classmethod
    def of(cls, kind: str, size: int, excess: float, seed: int, is_hostile: bool) -> "Trial":
        random, allowed = np.random.default_rng([seed, size]), (1 - TARGETS.accuracy) * size
        pairs: np.ndarray = random.choice(MISTAKES[kind], size)
        truth, frozen = pairs[:, 0], pairs[:, 1]
        sizes = np.bitwise_count(truth) + np.bitwise_count(frozen)
        losses = np.bitwise_count(truth ^ frozen) / sizes
        is_wrong: np.ndarray = np.cumsum(losses) - losses < excess * allowed
        labels = np.where(is_wrong, frozen, truth)
        losses = losses * is_wrong
        weights = (1 + is_hostile * TILT * random.random(size) * ~is_wrong).astype(np.float32)
        order = drawn_order(weights, random)
        keys, risks = np.array([ACCURACY]), np.array([risk_of(0)])
        foreseen = np.empty((1, 0), np.float32)
        freeze = Freeze(
            labels,
            order.astype(np.int32),
            weights[order],
            keys,
            risks,
            np.zeros(1),
            foreseen,
            count=0,
        )
        trouble = is_hostile * (1 + is_wrong[order])
        arrival = np.argsort(np.arange(size) + DELAY * trouble * random.exponential(size=size))
        answered = order[arrival[(random.random(size) >= SKIPPED * trouble)[arrival]]]
        left = losses.sum() - np.cumsum(losses[answered])
        return cls(truth, freeze, answered, int(np.count_nonzero(left > allowed + 1e-9)))

    def holds_after(self, count: int) -> bool:
        known, rows = LabelArrays.of(len(self.truth), space=SPACE), self.answered[:count]
        known.answers[rows] = self.truth[rows]
        return guarantee_by(self.freeze, known, TARGETS).holds

    def is_false(self) -> bool:
        """The bound keeps the best that the draws have shown, so its last chance decides."""
        return self.holds_after(self.false_until)


def false_share(kind: str, size: int, excess: float, runs: int, is_hostile: bool = False) -> float:
    trials = (Trial.of(kind, size, excess, seed, is_hostile) for seed in range(runs))
    return sum(trial.is_false() for trial in trials) / runs


@click.command(help=__doc__)
@click.option("--runs", default=1000)
def main(runs: int) -> None:
    click.echo("| Mistakes | 100 items | 2,000 items | With skips, delays and misleading weights |")
    click.echo("|---" * 4 + "|")
    for kind in MISTAKES:
        shares = (
            max(false_share(kind, size, excess, runs, is_hostile) for excess in EXCESSES)
            for size, is_hostile in ((100, False), (2000, False), (2000, True))
        )
        click.echo(f"| {kind} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
