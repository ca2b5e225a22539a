"""The bottleneck distance between two diagrams."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from labeler.compiled import compiled
from labeler.errors import InputError


def bottleneck(a: ArrayLike, b: ArrayLike) -> float:
    """The least t such that moving each bar's ends by at most t turns one diagram into the other.

    `a` and `b` hold finite (birth, death) pairs. A bar may also shrink to nothing, at the cost of
    half its length.
    """
    first, second = _checked(a), _checked(b)
    if not len(first) or not len(second):
        return float(_half_lengths(np.vstack([first, second])).max(initial=0))
    if not np.ptp(np.concatenate([first[:, 0], second[:, 0]])):
        return _born_together(first, second)
    # A matching that covers the long bars of one side, and another that covers those of the
    # other, combine into one that covers both (Mendelsohn and Dulmage).
    return _least_cover(second, first, _least_cover(first, second, 0.0))


def relative_error(estimate_h1: ArrayLike, target_h1: ArrayLike) -> float | None:
    """Distance to the target, where 1 is the empty diagram's. None if the target is empty."""
    worst = bottleneck([], target_h1)
    return bottleneck(estimate_h1, target_h1) / worst if worst else None


def _checked(diagram: ArrayLike) -> np.ndarray:
    try:
        bars = np.asarray(diagram, dtype=float)
    except (TypeError, ValueError):
        raise InputError("A diagram must be (birth, death) pairs, such as diagram.h1.") from None
    if not bars.size:
        return np.empty((0, 2))
    if bars.ndim != 2 or bars.shape[1] != 2:
        raise InputError(f"A diagram must have shape (bars, 2), not {bars.shape}.")
    if not np.isfinite(bars).all():
        raise InputError("A diagram holds NaN or infinity: end open bars at the largest scale.")
    if (bars[:, 1] < bars[:, 0]).any():
        raise InputError("A diagram holds a bar that dies before it is born.")
    return bars


def _half_lengths(bars: np.ndarray) -> np.ndarray:
    return (bars[:, 1] - bars[:, 0]) / 2


def _born_together(first: np.ndarray, second: np.ndarray) -> float:
    """As in H0. The best matching pairs the k longest bars of each side in order, for some k."""
    lengths = np.zeros((2, max(len(first), len(second)) + 1))
    for row, bars in zip(lengths, (first, second), strict=True):
        row[: len(bars)] = np.sort(bars[:, 1] - bars[:, 0])[::-1]
    paired = np.maximum.accumulate(np.append(0, np.abs(lengths[0] - lengths[1])[:-1]))
    return float(np.maximum(paired, lengths.max(axis=0) / 2).min())


def _least_cover(bars: np.ndarray, partners: np.ndarray, at_least: float) -> float:
    """The least t, from `at_least`, at which each bar longer than 2t has a partner of its own."""
    bars, partners = (side[np.argsort(-_half_lengths(side))] for side in (bars, partners))
    halves = _half_lengths(bars)
    nearest = cKDTree(partners).query(bars, p=np.inf)[0]
    reach = float(max(at_least, np.minimum(halves, nearest).max()))
    if reach >= halves[0]:
        return reach
    order, holder, via, held = np.tile(np.arange(len(partners)), (4, 1))
    return _match(bars, halves, partners, reach, order, holder, via, held, np.empty(len(partners)))


@compiled
def _match(
    bars: np.ndarray,
    halves: np.ndarray,
    partners: np.ndarray,
    reach: float,
    order: np.ndarray,
    holder: np.ndarray,
    via: np.ndarray,
    held: np.ndarray,
    cost: np.ndarray,
) -> float:
    """Gives each bar a partner, longest first, and raises `reach` only as far as that needs.

    Each bar searches for a chain of exchanges that ends at a free partner. The partners in
    `order[:seen]` are within the search's reach, those in `order[seen:bar]` are held but not yet
    reached, and the rest are free. `cost[p]` is p's distance to `via[p]`, the nearest bar searched.
    """
    size = len(partners)
    for bar in range(len(bars)):
        if halves[bar] <= reach:
            break
        if bar == size:
            return halves[bar]
        current, searched, seen = bar, 0, 0
        while True:
            least, best = np.inf, -1
            birth, death = bars[current, 0], bars[current, 1]
            # Free partners come first: one within reach ends the search.
            for step in range(size - seen):
                position = bar + step if bar + step < size else size - 1 - step
                p = order[position]
                apart = max(abs(birth - partners[p, 0]), abs(death - partners[p, 1]))
                if current == bar or apart < cost[p]:
                    cost[p], via[p] = apart, current
                if cost[p] < least:
                    least, best = cost[p], position
                    if best >= bar and least <= reach:
                        break
            if searched == seen and least > reach:
                if least >= halves[bar]:
                    return halves[bar]
                reach = least
            if least <= reach:
                if best >= bar:
                    break
                for position in range(seen, bar):
                    if cost[order[position]] <= reach:
                        order[seen], order[position] = order[position], order[seen]
                        seen += 1
            current = holder[order[searched]]
            searched += 1
        p = order[best]
        order[best], order[bar] = order[bar], p
        taker = -1
        while taker != bar:
            taker = holder[p] = via[p]
            p, held[taker] = held[taker], p
    return reach
