"""Each class in words: its name, and what the guidelines say of it."""

import re
from collections.abc import Sequence

_DEFINITION = re.compile(
    r"^[\s>#*•-]*(?:\d+[.)]\s+)?(?P<name>.{1,120}?)(?:[*_`]*:[*_`]*|\s[-–—=])\s+(?P<meaning>\S.*)"
)


def described(classes: Sequence[str], guidelines: str = "") -> tuple[str, ...]:
    names = [_in_words(name) or name for name in classes]
    pairs = zip(names, meanings(classes, guidelines), strict=True)
    return tuple(f"{name}: {meaning}" if meaning else name for name, meaning in pairs)


def meanings(classes: Sequence[str], guidelines: str) -> list[str]:
    """A line of the guidelines such as "- refund: wants money back" describes its class."""
    lines = filter(None, (_DEFINITION.match(line[:1000]) for line in guidelines.splitlines()))
    said = {_in_words(line["name"]): line["meaning"].strip() for line in lines}
    return [said.get(_in_words(name) or name, "") for name in classes]


def _in_words(name: str) -> str:
    """`card_arrival`, `CardArrival` and `**Card arrival**` are all "card arrival"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_*`\"“”]", " ", name)
    return " ".join(spaced.casefold().split())
