"""Creating and deleting projects."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import InstrumentedAttribute, Session

from labeler.errors import ConflictError, InputError
from labeler.pools.features.encoders import vector_cache
from labeler.service import arrays, audit_log
from labeler.service.access import Person, managed_project, require_manager
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import Require
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.jobs import kinds, requests
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from labeler.service.text import checked_address_name, name_key
from labeler.store import chunks, disk_space, models
from labeler.store.models import Job, Project
from labeler.store.states import JobState, Status
from labeler.wording import counted

_DELETED_AT_ONCE = 5_000
_LARGE_DELETED_AT_ONCE = 250


def submit_project(
    site: Installation,
    actor: Person,
    name: str,
    settings: ProjectSettings,
    request: Request,
    uploaded: Mapping[str, str],
) -> Job:
    """Create a project whose pool a worker will import: see `importing.items.plan_project`."""
    require_manager(actor)
    requests.check_uploads(site, actor, uploaded)
    clear_failed_namesake(site, name)
    with site.database.write() as session:
        project = new_project(session, site, actor, name, settings)
        return requests.add_job(session, project, actor, request, uploaded)


def delete_project(site: Installation, actor: Person, name: str, confirmation: str) -> None:
    """Remove a project and every answer in it. `confirmation` must repeat its name."""
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        if name_key(confirmation) != project.key:
            raise InputError(f"To delete the project, give its name, {project.name!r}, to confirm.")
        items = counted(project.pool.item_count, "item")
        detail = f"with {items} and {counted(project.spent, 'answer')}"
        audit_log.record(session, site.now(), actor, Action.PROJECT_DELETED, detail, project)
        _hide(project)
    _purge(site, project.id)
    vector_cache.forget(until=time.time())


def finish_deletions(site: Installation) -> None:
    """Carry on with deletions that a crash cut short, or that a job's last writes outlasted.

    Every worker calls it, and so clears its own machine's cache of vectors.
    """
    with site.database.read() as session:
        latest = select(func.max(models.Event.at)).filter_by(action=Action.PROJECT_DELETED)
        deleted_at = session.scalar(latest)
        ids = session.scalars(select(Project.id).filter_by(status=Status.DELETING)).all()
        present = set(map(arrays.owner, session.scalars(select(Project.id))))
        gone = set(filter(arrays.is_owner, chunks.owners(session))) - present
    for project_id in ids:
        _purge(site, project_id)
    for owner in gone:
        chunks.remove(site.database, owner, chunks.names(site.database, owner))
    if deleted_at is not None:
        vector_cache.forget(until=deleted_at)


def discard_unfinished_pool(site: Installation, project: Project) -> None:
    """Delete the items and arrays that an unfinished import stored, and free their disk space."""
    delete_items(site, project.id, project.pool.item_count)
    if project.pool.is_prepared:  # Otherwise the next version is the next stage's.
        unused = [f"{kind}/{project.pool.pool_version + 1}" for kind in arrays.OF_THE_POOL]
        chunks.remove(site.database, arrays.owner(project.id), unused)
    disk_space.shrink_file(site.database)


def delete_items(site: Installation, project_id: int, start: int = 0) -> None:
    """Those from the row `start` on, with their media."""
    for table in (models.MediaPart, models.ItemKeys, models.ItemBlock):
        delete_rows(site, project_id, table.row, start, _LARGE_DELETED_AT_ONCE)


def delete_rows(
    site: Installation,
    project_id: int,
    column: InstrumentedAttribute[int],
    start: int = 0,
    at_once: int = _DELETED_AT_ONCE,
) -> None:
    """Delete a project's rows from `start` on, in batches that keep nobody waiting."""
    table: Any = column.class_
    own = (table.project_id == project_id) & (column >= start)
    while True:
        with site.database.read() as session:
            batch = select(column).where(own).order_by(column).limit(at_once).subquery()
            last = session.scalar(select(func.max(batch.c[0])))
        if last is None:
            return
        with site.database.write() as session:
            session.connection().execute(delete(table).where(own, column <= last))


def new_project(
    session: Session, site: Installation, actor: Person, name: str, settings: ProjectSettings
) -> Project:
    name = checked_address_name(name, "A project's name")
    project = Project(
        name=name,
        key=name_key(name),
        status=Status.IMPORTING,
        created_at=site.now(),
        pool=models.Pool(),
        questions=[models.Question(number=models.FIRST_QUESTION)],
        batches=[models.Batch(number=1, first_row=0)],
    )
    for setting, value in settings.columns().items():
        setattr(project.row_with(setting), setting, value)
    session.add(project)
    try:
        session.flush()
    except IntegrityError:
        raise ConflictError(f"There is already a project named {name!r}.", "name_taken") from None
    if settings.answers_per_item > 1:
        log.append(session, project, site.now(), actor, [Require(settings.answers_per_item)])
    session.add_all(
        Job(project_id=project.id, kind=kind, state=JobState.STANDING) for kind in kinds.STANDING
    )
    return project


def clear_failed_namesake(site: Installation, name: str) -> None:
    """Delete a project of this name whose import failed or was killed. It holds no answers."""
    with site.database.write() as session:
        project = session.scalar(
            select(Project)
            .where(Project.key == name_key(name))
            .where(Project.status.in_((Status.FAILED, Status.IMPORTING)))
            .with_for_update(key_share=True)
        )
        if project is None or requests.busy(session, project, site.now()):
            return
        _hide(project)
    _purge(site, project.id)


def _hide(project: Project) -> None:
    """Mark a project for `_purge`, and free its name at once."""
    project.status = Status.DELETING
    project.key = f"/deleting/{project.id}"


def delete_contents(site: Installation, project_id: int) -> None:
    """Its log, queries, items, prompts and arrays."""
    for column in (
        models.Entry.position,
        models.Assignment.id,
        models.ModelReply.row,
        models.Prompt.number,
    ):
        delete_rows(site, project_id, column)
    delete_items(site, project_id)
    owner = arrays.owner(project_id)
    chunks.remove(site.database, owner, chunks.names(site.database, owner))


def _purge(site: Installation, project_id: int) -> None:
    delete_contents(site, project_id)
    with site.database.write() as session:
        # Jobs first: a worker that is storing a result holds its job's row.
        for table in (Job, models.Member, models.Result, models.Checkpoint, models.Version):
            session.execute(delete(table).filter_by(project_id=project_id))
        # The project's row is locked before its parts, as everywhere.
        session.get(Project, project_id, with_for_update=True)
        session.execute(delete(models.Webhook).filter_by(project_id=project_id))
        for part in (models.SentItem, models.Batch, models.Question, models.Pool):
            session.execute(delete(part).filter_by(project_id=project_id))
        session.execute(
            update(models.Event).filter_by(project_id=project_id).values(project_id=None)
        )
        session.execute(delete(Project).filter_by(id=project_id))
    site.caches.forget(project_id)
    site.database.empty_write_ahead_log()
