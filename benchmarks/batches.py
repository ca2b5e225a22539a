"""What a batch costs, how often its guarantee is false, and how often the alert is right.

    python -m benchmarks.batches --data FOLDER weeks [--drift] [--intents 1] --seeds 10:20
    python -m benchmarks.batches --data FOLDER novelty --seeds 100:140
    python -m benchmarks.batches adding --items 100000

`docs/method/stopping.md` has the figures.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.real_pools.pools import _read
from labeler.batches.novelty import unlike_group
from labeler.loop.problem import Problem
from labeler.pools.features.choice import text_vectors
from labeler.pools.labels.class_names import NONE_OF_THESE, described
from labeler.pools.pool import Measures
from labeler.studies.simulation.batches import Document, Stream, run_batches
from labeler.studies.simulation.replay import Oracle
from labeler.targets.choice import Targets

CLASSES, FIRST, WEEK, WEEKS, TOPIC = 12, 1000, 250, 10, 20
DRIFTS = {3: "new topic", 6: "6% relabeled", 8: "6% relabeled", 10: "a class refiled"}


def stream_of(items: Measures, sizes: list[int]) -> Stream:
    named = {str(number): size for number, size in enumerate(sizes)}
    return Stream(items.features, items.words, items.layers, items.contents, named)


def weeks(data: Path, seed: int, intents: int, drifts: dict[int, str]) -> list[Document]:
    """No twelve intents have 3,500 tickets. So a class is two intents, or else tickets repeat."""
    pool, names, intent = _read(data, "banking77")
    random, size = np.random.default_rng(seed), FIRST + WEEKS * WEEK
    order = random.permutation(len(names))
    chosen = order[: CLASSES * intents].reshape(CLASSES, intents)
    class_of = np.full(len(names), CLASSES)
    class_of[chosen] = np.arange(CLASSES)[:, None]
    rows = np.resize(random.permutation(np.flatnonzero(class_of[intent] < CLASSES)), size)
    truth = class_of[intent[rows]]
    for week, drift in drifts.items():
        own = FIRST + (week - 1) * WEEK + random.permutation(WEEK)
        if drift == "new topic":
            rows[own[:TOPIC]] = np.flatnonzero(intent == order[-1])[:TOPIC]
            truth[own[:TOPIC]] = CLASSES
        elif drift == "6% relabeled":
            truth[own[:15]] = (truth[own[:15]] + random.integers(1, CLASSES, 15)) % CLASSES
        else:
            truth[own[truth[own] == 0]] = 1
    classes = [" or ".join(names[one] for one in own) for own in chosen]
    classes += [NONE_OF_THESE] * bool(drifts)
    stream = stream_of(pool.take(rows), [FIRST, *[WEEK] * WEEKS])
    vectors, none = text_vectors(pool.transform, described(classes)), CLASSES if drifts else None
    problem = Problem(
        stream.geometry(FIRST), len(classes), seed=seed, class_vectors=vectors, none_class=none
    )
    return run_batches(
        stream, problem, Oracle(truth, len(classes), seed), classes, Targets(), size * 3
    )


def print_weeks(data: Path, seeds: range, intents: int, drifts: dict[int, str]) -> None:
    runs = []
    for seed in seeds:
        runs.append(run := weeks(data, seed, intents, drifts))
        each = (
            f"{x['answers']}/{x['wrong_labels']}" + "".join(a["kind"][0] for a in x["alerts"])
            for x in run
        )
        print(f"seed {seed}, answers/wrong:", *each, flush=True)
    answers = np.array([[one["answers"] for one in run] for run in runs])
    print("median answers, the first 1,000 and each week:", np.median(answers, axis=0))
    for kind in dict.fromkeys(["quiet", *drifts.values()]):
        own = [
            one
            for run in runs
            for week, one in enumerate(run)
            if week and drifts.get(week, "quiet") == kind
        ]
        false = sum(one["guaranteed"] and one["accuracy"] < 0.95 for one in own)
        print(
            f"{kind}: {len(own)} batches, {sum(one['guaranteed'] for one in own)} guaranteed, "
            f"{false} falsely; a median of {np.median([one['answers'] for one in own]):g} answers; "
            f"{sum(bool(one['alerts']) for one in own)} alerts"
        )


def print_novelty(data: Path, seeds: range) -> None:
    """The test for a group alone, which needs no answers."""
    for name in ("banking77", "trec", "letter", "cifar10"):
        pool, classes, labels = _read(data, name)
        alarms, asked_first = np.zeros(2, int), []
        for seed in seeds:
            random = np.random.default_rng(seed)
            new, *known = random.permutation(len(classes))[: CLASSES + 1]
            rows = random.permutation(np.flatnonzero(np.isin(labels, known)))[: FIRST + WEEK]
            topic = random.permutation(np.flatnonzero(labels == new))[:TOPIC]
            first = stream_of(pool.take(rows), []).geometry(FIRST)
            for place, own in enumerate([rows, np.append(rows[:-TOPIC], topic)]):
                geometry = stream_of(pool.take(own), []).geometry(len(own), first)
                alarms[place] += bool(group := unlike_group(geometry, range(FIRST, len(own))))
            asked_first += [row >= len(rows) - TOPIC for row in group[:8]]
        print(
            f"{name}: of {len(seeds)}, {alarms[1]} with a new class and {alarms[0]} quiet raised "
            f"the alert; {np.mean(asked_first):.0%} of the items asked first were of that class",
            flush=True,
        )


def print_adding(items: int) -> None:
    """CPU seconds for 250 more rows of 32 numbers, as a batch and not."""
    from labeler.pools.options import ReadOptions
    from labeler.service.access import OPERATOR
    from labeler.service.dispatch import create_project, run_now
    from labeler.service.installation import Installation
    from labeler.service.jobs.work import Request
    from labeler.service.projects.settings import ProjectSettings

    random = np.random.default_rng(0)
    centres = 2 * random.normal(size=(200, 32))
    with tempfile.TemporaryDirectory() as folder:
        site, path = Installation(Path(folder, "home")), Path(folder, "items.csv")

        def file(start: int, count: int) -> dict[str, Path]:
            points = centres[random.integers(200, size=count)] + random.normal(size=(count, 32))
            table = np.column_stack([np.arange(start, start + count), points])
            header = ",".join(["id", *(f"x{column}" for column in range(32))])
            np.savetxt(path, table, ["T%d", *["%.3f"] * 32], ",", header=header, comments="")
            return {"pool": path}

        request, settings = (
            Request("import", ReadOptions(id_column="id")),
            ProjectSettings(["a", "b"], 9),
        )
        create_project(site, OPERATOR, "large", settings, request, file(0, items))
        for number, batch in enumerate([None, "first", "second"]):
            files, started = file(items + number * WEEK, WEEK), time.process_time()
            run_now(site, OPERATOR, "large", Request("add-items", options={"batch": batch}), files)
            print(
                f"{items:,} items, batch {batch}: {time.process_time() - started:.2f} s", flush=True
            )
        site.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["weeks", "novelty", "adding"])
    parser.add_argument("--data", type=Path)
    parser.add_argument(
        "--seeds", default="10:20", type=lambda given: range(*map(int, given.split(":")))
    )
    parser.add_argument("--intents", type=int, default=2, help="in each class")
    parser.add_argument("--drift", action="store_true")
    parser.add_argument("--items", type=int, default=100_000)
    given = parser.parse_args()
    if given.part == "weeks":
        print_weeks(given.data, given.seeds, given.intents, DRIFTS if given.drift else {})
    elif given.part == "novelty":
        print_novelty(given.data, given.seeds)
    else:
        print_adding(given.items)


if __name__ == "__main__":
    main()
