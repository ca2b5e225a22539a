"""People's answers weighed with the model, since one answer can be wrong too.

An item's answers are taken as draws from its own shares of the classes, and those shares as drawn
from Dirichlet(κ·p), where p is what the model forecasts without the item's answers. After votes
with counts n, the shares are Dirichlet(κ·p + n). So κ is how many answers the model is worth.
Where people never differ it is 0, and every answer stands.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations_with_replacement, permutations, product
from math import factorial, prod

import numpy as np
from scipy.special import betainc, gammaln, poch, softmax

from labeler.by_row import by_row, held
from labeler.evidence import NO_LABEL, LabelArrays
from labeler.models.answers import Floats, Rows
from labeler.models.fit import Fit
from labeler.voting.reliability import Reliability
from labeler.voting.standard import ONE_ANSWER
from labeler.voting.votes import is_unanimous

CONCENTRATIONS = np.geomspace(0.02, 20, 61)
"""The values of κ that are tried. Each is equally likely before any answer."""
POWERS, SLIPS = (1.0, 0.85, 0.7, 0.55, 0.4), (0.0, 0.01, 0.02, 0.04, 0.08, 0.16)
"""Ways to flatten a forecast: a power of its chances, and a share of answers given at random."""
LEAST_CHANCE = 0.002
"""No forecast rules a class out."""
LOOKAHEAD = 3
"""An item's standard is forecast from at most this many further answers."""
_VOTED = 3
"""Room for so many classes that people gave and the model did not list."""
SAMPLED = 2000
TIE_BREAK = 0.01
_ROWS_AT_ONCE = 500_000


@dataclass(frozen=True)
class _Shares:
    """For some rows, the Dirichlet distribution of their likeliest classes' shares."""

    classes: np.ndarray
    """(rows, up to 3), likeliest first."""
    weights: Floats
    """Those classes' parameters."""
    rest: Floats
    """The sum of all other classes' parameters."""
    blind: np.ndarray
    """How many of the answers that count toward the standard each class has."""
    counted: np.ndarray
    """How many of those the row has in all."""

    def plurality(self) -> Floats:
        """Each class's chance of having the largest share, from its contests with the others."""
        wins = np.ones_like(self.weights)
        for one, other in permutations(range(self.classes.shape[1]), 2):
            wins[:, one] *= betainc(self.weights[:, other], self.weights[:, one], 0.5)
        unlisted = betainc(self.weights[:, 0], self.rest, 0.5)[:, None]
        return wins / wins.sum(axis=1, keepdims=True) * (1 - unlisted)

    def worth_of_asking(self) -> Floats:
        weight = self.weights.sum(axis=1) + self.rest
        return (1 - self.plurality()[:, 0]) / np.sqrt(weight + 1)

    def matching(self, standard: int) -> Floats:
        """Each class's chance of being right by the standard, over all the answers to come."""
        chances, width = np.zeros(self.weights.shape), self.weights.shape[1]
        weights = np.column_stack([self.weights, self.rest])
        to_come = (standard - self.counted).clip(0, LOOKAHEAD)
        for count in np.unique(to_come).tolist():
            rows = np.flatnonzero(to_come == count)
            rising = [poch(weights[rows], times) for times in range(count + 1)]
            every_way = poch(weights[rows].sum(axis=1), count)
            for answers in combinations_with_replacement(range(width + 1), count):
                more = np.bincount(answers, minlength=width + 1).tolist()
                orders = factorial(count) / prod(map(factorial, more))
                chance = orders * prod(rising[times][:, at] for at, times in enumerate(more))
                votes = self.blind[rows] + more[:width]
                # The unlisted classes are taken as one, which can only understate a chance.
                most = np.maximum(votes.max(axis=1, keepdims=True), max(more[width], 1))
                chances[rows] += (chance / every_way)[:, None] * (votes == most)
        return chances


