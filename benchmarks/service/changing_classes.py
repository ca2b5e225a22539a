"""What a late split costs, and how well items that fit no class are kept apart, on satimage.

    python -m benchmarks.service.changing_classes FILE

A simulated oracle answers live projects. Every figure is read from the export.
"""

import csv
import io
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click
import numpy as np

from benchmarks.service.held_out import fit
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.changing import regrouping
from labeler.service.dispatch import create_project
from labeler.service.installation import Installation
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers, asking
from labeler.service.people import accounts
from labeler.service.projects import exports
from labeler.service.projects.settings import ProjectSettings

FIT_EVERY = 20
LEFT_OUT = "cotton crop"


class Study:
    def __init__(
        self, site: Installation, name: str, pool: Path, column: str, truth: list[str], seed: int
    ) -> None:
        classes = sorted(set(truth) - {NONE_OF_THESE})
        request = Request("import", ReadOptions(ignore_columns=(column,)))
        settings = ProjectSettings(classes, 600, seed=seed)
        create_project(site, OPERATOR, name, settings, request, {"pool": pool})
        self.site, self.name = site, name
        self.oracle = accounts.add_user(site, OPERATOR, f"oracle {name}", "manager")

    def answer(self, truth: Sequence[str], count: int) -> list[int]:
        """Returns the rows asked."""
        rows: list[int] = []
        while len(rows) < count:
            if len(rows) % FIT_EVERY == 0:
                fit(self.site)
            question = asking.ask(self.site, self.oracle, self.name).question
            assert question
            answers.answer(self.site, self.oracle, question.id, truth[question.item.row])
            rows.append(question.item.row)
        return rows

    def exported(self) -> np.ndarray:
        text = b"".join(exports.export(self.site, OPERATOR, self.name, patience=600).chunks)
        return np.array([row["label"] for row in csv.DictReader(io.StringIO(text.decode()))])


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--seeds", default=3)
def main(file: Path, seeds: int) -> None:
    with file.open(newline="") as lines:
        header, *rows = csv.reader(lines)
    truth, column = [row[-1] for row in rows], header[-1]
    greys = sorted({label for label in truth if "grey" in label})
    coarse = ["any grey soil" if label in greys else label for label in truth]
    lacking = [NONE_OF_THESE if label == LEFT_OUT else label for label in truth]
    is_left_out = np.array(truth) == LEFT_OUT
    with tempfile.TemporaryDirectory() as folder, closing(Installation(Path(folder))) as site:
        for seed in range(seeds):
            late = Study(site, f"late{seed}", file, column, coarse, seed)
            before = late.answer(coarse, 300)
            regrouping.split_class(site, OPERATOR, late.name, "any grey soil", greys)
            again = len({*before} & {*late.answer(truth, 300)})
            whole = Study(site, f"whole{seed}", file, column, truth, seed)
            whole.answer(truth, 600)
            right = [np.mean(study.exported() == truth) for study in (late, whole)]
            click.echo(
                f"Seed {seed}: {right[0]:.1%} right when split midway, {right[1]:.1%} with six "
                f"classes throughout. Of {sum(truth[row] in greys for row in before)} answered "
                f"grey soils, {again} items were asked again."
            )
            study = Study(site, f"lacking{seed}", file, column, lacking, seed)
            asked, is_blank = study.answer(lacking, 400), study.exported() == ""
            click.echo(
                f"Seed {seed}: {is_blank[is_left_out].mean():.1%} of {LEFT_OUT} has no class, and "
                f"{is_blank[~is_left_out].mean():.1%} of the rest. "
                f"It got {is_left_out[asked].mean():.1%} of the answers."
            )


if __name__ == "__main__":
    main()
