"""Labels for the rows outside a large pool's sample, by the classifier that a model file holds."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from labeler.evidence import NO_LABEL, Labels
from labeler.graph.geometry import Block
from labeler.label_space import LabelSpace
from labeler.models.answers import Floats
from labeler.models.fit import Fit
from labeler.models.guesses.source import Source
from labeler.models.predictor import Predictor
from labeler.models.tags.chances import TagChances
from labeler.threads import one_thread

SCREENED_FROM = 300_000
"""For fewer rows, fitting a screen takes longer than it saves."""
SCREEN_ROWS, SCREEN_UNITS, SCREEN_EPOCHS = 30_000, 128, 30
SCREEN_LOSS = 2e-4
"""The most accuracy that a screen may lose beside the classifier, as a share of all rows."""
_SUREST = 1e-4
_CELLS_AT_ONCE = 2_000_000
_CELLS_WEIGHED = 200_000


class Labeled(NamedTuple):
    """As in `Fit`, for some rows."""

    likeliest: Labels
    chances: np.ndarray
    tags: TagChances | None


@dataclass(frozen=True)
class Screen:
    """A small network that imitates the classifier, and stands in for it where it is sure.

    Most rows are far from any boundary, and the network is a hundred times as fast.
    """

    network: Pipeline
    space: LabelSpace
    least: float = np.inf
    """The least sureness from which it stands in."""

    @classmethod
    def fit(cls, predictor: Predictor, block: Block) -> "Screen":
        """The block's last third shows from what sureness on it loses next to nothing."""
        chances, split = predictor.predict(*block[1:])[0], 2 * len(block.rows) // 3
        taught = chances[:split].clip(_SUREST, 1 - _SUREST)
        scores = logit(taught) if predictor.space.multilabel else np.log(taught)
        network = MLPRegressor(
            hidden_layer_sizes=[SCREEN_UNITS],
            learning_rate_init=0.005,
            max_iter=SCREEN_EPOCHS,
            random_state=0,
        )
        screen = cls(make_pipeline(StandardScaler(), network), predictor.space)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            screen.network.fit(block.features[:split], scores.astype(np.float32))
        (own, sureness), chances = screen.guess(block.features[split:]), chances[split:]
        if predictor.space.multilabel:
            lost = (np.abs(2 * chances - 1) * ((own > 0.5) != (chances > 0.5))).sum(axis=1)
        else:
            lost = chances.max(axis=1) - chances[np.arange(len(own)), own.argmax(axis=1)]
        order = np.argsort(-sureness)
        kept = order[np.cumsum(lost[order]) <= SCREEN_LOSS * len(lost)]
        return cls(screen.network, screen.space, sureness[kept].min(initial=np.inf))

    def guess(self, features: np.ndarray) -> tuple[Floats, Floats]:
        """Each row's chances, and how sure the least sure part of its label is."""
        scores = self.network.predict(features).reshape(len(features), -1).astype(float)
        if self.space.multilabel:
            return expit(scores), expit(np.abs(scores)).min(axis=1)
        return (chances := softmax(scores, axis=1)), chances.max(axis=1)


