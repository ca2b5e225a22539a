"""What can be taken back, and the requests for it. `masking` carries them out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from labeler.documents import Timestamp
from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service.access import Person, loaded_project
from labeler.service.answer_log import log
from labeler.service.answer_log.entries import ImportUndone
from labeler.service.installation import Installation
from labeler.service.items.views import rows_of
from labeler.service.jobs import claims
from labeler.service.jobs.kinds import OF_THE_POOL, REMOVE, RESTORE, UNDO
from labeler.service.jobs.work import Request, filenames_of, from_files, question_of
from labeler.store.models import Job, Project
from labeler.wording import counted, quoted

MAX_AT_ONCE = 100_000
_REPLACING = {"truth": "a truth file", "graph": "other features or another graph"}
"""Imports that replace something whole, by the key under which their effect keeps the old one."""


@dataclass(frozen=True)
class Import:
    id: int
    """Its job's, which each of its entries carries as `import_id`."""
    kind: str
    at: Timestamp
    person: str
    brought: str
    """In words."""
    files: list[str]
    """Their names."""
    undone: bool
    obstacle: str | None
    """Why it cannot be undone now."""

    @property
    def description(self) -> str:
        return from_files(self.brought, self.files)


def imports(site: Installation, actor: Person, name: str) -> list[Import]:
    """Those that brought something, newest first."""
    with site.database.read() as session:
        return imports_of(session, loaded_project(session, actor, name))


def imports_of(session: Session, project: Project) -> list[Import]:
    undone = {entry.undone_import for entry in log.find(session, project.id, [ImportUndone])}
    listed: list[Import] = []
    standing: dict[tuple[str, int | None], bool] = defaultdict(bool)
    for job in reversed(claims.done_jobs(session, project)):
        if brought := _brought(job):
            is_undone = job.id in undone
            subject = job.kind, None if job.kind in OF_THE_POOL else question_of(job.arguments)
            later = standing[subject]
            obstacle = "It is undone already." if is_undone else _obstacle(project, job, later)
            origin = job.id, job.kind, job.started_at, job.arguments["actor"]["name"]
            files = filenames_of(job.arguments)
            question = subject[1] and project.find_question(subject[1])
            if subject[1] and not question:
                continue  # It was for a question that has been removed.
            if question and project.questions[1:]:
                brought += f" for {quoted(question.name)}"
            standing[subject] |= not is_undone
            listed.append(Import(*origin, brought, files, is_undone, obstacle))
    return listed


def undoable(session: Session, project: Project, id_: int | None) -> Import:
    """Without an id, the latest that stands."""
    wanted = (
        one for one in imports_of(session, project) if one.id == id_ or not (id_ or one.undone)
    )
    if (found := next(wanted, None)) is None:
        raise NotFoundError(f"{project.name!r} has no such import to undo.")
    if found.obstacle:
        raise ConflictError(f"That import cannot be undone. {found.obstacle}")
    return found


def undoing(site: Installation, actor: Person, name: str, id_: int | None) -> Request:
    with site.database.read() as session:
        found = undoable(session, project := loaded_project(session, actor, name), id_)
        question = project.find_question(question_of(session.get_one(Job, found.id).arguments))
    number = question.number if question else None
    return Request(UNDO, options={"import": found.id}, question=number)


def removing(
    site: Installation, actor: Person, name: str, ids: Sequence[str], restore: bool = False
) -> Request:
    if not 1 <= len(ids) <= MAX_AT_ONCE:
        raise InputError(f"Name from 1 to {MAX_AT_ONCE:,} items at once, not {len(ids):,}.")
    with site.database.read() as session:
        rows = rows_of(session, loaded_project(session, actor, name), ids)
    return Request(RESTORE if restore else REMOVE, options={"rows": sorted(rows.values())})


def _brought(job: Job) -> str:
    """Nothing, for a job that is no import, a preview, or from before imports could be undone."""
    if (effect := job.arguments.get("effect")) is None:
        return ""
    if replaced := effect.keys() & _REPLACING:
        return _REPLACING[replaced.pop()]
    counts, gold = job.result | effect.get("holds", {}), bool(job.arguments["options"].get("gold"))
    words = {"imported_labels": "gold " * gold + "label", "imported_answers": "answer"}
    if "rows" in effect:  # A project's first items have none, since it cannot do without them.
        words = {"added": "item"} | words
    return " and ".join(
        counted(counts[key], word) for key, word in words.items() if counts.get(key)
    )


def _obstacle(project: Project, job: Job, later: bool) -> str | None:
    if later and job.arguments["effect"].keys() & _REPLACING:
        return "A later one has replaced it, so undo that first."
    before, now = job.arguments["effect"], (project.pool.item_count, project.pool.columns)
    if "columns" in before and (before["items"], before["columns"]) != now:
        return "Items or columns have changed since, and the earlier features do not fit them."
    return None
