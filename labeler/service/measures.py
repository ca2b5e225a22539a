"""The measures of the rows that a project's geometry lacks: those outside of its sample.

They lie in small blocks of ascending rows. Each is one chunk, whose part is its first row.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from labeler.errors import ConflictError
from labeler.graph.geometry import Block
from labeler.named_arrays import prefixed, sparse_from, sparse_parts, under
from labeler.service import arrays
from labeler.store import packing
from labeler.store.database import Database
from labeler.store.models import Chunk, Project

_BLOCK_BYTES = 2**17
_BLOCKS_IN_A_SPAN = 256


class Span(NamedTuple):
    """Some blocks, which any process can read."""

    owner: str
    name: str
    parts: list[int]


def require_prepared(project: Project, what: str) -> None:
    """`what` begins a sentence."""
    if not (pool := project.pool).is_prepared:
        raise ConflictError(
            f"{what} must wait until every item of {project.name!r} is prepared. "
            f"So far {pool.measured_count:,} of {pool.item_count:,} are.",
            "preparing",
        )


def name_of(project: Project) -> str:
    """Added rows are appended, so it goes by the last whole graph."""
    return f"{arrays.MEASURES}/{project.pool.pool_version - project.pool.extensions}"


def spans(session: Session, project: Project, name: str | None = None) -> list[Span]:
    """All the blocks, some 32 MB at a time."""
    whole, step = _whole(session, project, name), _BLOCKS_IN_A_SPAN
    starts = range(0, len(whole.parts), step)
    return [whole._replace(parts=whole.parts[start : start + step]) for start in starts]


def read(session: Session, span: Span) -> Block:
    return Block.joined(list(_each(session, span)))


def blocks(database: Database, project: Project) -> Iterator[Block]:
    """Every row that the geometry lacks, ascending. Each span has its own short transaction."""
    with database.read() as session:
        every = spans(session, project)
    for span in every:
        with database.read() as session:
            block = read(session, span)
        yield block


def of_rows(
    session: Session, project: Project, rows: Sequence[int] | np.ndarray, name: str | None = None
) -> Block:
    """Those of `rows` that the geometry lacks and that are measured so far."""
    wanted, whole = np.unique(np.asarray(rows, np.intp)), _whole(session, project, name)
    firsts = np.array(whole.parts, np.intp)
    homes = np.unique(np.searchsorted(firsts, wanted, side="right")) - 1
    found = []
    for block in _each(session, whole._replace(parts=firsts[homes[homes >= 0]].tolist())):
        near = wanted[slice(*wanted.searchsorted([block.rows[0], block.rows[-1] + 1]))]
        places = block.rows.searchsorted(near)
        found.append(block.take(places[block.rows[places] == near]))
    return (
        Block.joined(found) if found else Block(wanted[:0], np.empty((0, project.pool.dimensions)))
    )


def as_chunks(block: Block) -> Iterator[tuple[int, bytes]]:
    """Each one's part and data."""
    size = sum(array.nbytes for array in _arrays_of(block).values())
    step = max(1, _BLOCK_BYTES * len(block.rows) // size)
    for start in range(0, len(block.rows), step):
        own = block.take(slice(start, start + step))
        yield int(own.rows[0]), packing.packed(_arrays_of(own))


def _arrays_of(block: Block) -> dict[str, np.ndarray]:
    own = {"rows": block.rows, "features": block.features}
    own |= {} if block.layers is None else {"layers": block.layers}
    return own | ({} if block.words is None else prefixed("words", sparse_parts(block.words)))


def _whole(session: Session, project: Project, name: str | None) -> Span:
    """Blocks past the project's rows are those of an import that has not been committed."""
    span = Span(arrays.owner(project.id), name or name_of(project), [])
    parts = select(Chunk.part).where(_own(span), Chunk.part < project.pool.item_count)
    return span._replace(parts=list(session.scalars(parts.order_by(Chunk.part))))


def _own(span: Span) -> ColumnElement[bool]:
    return (Chunk.owner == span.owner) & (Chunk.name == span.name)


def _each(session: Session, span: Span) -> Iterator[Block]:
    for start in range(0, len(span.parts), _BLOCKS_IN_A_SPAN):
        parts = span.parts[start : start + _BLOCKS_IN_A_SPAN]
        wanted = select(Chunk.data).where(_own(span), Chunk.part.in_(parts)).order_by(Chunk.part)
        if len(found := session.scalars(wanted).all()) < len(parts):
            raise ConflictError("The project's features have changed meanwhile. Try again.")
        for own in map(packing.unpacked, found):
            words = sparse_from(sparse) if (sparse := under("words", own)) else None
            yield Block(own["rows"], own["features"], words, own.get("layers"))
