"""What annotators get in place of an id, since `cats/5.png` or a sorted file's row tells the class.

A handle is a row under a keyed permutation (a Feistel network), spelled in letters. So each item
has its own, always the same, and none needs storing.
"""

import hashlib
import re

from sqlalchemy.orm import Session

from labeler.pools.identifying import identifying_columns, sampled_rows
from labeler.pools.pool import Column
from labeler.store.items import items_at
from labeler.store.models import Project

_HEX, _LETTERS = "0123456789abcdef", "bcdfghjkmnpqrstv"  # no vowels, so no words
_HANDLE = re.compile(f"([{_LETTERS}]{{4}})-([{_LETTERS}]{{4}})")
_HALF = 2**16
_ROUNDS = range(8)
_MOST_KEPT = 1000
_found: dict[tuple[str, int, tuple[str, ...]], set[str]] = {}


def handle_of(project: Project, row: int) -> str:
    left, right = divmod(row, _HALF)
    for step in _ROUNDS:
        left, right = right, left ^ _scrambled(project, step, right)
    return f"{left:04x}-{right:04x}".translate(str.maketrans(_HEX, _LETTERS))


def row_of(project: Project, handle: str) -> int | None:
    """None unless it is the handle of one of the project's items."""
    if not (found := _HANDLE.fullmatch(handle)):
        return None
    left, right = (
        int(half.translate(str.maketrans(_LETTERS, _HEX)), 16) for half in found.groups()
    )
    for step in reversed(_ROUNDS):
        left, right = right ^ _scrambled(project, step, left), left
    row = left * _HALF + right
    return row if row < project.pool.item_count else None


def _scrambled(project: Project, step: int, half: int) -> int:
    key = project.handle_key.encode()
    return int.from_bytes(hashlib.blake2s(b"%d/%d" % (step, half), key=key, digest_size=2).digest())


def naming_columns(session: Session, project: Project) -> set[str]:
    """The columns that tell which item a row is, and are hidden with its id.

    Every query needs them, so they are kept. Stored items never change, though roles may.
    """
    roles = tuple(column["role"] for column in project.pool.columns)
    key = project.handle_key, project.pool.item_count, roles
    if (found := _found.get(key)) is None:
        if len(_found) >= _MOST_KEPT:
            _found.clear()
        found = _found[key] = _find(session, project)
    return found


def _find(session: Session, project: Project) -> set[str]:
    columns = [Column(**column) for column in project.pool.columns]
    rows = sampled_rows(project.pool.item_count) if any(c.role == "shown" for c in columns) else []
    items = items_at(session, project.id, rows)
    ids, cells = [item.id for item in items], [item.cells for item in items]
    return identifying_columns(columns, rows, ids, cells)
