"""A pool replayed as it would arrive: each batch comes once the one before it is sealed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from labeler.graph.build import build_geometry
from labeler.graph.extension import can_extend, extended, extension_of
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.loop.batch_series import BatchSeries
from labeler.loop.problem import Problem
from labeler.progress import Progress, silent
from labeler.strategies.names import GUIDED
from labeler.studies.simulation.replay import Oracle, Replay
from labeler.targets.choice import Targets

Document = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Stream:
    """Items in the order in which they arrive. The arrays are as `build_geometry` takes them."""

    features: np.ndarray
    words: csr_array | None
    layers: np.ndarray | None
    contents: np.ndarray | None
    sizes: Mapping[str, int]
    """By name, of each batch."""
    graph: GraphSpec = GraphSpec()  # noqa: RUF009

    def geometry(self, stop: int, earlier: Geometry | None = None) -> Geometry:
        """Of the rows before `stop`."""
        is_extended = earlier is not None and can_extend(self.graph, stop - earlier.size)
        rows = slice(earlier.size if earlier and is_extended else 0, stop)
        words, layers = (None if own is None else own[rows] for own in (self.words, self.layers))
        contents = None if self.contents is None else self.contents[:stop]
        if earlier and is_extended:
            new = extension_of(earlier, self.graph, self.features[rows], words, layers, contents)
            return extended(earlier, [new])
        beside: dict[str, Any] = {"words": words, "layers": layers, "contents": contents}
        return build_geometry(self.features[rows], self.graph, **beside)[0]


def run_batches(
    stream: Stream,
    problem: Problem,
    oracle: Oracle,
    classes: Sequence[str],
    targets: Targets,
    budget: int,
    progress: Progress = silent,
) -> list[Document]:
    """A report on each batch that the budget reaches. `problem` has the first one's geometry."""

    def until(geometry: Geometry) -> Problem:
        rows = slice(geometry.size)
        guesses = (
            replace(x, labels=x.labels[rows], confidence=x.confidence[rows])
            for x in problem.guesses
        )
        return replace(problem, geometry=geometry, guesses=tuple(guesses))

    replay = Replay(until(problem.geometry), GUIDED, oracle, targets)
    loop, series = replay.loop, BatchSeries(replay.loop, classes)
    for name, size in stream.sizes.items():
        if series.records:
            series.add(until(stream.geometry(loop.known.size + size, loop.problem.geometry)), name)
        else:
            series.begin(name)
        progress("Simulating", (loop.known.size - size) / len(stream.features))
        while not loop.is_stable():
            if len(replay.queries) == budget or not replay.advance(len(replay.queries) + 1):
                return _scored(series, oracle)
            series.note_answer(replay.queries[-1].item)
            series.advance()
    return _scored(series, oracle)


def _scored(series: BatchSeries, oracle: Oracle) -> list[Document]:
    """With the truth about each batch's labels. For tags, its accuracy is their mean F1."""
    scored = []
    for record, report in zip(series.records, series.reports(), strict=True):
        rows = record.batch.rows
        right = oracle.space.f1(series.labels(report.name), oracle.truth[rows.start : rows.stop])
        truth = {"accuracy": float(right.mean()), "wrong_labels": int(np.count_nonzero(right < 1))}
        scored.append(asdict(report) | {"guaranteed": report.is_guaranteed} | truth)
    return scored
