"""`labeler simulate --questions`: what several label columns cost when one reply answers all."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from labeler.cli.options.pool import read_labeled
from labeler.cli.terminal import print_table
from labeler.graph.spec import GraphSpec
from labeler.loop.problem import Problem
from labeler.pools.options import ReadOptions
from labeler.studies.simulation.questions import replies_until_stable
from labeler.studies.simulation.replay import Oracle, Replay
from labeler.studies.simulation.runs import Plan
from labeler.studies.simulation.summary import Document


def simulate(
    file: Path,
    columns: Sequence[str],
    reading: ReadOptions,
    graph: GraphSpec,
    plan: Plan,
    strategy: str,
    seeds: Sequence[int],
) -> Document:
    read = []
    for column in columns:
        others = (*reading.ignore_columns, *(one for one in columns if one != column))
        read.append(
            read_labeled(file, replace(reading, label_column=column, ignore_columns=others), None)
        )
    geometry, _ = read[0][0].geometry(graph)
    runs = []
    for seed in seeds:
        replays = []
        for at, (_, classes, truth) in enumerate(read):
            problem = Problem(geometry, len(classes), seed=seed + at * 2**31)
            oracle = Oracle(truth, len(classes), problem.seed, plan.noise)
            replays.append(Replay(problem, strategy, oracle, plan.targets))
        since = replies_until_stable(replays, plan.budget)
        right = ((one.loop.published().labels == one.oracle.truth).mean() for one in replays)
        runs += [
            {"seed": seed, "question": column, "stable_from": count, "accuracy": float(share)}
            for column, count, share in zip(columns, since, right, strict=True)
        ]
    return {"items": len(read[0][0]), "runs": runs}


def print_questions(result: Document) -> None:
    rows = [
        [run["seed"], run["question"], run["stable_from"] or "–", f"{run['accuracy']:.1%}"]
        for run in result["runs"]
    ]
    header = ["Seed", "Question", "Stable from reply", "True accuracy at the end"]
    print_table(f"{result['items']:,} items", header, rows)
