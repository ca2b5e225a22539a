"""Texts as weighted terms: TF-IDF, with the logarithm of each count."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from labeler.pools.features.featurizer import text_rows
from labeler.pools.items import Items
from labeler.pools.pool import Transform

if TYPE_CHECKING:
    from scipy import sparse

Row = tuple[str, ...]
"""An item's cells in the text columns."""

MOST_CHARACTERS = 20_000
TEXTS_AT_ONCE = 10_000
_MOST_TERMS = 100_000
_CHARACTERS_FITTED_ON = 10_000_000  # Counting the word pairs of so many takes some 200 MB.
# Chinese, Japanese and Thai put no spaces between words, so each character is a term.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_VOWEL_SIGNS = "\u0900-\u0dff"
_WORD = re.compile(rf"(?:[^\W{_UNSPACED}]|[{_VOWEL_SIGNS}])+|\S")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")
_LONG_NUMBER = re.compile(r"\d{3,}")


def words(text: str) -> list[str]:
    """Words and signs. Long numbers count by length: phone numbers are alike, ratings not."""
    plain = unicodedata.normalize("NFKC", text[:MOST_CHARACTERS]).casefold()
    masked = _LONG_NUMBER.sub(lambda number: "0" * len(number[0]), plain)
    return _WORD.findall(masked.translate(_PLAIN))


def _kernel_terms(row: Row) -> list[str]:
    """What `word_weights` counts: the words and word pairs of each cell."""
    terms = []
    for found in map(words, row):
        terms += [*found, *map(" ".join, pairwise(found))]
    return terms


def pack(terms: Sequence[str]) -> np.ndarray:
    """As bytes, since an array of strings pads each to the longest."""
    return np.frombuffer("\n".join(terms).encode(), np.uint8)


def inverse_frequency(holders: np.ndarray, texts: int) -> np.ndarray:
    return (1 + np.log((1 + texts) / (1 + holders))).astype(np.float32)


def weigher(
    terms_of: Callable[[Row], list[str]], packed: np.ndarray, idf: np.ndarray
) -> Callable[[Sequence[Row]], "sparse.csr_matrix"]:
    """A function from rows to their weights, at unit length. A row with no known term is zero."""
    from sklearn.feature_extraction.text import CountVectorizer

    vocabulary = packed.tobytes().decode().split("\n")
    counter = CountVectorizer(analyzer=terms_of, vocabulary=vocabulary, dtype=np.float32)
    return lambda rows: weigh(counter.transform(rows), idf)


def weigh(counts: "sparse.csr_matrix", idf: np.ndarray) -> "sparse.csr_matrix":
    from sklearn.preprocessing import normalize

    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(counts, copy=False)


def fit_word_weights(items: Items) -> Transform:
    rows = text_rows(items)
    holders: Counter[str] = Counter()
    texts = characters = 0
    for at in np.random.default_rng(0).permutation(len(rows)):
        holders.update(set(_kernel_terms(rows[at])))
        texts += 1
        characters += sum(min(len(cell), MOST_CHARACTERS) for cell in rows[at])
        if characters > _CHARACTERS_FITTED_ON:
            break
    if not holders:
        return {}
    # Among equally rare terms, a word is likelier to come again than a pair.
    ranked = sorted(holders, key=lambda term: (-holders[term], " " in term, term))
    kept = sorted(ranked[:_MOST_TERMS])
    idf = inverse_frequency(np.array([holders[term] for term in kept]), texts)
    return {"word_terms": pack(kept), "word_idf": idf}


def word_weights(items: Items, transform: Transform) -> "sparse.csr_array | None":
    """Each item's TF-IDF of words and word pairs, or None if the transform has no vocabulary.

    Rows are float32 and of unit length, or zero where a text has no known term.
    """
    if "word_terms" not in transform:
        return None
    from scipy import sparse

    weights = weigher(_kernel_terms, transform["word_terms"], transform["word_idf"])
    rows, step = text_rows(items), TEXTS_AT_ONCE
    blocks = [weights(rows[start : start + step]) for start in range(0, len(rows), step)]
    return sparse.csr_array(sparse.vstack(blocks, format="csr"))
