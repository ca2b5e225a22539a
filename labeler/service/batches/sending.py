"""Items that programs send as JSON. They wait in an open batch, which is imported as it closes."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from labeler.batch import MOST_SENT, SentItems, checked_name
from labeler.errors import ConflictError, InputError
from labeler.pools.features.choice import versions
from labeler.pools.tables.roles import MEASURED
from labeler.service import arrays, audit_log
from labeler.service.access import Person, editable_project
from labeler.service.answer_log.batches import all_batches
from labeler.service.batches.reports import named_batch
from labeler.service.events import Action
from labeler.service.importing import batches
from labeler.service.installation import Installation
from labeler.service.items.views import find_rows
from labeler.service.jobs import requests
from labeler.service.jobs.work import Request
from labeler.service.text import storable
from labeler.store.items import items_at
from labeler.store.models import Batch, Job, Project, SentItem
from labeler.store.states import JobState
from labeler.wording import counted, listing, quoted

LONGEST_ID = 200
Record = Mapping[str, Any]


def send_items(
    site: Installation,
    actor: Person,
    name: str,
    items: Sequence[Record],
    batch: str | None = None,
    size: int | None = None,
) -> SentItems:
    """All are stored or none. An item that the project has already, by its id, is passed over.

    A batch closes once it has `size` items. With no name they go to the newest open batch, and
    those that do not fit start the next, which is named after the day.
    """
    if not 1 <= len(items) <= MOST_SENT:
        raise InputError(f"Send from 1 to {MOST_SENT:,} items at once, not {len(items):,}.")
    if size is not None and size < 1:
        raise InputError(f"A batch closes at a size of 1 or more, not {size}.")
    with site.database.write() as session:
        project, now = editable_project(session, actor, name), site.now()
        batches.require_supported(project)
        waiting = _new_items(session, project, _by_id(session, project, items))
        added, used = len(waiting), list[Batch]()
        while waiting:
            target = _open_batch(session, project, batch, now)
            size = target.closes_at = size or target.closes_at
            held = target.item_count or 0
            room = max(size - held, 0) if size and batch is None else len(waiting)
            rows = [
                one | {"batch": target.number, "place": held + at}
                for at, one in enumerate(waiting[:room])
            ]
            if rows:
                session.execute(insert(SentItem), rows)
            target.item_count, waiting = held + len(rows), waiting[room:]
            used.append(target)
            if size and target.item_count >= size:
                _close(session, project, actor, target)
        closed = [str(one.name) for one in used if one.job_id is not None]
        return SentItems(added, len(items) - added, [str(one.name) for one in used], closed)


def close_batch(site: Installation, actor: Person, name: str, batch: str) -> None:
    """Have its items imported. That is tried again if it failed, and otherwise done once."""
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        found = named_batch(session, project, batch)
        if found.first_row is None and not _is_importing(session, found):
            _close(session, project, actor, found)


def discard_batch(site: Installation, actor: Person, name: str, batch: str) -> None:
    """Delete one that is open or could not be imported, with its items."""
    with site.database.write() as session:
        project = editable_project(session, actor, name)
        found = named_batch(session, project, batch)
        if found.first_row is not None or _is_importing(session, found):
            raise ConflictError(
                f"The batch {quoted(batch)} is closed. To take it back, undo its import.",
                "batch_closed",
            )
        session.execute(delete(SentItem).filter_by(project_id=project.id, batch=found.number))
        detail = f"{found.name}, with {counted(found.item_count or 0, 'item')}"
        audit_log.record(session, site.now(), actor, Action.BATCH_DISCARDED, detail, project)
        project.batches.remove(found)


def _is_importing(session: Session, batch: Batch) -> bool:
    return batch.job_id is not None and session.get_one(Job, batch.job_id).state != JobState.FAILED


def _close(session: Session, project: Project, actor: Person, batch: Batch) -> None:
    request = Request("add-items", options={"batch": batch.name, batches.SENT: batch.number})
    batch.job_id = requests.add_job(session, project, actor, request, {}).id


def _open_batch(session: Session, project: Project, name: str | None, now: float) -> Batch:
    own = [one for one in all_batches(session, project) if one.is_open]
    if name is None:
        return (
            own[-1]
            if own
            else batches.new_batch(session, project, batches.name_for_today(session, project, now))
        )
    if batches.is_free(session, project, name := checked_name(name)):
        return batches.new_batch(session, project, name)
    if (found := batches.find_batch(session, project, name)) not in own:
        raise ConflictError(
            f"The batch {quoted(name)} is closed, so nothing was stored. Name another.",
            "batch_closed",
        )
    assert found is not None
    return found


def _by_id(session: Session, project: Project, items: Sequence[Record]) -> dict[str, Record]:
    """What would keep a batch from being imported is refused now, while the sender listens."""
    key, roles = batches.id_key(project), {one["name"]: one["role"] for one in project.pool.columns}
    transform = arrays.load(session, project.id, arrays.TRANSFORM, project.pool.pool_version)
    measured = {name: role for name, role in roles.items() if role in MEASURED}
    if not measured or "image" in roles.values() or "embeddings" in versions(transform):
        raise InputError(
            "This project is measured by files, an array or your own embeddings, which JSON "
            "cannot bring. Add a file of items as a batch."
        )
    found: dict[str, Record] = {}
    for place, item in enumerate(items, 1):
        given = item.get(key) if isinstance(item, Mapping) else None
        id_ = str(given).strip() if isinstance(given, str | int) else ""
        if isinstance(given, bool) or not 0 < len(id_) <= LONGEST_ID:
            raise InputError(
                f"Item {place:,} needs a text or a whole number under {quoted(key)}, by which it "
                "is known if it is sent again."
            )
        for column, role in measured.items():
            if column not in item and column.partition(".")[0] not in item:
                raise InputError(
                    f"The item {quoted(id_)} has no {quoted(column)}. It has {listing([*item])}."
                )
            if role == "number" and not _is_number(item.get(column)):
                raise InputError(
                    f"The item {quoted(id_)} needs a number or null as {quoted(column)}."
                )
        if not storable(line := batches.as_line(item)) or "\\u0000" in line:
            raise InputError(f"The item {quoted(id_)} holds a NUL or a lone surrogate.")
        if found.setdefault(id_, item) != item:
            raise InputError(f"Two different items have the id {quoted(id_)}.")
    return found


def _is_number(value: object) -> bool:
    """It may be missing, or written as a text."""
    try:
        return value in (None, "") or math.isfinite(float(str(value)))
    except ValueError:
        return False


def _new_items(
    session: Session, project: Project, items: Mapping[str, Record]
) -> list[dict[str, Any]]:
    """As rows of `SentItem`. An id that is known with other content is refused."""
    digests = {
        id_: hashlib.sha256(json.dumps(item, sort_keys=True).encode()).hexdigest()[:32]
        for id_, item in items.items()
    }
    own = select(SentItem.id, SentItem.digest).where(SentItem.project_id == project.id)
    sent = dict(session.execute(own.where(SentItem.id.in_(items))).all())
    differing = [id_ for id_, digest in sent.items() if digest != digests[id_]]
    stored = find_rows(session, project, items.keys() - sent.keys())
    gone = batches.undone_rows(session, project) if stored else set()
    stored = {id_: row for id_, row in stored.items() if row not in gone}
    for _, id_, cells, _ in items_at(session, project.id, stored.values()):
        pairs = zip(project.pool.columns, cells, strict=True)
        if any(
            _differs(items[id_].get(one["name"]), cell)
            for one, cell in pairs
            if one["role"] in MEASURED
        ):
            differing.append(id_)
    if differing:
        raise ConflictError(
            f"The project has other items with the id {listing(differing, 5)}, so nothing was "
            "stored. A new item needs a new id.",
            "item_changed",
        )
    return [
        {
            "project_id": project.id,
            "id": id_,
            "digest": digests[id_],
            "content": batches.as_line(item),
        }
        for id_, item in items.items()
        if id_ not in sent and id_ not in stored
    ]


def _differs(value: object, cell: str) -> bool:
    """A file may have spelled a number in another way. Nested values are not compared."""
    if value is None or isinstance(value, bool | list | dict):
        return False
    if value != "" and cell and _is_number(value) and _is_number(cell):
        return float(str(value)) != float(cell)
    return str(value).strip() != cell.strip()
