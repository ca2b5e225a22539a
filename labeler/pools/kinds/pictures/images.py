"""Decodes pictures, and encodes them afresh for the screen."""

import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageSequence, ImageStat, UnidentifiedImageError

from labeler.pools import limits
from labeler.pools.kinds.base import (
    SCREEN,
    THUMBNAIL,
    FileKind,
    ItemFile,
    Media,
    Part,
    UnreadableError,
    changed,
)

SCREEN_SIDE = 1600
THUMBNAIL_SIDE = 160
PIXELS_SHAPE = (32, 32, 3)
SHRUNK_FROM = 128
"""The side at which a picture is decoded before it is shrunk to `PIXELS_SHAPE`."""
_LOSSLESS_SIDE = 256
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_COPY = 0b101  # A TIFF's page that is another's thumbnail or mask.
_LIGHT = 200  # A drawing this bright would be lost on white.
_STRAY_PERCENT = 0.5
_MOST_SQUEEZED = 4

Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS
register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def decode(content: bytes, side: int) -> Iterator[Image.Image]:
    """Each page, upright, in grey or RGB, with its longer side at most `side`.

    Only a TIFF has several. Of an animation or a burst, the one that stands for it is taken.
    """
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        with Image.open(io.BytesIO(content), formats=formats) as opened:
            pages = ImageSequence.Iterator(opened) if opened.format == "TIFF" else [opened]
            for number, page in enumerate(pages):
                if number == limits.MAX_PAGES:
                    raise UnreadableError(f"more than the limit of {number:,} pages")
                if not (number and page.getexif().get(ExifTags.Base.NewSubfileType, 0) & _COPY):
                    yield _page(page, side)
    except UnidentifiedImageError:
        raise UnreadableError("not a JPEG, PNG, HEIC, GIF, WebP, BMP, TIFF or AVIF") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"more than the limit of {limits.MAX_PIXELS:,} pixels") from None
    except UnreadableError:
        raise
    except Exception:  # Pillow's decoders signal damage with all sorts of errors.
        raise UnreadableError("damaged or incomplete") from None


def _page(opened: Image.Image, side: int) -> Image.Image:
    if opened.width * opened.height > limits.MAX_PIXELS:
        raise Image.DecompressionBombError
    scale = min(1, side / max(opened.size))
    opened.draft(None, (max(1, int(opened.width * scale)), max(1, int(opened.height * scale))))
    # Pillow keeps only the upper byte of 16-bit colour.
    was_deep = any("RGB;16" in str(tile.args) for tile in getattr(opened, "tile", ()))
    image = _upright(opened)
    image = _levelled(np.asarray(image), 255) if was_deep else _opaque(image)
    image.thumbnail((side, side))
    profile = image.info.get("icc_profile")
    # Comments and EXIF data can name people and places; only the colour profile goes on.
    image.info = {"icc_profile": profile} if profile and profile[16:20] == b"RGB " else {}
    return image


def _upright(image: Image.Image) -> Image.Image:
    """`exif_transpose` writes the other tags back, and fails on any that a camera mistyped."""
    image.load()  # This turns a TIFF, and drops its tag.
    try:
        turn = _TURNS.get(int(image.getexif().get(ExifTags.Base.Orientation, 1)))
    except Exception:
        turn = None
    return image.copy() if turn is None else image.transpose(turn)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _levelled(np.asarray(image, np.float32), 1 if image.mode == "F" else 2**16 - 1)
    if image.has_transparency_data:
        image = image.convert("RGBA")
        drawn = ImageStat.Stat(image.convert("L"), image.getchannel("A"))
        is_light = drawn.count[0] and drawn.mean[0] > _LIGHT
        backdrop = Image.new("RGBA", image.size, "dimgray" if is_light else "white")
        return Image.alpha_composite(backdrop, image).convert("RGB")
    return (
        image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    )


def _levelled(values: np.ndarray, white: float) -> Image.Image:
    """Scans and sensors use a part of a wide range, often far from zero or with a few hot pixels.

    The widest range is kept in which most pixels still differ to the eye.
    """
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    least, most = float(finite.min()), float(finite.max())
    low, high = np.percentile(finite, [_STRAY_PERCENT, 100 - _STRAY_PERCENT], method="nearest")
    if least == most:
        low, high = min(0, least), max(white, most)
    else:
        ranges = [(min(0, least), most), (least, most), (low, high)]
        spread = float(high) - float(low) or most - least
        low, high = next((a, b) for a, b in ranges if b - a <= _MOST_SQUEEZED * spread)
    return Image.fromarray(_stretch(np.nan_to_num(values).clip(low, high), low, high))


def _stretch(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.round((values.astype(np.float64) - low) * (255 / (high - low or 1))).astype(np.uint8)


def shrink(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("RGB").resize(PIXELS_SHAPE[:2], Image.Resampling.BOX))


class ArrayPictures(Media):
    """Pictures that are no files, but one array: (items, height, width[, channels])."""

    def __init__(
        self, kind: FileKind, stack: np.ndarray, levels: tuple[float, float] | None = None
    ) -> None:
        super().__init__(kind, tuple)
        self.stack = stack
        self._levels = levels or (min(0.0, float(stack.min())), float(stack.max()))

    def take(self, rows: np.ndarray) -> Media:
        return ArrayPictures(self.kind, self.stack[rows], self._levels)

    def images(self, side: int) -> Iterator[Image.Image]:
        low, high = self._levels
        # Bytes are shown as they are, unless they use so few levels that all would look black.
        as_given = self.stack.dtype == np.uint8 and high > 32
        for values in self.stack:
            image = _opaque(Image.fromarray(values if as_given else _stretch(values, low, high)))
            image.thumbnail((side, side))
            yield image


def images(media: Media, side: int) -> Iterator[Image.Image]:
    """Every item's picture, upright, and no smaller than needed to fill `side` pixels."""
    if isinstance(media, ArrayPictures):
        return media.images(side)

    def load(file: ItemFile) -> Iterable[Image.Image]:
        """A long document is decoded only as its pages are taken."""
        pages = islice(decode(file.content, side), file.first, file.first + file.items)
        return list(pages) if file.items == 1 else _one_by_one(file.name, pages)

    return chain.from_iterable(media.each(load))


def _one_by_one(name: str, pages: Iterator[Image.Image]) -> Iterator[Image.Image]:
    """As `Media.each` would: without Pillow's warnings, and naming a file that fails."""
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                page = next(pages, None)
        except UnreadableError as error:
            raise changed(name, error) from None
        if page is None:
            return
        yield page


def picture_parts(image: Image.Image) -> dict[str, Part]:
    """The picture as it is, and its thumbnail, to which `image` is shrunk."""
    form = "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg"
    screen = encoded(image, form)
    if max(image.size) <= THUMBNAIL_SIDE:
        return {SCREEN: screen, THUMBNAIL: screen}
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return {SCREEN: screen, THUMBNAIL: encoded(image, form)}


def encoded(image: Image.Image, form: str) -> Part:
    file = io.BytesIO()
    image.save(file, form, quality=88, icc_profile=image.info.get("icc_profile"))
    return Part(f"image/{form}", file.getvalue())
