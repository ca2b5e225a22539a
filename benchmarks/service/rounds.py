"""One answer and the next query, by pool size: `python -m benchmarks.service.rounds`."""

import time
from pathlib import Path

import click

from benchmarks.service import label_studio
from benchmarks.service.client import milliseconds
from benchmarks.service.stage import Annotator, staged
from labeler.studies.shapes import two_circles

_COMPARED_SIZE = 100_000
_COMPARED_ROUNDS = 100
_UNDOS = 5


def measure(size: int, count: int, pause: float) -> float:
    """Prints a row of the table, and returns the median round."""
    with staged(*two_circles(size)) as stage:
        token, rounds = stage.token("annotator"), []
        with stage.serving() as port:
            annotator = Annotator(port, token, stage.truth)
            for _ in range(count):
                rounds.append(annotator.round())
                time.sleep(pause)
            undo = max(annotator.undo() for _ in range(_UNDOS))
        launched = time.perf_counter()
        with stage.serving() as port:
            up = time.perf_counter()
            Annotator(port, token, stage.truth).round()
            first = time.perf_counter() - up
    median, p95 = milliseconds(rounds, 50), milliseconds(rounds, 95)
    click.echo(
        f"| {size:,} | {median:.1f} ms | {p95:.1f} ms | {undo:.3f} s "
        f"| {up - launched:.1f} s | {first:.3f} s |"
    )
    return median


@click.command(help=__doc__)
@click.option("--items", "sizes", type=int, multiple=True, default=[10_000, 100_000, 1_000_000])
@click.option("--rounds", "count", default=1000, show_default=True)
@click.option("--pause", default=0.05, show_default=True, help="Seconds between rounds.")
@click.option(
    "--label-studio",
    "program",
    type=click.Path(exists=True, path_type=Path),
    help="Also time this `label-studio` program, installed in an environment of its own.",
)
def main(sizes: tuple[int, ...], count: int, pause: float, program: Path | None) -> None:
    click.echo("| Items | Median round | p95 | Slowest undo | Restart | First query after it |")
    click.echo("|---" * 6 + "|")
    medians = {size: measure(size, count, pause) for size in sizes}
    click.echo(
        f"\nLargest pool to smallest: {medians[max(sizes)] / medians[min(sizes)]:.2f} times."
    )
    if program:
        size = _COMPARED_SIZE if _COMPARED_SIZE in sizes else max(sizes)
        theirs = label_studio.timed_rounds(program, two_circles(size)[0], _COMPARED_ROUNDS)
        median = milliseconds(theirs, 50)
        click.echo(
            f"Label Studio at {size:,} items: median {median:.0f} ms, "
            f"p95 {milliseconds(theirs, 95):.0f} ms; {median / medians[size]:.1f} times ours."
        )


if __name__ == "__main__":
    main()
