"""The table of kinds. To add one, write a folder like `pictures` and name it in `_FOLDERS`."""

import re
from functools import cache
from importlib import import_module

from labeler.errors import InputError
from labeler.pools.kinds.base import FileKind, Kind
from labeler.wording import listing

_FOLDERS = (
    "pictures",
    "documents",
    "sound",
    "conversations",
    "texts",
    "tables",
)
"""The first that claims a pool gets it, so the narrower kinds stand above the wider."""


@cache
def kinds() -> dict[str, Kind]:
    """By name. They are imported late, since they build on the modules that ask for them."""
    found = (import_module(f"labeler.pools.kinds.{folder}.kind").KIND for folder in _FOLDERS)
    return {kind.name: kind for kind in found}


def kind_named(name: str) -> Kind:
    if name not in kinds():
        raise InputError(f"There is no kind of item {name!r}, only {listing(list(kinds()))}.")
    return kinds()[name]


def file_kinds() -> list[FileKind]:
    return [kind for kind in kinds().values() if isinstance(kind, FileKind)]


@cache
def file_suffix() -> re.Pattern[str]:
    """Finds the extension at the end of an item's file name."""
    suffixes = (suffix for kind in file_kinds() for suffix in kind.suffixes)
    return re.compile(f"(?:{'|'.join(map(re.escape, suffixes))})$", re.IGNORECASE)
