"""Real long texts, read whole and read only from their start, as release 2 did.

    python -m benchmarks.long_texts.abstracts --data FOLDER

Each review gives its wanted papers and some of the others. The blend learns from a random half,
and ranks the rest.
"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from labeler.evidence import Observation
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.models.answers import tally
from labeler.models.blend.model import Blend
from labeler.models.model import Task
from labeler.pools.features.boilerplate import Boilerplate
from labeler.pools.in_memory import open_given
from labeler.pools.options import ReadOptions
from labeler.pools.read import measure, read_items
from labeler.progress import silent

REVIEWS = ("nagtegaal", "ace_inhibitors", "kitchenham")
SEEDS = range(10, 40)


def measured(papers: pd.DataFrame) -> Geometry:
    options = ReadOptions()
    items = read_items(open_given(papers[["title", "abstract"]], options), options, silent)
    return measure(*items, options, silent).geometry(GraphSpec())[0]


def scores(geometry: Geometry, wanted: np.ndarray, seed: int) -> tuple[float, float]:
    taught, rest = np.array_split(np.random.default_rng(seed).permutation(len(wanted)), 2)
    answers = tally([Observation(int(row), int(wanted[row])) for row in taught])
    chances = Blend.fit(Task(geometry, answers, 2, seed)).probabilities(rest)[:, 1]
    return roc_auc_score(wanted[rest], chances), average_precision_score(wanted[rest], chances)


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--others", default=300, show_default=True, help="Unwanted papers of each review.")
def main(data: Path, others: int) -> None:
    for review in REVIEWS:
        papers = pd.read_csv(data / "reviews" / f"{review}.csv", keep_default_na=False)
        is_wanted = papers.label == papers.label.value_counts().idxmin()
        papers = pd.concat([papers[is_wanted], papers[~is_wanted].sample(others, random_state=0)])
        wanted = is_wanted[papers.index].to_numpy()
        ways: dict[str, AbstractContextManager[object]] = {
            "start": patch.object(Boilerplate, "stored", lambda _: None),
            "whole": nullcontext(),
        }
        for name, way in ways.items():
            with way:
                geometry = measured(papers)
            area, precision = np.mean([scores(geometry, wanted, seed) for seed in SEEDS], axis=0)
            click.echo(f"{review}, {name}: AUC {area:.3f}, average precision {precision:.3f}")


if __name__ == "__main__":
    main()
