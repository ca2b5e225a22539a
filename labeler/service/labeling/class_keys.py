"""The key that gives each class."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase

DIGITS = "1234567890"
ACTION_KEYS = "gnqsuz"
"""Guidelines, note, unsure, skip, undo and zoom."""
_KEYS = frozenset(DIGITS + ascii_lowercase)
_SPARE = [key for key in DIGITS + ascii_lowercase if key not in ACTION_KEYS]


def class_keys(classes: Sequence[str], kept: Mapping[str, str]) -> dict[str, str]:
    """By class; empty for one with no key. What `kept` says of a class stands.

    A class named by a digit or a letter has that key. The rest get digits, then letters. If there
    are too many for that from the start, none has a key, and people type to find them.
    """
    keys = {name: kept[name] for name in classes if name in kept}
    new = [name for name in classes if name not in keys]
    if keys and not any(keys.values()):
        return dict.fromkeys(classes, "")
    # Once people have learned an action's key, no class takes it away.
    free = (set(_SPARE) if keys else _KEYS) - set(keys.values())
    keys |= {name: name.lower() for name in new if name.isascii() and name.lower() in free}
    spare = iter([key for key in _SPARE if key not in keys.values()])
    keys |= {name: next(spare, "") for name in new if name not in keys}
    if not kept and not all(keys.values()):
        return dict.fromkeys(classes, "")
    return {name: keys[name] for name in classes}
