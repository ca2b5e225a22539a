"""The features of texts from a pretrained model: one unit-length vector for each item."""

import json
from dataclasses import asdict
from functools import cache

import numpy as np

from labeler.pools.features.encoders import models, onnx_text, torch_models
from labeler.pools.features.encoders.pooling import TextPooling, unit
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.pools.features.featurizer import Source, text_rows
from labeler.pools.pool import Transform

VERSION = 2
"""Version 1 joined the text columns, and knew only the mean and the first token for pooling."""

_TEXTS_AT_ONCE = 256
_VERSION_1_TOKENS = 512


def fit(source: Source) -> Transform:
    assert source.model is not None
    pooling = asdict(TextPooling.of(source.model))
    return source.model.to_arrays() | {"pooling": np.array(json.dumps(pooling))}


def apply(source: Source, transform: Transform, version: int) -> np.ndarray:
    model = source.model or models.stored(transform, source.progress)
    rows = text_rows(source.items)
    if version == 1:
        modes = ["cls" if "cls" in TextPooling.of(model).modes else "mean"]
        pooling, rows = TextPooling(modes, _VERSION_1_TOKENS), [("\n".join(row),) for row in rows]
    else:
        pooling = TextPooling(**json.loads(str(transform["pooling"])))

    # Each cell is encoded by itself, so that a long one cannot crowd out the others.
    filled = [[cell for cell in row if cell.strip()] or [row[0]] for row in rows]
    cells = [cell for row in filled for cell in row]
    by_length = np.argsort([len(cell) for cell in cells], kind="stable").tolist()
    load = onnx_text.text_encoder if model.onnx else torch_models.text_encoder
    encoder = cache(lambda: load(model, pooling))
    vectors = cached_vectors(
        f"{model.identity} {pooling}",
        ((at, cells[at].encode(), cells[at]) for at in by_length),
        len(cells),
        lambda texts: encoder()(texts),
        _TEXTS_AT_ONCE,
        lambda share: source.progress("Encoding the texts", share),
    )
    if len(cells) == len(rows):
        return vectors
    counts = np.array([len(row) for row in filled])
    starts = np.cumsum(counts) - counts
    return unit(np.add.reduceat(vectors, starts))


def describe(transform: Transform) -> str:
    return f"sentence vectors from {models.short_name(str(transform['model']))}"
