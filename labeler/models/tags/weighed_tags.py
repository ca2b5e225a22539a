"""People's answers weighed with the model, tag by tag.

It is `models.weighed_answers` for two classes, had and lacked. A tag's share of an item's answers
is drawn from Beta(κ·p, κ·(1 − p)), and all tags have the same κ.
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, poch

from labeler.evidence import NO_LABEL
from labeler.models.answers import Floats, Rows
from labeler.models.fit import Fit
from labeler.models.tags.chances import TagChances
from labeler.models.weighed_answers import (
    CONCENTRATIONS,
    LEAST_CHANCE,
    SAMPLED,
    TIE_BREAK,
    WeighedAnswers,
    likeliest_concentration,
)
from labeler.voting.standard import ONE_ANSWER
from labeler.voting.votes import Vote

_CELLS_FOR_KAPPA = 50_000


class _Votes(NamedTuple):
    """Each is (2, rows with votes, tags): for the tag, and against it."""

    prior: Floats
    counts: np.ndarray
    weighed: np.ndarray
    """By how reliable each person is."""
    blind: np.ndarray
    """Those that count toward the standard."""


class WeighedTags(WeighedAnswers):
    @cached_property
    def concentration(self) -> float:
        if not self._people_differ:
            return 0.0
        prior, counts = (part.reshape(2, -1).T for part in self._votes[:2])
        compared = np.flatnonzero(counts.sum(axis=1) > 1)[-_CELLS_FOR_KAPPA:]
        return likeliest_concentration(prior[compared], counts[compared])

    @cached_property
    def best_labels(self) -> Fit:
        if not self.concentration:
            return self._as_said
        had, lacked = self._shares_after_votes
        chances = betainc(lacked, had, 0.5)
        if self.known.standard != ONE_ANSWER:
            # People alone decide a settled tag, and the model only breaks a tie.
            yes, no = self._votes.weighed + TIE_BREAK * self._votes.prior
            is_decided = (self.known.answers[self._voted] >= 0)[:, None]
            chances = np.where(is_decided, yes > no, chances)
        return self._with_chances(self._as_said, self._voted, chances)

    @cached_property
    def by_standard(self) -> Fit:
        fit, standard = self.best_labels, self.known.standard
        if not self.concentration:
            return fit
        is_open = self.known.answers[self._voted] == NO_LABEL
        shares, blind = self._shares_after_votes[:, is_open], self._votes.blind[:, is_open]
        fit = self._with_chances(fit, self._voted[is_open], _winning(shares, blind, standard))
        if standard == ONE_ANSWER:
            return fit
        rows = self._new_rows()
        rows = rows[self.known.unverified[rows] == NO_LABEL]
        new = self._tags.take(rows)
        shares = self.concentration * _sides(new.chances.astype(float))
        chances = _winning(shares, np.zeros((2, 1, 1)), standard) * (new.chances > 0)
        return _with_tags(fit, rows, replace(new, chances=chances.astype(new.chances.dtype)))

    def repeatability(self, random: np.random.Generator) -> float:
        rows = random.choice(self.fit.rows, SAMPLED)
        forecast = self._forecast_tags.take(rows[self.known.answers[rows] >= NO_LABEL])
        kappa, standard = max(self.concentration, CONCENTRATIONS[0]), self.known.standard
        shares = np.asarray(random.beta(*kappa * _sides(forecast.of_every_tag())))
        votes = random.binomial(standard, shares, (2, *shares.shape))
        first, second = map(forecast.space.from_members, 2 * votes > standard)
        return float(forecast.space.f1(first, second).mean())

    def _worth_of_voted(self) -> Floats:
        weights = self._shares_after_votes.sum(axis=0)[:, 0]
        return (1 - self.best_labels.confidence[self._voted]) / np.sqrt(weights + 1)

    def _worth_of_new(self, rows: Rows) -> Floats:
        return (1 - self.fit.confidence[rows].astype(float)) / np.sqrt(self.concentration + 1)

    @property
    def _tags(self) -> TagChances:
        assert self.fit.tags is not None
        return self.fit.tags

    @cached_property
    def _forecast_tags(self) -> TagChances:
        """What one person would say of each row, without its own answers."""
        assert self.fit.held_out_tags is not None
        tags = self._tags.copy()
        tags.put(self.fit.answered, self.fit.held_out_tags)
        return tags

    @cached_property
    def _shares_after_votes(self) -> Floats:
        kappa = max(self.concentration, CONCENTRATIONS[0])
        return kappa * self._votes.prior + self._votes.weighed

    @cached_property
    def _votes(self) -> _Votes:
        space, items = self._tags.space, [self.known.votes[row] for row in self._voted.tolist()]
        counts, weighed, blind = np.zeros((3, 2, len(items), space.count), np.float32)
        people = Counter(vote.user for item in items for vote in item.votes)
        strengths = {
            user: np.array([[self.reliability.strength(Vote(user, side))] for side in (1, 0)])
            for user in people
        }
        usual = np.average([*map(np.mean, strengths.values()), 1], weights=[*people.values(), 1e-9])

        def sides(label: int) -> np.ndarray:
            has = np.zeros(space.count, bool)
            has[list(space.classes_of(label))] = True
            return np.array([has, ~has])

        for at, item in enumerate(items):
            for user, label in item.votes:
                counts[:, at] += (said := sides(label))
                weighed[:, at] += said * strengths[user] / usual
            for label in item.blind[: self.known.standard]:
                blind[:, at] += sides(label)
        prior = _sides(self._forecast_tags.take(self._voted).of_every_tag())
        return _Votes(prior, counts, weighed, blind)

    def _with_chances(self, fit: Fit, rows: Rows, chances: Floats) -> Fit:
        """A row may have more tags than are listed, and keeps them all if they are sure."""
        fit = _with_tags(fit, rows, TagChances.of(chances, self._tags.width))
        is_large = (chances > 0.5).sum(axis=1) > self._tags.width
        labels = self._tags.space.from_members(chances[is_large] > 0.5)
        return fit.listing(rows[is_large], labels[:, None], np.ones((len(labels), 1)))


def _with_tags(fit: Fit, rows: Rows, own: TagChances) -> Fit:
    assert fit.tags is not None
    tags, (labels, confidence) = fit.tags.copy(), own.best()
    tags.put(rows, own)
    return replace(fit.listing(rows, labels[:, None], confidence[:, None]), tags=tags)


def _sides(chances: Floats) -> Floats:
    """No forecast rules a tag out. Most tags are lacked, so together they get one class's floor."""
    least = LEAST_CHANCE / chances.shape[-1]
    chances = chances.clip(least, 1 - LEAST_CHANCE)
    return np.stack([chances, 1 - chances])


def _winning(shares: Floats, blind: Floats, standard: int) -> Floats:
    """Each tag's chance of a majority by the standard, over all the answers to come."""
    (had, lacked), chances = shares, np.zeros(shares.shape[1:])
    to_come = np.broadcast_to(standard - blind.sum(axis=0), chances.shape)
    for count in map(int, np.unique(to_come)):
        for more in range(count + 1):
            ways = comb(count, more) * poch(had, more) * poch(lacked, count - more)
            wins = (1 + np.sign(2 * (blind[0] + more) - standard)) / 2
            chances += (to_come == count) * wins * ways / poch(had + lacked, count)
    return chances
