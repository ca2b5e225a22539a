"""What a project hands back: its labels, its log, its guarantee, its diagrams and its graph."""

import time
from collections.abc import Iterator, Sequence

from labeler.errors import InputError
from labeler.extras import require_extra
from labeler.goals.prisma import Prisma, prisma_counts
from labeler.loop.steps import Document
from labeler.pools.export import (
    FORMATS,
)
from labeler.service.access import Person, require_question, viewable_project
from labeler.service.answer_log.freezes import project_goal
from labeler.service.exports.download import (
    Download,
    json_download,
    table_download,
)
from labeler.service.exports.labels import (
    DECIDED,
    TAG_COLUMNS,
    interface_download,
    labels_download,
    tag_columns_download,
)
from labeler.service.exports.log import log_download
from labeler.service.installation import Installation
from labeler.service.jobs import kinds
from labeler.service.lineage import has_many_boundaries, space_of
from labeler.service.project_view import results_view
from labeler.service.projects.managing import get_project
from labeler.service.projects.methods import provenance
from labeler.service.projects.shares import shares
from labeler.service.results import published
from labeler.service.results.awaiting import await_every_row, await_results
from labeler.service.results.proof import proof
from labeler.shares import Shares
from labeler.store.items import ids_of
from labeler.store.models import Project
from labeler.studies.convergence import HEADER, NUMBERS, convergence_rows
from labeler.wording import counted, quoted

INTERFACE = "label-studio-interface"
SHARES, DIFFERENCES = "shares", "differences"
"""These go by a column, which the differences need. Shares also come as `PICTURES`."""
OF_ITEMS = ("labels", DECIDED)
"""The exports that have a row for each item. They also come as `RIS`."""
OF_ALL_QUESTIONS = (*OF_ITEMS, "answers", "graph")
"""These need no question to be named."""
PICTURES = {"svg": "image/svg+xml", "png": "image/png"}
CONTENTS: dict[str, Sequence[str]] = {
    "labels": [*FORMATS],
    DECIDED: [*FORMATS],
    "prisma": ["json"],
    SHARES: [*FORMATS],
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
    TAG_COLUMNS: (kinds.FIT,),
    "guarantee": (kinds.FIT,),
    "diagrams": kinds.STANDING,
    "convergence": kinds.STANDING,
    "report": kinds.CURRENT,
}
"""The jobs that each export waits for. The others are read straight from the log."""
OF_EVERY_ROW = ("labels", TAG_COLUMNS, "guarantee")
"""The exports that need an inferred label for the rows outside a large pool's sample too."""
WHOLE_HISTORY_UP_TO = 5000
"""Items. The history of a larger pool takes minutes, so its report says how much is missing."""
SHARE_NUMBERS = dict.fromkeys(("share", "difference", "low", "high"), float) | {
    "items": int,
    "draws": int,
}


PATIENCE_SECONDS = 30.0


