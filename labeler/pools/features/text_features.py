"""The features of texts when no model is at hand: TF-IDF, reduced by SVD."""

import re
import unicodedata

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from labeler.errors import InputError
from labeler.pools.pool import Transform
from labeler.progress import Progress

_COMPONENTS = 64
_MOST_TERMS = 20_000
_FITTED_ON = 30_000
_TEXTS_AT_ONCE = 10_000
_MOST_CHARACTERS = 20_000
# Chinese, Japanese and Thai put no spaces between words, so each character is a term.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_VOWEL_SIGNS = "\u0900-\u0dff"
_TERM = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_VOWEL_SIGNS}])+|\S")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")
_LONG_NUMBER = re.compile(r"\d{3,}")


def _terms(text: str) -> list[str]:
    """Words and signs. Long numbers count by length: phone numbers are alike, ratings not."""
    plain = unicodedata.normalize("NFKC", text[:_MOST_CHARACTERS]).casefold()
    masked = _LONG_NUMBER.sub(lambda number: "0" * len(number[0]), plain)
    return _TERM.findall(masked.translate(_PLAIN))


def _weigh(counts: sparse.csr_matrix, idf: np.ndarray) -> sparse.csr_matrix:
    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(counts, copy=False)


def fit_text(texts: list[str], name: str) -> Transform:
    sample = [
        texts[at] for at in np.sort(np.random.default_rng(0).permutation(len(texts))[:_FITTED_ON])
    ]
    if not any(map(str.strip, sample)):
        raise InputError(f"The text column of {name} is empty.")
    counter = CountVectorizer(analyzer=_terms, max_features=_MOST_TERMS, dtype=np.float32)
    counts = counter.fit_transform(sample)
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    idf = (1 + np.log((1 + len(sample)) / (1 + holders))).astype(np.float32)
    *_, axes = randomized_svd(_weigh(counts, idf), min(_COMPONENTS, *counts.shape), random_state=0)
    terms = "\n".join(counter.get_feature_names_out()).encode()
    return {
        "terms": np.frombuffer(terms, np.uint8),
        "idf": idf,
        "axes": np.ascontiguousarray(axes.T),
    }


def apply_text(texts: list[str], transform: Transform, progress: Progress) -> np.ndarray:
    terms = transform["terms"].tobytes().decode().split("\n")
    counter = CountVectorizer(analyzer=_terms, vocabulary=terms, dtype=np.float32)
    batches = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        progress("Computing features", start / len(texts))
        weights = _weigh(counter.transform(texts[start : start + _TEXTS_AT_ONCE]), transform["idf"])
        batches.append(normalize(weights @ transform["axes"]))
    return np.vstack(batches)
