"""S² steered by the model: it explores while it bisects."""

from collections.abc import Iterable, Mapping, Set
from itertools import chain

import numpy as np

from labeler.evidence import Evidence
from labeler.graph.geometry import Geometry
from labeler.models.fit import SETTLED, Fit
from labeler.strategies.frontier import PATIENCE, frontier_of
from labeler.strategies.passive import RandomOrder, RandomOrderAmong
from labeler.strategies.strategy import BISECTION, GOLDEN, RANDOM, Query, Strategy

FIRST_OUTLINE = 12
"""Until the rarer classes have this many answers, outlining them comes before looking for more."""

# Shares of the queries.
UNGUIDED_AUDIT = 0.3
"""With no fit, random draws are all the exploring there is."""
COVERAGE = 0.1
"""Doubled while a region large enough to hide a loop has no answer; halved for a first outline."""
OUTLINING_COVERAGE = 0.3
"""The same where one class's shape is wanted, since no guarantee's draws help to explore."""
GUIDED_COVERAGE = 0.45
"""And with more than two classes, whose regions show where exploring is likeliest to pay."""
MOST_COVERAGE, COVERAGE_PER_MISS = 0.9, 0.1
"""Once an outline has settled, bisection keeps a share only as far as it finds mistakes."""
LEAST_COVERAGE = 0.4
"""Of a settled outline in few columns. In more, regions seldom hide a loop, and none is kept."""

PATHS_COMPARED = 32


class GuidedS2(Strategy):
    """Shares the queries among bisection and coverage, as the newest fit advises."""

    def __init__(self, geometry: Geometry, seed: int = 0, focus: int | None = None) -> None:
        """With a class in `focus`, only the paths between it and the rest are bisected."""
        super().__init__(geometry.size)
        self._focus = focus
        self._near_duplicate_of, self._has_few_columns = (
            geometry.near_duplicate_of,
            geometry.has_few_columns,
        )
        copies = np.flatnonzero(self._near_duplicate_of != np.arange(self.size))
        self._copies = copies[np.argsort(self._near_duplicate_of[copies], kind="stable")]
        self._originals = self._near_duplicate_of[self._copies].astype(np.intp)
        self._has_copies = set(self._originals.tolist())
        self._in_groups = self._has_copies.union(self._copies.tolist())
        self._labels: dict[int, int] = {}
        self._covered = bytearray(self.size)
        self._frontier = frontier_of(geometry, seed)
        self._unlabeled = RandomOrder(self.size, seed)
        # Outside the sample, an answer starts no bisection, and its item may have no features yet.
        self._uncovered = (
            RandomOrderAmong(geometry.rows, seed, stream=2)
            if geometry.is_sampled
            else RandomOrder(self.size, seed, stream=2)
        )
        self._offset = np.random.default_rng(seed).random()
        self._fit: Fit | None = None

    def guide(self, guidance: Fit | None) -> None:
        self._fit = guidance

    def update(self, changes: Mapping[int, int | None]) -> None:
        for item, label in changes.items():
            if label is None:
                self._labels.pop(item, None)
            else:
                self._labels[item] = label if self._focus is None else int(label == self._focus)
        spread = {item: self._labels.get(item) for item in changes}
        for original in self._has_copies.intersection(
            self._near_duplicate_of[list(changes)].tolist()
        ):
            start, stop = np.searchsorted(self._originals, [original, original + 1])
            group = [original, *self._copies[start:stop].tolist()]
            shared = next((self._labels[item] for item in group if item in self._labels), None)
            spread.update({item: self._labels.get(item, shared) for item in group})
        for item, label in spread.items():
            self._covered[item] = label is not None
        self._frontier.update(spread)
        self._uncovered.update(spread)
        self._unlabeled.update(changes)

    def propose(self, open: Set[int], excluded: Set[int], evidence: Evidence) -> Query | None:
        taken = _Taken(self._near_duplicate_of, self._in_groups, open, excluded)
        turn = (self._offset + GOLDEN * (len(evidence) + len(open))) % 1
        audit, coverage = (0.0, self._coverage(self._fit)) if self._fit else (UNGUIDED_AUDIT, 0.0)
        query = self._opening(taken) or self._probe(taken)
        if query is None and turn >= audit + coverage:
            query = self._planned_cut(taken) or self._midpoint(open, taken)
        if query is None and turn >= audit:
            query = self._explore(taken)
        # Copies are drawn too: their labels are inferred like any other.
        return query or self._unlabeled.draw(
            open, excluded, "Drawn at random, to audit the inferred labels."
        )

    def _coverage(self, fit: Fit) -> float:
        """The share of the queries that explore. Bisection has the rest."""
        is_outlining = self._focus is not None
        if not (fit.has_sharp_boundary or is_outlining):
            return 0.0
        is_unseen = fit.unseen_share > fit.tolerated_share
        outlining = GUIDED_COVERAGE if fit.likeliest.shape[1] > 2 else OUTLINING_COVERAGE
        if fit.expected_error <= SETTLED and is_unseen:
            least = max(LEAST_COVERAGE, outlining * is_outlining) * self._has_few_columns
            return max(MOST_COVERAGE - COVERAGE_PER_MISS * fit.misses, least)
        if fit.minority < FIRST_OUTLINE:
            return COVERAGE / 2
        if is_unseen and self._has_few_columns:
            return outlining if is_outlining else 2 * COVERAGE
        return COVERAGE

    def _opening(self, taken: Set[int]) -> Query | None:
        item = self._first_free(self._fit.opening.tolist() if self._fit else [], taken)
        reason = "Is typical of a large group of items."
        return None if item is None else Query(item, RANDOM, reason)

    def _probe(self, taken: Set[int]) -> Query | None:
        if (
            self._fit is None
            or not self._fit.has_sharp_boundary
            or self._fit.minority < FIRST_OUTLINE
        ):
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
        others = self._frontier.midpoints(expected=len(open) + 2 * PATIENCE)
        chosen = self._frontier.choose(chain(first.tolist(), others), open, taken)
        if chosen is None:
            return None
        item, span = chosen
        return Query(item, BISECTION, f"Lies between two different labels {span} steps apart.")

    def _explore(self, taken: Set[int]) -> Query | None:
        item = self._first_free(self._fit.remote.tolist() if self._fit else [], taken)
        if item is not None:
            return Query(
                item, RANDOM, "Lies in one of the largest regions that have no answer yet."
            )
        item = self._first_free(self._uncovered, taken)
        return None if item is None else Query(item, RANDOM, "Drawn at random.")

    def _first_free(self, items: Iterable[int], taken: Set[int]) -> int | None:
        return next((item for item in items if not self._covered[item] and item not in taken), None)


class _Taken(frozenset[int]):
    """The excluded items; membership also covers open items and their near-copies."""

    _near_duplicate_of: np.ndarray
    _open: Set[int]
    _open_groups: set[int]

    def __new__(
        cls, near_duplicate_of: np.ndarray, in_groups: set[int], open: Set[int], excluded: Set[int]
    ) -> "_Taken":
        """`in_groups` are the items that have near-copies."""
        taken = super().__new__(cls, excluded)
        taken._near_duplicate_of, taken._open = near_duplicate_of, open
        taken._open_groups = set(near_duplicate_of[list(in_groups.intersection(open))].tolist())
        return taken

    def __contains__(self, item: object) -> bool:
        if item in self._open or super().__contains__(item):
            return True
        return bool(self._open_groups) and int(self._near_duplicate_of[item]) in self._open_groups  # type: ignore[call-overload]
