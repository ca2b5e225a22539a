"""What it takes to start a project from another. `importing.copying` does the work."""

from collections.abc import Sequence
from dataclasses import replace

from labeler.errors import InputError
from labeler.pools.kinds.base import FileKind
from labeler.pools.kinds.catalog import kind_named
from labeler.pools.options import ReadOptions
from labeler.service.access import Person, loaded_project, require_manager
from labeler.service.installation import Installation
from labeler.service.jobs import claims
from labeler.service.jobs.work import Request
from labeler.service.lineage import named_classes
from labeler.service.projects.settings import ProjectSettings
from labeler.store.models import Project
from labeler.wording import listing

COPY = "copy"


def copy_of(
    site: Installation,
    actor: Person,
    name: str,
    labels: bool | None = None,
    new_pool: ReadOptions | None = None,
) -> tuple[ProjectSettings, Request]:
    """For creating the copy as any project is created.

    With `new_pool`, its items come from a file, which is read as the project's was unless these
    options say otherwise. Without, it has the project's items and, unless told, its labels.
    """
    require_manager(actor)
    if labels and new_pool:
        raise InputError("A copy with other items cannot have the project's labels.")
    with site.database.read() as session:
        project = loaded_project(session, actor, name).each_question()[0]
        jobs = claims.done_jobs(session, project)
    readings = [job.arguments["reading"] for job in jobs if job.kind in ("import", "rebuild", COPY)]
    reading = new_pool or ReadOptions()
    inherited = {
        option: earlier[option]
        for earlier in readings
        for option in ("model", "standardize")
        if earlier.get(option) is not None and getattr(reading, option) is None
        if not reading.embeddings
    }
    roles = {column["name"]: column["role"] for column in project.pool.columns}
    if "image" in roles.values():
        inherited["kind"] = project.pool.kind
    options = {"source": project.id, "labels": new_pool is None and labels is not False}
    request = Request(
        COPY,
        replace(reading, usual_roles=roles, multilabel=project.question.multilabel, **inherited),
        options,
    )
    return settings_afresh(project), request


def settings_afresh(project: Project) -> ProjectSettings:
    """For other items, of which nobody has yet said that one fits no class."""
    settings, classes = ProjectSettings.of(project), named_classes(project)
    recall = {name: share for name, share in settings.target_recall.items() if name in classes}
    positive = settings.positive_class if settings.positive_class in classes else None
    return replace(settings, classes=classes, target_recall=recall, positive_class=positive)


def mismatch(reading: ReadOptions, filename: str, kind: str, columns: Sequence[str]) -> str | None:
    """Why a file's items are not of the sort that the copied project has, if they are not."""
    from labeler.pools.tables.roles import MEASURED

    usual, how = reading.usual_roles, "Choose another file, or create a new project for this one."
    if "image" in usual.values():
        own = kind_named(reading.kind or kind)
        is_same = isinstance(own, FileKind) and own.name == kind
        return None if is_same else f"{filename} holds no {own.noun}s. {how}"
    measured = [name for name, role in usual.items() if role in MEASURED]
    is_stated = reading.text_column or any(role in MEASURED for role in reading.roles.values())
    shared = {name.casefold() for name in measured} & {name.casefold() for name in columns}
    if shared or is_stated or not measured:
        return None
    return f"{filename} has none of the project's columns {listing(measured, 5)}. {how}"
