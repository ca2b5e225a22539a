"""When runs on the public pools stop, and how right the forecast and the classes' ranges are.

    python -m benchmarks.stopping --data FOLDER [--pool NAME]... [--seed N]...

Prints the figures of docs/method/stopping.md. Only seeds below 10 have set any constant.
"""

from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import numpy as np

from benchmarks.label_efficiency_runs import TABLES, truth_of
from benchmarks.real_pools.pools import known
from labeler.loop.loop import Loop
from labeler.loop.outlook import Outlook
from labeler.studies.simulation.runs import Plan, Truth
from labeler.targets.choice import ACCURACY
from labeler.voting.standard import ONE_ANSWER

WHOLE = ("mammography", "satimage", "trec", "letter", "banking77", "tweet_emotion")
POOLS = (*TABLES, *WHOLE)
SEEDS, TARGET = (10, 11, 12), 0.95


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
        for shown, among in ((one["precision"], labels), (one["recall"], truth))
        if shown and (among == label).any()
    ]
    return Verdict(
        more["low"] <= total - count <= more["high"],
        (count + more["high"]) / (count + more["low"]),
        abs((count + more["answers"]) / total - 1),
        float(np.mean(held)),
    )


class Run(NamedTuple):
    loop: Loop
    met_at: int | None
    """The checkpoint from which the targets were truly met. None if the stop was false."""
    total: int


def until_stable(truth: Truth, plan: Plan, seed: int) -> Run:
    """As `labeler simulate --until-stable`, without the diagrams that it scores."""
    replay, met_at, stops = truth.replay("s2-guided", seed, plan), None, False
    loop = replay.loop
    while not stops and replay.advance(count := len(replay.queries) + 1):
        stops = loop.is_stable()
        if stops or (loop.snapshots and loop.snapshots[-1].count == len(loop.evidence)):
            met_at = (met_at or count) if truth.meets_targets(loop) else None
    return Run(loop, met_at, len(replay.queries))


def halfway(truth: Truth, run: Run) -> Verdict:
    loop = run.loop
    half = min(loop.history.checkpoints(), key=lambda count: abs(count - run.total / 2))
    then = Loop(loop.problem, targets=loop.targets)
    then.follow(loop.evidence[:half])
    then.freezes = [freeze for freeze in loop.freezes if freeze.count <= half]
    labels = then.published().labels
    return judged(then.outlook(truth.classes), half, run.total, labels, truth.labels)


def summary(verdicts: list[Verdict]) -> str:
    held, widths, errors, classes = np.array(verdicts).T
    return (
        f"The range held the total in {held.sum():.0f} of {len(held)} runs. Its top was "
        f"{np.median(widths):.2f} times its bottom at the median, and at most twice in "
        f"{np.count_nonzero(widths <= 2)}. Its middle was off by {np.median(errors):.0%} at the "
        f"median. Of the classes' ranges, {classes.mean():.0%} held the truth."
    )


def row(pool: str, truth: Truth, runs: list[Run]) -> str:
    met = [run.met_at for run in runs if run.met_at]
    totals = sorted(run.total for run in runs)
    cells = (
        pool,
        f"{len(truth.labels):,}",
        f"{median(met):,}" if len(met) == len(runs) else "A stop was false",
        f"{median(totals):,} ({totals[0]:,} to {totals[-1]:,})",
        f"{min(truth.shares(run.loop)[ACCURACY] for run in runs):.1%}",
    )
    return f"| {' | '.join(cells)} |"


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--pool", "pools", type=click.Choice(POOLS), multiple=True, default=POOLS)
@click.option("--seed", "seeds", type=int, multiple=True, default=SEEDS)
def main(data: Path, pools: tuple[str, ...], seeds: tuple[int, ...]) -> None:
    verdicts = []
    click.echo('| Pool | Items | Truly at 95% | "Stable" at | Least accuracy then |')
    click.echo(f"{'| --- ' * 5}|")
    for pool in pools:
        truth = known(data, pool) if pool in WHOLE else truth_of(data, pool, 0)
        plan, runs = Plan(len(truth.labels), target_accuracy=TARGET, standard=ONE_ANSWER), []
        for seed in seeds:
            runs.append(run := until_stable(truth, plan, seed))
            verdicts.append(verdict := halfway(truth, run))
            frozen = [freeze.count for freeze in run.loop.freezes]
            course = f"frozen at {frozen}, {run.loop.guarantee().draws} draws, {run.total} in all"
            click.echo(f"{pool}, seed {seed}: {course}. {verdict}", err=True)
        click.echo(row(pool, truth, runs))
    click.echo(f"\n{summary(verdicts)}")


if __name__ == "__main__":
    main()
