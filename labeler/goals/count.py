"""The goal of counting: every query is a draw with a known chance, until each share is known."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from labeler.advice import Forecast, Reason
from labeler.evidence import NO_LABEL, LabelArrays
from labeler.goals.goal import Findings, Goal, Turn
from labeler.guarantee.planner import FIRST_ANSWERS, FreezePlanner
from labeler.sampling.crosstab import Interval
from labeler.sampling.draws import Draws
from labeler.sampling.sample import Sample
from labeler.sampling.shares import is_within
from labeler.shares import points
from labeler.strategies.strategy import DRAW, Query
from labeler.voting.standard import in_words
from labeler.wording import counted, quoted

LEAST_NEWS, GROWTH = 10, 0.2
"""A new design is due once the draws or the evidence have grown by so many, and by this share."""
DEAR_FROM, DEAR_GROWTH = 50, 2.0
"""Where each design takes a pass over a large pool, each waits longer."""
FEWER, MORE = 0.5, 1.35
"""The forecast's range, as factors. It is lopsided because the model goes on learning."""


class Count(Goal):
    seeks_guarantee = promises_labels = rechecks = False
    makes_draws = True

    def propose(self, turn: Turn) -> Query | None:
        """An earlier draw with no answer comes first, since it widens the intervals."""
        known, drawn = turn.known, turn.draws.rows
        unsettled = drawn[known.answers[drawn] == NO_LABEL].tolist()
        if (row := _first_free(unsettled, turn)) is not None:
            return Query(row, DRAW, "Drawn at random earlier, and not settled yet.")
        # The end of the budget is kept for the draws that a majority has yet to settle.
        owed = sum(row in known.votes for row in unsettled)
        if owed and turn.answers_left is not None and turn.answers_left - len(turn.open) <= owed:
            return None
        if rows := turn.draws.next_rows(turn.seed, known, turn.taken):
            return Query(rows[-1], DRAW, "Drawn at random, to count the shares.", draws=tuple(rows))
        row = _first_free(known.unsettled_among(known.rows), turn)
        return None if row is None else Query(row, DRAW, "No other item is left to draw.")

    def is_design_due(
        self, draws: Draws, known: LabelArrays, count: int, is_dear: bool = False
    ) -> bool:
        if not draws.rounds or not (design := draws.rounds[-1].design).count:
            return count >= (DEAR_FROM if is_dear else LEAST_NEWS)
        latest, growth = len(draws.rounds[-1].rows), DEAR_GROWTH if is_dear else GROWTH
        return (
            latest >= max(LEAST_NEWS, growth * (len(draws.rows) - latest))
            or abs(count - design.count) >= max(LEAST_NEWS, growth * design.count)
            or design.margin != self.targets.margin
            or design.present != known.size - len(draws.removed)
            or len(design.out_of_reach(draws.is_open(known))) > 0
        )

    def is_met(self, findings: Findings) -> bool:
        return findings.guarantee.is_certain or is_within(_sample(findings), self.targets.margin)

    def is_bought(self, findings: Findings) -> bool:
        is_over = findings.guarantee.is_final and _sample(findings).draws > 0
        return is_over and not self.is_met(findings)

    def reasons(self, findings: Findings, classes: Sequence[str]) -> list[Reason]:
        sample, margin = _sample(findings), points(self.targets.margin)
        going_by = f"going by {in_words(findings.guarantee.standard)}"
        if self.is_met(findings):
            text = f"Each share is known to within {margin}, at 95% confidence, {going_by}."
            return [Reason(text=text, ok=True)]
        if not sample.draws:
            return [Reason(text="No random draw has an answer yet.", ok=False)]
        drawn = counted(sample.draws, "random draw")
        if self.is_bought(findings):
            widest = max((own.whole.share(at) for own, at in sample.each_class()), key=_reach)
            text = f"The budget bought {drawn}, which give each share to within about "
            text += f"{points(_reach(widest))}, {going_by}."
        else:
            label = int(np.argmax(self._draws_needed(sample)))
            own, at = sample.of_class(label)
            widest = own.whole.anytime_share(at)
            text = (
                f"An interval that holds whenever you stop must come within {margin} of each "
                f"share. After {drawn}, it is within {points(_reach(widest))} for "
                f"{quoted(classes[label])}."
            )
        if sample.gaps and widest.open_below + widest.open_above > self.targets.margin / 4:
            text += f" {counted(sample.gaps, 'drawn item has', 'drawn items have')} no answer, "
            text += "which widens every interval."
        return [Reason(text=text, ok=False)]

    def forecast(
        self, planner: FreezePlanner, findings: Findings, classes: Sequence[str]
    ) -> Forecast | None:
        sample, unanswered, needed = _sample(findings), findings.guarantee.unanswered, 0.0
        if not self.is_met(findings):
            if sample.draws < FIRST_ANSWERS:
                return None
            needed = min(max(*self._draws_needed(sample), 1), 1000 * sample.size)
        # Draws tell more as the pool runs out.
        low, middle, high = (
            math.ceil(planner.answers_per_row * unanswered * one / (unanswered + one or 1))
            for one in (FEWER * needed, needed, MORE * needed)
        )
        return Forecast(
            answers=middle, low=low, high=high, curve=[], recall_curves={}, seconds_per_answer=None
        )

    def methods(self, findings: Findings, classes: Sequence[str], vouched: int) -> Iterator[str]:
        sample, guarantee = _sample(findings), findings.guarantee
        trusting = f", taking {counted(vouched, 'imported label')} as answers" * bool(vouched)
        of = f"The shares are of {in_words(guarantee.standard)}{trusting}"
        if not np.any(sample.is_present & (sample.answers == NO_LABEL)):
            yield f"{of}. Every item had one, so they are exact."
            return
        if not sample.draws:
            yield "No random draw had an answer, so no share was estimated."
            return
        yield (
            f"Each share was estimated from {counted(sample.draws, 'random draw')} with "
            "known chances. Each draw's answer, weighted by the inverse of its chance, corrected "
            "the predictions of a model fitted before it (Zrnic and Candès, 2024)."
        )
        yield f"{of}, and not of the inferred labels."
        plain = "approximate 95% intervals, corrected for skew and for errors of the model that no "
        plain += "draw had shown"
        if self.is_met(findings):
            yield (
                f"A 95% confidence sequence (Waudby-Smith and Ramdas, 2024) put each share within "
                f"{points(self.targets.margin)} of its estimate. The overall intervals are that "
                f"sequence's, and groups have {plain}."
            )
        else:
            ended = (
                "Drawing ended with the budget" if guarantee.is_final else "Drawing had not ended"
            )
            yield f"{ended}, and the shares have {plain}."
        yield (
            "Intervals of differences between groups are by the square-and-add method (Newcombe, "
            "1998). None is adjusted for the number of shares or groups."
        )
        if sample.gaps:
            gaps = counted(sample.gaps, "further draw")
            yield f"All allow for any answer to {gaps} that had none."

    def _draws_needed(self, sample: Sample) -> list[float]:
        return [own.whole.draws_needed(at, self.targets.margin) for own, at in sample.each_class()]


def _first_free(rows: Iterable[int], turn: Turn) -> int | None:
    return next((row for row in rows if row not in turn.taken), None)


def _sample(findings: Findings) -> Sample:
    assert findings.sample is not None
    return findings.sample


def _reach(interval: Interval) -> float:
    middle = (interval.low + interval.high) / 2 if interval.estimate is None else interval.estimate
    return max(interval.high - middle, middle - interval.low)
