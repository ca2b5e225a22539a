"""Whether scans and texts get in each other's way in one pool of documents.

    python -m benchmarks.documents --data FOLDER

The texts are PDFs of banking77's requests in six classes. The scans are PDFs with no text, of pages
that bear a CIFAR-10 picture of one of six classes. A quarter of each pool is answered.
"""

import csv
import tempfile
import textwrap
from pathlib import Path

import click
import numpy as np
from PIL import Image

import labeler
from tests.pools.files import picture, zipped
from tests.pools.kinds.samples import text_pdf

FIRST_SEED, CLASSES, TEXTS, SCANS = 10, 6, 50, 20


def texts(data: Path) -> dict[str, bytes]:
    with (data / "pools" / "banking77.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    names = sorted({row["label"] for row in rows if row["label"].startswith("card_")})[:CLASSES]
    own = [[row["text"] for row in rows if row["label"] == name][:TEXTS] for name in names]
    return {
        f"{label}/text-{at}.pdf": text_pdf(textwrap.wrap(text, 80))
        for label, each in enumerate(own)
        for at, text in enumerate(each)
    }


def scans(data: Path) -> dict[str, bytes]:
    with np.load(data / "pools" / "cifar10.npz") as cifar:
        X, y = cifar["X"], np.unique(cifar["y"], return_inverse=True)[1]
    files = {}
    for label in range(CLASSES):
        for at, pixels in enumerate(X[y == label][:SCANS]):
            page = Image.new("RGB", (595, 842), "white")
            page.paste(Image.fromarray(pixels).resize((400, 400)), (100, 80 + 15 * at))
            files[f"{label}/scan-{at}.pdf"] = picture(page, form="pdf")
    return files


def right_by_sort(path: Path, count: int, seed: int) -> dict[str, float]:
    loop = labeler.ActiveLabeler(path, list(map(str, range(CLASSES))), seed=seed)
    names = [loop.item(row)["file"] for row in range(count)]
    truth, sorts = np.array([name[0] for name in names]), np.array([name[2:6] for name in names])
    for _ in range(len(names) // 4):
        query = loop.ask()
        assert query is not None
        loop.tell(query.item, truth[query.item])
    right = loop.labels() == truth
    return {str(sort): float(right[sorts == sort].mean()) for sort in np.unique(sorts)}


@click.command(help=__doc__)
@click.option("--data", type=click.Path(exists=True, path_type=Path), required=True)
@click.option("--seeds", default=3, show_default=True)
def main(data: Path, seeds: int) -> None:
    pools = {"Texts alone": texts(data), "Scans alone": scans(data)}
    pools["Together"] = pools["Texts alone"] | pools["Scans alone"]
    with tempfile.TemporaryDirectory() as folder:
        for name, files in pools.items():
            (path := Path(folder, "pool.zip")).write_bytes(zipped(files))
            runs = [right_by_sort(path, len(files), FIRST_SEED + at) for at in range(seeds)]
            shares = (f"{np.mean([run[sort] for run in runs]):.1%} of {sort}s" for sort in runs[0])
            click.echo(f"{name}: {', '.join(shares)} are right")


if __name__ == "__main__":
    main()
