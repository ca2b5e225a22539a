"""Where a class's name may wrap, and how much room it needs so as to wrap nowhere else."""

import re
from collections.abc import Iterable
from unicodedata import east_asian_width

from markupsafe import Markup

_LONGEST_WORD = 28
_JOINT = re.compile(r"(?<=[_/.:])(?=\w)|(?<=[a-z])(?=[A-Z][a-z])")
_OVERLONG = re.compile(rf"\S{{{_LONGEST_WORD}}}(?=\S)")


def _parts(name: str) -> list[str]:
    return [p for part in _JOINT.split(name) for p in _OVERLONG.sub("\\g<0>\0", part).split("\0")]


def wrapping(name: str) -> Markup:
    """It may wrap between the words of `card_arrival` or `cardArrival`, and in an endless one."""
    return Markup("<wbr>").join(_parts(name))


def widest_word(names: Iterable[str]) -> float:
    """In the CSS unit `ch`, a little generously."""
    words = (word for name in names for part in _parts(name) for word in part.split())
    return round(max((sum(map(_width, word)) for word in words), default=0), 1)


def _width(letter: str) -> float:
    if east_asian_width(letter) == "W":  # A line can break after any of these.
        return 0
    if letter in "mwMW":
        return 1.6
    return 1.25 if letter.isupper() else 0.7 if letter in "fijlrt" else 1.05