@dataclass(frozen=True, eq=False)
class WeighedAnswers:
    """Of a fit and the answers at one moment, which may be newer than the fit."""

    fit: Fit
    known: LabelArrays
    reliability: Reliability

    @cached_property
    def concentration(self) -> float:
        """κ: the posterior median, given the items with several answers."""
        if not self._people_differ:
            return 0.0
        _, prior, counts, _, _ = self._table
        return likeliest_concentration(*(part[counts.sum(axis=1) > 1] for part in (prior, counts)))

    @cached_property
    def best_labels(self) -> Fit:
        """Each row's likeliest label, with its chance of being what most people would say.

        Rulings and imported labels stay as they are. Once a consensus is settled, people alone
        decide the label, and the model only breaks a tie.
        """
        if not self.concentration:
            return self._as_said
        fit = self._as_said.listing(self._voted, self._answered.classes, self._answered.plurality())
        if self.known.standard == ONE_ANSWER:
            return fit
        classes, prior, _, weighed, _ = self._table
        voted = classes[np.arange(len(classes)), (weighed + TIE_BREAK * prior).argmax(axis=1)]
        differs = (self.known.answers[self._voted] >= 0) & (voted != fit.labels[self._voted])
        return fit.preferring(self._voted[differs], voted[differs])

    @cached_property
    def by_standard(self) -> Fit:
        """The same with, for each unsettled row, the chances of being right by the standard."""
        fit, standard = self.best_labels, self.known.standard
        for rows, shares in chain([(self._voted, self._answered)], self._unanswered()):
            is_open = self.known.answers[rows] == NO_LABEL
            chances = shares.matching(standard)[is_open]
            order = np.argsort(-chances, axis=1, kind="stable")
            listed = (np.take_along_axis(x, order, 1) for x in (shares.classes[is_open], chances))
            fit = fit.listing(rows[is_open], *listed)
        if standard == ONE_ANSWER or not self._people_differ:
            return fit
        # The model's record of misses is of its own chances, which `_forecast` has corrected.
        return replace(fit, overconfidence=1.0)

    def worth_asking_again(self, count: int) -> tuple[Rows, float]:
        """The answered but unsettled rows, best first, and their share of the best `count` queries.

        An answer is worth most where a label is likely wrong, and one more vote could change it.
        """
        is_open = self.known.answers[self._voted] == NO_LABEL
        again, new = self._worth_of_voted()[is_open], self._new_rows()
        new = new[np.argsort(self.fit.confidence[new], kind="stable")[:count]]
        best = np.argsort(-np.append(again, self._worth_of_new(new)), kind="stable")[:count]
        share = float(np.mean(best < len(again))) if len(best) else 0.0
        return self._voted[is_open][np.argsort(-again, kind="stable")], share

    def repeatability(self, random: np.random.Generator) -> float:
        """How often the standard would come out the same if other people answered everything."""
        rows = random.choice(self.fit.rows, SAMPLED)
        rows = rows[self.known.answers[rows] >= NO_LABEL]
        shares, standard = self._shares_of(rows), self.known.standard
        # Gamma draws of tiny shape underflow, so the shares are drawn through their logarithms.
        weights = np.column_stack([shares.weights, shares.rest])
        logs = np.log(random.gamma(weights + 1)) - random.exponential(size=weights.shape) / weights
        votes = random.multinomial(standard, softmax(logs, axis=1), size=(2, len(rows)))
        first, second = votes + random.random(votes.shape) / 2, votes[1]
        chosen = second[np.arange(len(rows)), first[0].argmax(axis=1)]
        return float(np.mean(chosen == second.max(axis=1)))

    def _worth_of_voted(self) -> Floats:
        return self._answered.worth_of_asking()

    def _worth_of_new(self, rows: Rows) -> Floats:
        return self._shares_of(rows).worth_of_asking()

    @cached_property
    def _as_said(self) -> Fit:
        """The fit under the imported and the settled labels, and under each row's first vote."""
        rows = np.union1d(self.known.marked, self._voted)
        rows = rows[self.fit.covers(rows)]
        said, imported = self.known.answers[rows], self.known.unverified[rows]
        differs = (imported != NO_LABEL) & (imported != self.fit.labels[rows])
        fit = self.fit.preferring(rows[differs], imported[differs])
        first = [self.known.votes[row].votes[0].label for row in self._voted.tolist()]
        said[rows.searchsorted(self._voted)] = first
        rows, said = rows[said >= 0], said[said >= 0]
        return fit.listing(rows, said[:, None], np.ones((len(rows), 1)))

    @cached_property
    def _forecast(self) -> Fit:
        """What one person would say of each row, without its own answers.

        The model learns from voted labels, which are tidier than single answers. So its chances
        are flattened as far as fits the first answers best.
        """
        fit, rows = self.fit, self._voted
        fit = fit.listing(fit.answered, fit.held_out_likeliest, fit.held_out_chances)
        if not self._people_differ:
            return fit
        first = np.array([self.known.votes[row].votes[0].label for row in rows.tolist()])
        voted = replace(fit, likeliest=fit.likeliest[rows], chances=fit.chances[rows])

        def likelihood(flattening: tuple[float, float]) -> float:
            chances = _flattened(voted, *flattening).chance_of(first, np.arange(len(rows)))
            return float(np.log(chances.clip(min=LEAST_CHANCE)).sum())

        return _flattened(fit, *max(product(POWERS, SLIPS), key=likelihood))

    @cached_property
    def _people_differ(self) -> bool:
        return not all(is_unanimous(one.votes) for one in self.known.votes.values())

    @cached_property
    def _voted(self) -> Rows:
        rows = np.fromiter(self.known.votes, np.intp)
        return rows[self.fit.covers(rows)]

    def _new_rows(self) -> Rows:
        rows = self.fit.rows
        is_new = self.known.answers[rows] == NO_LABEL
        is_new[rows.searchsorted(self._voted)] = False
        return rows[is_new]

    def _unanswered(self) -> Iterator[tuple[Rows, _Shares]]:
        """An unverified label keeps its own chance, which the model's forecast knows nothing of."""
        if self.known.standard != ONE_ANSWER:
            rows = self._new_rows()
            rows = rows[self.known.unverified[rows] == NO_LABEL]
            for some in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
                yield some, self._shares_of(some)

    def _shares_of(self, rows: Rows) -> _Shares:
        """By the forecast alone."""
        classes, prior = self._forecast.likeliest[rows], self._forecast.chances[rows].astype(float)
        nothing = np.zeros(classes.shape, np.intp)
        return self._shares(classes, _tempered(classes, prior), nothing, nothing)

    @cached_property
    def _answered(self) -> _Shares:
        classes, prior, _, weighed, blind = self._table
        return self._shares(classes, prior, weighed, blind)

    def _shares(
        self, classes: np.ndarray, prior: Floats, weighed: np.ndarray, blind: np.ndarray
    ) -> _Shares:
        kappa = max(self.concentration, CONCENTRATIONS[0])
        weights = (kappa * prior + weighed).clip(min=1e-9)
        order = np.argsort(-weights, axis=1, kind="stable")[:, : self.fit.likeliest.shape[1]]
        listed, kept, votes = (np.take_along_axis(x, order, 1) for x in (classes, weights, blind))
        rest = kappa + weighed.sum(axis=1) - kept.sum(axis=1)
        return _Shares(listed, kept, rest.clip(min=1e-9), votes, blind.sum(axis=1))

    @cached_property
    def _table(self) -> tuple[np.ndarray, Floats, np.ndarray, Floats, np.ndarray]:
        """For the rows with votes: classes, their forecast, and their votes in three counts.

        The counts are plain, weighed by how reliable each person is, and toward the standard.
        """
        rows, items = self._voted, self.known.votes
        listed = self._forecast.likeliest[rows]
        classes = np.pad(listed, ((0, 0), (0, _VOTED)), constant_values=NO_LABEL)
        counts, weighed, blind = np.zeros((3, *classes.shape))
        every = Counter(vote for row in rows.tolist() for vote in items[row].votes)
        strength = {vote: self.reliability.strength(vote) for vote in every}
        usual = np.average([*strength.values(), 1], weights=[*every.values(), 1e-9])
        for at, (row, own) in enumerate(zip(rows.tolist(), classes.tolist(), strict=True)):
            for vote in items[row].votes:
                if vote.label not in own and NO_LABEL in own:
                    classes[at, own.index(NO_LABEL)] = own[own.index(NO_LABEL)] = vote.label
                if vote.label in own:
                    counts[at, own.index(vote.label)] += 1
                    weighed[at, own.index(vote.label)] += strength[vote] / usual
            for label in items[row].blind[: self.known.standard]:
                if label in own:
                    blind[at, own.index(label)] += 1
        prior = np.stack([self._forecast.chance_of(column, rows) for column in classes.T], axis=1)
        return classes, _tempered(classes, prior), counts, weighed, blind.astype(np.intp)


