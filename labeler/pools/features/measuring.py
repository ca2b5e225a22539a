"""Fits the featurizers of a pool to a sample of it, and measures any of its rows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from labeler.errors import InputError
from labeler.pools import limits
from labeler.pools.features.choice import check_measurable, choose, featurizers, versions
from labeler.pools.features.featurizer import Source, rounded
from labeler.pools.features.fingerprints import content_groups, distinct_count, sameness_notes
from labeler.pools.features.words import fit_word_weights, word_weights
from labeler.pools.items import Items
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Measures, Transform
from labeler.progress import Progress, silent
from labeler.wording import counted

# A transform's `method` says what added items need: the same columns, pictures or embeddings.
_METHODS = {"table": "columns", "vision": "model"}
_ROWS_FOR_SPREAD = 10_000
_OWN_NUMBERS = ("table", "embeddings")
"""These featurizers are fitted to every row, and their features are not rounded."""


class Measurer:
    """A pool's items, with the featurizers that their kind chooses. Notes go to their table."""

    def __init__(
        self, items: Items, ids: Sequence[str], options: ReadOptions, progress: Progress
    ) -> None:
        check_measurable(items, options)
        self.items, self.choice = items, choose(items, options, progress, fetch=True)
        if self.choice.note:
            items.table.notes.append(self.choice.note)
        self.transform: Transform = {}
        self._source = Source(items, ids, options, progress, self.choice.model)
        self._known: tuple[np.ndarray, Measures] | None = None

    @property
    def size(self) -> int:
        return len(self.items.table)

    @property
    def seconds(self) -> float:
        """What one item takes on an ordinary core. It is a fixed estimate, and no measurement."""
        return sum(featurizers()[name].seconds(self.items) for name in self.choice.featurizers)

    @cached_property
    def contents(self) -> np.ndarray | None:
        """Every row's fingerprint. Set it, where they are known or cannot be."""
        given = self._known[1].features if self._known else None
        return content_groups(self.items, given, self.transform)

    def fit(self, rows: np.ndarray | None = None) -> Measures:
        """Fit to these ascending rows, or to all, and measure them.

        Scales, categories and what each column holds go by every row, so none is misjudged.
        """
        whole, names, every = self._source, self.choice.featurizers, np.arange(self.size)
        wanted = every if rows is None else rows
        rows = every if "embeddings" in names else wanted  # Their file is read as one.
        whole.progress("Computing features", 0)
        fitted = {"kind": np.array(self.items.kind.name)} | self.items.kind.fit(self.items)
        source = self._of(rows)
        fitted |= fit_word_weights(source.items, fitted)
        self.transform = transform = fitted | {
            "method": np.array(_METHODS.get(names[0], names[0])),
            "featurizers": np.array(names),
            "versions": np.array([featurizers()[name].version for name in names]),
            "half_precision": np.array(True),
        }
        for name in names:
            own = whole if name in _OWN_NUMBERS else source
            transform |= featurizers()[name].fit(replace(own, fitted=fitted))
        if len(rows) < self.size:  # One item shows how many features all will have.
            width = sum(block.shape[1] for block in _blocks(self._of(rows[:1]), transform))
            limits.check_feature_size(self.items.table.name, self.size, width)
        blocks = _blocks(source, transform)
        if len(blocks) > 1 and self.choice.is_balanced:
            transform["block_weights"] = _balancing_weights(blocks)
        measures = _measures(source.items, blocks, transform)
        transform["width"] = np.array(measures.features.shape[1])
        self._known = rows, measures
        measures = self.take(wanted)
        distinct = distinct_count(measures.features)
        self.items.table.notes += sameness_notes(len(wanted), distinct, len(wanted) < self.size)
        return measures

    def take(self, rows: np.ndarray, progress: Progress = silent) -> Measures:
        """The measures of these ascending rows."""
        if self._known and (places := _places(rows, self._known[0])) is not None:
            is_all = len(rows) == len(self._known[0])
            measures = self._known[1] if is_all else self._known[1].take(places)
        else:
            source = replace(self._of(rows), progress=progress)
            measures = _measures(source.items, _blocks(source, self.transform), self.transform)
        return replace(measures, contents=None if self.contents is None else self.contents[rows])

    def _of(self, rows: np.ndarray) -> Source:
        if len(rows) < self.size:
            return replace(self._source, items=self.items.take(rows), ids=())
        if "embeddings" in self.choice.featurizers:
            return self._source
        table = copy(self.items.table)
        table.notes = []  # Fitting has said all that there is to say of the cells.
        return replace(self._source, items=replace(self.items, table=table))


def measures_by(source: Source, transform: Transform) -> Measures:
    """Of further items, by a transform as it stands."""
    measures = _measures(source.items, _blocks(source, transform), transform)
    measures.contents = content_groups(source.items, measures.features, transform)
    return measures


def _places(rows: np.ndarray, among: np.ndarray) -> np.ndarray | None:
    """None unless every row is there."""
    places = np.searchsorted(among, rows).clip(max=len(among) - 1)
    return places if np.array_equal(among[places], rows) else None


def _blocks(source: Source, transform: Transform) -> list[np.ndarray]:
    blocks = []
    for name, version in versions(transform).items():
        if (block := featurizers()[name].apply(source, transform, version)).size:
            blocks.append(block if name in _OWN_NUMBERS else rounded(block, transform))
    return blocks


def _balancing_weights(blocks: list[np.ndarray]) -> np.ndarray:
    """Gives each block the total variance of the last, the text's, so that none drowns another."""
    rows = np.random.default_rng(0).permutation(len(blocks[0]))[:_ROWS_FOR_SPREAD]
    spreads = np.array([np.sqrt(block[rows].var(axis=0, dtype=float).sum()) for block in blocks])
    # A block that is constant, or is so but for rounding, has nothing to balance.
    varied = spreads > 1e-5
    return np.divide(spreads[-1], spreads, out=np.ones(len(blocks)), where=varied & varied[-1])


def _measures(items: Items, blocks: list[np.ndarray], transform: Transform) -> Measures:
    if "block_weights" in transform:
        pairs = zip(blocks, transform["block_weights"].tolist(), strict=True)
        blocks = [np.asarray(b if weight == 1 else b * weight, np.float32) for b, weight in pairs]
    features = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    if features.shape[1] != transform.get("width", features.shape[1]):
        raise InputError(
            f"The new items have {counted(features.shape[1], 'feature')} each, "
            f"where the project's have {transform['width']}."
        )
    if (words := word_weights(items, transform)) is not None:
        words.data = rounded(words.data, transform)
    return Measures(features, transform, words, None, layers=items.layers)
