"""Decodes pictures, and encodes them afresh for the screen."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Protocol, TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from labeler.pools import limits
from labeler.pools.pool import Picture

SCREEN_SIDE = 1600
THUMBNAIL_SIDE = 160
_LOSSLESS_SIDE = 256
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")

Image.MAX_IMAGE_PIXELS = limits.MAX_PIXELS

Job = TypeVar("Job")
Result = TypeVar("Result")


class UnreadableError(Exception):
    """A file is no picture that we can show. The message says why, in a few words."""


class PictureSource(Protocol):
    def images(self, side: int) -> Iterator[Image.Image]:
        """Every item's picture, upright, and no smaller than needed to fill `side` pixels."""


def decode(content: bytes, side: int) -> Image.Image:
    """The picture, upright, in grey or RGB, with its longer side at most `side`."""
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        with Image.open(io.BytesIO(content), formats=formats) as opened:
            if opened.width * opened.height > limits.MAX_PIXELS:
                raise Image.DecompressionBombError
            scale = min(1, side / max(opened.size))
            opened.draft(
                None, (max(1, int(opened.width * scale)), max(1, int(opened.height * scale)))
            )
            image = _opaque(ImageOps.exif_transpose(opened))
    except UnidentifiedImageError:
        raise UnreadableError("not a JPEG, PNG, GIF, WebP, BMP, TIFF or AVIF picture") from None
    except Image.DecompressionBombError:
        raise UnreadableError(f"more than the limit of {limits.MAX_PIXELS:,} pixels") from None
    except Exception:  # Pillow's decoders signal damage with all sorts of errors.
        raise UnreadableError("damaged or incomplete") from None
    image.thumbnail((side, side))
    profile = image.info.get("icc_profile")
    # Comments and EXIF data can name people and places; only the colour profile goes on.
    image.info = {"icc_profile": profile} if profile and profile[16:20] == b"RGB " else {}
    return image


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Scans and sensors use a part of a wide range.
        values = np.nan_to_num(np.asarray(image, np.float32))
        return Image.fromarray(_stretch(values, min(0, values.min()), values.max()))
    if image.has_transparency_data:
        backdrop = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(backdrop, image.convert("RGBA")).convert("RGB")
    return (
        image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")
    )


def _stretch(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.round((values.astype(np.float64) - low) * (255 / (high - low or 1))).astype(np.uint8)


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`. Pillow frees the interpreter while it works, so a few threads pay."""
    source = iter(jobs)
    with ThreadPoolExecutor(4) as threads:
        while batch := list(islice(source, 8)):
            with warnings.catch_warnings(action="ignore"):  # Odd EXIF data, and large pictures.
                results = list(threads.map(work, batch))
            yield from results


def screen_pictures(source: PictureSource) -> Iterator[Picture]:
    return (_encode(row, image) for row, image in enumerate(source.images(SCREEN_SIDE)))


def _encode(row: int, image: Image.Image) -> Picture:
    form = "png" if max(image.size) <= _LOSSLESS_SIDE else "jpeg"

    def save() -> bytes:
        file = io.BytesIO()
        image.save(file, form, quality=88, icc_profile=image.info.get("icc_profile"))
        return file.getvalue()

    screen = save()
    if max(image.size) <= THUMBNAIL_SIDE:
        return Picture(row, screen, screen, f"image/{form}")
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    return Picture(row, screen, save(), f"image/{form}")


@dataclass
class ArrayPictures:
    stack: np.ndarray

    def images(self, side: int) -> Iterator[Image.Image]:
        low, high = min(0.0, float(self.stack.min())), float(self.stack.max())
        # Bytes are shown as they are, unless they use so few levels that all would look black.
        as_given = self.stack.dtype == np.uint8 and high > 32
        for values in self.stack:
            image = _opaque(Image.fromarray(values if as_given else _stretch(values, low, high)))
            image.thumbnail((side, side))
            yield image


@dataclass
class StoredPictures:
    """Screen-size pictures that a project holds. They can be gone through once."""

    contents: Iterable[bytes]

    def images(self, side: int) -> Iterator[Image.Image]:
        return in_threads(lambda content: decode(content, side), self.contents)
