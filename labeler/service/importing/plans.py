"""What an import would do. Each kind reads its files and returns a `Plan`, and writes nothing.

`commit.run` then stores the plan's preview, or commits the plan whole.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy.orm import Session

from labeler.errors import ConflictError, NotFoundError
from labeler.graph.geometry import Geometry
from labeler.graph.spec import GraphSpec
from labeler.pools.options import ReadOptions
from labeler.pools.pool import Measurable
from labeler.service.access import Person
from labeler.service.answer_log.entries import LogEntry
from labeler.service.events import Action
from labeler.service.installation import Installation
from labeler.service.items.views import ItemView, item_at
from labeler.service.jobs import claims, requests
from labeler.service.jobs.kinds import DRY_RUN
from labeler.service.jobs.work import Request, question_of
from labeler.service.lineage import label_name
from labeler.store.models import Job, Project
from labeler.store.states import JobState

if TYPE_CHECKING:
    from labeler.pools.labels.joining import Join

_PLANNED_BY = "planned_by"
_EXAMPLES_OF_AN_OUTCOME = 3
_CELLS_SHOWN, _CHARACTERS_SHOWN = 4, 120


class Outcome(StrEnum):
    """What becomes of one row of the file."""

    NEW = "new"
    KNOWN = "known"
    CHANGED = "changed"
    KEPT = "kept"
    """The item keeps a different label, which the file may not replace."""
    UNMATCHED = "unmatched"


@dataclass(frozen=True)
class Matches:
    """Some of the file's rows. Every array has a value for each, which is -1 where none applies."""

    outcomes: Mapping[Outcome, np.ndarray]
    """Which of them have each."""
    places: np.ndarray
    """In the file."""
    rows: np.ndarray | None = None
    """The stored items that they are about."""
    labels: np.ndarray | None = None
    before: np.ndarray | None = None
    typed: Sequence[str | None] | None = None
    """In place of `labels` that are no classes'."""

    @classmethod
    def unmatched(cls, places: np.ndarray, typed: Sequence[str | None] | None = None) -> "Matches":
        return cls({Outcome.UNMATCHED: np.ones(len(places), bool)}, places, typed=typed)

    def example(self, at: int, project: Project) -> dict[str, Any]:
        each = self.rows, self.labels, self.before
        row, label, was = (None if own is None or own[at] < 0 else int(own[at]) for own in each)
        name, earlier = (None if own is None else label_name(project, own) for own in (label, was))
        name = self.typed[at] if self.typed else name
        return {"at": int(self.places[at]), "row": row, "label": name, "was": earlier}


@dataclass
class Preview:
    matched_by: str = ""
    """It completes "Rows are matched by"."""
    matches: Sequence[Matches] = ()
    """No two have the same outcome."""
    cells: Callable[[int], Sequence[str]] = lambda _: ()
    """The cells at a place in the file."""
    notes: Sequence[str] = ()
    """They come before the plan's own notes."""
    label_offer: str | None = None
    """A column that holds labels, and is not read as such."""


def row_preview(joined: "Join", *matches: Matches) -> Preview:
    """It shows the file's rows whole."""
    table, columns = joined.table, range(len(joined.table.header))
    return Preview(joined.basis, matches, lambda at: [table.cell(at, one) for one in columns])


@dataclass(frozen=True)
class Features:
    """What the pool's graph is built from."""

    measures: Measurable
    graph: GraphSpec
    removed: Collection[int] = ()
    """The rows that the graph leaves out."""
    earlier: Geometry | None = None
    """The graph of the first rows, if it is kept and the others are joined to it."""
    is_batch: bool = False
    """Whether they all are, and not just the share of them that a sampled graph holds."""
    stage: int | None = None
    """The size of a sample that is measured now, if the other rows are left for later."""


@dataclass
class Plan:
    action: Action | None
    """For the audit trail, with `detail`. None if the plan changes nothing."""
    detail: str = ""
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    """Why it cannot be committed, where its preview is still worth seeing."""
    result: dict[str, Any] = field(default_factory=dict)
    """The counts for the job's result."""
    preview: Preview = field(default_factory=Preview)

    labels: Iterable[LogEntry] = ()
    """The log entries that undoing this import takes back. There may be millions."""
    entries: Sequence[LogEntry] = ()
    """Those that remove rows, bring them back or undo an import."""
    features: Features | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    """New values for columns of the project, its pool or its question."""
    arrays: dict[tuple[str, object], Mapping[str, np.ndarray]] = field(default_factory=dict)
    """By kind and version. Nobody reads one until a column names its version."""
    outdated_arrays: Sequence[tuple[str, object]] = ()
    outdates_estimates: bool = False
    """New features always do."""
    with_graph: list[Callable[[Geometry], None]] = field(default_factory=list)
    """They are shown the new graph, before the last transaction."""
    stage: list[Callable[[], None]] = field(default_factory=list)
    """Further bulk writes, of what nobody sees before the last transaction."""
    switch: list[Callable[[Session, Project], None]] = field(default_factory=list)
    """Further small writes, for the last transaction."""
    effect: dict[str, Any] = field(default_factory=dict)
    """What `changing.masking` needs in order to undo it, beside the log."""


