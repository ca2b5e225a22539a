"""Users' values inside one-line messages."""

import math
import re
from collections.abc import Sequence

_FLAG = re.compile(r" \(--[a-z][a-z-]*( none)?\)")
_TAG = {"c": "tag", "C": "Tag"}


def for_tags(text: str, has_tags: bool) -> str:
    """Our own wording, never a user's, with "tag" for "class" where the project has tags."""
    if not has_tags:
        return text
    return re.sub(r"\b([Cc])lass(es)?\b", lambda found: _TAG[found[1]] + "s" * bool(found[2]), text)


def quoted(value: str) -> str:
    return repr(value if len(value) <= 60 else value[:57] + "...")


def listing(values: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(quoted(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def label_in_words(label: str | Sequence[str]) -> str:
    """A class's name, or a list of tags."""
    return label if isinstance(label, str) else ", ".join(label) or "no tags"


def movement_in_words(share: float) -> str:
    """Rounded up, so that a share just past a limit does not read as the limit."""
    return f"{math.ceil(round(100 * share, 6))}%" if share < 1 else "100% or more"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def without_flags(message: str) -> str:
    """For pages and the API. A message names a flag only in brackets of its own: `(--sheet)`."""
    return _FLAG.sub("", message)