def awaited_jobs(project: Project, content: str) -> Sequence[str]:
    if content == "report" and project.pool.item_count <= WHOLE_HISTORY_UP_TO:
        return kinds.STANDING
    return AWAITED.get(content, ())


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
    deadline = time.monotonic() + seconds
    await_results(site, project.id, wanted, awaited_jobs(project, content), seconds)
    if content in OF_EVERY_ROW:
        rows = project.named_batch.rows if project.named_batch else None
        for one in project.each_question() if project.needs_question else [project]:
            own = site.about(one.question.number)
            await_every_row(own, one, wanted, deadline - time.monotonic(), rows)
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
    by: str | None = None,
) -> Download:
    """Wait as `await_current` does, then give the export."""
    check_grouping(content, by)
    if content in (SHARES, DIFFERENCES):
        stem = get_project(site, actor, name).stem
        return shares_download(stem, shares(site, actor, name, by), content, format)
    if content not in (*CONTENTS, TAG_COLUMNS):
        known = ", ".join([*CONTENTS, DIFFERENCES])
        raise InputError(f"An export holds one of {known}; not {content!r}.")
    if positive_class or content not in OF_ALL_QUESTIONS:
        require_question(get_project(site, actor, name))
        published.ask_for_diagram(site, actor, name, positive_class)
    project = await_current(site, actor, name, content, patience, revision)
    if content == "guarantee":
        return json_download(f"{project.stem}-guarantee", proof(site, actor, name))
    if content == "prisma":
        return json_download(f"{project.stem}-prisma", prisma(site, actor, name))
    if content == "diagrams":
        with site.database.read() as session:
            document = {"provenance": provenance(session, project)}
        document |= published.current_estimates(site, actor, name, positive_class)
        history = published.history(site, actor, name, positive_class)
        return json_download(f"{project.stem}-diagrams", document | {"history": history})
    if content == "convergence":
        estimates = published.current_estimates(site, actor, name, positive_class)
        return _convergence(project, estimates, format)
    if content == "graph":
        return Download(f"{project.stem}.graphml", "application/xml", _graphml(site, actor, name))
    if content == TAG_COLUMNS:
        return tag_columns_download(site, actor, name, format)
    if content == INTERFACE:
        return interface_download(site, project)
    if content in OF_ITEMS:
        return labels_download(site, actor, name, content, format)
    return log_download(site, project, format)


def check_grouping(content: str, by: str | None) -> None:
    if content == DIFFERENCES and by is None:
        raise InputError("Differences are between groups. Name a column to group by (--by).")
    if content not in (SHARES, DIFFERENCES) and by is not None:
        raise InputError(f"Only shares and differences go by a column, and not {content!r}.")


def shares_download(name: str, found: Shares, content: str, format: str) -> Download:
    stem = f"{name}-{content}"
    if content == SHARES and format in PICTURES:
        require_extra("plots", "A chart as a file")
        from labeler.studies.shares_plot import shares_picture

        title = name if found.by is None else f"{name}, by {found.by}"
        chunks = iter([shares_picture(found, title, format)])
        return Download(f"{stem}.{format}", PICTURES[format], chunks)
    header, *rows = found.share_rows() if content == SHARES else found.difference_rows()
    return table_download(stem, format, list(map(str, header)), rows, SHARE_NUMBERS)


def prisma(site: Installation, actor: Person, name: str) -> Prisma:
    with results_view(site, actor, name) as (session, project, ledger, cache):
        goal, tally = project_goal(project), ledger.tally
        decided = goal.decided(cache.known(session, project), tally.labels)
        return prisma_counts(
            identified=project.pool.item_count,
            removed=len(tally.removed),
            unchecked=tally.guessed & tally.imported,
            answered=tally.tied,
            decided=decided,
            sought=goal.targets.recall,
            classes=project.question.classes,
            space=space_of(project),
        )


def _convergence(project: Project, estimates: Document, format: str) -> Download:
    stem, title = f"{project.stem}-convergence", project.stem
    if format not in PICTURES:
        return table_download(stem, format, HEADER, convergence_rows(estimates), NUMBERS)
    require_extra("plots", "A chart as a file")
    from labeler.studies.convergence_plot import convergence_picture

    if has_many_boundaries(project):
        title += f": {quoted(estimates['positive_class'])} against the rest"
    if missing := estimates["missing_checkpoints"]:
        title += f" (without {counted(missing, 'earlier checkpoint')})"
    picture = convergence_picture(estimates, title, format)
    return Download(f"{stem}.{format}", PICTURES[format], iter([picture]))


def _graphml(site: Installation, actor: Person, name: str) -> Iterator[bytes]:
    from labeler.graph.interchange import graphml_chunks

    site = site.about(get_project(site, actor, name).questions[0].number)
    with results_view(site, actor, name) as (session, project, _, cache):
        geometry = cache.geometry(session, project)
    with site.database.read() as session:
        ids = ids_of(session, project.id, geometry.rows)
    about = f"A random sample of {len(ids):,} of the {project.pool.present_count:,} items."
    return graphml_chunks(
        geometry.compact, [*ids.values()], about if project.pool.sample_count else ""
    )
