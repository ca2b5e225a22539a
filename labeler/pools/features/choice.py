"""Which featurizers measure a pool, and what a fitted transform says of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from labeler.errors import InputError
from labeler.pools.features.embeddings import GivenFeatures
from labeler.pools.features.featurizer import Choice, Featurizer, Source, rounded
from labeler.pools.items import Items
from labeler.pools.kinds.base import Kind
from labeler.pools.kinds.catalog import kind_named, kinds
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column, Transform
from labeler.pools.tables.roles import MEASURED, NUMBER_LIST, guess_content
from labeler.pools.tables.table import Table
from labeler.progress import Progress, silent
from labeler.wording import listing

_FOR_TEXTS = ("words", "sentences")

DEFAULT = "default"


@cache
def featurizers() -> dict[str, Featurizer]:
    own = {name: one for kind in kinds().values() for name, one in kind.featurizers.items()}
    return own | {"embeddings": GivenFeatures()}


def kind_of(transform: Transform, columns: Sequence[Column]) -> Kind:
    """That of the pool to which it was fitted. Up to release 2, a transform did not name it."""
    if "kind" in transform:
        return kind_named(str(transform["kind"]))
    roles = {role for _, role in columns}
    if "image" in roles or versions(transform).keys() & {"pixels", "vision"}:
        return kind_named("image")
    return kind_named("text" if "text" in roles else "table")


def check_measurable(items: Items, options: ReadOptions) -> None:
    kind, asked = items.kind, _asking(options).model
    if asked and not kind.without_model:
        raise InputError(
            f"A model needs texts or pictures, and {items.table.name} is read as a table. "
            "Name its text column (--text-column)."
        )
    if asked in {other.without_model for other in kinds().values()} - {None, kind.without_model}:
        raise InputError(
            f"{kind.noun.capitalize()}s have no {asked}. "
            f"To do without a model, choose {kind.without_model!r}."
        )
    measured = items.media or items.matrix is not None or set(items.roles) & set(MEASURED)
    if not measured and not options.embeddings:
        _refuse_one_value(items)
        hint = " Check its separator (--separator)." if len(items.roles) == 1 else ""
        if any(NUMBER_LIST.match(items.table.cell(0, at)) for at in items.having("shown")):
            hint = " To measure its lists of numbers, give it as embeddings too (--embeddings)."
        raise InputError(
            f"{items.table.name} has no column of numbers, categories or text to measure.{hint}"
        )


def _refuse_one_value(items: Items) -> None:
    table = items.table
    if alike := [at for at in items.having("shown") if guess_content(table, at) == "one value"]:
        raise InputError(
            f"Nothing that could be measured tells the items of {table.name} apart: every row has "
            f"the same in {listing([table.header[at] for at in alike])}."
        )


def versions(transform: Transform) -> dict[str, int]:
    """The transform's featurizers, in the order of their features, and the version of each."""
    stored = zip(transform["featurizers"].tolist(), transform["versions"].tolist(), strict=True)
    found = dict(stored)
    if any(
        name not in featurizers() or found[name] > featurizers()[name].version for name in found
    ):
        raise InputError("These features were made by a newer labeler. Upgrade this one.")
    return found


def text_vectors(transform: Transform, texts: Sequence[str]) -> np.ndarray | None:
    """Short texts, such as class names, placed among the features: (len(texts), width).

    Columns that measure no text are zero. None if there are only such columns.
    """
    *_, (name, version) = versions(transform).items()
    # Projects with sentence vectors of version 1 were fitted without their class names.
    if name not in _FOR_TEXTS or (name, version) == ("sentences", 1):
        return None
    vectors = np.zeros((len(texts), int(transform["width"])), np.float32)
    if texts:
        cells = pa.chunked_array([pa.array(texts, pa.string())])
        items = Items(Table("The texts", ["text"], [cells], np.arange(len(texts))), ["text"])
        source = Source(items, list(texts), ReadOptions(), silent)
        block = featurizers()[name].apply(source, transform | {"kind": np.array("text")}, version)
        vectors[:, -block.shape[1] :] = rounded(block, transform)
    return vectors


def describe(transform: Transform) -> str:
    """What the items are measured by, in a short phrase for the manager."""
    names = list(versions(transform))
    main, *others = (featurizers()[name].describe(transform) for name in reversed(names))
    if "word_terms" in transform and "words" not in names:
        others.insert(0, featurizers()["words"].describe(transform))
    beside = " and ".join(filter(None, others))
    return f"{main}, with {beside}" if beside else main


def _asking(options: ReadOptions) -> ReadOptions:
    """With None for the default model."""
    return replace(options, model=None) if options.model in ("", DEFAULT) else options


def choose(items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
    if options.embeddings:
        return Choice(("embeddings",))
    return items.kind.choose(items, _asking(options), progress, fetch)


def default_features_note(items: Items, options: ReadOptions) -> str | None:
    """What the pool loses, or may lose, for want of a model. Nothing is fetched or encoded."""
    try:
        return None if _asking(options).model else choose(items, options, silent, fetch=False).note
    except InputError as error:
        return str(error)


def model_inputs(transform: Transform, dimensions: int) -> dict[str, Any]:
    """What to fit a user's own model to, and whether it must scale that as the pool was scaled."""
    is_scaled = any(scale != 1 for scale in transform.get("scale", ()))
    if len(transform.get("fill", ())) == dimensions:
        return {"standardized": is_scaled, "inputs": "the items' numbers, as they are in your file"}
    if not transform:
        return {"standardized": False, "inputs": "the features as you gave them"}
    steps = ["numbers standardized"] * is_scaled
    steps += ["categories one-hot"] * (str(transform.get("levels", "[]")) != "[]")
    inputs = describe(transform) + (f" ({', '.join(steps)})" if steps else "")
    return {"standardized": False, "inputs": inputs}
