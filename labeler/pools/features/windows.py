"""Cuts a long text into windows that a model can read whole."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from labeler.pools.limits import MAX_WINDOW_CHARACTERS

MOST_WINDOWS = 8
"""Of a longer text, so many are read, evenly spaced from its start to its end."""
_SPECIAL_TOKENS = 4
_SPACE = re.compile(r"\s")
_LONGEST_WORD = 30


@dataclass(frozen=True)
class Windows:
    count_tokens: Callable[[str], int]
    """With the special ones that the model adds."""
    most_tokens: int

    def fits(self, text: str) -> bool:
        # Tokenizing is slow, and a token holds at least a byte and at most a word.
        if len(text) > MAX_WINDOW_CHARACTERS or len(text.split()) > self.most_tokens:
            return False
        is_short = len(text.encode()) + _SPECIAL_TOKENS <= self.most_tokens
        return is_short or self.count_tokens(text) <= self.most_tokens

    def of(self, text: str) -> list[str]:
        """Of equal length, so that each deserves the same weight."""
        if self.fits(text):
            return [text]
        start = text[: MAX_WINDOW_CHARACTERS // 4]
        tokens = self.count_tokens(start) * len(text) / len(start)
        count = max(2, math.ceil(tokens / self.most_tokens))
        while True:
            places = np.linspace(0, count - 1, min(count, MOST_WINDOWS)).round().tolist()
            spans = ((_cut(text, at / count), _cut(text, (at + 1) / count)) for at in places)
            windows = [text[start:end] for start, end in spans]
            if count >= len(text) or all(map(self.fits, windows)):
                return [window for window in windows if window.strip()] or windows[:1]
            count += math.ceil(count / 4)


def _cut(text: str, share: float) -> int:
    """The place at that share of the text, or just after it if that keeps a word whole."""
    place = round(len(text) * share)
    space = _SPACE.search(text, place, place + _LONGEST_WORD)
    return space.start() if space and place else place
