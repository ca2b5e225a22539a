"""What one answer and the next item cost the server: `python -m benchmarks.service.rounds`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks.service import label_studio
from benchmarks.service.annotators import Page, Program
from benchmarks.service.client import cpu_seconds
from benchmarks.service.stage import Stage, release_option, staged
from labeler.studies.shapes import two_circles

_COMPARED_SIZE = 100_000
_COMPARED_ROUNDS = 100
_WARM_UP = 50
_UNDOS = 20


def cost(process: Any, step: Callable[[], object], count: int, pause: float) -> float:
    """The web process's milliseconds of CPU for each step."""
    before = cpu_seconds(process)
    for _ in range(count):
        step()
        time.sleep(pause)
    return 1000 * (cpu_seconds(process) - before) / count


def measure(stage: Stage, size: int, count: int, pause: float) -> list[float]:
    """By API, from the page, and for an undo with its new answer."""
    with stage.serving() as (port, process):
        stage.create(port, pool := stage.circles(size))
        program = Program(stage, port, "program", pool.truth)
        page = Page(stage, port, "person", pool.truth)
        for _ in range(_WARM_UP):
            program.round()
            page.round()

        def undo_and_answer() -> None:
            program.undo()
            program.round()

        steps = [(program.round, count), (page.round, count), (undo_and_answer, _UNDOS)]
        costs = [cost(process, step, times, pause) for step, times in steps]
    click.echo(f"| {size:,} | {stage.title} | " + " | ".join(f"{ms:.1f} ms" for ms in costs) + " |")
    return costs


@click.command(help=__doc__)
@click.option("--items", "sizes", type=int, multiple=True, default=[10_000, 100_000, 1_000_000])
@click.option("--rounds", "count", default=1000, show_default=True)
@click.option("--pause", default=0.02, show_default=True, help="Seconds between rounds.")
@release_option
@click.option(
    "--label-studio",
    "program",
    type=click.Path(exists=True, path_type=Path),
    help="Also time this `label-studio` program, installed in an environment of its own.",
)
def main(
    sizes: tuple[int, ...],
    count: int,
    pause: float,
    release: Path | None,
    program: Path | None,
) -> None:
    click.echo("| Items | | Round by API | Round from the page | Undo and answer again |")
    click.echo("|---" * 5 + "|")
    ours, shares = {}, []
    for size in sizes:
        with staged() as stage:
            ours[size] = measure(stage, size, count, pause)
        if release:
            with staged(release=release) as stage:
                api, page, _ = measure(stage, size, count, pause)
            share = f"{ours[size][0] / api:.2f} by API, {ours[size][1] / page:.2f} from the page"
            shares.append(f"Share of release 2's cost at {size:,} items: {share}.")
    click.echo("\n".join(["", *shares]))
    click.echo(f"Largest pool to smallest: {ours[max(sizes)][0] / ours[min(sizes)][0]:.2f} times.")
    if program:
        size = _COMPARED_SIZE if _COMPARED_SIZE in sizes else max(sizes)
        theirs = 1000 * label_studio.round_cost(program, two_circles(size)[0], _COMPARED_ROUNDS)
        ratio = theirs / ours[size][0]
        click.echo(f"Label Studio at {size:,} items: {theirs:.0f} ms, {ratio:.0f} times ours.")


if __name__ == "__main__":
    main()
