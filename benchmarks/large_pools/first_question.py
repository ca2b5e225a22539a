"""Seconds from an upload's start to the first questions, on a running server.

`python -m benchmarks.large_pools.first_question FILE`, for a CSV file that holds the true classes.
Point LABELER_CACHE at an empty folder, or texts that were encoded before will cost nothing.
"""

import time
from pathlib import Path

import click
from pyarrow import csv

from benchmarks.service.stage import API, Pool, release_option, staged

_PROJECT = f"{API}/projects/timed"
_WARM_UP_SECONDS = 5
_BY_A_FIT = "the inferred ones are least sure"


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--column", default="label", show_default=True, help="The true classes.")
@click.option("--pause", default=0.25, show_default=True, help="Seconds between answers.")
@release_option
def main(file: Path, column: str, pause: float, release: Path | None) -> None:
    table = csv.read_csv(file, parse_options=csv.ParseOptions(newlines_in_values=True))
    truth = table[column].cast("string").to_pylist()
    ids = table["id"].cast("string").to_pylist() if "id" in table.column_names else None
    label_of = dict(zip(ids or map(str, range(len(truth))), truth, strict=True))
    with staged(release=release) as stage, stage.serving() as (port, _):
        manager = stage.manager(port)
        time.sleep(_WARM_UP_SECONDS)
        started = time.monotonic()

        def note(what: str) -> None:
            click.echo(
                f"| {file.name} | {stage.title} | {what} | {time.monotonic() - started:.1f} s |"
            )

        stage.create(port, Pool(file.absolute(), truth, [column]))
        query, given, is_guided = manager.send("POST", f"{_PROJECT}/queries"), 0, False
        note("First question")
        while _BY_A_FIT not in manager.send("GET", f"{_PROJECT}/progress")["reason"]:
            time.sleep(pause)
            reply = {"label": label_of[query["item"]["id"]], "next": True}
            query = manager.send("PUT", f"{API}/queries/{query['id']}/answer", reply)["next"]
            given += 1
            if not is_guided and (is_guided := query["phase"] != "random"):
                note(f"First guided question, after {given} answers")
        note(f"First question that a fitted model chose, after {given} answers")


if __name__ == "__main__":
    main()
