"""From a CSV file to a project that is ready to label: `python -m benchmarks.import_pool`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from benchmarks.graph import POOLS, generate


def write_pool(path: Path, pool: str, rows: int) -> int:
    X = generate(pool, rows)
    header = ",".join(f"x{at}" for at in range(X.shape[1]))
    np.savetxt(path, X, "%.6g", ",", header=header, comments="")
    return X.shape[1]


def create(path: Path, home: Path) -> str:
    """What `labeler project create` costs, start-up included, and its graph's recall."""
    command = [sys.executable, "-m", "labeler", "project", "create", "timed", str(path)]
    command += ["--classes", "a,b", "--budget", "100", "--json"]
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LABELER_")}
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=kept | {"LABELER_HOME": str(home)}, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout
        result = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("The import failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    recall = json.loads(result)["graph"]["recall"]
    found = "exact" if recall is None else f"{recall:.3f}"
    return f"{seconds:.1f} s | {cpu:.1f} s | {usage.ru_maxrss / 1024:,.0f} MB | {found}"


@click.command(help=__doc__)
@click.option("--rows", "sizes", type=int, multiple=True, default=[100_000, 1_000_000])
@click.option(
    "--pool", "pools", type=click.Choice(POOLS), multiple=True, default=["gaussian", "planar"]
)
def main(sizes: tuple[int, ...], pools: tuple[str, ...]) -> None:
    click.echo("| Pool | Rows | Columns | Time | CPU time | Peak memory | Recall |")
    click.echo("|---" * 7 + "|")
    for pool in pools:
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "pool.csv")
                columns = write_pool(path, pool, rows)
                click.echo(f"| {pool} | {rows:,} | {columns} | {create(path, Path(folder))} |")


if __name__ == "__main__":
    main()
