"""Strategies replayed against known labels, and scored against the fully labeled pool."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from labeler.errors import InputError
from labeler.evidence import NO_LABEL
from labeler.graph.geometry import Geometry
from labeler.label_space import ONE_CLASS, LabelSpace
from labeler.loop import shape_steps
from labeler.loop.loop import Loop
from labeler.loop.problem import Problem, drawn_classes, has_one_boundary
from labeler.loop.schedule import is_refit
from labeler.models.guesses.source import Source
from labeler.progress import Progress, silent
from labeler.sampling.shares import shares_of
from labeler.studies.pool_diagrams import PoolDiagrams
from labeler.studies.simulation.replay import Oracle, Replay
from labeler.studies.tasks import run_tasks
from labeler.targets.choice import ACCURACY, DEFAULT_TARGET_ACCURACY, LABELS, Targets, margin_for
from labeler.topology.diagram import Diagram
from labeler.topology.distance import bottleneck, relative_error
from labeler.topology.settings import TopologySettings

Document = dict[str, Any]
CONFIDENCE_BANDS = 10
REPORTED_SHARES = (0.125, 0.25, 0.5, 0.75, 1.0)


@dataclass(frozen=True)
class Plan:
    """What every run of a simulation shares."""

    budget: int
    checkpoints: tuple[int, ...] = ()
    """The answer counts at which a run is scored; by default, five spread over the budget."""
    noise: float = 0.0
    target_accuracy: float = DEFAULT_TARGET_ACCURACY
    target_recall: Mapping[int, float] = field(default_factory=dict)
    """By class index."""
    until_stable: bool = False
    standard: int | None = None
    goal: str = LABELS
    target_margin: float | None = None
    """These three are as in `Targets`."""

    def __post_init__(self) -> None:
        if self.budget < 1:
            raise InputError(f"The budget must be at least 1 answer, not {self.budget}.")
        for count in self.checkpoints:
            if not 1 <= count <= self.budget:
                raise InputError(f"Checkpoint {count} is not from 1 to the budget, {self.budget}.")
        if not 0 <= self.noise <= 1:
            raise InputError(f"The noise must be a probability from 0 to 1, not {self.noise}.")
        _ = self.targets

    @property
    def targets(self) -> Targets:
        margin = margin_for(self.goal, self.target_margin)
        return Targets(
            self.target_accuracy, self.target_recall, self.standard, self.goal, margin=margin
        )

    def scored_at(self, pool_size: int) -> set[int]:
        reach = min(self.budget, pool_size)
        spread = {max(round(share * reach), 1) for share in REPORTED_SHARES}
        return set(self.checkpoints) or spread | {self.budget}


@dataclass(frozen=True)
class Truth:
    """A pool with every label known. `pool` remembers the diagrams that are the target."""

    geometry: Geometry
    labels: np.ndarray
    classes: Sequence[str]
    positive: int
    pool: PoolDiagrams
    class_vectors: np.ndarray | None = None
    guesses: tuple[Source, ...] = ()
    recorded: Sequence[Sequence[int]] | None = None
    """As in `Oracle`."""

    @classmethod
    def of(
        cls,
        geometry: Geometry,
        labels: np.ndarray,
        classes: Sequence[str],
        settings: TopologySettings,
        positive: int = 0,
        class_vectors: np.ndarray | None = None,
        space: LabelSpace = ONE_CLASS,
    ) -> "Truth":
        drawn = drawn_classes(len(classes), (positive,), space)
        pool = PoolDiagrams(geometry.features, drawn, settings, space)
        return cls(geometry, labels, classes, positive, pool, class_vectors)

    @property
    def space(self) -> LabelSpace:
        return self.pool.space

    @property
    def has_one_boundary(self) -> bool:
        return has_one_boundary(len(self.classes), self.space)

    @property
    def diagrams(self) -> list[Diagram]:
        return self.pool.per_class(self.labels)

    def by_class(self, entries: list[Document]) -> Document:
        """The positive class's entry; with more than two classes, all drawn in `per_class`."""
        if self.has_one_boundary:
            return entries[0]
        names = [self.classes[label] for label in self.pool.classes]
        per_class = dict(zip(names, entries, strict=True))
        return {**per_class[self.classes[self.positive]], "per_class": per_class}

    def shares(self, loop: Loop) -> dict[int, float]:
        """An export's true accuracy, under ACCURACY, and its recall of each class with a target."""
        labels, has = loop.exported_labels(), self.space.has
        recalls = {
            key: float(has(labels, key)[has(self.labels, key)].mean())
            for key in loop.targets.recall
        }
        return {ACCURACY: float(self.space.f1(labels, self.labels).mean()), **recalls}

    def meets_targets(self, loop: Loop) -> bool:
        shares = self.shares(loop)
        return all(shares[target.label] >= target.level for target in loop.targets.each)

    def replay(self, strategy: str, seed: int, plan: Plan) -> Replay:
        targets = replace(plan.targets, positive=self.positive, space=self.space)
        problem = Problem(
            *(self.geometry, len(self.classes), self.pool.settings, seed),
            *(self.class_vectors, (self.positive,)),
            guesses=self.guesses,
            focus=targets.focus,
            space=self.space,
        )
        oracle = Oracle(self.labels, len(self.classes), seed, plan.noise, self.recorded, self.space)
        return Replay(problem, strategy, oracle, targets)


