"""Filling a new project from another, as that was at one moment.

Rows, log entries and arrays are copied as stored. The lists here name what is not copied, so that
whatever a project gains later is copied too.
"""

from collections.abc import Iterator, Mapping
from itertools import chain, count
from typing import Any

from sqlalchemy import ColumnElement, func, insert, select
from sqlalchemy.orm import Session

from labeler.errors import NotFoundError
from labeler.service import arrays, measures
from labeler.service.answer_log.batches import all_batches
from labeler.service.events import REDRAWING, STRATEGY_CHANGED, Action
from labeler.service.importing import commit, items
from labeler.service.importing.plans import Plan, Preview
from labeler.service.items.stored import PARTS_AT_ONCE
from labeler.service.jobs.work import Work
from labeler.service.projects.copies import settings_afresh
from labeler.service.projects.lifecycle import delete_contents
from labeler.service.projects.settings import QUESTION_SETTINGS
from labeler.store import disk_space
from labeler.store.models import (
    FIRST_QUESTION,
    Assignment,
    Base,
    Batch,
    Chunk,
    Entry,
    Event,
    ItemBlock,
    ItemKeys,
    MediaPart,
    Member,
    ModelReply,
    Project,
    Prompt,
    Question,
    User,
)
from labeler.store.states import EntryKind, QueryState, Status
from labeler.wording import counted, quoted

_ROWS_AT_ONCE = 1_000
_OWN_COLUMNS = {
    *("id", "project_id", "name", "key", "status", "created_at", "handle_key", "log_length"),
    *("row_version", "revision", "inputs_version", "fit", "pause_has_fired", "paused_itself_at"),
}
_OWN_ARRAYS = {arrays.FIT, arrays.VERSION, arrays.PREDICTIONS}
_OWN_ARRAYS |= {arrays.CLASSIFIER, arrays.EVERY_ROW, arrays.PREPARED, *arrays.REPLACED.values()}
_ARRAYS_OF_LABELS = {arrays.FREEZE, arrays.DESIGN, arrays.SEALED}
_COLUMNS_OF_LABELS = {"spent", "is_guaranteed", "guaranteed_at"}
_ENTRIES_OF_LABELS = Entry.query_id.is_not(None) | Entry.kind.in_(
    [
        *(EntryKind.IMPORT, EntryKind.IMPORTED_ANSWER, EntryKind.ANSWERS_IMPORTED),
        *(EntryKind.RULING, EntryKind.GOLD, EntryKind.RETIRE_GOLD, EntryKind.SETTLE),
        *(EntryKind.PUT_BACK, EntryKind.REQUEST, EntryKind.SET_ASIDE, EntryKind.RESTORE),
        *(EntryKind.VOUCH, EntryKind.UNVOUCH, EntryKind.FREEZE, EntryKind.FREEZES_VOIDED),
        *(EntryKind.FALLBACK_IMPORT, EntryKind.IMPORT_BEGUN, EntryKind.IMPORT_ENDED),
        *(EntryKind.FREEZES_FORGOTTEN, EntryKind.DESIGN, EntryKind.DRAW),
    ]
)


def plan_copy(work: Work, project: Project) -> Plan:
    """Options: source, labels. With the files of `items.plan_project`, those give the items."""
    with work.site.database.read() as session:
        source = _source(work, session)
        if "pool" not in work.files:
            measures.require_prepared(source, "A copy")
        people = select(Member).join(User).where(Member.project_id == source.id, ~User.simulated)
        team = {member.user_id: member.role for member in session.scalars(people)}
        unimported = [one for one in all_batches(session, source) if one.first_row is None]
    if "pool" in work.files:
        plan = items.plan_project(work, project)
        plan.switch.append(lambda _, copy: _ask_the_same(copy, source))
    else:
        which = "with" if work.option("labels") else "without"
        note = f"The copy gets {counted(source.pool.present_count, 'item')}, {which} their labels."
        detail = f"from {source.name}, {which} its labels"
        plan = Plan(Action.PROJECT_COPIED, detail, preview=Preview(notes=[note]))
        plan.notes += [
            f"The batch {quoted(str(one.name))} is not imported yet, so the copy lacks its "
            f"{counted(one.item_count or 0, 'item')}."
            for one in unimported
        ]
        plan.outdates_estimates = True
        plan.stage.append(lambda: _stage_copy(work, plan))

    def copy_team(session: Session, copy: Project) -> None:
        for user_id, role in team.items():
            session.merge(Member(project_id=copy.id, user_id=user_id, role=role))

    plan.switch.insert(0, copy_team)
    return plan


