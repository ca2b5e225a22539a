"""One batch's exports, and the changes to sealed batches since they were delivered."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labeler.batch import CHANGES
from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.label_space import LabelSpace
from labeler.service.access import Person, viewable_project
from labeler.service.answer_log.batches import all_batches, delivery_version, load_delivery
from labeler.service.batches.reports import about_batch, current_verdict, named_batch
from labeler.service.batches.sealing import as_version, seal_finished
from labeler.service.exports.download import RIS, Download, table_download
from labeler.service.exports.labels import LABEL_STUDIO
from labeler.service.installation import Installation
from labeler.service.items.stored import REPLACED
from labeler.service.lineage import Lineage
from labeler.service.project_view import view
from labeler.service.projects import exports
from labeler.service.versions.reading import export_kept
from labeler.store import chunks
from labeler.store.database import named_question
from labeler.store.items import ids_of
from labeler.store.models import Batch, Project
from labeler.wording import quoted

CONTENTS = ("labels", "guarantee", CHANGES)
CORRECTED, CLASSES_CHANGED, REMOVED, RESTORED = (
    "corrected",
    "classes changed",
    "removed",
    "restored",
)


class Change(NamedTuple):
    """Its fields are the export's columns."""

    id: str
    batch: str
    question: str
    delivered: str
    label: str
    change: str


def export_batch(
    site: Installation,
    actor: Person,
    name: str,
    batch: str | None,
    content: str = "labels",
    format: str = "csv",
    patience: float | None = None,
    revision: int | None = None,
) -> Download:
    """A sealed batch's never changes. Only the changes can be had of all batches at once."""
    if content not in CONTENTS:
        raise InputError(f"A batch's export holds one of {', '.join(CONTENTS)}; not {content!r}.")
    if content == CHANGES:
        project = exports.await_current(site, actor, name, "labels", patience, revision)
        stem = "-".join(filter(None, [project.name, batch, CHANGES]))
        return table_download(stem, format, Change._fields, changes(site, actor, name, batch), {})
    assert batch is not None
    project, found = _closed_batch(site, actor, name, batch)
    if found.sealed_at is None:
        exports.await_current(site, actor, name, content, patience, revision)
        seal_finished(site, project.id)
        project, found = _closed_batch(site, actor, name, batch)
    stem = f"{project.stem}-{found.name}-{content}"
    if found.sealed_at is not None:
        kept = as_version(project, found, _question_meant(site, project, found, content, format))
        file = export_kept(site, kept, content, format)
        return replace(file, filename=f"{stem}.{file.filename.rpartition('.')[2]}")
    with about_batch(site, actor, name, found.number) as pinned:
        file = exports.export(pinned, actor, name, content, format, revision=0)
        filename = f"{stem}.{file.filename.rpartition('.')[2]}"
        return replace(file, filename=filename, chunks=_spooled(file.chunks))


def _question_meant(
    site: Installation, project: Project, sealed: Batch, content: str, format: str
) -> int | None:
    """Its number, or None for all. With none named, a table is what was delivered."""
    held = [*map(int, sealed.about["questions"])]
    with site.database.read() as session:
        is_named = named_question(session) is not None
    if content == "labels" and not is_named:
        if len(held) == 1:
            return held[0]
        if format not in (LABEL_STUDIO, RIS):
            return None
    if project.question.number not in held:
        raise NotFoundError(
            f"The batch {quoted(str(sealed.name))} was sealed without "
            f"{quoted(project.question.name)}, which was not asked then."
        )
    return project.question.number


def _closed_batch(
    site: Installation, actor: Person, name: str, batch: str
) -> tuple[Project, Batch]:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        found = named_batch(session, project, batch)
    if found.first_row is None:
        raise ConflictError(
            f"The batch {quoted(batch)} has no labels until it is closed and imported.",
            "batch_open",
        )
    if not found.item_count:
        raise ConflictError(f"All the items of the batch {quoted(batch)} were removed.")
    return project, found


def _spooled(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Read them all now, so that a slow download keeps no transaction open."""
    spool = tempfile.SpooledTemporaryFile(chunks.CHUNK_BYTES)  # noqa: SIM115
    spool.writelines(pieces)
    spool.seek(0)

    def read() -> Iterator[bytes]:
        with spool:
            yield from iter(lambda: spool.read(chunks.CHUNK_BYTES), b"")

    return read()


def changes(site: Installation, actor: Person, name: str, batch: str | None = None) -> list[Change]:
    """Applied to what was delivered, they give the labels of the whole project's export."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        own = (
            all_batches(session, project)
            if batch is None
            else [named_batch(session, project, batch)]
        )
    sealed = [one for one in own if one.sealed_at is not None]
    each = project.each_question() if sealed else []
    return [
        change
        for one in each
        for change in _changes(site.about(one.question.number), project.id, sealed)
    ]


def _changes(site: Installation, project_id: int, sealed: Sequence[Batch]) -> Iterator[Change]:
    _, labels = current_verdict(site, project_id)
    with view(site, project_id) as (session, project, ledger, cache):
        space, removed = cache.known(session, project).space, ledger.tally.removed
        translated = {one.start: one.labels for one in cache.deliveries(session, project)}
    none, question = Lineage.of(project).none_label, project.question
    for batch in (one for one in sealed if delivery_version(one, project)):
        with site.database.read() as session:
            delivered = load_delivery(session, batch, project).labels
        then, start = batch.about["questions"][str(question.number)], batch.rows.start
        now = labels[start : batch.rows.stop]
        old = _texts(delivered, space, then["classes"], then["none"])
        new = _texts(now, space, question.classes, none)
        places = np.flatnonzero((old != new) | ((delivered < 0) != (now < 0))).tolist()
        ids = _ids(site, project, [start + at for at in places])
        for at in places:
            change = RESTORED if delivered[at] < 0 else CORRECTED
            if start + at in removed:
                change = REMOVED
            elif delivered[at] >= 0 and (
                translated[start][at] < 0 or translated[start][at] == now[at]
            ):
                change = CLASSES_CHANGED
            yield Change(ids[start + at], str(batch.name), question.name, old[at], new[at], change)


def _texts(
    labels: np.ndarray, space: LabelSpace, classes: list[str], none: int | None
) -> np.ndarray:
    """As an export's cells hold them."""
    distinct, places = np.unique(labels, return_inverse=True)
    texts = ["" if one in (none, -1) else space.text(one, classes) for one in distinct.tolist()]
    return np.array(texts, object)[places]


def _ids(site: Installation, project: Project, rows: list[int]) -> dict[int, str]:
    """As they were delivered: a removed item may have given up its own since."""
    with site.database.read() as session:
        ids = ids_of(session, project.id, rows)
    return {row: id_.removesuffix(f"{REPLACED}{row})") for row, id_ in ids.items()}
