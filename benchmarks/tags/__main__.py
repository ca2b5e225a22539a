"""The mean F1 of tags, beside one logistic regression a tag, and the answers to guarantee it.

    python -m benchmarks.tags FOLDER

Its figures are in docs/method/estimates.md.
"""

import warnings
from pathlib import Path

import click
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from benchmarks.tags.pools import POOLS, known
from labeler.label_space import Tags
from labeler.strategies.names import DEFAULT_STRATEGY
from labeler.studies.simulation.runs import Plan, Truth
from labeler.targets.choice import ACCURACY

COUNTS = (200, 500)
TARGET, BATCH = 0.9, 20
UNIT_C = 10
"""The regressions' C, for features of length 1."""


def ours(truth: Truth, seed: int) -> list[float]:
    """The F1 at each count, the answers at "stable", and the F1 then. Repeats count as answers."""
    replay = truth.replay(DEFAULT_STRATEGY, seed, Plan(len(truth.labels), target_accuracy=TARGET))
    scores, stable, count = list[float](), list[float](), 0
    while (not stable or count < COUNTS[-1]) and replay.advance(count := count + 1):
        if count in COUNTS:
            scores.append(truth.shares(replay.loop)[ACCURACY])
        if not stable and replay.loop.is_stable():
            stable = [count, truth.shares(replay.loop)[ACCURACY]]
    return scores + stable


def stock(truth: Truth, seed: int) -> list[float]:
    """On the same features. It asks about the items with a tag's chance nearest to a half."""
    space, features = Tags(len(truth.classes)), truth.geometry.features
    members, scores = space.members(truth.labels, space.count), []
    asked = np.random.default_rng(seed).permutation(len(members))[:BATCH]
    # Without balanced classes it seldom gives a rare tag, and does far worse.
    penalty = UNIT_C / np.square(features).sum(axis=1).mean()
    model = OneVsRestClassifier(LogisticRegression(C=penalty, class_weight="balanced"))
    while len(asked) <= COUNTS[-1]:
        with warnings.catch_warnings(action="ignore"):
            chances = model.fit(features[asked], members[asked]).predict_proba(features)
        chances[asked] = members[asked]
        if len(asked) in COUNTS:
            scores.append(float(space.f1(space.from_members(chances > 0.5), truth.labels).mean()))
        margins = np.abs(chances - 0.5).min(axis=1)
        margins[asked] = np.inf
        asked = np.append(asked, np.argsort(margins, kind="stable")[:BATCH])
    return scores


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--pool", "pools", multiple=True, default=POOLS, type=click.Choice(POOLS))
@click.option("--seed", "seeds", multiple=True, default=(10, 11, 12))
def main(data: Path, pools: tuple[str, ...], seeds: tuple[int, ...]) -> None:
    click.echo("| Pool | labeler | Logistic regressions | Answers to guarantee 0.9 | F1 then |")
    click.echo("|---" * 5 + "|")
    for name in pools:
        truth = known(data, name)
        runs = np.array([ours(truth, seed) + stock(truth, seed) for seed in seeds])
        early, late, answers, reached, *rival = np.median(runs, axis=0)
        cells = f"{early:.3f}, {late:.3f}", "{:.3f}, {:.3f}".format(*rival), f"{answers:,.0f}"
        click.echo(f"| {name} | {' | '.join(cells)} | {reached:.3f} |")
        click.echo(f"Each seed: {runs.round(3).tolist()}", err=True)


if __name__ == "__main__":
    main()
