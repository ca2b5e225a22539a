"""Saved versions, and their exports."""

import gzip
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.errors import InputError, NotFoundError, QuestionNeededError
from labeler.loop.steps import Document
from labeler.pools.export import FORMATS
from labeler.pools.formats.label_studio_export import write_tasks
from labeler.pools.formats.table_export import Batch, as_rows, jsonl_batches
from labeler.pools.kinds.base import NO_PART, Part
from labeler.service import arrays
from labeler.service.access import Person, viewable_project
from labeler.service.exports.download import (
    RIS,
    Download,
    Row,
    batches_download,
    references_download,
)
from labeler.service.exports.labels import LABEL_STUDIO
from labeler.service.installation import Installation
from labeler.service.items.stored import REPLACED, column_batches
from labeler.service.items.views import pool_kind
from labeler.service.projects.exports import OF_ITEMS
from labeler.service.text import name_key
from labeler.store import chunks
from labeler.store.database import named_question
from labeler.store.models import FIRST_QUESTION, MediaPart, Project, Version
from labeler.wording import listing

ROWS = "jsonl"
"""The format in which tables are kept. The others are written from it."""
UNCHECKED = "unchecked"
"""A kept file that is no export: the places of the labels that nobody had checked."""
_KINDS = {kind.__name__: kind for kind in (int, float, str, list)}


def list_versions(site: Installation, actor: Person, name: str) -> list[Version]:
    """Newest first."""
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        own = select(Version).filter_by(project_id=project.id)
        saved = session.scalars(own.order_by(Version.saved_at.desc(), Version.key))
        return [*filter(None, (_as_asked(session, version, project) for version in saved))]


def get_version(site: Installation, actor: Person, name: str, version: str) -> Version:
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
        found = session.get(Version, (project.id, name_key(version)))
        if found and (asked := _as_asked(session, found, project)):
            return asked
    if found:
        raise NotFoundError(f"The version {found.name!r} does not hold {project.question.name!r}.")
    saved = [one.name for one in list_versions(site, actor, name)]
    others = f"It has {listing(saved, 10)}." if saved else "None has been saved."
    raise NotFoundError(f"{project.name!r} has no version named {version!r}. {others}")


def _as_asked(session: Session, version: Version, project: Project) -> Version | None:
    """With the files of the project's question; or, if it needs one, with those of the whole."""
    held = {file.get("question", FIRST_QUESTION) for file in version.files}
    number = None if project.needs_question else project.question.number
    if len(held) == 1:
        return version if number in held or named_question(session) is None else None
    if number not in held:
        return None
    files = [file for file in version.files if file["question"] == number]
    about = version.about
    if number is not None:
        whole = (file for file in version.files if file["question"] is None)
        files += [file | {"content": f"{file['content']} of all questions"} for file in whole]
        about = about["questions"][str(number)]
    columns = {column: getattr(version, column) for column in Version.__table__.columns.keys()}  # noqa: SIM118
    return Version(**columns | {"files": files, "about": about})


def formats_in(version: Version) -> dict[str, dict[str, Document]]:
    """By content and then format, the kept file that gives it."""
    offered: dict[str, dict[str, Document]] = {}
    for file in (one for one in version.files if one["content"] != UNCHECKED):
        formats = FORMATS if "columns" in file else [file["format"]]
        offered.setdefault(file["content"], {}).update(dict.fromkeys(formats, file))
    if "questions" in version.about:
        return offered
    offered["labels"][LABEL_STUDIO] = offered["labels"][ROWS]
    for content in offered.keys() & OF_ITEMS:
        offered[content][RIS] = offered[content][ROWS]
    return offered


def kept_as(content: str, by: str | None) -> str:
    """Shares and differences are kept for each column that groups the items."""
    return content if by is None else f"{content} by {by}"


def export_version(
    site: Installation,
    actor: Person,
    name: str,
    version: str,
    content: str = "labels",
    format: str = "csv",
    by: str | None = None,
) -> Download:
    return export_kept(site, get_version(site, actor, name, version), kept_as(content, by), format)


