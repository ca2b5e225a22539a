"""Tells what is a text's own from what many items share: signatures, disclaimers, a system prompt.

Fitting counts the items that hold each sentence and each run of four words (a *shingle*). Each
word of a text then has a number of *holders*, and the text's own part is its rarest stretch.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import shake_128
from itertools import pairwise

import numpy as np

from labeler.pools.pool import Transform

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
"""Chinese, Japanese and Thai put no spaces between words, so each character counts as one."""

_FITTED_ON, _CHARACTERS_FITTED_ON, _FEWEST_FITTED_ON = 4_000, 10_000_000, 50
_MOST_KEPT = 500_000
_FEWEST_HOLDERS = 5

# A run of shingles is an ordinary phrase, unless it is this long or this share of items hold it.
_PHRASE_WORDS, _PHRASE_SHARE = 12, 0.1
# Words and pairs are counted only if a large share of the items hold them.
# So many words in a row, each held by this share of the items, are filler in whatever order.
_FILLER_WORDS, _FILLER_SHARE, _MARGIN = 40, 0.3, 3
_RARER = 1.5
"""A word is rarer than another if that one has this many times its holders."""
_STRETCH, _LONG_STRETCH = 4, 8
"""Fewer rare words in a row only fill a blank, as a name does. The longer always count as own."""
_LONG_SENTENCE, _CLAUSE_WORDS = 60, 16
# A text stays whole unless both so many of its words and this share of them are shared.
_LEAST_SHARED_WORDS, _LEAST_SHARED = 24, 0.2
_SIDE_WEIGHT = 0.3
"""Beside the own part, what fills blanks weighs at most this much, and so does the boilerplate."""
MOST_SENTENCES = 48

# A full stop after a capital, as in "U.S." or "Dr.", ends no sentence. Nor does a wrapped line.
_SENTENCE_END = re.compile(
    r"""(?:\.(?<![A-Z]\.)(?<!\b[A-Z][a-z]\.)|[!?])["'”)]*\s|[。！？]|\n\s*\n"""
)
_END_SIGNS = ".!?。！？"
_CODES = 0x10000
_SPACE, _LETTER, _WHOLE_WORD = range(3)


def _character_tables() -> tuple[np.ndarray, np.ndarray]:
    """Each character's kind, and its hash. Digits have none, so that all numbers are alike."""
    every = "".join(map(chr, range(_CODES)))
    kinds = np.full(_CODES, _LETTER, np.uint8)
    for kind, pattern in ((_SPACE, r"\s+"), (_WHOLE_WORD, f"[{UNSPACED}]+")):
        for run in re.finditer(pattern, every):
            kinds[run.start() : run.end()] = kind
    hashes = np.frombuffer(shake_128(b"characters").digest(8 * _CODES), "<u8").copy()
    hashes[kinds == _SPACE] = hashes[ord("0") : ord("9") + 1] = 0
    return kinds, hashes


# The hashes are part of stored transforms, so these must never change.
_KINDS, _HASHES = _character_tables()
_SHINGLE_FACTORS = _HASHES[ord("a") : ord("e")] | np.uint64(1)
_SHINGLE = len(_SHINGLE_FACTORS)


