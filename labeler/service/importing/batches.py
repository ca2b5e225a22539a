"""What it takes for an import of items to form a batch."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import numpy as np
import pyarrow as pa
from sqlalchemy import bindparam, delete, func, select, update
from sqlalchemy.orm import Session

from labeler.batch import FIRST_NAME, check_supported, checked_name, unlike_alert
from labeler.batches.novelty import unlike_group
from labeler.errors import ConflictError, InputError
from labeler.graph.geometry import Geometry
from labeler.pools.ids import Ids
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Column, Measurable, Transform
from labeler.pools.read import More, open_more
from labeler.pools.tables.cells import is_among
from labeler.service import audit_log
from labeler.service.access import AUTOMATIC
from labeler.service.answer_log import log
from labeler.service.answer_log.batches import all_batches
from labeler.service.events import Action
from labeler.service.importing.plans import Plan
from labeler.service.jobs.work import Work
from labeler.service.results.batches import forget_guarantees, raise_alert
from labeler.service.text import name_key
from labeler.store.items import ids_of, rows_with_ids
from labeler.store.models import Batch, Project, SentItem
from labeler.store.states import Status
from labeler.wording import counted, quoted

SENT = "sent"
"""The option that holds the number of a batch whose items were sent as JSON."""
_NEARLY_ALL = 0.9


def require_supported(project: Project) -> None:
    for question in project.questions:
        check_supported(question.goal, project.strategy)


def find_batch(session: Session, project: Project, name: str) -> Batch | None:
    named = (one for one in all_batches(session, project) if one.name)
    return next((one for one in named if name_key(str(one.name)) == name_key(name)), None)


def name_for_today(session: Session, project: Project, now: float) -> str:
    day = datetime.fromtimestamp(now, UTC).date().isoformat()
    taken = {one.name for one in all_batches(session, project)}
    names = (f"{day}-{number}" if number > 1 else day for number in count(1))
    return next(name for name in names if name not in taken)


def is_free(session: Session, project: Project, name: str) -> bool:
    """One whose items were all removed before it was sealed gives up its name."""
    if (batch := find_batch(session, project, name)) is None:
        return name_key(name) != FIRST_NAME
    return batch.first_row is not None and not batch.item_count and batch.finished_at is None


def new_batch(session: Session, project: Project, name: str) -> Batch:
    """With no items yet. The caller holds the project's lock."""
    if not is_free(session, project, name):
        raise _taken(name)
    if earlier := find_batch(session, project, name):
        earlier.name = f"{name} removed-{earlier.number}"
    highest = session.scalar(select(func.max(Batch.number)).filter_by(project_id=project.id))
    batch = Batch(number=(highest or 0) + 1, name=name, item_count=0, about={})
    project.batches.append(batch)
    session.flush()
    return batch


def name_first(project: Project) -> None:
    """Make a batch of the items that came before any did. The caller holds the project's lock."""
    if (first := project.batch).name is None:
        first.name, first.added_at = FIRST_NAME, project.created_at
        first.stop_row, first.item_count = project.pool.item_count, project.pool.present_count


def _taken(name: str) -> ConflictError:
    return ConflictError(
        f"There is a batch {quoted(name)} already, and it takes no file. Give the new items "
        "another batch's name (--batch).",
        "batch_closed",
    )


def id_key(project: Project) -> str:
    """Where an item that is sent as JSON has its id."""
    return next((one["name"] for one in project.pool.columns if one["role"] == "id"), "id")


