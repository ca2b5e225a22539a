"""How many labels the completed estimate needs, and how far stop advice can be trusted.

    python -m benchmarks.label_efficiency --data FOLDER

It needs the `bench` extra.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import click

from benchmarks.label_efficiency_runs import (
    COLD_START,
    HEAD_START,
    labels_needed,
    simulated,
    truth_of,
)
from labeler.studies.shapes import SHAPES
from labeler.studies.simulation.runs import Plan
from labeler.studies.simulation.summary import median_count

CIRCLES, BANKNOTE, MNIST, CIFAR = "two circles", "banknote", "MNIST 1 and 8", "CIFAR pixels"
PLANS = {
    CIRCLES: Plan(200, (60,)),
    BANKNOTE: Plan(274, (41,)),
    MNIST: Plan(400, (200,)),
    CIFAR: Plan(200, (200,)),
} | dict.fromkeys(SHAPES, Plan(700))
NOISY = Plan(400, (200,), noise=0.05)
METHODS = ("s2-guided", "s2", "passive", COLD_START, HEAD_START)
MOST_LABELS = 400
MOST_BOTTLENECK, MOST_WRONG = 0.05, 0.02

Run = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    data: Path
    seeds: range
    shape_seed: int
    saved: Path | None
    results: dict[str, Any]
    methods: Sequence[str] = METHODS

    def runs(self, pool: str, plan: Plan | None = None, to_stop: bool = False) -> list[Run]:
        chosen = plan or PLANS[pool]
        name = f"{pool}, noise {chosen.noise}{', to the stop' * to_stop}"
        return [
            self._once(f"{name}, seed {seed}", simulated, pool, chosen, seed, to_stop)
            for seed in self.seeds
        ]

    def median_needed(self, pool: str, method: str) -> float | None:
        """None if over MOST_LABELS, which is known as soon as most seeds are."""
        if method == "s2-guided":
            return median_count([run["needed"] for run in self.runs(pool)])
        counts: list[int | None] = []
        for seed in self.seeds:
            name = f"{pool}, {method}, seed {seed}"
            counts.append(self._once(name, labels_needed, pool, method, seed, MOST_LABELS))
            if 2 * counts.count(None) > len(self.seeds):
                return None
        return median_count(counts)

    def _once(self, name: str, function: Callable[..., Any], pool: str, *arguments: Any) -> Any:
        key = f"{name}, shape {self.shape_seed}" if pool in SHAPES else name
        if key not in self.results:
            click.echo(name, err=True)
            self.results[key] = function(truth_of(self.data, pool, self.shape_seed), *arguments)
            if self.saved:
                self.saved.write_text(json.dumps(self.results))
        return self.results[key]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        click.echo(f"| {' | '.join(map(str, row))} |")
    click.echo()


def accuracy(bench: Bench) -> None:
    rows = []
    for pool, plan in ((CIRCLES, None), (BANKNOTE, None), (MNIST, None), (CIRCLES, NOISY)):
        runs = bench.runs(pool, plan)
        scores = [run["checkpoints"][0]["completed"] for run in runs]
        labels, wrong = runs[0]["checkpoints"][0]["labels"], [s["wrong_labels"] for s in scores]
        rows.append(
            [
                pool + (f", {plan.noise:.0%} wrong answers" if plan else ""),
                f"{labels} ({labels / runs[0]['items']:.0%})",
                f"{median(score['error'] for score in scores):.2f}",
                f"{median(wrong):g} (worst {max(wrong)})",
                _of([score["loops"] == runs[0]["true_loops"] for score in scores]),
            ]
        )
    print_table(["Pool", "Answers", "Completed error", "Wrong labels", "Right loop count"], rows)


def shapes(bench: Bench) -> None:
    def cell(pool: str, method: str) -> str:
        count = bench.median_needed(pool, method)
        return f"over {MOST_LABELS}" if count is None else f"{count:g}"

    rows = [[pool, *(cell(pool, method) for method in bench.methods)] for pool in SHAPES]
    print_table(["Labels for error 0.1", *bench.methods], rows)


def stopping(bench: Bench) -> None:
    rows, verdicts = [], []
    for pool, plan in [*((pool, None) for pool in PLANS), (CIRCLES, NOISY)]:
        runs = bench.runs(pool, plan, to_stop=True)
        sound = [_is_sound(run) for run in runs if run["at_stop"]]
        verdicts += sound
        when = median_count([run["stop_advised_at"] for run in runs])
        rows.append(
            [
                pool + (f", {plan.noise:.0%} wrong answers" if plan else ""),
                (plan or PLANS[pool]).budget,
                _of([bool(run["at_stop"]) for run in runs]),
                f"{when:g} ({when / runs[0]['items']:.1%})" if when else "–",
                _of(sound) if sound else "–",
            ]
        )
    rows.append(["all", "", "", "", _of(verdicts)])
    print_table(["Pool", "Budget", 'Advised "stable"', "At, median", "Rightly"], rows)


def _is_sound(run: Run) -> bool:
    completed = run["at_stop"]["completed"]
    return bool(
        completed["loops"] == run["true_loops"]
        and completed["bottleneck"] <= MOST_BOTTLENECK
        and completed["wrong_labels"] <= MOST_WRONG * run["items"]
    )


def _of(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)}"


TABLES = {table.__name__: table for table in (accuracy, shapes, stopping)}


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--table", "tables", type=click.Choice(list(TABLES)), multiple=True)
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@click.option("--seeds", default=10)
@click.option("--first-seed", default=0)
@click.option("--shape-seed", default=0, help="Another value generates other pools.")
@click.option("--resume", type=click.Path(path_type=Path), help="Keep finished runs in this file.")
def main(
    data: Path,
    tables: tuple[str, ...],
    methods: tuple[str, ...],
    seeds: int,
    first_seed: int,
    shape_seed: int,
    resume: Path | None,
) -> None:
    results = json.loads(resume.read_text()) if resume and resume.exists() else {}
    bench = Bench(data, range(first_seed, first_seed + seeds), shape_seed, resume, results, methods)
    for name in tables or TABLES:
        TABLES[name](bench)


if __name__ == "__main__":
    main()
