"""Faults under load, on each database: `python -m benchmarks.service.faults`.

It runs two web processes, a worker and a PostgreSQL server of its own, all on loopback. Run it as
root, since it mounts a small disk to fill.
"""

import json
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import click
import psutil
from sqlalchemy import text

from benchmarks.service.client import Client, free_port, wait_until_up
from benchmarks.service.stage import API, Stage
from benchmarks.service.stubborn import Team, persist
from labeler.service.access import lock_project
from labeler.store.database import Database
from tests.postgres import Postgres

_PROJECT = f"{API}/projects/timed"
_ANSWERS_PER_FAULT = 40
_PEOPLE = 12
_LONG_STALL_SECONDS = 12  # longer than a web process waits for a lock


class Installation:
    """Its processes, and the harm that can be done to it. Each fault mends itself."""

    def __init__(self, stage: Stage, disk: Path, postgres: Any, running: ExitStack) -> None:
        self.stage, self._disk, self._postgres, self._running = stage, disk, postgres, running
        self._chance = random.Random(0)
        self.ports = [free_port(), free_port()]
        self._webs = {port: self._start_web(port) for port in self.ports}
        self._worker = self._start("worker")
        for port in self.ports:
            wait_until_up(port, "/healthz")

    def faults(self) -> list[Callable[[], None]]:
        kills = [self.kill_web, self.kill_worker]
        stalls = [self.freeze_web, self.freeze_worker, self.stall_client]
        return [*kills, *stalls, self.fill_disk, *[self.crash_database] * bool(self._postgres)]

    def kill_web(self) -> None:
        port = self._serving_port()
        self._webs[port].kill()
        self._webs[port].wait()
        self._webs[port] = self._start_web(port)

    def kill_worker(self) -> None:
        self._worker.kill()
        self._worker.wait()
        self._worker = self._start("worker")

    def freeze_web(self) -> None:
        self._freeze(self._webs[self._serving_port()])

    def freeze_worker(self) -> None:
        self._freeze(self._worker)

    def stall_client(self) -> None:
        with closing(Database(self.stage.database)) as database, database.write() as session:
            lock_project(session, 1)
            self._wait()

    def crash_database(self) -> None:
        self._postgres.crash()
        self._postgres.start()

    def fill_disk(self) -> None:
        if not self._postgres:
            # A log of its usual size is used again, and would take answers on a full disk.
            with closing(Database(self.stage.database)) as database:
                database.fetch_one(text("PRAGMA wal_checkpoint(TRUNCATE)"), {})
        ballast = self._disk / "ballast"
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**22))
        time.sleep(1)
        ballast.unlink()
        if self._postgres:
            with suppress(subprocess.CalledProcessError):  # it is still running
                self._postgres.start()

    def _freeze(self, process: psutil.Process) -> None:
        process.send_signal(signal.SIGSTOP)
        try:
            self._wait()
        finally:
            process.send_signal(signal.SIGCONT)

    def _wait(self) -> None:
        is_long = self._chance.random() < 0.1
        time.sleep(_LONG_STALL_SECONDS if is_long else self._chance.uniform(0.1, 1))

    def _serving_port(self) -> int:
        """That of a web process which is up, so that the fault meets it at work."""
        while True:
            with suppress(ConnectionError, click.ClickException):
                Client(port := self._chance.choice(self.ports)).exchange("GET", "/healthz")
                return port
            time.sleep(0.05)

    def _start_web(self, port: int) -> Any:
        return self._start("serve", "--no-worker", "--port", port)

    def _start(self, *command: object) -> Any:
        log = self._running.enter_context((self.stage.home / "log").open("a"))
        return self._running.enter_context(self.stage.running(*command, stderr=log))


@contextmanager
def small_disk() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


def stored_answers(manager: Client) -> dict[int, tuple[str, str]]:
    """By query, the item and label of each answer that the log holds and has not undone."""
    log = manager.exchange("GET", f"{_PROJECT}/exports/answers?format=jsonl").splitlines()
    answers, seen = {}, set()
    for line in map(json.loads, log):
        if line["event"] in ("answer", "undo"):
            if (line["event"], line["query"]) in seen:
                raise click.ClickException(f"The log holds this twice: {line}")
            seen.add((line["event"], line["query"]))
            if line["event"] == "answer":
                answers[line["query"]] = line["id"], line["label"]
            else:
                del answers[line["query"]]
    return answers


def trial(kind: str, count: int) -> None:
    with ExitStack() as running:
        disk = running.enter_context(small_disk())
        home = Path(running.enter_context(tempfile.TemporaryDirectory()))
        postgres = running.enter_context(Postgres.started(True, disk)) if kind != "sqlite" else None
        stage = Stage(home, postgres.url if postgres else f"sqlite:///{disk}/labeler.db", None)
        site = Installation(stage, disk, postgres, running)
        pool = stage.circles(2 * _ANSWERS_PER_FAULT * count)
        stage.create(site.ports[0], pool, budget=(budget := _ANSWERS_PER_FAULT))
        people = [stage.member(site.ports[0], f"annotator{n}") for n in range(_PEOPLE)]
        managers = [stage.manager(port) for port in site.ports]
        team = running.enter_context(closing(Team(site.ports, people, pool.truth, _PROJECT)))
        chance, faults, done = random.Random(1), site.faults(), Counter[str]()
        for number in range(count):
            team.wait_until_spent(budget)
            budget += _ANSWERS_PER_FAULT
            persist(
                managers, lambda c, b=budget: c.send("PATCH", f"{_PROJECT}/settings", {"budget": b})
            )
            team.wait_for_answers(
                budget - chance.randrange(_ANSWERS_PER_FAULT // 2, _ANSWERS_PER_FAULT)
            )
            (fault := faults[number % len(faults)])()
            done[fault.__name__.replace("_", " ")] += 1
            click.echo(f"{kind} {number + 1}: {fault.__name__}", err=True)
        team.wait_until_spent(budget)
        team.close()  # The servers that were started again would otherwise end before it.
        stored = persist(managers, stored_answers)
        spent = persist(managers, lambda client: client.send("GET", _PROJECT))["spent"]
        if stored != team.acknowledged or not spent == budget == len(stored):
            differing = sorted(stored.items() ^ team.acknowledged.items())[:10]
            raise click.ClickException(f"Spent {spent} of {budget}. These differ: {differing}")
        while (persist(managers, _answered) or {}).get("lag") != 0:
            time.sleep(1)
        crashes = (home / "log").read_text().count("Traceback")
    click.echo(f"{kind}: {', '.join(f'{name} {times}' for name, times in done.items())}.")
    click.echo(
        f"All {spent:,} acknowledged answers are stored once, after {team.undone} undos, and the "
        f"budget was exact after each fault. Requests sent again: {dict(team.setbacks)}. "
        f"Tracebacks logged: {crashes}."
    )


def _answered(manager: Client) -> Any:
    return manager.send("GET", f"{_PROJECT}/estimate")["answered"]


@click.command(help=__doc__)
@click.option("--faults", "count", default=100, show_default=True)
@click.option(
    "--database",
    "kinds",
    type=click.Choice(["sqlite", "postgresql"]),
    multiple=True,
    default=["sqlite", "postgresql"],
)
def main(count: int, kinds: tuple[str, ...]) -> None:
    for kind in kinds:
        trial(kind, count)


if __name__ == "__main__":
    main()
