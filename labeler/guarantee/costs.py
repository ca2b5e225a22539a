"""How many answers a target will take: some more to learn from, and then the random draws.

This only steers. It predicts when the betting test of `bound` will succeed, as follows.

Learning. The next `n` answers put right the `n` rows with the highest expected losses, and a
better model shrinks the other rows' losses by (1 + n / answers so far) ** −`learning_rate`.
A model cannot doubt what none of its answers has shown it. So after a answers every row's loss
is taken as at least UNSEEN / (a + 1) for each other class, the chance that Jeffreys's prior
gives to what was never seen. A row is taken to lie near MOST_RIVALS other classes at most. That
keeps a young model learning however sure it is, and for longer the higher the target.

Drawing. Drawing by weight without replacement is a race of exponential clocks: at time t, which
is called the *exposure* here, a row of weight w has been drawn with chance 1 − exp(−t·w). One draw
adds 1 / S to the exposure, where S is the weight of the rows left.

The wealth. A bet b against "the rows left hold a loss of R" adds log(1 − b·x/w) − log(1 − b·R/S)
to its log wealth, where x is the drawn row's loss. The second term is about b·R/S. Write R as the
loss that is truly left plus a gap G. Summed over the draws, the true part comes to b·x/w for each
drawn row on average, and the gap to b·G·t. So

    log wealth ≈ log stake + b·G·t + Σ over drawn rows of x·(b/w + log(1 − b/w))

where the last sum is negative: it is the price of the noise in the draws. G is the allowed loss,
plus a half since the first count to rule out is the next whole one, minus the loss still left.
Every loss that an answer finds is put right, so it widens G for the exposure already made too.
The test ends when its luck first peaks, so each bet is given LUCK standard deviations on top. The
variance is the sum of x·log²(1 − b/w). The draws needed are those at which the bets' wealth first
sums to 1 / risk.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from labeler.guarantee.bound import BETS, STAKES

HIDDEN = 0.4
"""The weights allow for this share of the allowed loss to lie evenly on all rows."""
UNSEEN, MOST_RIVALS, LUCK = 0.5, 3, 0.5
"""As above."""
_BANDS = 20
_STEPS = 28
_EXPOSURES = 40


def weights_for(losses: np.ndarray, allowed_per_row: float | np.ndarray) -> np.ndarray:
    """Along the last axis. The square root gives the least variance (Neyman's allocation)."""
    roots = np.sqrt(losses + HIDDEN * allowed_per_row + 1e-12)
    return roots / roots.min(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Route:
    learning: int
    draws: int

    @property
    def answers(self) -> int:
        return self.learning + self.draws


@dataclass(frozen=True, eq=False)
class Costs:
    losses: np.ndarray
    """To expect of each row with no answer."""
    answers: float
    """Given so far. Here an answer is whatever it takes to settle one row."""
    learning_rate: float
    """Beside what answers put right themselves, the loss falls as their number to this power.

    It is 0 for labels that are frozen.
    """
    risk: float
    is_guided: bool = True
    """Otherwise answers are taken to fall at random, and the draws are uniform."""
    log_wealth: np.ndarray = field(default_factory=lambda: np.log(STAKES))
    exposure: float = 0.0
    """With `log_wealth`, what the draws made so far have reached."""
    class_count: int = 2
    stands_for: np.ndarray | None = None
    """If the `losses` are of a sample: how many rows each stands for."""

    def routes(self, allowed: np.ndarray) -> list[Route]:
        """For each allowed loss, the way with the fewest answers."""
        size = max(self._size, 1)
        first = min(max(self.answers / 25, 2), size)
        steps = np.unique(np.append(np.geomspace(first, size, _STEPS).round(), 0)).astype(int)
        draws = np.zeros((len(steps), len(allowed)))
        if self._size:  # The last step answers every row, and leaves nothing to draw.
            draws[:-1] = self.draws_after(steps[:-1], allowed)
        best = np.argmin(steps[:, None] + draws, axis=0)
        return [Route(int(steps[at]), round(draws[at, place])) for place, at in enumerate(best)]

    def cheapest(self, allowed: float) -> Route:
        return self.routes(np.array([allowed]))[0]

    def draws_after(self, steps: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """(steps, allowed losses): the draws needed after so many answers to learn from.

        Each step leaves some rows. The arrays' first two axes are these two.
        """
        size, learning = self._size, steps[:, None, None]
        start, left = learning * self.is_guided, size - learning
        # Rows of similar expected loss are grouped in bands, narrow ones for the highest losses.
        # Some of the narrowest are empty, and take the loss of the row after them.
        edges = (
            start
            + np.geomspace(1, size - start[..., 0] + 1, _BANDS, axis=-1).round().astype(int)
            - 1
        )
        widths = np.diff(edges)
        firsts, spans = np.minimum(edges[..., :-1], size - 1), np.maximum(widths, 1)
        counts = widths * left / (size - start)
        fading = (1 + learning / max(self.answers, 1)) ** -float(self.learning_rate)
        seen = self.answers + learning * bool(self.learning_rate)
        unseen = UNSEEN * min(self.class_count - 1, MOST_RIVALS) / (seen + 1)
        means = (self._sum_of_first(firsts + spans) - self._sum_of_first(firsts)) / spans
        means = (means * fading).clip(unseen, 1)
        lost = (means * counts)[..., None]
        weights = weights_for(means * self.is_guided, allowed[:, None] / left)
        exposures = np.geomspace(1 / size, 8, _EXPOSURES)[:, None]
        # (…, exposures, bands): the chance that a row has been drawn by then.
        drawn = -np.expm1(-exposures * weights[..., None, :])
        stakes = BETS / weights[..., None]
        kept = np.log1p(-stakes)
        noise = drawn @ ((stakes + kept) * lost)
        luck = LUCK * np.sqrt(drawn @ (kept**2 * lost))
        found = drawn @ lost
        gap = allowed[:, None, None] + 0.5 - lost.sum(axis=-2, keepdims=True) + found
        mended = found + self._sum_of_first(start[..., None])
        growth = (gap * exposures + mended * self.exposure) * BETS
        wealth = _log_sum(self.log_wealth + growth + noise + luck)
        draws = (drawn @ counts[..., None])[..., 0]
        return _at_crossing(wealth + np.log(self.risk), draws, left[..., 0])

    @cached_property
    def _size(self) -> int:
        return len(self.losses) if self.stands_for is None else round(self.stands_for.sum())

    def _sum_of_first(self, counts: Any) -> Any:
        """Of the highest losses."""
        rows, summed = self._running
        return summed[counts] if rows is None else np.interp(counts, rows, summed)

    @cached_property
    def _running(self) -> tuple[np.ndarray | None, np.ndarray]:
        if self.stands_for is None:
            return None, np.append(0, np.cumsum(np.sort(self.losses)[::-1], dtype=float))
        rows = self.stands_for[order := np.argsort(-self.losses)]
        return np.append(0, rows.cumsum()), np.append(0, np.cumsum(rows * self.losses[order]))


def _log_sum(logs: np.ndarray) -> np.ndarray:
    """`logaddexp.reduce` along a short last axis, several times as fast."""
    logs = np.ascontiguousarray(np.moveaxis(logs, -1, 0))
    most = logs.max(axis=0)
    return most + np.log(np.exp(np.maximum(logs - most, -50)).sum(axis=0))


def _at_crossing(heights: np.ndarray, values: np.ndarray, never: np.ndarray) -> np.ndarray:
    """Along the last axis, the value where the height first reaches 0."""
    after = (heights >= 0).argmax(axis=-1)[..., None]
    around = np.concatenate([(after - 1).clip(min=0), after], axis=-1)
    height = np.take_along_axis(heights, around, -1)
    value = np.take_along_axis(np.broadcast_to(values, heights.shape), around, -1)
    share = (-height[..., 0] / np.diff(height)[..., 0].clip(min=1e-12)).clip(0, 1)
    return np.where(height[..., 1] >= 0, value[..., 0] + share * np.diff(value)[..., 0], never)
