"""Texts, and the choice of the model that reads them."""

import os

from labeler.pools.features.encoders import models
from labeler.pools.features.encoders.models import Model, UnavailableError
from labeler.pools.features.encoders.onnx_text import letters_per_token
from labeler.pools.features.featurizer import Choice
from labeler.pools.features.texts import SentenceFeatures
from labeler.pools.features.words import WordFeatures
from labeler.pools.items import Items
from labeler.pools.kinds.base import Kind
from labeler.pools.options import ReadOptions
from labeler.progress import Progress

WORDS = "words"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Letters for each token of the English model: 3.4 to 4.1 in English, slang and medicine too;
# 1.9 to 2.6 in Polish, Spanish, French and German; about 1 in scripts that it only spells out.
_ENGLISH, _READABLE = 3.0, 1.5
_TEXTS_TO_JUDGE_BY = 500


class Texts(Kind):
    name, noun, layout = "text", "text", "text"
    featurizers = {"words": WordFeatures(), "sentences": SentenceFeatures()}
    without_model = WORDS
    has_texts = has_grid = True

    def claims(self, items: Items) -> bool:
        return "text" in items.roles

    def choose(self, items: Items, options: ReadOptions, progress: Progress, fetch: bool) -> Choice:
        if asked := options.model:
            return _measured_by(None if asked == WORDS else models.find(asked, progress))
        return _default(items, progress, fetch)


def _measured_by(model: Model | None, note: str | None = None) -> Choice:
    return Choice(("table", "sentences" if model else "words"), model, note)


def _default(items: Items, progress: Progress, fetch: bool) -> Choice:
    name = os.environ.get("LABELER_TEXT_MODEL") or models.TEXT_MODEL
    if name == WORDS:
        return _measured_by(None)
    by_words = "texts are compared by their words, not their meaning, which takes more answers"
    try:
        model = models.find(name, progress, fetch)
    except UnavailableError:
        return _measured_by(None, models.not_fetched(name, fetch, by_words))
    columns = items.having("text")
    cells = (cell for at in columns for cell in items.table.sample(at, _TEXTS_TO_JUDGE_BY))
    sample = list(map(items.kind.readable, cells))
    letters = letters_per_token(model, sample)
    if letters is None or letters >= _ENGLISH:
        return _measured_by(model)
    if letters == 0:  # Codes and numbers, in no language.
        return _measured_by(None)
    english = model if letters >= _READABLE else None
    instead = "a model for English reads the texts" if english else by_words
    named = os.environ.get("LABELER_MULTILINGUAL_MODEL")
    if named or models.installed(MULTILINGUAL_MODEL):
        name = named or MULTILINGUAL_MODEL
        try:
            return _measured_by(models.find(name, progress, fetch))
        except UnavailableError:
            return _measured_by(english, models.not_fetched(name, fetch, instead))
    return _measured_by(
        english,
        "The texts do not look like English, and no multilingual model is installed, "
        f"so {instead}. Choose the model {MULTILINGUAL_MODEL} (--model).",
    )


KIND = Texts()
