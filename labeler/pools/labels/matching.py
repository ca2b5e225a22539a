"""Matches the names in one file to the ids in another."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

_EXTENSION = re.compile(r"\.(jpe?g|png|gif|webp|bmp|tiff?|avif)$")


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


def _path_end(name: str, parts: int) -> str:
    """The end of a picture's path. Other ids keep their slashes."""
    plain = _plain(name).casefold()
    return "/".join(plain.split("/")[-parts:]) if _EXTENSION.search(plain) else plain


_SPELLINGS: list[Callable[[str], str]] = [
    _plain,
    lambda name: re.sub(r"^(\d+)\.0$", r"\1", _plain(name)),
    lambda name: _path_end(name, 2),
    lambda name: _path_end(name, 1),
    lambda name: _EXTENSION.sub("", _path_end(name, 1)),
]


def match_names(names: Sequence[str], ids: Sequence[str]) -> np.ndarray:
    """For each name, the index of its id, or -1.

    Ids match as typed. Failing that, letter case, a picture's folder and its extension may
    differ, as long as just one name and one id are left that are spelled so.
    """
    exact = {own: at for at, own in enumerate(ids)}
    found = np.fromiter((exact.get(name, -1) for name in names), np.int64, len(names))
    for spell in _SPELLINGS:
        open_names = np.flatnonzero(found < 0)
        open_ids = np.setdiff1d(np.arange(len(ids)), found) if len(open_names) else open_names
        if not len(open_ids):
            break
        free = _unique(ids, open_ids, spell)
        for key, at in _unique(names, open_names, spell).items():
            found[at] = free.get(key, -1)
    return found


def _unique(
    names: Sequence[str], places: np.ndarray, spell: Callable[[str], str]
) -> dict[str, int]:
    seen: dict[str, int] = {}
    for at in places.tolist():
        key = spell(names[at])
        seen[key] = -1 if key in seen else at
    return {key: at for key, at in seen.items() if at >= 0}


def find_id_column(
    header: Sequence[str],
    cells: Callable[[int], list[str]],
    among: Sequence[int],
    ids: Sequence[str],
) -> int | None:
    """Which of the columns `among` names the items: by its own name, or by matching the ids."""
    for at in among:
        if header[at].casefold() in ("id", "ids", "item", "item_id", "item id"):
            return at
    by_row = ids[0] == "0" and ids[-1] == str(len(ids) - 1)
    for at in among[:20]:
        names = [name for name in cells(at) if name.strip()]
        # Measurements and class numbers can look like ids by chance, but they repeat.
        if len(set(names)) <= 0.9 * len(names) or (by_row and at > 0):
            continue
        if 2 * (match_names(names, ids) >= 0).sum() > min(len(names), len(ids)):
            return at
    return None
