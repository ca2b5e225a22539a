"""One strategy asking a simulated oracle, fitted and advised as a live project would be."""

from collections import defaultdict, deque
from dataclasses import replace

import numpy as np

from labeler.estimation.advice import COMPARED, STABLE, Advice, advise, label_reasons
from labeler.estimation.estimate import estimate_from
from labeler.estimation.history import label_snapshot, trimmed
from labeler.estimation.pool_diagrams import PoolDiagrams
from labeler.estimation.schedule import checkpoints, refits
from labeler.estimation.snapshot import Snapshot
from labeler.sampling.completion.complete import Completion, complete_with_model
from labeler.sampling.completion.gaussian_process.model import Model
from labeler.sampling.evidence import UNDECIDED, Observation
from labeler.sampling.graph.geometry import Geometry
from labeler.sampling.strategies.guided import GuidedS2
from labeler.sampling.strategies.registry import make_strategy
from labeler.sampling.strategies.strategy import Query
from labeler.sampling.voting import Records, Vote


class Oracle:
    """Knows the truth, and with probability `noise` gives another class, each time afresh."""

    def __init__(self, truth: np.ndarray, class_count: int, noise: float, seed: int) -> None:
        self._truth, self._class_count, self._noise = truth, class_count, noise
        self._random = np.random.default_rng([seed, *b"oracle"])
        self._votes: defaultdict[int, list[Vote]] = defaultdict(list)

    def answer(self, query: Query) -> Observation:
        """The item's label after one more answer: the commonest so far, or UNDECIDED."""
        item = query.item
        slips = self._random.random() < self._noise
        offset = int(self._random.integers(1, self._class_count)) if slips else 0
        given = (int(self._truth[item]) + offset) % self._class_count
        self._votes[item].append(Vote(0, given))
        label = Records().settle(self._votes[item])
        return Observation(item, label, query.audit, dissent=label not in (UNDECIDED, given))


class Replay:
    """A run in progress. Looking at it never changes what it asks next."""

    def __init__(
        self,
        geometry: Geometry,
        pool: PoolDiagrams,
        oracle: Oracle,
        strategy: str,
        seed: int,
        target_accuracy: float,
    ) -> None:
        self.geometry, self.pool, self.seed = geometry, pool, seed
        self.queries: list[Query] = []
        self.evidence: list[Observation] = []
        self.snapshots: list[Snapshot] = []
        self._oracle, self._target = oracle, target_accuracy
        self._strategy = make_strategy(strategy, geometry, seed)
        self._unanswered = set(geometry.twin.tolist())
        self._fits: deque[tuple[Completion, Model | None]] = deque(maxlen=COMPARED)

    def advance(self, count: int) -> bool:
        """Answer queries until there are `count` answers. False if they ran out before."""
        snapshots, fits = checkpoints(count), refits(count)
        while len(self.evidence) < count:
            query = self._strategy.propose(frozenset(), frozenset(), self.evidence)
            if query is None:
                return False
            self.queries.append(query)
            self.evidence.append(self._oracle.answer(query))
            label = self.evidence[-1].label
            self._strategy.update({query.item: None if label == UNDECIDED else label})
            unfinished = bool(self._unanswered)
            self._unanswered.discard(int(self.geometry.twin[query.item]))
            if len(self.evidence) in snapshots or (unfinished and not self._unanswered):
                self._take_snapshot()
            elif len(self.evidence) in fits and isinstance(self._strategy, GuidedS2):
                self._strategy.guide(self._fit()[0])
        return True

    def completion(self) -> Completion:
        """Of all the answers so far."""
        if self._fits and self._fits[-1][0].count == len(self.evidence):
            return self._fits[-1][0]
        return self._fit()[0]

    def is_stable(self) -> bool:
        """Whether `advice` says so. Diagrams are computed only once they could decide it."""
        reasons = label_reasons(self.snapshots, self._target, self.geometry.size)
        return all(reason.ok for reason in reasons) and self.advice().verdict == STABLE

    def advice(self) -> Advice:
        """As of the last checkpoint passed."""
        for back, (completion, model) in enumerate(reversed(self._fits), start=1):
            snapshot = self.snapshots[-back]
            # The advice reads the loops' survival from the latest snapshot alone.
            estimate = estimate_from(
                self.pool, completion, model if back == 1 else None, snapshot.labels
            )
            self.snapshots[-back] = replace(snapshot, completed=trimmed(estimate))
        return advise(self.snapshots, self._target, self.geometry.size)

    def _fit(self) -> tuple[Completion, Model | None]:
        return complete_with_model(self.geometry, self.evidence, self.pool.class_count, self.seed)

    def _take_snapshot(self) -> None:
        previous = self._fits[-1][0] if self._fits else None
        completion, model = self._fit()
        self._fits.append((completion, model))
        self._strategy.guide(completion)
        self.snapshots.append(label_snapshot(self.geometry, self.evidence, completion, previous))
