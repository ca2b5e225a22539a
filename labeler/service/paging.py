"""One stretch of a long list."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from labeler.errors import InputError
from labeler.service.access import MAX_ID

T = TypeVar("T")

DEFAULT_LIMIT = 50
MAX_LIMIT = 1_000


@dataclass(frozen=True)
class Page(Generic[T]):
    entries: list[T]
    total: int
    offset: int
    limit: int


def checked_stretch(offset: int, limit: int) -> slice:
    if not 0 <= offset <= MAX_ID:
        raise InputError(f"The offset must be from 0 to {MAX_ID:,}, not {offset:,}.")
    if not 1 <= limit <= MAX_LIMIT:
        raise InputError(f"A page holds from 1 to {MAX_LIMIT:,} entries, not {limit:,}.")
    return slice(offset, offset + limit)
