"""The features of pictures when no model is at hand: a few pixels each, reduced by PCA."""

import numpy as np
from PIL import Image

from labeler.pools.features.featurizer import Source
from labeler.pools.pictures.images import PictureSource
from labeler.pools.pool import Transform

VERSION = 1
PIXELS_SHAPE = (32, 32, 3)
READ_SIDE = 128
_COMPONENTS = 32
_FITTED_ON = 5_000


def shrink(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("RGB").resize(PIXELS_SHAPE[:2], Image.Resampling.BOX))


def shrink_all(pictures: PictureSource) -> np.ndarray:
    return np.stack([shrink(image) for image in pictures.images(READ_SIDE)])


def _flat(pixels: np.ndarray) -> np.ndarray:
    return pixels.reshape(len(pixels), -1).astype(np.float32) / 255


def _pixels(source: Source) -> np.ndarray:
    """Kept on the items, since stored pictures can be gone through only once."""
    items = source.items
    if items.pixels is None:
        assert items.pictures is not None
        items.pixels = shrink_all(items.pictures)
    return items.pixels


def fit(source: Source) -> Transform:
    from sklearn.utils.extmath import randomized_svd

    pixels = _pixels(source)
    sample = _flat(pixels[np.random.default_rng(0).permutation(len(pixels))[:_FITTED_ON]])
    mean = sample.mean(axis=0)
    *_, axes = randomized_svd(sample - mean, min(_COMPONENTS, len(sample)), random_state=0)
    return {"mean": mean, "axes": axes.T}


def apply(source: Source, transform: Transform, version: int) -> np.ndarray:
    pixels = _pixels(source)
    # In double precision, so that copies of a picture round to the very same features.
    axes = transform["axes"].astype(np.float64)
    batches = (_flat(pixels[at : at + 1000]) for at in range(0, len(pixels), 1000))
    return np.vstack([(batch - transform["mean"]) @ axes for batch in batches]).astype(np.float32)


def describe(transform: Transform) -> str:
    return "the pictures' pixels"
