"""The features of pages that have no text, which are measured as pictures.

They stand beside the text's features, at the same length, and are zero for other documents.
"""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from PIL import Image

from labeler.named_arrays import prefixed, under
from labeler.pools.features.encoders import models
from labeler.pools.features.featurizer import Source
from labeler.pools.items import Items
from labeler.pools.kinds.base import Details, Media, Part, UnreadableError, changed
from labeler.pools.kinds.documents import pdf
from labeler.pools.kinds.pictures.features import SECONDS_A_PICTURE, picture_vectors
from labeler.pools.kinds.pictures.images import decode
from labeler.pools.kinds.pictures.kind import default_model
from labeler.pools.kinds.texts.kind import WORDS
from labeler.pools.pool import Transform
from labeler.wording import counted

_MEASURED_PAGES = 3
# Picture models look at the middle of a square, and would miss a letterhead.
_SIDE, _MARGIN = 256, 16
_GRID = 16
_VISION_VERSION = 2
_FITTED_ON = 500
_BESIDE_TEXT = 0.5
"""The weight of the scanned pages of a document that has text too."""


def measured_pages(content: bytes, details: Details) -> list[Image.Image]:
    """The first scanned pages, each squeezed into a square with a margin."""
    numbers, squares = details.get("scans", ())[:_MEASURED_PAGES], []
    for page in pdf.page_pictures(content, numbers, 3 * _SIDE) if numbers else ():
        squares.append(square := Image.new("RGB", (_SIDE, _SIDE), "white"))
        square.paste(page.resize((_SIDE - 2 * _MARGIN,) * 2), (_MARGIN, _MARGIN))
    return squares


def as_part(pages: list[Image.Image]) -> Part:
    """Without loss, so that measuring a project again gives the same features."""
    file = io.BytesIO()
    pages[0].save(file, "tiff", save_all=True, append_images=pages[1:], compression="tiff_deflate")
    return Part("image/tiff", file.getvalue())


def scanned_rows(media: Media) -> list[int]:
    """A project that is measured again gives the stored parts as its files, and no details."""
    if media.details:
        return [row for row, own in enumerate(media.details) if own and own.get("scans")]
    return [row for row, file in enumerate(media.files()) if file.content]


def _pages(media: Media, rows: list[int]) -> Iterator[list[Image.Image]]:
    wanted = set(rows)
    for row, file in enumerate(media.files() if rows else ()):
        if row in wanted:
            try:
                own = media.details[row] if media.details else None
                yield measured_pages(file.content, own) if own else [*decode(file.content, _SIDE)]
            except UnreadableError as error:
                raise changed(file.name, error) from None


def _ink(page: Image.Image) -> np.ndarray:
    """Where the page is dark, whatever its paper."""
    grid = np.asarray(page.convert("L").resize((_GRID, _GRID), Image.Resampling.BOX), np.float32)
    return np.sqrt(grid.max() - grid).ravel()


def _vectors(source: Source, rows: list[int], model: models.Model | None) -> np.ndarray:
    """For each of these documents, the mean over its scanned pages."""
    media = source.items.media
    assert media is not None
    if model is None:
        return models.unit(np.array([sum(map(_ink, own)) for own in _pages(media, rows)]))
    counts = np.array(_page_counts(media, rows))
    pages = chain.from_iterable(_pages(media, rows))
    progress = partial(source.progress, "Encoding the scanned pages")
    vectors = picture_vectors(model, _VISION_VERSION, pages, counts.sum(), progress)
    return models.unit(np.add.reduceat(vectors, np.cumsum(counts) - counts))


def _page_counts(media: Media, rows: list[int]) -> list[int]:
    if not media.details:
        return list(map(len, _pages(media, rows)))
    return [min(len((media.details[row] or {})["scans"]), _MEASURED_PAGES) for row in rows]


def with_text(items: Items) -> np.ndarray:
    """Whether each document has more text than a scanner's stamp."""
    columns = [items.table.cells(at) for at in items.having("text")]
    starts = ("".join(cell[:10_000] for cell in row) for row in zip(*columns, strict=True))
    return np.array([pdf.letters(start) > pdf.STAMP_LETTERS for start in starts], bool)


class ScanFeatures:
    """A picture model's vectors, or without one, where the ink lies.

    Pages are far more alike than photos are, so the pool's mean page is taken away.
    """

    version = 1

    def seconds(self, items: Items) -> float:
        assert items.media is not None
        scanned = len(scanned_rows(items.media)) / len(items.table)
        return scanned * _MEASURED_PAGES * SECONDS_A_PICTURE

    def fit(self, source: Source) -> Transform:
        assert source.items.media is not None
        if not (rows := scanned_rows(source.items.media)):
            return {"scans/mean": np.zeros(_GRID**2, np.float32)}
        model = None
        if source.options.model != WORDS:  # The kind has fetched it, or has said that it cannot.
            model, _ = default_model(source.progress, False, "")
        vectors = _vectors(source, rows[:: len(rows) // _FITTED_ON + 1], model)
        # One more in the count leaves a pool's only scan a direction.
        own = {"mean": vectors.sum(axis=0) / (len(vectors) + 1)}
        if model:
            folder = Path(model.name)  # A model file must not name its owner.
            if folder.is_relative_to(Path.home()):
                model.name = str("~" / folder.relative_to(Path.home()))
            own |= model.to_arrays()
        return prefixed("scans", own)

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        own, items = under("scans", transform), source.items
        assert items.media is not None
        features = np.zeros((len(source.items.table), len(own["mean"])), np.float32)
        if rows := scanned_rows(items.media):
            model = models.stored(own, source.progress) if "model" in own else None
            weights = np.where(with_text(items)[rows], _BESIDE_TEXT, 1)[:, None]
            features[rows] = weights * models.unit(_vectors(source, rows, model) - own["mean"])
        if len(transform["featurizers"]) == 1 and len(rows) < len(features):
            others = counted(len(features) - len(rows), "document")
            items.table.notes.append(
                f"The project measures only scanned pages, and there is none in {others}. "
                "Switch its features to `default`, and their text counts too."
            )
        return features

    def describe(self, transform: Transform) -> str:
        own = under("scans", transform)
        if "model" in own:
            return f"vectors of scanned pages from {models.short_name(str(own['model']))}"
        return "the pixels of scanned pages" if own["mean"].any() else ""
