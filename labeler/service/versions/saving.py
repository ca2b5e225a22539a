"""Saving a version. It keeps the exports themselves, so nothing that comes later can reach it."""

import gzip
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict

from sqlalchemy.orm import Session

from labeler.advice import KEEP_GOING
from labeler.errors import ConflictError
from labeler.extras import has_extra
from labeler.loop.steps import Document
from labeler.pools.export import FORMATS
from labeler.service import arrays, audit_log
from labeler.service.access import Person, loaded_project, lock_project
from labeler.service.events import Action
from labeler.service.exports.download import Download
from labeler.service.exports.labels import TAG_COLUMNS, tag_columns_download, unchecked_places
from labeler.service.installation import Installation
from labeler.service.projects import exports, predictions
from labeler.service.projects.methods import methods
from labeler.service.projects.overview import overview
from labeler.service.projects.settings import QUESTION_SETTINGS, ProjectSettings
from labeler.service.projects.shares import group_columns, shares
from labeler.service.results import published
from labeler.service.results.awaiting import await_classifier
from labeler.service.text import MAX_NOTE, checked_address_name, checked_text, name_key
from labeler.service.versions.reading import ROWS, UNCHECKED, get_version, kept_as
from labeler.store import chunks
from labeler.store.models import Project, Version

Report = Callable[[Installation, Person, str, str], Download]
"""Makes the report of a project and a version, given by name. It waits for nothing."""

_PACKING = 3  # gzip's level: nearly as small as the default, in a third of the time


def save_version(
    site: Installation,
    actor: Person,
    name: str,
    version: str,
    report: Report,
    note: str = "",
    patience: float | None = None,
) -> Version:
    """It first waits, as an export does, for the results of every answer so far."""
    version = checked_address_name(version, "A version's name")
    note = checked_text(note.strip(), "A note", MAX_NOTE)
    asked, site = site, site.about(None)
    with site.database.read() as session:
        project = loaded_project(session, actor, name)
        _require_free(session, project, version)
    shown: dict[int, str | None] = {}
    for number in (question.number for question in project.questions):
        shown[number] = overview(site.about(number), actor, name).class_to_show
        published.ask_for_diagram(site.about(number), actor, name, shown[number])
    exports.await_current(site, actor, name, "report", patience)
    exports.await_current(site, actor, name, "labels", patience)
    for about_one in project.each_question():
        await_classifier(site.about(about_one.question.number), about_one, project.revision)
    saved = Version(project_id=project.id, key=name_key(version), name=version, note=note, files=[])
    try:
        with site.pinned() as pinned:
            saved.saved_at, saved.saved_by = pinned.now(), actor.name
            each = {}
            for number, positive in shown.items():
                one = pinned.about(number)
                each[str(number)] = _about(one, actor, name)
                for content, format, file in _exports(one, actor, name, positive):
                    keep(site, saved, content, format, file, number)
                keep(site, saved, "report", "html", report(one, actor, name, version), number)
            for content in (*exports.OF_ITEMS, "answers") if len(each) > 1 else ():
                file = exports.export(pinned, actor, name, content, ROWS, revision=0)
                keep(site, saved, content, ROWS, file, None)
            saved.about = _about_all(each)
    except BaseException:
        discard(site, saved)
        raise
    # Only a refusal discards the files: a commit that seems to fail may have gone through.
    try:
        with site.database.write() as session:
            project = lock_project(session, project.id)
            _require_free(session, project, version)
            session.add(saved)
            audit_log.record(session, site.now(), actor, Action.VERSION_SAVED, version, project)
    except ConflictError:
        discard(site, saved)
        raise
    return get_version(asked, actor, name, version)


def _require_free(session: Session, project: Project, version: str) -> None:
    if taken := session.get(Version, (project.id, name_key(version))):
        raise ConflictError(
            f"{project.name!r} already has a version named {taken.name!r}, and a version never "
            "changes. Choose another name."
        )