class _Words:
    """A text's words, sentences and shingles, as arrays."""

    def __init__(self, text: str) -> None:
        codes = np.minimum(np.frombuffer(text.encode("utf-32-le"), "<u4"), _CODES - 1)
        kinds = _KINDS[codes]
        goes_on = (kinds[:-1] == _LETTER) & (kinds[1:] == _LETTER)
        self.text = text
        self.starts = np.flatnonzero((kinds != _SPACE) & np.append(True, ~goes_on))
        self.ends = np.flatnonzero((kinds != _SPACE) & np.append(~goes_on, True)) + 1
        self.count = count = len(self.starts)
        self.hashes = np.add.reduceat(_HASHES[codes], self.starts)
        self.is_number = np.logical_or.reduceat((codes >= 48) & (codes <= 57), self.starts)

        breaks = np.searchsorted(self.starts, [end.end() for end in _SENTENCE_END.finditer(text)])
        self.is_break = np.zeros(count + 1, bool)
        """Whether a sentence ends before each word, and after the last."""
        self.is_break[breaks] = self.is_break[[0, -1]] = True
        sentence = np.cumsum(self.is_break[:-1]) - 1
        self.in_sentence = np.bincount(sentence)[sentence] <= _LONG_SENTENCE
        self.pairs = self.hashes[:-1] * _SHINGLE_FACTORS[0] + self.hashes[1:]
        firsts = np.arange(max(count - _SHINGLE + 1, 0))
        self.shingle_starts = firsts[sentence[firsts] == sentence[firsts + _SHINGLE - 1]]
        shingled = self.hashes[self.shingle_starts[:, None] + np.arange(_SHINGLE)]
        self.shingles = shingled @ _SHINGLE_FACTORS

        # With no sentence breaks the words themselves say where to cut, so all items cut alike.
        is_cut = self.is_break.copy()
        is_cut[self.shingle_starts[(self.shingles >> 40) % _CLAUSE_WORDS == 0]] = True
        is_cut[:-1] &= self.is_break[:-1] | ~self.in_sentence
        self.cuts = np.flatnonzero(is_cut)
        edges = pairwise([*self.starts[self.cuts[:-1]].tolist(), len(text)])
        self.sentences = [" ".join(text[start:end].split()) for start, end in edges]
        checksums = [zlib.crc32(one.encode()) for one in self.sentences]
        self.sentence_hashes = np.array(checksums, np.uint64)

    def spans(self, wanted: np.ndarray) -> list[tuple[int, int]]:
        return [(int(self.starts[first]), int(self.ends[end - 1])) for first, end in _runs(wanted)]

    def joined(self, wanted: np.ndarray) -> str:
        return " ".join(self.text[start:end] for start, end in self.spans(wanted))


def _runs(mask: np.ndarray, is_break: np.ndarray | None = None) -> list[list[int]]:
    """The start and the end of each run of True. A break ends a run too."""
    padded = np.concatenate([[False], mask, [False]])
    is_edge = padded[1:] != padded[:-1]
    if is_break is not None:
        is_edge |= is_break
    edges = np.flatnonzero(is_edge)
    return np.column_stack([edges[:-1], edges[1:]])[mask[edges[:-1]]].tolist()


@dataclass(frozen=True)
class Split:
    """A text as it is measured. The weights are beside that of the own part, which is 1."""

    own: str
    rarity: float = 1.0
    """Of the own part: 1 if no other item holds it, and 0 if all do."""
    rest: str = ""
    """All else that weighs anything."""
    rest_weight: float = 0.0
    passages: dict[str, float] = field(default_factory=dict)
    """The rest for an encoder: what fills blanks, and sentences that other items hold too."""
    is_in_passages: bool = False
    """Whether they cover the own part too, as where a text is made of shared sentences alone."""
    spans: Sequence[tuple[int, int]] = ()
    """Where the own part lies in the text, unless it is all of it."""


