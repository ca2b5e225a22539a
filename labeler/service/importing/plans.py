"""What an import would do. With the option `dry_run`, that is all its job works out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

import numpy as np

from labeler.errors import ConflictError, NotFoundError
from labeler.pools.options import ReadOptions
from labeler.service.access import Person
from labeler.service.installation import Installation
from labeler.service.items.views import item_at
from labeler.service.jobs import claims, requests
from labeler.service.jobs.work import Request, Work
from labeler.store.models import Job, Project
from labeler.store.states import JobState

DRY_RUN = "dry_run"
KINDS = {"add-items", "import-labels", "import-answers", "import-truth", "rebuild", "change-roles"}
"""The jobs that heed the option. Any other would do its work for real."""
_PLANNED_BY = "planned_by"
_PAIRS_OF_A_KIND = 3
_CELLS_SHOWN, _CHARACTERS_SHOWN = 4, 120


class Outcome(StrEnum):
    """Of one row of the file."""

    NEW = "new"
    KNOWN = "known"
    CHANGED = "changed"
    KEPT = "kept"
    """Its label differs from one that it may not replace."""
    UNMATCHED = "unmatched"


@dataclass(frozen=True)
class Match:
    outcome: Outcome
    at: int
    """Its place in the file."""
    row: int | None = None
    """The stored item that it is about."""
    label: str | None = None
    was: str | None = None


@dataclass
class Plan:
    matched_by: str
    """It completes "Rows are matched by"."""
    matches: Sequence[Match] = ()
    describe: Callable[[int], Sequence[str]] = lambda _: ()
    """The cells at a place in the file."""
    labels: int = 0
    """How many labels would be imported."""
    notes: list[str] = field(default_factory=list)
    problem: str | None = None
    """Why the import would be refused."""
    label_offer: str | None = None
    """A column that holds labels, and is not read as such."""


def is_dry_run(work: Work) -> bool:
    return bool(work.option(DRY_RUN))


def finish_dry_run(work: Work, project: Project, plan: Plan) -> None:
    by_outcome: dict[Outcome, list[Match]] = {outcome: [] for outcome in Outcome}
    for match in plan.matches:
        by_outcome[match.outcome].append(match)
    pairs = []
    with work.site.database.read() as session:
        for match in (match for own in by_outcome.values() for match in _spread(own)):
            item = None if match.row is None else item_at(session, project, match.row)
            cells = [c.value for c in item.cells if c.role not in ("id", "image")] if item else []
            stored = {"id": item.id if item else None, "item": _line(cells)}
            pairs.append(asdict(match) | stored | {"file": _line(plan.describe(match.at))})
    result = {
        name: getattr(plan, name) for name in ("matched_by", "notes", "problem", "label_offer")
    }
    result |= {str(outcome): len(own) for outcome, own in by_outcome.items()}
    result |= {DRY_RUN: True, "labels": plan.labels, "pairs": pairs}
    with work.site.database.write() as session:
        claims.finish(work.claim.lock(session)[1], result)


def _spread(matches: list[Match]) -> list[Match]:
    """From the file's start, middle and end, since a wrong match may begin anywhere."""
    places = np.linspace(0, len(matches) - 1, min(_PAIRS_OF_A_KIND, len(matches)))
    return [matches[int(place)] for place in places]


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
    return requests.submit(site, actor, name, request, job.arguments["uploads"])


def carry_out(site: Installation, actor: Person, name: str, job_id: int) -> Job:
    job, is_asked_for = find_preview(site, actor, name, job_id)
    if is_asked_for:
        raise ConflictError("This import has been started already.")
    if job.state != JobState.DONE or job.result["problem"]:
        raise ConflictError("This preview found nothing that can be imported.")
    options = job.arguments["options"] | {DRY_RUN: False, _PLANNED_BY: job.id}
    request = Request(job.kind, ReadOptions.from_dict(job.arguments["reading"]), options)
    return requests.submit(site, actor, name, request, job.arguments["uploads"])


def open_previews(jobs: Sequence[Job]) -> list[Job]:
    """`jobs`, newest first, without the previews that a later job of their kind has overtaken."""
    newest = {job.kind: job for job in reversed(jobs)}
    return [j for j in jobs if not j.arguments["options"].get(DRY_RUN) or newest[j.kind] is j]