def simulate(
    truth: Truth,
    plan: Plan,
    strategies: Sequence[str],
    seeds: Sequence[int],
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Document:
    """One run for each strategy and seed, as plain JSON values."""
    progress("Computing the fully labeled pool's diagram", 0)
    targets = [
        {"h1": diagram.h1.tolist(), "loops": diagram.loops, "approximate": diagram.approximate}
        for diagram in truth.diagrams
    ]
    tasks = [(strategy, seed) for strategy in strategies for seed in seeds]
    if executor is None:
        runs = [
            run(truth, plan, *task, _part(progress, done, len(tasks)))
            for done, task in enumerate(tasks)
        ]
    else:
        work = {task: partial(run, truth, plan, *task) for task in tasks}
        finished = dict(run_tasks(work, executor, progress, "Simulating"))
        runs = [finished[task] for task in tasks]
    several = {} if truth.has_one_boundary else {"positive_class": truth.classes[truth.positive]}
    return {
        "items": truth.geometry.size,
        "classes": list(truth.classes),
        **several,
        "budget": plan.budget,
        "noise": plan.noise,
        "truth": truth.by_class(targets),
        "runs": runs,
    }


def run(
    truth: Truth, plan: Plan, strategy: str, seed: int, progress: Progress = silent
) -> Document:
    replay = truth.replay(strategy, seed, plan)
    scored = plan.scored_at(truth.geometry.size)
    scores, at_stop, met_at, count = [], None, None, 0
    snapshots, frozen_at = 0, list[int]()
    while count < plan.budget and replay.advance(count + 1):
        count += 1
        is_fitted, snapshots = len(replay.loop.snapshots) > snapshots, len(replay.loop.snapshots)
        frozen_at += [count] * (len(replay.loop.freezes) - len(frozen_at))
        stops = at_stop is None and replay.loop.is_stable()
        if is_refit(count):
            progress("Simulating", count / plan.budget)
        # Inferred labels change with a fit, and those that people decide with every answer.
        has_changed = is_fitted or not replay.loop.goal.infers_labels
        if replay.loop.goal.seeks_guarantee and (stops or (has_changed and at_stop is None)):
            met_at = (met_at or count) if truth.meets_targets(replay.loop) else None
        if stops:
            at_stop = score(truth, replay)
        if count in scored:
            scores.append(score(truth, replay))
        if at_stop and plan.until_stable:
            break
    else:
        # Where the queries run out, the last state stands for the checkpoints beyond it.
        if count < max(scored) and count not in scored:
            scores.append(score(truth, replay))
    return {
        "strategy": strategy,
        "seed": seed,
        "queries": [query.item for query in replay.queries],
        "phases": [query.phase for query in replay.queries],
        "stop_advised_at": at_stop and at_stop["labels"],
        "targets_met_at": met_at,
        "at_stop": at_stop,
        "frozen_at": frozen_at,
        "advice": asdict(replay.loop.advice(truth.classes)),
        "checkpoints": scores,
    }


def score(truth: Truth, replay: Replay) -> Document:
    """Both estimates, as they stand, against the truth."""
    labels, space = replay.loop.labels, truth.space
    rows = np.array(sorted(labels), dtype=np.intp)
    answered = truth.pool.among(rows).per_class(space.array(labels[row] for row in rows.tolist()))
    entries = _compared(truth.pool.per_class(replay.loop.fit().labels), truth.diagrams)
    confirmed = shape_steps.confirm(replay.loop.problem, labels, replay.loop.fit())["loops"]
    for label, entry in zip(truth.pool.classes, entries, strict=True):
        entry["confirmed_loops"] = sum(label in loop["classes"] for loop in confirmed)
    fit, exported = replay.loop.published(), replay.loop.exported_labels()
    unlabeled = np.flatnonzero(exported == NO_LABEL)
    wrong, rows = (exported != truth.labels) & (exported != NO_LABEL), np.append(rows, unlabeled)
    if not truth.has_one_boundary:
        for label, entry in zip(truth.pool.classes, entries, strict=True):
            differs = space.has(exported, label) != space.has(truth.labels, label)
            entry["wrong_labels"] = int(differs.sum())
    f1 = space.f1(exported, truth.labels)
    of_inferred, of_tags = np.delete(f1, rows), {"mean_f1": float(f1.mean())}
    return {
        "labels": len(replay.queries),
        "answered": truth.by_class(_compared(answered, truth.diagrams)),
        "completed": {
            **truth.by_class(entries),
            "wrong_labels": int(wrong.sum()),
            **(of_tags if space.multilabel else {}),
            "accuracy": float(of_inferred.mean()) if len(of_inferred) else None,
            "calibration_error": calibration_error(np.delete(fit.confidence, rows), of_inferred),
            "model": fit.model,
        },
        "recall": {
            truth.classes[key]: share
            for key, share in truth.shares(replay.loop).items()
            if key != ACCURACY
        },
        "shares": _shares(truth, replay.loop),
    }


def _shares(truth: Truth, loop: Loop) -> Document:
    """By class: the estimate, its interval and the true share."""
    margin = loop.targets.margin if loop.goal.makes_draws else None
    found = shares_of(loop.sample(), truth.classes, loop.known.standard, margin).shares
    return {
        name: asdict(share) | {"truth": float(np.mean(truth.space.has(truth.labels, label)))}
        for label, (name, share) in enumerate(found.items())
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float | None:
    """The mean gap between confidence and accuracy, over equally wide bands of confidence."""
    bands = np.minimum(confidence * CONFIDENCE_BANDS, CONFIDENCE_BANDS - 1).astype(np.intp)
    gaps = np.bincount(bands, weights=confidence - right)
    return float(np.abs(gaps).sum() / len(right)) if len(right) else None


def _compared(estimates: list[Diagram], targets: list[Diagram]) -> list[Document]:
    return [
        {
            "bottleneck": bottleneck(estimate.h1, target.h1),
            "error": relative_error(estimate.h1, target.h1),
            "loops": estimate.loops,
            "approximate": estimate.approximate or target.approximate,
        }
        for estimate, target in zip(estimates, targets, strict=True)
    ]


def _part(progress: Progress, done: int, total: int) -> Progress:
    return lambda step, share: progress(step, (done + share) / total)
