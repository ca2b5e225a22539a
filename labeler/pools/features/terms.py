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
_PIECE_SIZES = (3, 4)
_PIECED_CHARACTERS = 280  # Longer texts share enough whole words.
_WEIGHTS_PER_POOL = 30_000_000  # 240 MB. Past it, each text keeps its heaviest terms.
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


def _words_and_pairs(row: Row) -> list[str]:
    terms = []
    for found in map(words, row):
        terms += [*found, *map(" ".join, pairwise(found))]
    return terms


def _pieces(row: Row) -> list[str]:
    """Runs of letters within words, which match other forms and spellings of a word."""
    padded = [f" {word} " for word in words(" ".join(row)[:_PIECED_CHARACTERS])]
    return [
        word[at : at + size]
        for word in padded
        for size in _PIECE_SIZES
        for at in range(len(word) - size + 1)
    ]


_TERMS_OF = {"word": _words_and_pairs, "piece": _pieces}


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
    rows, sample, characters = text_rows(items), [], 0
    for at in np.random.default_rng(0).permutation(len(rows)):
        sample.append(rows[at])
        characters += sum(min(len(cell), MOST_CHARACTERS) for cell in rows[at])
        if characters > _CHARACTERS_FITTED_ON:
            break
    transform: Transform = {}
    for kind, terms_of in _TERMS_OF.items():
        holders = Counter(term for row in sample for term in set(terms_of(row)))
        # A term of one text alone links it to no other, and would only dilute those that do.
        # Among equally rare terms, a word is likelier to come again than a pair.
        ranked = sorted((-count, " " in term, term) for term, count in holders.items() if count > 1)
        if kept := sorted(term for *_, term in ranked[:_MOST_TERMS]):
            idf = inverse_frequency(np.array([holders[term] for term in kept]), len(sample))
            transform |= {f"{kind}_terms": pack(kept), f"{kind}_idf": idf}
    if transform:
        transform["terms_per_text"] = np.array(_WEIGHTS_PER_POOL // len(rows))
    return transform


def word_weights(items: Items, transform: Transform) -> "sparse.csr_array | None":
    """Each item's TF-IDF of words, word pairs and pieces of words; None with no vocabulary.

    Rows are float32 and of unit length, or zero where a text has no known term.
    """
    if "word_terms" not in transform:
        return None
    from scipy import sparse

    weighers = [
        weigher(terms_of, transform[f"{kind}_terms"], transform[f"{kind}_idf"])
        for kind, terms_of in _TERMS_OF.items()
        if f"{kind}_terms" in transform
    ]
    rows, step, most = text_rows(items), TEXTS_AT_ONCE, int(transform["terms_per_text"])
    blocks = [
        _heaviest(sparse.hstack([one(rows[at : at + step]) for one in weighers], "csr"), most)
        for at in range(0, len(rows), step)
    ]
    return sparse.csr_array(sparse.vstack(blocks, format="csr"))


def _heaviest(weights: "sparse.csr_matrix", most: int) -> "sparse.csr_matrix":
    from sklearn.preprocessing import normalize

    for row in np.flatnonzero(np.diff(weights.indptr) > most):
        own = weights.data[weights.indptr[row] : weights.indptr[row + 1]]
        own[np.argsort(own, kind="stable")[:-most]] = 0
    weights.eliminate_zeros()
    return normalize(weights)
