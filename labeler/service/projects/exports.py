"""What a project hands back: its labels, its log, its guarantee, its diagrams and its graph."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import aliased

from labeler.errors import InputError
from labeler.estimation.steps import Document
from labeler.pools.exchange.label_studio_out import labeling_interface, write_tasks
from labeler.pools.export import (
    FORMATS,
    LABEL_NUMBERS,
    TEST,
    TRAIN,
    check_row_count,
    export_header,
    write_rows,
)
from labeler.pools.pool import HIDDEN_ROLES
from labeler.sampling.completion.result import Completion
from labeler.service.access import Person, viewable_project
from labeler.service.estimates import published
from labeler.service.estimates.awaiting import await_results
from labeler.service.estimates.fitting import exported_completion
from labeler.service.estimates.proof import proof
from labeler.service.installation import Installation
from labeler.service.items.identifying import naming_columns
from labeler.service.items.stored import stored_items, stored_pictures
from labeler.service.items.views import all_ids
from labeler.service.jobs import kinds
from labeler.service.labels.lines import INFERRED
from labeler.service.project_view import results_view
from labeler.service.projects.provenance import provenance
from labeler.store.models import Assignment, Entry, Item, Picture, Project, User
from labeler.store.states import EntryKind
from labeler.wording import quoted

LABEL_STUDIO, INTERFACE = "label-studio", "label-studio-interface"
PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
CONTENTS: dict[str, Sequence[str]] = {
    "labels": [*FORMATS],
    "answers": [*FORMATS],
    "guarantee": ["json"],
    "diagrams": ["json"],
    "convergence": [*PICTURES, *FORMATS],
    "graph": ["graphml"],
    INTERFACE: ["xml"],
}
"""Each export's formats, all of which a saved version keeps. Labels also go to `LABEL_STUDIO`."""
AWAITED = {
    "labels": (kinds.FIT,),
    "guarantee": (kinds.FIT,),
    "diagrams": kinds.STANDING,
    "convergence": kinds.STANDING,
    "report": kinds.STANDING,
}
"""The jobs that each export waits for. The others are read straight from the log."""
LOG_HEADER = [
    *("position", "time", "event", "person", "simulated", "query", "id", "label"),
    *("phase", "reason", "seconds", "note", "unsure", "suggested", "uniform_draw"),
]
LOG_NUMBERS = {"position": int, "query": int, "seconds": float}

Row = Sequence[str | float | int | None]
PATIENCE_SECONDS = 30.0
_ENTRIES_AT_ONCE = 5_000


@dataclass(frozen=True)
class Download:
    filename: str
    mime: str
    chunks: Iterator[bytes]
    columns: Mapping[str, type] | None = None
    """Of a table: what each holds."""


def await_current(
    site: Installation,
    actor: Person,
    name: str,
    content: str,
    patience: float | None = None,
    revision: int | None = None,
) -> Project:
    """Wait up to `patience` seconds until an export would reflect every answer so far.

    Someone who asks again gives the `revision` of their refusal, so that a busy project's export
    does not chase ever newer answers.
    """
    with site.database.read() as session:
        project = viewable_project(session, actor, name)
    wanted = project.revision if revision is None else min(max(revision, 0), project.revision)
    seconds = PATIENCE_SECONDS if patience is None else patience
    await_results(site, project.id, wanted, AWAITED.get(content, ()), seconds)
    return project


def export(
    site: Installation,
    actor: Person,
    name: str,
    content: str = "labels",
    format: str = "csv",
    patience: float | None = None,
    revision: int | None = None,
    positive_class: str | None = None,
) -> Download:
    """It first waits, as `await_current` does."""
    if content not in CONTENTS:
        raise InputError(f"An export holds one of {', '.join(CONTENTS)}; not {content!r}.")
    published.ask_for_diagram(site, actor, name, positive_class)
    project = await_current(site, actor, name, content, patience, revision)
    if content == "guarantee":
        return _json_download(f"{project.name}-guarantee", proof(site, actor, name))
    if content == "diagrams":
        with site.database.read() as session:
            document = {"provenance": provenance(session, project)}
        document |= published.current_estimates(site, actor, name, positive_class)
        history = published.history(site, actor, name, positive_class)
        return _json_download(f"{project.name}-diagrams", document | {"history": history})
    if content == "convergence":
        estimates = published.current_estimates(site, actor, name, positive_class)
        return _convergence(project, estimates, format)
    if content == "graph":
        return Download(f"{project.name}.graphml", "application/xml", _graphml(site, actor, name))
    if content == INTERFACE:
        return _interface(site, project)
    if content == "labels":
        header, rows = (
            _label_header(project),
            _label_rows(site, actor, name, split=project.test_items > 0),
        )
        if format == LABEL_STUDIO:
            return _tasks(site, project, header, rows)
    else:
        header, rows = LOG_HEADER, _log_rows(site, project)
    check_row_count(format, project.item_count if content == "labels" else project.log_length)
    numbers = LABEL_NUMBERS if content == "labels" else LOG_NUMBERS
    return table_download(f"{project.name}-{content}", format, header, rows, numbers)


def table_download(
    stem: str,
    format: str,
    header: Sequence[str],
    rows: Iterable[Row],
    numbers: Mapping[str, type] = LABEL_NUMBERS,
) -> Download:
    chunks = write_rows(format, header, rows, numbers)
    columns = {name: numbers.get(name, str) for name in header}
    return Download(f"{stem}.{format}", FORMATS[format], chunks, columns)


