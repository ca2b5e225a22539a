"""Times every feature through each interface: `python -m benchmarks.features`.

A server with its worker runs on loopback, and the annotators are simulated. Each figure is of
one run, in seconds on the clock. The slowest feature comes first.
"""

import json
from pathlib import Path

import click
import pyarrow as pa

from benchmarks.features import inputs
from benchmarks.features.served import Served
from benchmarks.features.stopwatch import Stopwatch, Times
from benchmarks.service.stage import release_option, staged

_IN_PYTHON = Path(__file__).with_name("in_python.py")


def measure(table: pa.Table, size: int, answers: int, release: Path | None) -> Times:
    timed = Stopwatch()
    with staged(release=release) as stage:
        files = inputs.Inputs(table, size, stage.home)
        with stage.serving() as (port, _):
            Served(stage, port, files, timed).live_through(answers)
        return timed.times | json.loads(stage.python(_IN_PYTHON, files.labeled_pool, answers))


def shown(seconds: float | str) -> str:
    return seconds if isinstance(seconds, str) else f"{seconds:.3f}"


@click.command(help=__doc__)
@click.option("--rows", "sizes", type=int, multiple=True, default=[10_000, 100_000])
@click.option(
    "--pool",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV file with a column `label`.  [default: 20 generated columns]",
)
@click.option("--answers", default=300, show_default=True)
@click.option("--seed", default=0, show_default=True)
@release_option
def main(
    sizes: tuple[int, ...], pool: Path | None, answers: int, seed: int, release: Path | None
) -> None:
    columns: dict[str, Times] = {}
    for size in sorted(sizes):
        rows = round(size * (1 + inputs.SPARE))
        table = inputs.drawn(pool, rows, seed) if pool else inputs.generated(rows, seed)
        columns[f"{size:,} rows"] = ours = measure(table, size, answers, None)
    if release:
        columns[f"Release 2, {size:,} rows"] = measure(table, size, answers, release)
    click.echo("| Feature | Interface | " + " | ".join(columns) + " |")
    click.echo("|---" * (len(columns) + 2) + "|")
    failed = [key for key, seconds in ours.items() if isinstance(seconds, str)]
    for key in [*failed, *sorted(ours.keys() - failed, key=ours.__getitem__, reverse=True)]:
        click.echo(
            f"| {key} | {' | '.join(shown(own.get(key, '–')) for own in columns.values())} |"
        )
    if failed:
        raise click.ClickException(f"{len(failed)} steps failed.")


if __name__ == "__main__":
    main()
