"""The export of the log: a row for everything that was done."""

from collections.abc import Iterator
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import aliased

from labeler.documents import Label
from labeler.label_space import TAG_SEPARATOR
from labeler.pools.export import (
    check_row_count,
)
from labeler.pools.labels.class_names import NONE_OF_THESE
from labeler.service.answer_log.class_changes import Names
from labeler.service.answer_log.entries import (
    ClassesNamed,
    ImportUndone,
    LogEntry,
    Remove,
    Require,
    from_columns,
)
from labeler.service.exports.download import (
    Download,
    Row,
    table_download,
)
from labeler.service.installation import Installation
from labeler.service.lineage import ClassChange
from labeler.store.items import ids_of
from labeler.store.models import Assignment, Entry, Project, User, stored_label
from labeler.store.states import EntryKind

LOG_HEADER = [
    *("position", "time", "event", "person", "simulated", "query", "id", "label"),
    *("phase", "reason", "seconds", "note", "unsure", "suggested", "uniform_draw"),
    *("label_as_given", "guidelines", "import", "saw_suggestions"),
]
LOG_NUMBERS = {"position": int, "query": int, "seconds": float, "guidelines": int, "import": int}
_ENTRIES_AT_ONCE = 5_000


def log_download(site: Installation, project: Project, format: str) -> Download:
    check_row_count(format, project.log_length)
    header = LOG_HEADER + ["question"] * (len(project.questions) > 1)
    rows = (row[: len(header)] for row in _log_rows(site, project))
    return table_download(f"{project.stem}-answers", format, header, rows, LOG_NUMBERS)


def _log_rows(site: Installation, project: Project) -> Iterator[Row]:
    subject, about_someone = aliased(User), (EntryKind.SET_ASIDE, EntryKind.RESTORE)
    entries = (
        select(
            Entry,
            User.name,
            User.simulated,
            Assignment.phase,
            Assignment.reason,
            Assignment.uniform_draw,
            subject.name,
        )
        .outerjoin(User, User.id == Entry.user_id)
        .outerjoin(subject, (subject.id == Entry.subject) & Entry.kind.in_(about_someone))
        .outerjoin(Assignment, Assignment.id == Entry.query_id)
        .where(Entry.project_id == project.id)
        .order_by(Entry.position)
    )
    with site.database.read() as session:
        now = session.get_one(Project, project.id)
        wanted = (
            now.each_question() if project.needs_question else [now.about(project.question.number)]
        )
        count = now.pool.item_count  # An unfinished import may have logged labels of later rows.
        each = {one.question.number: (one.question.name, Names(session, one)) for one in wanted}
    entries = entries.where(Entry.question.is_(None) | Entry.question.in_(each))
    for start in range(0, project.log_length, _ENTRIES_AT_ONCE):
        stop = min(start + _ENTRIES_AT_ONCE, project.log_length)
        with site.database.read() as session:
            page = session.execute(entries.where(Entry.position.between(start + 1, stop))).all()
            rows = {found[0].row for found in page if found[0].row is not None}
            ids = ids_of(session, project.id, (row for row in rows if row < count))
        for entry, person, simulated, phase, reason, uniform, about in page:
            typed, label = from_columns(entry), stored_label(entry)
            question, names = each.get(entry.question or 0) or ("", next(iter(each.values()))[1])
            uniform = entry.uniform_draw if entry.incidental else uniform
            yield [
                entry.position,
                datetime.fromtimestamp(entry.at, UTC).isoformat(timespec="milliseconds"),
                *(
                    entry.kind,
                    person or "",
                    "yes" if simulated else "no",
                    entry.query_id,
                    "" if entry.row is None else ids.get(entry.row, ""),
                ),
                "" if label is None else _cell(names.today(label)),
                *(phase or "", reason or ""),
                None if entry.seconds is None else round(entry.seconds, 3),
                about or _in_words(typed) or entry.note,
                *("yes" if mark else "no" for mark in (entry.unsure, entry.suggested, uniform)),
                "" if label is None else _cell(names.then(label, entry.position)),
                entry.guidelines,
                typed.undone_import
                if isinstance(typed, ImportUndone | Remove)
                else entry.import_id,
                "yes" if entry.saw_suggestions else "no",
                question,
            ]


def _cell(label: Label) -> str:
    return label if isinstance(label, str) else TAG_SEPARATOR.join(label) or NONE_OF_THESE


def _in_words(entry: LogEntry) -> str:
    """For the entries whose stored note is not written for people."""
    if isinstance(entry, ClassesNamed):
        return ClassChange.parse(entry.change).words
    return f"{entry.answers_per_item} per item" if isinstance(entry, Require) else ""
