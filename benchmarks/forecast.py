"""How right the forecast and each class's ranges are, halfway through runs on the public pools.

    python -m benchmarks.forecast --data FOLDER

Prints the figures of docs/method/stopping.md. No constant was fitted to these seeds.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.real_pools.pools import known, sampled
from labeler.estimation.advice import Outlook
from labeler.estimation.loop import Loop
from labeler.studies.simulation.runs import Plan, Truth

WHOLE = ("mammography", "satimage", "trec", "letter", "banking77", "tweet_emotion")
SAMPLED, SAMPLE = ("adult", *WHOLE[1:]), 2000
SAMPLE_TARGETS = {3: 0.9, 4: 0.95}
"""By seed."""


class Verdict(NamedTuple):
    """Of a forecast of the total, and of the classes' precisions and recalls."""

    held: bool
    top_over_bottom: float
    off_by: float
    classes_held: float


def judged(
    outlook: Outlook, count: int, total: int, labels: np.ndarray, truth: np.ndarray
) -> Verdict:
    """`outlook` and the exported `labels` are as of `count` answers."""
    more = outlook.forecast
    assert more is not None
    right = labels == truth
    held = [
        shown["low"] <= right[among == label].mean() <= shown["high"]
        for label, one in enumerate(outlook.classes)
        for shown, among in ((one.precision, labels), (one.recall, truth))
        if shown and (among == label).any()
    ]
    return Verdict(
        more.low <= total - count <= more.high,
        (count + more.high) / (count + more.low),
        abs((count + more.answers) / total - 1),
        float(np.mean(held)),
    )


def halfway(truth: Truth, accuracy: float, seed: int) -> Verdict:
    plan = Plan(len(truth.labels), target_accuracy=accuracy)
    replay = truth.replay("s2-guided", seed, plan)
    while not replay.loop.is_stable() and replay.advance(len(replay.queries) + 1):
        pass
    loop, total = replay.loop, len(replay.queries)
    half = min(loop.checkpoints(), key=lambda count: abs(count - total / 2))
    then = Loop(loop.problem, targets=plan.targets)
    then.follow(loop.evidence[:half])
    then.freezes = [freeze for freeze in loop.freezes if freeze.count <= half]
    labels = then.published().exported(then.labels)
    return judged(then.outlook(truth.classes), half, total, labels, truth.labels)


def summary(verdicts: list[Verdict]) -> str:
    held, widths, errors, classes = np.array(verdicts).T
    return (
        f"The range held the total in {held.sum():.0f} of {len(held)} runs. Its top was "
        f"{np.median(widths):.2f} times its bottom at the median, and at most twice in "
        f"{np.count_nonzero(widths <= 2)}. Its middle was off by {np.median(errors):.0%} at the "
        f"median. Of the classes' ranges, {classes.mean():.0%} held the truth."
    )


def runs(data: Path) -> Iterator[tuple[str, Verdict]]:
    for pool in SAMPLED:
        for seed, accuracy in SAMPLE_TARGETS.items():
            truth = sampled(data, pool, SAMPLE, seed)
            yield f"{SAMPLE:,} of {pool}, seed {seed}", halfway(truth, accuracy, seed)
    for pool in WHOLE:
        for seed in range(3):
            yield f"{pool}, seed {seed}", halfway(known(data, pool), 0.95, seed)


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
def main(data: Path) -> None:
    verdicts = []
    for name, verdict in runs(data):
        click.echo(f"{name}: {verdict}", err=True)
        verdicts.append(verdict)
    click.echo(summary(verdicts))


if __name__ == "__main__":
    main()
