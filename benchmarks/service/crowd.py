"""Many annotators, each answering once a second: `python -m benchmarks.service.crowd`."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import click

from benchmarks.service.client import Client, milliseconds
from benchmarks.service.stage import PROJECT, Annotator, staged
from labeler.studies.shapes import two_circles


def work(annotator: Annotator, start: float, seconds: int) -> list[float]:
    """A round counts from when it was due, so a stall is not hidden. An error ends the run."""
    delays = []
    for due in (start + second for second in range(seconds)):
        time.sleep(max(0, due - time.perf_counter()))
        annotator.round()
        delays.append(time.perf_counter() - due)
    return delays


@click.command(help=__doc__)
@click.option("--annotators", "count", default=50, show_default=True)
@click.option("--seconds", default=300, show_default=True)
@click.option("--items", default=100_000, show_default=True)
@click.option("--database", metavar="URL", help="An empty database.  [default: a new SQLite one]")
@click.option("--web-processes", default=1, show_default=True)
def main(count: int, seconds: int, items: int, database: str | None, web_processes: int) -> None:
    with staged(*two_circles(items), database) as stage, ExitStack() as running:
        flags = [[], *[["--no-worker"]] * (web_processes - 1)]
        ports = [running.enter_context(stage.serving(*own)) for own in flags]
        annotators = [
            Annotator(ports[n % len(ports)], stage.token(f"annotator{n}"), stage.truth)
            for n in range(count)
        ]
        chance, now = random.Random(0), time.perf_counter()
        starts = [now + chance.random() for _ in annotators]
        with ThreadPoolExecutor(count) as threads:
            each = threads.map(work, annotators, starts, [seconds] * count)
            rounds = [delay for delays in each for delay in delays]
        manager = Client(ports[0], f"Bearer {stage.token('manager', 'manager')}")
        spent = manager.send("GET", PROJECT)["spent"]
        estimate = manager.send("GET", f"{PROJECT}/estimate")
    lags = {kind: (estimate[kind] or {}).get("lag") for kind in ("answered", "completed")}
    click.echo(f"{len(rounds):,} rounds with no error; {spent:,} answers stored; lag {lags}.")
    click.echo(", ".join(f"p{p} {milliseconds(rounds, p):.1f} ms" for p in (50, 95, 99, 100)))


if __name__ == "__main__":
    main()
