"""Each class's share, overall and by group, and the differences between groups."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from labeler.errors import InputError
from labeler.evidence import NO_LABEL
from labeler.sampling.crosstab import Interval
from labeler.sampling.sample import Sample
from labeler.shares import MOST_GROUPS, NO_VALUE, Difference, Group, Kind, Share, Shares
from labeler.wording import listing, quoted


@dataclass(frozen=True, eq=False)
class Grouping:
    column: str
    names: list[str]
    kinds: np.ndarray
    """For every row, a place in `names`."""

    @classmethod
    def of(cls, column: str, cells: Iterable[Hashable]) -> "Grouping":
        places: dict[str, int] = {}
        texts = (NO_VALUE if cell is None else str(cell).strip() or NO_VALUE for cell in cells)
        kinds = np.array([places.setdefault(text, len(places)) for text in texts], np.intp)
        if len(places) > MOST_GROUPS:
            raise InputError(
                f"{quoted(column)} has {len(places):,} different values, and shares can be given "
                f"for at most {MOST_GROUPS} groups."
            )
        names = sorted(places, key=_in_order)
        return cls(column, names, np.array([*map(names.index, places)], np.int8)[kinds])


def _in_order(name: str) -> tuple[bool, float, str]:
    """Numbers by their size, then words, and the empty group last."""
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return name == NO_VALUE, float(name) if is_number else np.inf, name.casefold()


def column_place(name: str, columns: Sequence[str]) -> int:
    if name not in columns:
        others = f"The columns are {listing(columns)}." if columns else "The items have none."
        raise InputError(f"There is no column {quoted(name)} to group by. {others}")
    return columns.index(name)


def answer_weights(sample: Sample) -> dict[int, tuple[int, float]]:
    """By row, for those that were drawn or answered: the answer that counts, and its weight.

    The plain mean of weight times value over these rows is unbiased for the pool's mean value.
    """
    weights = sample.row_weights()
    if not weights.any():
        return {}
    rows = np.flatnonzero((weights > 0) | (sample.is_present & (sample.answers != NO_LABEL)))
    scaled = (weights[rows] * len(rows) / sample.size).tolist()
    return dict(
        zip(rows.tolist(), zip(sample.answers[rows].tolist(), scaled, strict=True), strict=True)
    )


def is_within(sample: Sample, margin: float) -> bool:
    """Whether the confidence sequence has every class's share within the margin."""
    return all(own.whole.is_within(at, margin) for own, at in sample.each_class())


def shares_of(
    sample: Sample,
    classes: Sequence[str],
    standard: int,
    margin: float | None = None,
    grouping: Grouping | None = None,
) -> Shares:
    """With a `margin` that is reached, the overall intervals are those that showed it."""
    kind: Kind = "approximate" if sample.draws else "bounds"
    if not np.any(sample.is_present & (sample.answers == NO_LABEL)):
        kind = "exact"
    elif margin and is_within(sample, margin):
        kind = "anytime"
    overall = [
        own.whole.anytime_share(at) if kind == "anytime" else own.whole.share(at)
        for own, at in sample.each_class()
    ]

    def named(intervals: Iterable[Interval]) -> dict[str, Share]:
        shares = (Share(one.estimate, one.low, one.high) for one in intervals)
        return dict(zip(classes, shares, strict=True))

    shares = Shares(sample.size, sample.draws, sample.gaps, standard, kind, named(overall))
    if grouping is None:
        return shares
    groups, intervals = {}, {}
    for place, name in enumerate(grouping.names):
        kinds, tabulated, found = np.where(grouping.kinds == place, 0, -1), None, []
        for own, at in sample.each_class():
            if own is not tabulated:  # One table serves all classes, but each tag has its own.
                table, tabulated = own.crosstab(kinds), own
            found.append(table.share(at))
        if table.sizes[0]:
            intervals[name] = found
            groups[name] = Group(int(table.sizes[0]), int(table.draws[0]), named(found))
    differences = [
        Difference(one, other, named(map(Interval.minus, intervals[one], intervals[other])))
        for one, other in combinations(groups, 2)
    ]
    return replace(shares, by=grouping.column, groups=groups, differences=differences)
