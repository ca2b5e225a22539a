"""Decides which features a pool gets: those asked for, or the best that are at hand."""

import os
from itertools import chain, islice
from typing import NamedTuple

from PIL import Image

from labeler.errors import InputError
from labeler.pools.features.encoders import models
from labeler.pools.features.encoders.models import Model, UnavailableError
from labeler.pools.features.encoders.onnx_text import letters_per_token
from labeler.pools.items import Items
from labeler.pools.options import ReadOptions
from labeler.pools.pictures.images import ArrayPictures, PictureSource, StoredPictures
from labeler.progress import Progress, silent

DEFAULT, WORDS, PIXELS = "default", "words", "pixels"
PICTURE_MODEL = "facebook/dinov2-small"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Letters for each token of the English model: 3.4 to 4.1 in English, slang and medicine too;
# 1.9 to 2.6 in Polish, Spanish, French and German; about 1 in scripts that it only spells out.
_ENGLISH, _READABLE = 3.0, 1.5
_TEXTS_TO_JUDGE_BY = 500
# Grey pictures as small as MNIST's digits are told apart well by their pixels.
_SMALL_GREY_SIDE = 32
_PICTURES_TO_JUDGE_BY = 32


class Choice(NamedTuple):
    featurizers: tuple[str, ...]
    model: Model | None = None
    note: str | None = None
    """What is lost, where a better model is missing."""


def choose(items: Items, options: ReadOptions, progress: Progress) -> Choice:
    """Fetches the model, if one is needed and not here yet."""
    asked = None if options.model == DEFAULT else options.model
    if options.embeddings:
        return Choice(("embeddings",))
    if items.kind == "table":
        return Choice(("table",))
    if items.kind == "text":
        if asked:
            return _for_texts(None if asked == WORDS else models.find(asked, progress))
        return _default_for_texts(items, progress, fetch=True)
    if asked:
        return _for_pictures(items, None if asked == PIXELS else models.find(asked, progress))
    return _default_for_pictures(items, options, progress, fetch=True)


def default_features_note(items: Items, options: ReadOptions) -> str | None:
    """What the pool loses, or may lose, for want of a model. Nothing is fetched or encoded."""
    if options.embeddings or options.model not in (None, "", DEFAULT) or items.kind == "table":
        return None
    try:
        if items.kind == "text":
            return _default_for_texts(items, silent, fetch=False).note
        return _default_for_pictures(items, options, silent, fetch=False).note
    except InputError as error:
        return str(error)


def _for_texts(model: Model | None, note: str | None = None) -> Choice:
    return Choice(("table", "sentences" if model else "words"), model, note)


def _for_pictures(items: Items, model: Model | None, note: str | None = None) -> Choice:
    pixels = "pixels" if items.matrix is None else "table"
    return Choice(("vision" if model else pixels,), model, note)


def _not_fetched(name: str, fetch: bool, instead: str) -> str:
    short = models.short_name(name)
    if fetch:
        return f"The model {short} could not be fetched from the model hub, so {instead}."
    return f"The model {short} will be fetched from the model hub, once. If that fails, {instead}."


def _default_for_texts(items: Items, progress: Progress, fetch: bool) -> Choice:
    name = os.environ.get("LABELER_TEXT_MODEL") or models.TEXT_MODEL
    if name == WORDS:
        return _for_texts(None)
    by_words = "texts are compared by their words, not their meaning, which takes more answers"
    try:
        model = models.find(name, progress, fetch)
    except UnavailableError:
        return _for_texts(None, _not_fetched(name, fetch, by_words))
    columns = items.having("text")
    sample = [cell for at in columns for cell in items.table.sample(at, _TEXTS_TO_JUDGE_BY)]
    letters = letters_per_token(model, sample)
    if letters is None or letters >= _ENGLISH:
        return _for_texts(model)
    if letters == 0:  # Codes and numbers, in no language.
        return _for_texts(None)
    named = os.environ.get("LABELER_MULTILINGUAL_MODEL")
    try:
        if named or models.installed(MULTILINGUAL_MODEL):
            return _for_texts(models.find(named or MULTILINGUAL_MODEL, progress, fetch))
    except UnavailableError:
        pass
    lacking = "The texts do not look like English, and no multilingual model is installed, so"
    remedy = f"With labeler's `embed` extra, choose the model {MULTILINGUAL_MODEL}."
    if letters >= _READABLE:
        return _for_texts(model, f"{lacking} a model for English reads them. {remedy}")
    return _for_texts(None, f"{lacking} {by_words}. {remedy}")


def _default_for_pictures(
    items: Items, options: ReadOptions, progress: Progress, fetch: bool
) -> Choice:
    name = os.environ.get("LABELER_PICTURE_MODEL") or PICTURE_MODEL
    if name == PIXELS or _suits_pixels(items, options):
        return _for_pictures(items, None)
    by_pixels = (
        "pictures are compared by their pixels, not by what they show, "
        "which for photos takes many times the answers"
    )
    if not models.has_torch():
        return _for_pictures(items, None, f"Without labeler's `embed` extra, {by_pixels}.")
    try:
        return _for_pictures(items, models.find(name, progress, fetch))
    except UnavailableError:
        return _for_pictures(items, None, _not_fetched(name, fetch, by_pixels))


def _suits_pixels(items: Items, options: ReadOptions) -> bool:
    assert items.pictures is not None
    if isinstance(items.pictures, ArrayPictures):  # A grey stack may be any grid of readings.
        return items.pictures.stack.ndim == 3 or bool(options.standardize)
    first = _first_pictures(items.pictures, 2 * _SMALL_GREY_SIDE)
    return all(image.mode == "L" and max(image.size) <= _SMALL_GREY_SIDE for image in first)


def _first_pictures(pictures: PictureSource, side: int) -> list[Image.Image]:
    """A few to judge the pool by, without using them up."""
    if isinstance(pictures, StoredPictures):
        rest = iter(pictures.contents)
        first = list(islice(rest, _PICTURES_TO_JUDGE_BY))
        pictures.contents = chain(first, rest)
        pictures = StoredPictures(first)
    return list(islice(pictures.images(side), _PICTURES_TO_JUDGE_BY))
