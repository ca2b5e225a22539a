"""Storing a pool's next version: its measures, the graph of its sample, and its map."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from sqlalchemy import insert

from labeler.graph import sample
from labeler.graph.build import GraphReport, check_range, checked_features
from labeler.graph.extension import can_extend, extended, extended_report, extension_of
from labeler.graph.geometry import Block, Geometry
from labeler.graph.projection import map_with, neighbor_map, pool_map
from labeler.pools.features.choice import describe
from labeler.pools.pool import Measurable
from labeler.service import arrays, measures
from labeler.service.arrays import PoolMap
from labeler.service.importing.plans import Features
from labeler.service.jobs.work import Work
from labeler.store import chunks, disk_space
from labeler.store.models import Chunk, Project

_VALUES_AT_ONCE = 2**22
_CHUNKS_AT_ONCE = 16
QUICKLY_BUILT = 10_000
"""A graph of up to so many rows is built anew, and so does not depend on how they came."""
_MOST_GROWTH = 1.2
"""Beyond it the graph is built anew, since earlier items never choose later ones as neighbours."""
_OTHER_ITEMS = "Measuring the other items"


@dataclass(frozen=True)
class Staged:
    """A version that is stored, and counts once the project names it."""

    new: Features
    report: GraphReport
    dimensions: int
    is_extension: bool

    def switch(self, project: Project, notes: Sequence[str] = ()) -> None:
        pool, new = project.pool, self.new
        built_for = pool.report.get("built_for", pool.item_count)
        pool.item_count, pool.dimensions = new.measures.size, self.dimensions
        pool.removed_count = len(new.removed)
        pool.unmeasured_count = pool.item_count - self.report.items if new.stage else 0
        pool.pool_version += 1
        pool.extensions = pool.extensions + 1 if self.is_extension else 0
        pool.report = {
            "graph": self.report.to_dict(),
            "built_for": built_for if self.is_extension else pool.item_count,
            "features": describe(new.measures.transform),
            "notes": [*pool.report.get("notes", []), *notes],
        }


def stage(
    work: Work,
    project: Project,
    new: Features,
    kind: str,
    looks: Iterable[Callable[[Geometry], None]] = (),
) -> Staged:
    """`kind` is the pool's from then on. `looks` are shown the new graph."""
    version, joining = project.pool.pool_version + 1, _joining(project, new)
    if joining is None:
        geometry, report, bundle, drawn = _built(work, project, new, kind)
        name, first = f"{arrays.MEASURES}/{version}", 0
    else:
        geometry, report, bundle, drawn = _extended(work, project, new, joining)
        name, first = measures.name_of(project), project.pool.item_count
    for look in looks:
        look(geometry)
    work.progress("Storing the graph", 0)
    with work.site.database.write() as session:
        work.claim.lock(session)
    where = work.site.database, project.id
    arrays.save(
        *where, arrays.EXTENSION if first else arrays.GEOMETRY, version, bundle, compress=True
    )
    arrays.save(*where, arrays.MAP, version, drawn.to_arrays())
    arrays.save(*where, arrays.TRANSFORM, version, new.measures.transform)
    if (contents := new.measures.contents) is not None:
        arrays.save(*where, arrays.CONTENTS, version, {"fingerprints": contents})
    work.progress("Storing the graph", 1)
    others = others_than(geometry, first)[: 0 if new.stage else None]
    for _ in store_measures(work, name, new.measures, geometry, others, first):
        pass
    return Staged(new, report, geometry.features.shape[1], joining is not None)


def others_than(geometry: Geometry, first: int = 0) -> np.ndarray:
    """The rows from `first` on whose measures it lacks."""
    is_lacking = np.full(geometry.size, geometry.is_sampled)
    is_lacking[geometry.rows] = False
    return first + np.flatnonzero(is_lacking[first:])


def store_measures(
    work: Work,
    name: str,
    source: Measurable,
    geometry: Geometry,
    rows: np.ndarray,
    first: int,
    done: int = 0,
) -> Iterator[int]:
    """Store `rows` but for those `done`, in place of any blocks from the row `first` on.

    It yields how many are stored, after each part.
    """
    database, owner = work.site.database, arrays.owner(work.claim.project_id)
    with database.write() as session:
        work.claim.lock(session)
    chunks.remove(database, owner, [name], first)
    step = _rows_at_once(geometry)
    for start in range(done, len(rows), step):
        own = rows[start : start + step]

        def within(_: str, share: float, start: int = start, count: int = len(own)) -> None:
            work.progress(_OTHER_ITEMS, (start + share * count) / len(rows))

        within(_OTHER_ITEMS, 0)
        taken = source.take(own, within)
        check_range(taken.features, own)
        features = taken.features.astype(geometry.features.dtype, copy=False)
        _write(work, name, measures.as_chunks(Block(own, features, taken.words, taken.layers)))
        yield start + len(own)


