"""The key that gives each class."""

from collections.abc import Sequence
from string import ascii_lowercase

DIGITS = tuple("1234567890")
ACTION_KEYS = "gnsuz"
"""Guidelines, note, skip, undo and zoom."""


def class_keys(classes: Sequence[str]) -> list[str | None]:
    """Digits, then letters, then none. A class named by a digit has that digit as its key."""
    letters = (letter for letter in ascii_lowercase if letter not in ACTION_KEYS)
    free = iter([*(digit for digit in DIGITS if digit not in classes), *letters])
    return [name if name in DIGITS else next(free, None) for name in classes]
