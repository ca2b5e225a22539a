"""A large table is imported through a server, labeled to a guarantee by a simulated oracle, and
exported: `python -m benchmarks.large_pools.whole_run`. The same is done first with 10,000 rows.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil
import pyarrow as pa
import requests
from pyarrow import compute, csv

from benchmarks.service.annotators import Program
from benchmarks.service.client import Client, cpu_seconds
from benchmarks.service.stage import API, Stage, staged

SMALL = 10_000
CLASSES = ["alder", "birch", "cedar", "maple"]
SHARES = [0.4, 0.3, 0.2, 0.1]
PROJECT = f"{API}/projects/timed"
_LOOK_EVERY = 25
_BUDGET = 20_000


def write_pool(file: Path, rows: int, seed: int) -> np.ndarray:
    """Twenty columns, sorted by class, of which at best 97.5% can be told. Returns the classes."""
    random = np.random.default_rng(seed)
    centres = 3.3 * np.linalg.qr(random.normal(size=(20, 20)))[0][: len(CLASSES)]
    scales = random.uniform(0.5, 8, 20)
    truth = np.cumsum(SHARES).searchsorted((np.arange(rows) + 0.5) / rows).astype(np.int8)
    with file.open("wb") as stream:
        for start in range(0, rows, 250_000):
            own = truth[start : start + 250_000]
            values = ((centres[own] + random.normal(size=(len(own), 20))) * scales).round(4)
            columns = {f"x{at}": column for at, column in enumerate(values.T)}
            table = pa.table({"id": start + np.arange(len(own))} | columns)
            csv.write_csv(table, stream, csv.WriteOptions(include_header=not start))
    return truth


@dataclass
class Watch:
    """The peak memory and the CPU time of a server and of all the processes that it starts."""

    server: psutil.Process
    seen: dict[int, tuple[str, int, float]] = field(default_factory=dict)

    def look(self) -> None:
        for process in (self.server, *self.server.children(recursive=True)):
            with suppress(psutil.Error, OSError, StopIteration):
                status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
                self.seen[process.pid] = self._role(process), 1024 * peak, cpu_seconds(process)

    def _role(self, process: psutil.Process) -> str:
        if process == self.server:
            return "web"
        return "worker" if process.ppid() == self.server.pid else "worker's child"

    @contextmanager
    def running(self) -> Iterator[None]:
        done = threading.Event()

        def keep_looking() -> None:
            while not done.wait(0.5):
                self.look()

        threading.Thread(target=keep_looking, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            self.look()


@contextmanager
def step(name: str, watch: Watch) -> Iterator[None]:
    started = time.monotonic()
    yield
    watch.look()
    peaks: dict[str, int] = {}
    for role, peak, _ in watch.seen.values():
        peaks[role] = max(peak, peaks.get(role, 0))
    memory = ", ".join(f"{role} {peak / 1e9:.2f} GB" for role, peak in peaks.items())
    cpu = sum(seconds for *_, seconds in watch.seen.values())
    click.echo(f"{name}: {time.monotonic() - started:.0f} s. So far {cpu:.0f} s of CPU; {memory}.")


def upload(manager: Client, file: Path) -> str:
    """Without holding the file."""
    head = f'--x\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'
    ends = head.encode(), b"\r\n--x--\r\n"
    length = sum(map(len, ends)) + file.stat().st_size
    headers = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": str(length)}
    with file.open("rb") as stream:
        body: Any = chain(ends[:1], iter(lambda: stream.read(2**20), b""), ends[1:])
        return str(json.loads(manager.exchange("POST", f"{API}/uploads", body, headers))["id"])


def create(manager: Client, file: Path) -> None:
    project = {"name": "timed", "classes": CLASSES, "budget": _BUDGET, "show_ids": True}
    project |= {"pool": upload(manager, file), "standard": "one-answer"}
    address = manager.send("POST", f"{API}/projects", project)["url"]
    while (job := manager.send("GET", address))["state"] != "done":
        if job["state"] == "failed":
            raise click.ClickException(job["error"])
        time.sleep(0.5)


def label(manager: Client, program: Program, pause: float) -> dict[str, Any]:
    """Until the guarantee holds. Returns its figures."""
    for answers in range(_LOOK_EVERY, _BUDGET, _LOOK_EVERY):
        for _ in range(_LOOK_EVERY):
            program.round()
            time.sleep(pause)
        advice = manager.send("GET", f"{PROJECT}/estimate")["advice"]
        if advice["guarantee"]["holds"]:
            return {"answers": answers, **advice["guarantee"]}
    raise click.ClickException(f"There is no guarantee after {_BUDGET:,} answers.")


def export(port: int, authorization: str, file: Path) -> None:
    address, headers = f"http://127.0.0.1:{port}{PROJECT}", {"Authorization": authorization}
    while True:
        with requests.get(f"{address}/exports/labels", headers=headers, stream=True) as reply:
            if reply.status_code != 503:
                reply.raise_for_status()
                with file.open("wb") as stream:
                    stream.writelines(reply.iter_content(2**20))
                return


def accuracy(file: Path, truth: np.ndarray) -> float:
    wanted = csv.ConvertOptions(include_columns=["id", "label"], auto_dict_encode=True)
    table = csv.read_csv(file, convert_options=wanted)
    if not np.array_equal(table["id"].to_numpy(), np.arange(len(truth))):
        raise click.ClickException("The export lacks some rows.")
    labels = compute.index_in(table["label"].cast(pa.string()), pa.array(CLASSES))
    return float(np.mean(labels.fill_null(-1).to_numpy() == truth))


class _Names:
    """Each row's class by name."""

    def __init__(self, truth: np.ndarray) -> None:
        self._truth = truth

    def __getitem__(self, row: int) -> str:
        return CLASSES[self._truth[row]]


