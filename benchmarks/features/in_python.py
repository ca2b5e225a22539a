"""The features of `ActiveLabeler`, in a process of its own: `in_python.py FILE ANSWERS`.

It is run as a script, so that `labeler` can be another release's.
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path

import pandas as pd
from stopwatch import Stopwatch

import labeler


def main(file: Path, answers: int) -> None:
    items, timed = pd.read_csv(file), Stopwatch()
    truth = items.pop("label").astype(str).tolist()
    kept = len(items) - len(items) // 100
    pool, more = items[:kept], items[kept:]
    loop = timed("Start", "Python", lambda: labeler.ActiveLabeler(pool, sorted(set(truth))))
    calls: list[float] = []

    def answer_all() -> None:
        for _ in range(answers):
            marks = [time.perf_counter()]
            loop.advice()
            marks.append(time.perf_counter())
            query = loop.ask()
            marks.append(time.perf_counter())
            loop.tell(query.item, truth[query.item])
            marks.append(time.perf_counter())
            calls.extend(end - start for start, end in pairwise(marks))

    timed(f"The README's loop, {answers} answers", "Python", answer_all)
    timed.times["The longest call of that loop | Python"] = max(calls, default="failed")
    timed("Export labels, CSV", "Python", loop.labels)
    timed("Shares", "Python", lambda: loop.shares())
    timed("Predict one item", "Python", lambda: loop.predict(more[:1]))
    timed("Export the model", "Python", lambda: loop.model().save(file.with_suffix(".labeler")))
    timed("Diagram", "Python", lambda: loop.diagram(truth[0]))
    timed("Save a version", "Python", lambda: loop.save(file.with_suffix(".work")))
    timed("Add 1% as a batch", "Python", lambda: loop.add_items(more, batch="next"))
    print(json.dumps(timed.times))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
