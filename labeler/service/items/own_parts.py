"""Where a long text is its item's own, and not boilerplate that many items share."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from labeler.service import arrays
from labeler.store.models import Project

if TYPE_CHECKING:
    from labeler.pools.features.boilerplate import Boilerplate

_MOST_SPANS = 200


def own_spans(session: Session, project: Project, text: str) -> Sequence[tuple[int, int]]:
    """Empty where all of it is. Finding them for every item would hold up an import."""
    from labeler.pools.features.boilerplate import Boilerplate

    version = project.pool.pool_version
    if not (kept := _kept(project.id, project.handle_key, version)):
        if not (transform := arrays.load(session, project.id, arrays.TRANSFORM, version)):
            return ()  # That version has just been replaced.
        kept.append(Boilerplate.stored(transform))
    spans = kept[0].split(text).spans if kept[0] else ()
    return spans if len(spans) <= _MOST_SPANS else ()


@lru_cache(maxsize=16)
def _kept(*pool: object) -> "list[Boilerplate | None]":
    """The place for a pool's boilerplate, which its first reader fills."""
    return []