@dataclass(frozen=True)
class RowModel:
    """It lists its labels as the fit that it was made for does."""

    space: LabelSpace
    class_count: int
    width: int
    usual: Floats
    """The chances that every row gets while there is no `predictor`."""
    predictor: Predictor | None = None
    screen: Screen | None = None
    stacking: LogisticRegression | None = None
    """From the classifier's chance of a class and the guesses of it, to the fit's chance."""

    @classmethod
    @one_thread
    def fit(
        cls,
        fit: Fit,
        predictor: Predictor | None,
        class_count: int,
        sample: Block,
        guesses: Sequence[Source],
    ) -> "RowModel":
        """`sample` has unanswered rows of the fit."""
        random, size = np.random.default_rng(0), len(sample.rows)

        def some(most: int) -> Block:
            return sample.take(random.permutation(size)[:most])

        weighed = some(_CELLS_WEIGHED // class_count)
        chances = _dense(fit, weighed.rows, class_count)
        usual = (chances.sum(axis=0) + 1e-9) / (len(chances) + 1e-9 * class_count)
        width, screen = fit.tags.width if fit.tags else fit.likeliest.shape[1], None
        if predictor and len(fit.labels) >= SCREENED_FROM:
            predictor = predictor.thinned()
            screen = Screen.fit(
                predictor, some(min(SCREEN_ROWS, 2 * _CELLS_AT_ONCE // class_count))
            )
        model = cls(fit.space, class_count, width, usual, predictor, screen)
        if not (guesses and size):
            return model
        inputs = model._stacked(weighed, [one.take(weighed.rows) for one in guesses])
        weights = np.append(chances.ravel(), 1 - chances.ravel()).clip(min=0)
        has_it = np.repeat([True, False], len(inputs))
        stacking = LogisticRegression(max_iter=300).fit(np.tile(inputs, (2, 1)), has_it, weights)
        return cls(fit.space, class_count, width, usual, predictor, screen, stacking)

    @one_thread
    def label(self, block: Block, guesses: Sequence[Source]) -> Labeled:
        """`guesses` are of the block's rows alone."""
        size, dtype = len(block.rows), self.space.dtype if self.space.multilabel else np.int16
        shape = size, 1 if self.space.multilabel else self.width
        likeliest, listed, tags = np.empty(shape, dtype), np.empty(shape, np.float32), None
        step = _CELLS_AT_ONCE // max(self.class_count, SCREEN_UNITS)
        for rows in np.array_split(np.arange(size), -(-size // step)):
            chances = self._chances(block.take(rows), [one.take(rows) for one in guesses])
            if self.space.multilabel:
                own = TagChances.of(chances, self.width)
                tags = tags or TagChances.empty(own.space, size, self.width)
                tags.put(rows, own)
                likeliest[rows, 0], listed[rows, 0] = own.best()
            else:
                best = np.argsort(-chances, axis=1, kind="stable")[:, : self.width]
                listed[rows] = np.take_along_axis(chances, best, 1)
                likeliest[rows] = np.where(listed[rows] > 0, best, NO_LABEL)
        return Labeled(likeliest, listed, tags)

    def _chances(self, block: Block, guesses: Sequence[Source]) -> Floats:
        if self.stacking is None:
            return self._by_features(block)
        chances: Floats = self.stacking.predict_proba(self._stacked(block, guesses))[:, 1]
        chances = chances.reshape(-1, self.class_count)
        return chances if self.space.multilabel else chances / chances.sum(axis=1, keepdims=True)

    def _by_features(self, block: Block) -> Floats:
        if self.predictor is None:
            return np.tile(self.usual, (len(block.rows), 1))
        if self.screen is None:
            return self.predictor.predict(*block[1:])[0]
        chances, sureness = self.screen.guess(block.features)
        unsure = np.flatnonzero(sureness < self.screen.least)
        chances[unsure] = self.predictor.predict(*block.take(unsure)[1:])[0]
        return chances

    def _stacked(self, block: Block, guesses: Sequence[Source]) -> Floats:
        """A row of inputs for each item and class."""
        columns = [logit(self._by_features(block).clip(_SUREST, 1 - _SUREST))]
        for one in guesses:
            has = self.space.members(one.labels, self.class_count)
            lacks = ~has & (one.labels != NO_LABEL)[:, None]
            columns += [has, lacks, has * one.sureness[:, None], lacks * one.sureness[:, None]]
        return np.column_stack([column.ravel() for column in columns])


def _dense(fit: Fit, rows: np.ndarray, class_count: int) -> Floats:
    """(rows, classes): the fit's chances."""
    return np.column_stack([fit.chance_of_class(one, rows) for one in range(class_count)])
