"""Preparing a costly pool while people label: ever larger samples, and then all other rows.

Each stage fits the features anew, as switching them does, and finds what earlier stages encoded in
the cache. So the last gives what one long import would have given.
"""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace

from sqlalchemy.orm import Session

from labeler.errors import InputError
from labeler.graph import sample
from labeler.graph.build import TooManyEdgesError
from labeler.graph.spec import GraphSpec
from labeler.pools.features.choice import versions
from labeler.pools.features.measuring import Measurer
from labeler.pools.options import ReadOptions
from labeler.service import arrays, measures
from labeler.service.access import AUTOMATIC
from labeler.service.importing import graphs
from labeler.service.importing.features import measurer_of
from labeler.service.importing.plans import Features
from labeler.service.items.stored import project_items
from labeler.service.jobs import claims, kinds, requests
from labeler.service.jobs.work import Request, Work
from labeler.store.models import Project

FIRST_SECONDS = 8.0
"""The first sample is what an ordinary core would measure in this time."""
FEWEST_ROWS = 48
GROWTH = 4
_TURN_SECONDS = 120
"""After so long, another project that waits to be prepared gets the lane."""


def first_stage(work: Work, measurer: Measurer) -> int | None:
    """The size of the first sample, or None if the import is to measure every row itself.

    A command does, since no worker may be there to go on.
    """
    if work.is_inline or not (seconds := measurer.seconds):
        return None
    size = int(min(max(FIRST_SECONDS / seconds, FEWEST_ROWS), sample.MOST_ROWS))
    return size if measurer.size > min(2 * size, sample.MOST_ROWS) else None


def next_size(size: int, items: int) -> int:
    """Of the sample that follows one of this size. A stage that would add little is passed over."""
    last = min(items, sample.MOST_ROWS)
    return last if 2 * GROWTH * size > last else GROWTH * size


def order(session: Session, project: Project, measurer: Measurer, reading: ReadOptions) -> None:
    """Leave the later stages to a worker, which is to measure the stored items in the same way."""
    items = measurer.items
    without = items.kind.without_model
    alike = ReadOptions(
        model=without if without in measurer.choice.featurizers else reading.model,
        standardize=not items.from_array if reading.standardize is None else reading.standardize,
        decimal=items.table.decimal,
    )
    request = Request(kinds.PREPARE, alike, {"marks": items.table.marks})
    requests.add_job(session, project.each_question()[0], AUTOMATIC, request, {})


def run(work: Work) -> None:
    """It goes on from whatever the project has, so a killed run loses one part at most."""
    ends_at = time.monotonic() + _TURN_SECONDS
    for project in _steps(work):
        if time.monotonic() > ends_at and not project.pool.is_prepared:
            claims.release(work.site, work.claim)
            break


def _steps(work: Work) -> Iterator[Project]:
    """The project, after each stage and each part of the other rows."""
    work.progress("Reading the items", 0)
    measurer = _measurer(work, project := work.project())
    while (
        size := next_size(project.pool.measured_count, measurer.size)
    ) > project.pool.measured_count:
        yield (project := _grow(work, project, measurer, size))
    if not project.pool.is_prepared:
        yield from _measure_others(work, project, measurer)


def _measurer(work: Work, project: Project) -> Measurer:
    with work.site.database.read() as session:
        transform, contents = (
            arrays.load(session, project.id, kind, project.pool.pool_version)
            for kind in (arrays.TRANSFORM, arrays.CONTENTS)
        )
    known, marks = project_items(work.site, project), work.claim.arguments["options"]["marks"]
    reading = work.reading(project.each_question()[0])
    measurer = measurer_of(work, project, known, known.columns, reading, marks)
    if measurer.choice.featurizers != tuple(versions(transform)):
        cause = "The worker lacks the model that the first items were measured with."
        raise InputError(f"{cause} {measurer.choice.note or ''}".strip())
    measurer.transform, measurer.contents = transform, contents["fingerprints"]
    return measurer


def _grow(work: Work, project: Project, measurer: Measurer, size: int) -> Project:
    measurer.fit(sample.sample_rows(project.seed, measurer.size, most=size))
    new = Features(measurer, GraphSpec(**project.pool.graph), stage=size)
    notes = []
    try:
        staged = graphs.stage(work, project, new, project.pool.kind)
    except TooManyEdgesError:  # Nobody can choose another graph until the pool is prepared.
        usual = GraphSpec(bridges=new.graph.bridges)
        notes.append(f"The graph {new.graph} had too many edges, so {usual} took its place.")
        staged = graphs.stage(work, project, replace(new, graph=usual), project.pool.kind)
    with work.site.database.write() as session:
        project, job = work.claim.lock(session)
        staged.switch(project, notes)
        project.pool.graph = asdict(staged.new.graph)
        project.raise_inputs_version()
        if project.pool.is_prepared:
            claims.finish(job, {})
    arrays.drop_outdated_pool(work.site.database, project)
    return project


def _measure_others(work: Work, project: Project, measurer: Measurer) -> Iterator[Project]:
    site = work.site
    with site.database.read() as session:
        geometry = arrays.load_geometry(session, project)
    rows = graphs.others_than(geometry)
    before, name = len(rows) - project.pool.unmeasured_count, measures.name_of(project)
    first = int(rows[before])
    for done in graphs.store_measures(work, name, measurer, geometry, rows, first, before):
        with site.database.write() as session:
            project, job = work.claim.lock(session)
            project.pool.unmeasured_count = len(rows) - done
            if project.pool.is_prepared:
                project.raise_inputs_version()
                claims.finish(job, {})
        yield project
