"""Pictures: each is stored at the size of a screen, and as a thumbnail."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice

from labeler.pools import limits
from labeler.pools.features.encoders import models
from labeler.pools.features.featurizer import Choice
from labeler.pools.items import Items
from labeler.pools.kinds.base import (
    SCREEN,
    THUMBNAIL,
    Details,
    Examined,
    FileKind,
    ItemFile,
    Media,
    Part,
)
from labeler.pools.kinds.pictures.features import PixelFeatures, VisionFeatures, content
from labeler.pools.kinds.pictures.images import (
    SCREEN_SIDE,
    SHRUNK_FROM,
    ArrayPictures,
    decode,
    images,
    picture_parts,
    shrink,
)
from labeler.pools.options import ReadOptions
from labeler.progress import Progress

PIXELS = "pixels"
# Grey pictures as small as MNIST's digits are told apart well by their pixels.
_SMALL_GREY_SIDE = 32
_PICTURES_TO_JUDGE_BY = 32
_BY_PIXELS = (
    "pictures are compared by their pixels, not by what they show, "
    "which for photos takes many times the answers"
)


class Pictures(FileKind):
    name, noun, layout = "image", "picture", "picture"
    suffixes = (
        *(".jpg", ".jpeg", ".png", ".gif", ".webp", ".bmp"),
        *(".tif", ".tiff", ".avif", ".heic", ".heif"),
    )
    featurizers = {"pixels": PixelFeatures(), "vision": VisionFeatures()}
    without_model = PIXELS
    has_grid = True
    measured_part = sent_part = SCREEN
    exported_part = SCREEN, "Image"
    most_bytes = limits.MAX_PICTURE_BYTES

    def examine(self, file: ItemFile) -> list[Examined]:
        return [Examined(shrink(page).tobytes()) for page in decode(file.content, SHRUNK_FROM)]

    def parts(self, media: Media, thumbnails_only: bool) -> Iterator[dict[str, Part]]:
        return map(picture_parts, images(media, SCREEN_SIDE))

    def part_names(self, details: Details) -> Sequence[str]:
        return SCREEN, THUMBNAIL

    def contents(self, media: Media) -> Iterator[bytes]:
        return map(content, images(media, SCREEN_SIDE))

    def choose(self, items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
        pixels = "pixels" if items.matrix is None else "table"
        if options.model == PIXELS or (not options.model and _suits_pixels(items, options)):
            return Choice((pixels,))
        if options.model:
            return Choice(("vision",), models.find(options.model, progress))
        model, note = default_model(progress, fetch, _BY_PIXELS)
        return Choice(("vision" if model else pixels,), model, note)


def default_model(
    progress: Progress, fetch: bool, instead: str
) -> tuple[models.Model | None, str | None]:
    """None if the operator chose pixels, or with a note on what is done `instead`."""
    name = os.environ.get("LABELER_PICTURE_MODEL") or models.PICTURE_MODEL
    try:
        return None if name == PIXELS else models.find(name, progress, fetch), None
    except models.UnavailableError:
        return None, models.not_fetched(name, fetch, instead)


def _suits_pixels(items: Items, options: ReadOptions) -> bool:
    assert items.media is not None
    if isinstance(items.media, ArrayPictures):  # A grey stack may be any grid of readings.
        return items.media.stack.ndim == 3 or bool(options.standardize)
    examined = _PICTURES_TO_JUDGE_BY if items.media.sketches is None else len(items.media.sketches)
    first = islice(images(items.media, 2 * _SMALL_GREY_SIDE), min(examined, _PICTURES_TO_JUDGE_BY))
    return all(image.mode == "L" and max(image.size) <= _SMALL_GREY_SIDE for image in first)


KIND = Pictures()
