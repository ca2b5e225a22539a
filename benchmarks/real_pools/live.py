"""A served project on banking77, answered over HTTP once a second, beside its simulation.

python -m benchmarks.real_pools.live --data FOLDER
"""

import csv
import io
import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import numpy as np

from benchmarks.real_pools import ours
from benchmarks.real_pools.pools import known
from benchmarks.service.client import Client
from benchmarks.service.stage import API, Stage
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.projects.exports import export
from labeler.service.projects.settings import ProjectSettings

ANSWERS = 300


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
def main(data: Path) -> None:
    truth = known(data, "banking77")
    names = np.array(truth.classes)[truth.labels]
    with tempfile.TemporaryDirectory() as home, closing(Installation(Path(home))) as site:
        settings = ProjectSettings(truth.classes, ANSWERS, show_ids=True)
        request = Request("import", ReadOptions(ignore_columns=("label",)))
        pool = {"pool": data / "pools" / "banking77.csv"}
        create_project(site, OPERATOR, "timed", settings, request, pool)
        drain(site)
        stage = Stage(site.home, site.database.url, None)
        with stage.serving() as (port, _):
            client, started = Client(port, stage.member(port, "simulated")), time.monotonic()
            for second in range(ANSWERS):
                query = client.send("POST", f"{API}/projects/timed/queries")
                time.sleep(max(0, started + second + 1 - time.monotonic()))
                label = names[int(query["item"]["id"])]
                client.send("PUT", f"/api/v1/queries/{query['id']}/answer", {"label": str(label)})
            text = b"".join(export(site, OPERATOR, "timed").chunks).decode("utf-8-sig")
    live = np.mean([row["label"] for row in csv.DictReader(io.StringIO(text))] == names)
    simulated = ours.run(ours.SHIPPED, truth, 0, (ANSWERS,))["accuracy"][ANSWERS]
    click.echo(f"After {ANSWERS} answers: {live:.1%} right when served, {simulated:.1%} simulated.")


if __name__ == "__main__":
    main()
