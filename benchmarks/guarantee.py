"""When "stable" comes on the public pools, and how well it was forecast halfway there.

    python -m benchmarks.guarantee --data FOLDER

Prints a row of the second table in docs/method/stopping.md for each run.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.real_pools.pools import known
from labeler.estimation.loop import Loop
from labeler.estimation.target import recall_by_index
from labeler.studies.simulation.runs import Plan, Truth

POOLS = ("mammography", "satimage", "trec", "letter", "banking77", "tweet_emotion")
COLUMNS = (
    *("Pool", "Seed", "Truly met at", '"Stable" at', "Accuracy then", "Recall then"),
    *("Total forecast halfway", "Accuracy at 200, 1,000"),
)
SCORED = (200, 1000)


def finish(truth: Truth, plan: Plan, seed: int) -> list[str]:
    """One run's cells, from the third on."""
    replay = truth.replay("s2-guided", seed, plan)
    loop, fits, met, scores = replay.loop, {}, None, []

    def shares() -> list[float]:
        right = loop.published().exported(loop.labels) == truth.labels
        return [right.mean(), *(right[truth.labels == one].mean() for one in plan.target_recall)]

    while not loop.is_stable() and replay.advance(count := len(replay.queries) + 1):
        if loop.snapshots and loop.snapshots[-1].count == count:
            fits[count] = loop.fit()
            is_met = all(np.greater_equal(shares(), list(plan.targets.goals.values())))
            met = (met or count) if is_met else None
        if count in SCORED:
            scores.append(f"{shares()[0]:.2%}")
    total = len(replay.queries)
    half = min(fits, key=lambda count: abs(count - total / 2))
    then = Loop(loop.problem, targets=plan.targets)
    then.follow(loop.evidence[:half])
    then.freezes = [freeze for freeze in loop.freezes if freeze.count <= half]
    more = then.outlook(truth.classes, fits[half]).forecast
    assert more is not None
    accuracy, *recalls = (f"{share:.1%}" for share in shares())
    forecast = f"{half + more.answers:,} ({half + more.low:,} to {half + more.high:,})"
    return [
        f"{met or total:,}",
        f"{total:,}",
        accuracy,
        ", ".join(recalls),
        forecast,
        ", ".join(scores),
    ]


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--pool", "pools", multiple=True, default=POOLS)
@click.option("--seeds", default=3)
@click.option("--recall", type=(str, float), multiple=True, help="A class and its target.")
def main(data: Path, pools: list[str], seeds: int, recall: list[tuple[str, float]]) -> None:
    click.echo(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|")
    for pool in pools:
        truth = known(data, pool)
        plan = Plan(len(truth.labels), target_recall=recall_by_index(dict(recall), truth.classes))
        for seed in range(seeds):
            click.echo(f"| {pool} | {seed} | {' | '.join(finish(truth, plan, seed))} |")


if __name__ == "__main__":
    main()
