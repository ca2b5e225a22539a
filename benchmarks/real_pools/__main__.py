"""Prints the tables of docs/method/estimates.md on real pools.

    python -m benchmarks.real_pools --data FOLDER --resume runs.jsonl

It needs the `bench` extra.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, cast

import click
import numpy as np

from benchmarks.label_efficiency import print_table
from benchmarks.real_pools import ours, rivals
from benchmarks.real_pools.pools import POOLS, TABLES, TEXTS, known

COUNTS = (100, 200, 300, 400, 500, 600, 700, 800, 900, 1000)
FURTHER = (*COUNTS, 1100, 1200, 1300, 1400, 1500)
LONGER = "labeler, run further"
SHOWN = ("200", "1000")
NOISE = 0.1
STOCK_WITH_LAYERS = "stock with the inner layers"


@dataclass(frozen=True)
class Bench:
    data: Path
    pools: tuple[str, ...]
    seeds: range
    library: tuple[str, ...]
    saved: Path

    def runs(self, pool: str, method: str, noise: float = 0.0) -> list[dict[str, Any]]:
        return [self._run(pool, method, noise, seed) for seed in self.seeds]

    def middle(
        self, pool: str, method: str, field: str = "accuracy", noise: float = 0.0
    ) -> dict[str, float]:
        """The median over the seeds, by answer count."""
        runs = self.runs(pool, method, noise)
        return {count: median(run[field][count] for run in runs) for count in runs[0][field]}

    def _run(self, pool: str, method: str, noise: float, seed: int) -> dict[str, Any]:
        key = f"{pool}, {method}, noise {noise}, seed {seed}"
        if key not in self._results():
            click.echo(key, err=True)
            truth = known(self.data, pool)
            if method == STOCK_WITH_LAYERS:
                both = np.hstack([truth.geometry.features, cast(np.ndarray, truth.geometry.layers)])
                run = {
                    "accuracy": rivals.curve(rivals.STOCK, both, truth.labels, False, seed, COUNTS)
                }
            elif method in (rivals.STOCK, rivals.RANDOM, *rivals.LIBRARY):
                given = truth.geometry.features, truth.labels, pool in TABLES
                counts = (200, 1000) if method == rivals.RANDOM else COUNTS
                run = {"accuracy": rivals.curve(method, *given, seed, counts)}
            else:
                run = ours.run(method, truth, seed, FURTHER if method == LONGER else COUNTS, noise)
            with self.saved.open("a") as file:
                file.write(json.dumps([key, run]) + "\n")
        return self._results()[key]

    def _results(self) -> dict[str, Any]:
        lines = self.saved.read_text().splitlines() if self.saved.exists() else []
        return dict(map(json.loads, lines))


def _cell(by_count: dict[str, float], style: str = ".1%") -> str:
    return " / ".join(format(by_count[count], style) for count in SHOWN)


def alternatives(bench: Bench) -> None:
    rows = []
    for pool in bench.pools:
        library = [bench.middle(pool, method) for method in bench.library]
        best = {count: max(each[count] for each in library) for count in SHOWN}
        simple = (bench.middle(pool, method) for method in (rivals.STOCK, rivals.RANDOM))
        rows.append([pool, *map(_cell, (*simple, best))])
    print_table(["Pool", "Stock recipe", "Random picks", "scikit-activeml"], rows)


def _needed(own: dict[str, float], rival: dict[str, float]) -> float:
    """The answers that match the rival's 1,000. A run that never does counts as twice as many."""
    reached, firsts = np.unique(np.maximum.accumulate(list(own.values())), return_index=True)
    counts = np.array(list(own), int)[firsts]
    return float(np.interp(rival["1000"], reached, counts, right=2 * COUNTS[-1]))


def accuracy(bench: Bench, text_rival: str = rivals.STOCK) -> None:
    rows, needed = [], []
    for pool in bench.pools:
        own, runs = bench.middle(pool, ours.SHIPPED), bench.runs(pool, ours.SHIPPED)
        rival = bench.middle(pool, text_rival if pool in TEXTS else rivals.STOCK)
        is_matched = max(own.values()) >= rival["1000"]
        needed.append(_needed(own if is_matched else bench.middle(pool, LONGER), rival))
        rows.append(
            [
                *(pool, _cell(own, ".2%"), _cell(rival, ".2%"), f"{needed[-1]:,.0f}"),
                _cell(bench.middle(pool, ours.SHIPPED, "calibration"), ".3f"),
                f"{median(run['seconds'] for run in runs):.0f} s",
            ]
        )
    rows.append(["Geometric mean", "", "", f"{geometric_mean(needed):,.0f}", "", ""])
    header = ["Pool", "labeler", text_rival, "Answers to match its 1,000", "Calibration error"]
    print_table([*header, "CPU"], rows)


def layers(bench: Bench) -> None:
    accuracy(bench, STOCK_WITH_LAYERS)


def strategies(bench: Bench) -> None:
    methods = (ours.SHIPPED, *ours.STRATEGIES)
    rows = [[pool, *(_cell(bench.middle(pool, m)) for m in methods)] for pool in bench.pools]
    print_table(["Pool", *methods], rows)


def noise(bench: Bench) -> None:
    methods = (ours.SHIPPED, ours.NO_RECHECKS)
    rows = [
        [pool, *(_cell(bench.middle(pool, m, noise=NOISE), ".2%") for m in methods)]
        for pool in bench.pools
    ]
    print_table([f"With {NOISE:.0%} wrong answers", *methods], rows)


TABLES_PRINTED: dict[str, Callable[[Bench], None]] = {
    table.__name__: table for table in (accuracy, layers, alternatives, strategies, noise)
}


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--resume", type=click.Path(path_type=Path), required=True, help="Keeps each run.")
@click.option("--table", "tables", type=click.Choice(list(TABLES_PRINTED)), multiple=True)
@click.option("--pool", "pools", type=click.Choice(POOLS), multiple=True, default=POOLS)
@click.option("--library", type=click.Choice(rivals.LIBRARY), multiple=True, default=["Falcun"])
@click.option("--seeds", default=3)
@click.option("--first-seed", default=10, help="Constants were chosen on the seeds below 10.")
def main(
    data: Path,
    resume: Path,
    tables: tuple[str, ...],
    pools: tuple[str, ...],
    library: tuple[str, ...],
    seeds: int,
    first_seed: int,
) -> None:
    bench = Bench(data, pools, range(first_seed, first_seed + seeds), library, resume)
    for name in tables or TABLES_PRINTED:
        TABLES_PRINTED[name](bench)


if __name__ == "__main__":
    main()