def weigh(fit: Fit, known: LabelArrays, reliability: Reliability) -> WeighedAnswers:
    from labeler.models.tags.weighed_tags import WeighedTags

    return (WeighedTags if fit.tags else WeighedAnswers)(fit, known, reliability)


def likeliest_concentration(prior: Floats, counts: np.ndarray) -> float:
    """κ's posterior median. Both are (items, classes)."""
    kappa = CONCENTRATIONS[:, None]
    given, totals = counts > 0, counts.sum(axis=1)
    own = gammaln(kappa * prior[given] + counts[given]) - gammaln(kappa * prior[given])
    likelihood = own.sum(axis=1) + (gammaln(kappa) - gammaln(kappa + totals)).sum(axis=1)
    return float(CONCENTRATIONS[np.searchsorted(np.cumsum(softmax(likelihood)), 0.5)])


def _flattened(fit: Fit, power: float, slips: float) -> Fit:
    is_listed, unlisted = held(fit.likeliest) != NO_LABEL, round(1 / fit.unlisted_share)
    rest = (1 - held(fit.chances).sum(axis=1, keepdims=True)).clip(min=0)
    raised = held(fit.chances) ** power
    total = raised.sum(axis=1, keepdims=True) + unlisted * (rest / unlisted) ** power
    class_count = is_listed.shape[1] + unlisted * (unlisted > 1)
    chances = (1 - slips) * raised / total.clip(min=1e-9) + is_listed * slips / class_count
    chances = chances.astype(np.float32)
    if fit.is_sampled:
        chances = by_row(fit.rows, chances, len(fit.chances), fill=0)
    return replace(fit, chances=chances)


def _tempered(classes: np.ndarray, chances: Floats) -> Floats:
    chances = chances.clip(min=LEAST_CHANCE) * (classes != NO_LABEL)
    return chances / chances.sum(axis=1, keepdims=True).clip(min=1)
