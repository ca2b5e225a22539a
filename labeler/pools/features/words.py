"""The wording of texts, as weighted terms (TF-IDF). It needs no model."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from labeler.errors import InputError
from labeler.pools.features.boilerplate import UNSPACED, Boilerplate, Split
from labeler.pools.features.featurizer import Source
from labeler.pools.features.sections import Row, Section, combined, mean_length, sections_of
from labeler.pools.items import Items
from labeler.pools.pool import Transform

if TYPE_CHECKING:
    from scipy import sparse

_COMPONENTS = 64
_MOST_WORDS = 20_000
_FITTED_ON = 30_000

_SECONDS_A_CHARACTER = 8e-6
_TEXTS_AT_ONCE = 10_000
_MOST_TERMS = 100_000
_PIECE_SIZES = (3, 4)
_PIECED_CHARACTERS = 280  # Longer texts share enough whole words, and may hold boilerplate.
_WEIGHTS_PER_POOL = 30_000_000  # 240 MB. Past it, each text keeps its heaviest terms.
_CHARACTERS_AT_ONCE = 10_000_000  # Counting the word pairs of so many takes some 200 MB.
_RELEASE_2_CHARACTERS = 20_000
_VOWEL_SIGNS = "\u0900-\u0dff"
_WORD = re.compile(rf"(?:[^\W{UNSPACED}]|[{_VOWEL_SIGNS}])+|\S")
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")
_LONG_NUMBER = re.compile(r"\d{3,}")


class _Text(NamedTuple):
    """A row of a section, with what is its own told from the rest: see `Split`."""

    own: Row
    length: int
    weight: float
    rest: str = ""
    rest_weight: float = 0.0


def _text(section: Section, at: int, boilerplate: Boilerplate | None) -> _Text:
    row = section.rows[at]
    if boilerplate is None:
        return _Text(tuple(cell[:_RELEASE_2_CHARACTERS] for cell in row), sum(map(len, row)), 1)
    splits = [boilerplate.split(cell) if _is_split(section, cell) else Split(cell) for cell in row]
    length = sum(len(one.own) for one in splits)
    return _Text(
        tuple(one.own for one in splits),
        length,
        section.weight_of(at, splits[0].rarity),
        " ".join(one.rest for one in splits if one.rest),
        sum(one.rest_weight * len(one.own) for one in splits) / max(length, 1),
    )


def _is_split(section: Section, cell: str) -> bool:
    return section.holds_turns or len(cell) > _PIECED_CHARACTERS


def _blocks(section: Section, boilerplate: Boilerplate | None) -> Iterator[list[_Text]]:
    block, characters = [], 0
    for at, row in enumerate(section.rows):
        block.append(_text(section, at, boilerplate))
        characters += sum(map(len, row))
        if len(block) == _TEXTS_AT_ONCE or characters > _CHARACTERS_AT_ONCE:
            yield block
            block, characters = [], 0
    if block:
        yield block


def _sampled(
    sections: list[Section], boilerplate: Boilerplate | None, most_items: int | None = None
) -> list[_Text]:
    """The texts of random items, in the pool's order, as far as they can be counted at once."""
    sample: dict[int, list[_Text]] = {}
    characters = 0
    for at in np.random.default_rng(0).permutation(len(sections[0].rows))[:most_items].tolist():
        sample[at] = [_text(section, at, boilerplate) for section in sections]
        characters += sum(text.length + len(text.rest) for text in sample[at])
        if characters > _CHARACTERS_AT_ONCE:
            break
    return [text for at in sorted(sample) for text in sample[at] if text.weight]


