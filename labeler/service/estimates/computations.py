"""The estimates as plain functions of arrays, which run in a child process or on a cluster."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from labeler.sampling.evidence import Evidence
from labeler.topology.settings import TopologySettings

if TYPE_CHECKING:
    from labeler.sampling.graph.geometry import Geometry

Arrays = dict[str, np.ndarray]
Document = dict[str, Any]

_COMPARED_BARS = 100
_last_pool: dict[object, "Geometry"] = {}


@dataclass(frozen=True)
class Problem:
    """Everything but the labels that an estimate depends on."""

    pool_key: object
    pool: "Geometry"
    class_count: int
    topology: TopologySettings
    seed: int

    @property
    def geometry(self) -> "Geometry":
        """The same object as in this process's last task, since set-up is memoised on it."""
        if (known := _last_pool.get(self.pool_key)) is None:
            _last_pool.clear()
            known = _last_pool[self.pool_key] = self.pool
        return known


def diagram_of_labeled(
    rows: np.ndarray,
    features: np.ndarray,
    labels: np.ndarray,
    class_count: int,
    topology: TopologySettings,
    effort: float = 1.0,
) -> Document:
    """`features` and `labels` are those of `rows` alone, so that a large pool is not sent."""
    from labeler.estimation.estimate import answered_estimate

    by_position = dict(enumerate(labels.tolist()))
    estimate = answered_estimate(features, by_position, class_count, topology, effort).to_dict()
    for diagram in estimate["per_class"]:
        diagram["carriers"] = [rows[cycle].tolist() for cycle in diagram["carriers"]]
    return estimate


def warm_up() -> None:
    """Import and compile what an answered estimate needs."""
    points = np.random.default_rng(0).normal(size=(200, 2))
    inside = (np.hypot(*points.T) < 1).astype(np.intp)
    diagram_of_labeled(np.arange(len(points)), points, inside, 2, TopologySettings())


def fit(problem: Problem, evidence: Evidence, effort: float = 1.0) -> Arrays:
    from labeler.sampling.completion.complete import complete

    return complete(problem.geometry, evidence, problem.class_count, problem.seed).to_arrays()


def completed(problem: Problem, evidence: Evidence, effort: float = 1.0) -> tuple[Document, Arrays]:
    from labeler.estimation.estimate import completed_estimate

    estimate, completion = completed_estimate(
        problem.geometry, evidence, problem.class_count, problem.topology, problem.seed, effort
    )
    return estimate.to_dict() | {"model": completion.model}, completion.to_arrays()


def snapshot(
    problem: Problem,
    evidence: Evidence,
    previous_count: int,
    previous: Arrays,
    is_recent: bool,
    effort: float = 1.0,
) -> tuple[Document, Arrays]:
    """`previous` is the completion at the checkpoint before, or empty if it was not kept."""
    from labeler.estimation.history import take_snapshot
    from labeler.sampling.completion.complete import Completion

    if previous_count and not previous:
        previous = fit(problem, evidence[:previous_count])
    taken, completion = take_snapshot(
        problem.geometry,
        evidence,
        problem.class_count,
        problem.topology,
        problem.seed,
        effort,
        previous=Completion.from_arrays(previous) if previous else None,
        survival=is_recent,
    )
    return taken.to_dict(), completion.to_arrays()


def verdict(
    snapshots: list[Document],
    latest: dict[str, Document],
    truth: Document | None,
    target_accuracy: float,
    pool_size: int,
    effort: float = 1.0,
) -> Document:
    """Stop advice, and how far each earlier estimate is from the latest and from the truth."""
    from labeler.estimation.advice import advise
    from labeler.estimation.snapshot import Snapshot

    advice = advise([Snapshot.from_dict(taken) for taken in snapshots], target_accuracy, pool_size)
    now = {"count": latest["completed"]["count"], "labels": latest["completed"]["labels"]} | latest
    earlier = [taken for taken in snapshots if taken["count"] < now["count"]]
    convergence = [
        {"count": point["count"], "labels": point["labels"]}
        | {kind: _distances(point[kind], latest[kind], truth) for kind in latest}
        for point in [*earlier, now]
    ]
    return {"advice": advice.to_dict(), "convergence": convergence}


def _distances(estimate: Document, latest: Document, truth: Document | None) -> list[Document]:
    from labeler.topology.distance import bottleneck

    def distance(index: int, other: Document) -> float:
        # Snapshots keep their longest bars only, so like is compared with like.
        bars = (side["per_class"][index]["h1"][:_COMPARED_BARS] for side in (estimate, other))
        return float(bottleneck(*bars))

    return [
        {
            "loops": diagram["loops"],
            "to_latest": distance(index, latest),
            "to_truth": None if truth is None else distance(index, truth),
        }
        for index, diagram in enumerate(estimate["per_class"])
    ]
