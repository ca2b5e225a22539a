"""The features of texts when no model is at hand: TF-IDF of words, reduced by SVD."""

import numpy as np

from labeler.errors import InputError
from labeler.pools.features import terms
from labeler.pools.features.featurizer import Source, text_rows
from labeler.pools.pool import Transform

VERSION = 2
"""Version 1 joined the text columns before cutting, so a long one could hide the next."""

_COMPONENTS = 64
_MOST_WORDS = 20_000
_FITTED_ON = 30_000


def _words(row: terms.Row) -> list[str]:
    return [word for cell in row for word in terms.words(cell)]


def fit(source: Source) -> Transform:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.utils.extmath import randomized_svd

    rows = text_rows(source.items)
    chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:_FITTED_ON])
    sample = [rows[at] for at in chosen]
    if not any(map(_words, sample)):
        raise InputError(f"The text column of {source.items.table.name} is empty.")
    counter = CountVectorizer(analyzer=_words, max_features=_MOST_WORDS, dtype=np.float32)
    counts = counter.fit_transform(sample)
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = terms.inverse_frequency(holders, len(sample))
    components = min(_COMPONENTS, *counts.shape)
    *_, axes = randomized_svd(terms.weigh(counts, idf), components, random_state=0)
    return {
        "terms": terms.pack(counter.get_feature_names_out()),
        "idf": idf,
        "axes": np.ascontiguousarray(axes.T),
    }


def apply(source: Source, transform: Transform, version: int) -> np.ndarray:
    from sklearn.preprocessing import normalize

    rows = text_rows(source.items)
    if version == 1:
        rows = [("\n".join(row),) for row in rows]
    weights = terms.weigher(_words, transform["terms"], transform["idf"])
    blocks = []
    for start in range(0, len(rows), terms.TEXTS_AT_ONCE):
        source.progress("Computing features", start / len(rows))
        block = weights(rows[start : start + terms.TEXTS_AT_ONCE])
        blocks.append(normalize(block @ transform["axes"]))
    return np.vstack(blocks)


def describe(transform: Transform) -> str:
    return "word features"