def run(stage: Stage, rows: int, seed: int, pause: float, rounds: int) -> float:
    """Returns the web process's milliseconds of CPU for a round."""
    click.echo(f"\n{rows:,} rows")
    truth = write_pool(file := stage.home / "pool.csv", rows, seed)
    names: Any = _Names(truth)
    with stage.serving() as (port, server), (watch := Watch(server)).running():
        manager = stage.manager(port)
        with step("Import, to the first question", watch):
            create(manager, file)
            program = Program(stage, port, "oracle", names)
        file.unlink()
        with step("Labeling", watch):
            shown = label(manager, program, pause)
        with step("Export", watch):
            export(port, stage.managers_token, file)
        click.echo(
            f"After {shown['answers']:,} answers, {shown['draws']:,} of them draws of freeze "
            f"{shown['freeze']}, at least {shown['accuracy_at_least']:.2%} are shown to be right. "
            f"{accuracy(file, truth):.2%} are."
        )
        with step(f"{rounds:,} more rounds", watch):
            before = cpu_seconds(server)
            for _ in range(rounds):
                program.round()
                time.sleep(0.02)
            cost = 1000 * (cpu_seconds(server) - before) / rounds
    click.echo(f"A round, with its share of taking up new fits: {cost:.2f} ms of CPU.")
    return cost


@click.command(help=__doc__)
@click.option("--rows", default=10_000_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--pause", default=0.2, show_default=True, help="Seconds between answers.")
@click.option("--rounds", default=1000, show_default=True, help="Timed after the guarantee.")
def main(rows: int, seed: int, pause: float, rounds: int) -> None:
    costs = []
    for size in sorted({SMALL, rows}):
        with staged() as stage:
            costs.append(run(stage, size, seed, pause, rounds))
    click.echo(f"\nA round costs {costs[-1] / costs[0]:.2f} times one at {SMALL:,} rows.")


if __name__ == "__main__":
    main()
