"""`labeler simulate` by batch: how a file is cut, and what is printed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat
from statistics import median
from typing import Any, NamedTuple

import click
import numpy as np

from labeler.cli.terminal import print_table, progress_bar
from labeler.errors import InputError
from labeler.graph.spec import GraphSpec
from labeler.label_space import LabelSpace
from labeler.loop.problem import Problem
from labeler.models.guesses.source import Source
from labeler.pools.features.choice import text_vectors
from labeler.pools.labels.class_names import described
from labeler.pools.pool import Pool
from labeler.sampling.shares import column_place
from labeler.studies.simulation.batches import Stream, run_batches
from labeler.studies.simulation.replay import Oracle
from labeler.studies.simulation.runs import Plan

Document = dict[str, Any]
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d.*")


class Replayed(NamedTuple):
    """All go by row of the file."""

    pool: Pool
    classes: list[str]
    labels: np.ndarray
    space: LabelSpace
    guidelines: str
    guesses: Sequence[Source]
    recorded: Sequence[Sequence[int]] | None


def simulate(
    file: Replayed,
    order: np.ndarray,
    sizes: dict[str, int],
    graph: GraphSpec,
    plan: Plan,
    seeds: Sequence[int],
) -> Document:
    """`order` and `sizes` are from `cut`."""
    items, classes, space = file.pool.take(order), file.classes, file.space
    stream = Stream(items.features, items.words, items.layers, items.contents, sizes, graph)
    problem = Problem(
        stream.geometry(next(iter(sizes.values()))),
        len(classes),
        class_vectors=text_vectors(items.transform, described(classes, file.guidelines)),
        guesses=tuple(
            replace(x, labels=x.labels[order], confidence=x.confidence[order]) for x in file.guesses
        ),
        space=space,
    )
    recorded = file.recorded and [file.recorded[row] for row in order]
    targets, runs = replace(plan.targets, space=space), []
    with progress_bar() as progress:
        for seed in seeds:
            oracle = Oracle(file.labels[order], len(classes), seed, plan.noise, recorded, space)
            batches = run_batches(
                stream, replace(problem, seed=seed), oracle, classes, targets, plan.budget, progress
            )
            runs.append({"seed": seed, "batches": batches})
    return {"items": len(order), "classes": classes, "budget": plan.budget, "runs": runs}


def cut(pool: Pool, column: str | None, sizes: Sequence[int]) -> tuple[np.ndarray, dict[str, int]]:
    """The rows in the order in which they arrive, and each batch's size by its name."""
    if column is not None and sizes:
        raise InputError("Give --batch-column or --batch-sizes, not both.")
    if column is not None:
        cells = pool.cells[column_place(column, [one.name for one in pool.columns])]
        names = [_day(cell) for cell in cells.cast("string").to_pylist()]
    elif min(sizes) < 1:
        raise InputError("A batch has at least one item (--batch-sizes).")
    else:
        each = (
            repeat(str(number), size)
            for number, size in enumerate(chain(sizes, repeat(sizes[-1])), 1)
        )
        names = [name for name, _ in zip(chain.from_iterable(each), pool.ids, strict=False)]
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    numbers = np.array([places[name] for name in names])
    return np.argsort(numbers, kind="stable"), dict(
        zip(places, np.bincount(numbers).tolist(), strict=True)
    )


def _day(cell: str) -> str:
    """Of a time. Any other value is a batch's name as it stands."""
    time = _TIME.fullmatch(cell.strip())
    return time[1] if time else cell.strip() or "(blank)"


def print_batches(result: Document) -> None:
    runs = [run["batches"] for run in result["runs"]]
    rows = []
    for place, first in enumerate(max(runs, key=len)):
        own = [run[place] for run in runs if place < len(run)]
        counts = sum(one["guaranteed"] for one in own), sum(bool(one["alerts"]) for one in own)
        rows.append(
            [
                *(first["name"], f"{first['items']:,}", f"{median(x['answers'] for x in own):,g}"),
                f"{median(one['accuracy'] for one in own):.1%}",
                *(f"{count} of {len(runs)}" for count in counts),
            ]
        )
    title = f"{result['items']:,} items" + f"; medians of {len(runs)} seeds" * (len(runs) > 1)
    header = ["Batch", "Items", "Answers", "Truly right", "Guaranteed", "Something new"]
    print_table(title, header, rows)
    click.echo("\nEach guarantee is of its own batch alone.")
