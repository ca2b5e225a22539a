"""From a CSV file to a project that is ready to label: `python -m benchmarks.import_pool`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from benchmarks.graph import POOLS, generate

_READ = (
    "import sys; from labeler.pools.read import ReadOptions, read_pool; "
    "read_pool(sys.argv[1], ReadOptions())"
)


def cost(arguments: list[str], home: Path) -> str:
    """Wall time, processor time and peak memory of a Python process, start-up included."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LABELER_")}
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], env=kept | {"LABELER_HOME": str(home)}, stdout=sys.stderr
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{' '.join(arguments)} failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{seconds:.1f} s | {cpu:.1f} s | {usage.ru_maxrss / 1024:,.0f} MB"


def write_pool(path: Path, pool: str, rows: int) -> int:
    X = generate(pool, rows)
    header = ",".join(f"x{at}" for at in range(X.shape[1]))
    np.savetxt(path, X, "%.6g", ",", header=header, comments="")
    return X.shape[1]


@click.command(help=__doc__)
@click.option("--rows", "sizes", type=int, multiple=True, default=[100_000, 1_000_000])
@click.option("--pool", type=click.Choice(POOLS), default="gaussian", show_default=True)
@click.option("--read-only", is_flag=True, help="Stop after reading the file.")
def main(sizes: tuple[int, ...], pool: str, read_only: bool) -> None:
    click.echo("| Rows | Columns | Step | Time | CPU time | Peak memory |\n" + "|---" * 6 + "|")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path, home = Path(folder, "pool.csv"), Path(folder, "home")
            size = f"| {rows:,} | {write_pool(path, pool, rows)}"
            click.echo(f"{size} | Reading alone | {cost(['-c', _READ, str(path)], home)} |")
            if not read_only:
                create = ["-m", "labeler", "project", "create", "timed", str(path)]
                create += ["--classes", "a,b", "--budget", "100"]
                click.echo(f"{size} | Ready to label | {cost(create, home)} |")


if __name__ == "__main__":
    main()
