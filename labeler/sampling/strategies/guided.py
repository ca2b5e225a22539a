"""S² steered by the completion: it explores while it bisects, and asks again when in doubt."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain

import numpy as np

from labeler.sampling.completion.complete import SETTLED, Completion
from labeler.sampling.evidence import UNDECIDED, Evidence
from labeler.sampling.graph.geometry import Geometry
from labeler.sampling.strategies.frontier import Frontier
from labeler.sampling.strategies.passive import RandomOrder
from labeler.sampling.strategies.strategy import BISECTION, RANDOM, Query, Strategy

RECHECK = "recheck"
GOLDEN = (5**0.5 - 1) / 2
"""Its multiples fall evenly on the unit interval, so any run of queries has the intended mix."""
ENOUGH_AUDITS = 100
FIRST_OUTLINE = 12
"""Until the rarer classes have this many answers, outlining them comes before looking for more."""
FIRST_DOUBTS = 20
"""With fewer answers, a surprise says more about the model than about the person."""
STRUGGLING = 0.1
"""With this much expected to be wrong, a random answer teaches nearly as much as a chosen one."""
PATHS_COMPARED = 32
LONGEST_LAG = 2000
"""A fit that is more answers behind than this no longer says which of them to doubt."""


class GuidedS2(Strategy):
    """Shares the queries among bisection, coverage and the audit, as the newest fit advises."""

    def __init__(self, geometry: Geometry, seed: int = 0) -> None:
        super().__init__(geometry.size)
        self._twin = geometry.twin
        copies = np.flatnonzero(self._twin != np.arange(self.size))
        self._copies = copies[np.argsort(self._twin[copies], kind="stable")]
        self._originals = self._twin[self._copies].astype(np.intp)
        self._has_copies = set(self._originals.tolist())
        self._labels: dict[int, int] = {}
        self._covered = bytearray(self.size)
        self._frontier = Frontier(geometry.indptr, geometry.indices, seed)
        self._unlabeled = RandomOrder(self.size, seed)
        self._offset = np.random.default_rng(seed).random()
        self._fit: Completion | None = None

    def guide(self, guidance: Completion | None) -> None:
        self._fit = guidance

    def update(self, changes: Mapping[int, int | None]) -> None:
        for item, label in changes.items():
            if label is None:
                self._labels.pop(item, None)
            else:
                self._labels[item] = label
        spread = dict(changes)
        for original in self._has_copies.intersection(self._twin[list(changes)].tolist()):
            start, stop = np.searchsorted(self._originals, [original, original + 1])
            group = [original, *self._copies[start:stop].tolist()]
            shared = next((self._labels[item] for item in group if item in self._labels), None)
            spread.update({item: self._labels.get(item, shared) for item in group})
        for item, label in spread.items():
            self._covered[item] = label is not None
        self._frontier.update(spread)
        self._unlabeled.update(spread)

    def propose(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        taken = _Taken(self._twin, open, excluded)
        turn = (self._offset + GOLDEN * (len(evidence) + len(open))) % 1
        audit, coverage = self._shares()
        query = self._recheck(open, excluded, evidence) or self._probe(taken)
        if query is None and turn >= audit + coverage:
            query = self._planned_cut(taken) or self._midpoint(open, taken)
        if query is None and turn >= audit:
            query = self._explore(taken)
        return query or self._unlabeled.draw(
            open, taken, "Drawn at random, to audit the inferred labels."
        )

    def _shares(self) -> tuple[float, float]:
        """The shares of queries for the audit and for coverage. Bisection has the rest."""
        fit = self._fit
        if fit is None:
            return 0.3, 0.0
        if fit.expected_error > SETTLED:
            if fit.minority < FIRST_OUTLINE:
                return (0.0 if fit.count < 100 else 0.15), 0.05
            coverage = 0.2 if fit.unseen_share > fit.tolerated_share else 0.1
            # An audit of the first, soon outdated fits would say nothing about the later ones.
            if fit.count < 100:
                return (0.0 if fit.count < 50 else 0.1), coverage
            return (0.3 if fit.expected_error > STRUGGLING else 0.15), coverage
        # Bisection keeps its share for as long as it finds mistakes.
        checking = max(0.9 - 0.1 * fit.misses, 0.4)
        audit = 0.72 if fit.audits < ENOUGH_AUDITS else 0.15
        return checking * audit, checking * (1 - audit)

    def _recheck(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        fit = self._fit
        if fit is None or len(evidence) - fit.count > LONGEST_LAG:
            return None
        since = {observation.item: observation.label for observation in evidence[fit.count :]}
        ties = (item for item, label in since.items() if label == UNDECIDED)
        for item in chain(ties, fit.ties.tolist()):
            if item not in self._labels and item not in open and item not in excluded:
                return Query(item, RECHECK, "Its answers so far disagree.")
        for item in fit.suspects.tolist() if fit.count >= FIRST_DOUBTS else ():
            if item in self._labels and not (item in since or item in open or item in excluded):
                return Query(item, RECHECK, "Its answer disagrees with the answers around it.")
        return None

    def _probe(self, taken: Set[int]) -> Query | None:
        if self._fit is None or self._fit.minority < FIRST_OUTLINE:
            return None
        item = self._first_free(self._fit.probes.tolist(), taken)
        reason = "Lies between a surprising answer and the different labels around it."
        return None if item is None else Query(item, BISECTION, reason)

    def _planned_cut(self, taken: Set[int]) -> Query | None:
        item = self._first_free(self._fit.boundary.tolist() if self._fit else [], taken)
        reason = "Lies between different labels, where the inferred ones are least sure."
        return None if item is None else Query(item, BISECTION, reason)

    def _midpoint(self, open: Set[int], taken: Set[int]) -> Query | None:
        """Plain bisection, for when the answers have outrun the fit's plan."""
        first = self._frontier.shortest(PATHS_COMPARED)
        if self._fit is not None and len(self._fit.confidence) == self.size:
            first = first[np.argsort(self._fit.confidence[first], kind="stable")]
        chosen = self._frontier.choose(chain(first.tolist(), self._frontier), open, taken)
        if chosen is None:
            return None
        item, span = chosen
        return Query(item, BISECTION, f"Lies between two different labels {span} steps apart.")

    def _explore(self, taken: Set[int]) -> Query | None:
        item = self._first_free(self._fit.remote.tolist() if self._fit else [], taken)
        reason = "Lies in one of the largest regions that have no answer yet."
        return None if item is None else Query(item, RANDOM, reason)

    def _first_free(self, items: Iterable[int], taken: Set[int]) -> int | None:
        return next((item for item in items if not self._covered[item] and item not in taken), None)


class _Taken(frozenset[int]):
    """The excluded items; membership also covers open items and their copies."""

    _twin: np.ndarray
    _open: set[int]

    def __new__(cls, twin: np.ndarray, open: Set[int], excluded: Set[int]) -> "_Taken":
        taken = super().__new__(cls, excluded)
        taken._twin, taken._open = twin, set(twin[list(open)].tolist())
        return taken

    def __contains__(self, item: object) -> bool:
        return super().__contains__(item) or int(self._twin[item]) in self._open  # type: ignore[call-overload]
