"""The features of pictures from a pretrained model: one unit-length vector for each."""

from functools import cache

import numpy as np
from PIL import Image

from labeler.pools.features.encoders import models, torch_models
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.pools.features.featurizer import Source
from labeler.pools.pool import Transform

VERSION = 2
"""Version 1 took the first token of every transformer, whatever the model's own pooling."""

_READ_SIDE = 640
_PICTURES_AT_ONCE = 32


def content(image: Image.Image) -> bytes:
    """Equal only for pictures with the same pixels."""
    return f"{image.mode} {image.size}".encode() + image.tobytes()


def fit(source: Source) -> Transform:
    assert source.model is not None
    return source.model.to_arrays()


def apply(source: Source, transform: Transform, version: int) -> np.ndarray:
    model = source.model or models.stored(transform, source.progress)
    encoder = cache(lambda: torch_models.picture_encoder(model, own_pooling=version > 1))
    assert source.items.pictures is not None
    images = source.items.pictures.images(_READ_SIDE)
    return cached_vectors(
        f"{model.identity} pictures {version}",
        ((row, content(image), image) for row, image in enumerate(images)),
        len(source.ids),
        lambda batch: encoder()(batch),
        _PICTURES_AT_ONCE,
        lambda share: source.progress("Encoding the pictures", share),
    )


def describe(transform: Transform) -> str:
    return f"picture vectors from {models.short_name(str(transform['model']))}"
