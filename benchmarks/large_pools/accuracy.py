"""Accuracy from starting on a sample, beside waiting for every row, with a simulated annotator.

`python -m benchmarks.large_pools.accuracy FILE`, for a CSV file that holds the true classes.
Time is simulated: a stage ends once so many answers are given as its encoding would have allowed.
"""

import io
import tempfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import pyarrow.parquet as pq
from pyarrow import csv

from labeler.graph import sample
from labeler.pools.features.measuring import Measurer
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain, run_claimed
from labeler.service.importing import preparing
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts
from labeler.service.projects import exports, lifecycle
from labeler.service.projects.managing import get_project
from labeler.service.projects.settings import ProjectSettings

_NAME = "replayed"
_FIT_GROWTH, _LEAST_GAP = 1.25, 10


def _step(site: Installation) -> None:
    job = next(job for job in claims.due_jobs(site) if job.kind not in kinds.STANDING)
    claim = claims.claim_job(site, job)
    assert claim is not None
    with claims.renewing(site, claim):
        run_claimed(site, claim)


def _costing(seconds: float) -> property:
    """In place of `Measurer.seconds`. What costs nothing, as a table does, still does not."""
    own = vars(Measurer)["seconds"].fget
    return property(lambda measurer: own(measurer) and seconds)


def replay(file: Path, column: str, seed: int, budget: int, answers_an_item: float) -> float:
    """The share of the exported labels that are right."""
    options = csv.ParseOptions(newlines_in_values=True)
    truth = np.array(csv.read_csv(file, parse_options=options)[column].cast("string"))
    # No guarantee is tried, so that every answer goes into learning.
    settings = ProjectSettings(sorted(set(truth)), budget, seed=seed, target_accuracy=0.999)
    request = Request("import", ReadOptions(ignore_columns=(column,)))
    with tempfile.TemporaryDirectory() as home, closing(Installation(Path(home))) as site:
        with file.open("rb") as stream:
            upload = uploads.save_upload(site, OPERATOR, file.name, stream)
        lifecycle.submit_project(site, OPERATOR, _NAME, settings, request, {"pool": upload.id})
        _step(site)
        person = accounts.add_user(site, OPERATOR, "simulated", "manager")
        first, fit_at = get_project(site, OPERATOR, _NAME).pool.measured_count, _LEAST_GAP
        for given in range(budget):
            pool = (project := get_project(site, OPERATOR, _NAME)).pool
            size = preparing.next_size(pool.measured_count, pool.item_count)
            if not pool.is_prepared and given >= (size - first) * answers_an_item:
                _step(site)
                fit_at = given
            if given >= fit_at:
                drain(site, project.id, [kinds.FIT])
                fit_at = max(int(given * _FIT_GROWTH), given + _LEAST_GAP)
            if not (query := asking.ask(site, person, _NAME).question):
                break
            answers.answer(site, person, query.id, truth[query.item.row])
        while not (project := get_project(site, OPERATOR, _NAME)).pool.is_prepared:
            _step(site)
        drain(site, project.id, [kinds.FIT])
        download = exports.export(site, OPERATOR, _NAME, "labels", "parquet")
        exported = pq.read_table(io.BytesIO(b"".join(download.chunks)), columns=["label"])
    return float(np.mean(np.array(exported["label"].cast("string")) == truth))


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--column", default="label", show_default=True, help="The true classes.")
@click.option("--seed", "seeds", type=int, multiple=True, default=[10, 11, 12])
@click.option("--answers", "budget", default=1000, show_default=True)
@click.option("--pace", default=3.0, show_default=True, help="Answers a second.")
@click.option("--encoding", default=0.025, show_default=True, help="Seconds an item.")
@click.option("--cap", default=sample.MOST_ROWS, show_default=True, help="Rows in the graph.")
@click.option("--waiting/--no-waiting", default=True, help="Also replay waiting for every row.")
def main(
    file: Path,
    column: str,
    seeds: list[int],
    budget: int,
    pace: float,
    encoding: float,
    cap: int,
    waiting: bool,
) -> None:
    ways = {"On a sample": (cap, encoding)} | ({"Waiting": (10**9, 0)} if waiting else {})
    for title, (most, seconds) in ways.items():
        with (
            patch.object(sample, "MOST_ROWS", most),
            patch.object(Measurer, "seconds", _costing(seconds)),
            patch.object(preparing, "_TURN_SECONDS", -1),
        ):
            right = [replay(file, column, seed, budget, pace * encoding) for seed in seeds]
        each = ", ".join(f"{one:.2%}" for one in right)
        click.echo(f"| {file.name} | {title} | {np.mean(right):.2%} | {each} |")


if __name__ == "__main__":
    main()