def export_kept(site: Installation, saved: Version, content: str, format: str) -> Download:
    """An export that has only one format comes in that one."""
    offered = formats_in(saved)
    if content not in offered and "questions" in saved.about:
        raise QuestionNeededError(
            f"Of all its questions, the version holds {', '.join(offered)}. For {content!r}, name "
            "the question that you mean (--question)."
        )
    if content not in offered:
        raise InputError(f"The version holds {', '.join(offered)}; not {content!r}.")
    formats = offered[content]
    format = next(iter(formats)) if len(formats) == 1 else format
    if format not in formats:
        raise InputError(f"There is no format {format!r}. Choose from: {', '.join(formats)}.")
    file, origin = formats[format], saved.about["provenance"]
    question = origin.get("question") if file.get("question") else None
    stem = "-".join(filter(None, [origin["project"], question, saved.name, content]))
    if format == file["format"]:
        return Download(f"{stem}.{file['extension']}", file["mime"], _bytes(site, saved, file))
    columns = {column: _KINDS[kind] for column, kind in file["columns"]}
    if format == RIS:
        return references_download(stem, list(columns), _rows(site, saved, file))
    if format == LABEL_STUDIO:
        rows, media = _rows(site, saved, file), _media(site, saved, file)
        tasks = write_tasks(
            list(columns), rows, _unchecked(site, saved), media, list in columns.values()
        )
        return Download(f"{stem}.json", "application/json", tasks)
    return batches_download(stem, format, list(columns), _batches(site, saved, file), columns)


def _bytes(site: Installation, version: Version, file: Document) -> Iterator[bytes]:
    with _opened(site, version, file) as stream:
        while piece := stream.read(chunks.CHUNK_BYTES):
            yield piece


def _rows(site: Installation, version: Version, file: Document) -> Iterator[Row]:
    return as_rows(_batches(site, version, file))


def _batches(site: Installation, version: Version, file: Document) -> Iterator[Batch]:
    with site.database.read() as session:
        holds_json = pool_kind(session.get_one(Project, version.project_id)).holds_json
    with _opened(site, version, file) as stream:
        kinds = {column: _KINDS[kind] for column, kind in file["columns"]}
        yield from jsonl_batches(stream, kinds, holds_json)


def _unchecked(site: Installation, version: Version) -> set[int]:
    """A version of release 2 has no such file."""
    kept = (b"".join(_bytes(site, version, f)) for f in version.files if f["content"] == UNCHECKED)
    return set(json.loads(next(kept, "[]")))


def _media(site: Installation, version: Version, file: Document) -> Iterable[Part]:
    """An item's picture or clip never changes, so a version keeps no copy."""
    with site.database.read() as session:
        exported = pool_kind(session.get_one(Project, version.project_id)).exported_part
    if not exported:
        return ()
    batches = column_batches(site, version.project_id, range(version.about["rows"]), ())
    ids = enumerate(id_ for batch in batches for id_ in batch.ids.to_pylist())
    # An item that was removed since may have given up its id.
    rows = {id_.removesuffix(f"{REPLACED}{at})"): at for at, id_ in ids}

    def part(row: Row) -> Part:
        with site.database.read() as session:
            at = rows[str(row[0])]
            stored = session.get(MediaPart, (version.project_id, at, exported[0]))
            return Part(stored.mime, stored.content) if stored else NO_PART

    return map(part, _rows(site, version, file))


@contextmanager
def _opened(site: Installation, version: Version, file: Document) -> Iterator[gzip.GzipFile]:
    """From a copy, so that a slow download keeps no transaction open."""
    with tempfile.TemporaryFile() as spool:
        with site.database.read() as session:
            chunks.read_stream(session, arrays.owner(version.project_id), file["chunks"], spool)
        if not spool.tell():
            raise NotFoundError("The project has been deleted.")
        spool.seek(0)
        with gzip.GzipFile(fileobj=spool, mode="rb") as stream:
            yield stream
