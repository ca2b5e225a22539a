"""The goal of finding a class: ask the likeliest first, and draw at random once the finds dry up.

Only what people decided is exported, so the guarantee is of the items that they found.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import dropwhile, islice

import numpy as np

from labeler.advice import Forecast, MoreAnswers, Reason
from labeler.evidence import NO_LABEL, Evidence, LabelArrays, Observation
from labeler.goals.goal import Findings, Goal, Turn
from labeler.goals.labels import is_bought, reason_for
from labeler.goals.search_costs import CASES, Case, Search, share_to_draw
from labeler.guarantee.evaluation import EXACT_SHARE, Bound, Guarantee, exact_rule_of
from labeler.guarantee.freeze import CONFIDENCE, Freeze, drawn_order, risk_of
from labeler.guarantee.planner import FORESEEN_DRAWS, FreezePlanner
from labeler.strategies.strategy import HUNT, RANDOM, Query
from labeler.targets.choice import ACCURACY
from labeler.targets.target import Target
from labeler.voting.standard import ONE_ANSWER, in_words
from labeler.wording import counted, quoted

FIRST_SHARE = 0.95
"""Of the risk. A search that has dried up seldom needs a second freeze."""
FOLLOW_UP = 10
"""After a find among the draws, the likeliest are asked again until so many in a row are none."""
CONFIRMING_FROM = 20
"""Imported finds are put to an annotator only after so many answers, which go to new items."""
FRESH_UNTIL = 1.04
"""A find calls for a new fit once the answers have grown by this factor."""
BETS_WORTH = 0.3
"""The bets stop about where the exact rule would with this share of their risk."""
_DRAWN = "Drawn at random, to show that few are missed."


class Find(Goal):
    seeks_guarantee = True
    promises_labels = infers_labels = rechecks = False
    asking = (
        "by a model's ranking, the likeliest to be wanted first, and uniformly at random once "
        "that had stopped yielding finds"
    )

    def propose(self, turn: Turn) -> Query | None:
        if not turn.is_guided:
            return None
        known, freeze = turn.known, turn.guarantee().freeze
        ranked = turn.fit.boundary if turn.fit else np.empty(0, np.intp)
        if query := _first(
            self._claimed(turn), turn, HUNT, "It may be wanted, but is not settled."
        ):
            return query
        is_dry = not any(self._finds(islice(reversed(turn.evidence), FOLLOW_UP)))
        if freeze and is_dry and self._is_checking(turn.guarantee()):
            added = range(len(freeze.labels), known.size)
            for rows in ranked[~freeze.may_draw(ranked)], freeze.left_out(known), added:
                if query := _first(rows, turn, HUNT, "The random checks do not cover it."):
                    return query
            return _first(freeze.order, turn, RANDOM, _DRAWN)
        if query := _first(ranked, turn, HUNT, "It is the likeliest to be wanted."):
            return query
        rows = _shuffled(known.size, turn.seed)
        return _first(rows, turn, RANDOM, "Drawn at random, with no ranking at hand.")

    def is_refit_due(self, evidence: Evidence, fitted: int) -> bool:
        return len(evidence) >= FRESH_UNTIL * fitted and any(self._finds(evidence[fitted:]))

    def is_freeze_due(self, planner: FreezePlanner) -> bool:
        """When the finds have dried up, and new draws look cheaper than going on with any old."""
        guarantee, current = planner.guarantee, planner.current
        if (
            guarantee.holds
            or guarantee.is_preparing
            or len(planner.fit.labels) < planner.known.size
        ):
            return False
        if not planner.is_guided:
            return not self._is_checking(guarantee)
        unmet = [bound for bound in guarantee.bounds.values() if not bound.holds]
        searches = [self._search(planner, bound.target) for bound in unmet]
        if current and (added := planner.known.answers[len(current.labels) :]).size:
            # The search has not dried up on new items before it has tried them.
            tried = int(np.count_nonzero(added != NO_LABEL))
            searches = [replace(one, dry=min(one.dry, tried)) for one in searches]
        pairs = list(zip(unmet, searches, strict=True))
        usual, risk = CASES[1], self._next_risk(planner.freezes)
        if not all(search.is_over(bound.target.level, risk) for bound, search in pairs):
            return False
        afresh = max(search.afresh(bound.target.level, risk, usual) for bound, search in pairs)
        return afresh < max(_onward(planner, bound, usual) for bound in unmet)

    def freeze(
        self, planner: FreezePlanner, random: np.random.Generator, order: np.ndarray | None
    ) -> Freeze:
        return self.freeze_of(
            planner.known, planner.freezes, planner.class_count, planner.count, random, order
        )

    def freeze_of(
        self,
        known: LabelArrays,
        earlier: Sequence[Freeze],
        class_count: int,
        count: int,
        random: np.random.Generator,
        order: np.ndarray | None = None,
    ) -> Freeze:
        """Every unsettled row is frozen as not wanted, and all are as likely to be drawn."""
        answers, targets = known.answers, self.targets.each
        if order is None:
            order = drawn_order(np.ones(len(answers)), random)
        order = order[answers[order] == NO_LABEL]
        # With tags, the label 0 is the empty set.
        others = (one for one in range(class_count) if one not in self.targets.sought)
        other = 0 if known.space.multilabel else next(others, 0)
        hidden = [
            (1 + CASES[1].hidden * one.certain_rows(known)) / (1 + len(order)) for one in targets
        ]
        return Freeze(
            labels=np.where(answers < 0, other, answers).astype(known.space.dtype),
            order=order.astype(np.int32),
            weights=np.ones(len(order), np.float32),
            goals=np.array([target.key for target in targets]),
            risks=np.full(len(targets), self._next_risk(earlier)),
            intruders=np.array([target.parameter for target in targets]),
            foreseen=np.repeat(
                np.array(hidden, np.float32)[:, None], len(order[:FORESEEN_DRAWS]), 1
            ),
            count=count,
            standard=known.standard,
        )

    def decided(self, known: LabelArrays, voted: Mapping[int, int]) -> dict[int, int]:
        """What the guarantee counts as found stays so, unless a manager rules otherwise."""
        rows = known.marked
        found = rows[known.space.has_any(known.answers[rows], self.targets.sought)]
        return {**voted, **dict(zip(found.tolist(), known.answers[found].tolist(), strict=True))}

    def is_met(self, findings: Findings) -> bool:
        return findings.guarantee.holds

    def is_bought(self, findings: Findings) -> bool:
        guarantee = findings.guarantee
        return any(is_bought(guarantee, bound) for bound in guarantee.bounds.values())

    def reasons(self, findings: Findings, classes: Sequence[str]) -> list[Reason]:
        guarantee = findings.guarantee
        return [_reason(guarantee, bound, classes) for bound in guarantee.bounds.values()]

    def headline(self, findings: Findings, reasons: Sequence[Reason]) -> list[str]:
        return [reason["text"] for reason in reasons[: len(findings.guarantee.bounds)]]

    def forecast(
        self, planner: FreezePlanner, findings: Findings, classes: Sequence[str]
    ) -> Forecast:
        risk, bounds = self._next_risk(planner.freezes), findings.guarantee.bounds
        searches = {target: self._search(planner, target) for target in self.targets.each}

        def needed(target: Target, level: float, case: Case) -> float:
            bound = bounds[target.key]
            if replace(bound, target=replace(bound.target, level=level)).holds:
                return 0
            afresh = searches[target].afresh(level, risk, case)
            rows = min(afresh, _onward(planner, bound, case, level), findings.guarantee.unanswered)
            return max(rows, 1) * planner.answers_per_row

        return self._forecast(needed, classes)

    def first_forecast(self, items: int, classes: Sequence[str]) -> Forecast:
        risk, each = (
            self._next_risk(()),
            (self.targets.standard or ONE_ANSWER) // 2 + 1,
        )
        return self._forecast(
            lambda _, level, case: each * Search(items).afresh(level, risk, case), classes
        )

    def methods(self, findings: Findings, classes: Sequence[str], vouched: int) -> Iterator[str]:
        guarantee = findings.guarantee
        if guarantee.is_certain:
            yield "Every item was screened."
            return
        unread = counted(guarantee.unanswered, "item")
        yield f"No model gave a label to the {unread} that screening had not settled."
        for bound in guarantee.bounds.values():
            name, level = quoted(classes[bound.target.label]), f"{100 * bound.target.level:g}%"
            if not (bound.holds or is_bought(guarantee, bound)):
                yield f"It had not been shown that at least {level} of the {name} items were found."
                continue
            how = "Whatever those items are"
            if guarantee.freeze and bound.draws is not None:
                how = (
                    f"Of the {counted(len(guarantee.freeze.order), 'item')} left when the search "
                    f"ended, {guarantee.draws:,} were screened in a random order. By a sequential "
                    f"test that allows for repeated looks, at {CONFIDENCE:.0%} confidence"
                )
            trusting = f", taking {counted(vouched, 'imported label')} as answers" * bool(vouched)
            yield (
                f"{how}, the {bound.certain:,} found are at least {_shown(bound)} of the {name} "
                f"items (at most {int(bound.loss):,} missed; the target was {level}){trusting}, "
                f"going by {in_words(guarantee.standard)}."
            )

    def _finds(self, observations: Iterable[Observation]) -> Iterator[bool]:
        has, sought = self.targets.space.has, self.targets.recall
        return (any(has(one.label, label) for label in sought) for one in observations)

    def _is_checking(self, guarantee: Guarantee) -> bool:
        return any(one.draws is not None and not one.holds for one in guarantee.bounds.values())

    def _next_risk(self, freezes: Sequence[Freeze]) -> float:
        """The freezes of another goal showed other claims, at a risk of their own."""
        earlier = sum(freeze.goals.max() < ACCURACY for freeze in freezes)
        return risk_of(earlier, FIRST_SHARE) / len(self.targets.sought)

    def _claimed(self, turn: Turn) -> np.ndarray:
        """The rows that an import or a first answer calls wanted. Only a settled one counts."""
        if (fit := turn.fit) is None:
            return np.empty(0, np.intp)
        is_wanted = fit.space.has_any(fit.labels[fit.answered], self.targets.sought)
        rows = np.append(fit.answered[is_wanted], fit.ties)
        if len(turn.known.votes) < CONFIRMING_FROM:
            return rows[turn.known.unverified[rows] == NO_LABEL]
        return rows

    def _search(self, planner: FreezePlanner, target: Target) -> Search:
        """The labels that it started from say nothing of how it is going."""
        asked = dropwhile(lambda row: row not in planner.known.votes, planner.fit.answered.tolist())
        is_find = target.is_of_class(planner.fit.labels[list(asked)]).tolist()
        unread = planner.guarantee.unanswered
        return Search(
            unread=unread,
            read=planner.known.covered - unread,
            found=target.certain_rows(planner.known),
            recent=sum(is_find[len(is_find) // 2 :]),
            dry=[*reversed(is_find), True].index(True),
        )

    def _forecast(
        self, needed: Callable[[Target, float, Case], float], classes: Sequence[str]
    ) -> Forecast:
        def more(levels: Mapping[Target, float]) -> MoreAnswers:
            each = [max(needed(one, levels[one], case) for one in levels) for case in CASES]
            low, usual, high = (math.ceil(x) for x in (min(each), each[1], max(each)))
            return MoreAnswers(answers=usual, low=low, high=high)

        own = {target: target.level for target in self.targets.each}
        return {
            **more(own),
            "curve": [],
            "recall_curves": {
                classes[target.label]: [
                    {"target_recall": level, **more(own | {target: level})}
                    for level in sorted({*target.other_levels, target.level})
                ]
                for target in own
            },
            "seconds_per_answer": None,
        }


def _first(rows: np.ndarray | range, turn: Turn, phase: str, reason: str) -> Query | None:
    """The first that is neither settled nor taken."""
    free = (row for row in turn.known.unsettled_among(rows) if row not in turn.taken)
    return None if (row := next(free, None)) is None else Query(row, phase, reason)


@lru_cache(maxsize=2)
def _shuffled(size: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(size)


def _onward(planner: FreezePlanner, bound: Bound, case: Case, level: float | None = None) -> float:
    """The items still to read under the newest freeze. Infinite if that is of no use."""
    freeze, level = planner.guarantee.freeze, level or bound.target.level
    if freeze is None or bound.draws is None or not len(freeze.order):
        return math.inf
    drawn, found = len(bound.draws.losses) / len(freeze.order), bound.certain - bound.found
    seen = int(bound.draws.losses.sum()) - planner.guarantee.gaps
    left = max(case.hidden * bound.certain * (1 - drawn) + bound.found - seen, 0)
    # The exact rule shows the level that it was made for, and so any lower. Bets show any level.
    ways = [(level, bound.risk * (1 - EXACT_SHARE) * BETS_WORTH)]
    ways += [(bound.target.parameter, bound.risk)] * (level <= bound.target.parameter)
    share = min(share_to_draw(*way, found, left, seen, drawn) for way in ways)
    ahead = planner.known.answers[freeze.order[: math.ceil(share * len(freeze.order))]]
    return int(np.count_nonzero(ahead == NO_LABEL)) + freeze.uncovered(planner.known)


def _shown(bound: Bound) -> str:
    return f"{math.floor(1000 * bound.at_least + 1e-6) / 10:g}%"


def _waits_for_gaps(guarantee: Guarantee, bound: Bound) -> bool:
    """Whether the exact rule would be passed, were the unanswered draws not wanted."""
    if not (guarantee.gaps and guarantee.freeze and bound.draws):
        return False
    rule = exact_rule_of(guarantee.freeze, bound.target, bound.risk)
    finds = int(bound.draws.losses.sum()) - guarantee.gaps
    is_made_for_it = bound.target.level <= bound.target.parameter
    return bool(rule and is_made_for_it and rule.draws(finds) <= len(bound.draws.losses))


def _reason(guarantee: Guarantee, bound: Bound, classes: Sequence[str]) -> Reason:
    if bound.holds or is_bought(guarantee, bound):
        return reason_for(guarantee, bound, classes)
    name, level = quoted(classes[bound.target.label]), f"{100 * bound.target.level:g}%"
    gaps = counted(guarantee.gaps, "random check was", "random checks were")
    if _waits_for_gaps(guarantee, bound):
        text = f"{gaps} skipped or left open, and the proof waits for nothing else. "
        text += "Put each back or rule on it: until then it counts as a missed item."
        return Reason(text=text, ok=False)
    text = f"{counted(bound.certain, f'{name} item is', f'{name} items are')} found so far. "
    if bound.draws is None:
        text += f"When the finds dry up, random checks will test whether that is {level} of them."
    else:
        text += f"Random checks are testing whether that is {level} of them"
        text += f", and have shown {_shown(bound)}." if bound.at_least >= 0.5 else "."
        text += f" {gaps} skipped or left open, and must be answered too." * bool(guarantee.gaps)
    return Reason(text=text, ok=False)
