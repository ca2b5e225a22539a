"""Checks on names and notes that people type."""

import re
import unicodedata

from labeler.errors import InputError

MAX_NAME = 100
MAX_NOTE = 1_000
MAX_GUIDELINES = 50_000

# PostgreSQL cannot store the first, and UTF-8 cannot encode the others.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def checked_text(text: str, what: str, limit: int) -> str:
    if len(text) > limit:
        raise InputError(f"{what} may be at most {limit:,} characters long.")
    if not storable(text):
        raise InputError(f"{what} holds a character that is not text.")
    return text


def checked_name(name: str, what: str) -> str:
    name = checked_text(name.strip(), what, MAX_NAME)
    if not name:
        raise InputError(f"{what} cannot be empty.")
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise InputError(f"{what} must be one line of text.")
    return name


def checked_address_name(name: str, what: str) -> str:
    """A name that also appears in web addresses."""
    name = checked_name(name, what)
    if "/" in name or "\\" in name or not name.strip("."):
        raise InputError(f"{what} cannot hold a slash, or be only dots.")
    return name


def name_key(name: str) -> str:
    """Names that differ only in letter case or surrounding spaces are the same name."""
    return unicodedata.normalize("NFC", _UNSTORABLE.sub("/", name)).strip().casefold()