def words(text: str) -> list[str]:
    """Words and signs. Long numbers count by length: phone numbers are alike, ratings not."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    masked = _LONG_NUMBER.sub(lambda number: "0" * len(number[0]), plain)
    return _WORD.findall(masked.translate(_PLAIN))


def _words(text: _Text) -> list[str]:
    return [word for cell in text.own for word in words(cell)]


def _words_and_pairs(text: _Text) -> list[str]:
    terms = []
    for found in map(words, text.own):
        terms += [*found, *map(" ".join, pairwise(found))]
    return terms


def _pieces(text: _Text) -> list[str]:
    """Runs of letters within words, which match other forms and spellings of a word."""
    padded = [f" {word} " for word in words(" ".join(text.own)[:_PIECED_CHARACTERS])]
    return [
        word[at : at + size]
        for word in padded
        for size in _PIECE_SIZES
        for at in range(len(word) - size + 1)
    ]


def _other_words(text: _Text) -> list[str]:
    return words(text.rest) if text.rest else []


_TERMS_OF = {"word": _words_and_pairs, "piece": _pieces, "rest": _other_words}


class WordFeatures:
    """TF-IDF of words, reduced by SVD."""

    version = 3
    """Version 2 read only the start of a long text. Version 1 joined the columns before cutting."""

    def seconds(self, items: Items) -> float:
        return _SECONDS_A_CHARACTER * mean_length(items)

    def fit(self, source: Source) -> Transform:
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.utils.extmath import randomized_svd

        sections = sections_of(source.items, source.fitted)
        sample = _sampled(sections, Boilerplate.stored(source.fitted), _FITTED_ON)
        if not any(map(_words, sample)):
            raise InputError(f"The text column of {source.items.table.name} is empty.")
        counter = CountVectorizer(analyzer=_words, max_features=_MOST_WORDS, dtype=np.float32)
        counts = counter.fit_transform(sample)
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = _inverse_frequency(holders, len(sample))
        components = min(_COMPONENTS, *counts.shape)
        *_, axes = randomized_svd(_weigh(counts, idf), components, random_state=0)
        return {
            "terms": _pack(counter.get_feature_names_out()),
            "idf": idf,
            "axes": np.ascontiguousarray(axes.T),
        }

    def apply(self, source: Source, transform: Transform, version: int) -> np.ndarray:
        from sklearn.preprocessing import normalize

        sections, boilerplate = sections_of(source.items, transform), Boilerplate.stored(transform)
        if version == 1:
            sections = [Section([("\n".join(row),) for row in sections[0].rows])]
        weigh = _weigher(_words, transform["terms"], transform["idf"])
        vectors, weights, done = [], [], 0
        for section in sections:
            blocks, own_weights = [], []
            for block in _blocks(section, boilerplate):
                source.progress("Computing features", done / len(sections) / len(section.rows))
                blocks.append(normalize(weigh(block) @ transform["axes"]))
                own_weights += [text.weight for text in block]
                done += len(block)
            vectors.append(np.vstack(blocks))
            weights.append(np.array(own_weights, np.float32))
        return combined(sections, vectors, weights)

    def describe(self, transform: Transform) -> str:
        return "word features"


def _pack(terms: Sequence[str]) -> np.ndarray:
    """As bytes, since an array of strings pads each to the longest."""
    return np.frombuffer("\n".join(terms).encode(), np.uint8)


def _inverse_frequency(holders: np.ndarray, texts: int) -> np.ndarray:
    return (1 + np.log((1 + texts) / (1 + holders))).astype(np.float32)


def _weigher(
    terms_of: Callable[[_Text], list[str]], packed: np.ndarray, idf: np.ndarray
) -> Callable[[Sequence[_Text]], "sparse.csr_matrix"]:
    """A function from texts to their weights, at unit length. One with no known term is zero."""
    from sklearn.feature_extraction.text import CountVectorizer

    vocabulary = packed.tobytes().decode().split("\n")
    counter = CountVectorizer(analyzer=terms_of, vocabulary=vocabulary, dtype=np.float32)
    return lambda texts: _weigh(counter.transform(texts), idf)


def _weigh(counts: "sparse.csr_matrix", idf: np.ndarray) -> "sparse.csr_matrix":
    from sklearn.preprocessing import normalize

    counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(counts, copy=False)


def fit_word_weights(items: Items, fitted: Transform) -> Transform:
    """The vocabulary, and the `Boilerplate` that the featurizers of texts go by too."""
    if not (sections := sections_of(items, fitted)):
        return {}
    each = ([[c for c in row if _is_split(one, c)] for row in one.rows] for one in sections)
    boilerplate = Boilerplate.fit([list(chain(*rows)) for rows in zip(*each, strict=True)])
    sample = _sampled(sections, boilerplate)
    transform: Transform = {}
    for kind, terms_of in _TERMS_OF.items():
        holders = Counter(term for text in sample for term in set(terms_of(text)))
        # A term of one text alone links it to no other, and would only dilute those that do.
        # Among equally rare terms, a word is likelier to come again than a pair.
        ranked = sorted((-count, " " in term, term) for term, count in holders.items() if count > 1)
        if kept := sorted(term for *_, term in ranked[:_MOST_TERMS]):
            idf = _inverse_frequency(np.array([holders[term] for term in kept]), len(sample))
            transform |= {f"{kind}_terms": _pack(kept), f"{kind}_idf": idf}
    if transform:
        transform["terms_per_text"] = np.array(_WEIGHTS_PER_POOL // len(items.table))
        transform["pieces_fade_from"] = np.array(_PIECED_CHARACTERS)
    return transform | boilerplate.to_arrays()


def word_weights(items: Items, transform: Transform) -> "sparse.csr_array | None":
    """Each item's TF-IDF of words, word pairs and pieces of words; None with no vocabulary.

    Rows are float32 and of unit length, or zero where a text has no known term. Each section has
    columns of its own, and so has all that is not a text's own.
    """
    if "word_terms" not in transform:
        return None
    from scipy import sparse
    from sklearn.preprocessing import normalize

    weighers = {
        kind: _weigher(terms_of, transform[f"{kind}_terms"], transform[f"{kind}_idf"])
        for kind, terms_of in _TERMS_OF.items()
        if f"{kind}_terms" in transform
    }
    sections, boilerplate = sections_of(items, transform), Boilerplate.stored(transform)
    most = max(int(transform["terms_per_text"]) // len(sections), 1)

    def weights(texts: list[_Text]) -> "sparse.csr_matrix":
        parts = {kind: weigher(texts) for kind, weigher in weighers.items()}
        # Pieces come from a text's start, so they count as far as that is the whole text.
        if "piece" in parts and (whole := transform.get("pieces_fade_from")) is not None:
            _scale(parts["piece"], whole / np.maximum([text.length for text in texts], whole))
        if "rest" in parts:
            _scale(parts["rest"], np.sqrt([text.rest_weight for text in texts]))
        joined = _heaviest(sparse.hstack(list(parts.values()), "csr"), most)
        return _scale(joined, np.array([text.weight for text in texts]))

    each = [sparse.vstack(list(map(weights, _blocks(one, boilerplate))), "csr") for one in sections]
    return sparse.csr_array(each[0] if len(each) == 1 else normalize(sparse.hstack(each, "csr")))


def _scale(weights: "sparse.csr_matrix", factors: np.ndarray) -> "sparse.csr_matrix":
    """Each row, in place."""
    weights.data *= np.repeat(factors, np.diff(weights.indptr))
    return weights


def _heaviest(weights: "sparse.csr_matrix", most: int) -> "sparse.csr_matrix":
    from sklearn.preprocessing import normalize

    for row in np.flatnonzero(np.diff(weights.indptr) > most):
        own = weights.data[weights.indptr[row] : weights.indptr[row + 1]]
        own[np.argsort(own, kind="stable")[:-most]] = 0
    weights.eliminate_zeros()
    return normalize(weights)