def _values(item: ItemView) -> list[str]:
    shown = (cell for cell in item.cells if cell.role not in ("id", "image"))
    return [item.kind.readable(c.value) if c.role == "text" else c.value for c in shown]


def describe(session: Session, project: Project, plan: Plan) -> dict[str, Any]:
    """The result of a dry run: how many rows have each outcome, with a few examples of each."""
    preview = plan.preview
    having = {
        outcome: (matches, np.flatnonzero(is_so))
        for matches in preview.matches
        for outcome, is_so in matches.outcomes.items()
    }
    pairs = []
    for outcome in filter(having.__contains__, Outcome):
        matches, places = having[outcome]
        for match in (matches.example(at, project) for at in _examples(places)):
            item = None if match["row"] is None else item_at(session, project, match["row"])
            stored = {"id": item.id if item else None, "item": _line(_values(item) if item else [])}
            file = _line(preview.cells(match["at"]))
            pairs.append({"outcome": outcome, **match, **stored, "file": file})
    return {
        "matched_by": preview.matched_by,
        "notes": [*preview.notes, *plan.notes],
        "problem": plan.problem,
        "label_offer": preview.label_offer,
        **{str(one): len(having[one][1]) if one in having else 0 for one in Outcome},
        DRY_RUN: True,
        "labels": plan.result.get("imported_labels", 0),
        "pairs": pairs,
    }


def _examples(places: np.ndarray) -> np.ndarray:
    """From the file's start, middle and end, since a wrong match may begin anywhere."""
    count = min(_EXAMPLES_OF_AN_OUTCOME, len(places))
    return places[np.linspace(0, len(places) - 1, count).astype(int)]


def _line(cells: Sequence[str]) -> str:
    filled = [" ".join(cell.split()) for cell in cells if cell.strip()]
    line = " · ".join(filled[:_CELLS_SHOWN])
    return line if len(line) <= _CHARACTERS_SHOWN else line[: _CHARACTERS_SHOWN - 1] + "…"


def find_preview(site: Installation, actor: Person, name: str, job_id: int) -> tuple[Job, bool]:
    """A dry run's job, and whether its import has been asked for."""
    job = claims.get_job(site, actor, name, job_id)
    if not job.arguments["options"].get(DRY_RUN):
        raise NotFoundError(f"There is no preview with the id {job_id}.")
    later = claims.requested_jobs(site, actor, name)
    return job, any(
        one.arguments["options"].get(_PLANNED_BY) == job.id and one.state != JobState.FAILED
        for one in later
    )


def preview_again(
    site: Installation,
    actor: Person,
    name: str,
    job_id: int,
    reading: ReadOptions,
    options: Mapping[str, object],
) -> Job:
    """The same files, read in another way."""
    job, _ = find_preview(site, actor, name, job_id)
    request = Request(job.kind, reading, {**job.arguments["options"], **options})
    request = replace(request, question=question_of(job.arguments))
    return requests.submit(site, actor, name, request, job.arguments["uploads"])


def carry_out(site: Installation, actor: Person, name: str, job_id: int) -> Job:
    job, is_asked_for = find_preview(site, actor, name, job_id)
    if is_asked_for:
        raise ConflictError("This import has been started already.")
    if job.state != JobState.DONE or job.result["problem"]:
        raise ConflictError("This preview found nothing that can be imported.")
    options = job.arguments["options"] | {DRY_RUN: False, _PLANNED_BY: job.id}
    request = Request(job.kind, ReadOptions.from_dict(job.arguments["reading"]), options)
    request = replace(request, question=question_of(job.arguments))
    return requests.submit(site, actor, name, request, job.arguments["uploads"])


def open_previews(jobs: Sequence[Job]) -> list[Job]:
    """`jobs`, newest first, without the previews that a later job of their kind has overtaken."""
    newest = {job.kind: job for job in reversed(jobs)}
    return [j for j in jobs if not j.arguments["options"].get(DRY_RUN) or newest[j.kind] is j]
