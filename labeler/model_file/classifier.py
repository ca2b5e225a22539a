"""A project's model as a scikit-learn classifier of raw items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from labeler.errors import InputError
from labeler.model_file import archive, encoder, new_items
from labeler.model_file.archive import Contents
from labeler.models.predictor import Predictor
from labeler.output_files import write_file
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column, Transform
from labeler.progress import Progress, silent

COLUMNS = ("id", "label", "confidence", "unfamiliar")


@dataclass(frozen=True)
class Predictions:
    """Each array has a row for each item."""

    ids: list[str]
    has_ids: bool
    """Whether the items came with them. Otherwise they are row numbers."""
    labels: np.ndarray
    """For tags, each is a list."""
    confidence: np.ndarray
    """The chance that the label is right. For tags, the F1 to expect."""
    unfamiliar: np.ndarray
    """Whether the item is unlike anything in the pool, so that its confidence means little."""
    probabilities: np.ndarray = field(repr=False)
    notes: list[str]
    """On how the items were read."""

    def rows(self) -> Iterator[tuple[str, Any, float, bool]]:
        """Under `COLUMNS`."""
        columns = self.labels.tolist(), self.confidence.round(4).tolist(), self.unfamiliar.tolist()
        return zip(self.ids, *columns, strict=True)


class Model(ClassifierMixin, BaseEstimator):
    """Labels new items with what a project or an `ActiveLabeler` has learnt.

    Items come as the pool did: an array, a list of texts, a data frame or a path.
    """

    _is_numbered = False

    def __init__(self, contents: Contents) -> None:
        self.contents = contents

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        classes: Sequence[Any],
        columns: Sequence[Column],
        transform: Transform,
        about: Mapping[str, Any],
    ) -> Self:
        """`about` is plain JSON, and must name no person."""
        kept, about = new_items.without_hidden(columns), {"model": predictor.name, **about}
        return cls(Contents(list(classes), kept, about, predictor, *encoder.packed(transform)))

    def with_predictor(
        self, predictor: Predictor, classes: Sequence[Any], about: Mapping[str, Any]
    ) -> Self:
        """As `of`, for items that are read and measured as this one's are."""
        own = {"model": predictor.name, **about}
        return type(self)(
            replace(self.contents, predictor=predictor, classes=[*classes], about=own)
        )

    @property
    def classes_(self) -> np.ndarray:
        """Sorted, as scikit-learn expects of the columns of `predict_proba`."""
        classes = self.contents.classes
        return np.arange(len(classes)) if self._is_numbered else np.sort(classes)

    @property
    def multilabel(self) -> bool:
        """Whether it gives each item a list of tags. Their probabilities then need not sum to 1."""
        return self.contents.predictor.space.multilabel

    @property
    def about(self) -> dict[str, Any]:
        """What it was made from, and how well it is known to do."""
        return self.contents.about

    @property
    def n_features_in_(self) -> int:
        """How many values an item has when it comes as a row of an array."""
        if not (width := new_items.width(self.contents.columns, self.contents.transform)):
            raise AttributeError("This model's items are not rows of values.")
        return width

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learns nothing, so that tools which fit a classifier keep this one as it is.

        A `VotingClassifier` gives `y` as the numbers of the sorted classes, and expects those back.
        """
        if self.multilabel:
            return self
        own, given = set(self.contents.classes), set([] if y is None else np.ravel(y).tolist())
        is_numbered = given == set(range(len(given))) and not given <= own
        if is_numbered and len(given) != len(own):
            raise InputError(f"The model has {len(own):,} classes, and y has {len(given):,}.")
        self._is_numbered = is_numbered
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.assess(X).labels

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.assess(X).probabilities

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. For tags it is the mean F1, and `y` has a list of them for each item."""
        if not self.multilabel:
            return float(super().score(X, y, sample_weight))
        if any(isinstance(tags, str) or not set(tags) <= {*self.contents.classes} for tags in y):
            raise InputError("Give y as a list of the model's tags for each item.")
        pairs = zip(map(set, self.predict(X)), map(set, y), strict=True)
        each = [2 * len(a & b) / (len(a) + len(b)) if a or b else 1 for a, b in pairs]
        return float(np.average(each, weights=sample_weight))

    def assess(self, X: Any, **reading: Any) -> Predictions:
        """Each item's label, its confidence, and whether the item is unlike the pool."""
        return self.read_and_assess(X, ReadOptions.from_dict(reading), by_position=True)

    def read_and_assess(
        self,
        given: Any,
        reading: ReadOptions,
        progress: Progress = silent,
        by_position: bool = False,
    ) -> Predictions:
        contents = self.contents
        transform = encoder.unpacked(contents.transform, contents.encoder)
        pool = new_items.measured(
            given, reading, contents.columns, transform, progress, by_position
        )
        chances, unfamiliar = contents.predictor.predict(pool.features, pool.words, pool.layers)
        chances, space = chances[:, np.argsort(contents.classes)], contents.predictor.space
        best, confidence = contents.predictor.best(chances)
        found = space.all_named(best, self.classes_), confidence, unfamiliar, chances
        return Predictions(list(pool.ids), pool.has_id_column, *found, pool.notes)

    def save(self, path: str | PathLike[str]) -> None:
        write_file(Path(path), [archive.to_bytes(self.contents)])

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        kind = "tags" if self.multilabel else "classes"
        return f"<labeler.Model of {len(self.contents.classes):,} {kind}: {self.about['model']}>"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return type(self)(self.contents)


def load_model(path: str | PathLike[str]) -> Model:
    """The model in a file from `labeler export-model` or `Model.save`. No code in it is run."""
    return Model(archive.read(Path(path).expanduser()))