def _convergence(project: Project, estimates: Document, format: str) -> Download:
    from labeler.studies import convergence_plot as plot

    stem, title = f"{project.name}-convergence", project.name
    if format not in PICTURES:
        return table_download(
            stem, format, plot.HEADER, plot.convergence_rows(estimates), plot.NUMBERS
        )
    if len(project.classes) > 2:
        title += f": {quoted(estimates['positive_class'])} against the rest"
    picture = plot.convergence_picture(estimates, title, format)
    return Download(f"{stem}.{format}", PICTURES[format], iter([picture]))


def _json_download(stem: str, document: object) -> Download:
    chunks = iter([json.dumps(document).encode() + b"\n"])
    return Download(f"{stem}.json", "application/json", chunks)


def _tasks(
    site: Installation, project: Project, header: list[str], rows: Iterable[Row]
) -> Download:
    pictures: Iterable[tuple[bytes, str]] = ()
    if project.has_pictures:
        parts = (Picture.screen, Picture.mime)
        stored = (stored_pictures(site, project.id, project.item_count, part) for part in parts)
        pictures = zip(*stored, strict=True)
    chunks = write_tasks(header, rows, pictures)
    return Download(f"{project.name}-label-studio.json", "application/json", chunks)


def _interface(site: Installation, project: Project) -> Download:
    """It shows what annotators see here."""
    with site.database.read() as session:
        unseen = set() if project.show_ids else naming_columns(session, project)
    header, names = _label_header(project), [column["name"] for column in project.columns]
    visible = zip(_shown_and_hidden(project)[0], header[3:], strict=False)
    shown = [exported for at, exported in visible if names[at] not in unseen]
    text = labeling_interface(header, shown, project.classes, project.has_pictures)
    return Download(f"{project.name}-label-studio.xml", "application/xml", iter([text.encode()]))


def _label_header(project: Project) -> list[str]:
    shown, hidden = _shown_and_hidden(project)
    names = [project.columns[at]["name"] for at in shown + hidden]
    return export_header(names, len(hidden), split=project.test_items > 0)


def _shown_and_hidden(project: Project) -> tuple[list[int], list[int]]:
    hidden = [at for at, column in enumerate(project.columns) if column["role"] in HIDDEN_ROLES]
    return sorted(set(range(len(project.columns))).difference(hidden)), hidden


def _label_rows(site: Installation, actor: Person, name: str, split: bool) -> Iterator[Row]:
    with results_view(site, actor, name) as (session, project, ledger, cache):
        guarantee, known = cache.guarantee(session, project), cache.known(session, project)
        tally = ledger.tally
        given = {
            row: (label, tally.source(row), tally.support(row))
            for row, label in tally.labels.items()
        }
        held_out = set(tally.held_out)
    return _joined(
        site, project, given, held_out, split, exported_completion(site, project, guarantee, known)
    )


def _joined(
    site: Installation,
    project: Project,
    given: dict[int, tuple[int, str, float]],
    held_out: set[int],
    split: bool,
    completion: Completion | None,
) -> Iterator[Row]:
    """A test item never gets an inferred label, which a model could then be scored against."""
    inferred = completion.labels.tolist() if completion else []
    confidence = completion.confidence.tolist() if completion else []
    parts = _shown_and_hidden(project)
    for row, (id_, stored) in enumerate(stored_items(site, project.id, project.item_count)):
        cells = json.loads(stored)
        shown, hidden = ([cells[at] for at in part] for part in parts)
        if split:
            hidden.insert(0, TEST if row in held_out else TRAIN)
        if row in given:
            label, source, sureness = given[row]
        elif row < len(inferred) and row not in held_out:
            label, source, sureness = inferred[row], INFERRED, confidence[row]
        else:
            yield [id_, "", "", *shown, None, *hidden]
            continue
        yield [id_, project.classes[label], source, *shown, round(sureness, 4), *hidden]


def _log_rows(site: Installation, project: Project) -> Iterator[Row]:
    subject, about_someone = aliased(User), (EntryKind.SET_ASIDE, EntryKind.RESTORE)
    entries = (
        select(
            Entry,
            User.name,
            User.simulated,
            Item.id,
            Assignment.phase,
            Assignment.reason,
            Assignment.audit,
            subject.name,
        )
        .outerjoin(User, User.id == Entry.user_id)
        .outerjoin(subject, (subject.id == Entry.subject) & Entry.kind.in_(about_someone))
        .outerjoin(Assignment, Assignment.id == Entry.query_id)
        .outerjoin(Item, (Item.project_id == Entry.project_id) & (Item.row == Entry.row))
        .where(Entry.project_id == project.id)
        .order_by(Entry.position)
    )
    for start in range(0, project.log_length, _ENTRIES_AT_ONCE):
        stop = min(start + _ENTRIES_AT_ONCE, project.log_length)
        with site.database.read() as session:
            page = session.execute(entries.where(Entry.position.between(start + 1, stop))).all()
        for entry, person, simulated, id_, phase, reason, uniform, about in page:
            yield [
                entry.position,
                datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="milliseconds"),
                *(
                    entry.kind,
                    person or "",
                    "yes" if simulated else "no",
                    entry.query_id,
                    id_ or "",
                ),
                "" if entry.label is None else project.classes[entry.label],
                *(phase or "", reason or ""),
                None if entry.seconds is None else round(entry.seconds, 3),
                f"{entry.subject} per item"
                if entry.kind == EntryKind.REQUIRE
                else about or entry.note,
                *("yes" if mark else "no" for mark in (entry.unsure, entry.suggested, uniform)),
            ]


def _graphml(site: Installation, actor: Person, name: str) -> Iterator[bytes]:
    from labeler.sampling.graph.interchange import graphml_chunks

    with results_view(site, actor, name) as (session, project, _, cache):
        geometry = cache.geometry(session, project)
    with site.database.read() as session:
        return graphml_chunks(geometry, all_ids(session, project))
