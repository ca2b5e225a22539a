"""How often a test set's range holds the exported model's accuracy on fresh rows.

    python -m benchmarks.service.held_out FILE --label-column C

Each seed splits the table into a pool and fresh rows, and a simulated oracle labels the pool.
"""

import tempfile
from contextlib import closing
from pathlib import Path

import click
import numpy as np

from labeler.loop.scoring import in_words
from labeler.loop.steps import compute_here
from labeler.pools.labels.label_files import read_labeled_pool
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.installation import Installation
from labeler.service.jobs import claims, kinds
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.labeling.replies import Given
from labeler.service.people import accounts
from labeler.service.projects import managing, predictions
from labeler.service.projects.settings import ProjectSettings
from labeler.service.results import refresh
from labeler.service.results.published import held_out_score

AT_ONCE = 100


def fit(site: Installation) -> None:
    for job in claims.due_jobs(site):
        if job.kind == kinds.FIT and (claim := claims.claim_job(site, job)):
            refresh.run_standing(site, claim, compute_here)


def label(site: Installation, name: str, truth: list[str]) -> None:
    oracle = accounts.add_user(site, OPERATOR, f"oracle {name}", "manager")
    while questions := asking.ask(site, oracle, name, AT_ONCE).questions:
        given = [Given(question.id, truth[question.item.row]) for question in questions]
        answers.reply(site, oracle, name, given)
        fit(site)


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--label-column", required=True)
@click.option("--pool", "size", default=1000)
@click.option("--budget", default=300)
@click.option("--test-items", default=200)
@click.option("--seeds", default=40)
def main(
    file: Path, label_column: str, size: int, budget: int, test_items: int, seeds: int
) -> None:
    table, classes, labels = read_labeled_pool(
        file, ReadOptions(label_column=label_column), None, silent, False
    )
    truth, held = np.array(classes)[labels], {"dashboard": 0, "exported model": 0}
    with tempfile.TemporaryDirectory() as folder, closing(Installation(Path(folder))) as site:
        for seed in range(seeds):
            rows, fresh = np.split(np.random.default_rng(seed).permutation(len(table)), [size])
            np.save(pool := Path(folder, "pool.npy"), table.features[rows])
            name, settings = (
                str(seed),
                ProjectSettings(classes, budget, seed=seed, test_items=test_items),
            )
            create_project(site, OPERATOR, name, settings, Request("import"), {"pool": pool})
            label(site, name, truth[rows].tolist())
            model = predictions.current_model(site, OPERATOR, name)
            accuracy = float(np.mean(model.predict(table.features[fresh]) == truth[fresh]))
            shown = held_out_score(site, managing.get_project(site, OPERATOR, name).id)
            for where, score in zip(held, (shown, model.about["test"]), strict=True):
                assert score and score["scored"] == test_items
                held[where] += score["accuracy"]["low"] <= accuracy <= score["accuracy"]["high"]
            click.echo(
                f"{seed}: {in_words(model.about['test']['accuracy'])}; {accuracy:.1%} on fresh rows"
            )
    for where, count in held.items():
        click.echo(f"The range of the {where} held it for {count} of {seeds} seeds.")


if __name__ == "__main__":
    main()
