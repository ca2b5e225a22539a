"""From an answer to a fresh answered estimate: `python -m benchmarks.service.freshness`."""

import time
from pathlib import Path

import click
import numpy as np

from benchmarks.service.annotators import Program
from benchmarks.service.client import Client, milliseconds
from benchmarks.service.stage import API, staged
from labeler.studies.shapes import two_circles

_POLL_SECONDS = 0.02


def answer_and_wait(annotator: Program, manager: Client) -> float:
    start = time.perf_counter()
    annotator.round()
    while True:
        answered = manager.send("GET", f"{API}/projects/timed/estimate")["answered"]
        if answered and answered["lag"] == 0:
            return time.perf_counter() - start
        time.sleep(_POLL_SECONDS)


@click.command(help=__doc__)
@click.argument("circles", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--labels", default=1000, show_default=True)
@click.option("--trials", default=30, show_default=True)
def main(circles: Path | None, labels: int, trials: int) -> None:
    points, truth = two_circles()
    if circles:
        table = np.loadtxt(circles, delimiter=",", skiprows=1)
        points, truth = table[:, :2], table[:, 2].astype(np.int64)
    with staged() as stage, stage.serving() as (port, _):
        stage.create(port, pool := stage.points(points, truth))
        annotator, manager = Program(stage, port, "annotator", pool.truth), stage.manager(port)
        for _ in range(labels - 1):
            annotator.round()
        answer_and_wait(annotator, manager)
        delays = [answer_and_wait(annotator, manager) for _ in range(trials)]
    median, slowest = milliseconds(delays, 50), milliseconds(delays, 100)
    click.echo(f"After {labels:,} answers: median {median:.0f} ms, slowest {slowest:.0f} ms.")


if __name__ == "__main__":
    main()