@dataclass(frozen=True)
class Boilerplate:
    """What a pool's items share. It holds hashes and counts, and no text."""

    hashes: np.ndarray
    """Ascending."""
    holders: np.ndarray
    items: int

    @classmethod
    def fit(cls, rows: Sequence[Sequence[str]]) -> "Boilerplate":
        """From each item's texts. Copies of an item count once."""
        phrases, words = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
        for row in _sampled(rows):
            found = [_Words(text) for text in row]
            own = [part for one in found for part in (one.shingles, one.sentence_hashes)]
            phrases.append(np.unique(np.concatenate(own)))
            words.append(
                np.unique(
                    np.concatenate([part for one in found for part in (one.hashes, one.pairs)])
                )
            )
        items = len(words) - 1
        least = int(np.clip(items // 2 + 1, 2, _FEWEST_HOLDERS))
        kept = _held_by(phrases, least), _held_by(words, max(least, _FILLER_SHARE * items))
        hashes, holders = map(np.concatenate, zip(*kept, strict=True))
        order = np.argsort(hashes, kind="stable")
        return cls(hashes[order], holders[order].astype(np.uint16), items)

    @classmethod
    def stored(cls, transform: Transform) -> "Boilerplate | None":
        """None for features from release 1 or 2, which measure only the start of a text."""
        if "shared_hashes" not in transform:
            return None
        hashes, holders = transform["shared_hashes"], transform["shared_holders"]
        return cls(hashes, holders, int(transform["shared_items"]))

    def to_arrays(self) -> Transform:
        arrays = {"hashes": self.hashes, "holders": self.holders, "items": np.array(self.items)}
        return {f"shared_{name}": array for name, array in arrays.items()}

    def split(self, text: str) -> Split:
        if not len(self.hashes) or not text.strip():
            return Split(text)
        words = _Words(text)
        sizes, of_sentences = np.diff(words.cuts), self._looked_up(words.sentence_hashes)
        holders = self._holders_of_words(words, np.repeat(of_sentences, sizes))
        level, own = _rarest_stretch(words, holders, self._telling(words))
        rarity = float(self._rarity(np.array(level))) if level > 1 else 1.0
        if (~own).sum() < max(_LEAST_SHARED_WORDS, _LEAST_SHARED * words.count):
            own[:] = True
        is_form = level > 1 and own.sum() > _LONG_SENTENCE
        if own.all() and not is_form:
            return Split(text, rarity)

        # A sentence that comes in many variants is not worth encoding: its blanks stand for it.
        usual = np.maximum(np.minimum.reduceat(holders, words.cuts[:-1]) / 2, 2)
        is_repeated = np.repeat(of_sentences >= usual, sizes)
        holders[words.is_number & ~is_repeated] = 1
        fills_blank = ~own & (holders < _RARER * level)
        if is_form:
            fills_blank |= _RARER * holders <= level
        weights = self._weights(holders, level, own, fills_blank)

        is_in_passages = bool(is_form and is_repeated[own].mean() > 0.5)
        spoken_for = np.where(is_repeated & ~fills_blank & (is_in_passages | ~own), weights, 0)
        passages = _heaviest(words.sentences, np.add.reduceat(spoken_for, words.cuts[:-1]))
        if fills_blank.any():
            passages[words.joined(fills_blank)] = float(weights[fills_blank].sum())
        rest = (~own | fills_blank) & (weights > 0)
        rest_weight = float(weights[rest].sum())
        return Split(
            *(words.joined(own), rarity, words.joined(rest), rest_weight, passages),
            is_in_passages=is_in_passages,
            spans=() if own.all() else words.spans(own),
        )

    def _looked_up(self, hashes: np.ndarray) -> np.ndarray:
        """How many items hold each: 1 if too few to have been kept."""
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[places] == hashes, self.holders[places], 1).astype(np.int64)

    def _holders_of_words(self, words: _Words, of_sentences: np.ndarray) -> np.ndarray:
        """For each word, the most items that hold a passage with it."""
        holders, of_shingles = np.ones(words.count, np.int64), self._looked_up(words.shingles)
        for covered in words.shingle_starts + np.arange(_SHINGLE)[:, None]:
            holders[covered] = np.maximum(holders[covered], of_shingles)
        for start, end in _runs(holders > 1, words.is_break):
            is_phrase = end - start < _PHRASE_WORDS and not (
                words.is_break[start] and words.is_break[end]
            )
            if is_phrase and holders[start:end].max() < _PHRASE_SHARE * self.items:
                holders[start:end] = 1
        holders = np.maximum(holders, of_sentences * words.in_sentence)
        alone = self._looked_up(words.hashes)
        for start, end in _runs(alone > 1):
            if end - start >= _FILLER_WORDS and (holders[start:end] > 1).mean() < 0.5:
                # The words at its ends may open or close a rare passage, as "What is the" does.
                inner = slice(start + _MARGIN * (start > 0), end - _MARGIN * (end < words.count))
                holders[inner] = np.maximum(holders[inner], alone[inner].min())
        return holders

    def _telling(self, words: _Words) -> np.ndarray:
        """Which words show a run to be a stretch of its own, and no mere edit of a shared one."""
        is_usual = self._looked_up(words.pairs) > max(self.items / 2, 1)
        return ~(words.is_number | np.append(is_usual, False) | np.append(False, is_usual))

    def _rarity(self, holders: np.ndarray) -> np.ndarray:
        """The inverse document frequency, scaled to lie between 0 and 1."""
        return np.log(self.items / holders) / np.log(self.items)

    def _weights(
        self, holders: np.ndarray, level: int, own: np.ndarray, fills_blank: np.ndarray
    ) -> np.ndarray:
        """Each word's, where the own part's sum to 1."""
        most = _SIDE_WEIGHT * own.sum()
        # What only a few items share, such as a reposted article, may outweigh a short own part.
        odds = (self.items - holders) / holders * level / max(self.items - level, 1)
        weights = np.where(own & ~fills_blank, 1, odds**1.5)
        if fills_blank.any():
            # In a form they are all that differs, however few.
            weights[fills_blank] = most / max(fills_blank.sum(), most * (level == 1))
        # What many share may still tell the class, as a template or a canned reply does.
        shared = ~own & ~fills_blank
        rarity = self._rarity(holders[shared])
        weights[shared] = np.maximum(weights[shared], rarity * most / max(rarity.sum(), most))
        return weights / own.sum()


def _sampled(rows: Sequence[Sequence[str]]) -> Iterator[Sequence[str]]:
    seen: set[tuple[str, ...]] = set()
    characters = 0
    for at in np.random.default_rng(0).permutation(len(rows)).tolist():
        if (row := tuple(text for text in rows[at] if text.strip())) and row not in seen:
            seen.add(row)
            characters += sum(map(len, row))
            yield row
            is_enough = characters > _CHARACTERS_FITTED_ON and len(seen) >= _FEWEST_FITTED_ON
            if is_enough or len(seen) == _FITTED_ON:
                return


def _held_by(of_items: list[np.ndarray], least: float) -> tuple[np.ndarray, np.ndarray]:
    hashes, holders = np.unique(np.concatenate(of_items), return_counts=True)
    kept = np.flatnonzero(holders >= least)
    kept = kept[np.argsort(-holders[kept], kind="stable")[:_MOST_KEPT]]
    return hashes[kept], holders[kept]


def _rarest_stretch(
    words: _Words, holders: np.ndarray, is_telling: np.ndarray
) -> tuple[int, np.ndarray]:
    """The fewest holders that any stretch of the text has, and the words that are as rare."""
    level = int(holders.min())
    while not (is_rare := holders < _RARER * level).all():
        widened = is_rare.copy()
        for start, end in _runs(is_rare):
            before = _opening(holders[:start][::-1], words.is_break[start::-1])
            widened[start - before : end + _opening(holders[end:], words.is_break[end:])] = True
        runs = _runs(widened)
        # Above one holder, what is rare here may still be usual in the pool.
        counted = is_telling if level == 1 else ~words.is_number
        sizes = [_size(words, start, end, int(counted[start:end].sum())) for start, end in runs]
        if (longest := max(sizes)) >= _STRETCH:
            own = np.zeros(words.count, bool)
            for (start, end), size in zip(runs, sizes, strict=True):
                own[start:end] = size >= min(longest, _LONG_STRETCH)
            return level, own
        level = int(holders[~is_rare].min())
    return level, is_rare


def _opening(holders: np.ndarray, is_break: np.ndarray) -> int:
    """How many of the words that lead away from a rare one still belong with it.

    Shingles that span the end of the boilerplate and a usual opening, such as "What is the", are
    common too, but less so than the boilerplate itself.
    """
    if is_break[0]:
        return 0
    near = holders[: int(is_break[:_LONG_STRETCH].argmax()) or _LONG_STRETCH]
    return int((_RARER * near > near.max()).argmax())


def _size(words: _Words, start: int, end: int, telling: int) -> int:
    """A run's telling words. A whole sentence counts as long, and a question as long enough."""
    last = words.text[words.ends[end - 1] - 1]
    if telling > 1 and words.is_break[start] and last in _END_SIGNS:
        return max(telling, _LONG_STRETCH)
    return max(telling, _STRETCH) if telling and last == "?" else telling


def _heaviest(sentences: list[str], weights: np.ndarray) -> dict[str, float]:
    """At most `MOST_SENTENCES` of them, which share the weight of all."""
    summed: dict[str, float] = {}
    for at in np.flatnonzero(weights).tolist():
        summed[sentences[at]] = summed.get(sentences[at], 0) + float(weights[at])
    kept = sorted(summed, key=summed.__getitem__, reverse=True)[:MOST_SENTENCES]
    scale = float(weights.sum()) / (sum(summed[one] for one in kept) or 1)
    return {one: summed[one] * scale for one in kept}
