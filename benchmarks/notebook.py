"""What suggestions save, and how well an exported model labels new items. The oracle is simulated.

python -m benchmarks.notebook suggestions tweet_emotion.csv --seeds 3
python -m benchmarks.notebook model banking77.csv --pool 10000 --answers 1000
"""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import labeler

KINDS = ("none", "85% right", "random", "one class wrong")


def guesses(kind: str, truth: np.ndarray, seed: int) -> np.ndarray | None:
    classes, codes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    random, count = np.random.default_rng([seed, *b"guesses"]), len(classes)
    other = (codes + random.integers(1, count, len(codes))) % count
    second, first = np.argsort(sizes)[-2:]
    chosen = {
        "85% right": np.where(random.random(len(codes)) < 0.85, codes, other),
        "random": random.integers(count, size=len(codes)),
        "one class wrong": np.where(codes == second, first, codes),
    }
    return classes[chosen[kind]] if kind in chosen else None


def measure_suggestions(texts: list[str], truth: np.ndarray, kind: str, seed: int) -> str:
    given = guesses(kind, truth, seed)
    loop = labeler.ActiveLabeler(texts, set(truth), seed=seed, suggestions=given)
    answers = 0
    while (advice := loop.advice()).verdict != "stable" and (query := loop.ask()):
        loop.tell(query.item, truth[query.item])
        answers += 1
    found = f"{kind}: stable at {answers:,} answers, {np.mean(loop.labels() == truth):.1%} right"
    if given is None:
        return found
    estimate = advice.suggestions[0]["accuracy"]
    return f"{found}; the guesses are {np.mean(given == truth):.1%} right, estimated {estimate:.1%}"


def measure_model(texts: list[str], truth: np.ndarray, size: int, answers: int, seed: int) -> str:
    loop = labeler.ActiveLabeler(texts[:size], set(truth), seed=seed)
    for _ in range(answers):
        if query := loop.ask():
            loop.tell(query.item, truth[query.item])
    with TemporaryDirectory() as folder:
        loop.model().save(path := Path(folder, "model"))
        megabytes, found = path.stat().st_size / 1e6, labeler.load_model(path).assess(texts[size:])
    return (
        f"{np.mean(found.labels == truth[size:]):.1%} right on {len(texts) - size:,} new items, "
        f"{found.unfamiliar.mean():.1%} unfamiliar; {megabytes:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["suggestions", "model"])
    parser.add_argument("file", type=Path, help="A CSV file with the columns text and label.")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--kind", choices=KINDS, action="append")
    parser.add_argument("--pool", type=int, default=10_000)
    parser.add_argument("--answers", type=int, default=1000)
    given = parser.parse_args()
    with given.file.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    texts, truth = [row["text"] for row in rows], np.array([row["label"] for row in rows])
    for seed in range(given.seeds):
        if given.what == "model":
            print(f"seed {seed}:", measure_model(texts, truth, given.pool, given.answers, seed))
            continue
        for kind in given.kind or KINDS:
            print(f"seed {seed},", measure_suggestions(texts, truth, kind, seed), flush=True)


if __name__ == "__main__":
    main()