def _ask_the_same(copy: Project, source: Project) -> None:
    """The copy was created with the first question's settings."""
    for number, one in enumerate(source.each_question(), FIRST_QUESTION):
        if number > FIRST_QUESTION:
            settings = settings_afresh(one).columns()
            own = {key: settings[key] for key in QUESTION_SETTINGS}
            copy.questions.append(Question(number=number, **own))
        copy.questions[-1].name = one.question.name
        copy.questions[-1].class_keys = one.question.class_keys


def _source(work: Work, session: Session) -> Project:
    source = session.get(Project, work.option("source"))
    if source is None or source.status == Status.DELETING:
        raise NotFoundError("The project to copy has been deleted.")
    return source


def _stage_copy(work: Work, plan: Plan) -> None:
    """The counts and settings are those of the same moment as the rows, so it completes `plan`."""
    labels = bool(work.option("labels"))
    with work.site.database.read() as then:
        source = _source(work, then)
        asked = select(Question).filter_by(project_id=source.id).order_by(Question.number)
        questions = then.scalars(asked).all()  # The log has the answers to removed ones too.
        _copy_items(work, then, source)
        _copy_prompts(work, then, source)
        _copy_arrays(work, then, source, _OWN_ARRAYS if labels else _OWN_ARRAYS | _ARRAYS_OF_LABELS)
        log_length = _copy_log(work, then, source, labels)
        batches = [_copy_of(one, labels) for one in all_batches(then, source) if one.stop_row]
        # The history's marks and the methods paragraph tell from these how the labels came about.
        wanted = (Event.project_id == source.id) & Event.action.in_([*REDRAWING, STRATEGY_CHANGED])
        events = [*chain(*_rows(then, Event, wanted, _ROWS_AT_ONCE))] if labels else []

    def take_over(session: Session, project: Project) -> None:
        left = _OWN_COLUMNS if labels else _OWN_COLUMNS | _COLUMNS_OF_LABELS
        for question in questions:
            if question.number > FIRST_QUESTION:
                project.questions.append(Question(number=question.number))
            project.questions[-1].name = question.name
        copies, originals = [*_parts(project), *project.questions], [*_parts(source), *questions]
        for copy, original in zip(copies, originals, strict=True):
            for column in set(copy.__table__.columns.keys()) - left:
                setattr(copy, column, getattr(original, column))
        if batches:
            project.batches.clear()
            session.flush()
            project.batches.extend(batches)
        project.status, project.log_length = Status.ACTIVE, log_length
        own = {"id": None, "project_id": project.id, "project_name": project.name}
        session.add_all(Event(**event | own | {"inherited": True}) for event in events)

    plan.switch.append(take_over)
    plan.result = dict.fromkeys(("added", "items"), source.pool.present_count)


def _copy_of(batch: Batch, labels: bool) -> Batch:
    """It stays sealed if the labels are copied too. An open batch stays with its sender."""
    copied = ["number", "name", "first_row", "stop_row", "item_count", "added_at"]
    if labels and batch.sealed_at is not None:
        copied += ["finished_at", "sealed_at", "is_past"]
    about = batch.about if labels else {}
    return Batch(**{column: getattr(batch, column) for column in copied}, about=about)


