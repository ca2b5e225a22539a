"""Many annotators, and how fresh results stay: `python -m benchmarks.service.crowd`."""

import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np
import psutil
from sqlalchemy import text

from benchmarks.service.annotators import Page, Program
from benchmarks.service.client import Client, cpu_seconds, milliseconds
from benchmarks.service.stage import API, Stage, database_option, release_option, staged, texts
from labeler.store.database import Database

_LOOK_SECONDS = 1
_DASHBOARD_SECONDS = 2
_HOPELESS_SECONDS = 20
"""An annotator who is this far behind stops, so that an overloaded run still ends."""
_REVISIONS = text("SELECT id, revision FROM projects")
_RESULTS = text("SELECT project_id, kind, revision FROM estimates")
_WATCHED = {"fit": "fit", "verdict": "forecast", "answered": "answered estimate"}
_WATCHED |= {"completed": "completed estimate"}


def work(annotator: Program | Page, start: float, seconds: int, pace: float) -> list[float]:
    """A round counts from when it was due, so a stall is not hidden. An error ends the run."""
    delays = []
    for due in np.arange(start, start + seconds, pace).tolist():
        time.sleep(max(0, due - time.perf_counter()))
        goes_on = annotator.round()
        delays.append(time.perf_counter() - due)
        if not goes_on or delays[-1] > _HOPELESS_SECONDS:
            break
    return delays


class Timeline:
    """A count that grows, as seen from time to time."""

    def __init__(self) -> None:
        self._seen: list[tuple[float, int]] = []

    def note(self, count: int) -> None:
        self._seen.append((time.perf_counter(), count))

    def age_of(self, count: int) -> float:
        """For how long it has been seen to be past this."""
        now = time.perf_counter()
        return next((now - at for at, seen in self._seen if seen > count), 0.0)


def watch_results(stage: Stage, stop: threading.Event) -> dict[str, list[float]]:
    """At each look, the age of the oldest answer that a result lacks, in the worst project."""
    revisions: defaultdict[int, Timeline] = defaultdict(Timeline)
    first: dict[int, int] = {}
    ages: dict[str, list[float]] = {kind: [] for kind in _WATCHED}
    with closing(Database(stage.database)) as database:
        while not stop.wait(_LOOK_SECONDS):
            with database.read() as session:
                for project, revision in session.execute(_REVISIONS):
                    revisions[project].note(revision)
                    first.setdefault(project, revision - 1)
                stored = {(row[0], row[1]): row[2] for row in session.execute(_RESULTS)}
            for kind, own in ages.items():
                own.append(
                    max(
                        line.age_of(stored.get((project, kind), first[project]))
                        for project, line in revisions.items()
                    )
                )
    return {_WATCHED[kind]: own for kind, own in ages.items() if any(kind == k for _, k in stored)}


def watch_verdict(manager: Client, project: str, stop: threading.Event) -> list[float]:
    """As a manager's program sees it: the age of the oldest label that the advice lacks."""
    labeled, ages = Timeline(), []
    while not stop.wait(_DASHBOARD_SECONDS):
        labeled.note(manager.send("GET", f"{API}/projects/{project}/progress")["labeled"])
        advice = manager.send("GET", f"{API}/projects/{project}/estimate")["advice"]
        ages.append(labeled.age_of(advice["at"] if advice else 0))
    return ages


@click.command(help=__doc__)
@click.option("--annotators", "count", default=200, show_default=True)
@click.option("--pace", default=2.0, show_default=True, help="Seconds between one's answers.")
@click.option("--seconds", default=300, show_default=True)
@click.option("--items", default=100_000, show_default=True, help="Of each planar pool.")
@click.option(
    "--texts",
    "file",
    type=click.Path(exists=True, path_type=Path),
    help="Label this CSV file, with the columns `text` and `label`, until it is used up.",
)
@click.option("--projects", default=1, show_default=True, help="To share the annotators among.")
@click.option("--page", "by_page", is_flag=True, help="Work as the page does, not by API.")
@database_option
@release_option
def main(
    count: int,
    pace: float,
    seconds: int,
    items: int,
    file: Path | None,
    projects: int,
    by_page: bool,
    database: str | None,
    release: Path | None,
) -> None:
    names, kind = [f"timed-{n}" for n in range(projects)], Page if by_page else Program
    with staged(database, release) as stage, ExitStack() as running:
        pool = texts(file) if file else stage.circles(items)
        port, web = running.enter_context(stage.serving())
        stage.create(port, pool, *names)
        annotators = [
            kind(stage, port, f"annotator{n}", pool.truth, names[n % projects])
            for n in range(count)
        ]
        manager, stop = stage.manager(port), threading.Event()
        groups = {"web": [web], "worker": web.children(True), "annotators": [psutil.Process()]}
        before = {group: cpu_seconds(*own) for group, own in groups.items()}
        chance, began = random.Random(0), time.perf_counter()
        starts = [began + pace * chance.random() for _ in annotators]
        with ThreadPoolExecutor(count + 2) as threads:
            results = threads.submit(watch_results, stage, stop)
            verdict = threads.submit(watch_verdict, stage.manager(port), names[0], stop)
            try:
                each = threads.map(work, annotators, starts, [seconds] * count, [pace] * count)
                rounds = [delay for delays in each for delay in delays]
            finally:
                stop.set()
        took, groups["worker"] = time.perf_counter() - began, web.children(True)
        used = {group: cpu_seconds(*own) - before[group] for group, own in groups.items()}
        spent = sum(manager.send("GET", f"{API}/projects/{name}")["spent"] for name in names)
    click.echo(f"{len(rounds):,} rounds in {took:.0f} s with no error; {spent:,} answers stored.")
    if max(rounds) > _HOPELESS_SECONDS:
        click.echo("The server fell so far behind that annotators gave up.")
    click.echo(", ".join(f"p{p} {milliseconds(rounds, p):.1f} ms" for p in (50, 95, 99, 100)))
    for result, ages in ({"verdict": verdict.result()} | results.result()).items():
        click.echo(
            f"The {result} was behind by {np.median(ages):.1f} s, at most {max(ages):.1f} s."
        )
    each_round = (f"{group} {1000 * cpu / len(rounds):.1f} ms" for group, cpu in used.items())
    click.echo(f"CPU for each round: {', '.join(each_round)}.")


if __name__ == "__main__":
    main()
