"""What is lost when trec's questions lie in filler, or in a conversation.

    python -m benchmarks.long_texts --data FOLDER [--items 1000] [--setting NAME] [--at-random]

It gives the share of the pool that is right after 200 answers, as `labeler simulate` scores it.
With `--at-random` every setting gets the same random answers, which is far quicker, and only the
unanswered items are scored.
"""

import json
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from benchmarks.long_texts.settings import SETTINGS, Filler, column
from benchmarks.real_pools import ours
from labeler.cli.studies.simulate import truth_of
from labeler.evidence import Observation
from labeler.graph.spec import GraphSpec
from labeler.models.answers import tally
from labeler.models.blend.model import Blend
from labeler.models.model import Task
from labeler.pools.labels.label_files import read_labeled_pool
from labeler.pools.options import ReadOptions
from labeler.progress import silent
from labeler.studies.simulation.runs import Truth
from labeler.topology.settings import TopologySettings

ANSWERS = 200


def buried(data: Path, setting: str, items: int | None, seed: int) -> Truth:
    filler, trec = Filler(data, seed), data / "pools" / "trec.csv"
    rows = list(zip(column(trec, "text"), column(trec, "label"), strict=True))[:items]
    records = ({"text": SETTINGS[setting](filler, text), "label": label} for text, label in rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pool.jsonl")
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        pool = read_labeled_pool(path, ReadOptions(label_column="label"), None, silent)
    return truth_of(*pool, GraphSpec(), TopologySettings())


def asked(truth: Truth, seed: int) -> float:
    return float(ours.run(ours.SHIPPED, truth, seed, (ANSWERS,))["accuracy"][ANSWERS])


def drawn(truth: Truth, seed: int) -> float:
    taught, rest = np.split(np.random.default_rng(seed).permutation(len(truth.labels)), [ANSWERS])
    answers = tally([Observation(int(row), int(truth.labels[row])) for row in taught])
    blend = Blend.fit(Task(truth.geometry, answers, len(truth.classes), seed, truth.class_vectors))
    return float(np.mean(blend.classes[blend.probabilities(rest).argmax(1)] == truth.labels[rest]))


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--setting", "settings", type=click.Choice(SETTINGS), multiple=True, default=SETTINGS)
@click.option("--items", type=int, help="Only the first so many questions.")
@click.option("--first-seed", default=10, show_default=True, help="It draws the filler too.")
@click.option("--seeds", default=3, show_default=True)
@click.option("--at-random", is_flag=True)
def main(
    data: Path, settings: list[str], items: int | None, first_seed: int, seeds: int, at_random: bool
) -> None:
    for setting in settings:
        started = time.process_time()
        truth = buried(data, setting, items, first_seed)
        seconds = time.process_time() - started
        shares = [(drawn if at_random else asked)(truth, first_seed + at) for at in range(seeds)]
        each = ", ".join(f"{share:.1%}" for share in shares)
        click.echo(f"{setting}: {np.mean(shares):.1%} ({each}); prepared in {seconds:.0f} CPU-s")


if __name__ == "__main__":
    main()