def _about(pinned: Installation, actor: Person, name: str) -> Document:
    with pinned.database.read() as session:
        project = loaded_project(session, actor, name)
    advice = published.current_estimates(pinned, actor, name)["advice"]
    return asdict(methods(pinned, actor, name)) | {
        "settings": ProjectSettings.of(project).columns(),
        "answers": project.spent,
        "rows": project.pool.item_count,
        "labeled": overview(pinned, actor, name).labeled,
        **{key: advice and getattr(advice, key) for key in ("verdict", "headline")},
        "guarantee": advice.guarantee if advice and advice.promises_labels else None,
    }


def _about_all(each: dict[str, Document]) -> Document:
    """`each` is by the question's number. The whole is stable if they all are."""
    first, *others = each.values()
    if not others:
        return first
    verdicts = {one["verdict"] for one in each.values()}
    return first | {
        "questions": each,
        "verdict": verdicts.pop() if len(verdicts) == 1 else KEEP_GOING,
        "headline": None,
        "guarantee": None,
        "labeled": min(one["labeled"] for one in each.values()),
        "paragraph": "\n\n".join(one["paragraph"] for one in each.values()),
        "references": sorted({work for one in each.values() for work in one["references"]}),
        "settings": {k: v for k, v in first["settings"].items() if k not in QUESTION_SETTINGS},
        "provenance": {
            k: v for k, v in first["provenance"].items() if k not in ("question", "classes")
        },
    }


def _exports(
    pinned: Installation, actor: Person, name: str, shown: str | None
) -> Iterator[tuple[str, str, Download]]:
    """A table is kept once, as rows, and a chart only where it can be drawn."""
    left_out = {*FORMATS, *(() if has_extra("plots") else exports.PICTURES)} - {ROWS}
    for content, formats in exports.CONTENTS.items():
        for format in (one for one in formats if one not in left_out):
            positive = shown if content == "convergence" else None
            file = exports.export(
                pinned, actor, name, content, format, revision=0, positive_class=positive
            )
            yield content, format, file
    with pinned.database.read() as session:
        project = loaded_project(session, actor, name)
    for by in group_columns(pinned, project) if shares(pinned, actor, name).draws else ():
        found = shares(pinned, actor, name, by)
        for content in (exports.SHARES, exports.DIFFERENCES):
            yield kept_as(content, by), ROWS, exports.shares_download(name, found, content, ROWS)
    if project.question.multilabel:
        yield TAG_COLUMNS, ROWS, tag_columns_download(pinned, actor, name, ROWS)
    yield UNCHECKED, "json", unchecked_places(pinned, actor, name)
    with suppress(ConflictError):  # There is none until two classes are answered.
        yield "model", "labeler", predictions.export_model(pinned, actor, name, revision=0)


def keep(
    site: Installation,
    version: Version,
    content: str,
    format: str,
    file: Download,
    question: int | None,
    kind: str = arrays.VERSION,
) -> None:
    """`question` is the number of the one that the file is of, or None for all."""
    name = f"{kind}/{secrets.token_hex(12)}"
    kept: Document = {"content": content, "format": format, "mime": file.mime, "chunks": name}
    kept |= {"extension": file.filename.rpartition(".")[2], "question": question}
    if file.columns is not None:
        kept["columns"] = [[column, own.__name__] for column, own in file.columns.items()]
    version.files.append(kept)
    with tempfile.TemporaryFile() as spool:
        with gzip.GzipFile(fileobj=spool, mode="wb", compresslevel=_PACKING) as packed:
            packed.writelines(file.chunks)
        spool.seek(0)
        chunks.write_stream(site.database, arrays.owner(version.project_id), name, spool)


def discard(site: Installation, version: Version) -> None:
    written = [file["chunks"] for file in version.files]
    chunks.remove(site.database, arrays.owner(version.project_id), written)