@dataclass
class Arrival:
    """The batch that an import is to form."""

    work: Work
    name: str
    sent: int | None
    """Its number, if its items were sent as JSON."""
    unlike: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, work: Work, project: Project) -> "Arrival | None":
        """Once a project has batches, all further items form one."""
        given, sent = work.option("batch"), work.option(SENT)
        if given is None and project.batch.name is None:
            return None
        require_supported(project)
        with work.site.database.read() as session:
            name = name_for_today(session, project, work.site.now()) if given is None else given
        return cls(work, checked_name(name), sent if isinstance(sent, int) else None)

    def read_sent(self, project: Project, reading: ReadOptions, transform: Transform) -> More:
        """As a file of JSON Lines is read. They keep their ids, even where others have none."""
        columns, key = [Column(**column) for column in project.pool.columns], id_key(project)
        if key not in dict(columns):
            reading = replace(reading, ignore_columns=(key,))
        with self._sent_file(project) as (path, ids):
            more = open_more(path, reading, columns, transform, self.work.progress)
        if (read := len(more.pool)) != len(ids):
            raise InputError(f"Only {read:,} of the {len(ids):,} items could be read.")
        return replace(more, pool=replace(more.pool, ids=Ids(ids), has_id_column=True))

    @contextmanager
    def _sent_file(self, project: Project) -> Iterator[tuple[Path, list[str]]]:
        own = select(SentItem.id, SentItem.content).filter_by(
            project_id=project.id, batch=self.sent
        )
        with tempfile.TemporaryDirectory() as folder:
            path, ids = Path(folder, "the batch.jsonl"), []
            with (
                path.open("w", encoding="utf-8") as file,
                self.work.site.database.read() as session,
            ):
                for id_, content in session.execute(own.order_by(SentItem.place)):
                    ids.append(id_)
                    file.write(f"{content}\n")
            yield path, ids

    def may_repeat_items(self, project: Project, known: Measurable, more: More) -> bool:
        """Whether it must be compared with every stored item, which a small batch cannot afford.

        With no ids, the same text in another week is another item, unless the file is the earlier
        ones grown longer.
        """
        pool = more.pool
        if pool.has_id_column or pool.media:
            with self.work.site.database.read() as session:
                if (rows_with_ids(session, project, pool.ids.array) >= 0).any():
                    return True
        if known.contents is None or (contents := more.whole.contents) is None:
            return not pool.has_id_column
        ours, theirs = (pa.chunked_array([_as_bytes(own)]) for own in (known.contents, contents))
        copies = int(is_among(theirs, ours).sum())
        if pool.has_id_column or pool.media:
            return bool(pool.media and copies)
        if len(pool) >= _NEARLY_ALL * project.pool.present_count and 2 * copies > len(pool):
            return True
        if copies:
            pool.notes.append(
                f"{counted(copies, 'item measures', 'items measure')} the same as an earlier one. "
                "With no id column, each counts as a new item."
            )
        return False

    def add_to(self, plan: Plan, project: Project, added: int) -> None:
        rows = range(project.pool.item_count, project.pool.item_count + added)
        if not (added or self.sent):
            return
        with self.work.site.database.read() as session:
            if not (self.sent or is_free(session, project, self.name)):
                plan.problem = plan.problem or str(_taken(self.name))
        plan.result["batch"] = self.name
        plan.action = plan.action and Action.BATCH_ADDED
        plan.detail = f"{self.name}, with {plan.detail}"
        if added:
            plan.preview.notes = [f"The new items form the batch {quoted(self.name)}."]

        def look_for_group(geometry: Geometry) -> None:
            self.unlike = unlike_group(geometry, rows)

        plan.with_graph.append(look_for_group)
        plan.switch.append(lambda session, locked: self._close(session, locked, rows))

    def _close(self, session: Session, project: Project, rows: range) -> None:
        now = self.work.site.now()
        require_supported(project)
        name_first(project)
        if self.sent:
            batch = session.get_one(Batch, (project.id, self.sent))
            own = update(SentItem).filter_by(project_id=project.id, batch=self.sent)
            session.execute(own.values(content=None))
        else:
            batch = new_batch(session, project, self.name)
        batch.first_row, batch.stop_row, batch.item_count = rows.start, rows.stop, len(rows)
        batch.added_at = now
        if self.unlike:
            batch.about = batch.about | {"unlike": self.unlike}
            raise_alert(session, project, batch, unlike_alert(self.unlike), now)
        if rows:
            project.pause_has_fired = False
        if rows and project.paused_itself_at is not None:
            project.status, project.paused_itself_at = Status.ACTIVE, None
            why = f"the batch {self.name} has come"
            audit_log.record(session, now, AUTOMATIC, Action.PROJECT_RESUMED, why, project)


def _as_bytes(fingerprints: np.ndarray) -> pa.Array:
    kind, buffers = pa.binary(fingerprints.itemsize), [None, pa.py_buffer(fingerprints)]
    return pa.Array.from_buffers(kind, len(fingerprints), buffers)


def count_items(session: Session, project: Project) -> None:
    """After items were removed or restored. A batch with none left is passed over."""
    removed = np.array([*log.removed_rows(session, project.id)], int)
    if undone := undone_rows(session, project):  # They may be sent again.
        ids = ids_of(session, project.id, undone)
        own = delete(SentItem).where(
            SentItem.project_id == project.id, SentItem.id == bindparam("gone")
        )
        session.connection().execute(
            own.where(SentItem.content.is_(None)), [{"gone": ids[row]} for row in undone]
        )
    before = project.batch
    for batch in project.batches:
        if batch.stop_row is not None and batch.sealed_at is None:
            rows = batch.rows
            gone = np.count_nonzero((removed >= rows.start) & (removed < rows.stop))
            batch.item_count = len(rows) - int(gone)
            if not batch.item_count:  # Nothing is left to seal.
                batch.finished_at = None
    if project.batch is not before:
        forget_guarantees(project.questions)


def undone_rows(session: Session, project: Project) -> set[int]:
    """Those that went with an import that was undone. In a batch, such an item is new again."""
    return {row for row, went_with in log.removed_rows(session, project.id).items() if went_with}


def as_line(item: object) -> str:
    return json.dumps(item, ensure_ascii=False, separators=(",", ":"))
