"""How soon the goal shape gets a diagram right, and whether it has when it says so.

    python -m benchmarks.shape --data FOLDER

Its figures are in docs/method/shape.md. The rivals need the `bench` extra.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import click
import numpy as np

from benchmarks.confirmed_loops import line
from benchmarks.label_efficiency import print_table
from benchmarks.label_efficiency_runs import graphlearning_labels
from labeler.cli.options.pool import read_labeled
from labeler.cli.studies.simulate import truth_of
from labeler.evidence import Observation
from labeler.graph.build import build_geometry
from labeler.graph.spec import GraphSpec
from labeler.loop import steps
from labeler.loop.schedule import checkpoints
from labeler.pools.options import ReadOptions
from labeler.strategies.names import GUIDED
from labeler.strategies.registry import make_strategy
from labeler.studies import shapes
from labeler.studies.simulation.runs import Plan, Truth
from labeler.targets.choice import LABELS, SHAPE
from labeler.topology.distance import relative_error
from labeler.topology.settings import TopologySettings

TISSUE = ("tumor", "healthy", "invasive", "surrounding tumor")
GENERATED = ("two_circles", "five_discs", "nested_rings", "key", "counties", "torus")
NOISE = {"coin flips": partial(line, noise=0.5), "line, 10% flipped": partial(line, noise=0.1)}
NOISE["line, 3% flipped"] = partial(line, noise=0.03)
SCORED_AT = 300
GOOD_ERROR = 0.15
FORECAST_AT = (100, 200, 300)

Run = dict[str, Any]


@lru_cache(maxsize=1)
def _tissue(data: Path) -> Truth:
    """As `labeler simulate` reads it."""
    pool, classes, labels = read_labeled(
        data / "pools/tissue.csv", ReadOptions(label_column="label")
    )
    return truth_of(pool, classes, labels, GraphSpec(), TopologySettings())


def pool_of(data: Path, name: str, seed: int) -> Truth:
    """A class of the tissue, or a shape that is generated anew for each seed."""
    if name in TISSUE:
        return replace(_tissue(data), positive=list(_tissue(data).classes).index(name))
    points, labels = (NOISE.get(name) or getattr(shapes, name))(seed=seed)
    classes = [str(label) for label in np.unique(labels)]
    return Truth.of(build_geometry(points, GraphSpec())[0], labels, classes, TopologySettings(), 1)


def error_of(truth: Truth, inside: np.ndarray) -> float | None:
    target = truth.pool.of(truth.labels == truth.positive)
    return relative_error(truth.pool.of(inside).h1, target.h1)


def until_stable(truth: Truth, seed: int, goal: str) -> Run:
    size = truth.geometry.size
    replay, run = truth.replay(GUIDED, seed, Plan(size, goal=goal)), Run(forecasts=[])
    loop, scored_at = replay.loop, SCORED_AT * (truth.classes[truth.positive] == TISSUE[0])
    for count in range(1, size + 1):
        replay.advance(count)
        is_forecast = goal == SHAPE and count in FORECAST_AT and "stop" not in run
        if is_forecast and (forecast := loop.advice(truth.classes).forecast):
            run["forecasts"].append([count + forecast[end] for end in ("low", "high")])
        if count == scored_at:
            loops = loop.history.confirm(-1).confirmed["loops"]
            run["confirmed"] = sum(truth.positive in one["classes"] for one in loops)
            run["early"] = error_of(truth, loop.fit().labels == truth.positive)
        if "stop" not in run and loop.is_stable():
            run["stop"], run["error"] = count, error_of(truth, loop.fit().labels == truth.positive)
        if "stop" in run and count >= scored_at:
            break
    return run


def rival_error(truth: Truth, seed: int, method: str) -> float | None:
    """`s2` and `passive` get labeler's model. `graphlearning` is told only the class or not."""
    is_inside = truth.labels == truth.positive
    if method == "graphlearning":
        two_sides = replace(truth, labels=is_inside.astype(int))
        [labels] = graphlearning_labels(two_sides, seed, [SCORED_AT], head_start=False)
        return error_of(truth, labels == 1)
    strategy, evidence = make_strategy(method, truth.geometry, seed), list[Observation]()
    while len(evidence) < SCORED_AT and (query := strategy.ask()):
        evidence.append(Observation(query.item, int(truth.labels[query.item])))
        strategy.tell(query.item, evidence[-1].label)
    problem = truth.replay(method, seed, Plan(SCORED_AT, goal=SHAPE)).loop.problem
    return error_of(truth, steps.fit(problem, evidence).labels == truth.positive)