def copy_measures(work: Work, project: Project, name: str) -> None:
    """Today's blocks, under another name."""
    database = work.site.database
    chunks.remove(database, arrays.owner(project.id), [name])
    with database.read() as session:
        every = measures.spans(session, project)
    for span in every:
        with database.read() as session:
            block = measures.read(session, span)
        _write(work, name, measures.as_chunks(block))


def _rows_at_once(geometry: Geometry) -> int:
    held = geometry.compact
    values = sum(own.size for own in (held.features, held.words, held.layers) if own is not None)
    return _VALUES_AT_ONCE * held.size // values + 1


def _write(work: Work, name: str, parts: Iterator[tuple[int, bytes]]) -> None:
    database = work.site.database
    statement = insert(Chunk).values(owner=arrays.owner(work.claim.project_id), name=name)
    while some := [{"part": at, "data": data} for at, data in islice(parts, _CHUNKS_AT_ONCE)]:
        disk_space.require(database, disk_space.size_of(some))
        with database.write(durable=False) as session:
            work.claim.fence(session)
            session.connection().execute(statement, some)


def _joining(project: Project, new: Features) -> np.ndarray | None:
    """The added rows that get edges in the earlier graph, or None if another must be built."""
    if (earlier := new.earlier) is None:
        return None
    added = range(earlier.size, new.measures.size)
    share = 1 if new.is_batch else len(earlier.rows) / project.pool.present_count
    rows, pool = sample.joining(project.seed, added, share), project.pool
    has_grown = added.stop > _MOST_GROWTH * pool.report.get("built_for", pool.item_count)
    if not new.is_batch and (has_grown or added.stop <= min(QUICKLY_BUILT, sample.MOST_ROWS)):
        return None
    fits = len(earlier.rows) + len(rows) <= 2 * sample.MOST_ROWS
    return rows if fits and can_extend(new.graph, len(rows)) else None


_Graph = tuple[Geometry, GraphReport, dict[str, np.ndarray], PoolMap]
"""With the arrays that store it."""


def _extended(work: Work, project: Project, new: Features, rows: np.ndarray) -> _Graph:
    """Only the new rows are searched for, placed on the map and stored."""
    assert new.earlier is not None
    work.progress("Finding neighbours", 0)
    earlier, source = new.earlier, new.measures
    held, contents = earlier, source.contents
    if earlier.is_sampled:
        held = earlier.compact
        contents = None if contents is None else contents[np.append(earlier.rows, rows)]
    report, bundle = GraphReport(**project.pool.report["graph"]), {}
    with work.site.database.read() as session:
        drawn = arrays.load_map(session, project.id, project.pool.pool_version)
    if len(rows):
        more = source.take(rows)
        check_range(more.features, rows)
        extension = extension_of(held, new.graph, more.features, more.words, more.layers, contents)
        held, bundle = extended(held, [extension]), extension.to_arrays()
        report = extended_report(report, held, extension.bridges)
        compact, is_table = held.compact, project.pool.kind == "table"
        points = pool_map(compact.features) if is_table else map_with(drawn.points, compact)
        drawn = PoolMap(np.append(drawn.rows, rows), points, drawn.removed)
    if earlier.is_sampled:
        held = held.as_sample(drawn.rows, source.size)
        bundle |= {"sample": rows, "size": np.array(source.size)}
    return held, report, bundle, drawn


def _built(work: Work, project: Project, new: Features, kind: str) -> _Graph:
    source = new.measures
    rows = sample.sample_rows(project.seed, source.size, new.removed, new.stage)
    geometry, report = source.take(rows, work.progress).geometry(new.graph, work.progress)
    points = pool_map(geometry.features) if kind == "table" else neighbor_map(geometry)
    drawn = PoolMap(rows, points, np.array(sorted(new.removed), np.intp))
    if new.stage or source.size > sample.MOST_ROWS:
        geometry = geometry.as_sample(rows, source.size)
    elif new.removed:
        every = source.take(np.arange(source.size))
        features = checked_features(every.features)
        geometry = geometry.spread_over(rows, features, every.words, every.layers)
    return geometry, report, geometry.to_arrays(), drawn
