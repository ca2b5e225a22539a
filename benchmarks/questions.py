"""What three questions cost when one reply answers them all, against the dearest alone.

    python -m benchmarks.questions letter|scene DATA_FOLDER [SEED ...]

It reads `pools/letter.csv` or `tags/scene.csv`. The figures are in docs/method/stopping.md.
"""

import csv
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.loop.problem import Problem
from labeler.pools.options import ReadOptions
from labeler.pools.read import read_pool
from labeler.strategies.names import DEFAULT_STRATEGY
from labeler.studies.simulation.questions import replies_until_stable
from labeler.studies.simulation.replay import Oracle, Replay
from labeler.targets.choice import Targets
from labeler.voting.standard import ONE_ANSWER

Case = tuple[Geometry, list[np.ndarray], float]


def letter(data: Path) -> Case:
    """The first 5,000 letters. The questions are the lowest three bits of a letter's place."""
    lines = (data / "pools/letter.csv").read_text().splitlines()[:5001]
    places = np.array([ord(row["label"]) - ord("A") for row in csv.DictReader(lines)])
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "letter.csv")).write_text("\n".join(lines))
        pool = read_pool(path, ReadOptions(ignore_columns=("label",)))
    return pool.geometry(GraphSpec())[0], [places >> bit & 1 for bit in range(3)], 0.9


def scene(data: Path) -> Case:
    """Whether a picture shows a beach, a field and a town."""
    path = data / "tags/scene.csv"
    tags = [row["tags"].split("|") for row in csv.DictReader(path.read_text().splitlines())]
    truths = [np.array([int(tag in own) for own in tags]) for tag in ("beach", "field", "urban")]
    pool = read_pool(path, ReadOptions(ignore_columns=("tags",)))
    return pool.geometry(GraphSpec())[0], truths, 0.95


def replies(case: Case, asked: list[int], seed: int) -> tuple[int, float]:
    """Until every guarantee holds; and the least true accuracy then."""
    geometry, truths, target = case
    replays = []
    for at in asked:
        problem = Problem(geometry, 2, seed=seed + at * 2**31)
        oracle, targets = Oracle(truths[at], 2, seed), Targets(target, standard=ONE_ANSWER)
        replays.append(Replay(problem, DEFAULT_STRATEGY, oracle, targets))
    since = replies_until_stable(replays, len(truths[0]))
    right = min((one.loop.published().labels == one.oracle.truth).mean() for one in replays)
    return max(count or len(truths[0]) for count in since), right


def main(name: str, data: str, *seeds: str) -> None:
    case, rows = {"letter": letter, "scene": scene}[name](Path(data)), []
    for seed in map(int, seeds or ("10", "11", "12")):
        together, right = replies(case, [0, 1, 2], seed)
        alone = [replies(case, [at], seed)[0] for at in range(3)]
        rows.append([together, *alone])
        print(
            f"seed {seed}: together {together} (least accuracy {right:.1%}), alone {alone}",
            flush=True,
        )
    together, *alone = map(median, zip(*rows, strict=True))
    print(
        f"medians: together {together}, alone {alone}: {together / max(alone):.2f} of the dearest"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
