"""The plans that remove items, restore them and undo imports. They mask, and delete nothing.

The graph is built anew on the items that are left, so a removed item has no say in any result.
"""

from sqlalchemy.orm import Session

from labeler.errors import ConflictError
from labeler.graph.spec import GraphSpec
from labeler.service import arrays
from labeler.service.answer_log import entries, log
from labeler.service.changing.taking_back import undoable
from labeler.service.events import Action
from labeler.service.importing.items import rows_by_import
from labeler.service.importing.plans import Features, Plan
from labeler.service.importing.stored_measures import StoredMeasures
from labeler.service.jobs.work import Work
from labeler.store.items import ids_of
from labeler.store.models import Job, Project
from labeler.wording import counted


def plan_removal(work: Work, project: Project) -> Plan:
    """Option: rows."""
    return _move(work, project, entries.Remove, Action.ITEMS_REMOVED, "removed")


def plan_restoring(work: Work, project: Project) -> Plan:
    """Option: rows. Their answers count again."""
    return _move(work, project, entries.BringBack, Action.ITEMS_RESTORED, "restored")


def _move(
    work: Work, project: Project, entry_type: type[entries.ItemEntry], action: Action, verb: str
) -> Plan:
    with work.site.database.read() as session:
        asked = work.claim.arguments["options"]["rows"]
        removed, ids = log.removed_rows(session, project.id), ids_of(session, project.id, asked)
    rows = [row for row in asked if (row in removed) == (entry_type is entries.BringBack)]
    plan = Plan(
        action if rows else None,
        ", ".join(ids[row] for row in rows),
        [f"{verb.capitalize()} {counted(len(rows), 'item')}."],
        result={verb: len(rows)},
        entries=[*map(entry_type, rows)],
    )
    return _with_graph(work, project, plan)


def plan_undoing(work: Work, project: Project) -> Plan:
    """Option: import, the id of its job. What other imports in force hold stays."""
    with work.site.database.read() as session:
        found = undoable(session, project, work.claim.arguments["options"]["import"])
        effect = session.get_one(Job, found.id).arguments["effect"]
        undoing = entries.ImportUndone(found.id, found.brought)
        moves, staying = _moves_for(session, project, undoing)
    notes = [f"Took back {found.description}."]
    if staying:
        notes.append(f"{counted(staying, 'item stays', 'items stay')}, as another import has them.")
    plan = Plan(
        Action.IMPORT_UNDONE,
        found.description,
        notes,
        result={"undone": found.id},
        entries=[undoing, *moves],
        changes={key: effect[key] for key in ("truth", "graph") if key in effect},
        outdated_arrays=[(kind, found.id) for kind in arrays.REPLACED.values()],
        outdates_estimates=True,
    )
    return _with_graph(work, project, plan, found.id if "columns" in effect else None)


def _moves_for(
    session: Session, project: Project, undoing: entries.ImportUndone
) -> tuple[list[entries.LogEntry], int]:
    """The entries that leave the pool with the rows of the other imports, and how many stay."""
    held = {job: set(rows.tolist()) for job, rows in rows_by_import(session, project).items()}
    own, others = held.pop(undoing.undone_import, set()), set[int]().union(*held.values())
    # Rows that this import had brought back are removed again by its undoing alone.
    removed = log.removed_rows(session, project.id, [undoing])
    going, returning = own - others - removed.keys(), filter(removed.get, sorted(own & others))
    moves = [entries.Remove(row, undoing.undone_import) for row in sorted(going)]
    return [*moves, *map(entries.BringBack, returning)], len(own & others)


def _with_graph(work: Work, project: Project, plan: Plan, replaced_by: int | None = None) -> Plan:
    """Add a new graph if the plan needs one: on today's features, or those that a job replaced."""
    with work.site.database.read() as session:
        before = log.removed_rows(session, project.id).keys()
        removed = log.removed_rows(session, project.id, plan.entries).keys()
    if project.pool.item_count - len(removed) < 2:
        raise ConflictError("A project needs at least two items, so nothing was removed.")
    if "graph" in plan.changes or removed != before:
        spec = GraphSpec(**plan.changes.get("graph", project.pool.graph))
        plan.features = Features(StoredMeasures.of(work.site, project, replaced_by), spec, removed)
    return plan
