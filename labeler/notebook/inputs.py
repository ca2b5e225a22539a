"""What a program hands to an `ActiveLabeler`: classes, guesses and a classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import FeatureUnion, Pipeline

from labeler.errors import InputError
from labeler.graph.extension import can_extend, extended, extension_of
from labeler.graph.spec import GraphSpec
from labeler.label_space import NO_LABEL, TAG_SEPARATOR, label_space
from labeler.loop.problem import Problem
from labeler.models.model import Estimator
from labeler.models.tags.chances import TagChances
from labeler.pools.ids import Ids
from labeler.pools.in_memory import as_array, has_names, is_path, open_given
from labeler.pools.labels.class_names import class_key, encode_labels, tags_of, typed_label
from labeler.pools.labels.guesses import Guesses, match_table, read_each, sources_in, together
from labeler.pools.labels.known_items import KnownItems
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Pool
from labeler.sampling.shares import Grouping, column_place
from labeler.wording import listing


class Classes:
    """In the order that a simulation gives them, whatever order they came in."""

    def __init__(self, given: Iterable[Any], multilabel: bool = False) -> None:
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError("Give the classes as a list.")
        self.given = [one.item() if isinstance(one, np.generic) else one for one in given]
        self.names, places = encode_labels([str(one) for one in self.given])
        if len(self.names) != len(self.given) or len(self.names) < 2:
            shown = listing([str(one) for one in self.given])
            raise InputError(f"Give two classes or more, each with a name of its own, not {shown}.")
        self.space = label_space(len(self.names), multilabel)
        for name in self.names if multilabel else ():
            if tags_of(name) != [name]:
                raise InputError(
                    f"No tag can be called {name!r}: {TAG_SEPARATOR} joins tags in a file, and an "
                    "item with none has an empty list."
                )
        values = [self.given[at] for at in np.argsort(places)]
        is_plain = all(isinstance(one, int | float) for one in values)
        self.values = np.array(values if is_plain else [str(one) for one in values])
        self._places = {class_key(name): place for place, name in enumerate(self.names)}

    def index(self, label: Any) -> int:
        if (place := self._places.get(class_key(str(label)))) is None:
            raise InputError(
                f"{str(label)!r} is none of the classes {listing(self.names)}.", "unknown_label"
            )
        return place

    def label(self, given: Any) -> int:
        """From a class; or for tags, from a list of them or a text that joins them."""
        if not self.space.multilabel:
            return self.index(given)
        tags = tags_of(given) if isinstance(given, str) else given
        if not isinstance(tags, Iterable) or isinstance(tags, Mapping):
            raise InputError(f"Give an item's tags as a list, which may be empty; not {given!r}.")
        places = [self.index(tag) for tag in tags]
        if len(set(places)) < len(places):  # A row of 0 and 1 would pass for the tags 0 and 1.
            raise InputError(f"Name each of an item's tags once, not as in {given!r}.")
        return self.space.label_of(places)

    def value(self, label: int) -> Any:
        """The reverse of `label`, with None for NO_LABEL."""
        return None if label == NO_LABEL else self.space.named(label, self.values.tolist())

    def values_of(self, labels: np.ndarray) -> Any:
        """An array of classes, or a list of lists of tags."""
        values = self.space.all_named(labels, self.values)
        return values.tolist() if self.space.multilabel else values


def guessed(given: Any, known: KnownItems, classes: Classes) -> Guesses:
    """One source, or a dict of them by name."""
    if given is None:
        return Guesses([], [])
    if is_path(given):
        return read_each([Path(given).expanduser()], known, classes.names, classes.space)
    if isinstance(given, Mapping) and "label" not in given and not _is_by_row(given):
        parts = {str(name): guessed(one, known, classes) for name, one in given.items()}
        return together([part.named(name) for name, part in parts.items()])
    options = ReadOptions(classes=tuple(classes.names), multilabel=classes.space.multilabel)
    table = open_given(_as_columns(given, known, classes), options).table
    table.name = "the suggestions"
    matched = match_table(table, known, classes.names, options)
    return sources_in(matched, "suggestions", known, classes.names)


def _is_by_row(given: Mapping[Any, Any]) -> bool:
    return bool(given) and all(isinstance(row, Integral) for row in given)


def _as_columns(given: Any, known: KnownItems, classes: Classes) -> Any:
    size = len(known.ids)
    if isinstance(given, Mapping) and _is_by_row(given):
        if strange := [str(row) for row in given if not 0 <= row < size]:
            raise InputError(f"The suggestions name rows that the pool lacks: {listing(strange)}.")
        given = [given.get(row) for row in range(size)]
        return _tags_as_columns(given, classes) if classes.space.multilabel else {"label": given}
    if has_names(given):
        return given
    if classes.space.multilabel:
        return _tags_as_columns(given, classes)
    array = as_array(given)
    if array.ndim == 1:
        return {"label": array}
    if array.shape[1:] != (len(classes.given),) or array.dtype.kind != "f":
        raise InputError("Suggestions are one label for each item, or each class's probability.")
    # As `predict_proba` gives them.
    labels = np.sort(classes.values)[array.argmax(axis=1)]
    return {"label": labels, "confidence": array.max(axis=1)}


def _tags_as_columns(given: Any, classes: Classes) -> dict[str, Any]:
    """From a list of tags for each item, or from an array with a column for each sorted tag."""
    if not (isinstance(given, np.ndarray) and given.ndim == 2 and given.dtype.kind in "biuf"):
        labels = [NO_LABEL if one is None else classes.label(one) for one in given]
        return {"label": [_typed(label, classes) for label in labels]}
    if given.shape[1] != len(classes.names) or not ((given >= 0) & (given <= 1)).all():
        raise InputError("Suggestions are a list of tags for each item, or each tag's probability.")
    chances = given[:, np.argsort(np.argsort(classes.values))].astype(float)
    best, confidence = TagChances.of(chances, len(classes.names)).best()
    return {"label": [_typed(label, classes) for label in best.tolist()], "confidence": confidence}


def _typed(label: int, classes: Classes) -> str | None:
    return None if label == NO_LABEL else typed_label(classes.space.named(label, classes.names))


def estimator_for(classifier: Any, given: Any, pool: Pool) -> Estimator | None:
    if classifier is None:
        return None
    if isinstance(classifier, type) or not all(
        hasattr(classifier, name) for name in ("fit", "predict", "get_params")
    ):
        raise InputError("The estimator must be a scikit-learn classifier, such as SVC().")
    return Estimator(classifier, inputs_for(classifier, given, pool))


def inputs_for(classifier: Any, given: Any, pool: Pool) -> Any:
    """The features, unless the classifier starts by making its own from texts or from a frame."""
    first = classifier
    while isinstance(first, Pipeline | FeatureUnion):
        first = (first.steps if isinstance(first, Pipeline) else first.transformer_list)[0][1]
    if isinstance(first, CountVectorizer | HashingVectorizer):
        pairs = zip(pool.columns, pool.cells, strict=True)
        texts = [cells.to_pylist() for column, cells in pairs if column.role == "text"]
        if not texts:
            raise InputError("The estimator reads texts, and the pool has none.")
        return ["\n".join(row) for row in zip(*texts, strict=True)]
    if isinstance(first, ColumnTransformer):
        if not hasattr(given, "shape"):
            raise InputError("The estimator picks its own columns, so give the items as a frame.")
        return given
    return pool.features


def pool_with(pool: Pool, more: Pool) -> Pool:
    """`more` was measured by its transform. Items with no ids go by their rows."""
    import pyarrow as pa

    rows = range(len(pool), len(pool) + len(more))
    blank = [pa.chunked_array([pa.repeat("", len(more))])] * len(pool.cells)
    pairs = zip(pool.cells, more.cells or blank, strict=True)
    cells = [
        pa.chunked_array([chunk for one in pair for chunk in one.cast("string").chunks])
        for pair in pairs
    ]
    ids = Ids([*pool.ids, *(more.ids if more.has_id_column else map(str, rows))])
    return replace(pool, **vars(pool.followed_by(more)), ids=ids, cells=cells)


def problem_with(problem: Problem, pool: Pool, given: Any) -> Problem:
    """For the pool, whose last rows are the `given` items."""
    earlier, estimator = problem.geometry, problem.estimator
    more = pool.take(slice(earlier.size, None))
    if can_extend(GraphSpec(), len(more.features)):
        beside = more.words, more.layers, pool.contents
        geometry = extended(earlier, [extension_of(earlier, GraphSpec(), more.features, *beside)])
    else:
        geometry, _ = pool.geometry(GraphSpec())
    if estimator:
        inputs = inputs_for(estimator.classifier, given, pool)
        if inputs is given and hasattr(given, "iloc"):
            import pandas

            inputs = pandas.concat([estimator.inputs, given], ignore_index=True)
        elif inputs is given:
            inputs = np.concatenate([estimator.inputs, given])
        estimator = estimator._replace(inputs=inputs)
    guesses = tuple(one.extended(len(pool)) for one in problem.guesses)
    return replace(problem, geometry=geometry, estimator=estimator, guesses=guesses)


def grouping(by: Any, pool: Pool) -> tuple[Grouping, dict[str, Any]]:
    """From a column's name, or a value for every row. With each group's value, by its name."""
    if isinstance(by, str):
        names = [column.name for column in pool.columns]
        values = pool.cells[column_place(by, names)].cast("string").to_pylist()
    elif np.ndim(by) == 1 and len(by) == len(pool):
        values = np.asarray(by, object).tolist()
    else:
        raise InputError(f"Group by a column's name, or by a value for each of {len(pool):,} rows.")
    found = Grouping.of(by if isinstance(by, str) else "by", values)
    if isinstance(by, str):
        return found, {name: name for name in found.names}
    return found, {found.names[kind]: one for kind, one in zip(found.kinds, values, strict=True)}