def _parts(project: Project) -> list[Base]:
    return [project.whole, project.pool]


def _copy_items(work: Work, then: Session, source: Project) -> None:
    # A new project starts with log entries of its own, and a killed attempt may have left more.
    delete_contents(work.site, work.claim.project_id)
    for step, table, at_once in [
        ("items", ItemBlock, PARTS_AT_ONCE),
        ("the index", ItemKeys, PARTS_AT_ONCE),
        ("files", MediaPart, PARTS_AT_ONCE),
    ]:
        stored = table.__table__.c
        own = (stored.project_id == source.id) & (stored.row < source.pool.item_count)
        size = then.scalar(select(func.count()).select_from(table).where(own)) or 0
        commit.stage_rows(work, f"Copying {step}", table, _rows(then, table, own, at_once), size)


def _copy_prompts(work: Work, then: Session, source: Project) -> None:
    """With their replies, so that the copy does not pay for them again."""
    for table in (Prompt, ModelReply):
        own = table.__table__.c.project_id == source.id
        if size := then.scalar(select(func.count()).select_from(table).where(own)):
            rows = _rows(then, table, own, _ROWS_AT_ONCE)
            commit.stage_rows(work, "Copying the prompts", table, rows, size)


def _rows(
    then: Session, table: type[Base], wanted: ColumnElement[bool], at_once: int
) -> Iterator[list[dict[str, Any]]]:
    """In batches, and without their project."""
    stored = Base.metadata.tables[table.__tablename__]
    columns = [column for column in stored.columns if column.key != "project_id"]
    rows = select(*columns).where(wanted).order_by(*stored.primary_key)
    found = then.connection().execute(rows.execution_options(yield_per=at_once))
    for batch in found.partitions():
        yield [row._asdict() for row in batch]


def _copy_arrays(work: Work, then: Session, source: Project, left: set[str]) -> None:
    work.progress("Copying the features", 0)
    database, owner = work.site.database, arrays.owner(work.claim.project_id)
    own = Chunk.owner == arrays.owner(source.id)
    names = then.scalars(select(Chunk.name).where(own).distinct()).all()
    wanted = [name for name in names if name.partition("/")[0] not in left]
    for (chunk,) in _rows(then, Chunk, own & Chunk.name.in_(wanted), 1):
        disk_space.require(database, len(chunk["data"]))
        with database.write(durable=False) as session:
            work.claim.lock(session)
            session.execute(insert(Chunk).values(chunk | {"owner": owner}))


def _copy_log(work: Work, then: Session, source: Project, labels: bool) -> int:
    """Returns its length."""
    queries = _copy_queries(work, then, source) if labels else {}
    own = Entry.project_id == source.id
    batches = _rows(then, Entry, own if labels else own & ~_ENTRIES_OF_LABELS, _ROWS_AT_ONCE)
    positions = count(1)
    renumbered = (
        [
            entry | {"position": next(positions), "query_id": queries.get(entry["query_id"])}
            for entry in batch
        ]
        for batch in batches
    )
    commit.stage_rows(work, "Copying the log", Entry, renumbered, source.log_length)
    return next(positions) - 1


def _copy_queries(work: Work, then: Session, source: Project) -> Mapping[int, int]:
    """Returns each one's new id."""
    closed = (Assignment.project_id == source.id) & (Assignment.state != QueryState.OPEN)
    adding = insert(Assignment).returning(Assignment.id, sort_by_parameter_order=True)
    ids: dict[int, int] = {}
    for batch in _rows(then, Assignment, closed, _ROWS_AT_ONCE):
        old = [query.pop("id") for query in batch]
        disk_space.require(work.site.database, len(batch) * disk_space.ROW_BYTES)
        with work.site.database.write() as session:
            own = {"project_id": work.claim.lock(session)[0].id}
            new = session.connection().scalars(adding, [query | own for query in batch])
            ids |= zip(old, new, strict=True)
    return ids