def loop_counts(truth: Truth, seed: int, goal: str) -> list[int]:
    """The class's confirmed loops after every 20 answers, from the 60th."""
    replay, counts = truth.replay(GUIDED, seed, Plan(SCORED_AT, goal=goal)), []
    for count in (count for count in checkpoints(SCORED_AT) if count >= 60 and count % 20 == 0):
        replay.advance(count)
        loops = replay.loop.history.confirm(-1).confirmed["loops"]
        counts.append(sum(truth.positive in one["classes"] for one in loops))
    return counts


@dataclass(frozen=True)
class Bench:
    data: Path
    first_seed: int
    saved: Path | None
    results: dict[str, Any]

    def runs(self, function: Callable[..., Any], pool: str, seeds: int, option: str) -> list[Any]:
        found = []
        for seed in range(self.first_seed, self.first_seed + seeds):
            if (key := f"{function.__name__}, {pool}, {option}, seed {seed}") not in self.results:
                self.results[key] = function(pool_of(self.data, pool, seed), seed, option)
                click.echo(f"{key}: {self.results[key]}", err=True)
                if self.saved:
                    self.saved.write_text(json.dumps(self.results))
            found.append(self.results[key])
        return found


def _spread(values: list[float], style: str) -> str:
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def tissue(bench: Bench) -> None:
    runs = bench.runs(until_stable, "tumor", 5, SHAPE)
    rows = [[GUIDED, _spread([run["early"] for run in runs], ".2f")]]
    click.echo(f"Confirmed loops then: {[run['confirmed'] for run in runs]}")
    for method in ("s2", "passive", "graphlearning"):
        rows.append([method, _spread(bench.runs(rival_error, "tumor", 5, method), ".2f")])
    print_table(["Queries", f"Error after {SCORED_AT} answers"], rows)


def _stops(bench: Bench, goal: str, seeds: dict[str, int]) -> None:
    rows, every = [], []
    for pool, count in seeds.items():
        runs = bench.runs(until_stable, pool, count, goal)
        stops = ", ".join(f"{run['stop']:,}" for run in runs)
        rows.append([pool, stops, ", ".join(f"{run['error']:.2f}" for run in runs)])
        every += runs
    print_table(["Boundary", '"Stable" at', "Error then"], rows)
    good = sum(run["error"] <= GOOD_ERROR for run in every)
    held = [low <= run["stop"] <= high for run in every for low, high in run["forecasts"]]
    click.echo(f"At most {GOOD_ERROR} in {good} of {len(every)} runs.")
    if held:
        click.echo(f"The forecast's range held {sum(held)} times of {len(held)}.")


def stops(bench: Bench) -> None:
    seeds = {"tumor": 5, "healthy": 2} | dict.fromkeys(GENERATED, 2) | {"torus": 1}
    _stops(bench, SHAPE, seeds | {"invasive": 1, "surrounding tumor": 1})


def labels(bench: Bench) -> None:
    """The same verdict under the default goal."""
    _stops(bench, LABELS, dict.fromkeys(("two_circles", "five_discs", "key"), 2))


def flicker(bench: Bench) -> None:
    noisy = [(pool, LABELS, 1) for pool in NOISE]
    for pool, goal, seeds in [("two_circles", LABELS, 2), ("tumor", SHAPE, 1), *noisy]:
        for counts in bench.runs(loop_counts, pool, seeds, goal):
            drops = sum(later < earlier for earlier, later in pairwise(counts))
            click.echo(f"{pool}: {counts}, with {drops} drops")


TABLES = {table.__name__: table for table in (tissue, stops, labels, flicker)}


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--table", "tables", type=click.Choice(list(TABLES)), multiple=True)
@click.option("--first-seed", default=10, help="The constants were chosen on seeds 0 to 3.")
@click.option("--resume", type=click.Path(path_type=Path), help="Keep finished runs in this file.")
def main(data: Path, tables: tuple[str, ...], first_seed: int, resume: Path | None) -> None:
    results = json.loads(resume.read_text()) if resume and resume.exists() else {}
    for name in tables or TABLES:
        TABLES[name](Bench(data, first_seed, resume, results))


if __name__ == "__main__":
    main()
