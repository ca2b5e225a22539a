"""The features of pictures: their pixels, or the vectors of a pretrained model."""

from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
from PIL import Image

from labeler.pools.features.encoders import dinov2, models, torch_models
from labeler.pools.features.encoders.spreading import Encode
from labeler.pools.features.encoders.vector_cache import cached_vectors
from labeler.pools.features.featurizer import Source
from labeler.pools.items import Items
from labeler.pools.kinds.pictures.images import SHRUNK_FROM, images, shrink
from labeler.pools.pool import Transform
from labeler.progress import silent

_COMPONENTS = 32
_FITTED_ON = 5_000

SECONDS_A_PICTURE = 0.18
READ_SIDE = 640
_PICTURES_AT_ONCE, _ON_A_CARD = 32, 256


def _flat(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(len(pixels), -1).astype(np.float32) / 255


def _pixels(source: Source) -> np.ndarray:
    """A user's files were shrunk when they were examined."""
    media = source.items.media
    assert media is not None
    if media.sketches is not None:
        return media.sketches
    return np.stack([shrink(image) for image in images(media, SHRUNK_FROM)])


class PixelFeatures:
    """A few pixels of each picture, reduced by PCA. It needs no model."""

    version = 1

    def seconds(self, items: Items) -> float:
        return 0

    def fit(self, source: Source) -> Transform:
        from sklearn.utils.extmath import randomized_svd

        pixels = _pixels(source)
        sample = _flat(pixels[np.random.default_rng(0).permutation(len(pixels))[:_FITTED_ON]])
        mean = sample.mean(axis=0)
        *_, axes = randomized_svd(sample - mean, min(_COMPONENTS, len(sample)), random_state=0)
        return {"mean": mean, "axes": axes.T}

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        pixels = _pixels(source)
        # In double precision, so that copies of a picture round to the very same features.
        axes = transform["axes"].astype(np.float64)
        batches = (_flat(pixels[at : at + 1000]) for at in range(0, len(pixels), 1000))
        return np.vstack([(batch - transform["mean"]) @ axes for batch in batches]).astype(
            np.float32
        )

    def describe(self, transform: Transform) -> str:
        return "the pictures' pixels"


def content(image: Image.Image) -> bytes:
    """Equal only for pictures with the same pixels."""
    return f"{image.mode} {image.size}".encode() + image.tobytes()


def _encoder(model: models.Model, version: int) -> Callable[[list[Image.Image]], np.ndarray]:
    """torch runs the default model only on a graphics card."""
    if model.is_default_for_pictures:
        has_card = torch_models.has_graphics_card()
        return (torch_models.default_picture_encoder if has_card else dinov2.picture_encoder)(model)
    return torch_models.picture_encoder(model, own_pooling=version > 1)


def picture_vectors(
    model: models.Model,
    version: int,
    pictures: Iterable[Image.Image],
    count: int,
    progress: Callable[[float], None],
) -> np.ndarray:
    encoder = cache(lambda: _encoder(model, version))
    has_card = count > _PICTURES_AT_ONCE and torch_models.has_graphics_card()
    return cached_vectors(
        f"{model.identity} pictures {version}",
        ((row, content(image), image) for row, image in enumerate(pictures)),
        count,
        lambda batch: encoder()(batch),
        _ON_A_CARD if has_card else _PICTURES_AT_ONCE,
        progress,
        load=partial(_stored_encoder, model.to_arrays(), version),
    )


def _stored_encoder(stored: Transform, version: int) -> Encode:
    return _encoder(models.stored(stored, silent), version)


class VisionFeatures:
    """One unit-length vector for each picture, from a pretrained model."""

    version = 2
    """Version 1 took a transformer's first token, whatever the model's own pooling."""

    def seconds(self, items: Items) -> float:
        return SECONDS_A_PICTURE

    def fit(self, source: Source) -> Transform:
        assert source.model is not None
        return source.model.to_arrays()

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        model = source.model or models.stored(transform, source.progress)
        assert source.items.media is not None
        pictures = images(source.items.media, READ_SIDE)
        progress = partial(source.progress, "Encoding the pictures")
        return picture_vectors(model, version, pictures, len(source.items.table), progress)

    def describe(self, transform: Transform) -> str:
        return f"picture vectors from {models.short_name(str(transform['model']))}"
