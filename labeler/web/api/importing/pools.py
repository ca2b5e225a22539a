"""Files in: uploads, previews, new projects, and more items, labels, guesses or features."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, InstanceOf, WithJsonSchema, computed_field
from werkzeug.datastructures import FileStorage

from labeler.batch import checked_name
from labeler.documents import Timestamp
from labeler.graph.spec import GraphSpec
from labeler.pools.kinds.base import SCREEN
from labeler.pools.labels.class_names import without_none
from labeler.pools.options import ROLES, ReadOptions
from labeler.service.importing import guesses, previews
from labeler.service.jobs import uploads
from labeler.service.jobs.work import Request
from labeler.service.projects import lifecycle, managing
from labeler.service.projects.copies import copy_of
from labeler.service.projects.settings import SETTINGS, ProjectSettings
from labeler.store import models
from labeler.topology.settings import TopologySettings
from labeler.web.api.conventions.fields import (
    Document,
    Input,
    Message,
    Omittable,
    Output,
    Paging,
    Report,
    one_of,
    page_from,
)
from labeler.web.api.conventions.section import Section
from labeler.web.api.jobs import Job, job_document, start_job
from labeler.web.api.settings import Graph, Settings, declared
from labeler.web.context import actor, site
from labeler.web.guards.rules import any_manager, managers, site_managers, takes_files

section = Section("pools", "Upload files, then name them by their ids in the other requests.")
sources = Section("suggestions", "Import a model's guesses. The advice says how right they are.")

Role = Annotated[str, one_of(ROLES)]


class NewUpload(Input):
    file: Annotated[InstanceOf[FileStorage], WithJsonSchema({"type": "string", "format": "binary"})]
    """Its name's extension tells its format."""


class Upload(Output):
    id: str
    """It stays usable for a day."""
    filename: str
    size: int
    """In bytes."""
    created_at: Timestamp


class Reading(Input):
    """Anything left out is worked out. A column is given by name, or by position from "1"."""

    id_column: Omittable[str] = None
    label_column: Omittable[str] = None
    """Holds labels that were given already."""
    label_map: Omittable[dict[str, str]] = None
    """For a label as the file spells it, the class that it stands for; "" for no label."""
    blank_is_none: Omittable[bool] = None
    """With tags: a blank means no tags, and not an unlabeled item."""
    ignore_columns: Omittable[list[str]] = None
    """Neither measured nor shown to annotators."""
    text_column: Omittable[str] = None
    image_column: Omittable[str] = None
    roles: Omittable[dict[str, Role]] = None
    """Roles by column."""
    header: Omittable[str] = None
    """Either "auto", "none", or the row's number from "1"."""
    standardize: Omittable[bool] = None
    """On for tables and off for arrays."""
    encoding: Omittable[str] = None
    separator: Omittable[str] = None
    decimal: Omittable[Literal[".", ","]] = None
    sheet: Omittable[str] = None
    kind: Omittable[str] = None
    """Which of a zip's files are the items, such as `document`."""
    model: Omittable[str] = None
    """A pretrained model for the features, `default`, or none, such as `words` or `pixels`."""


class WithFiles(Input):
    reading: Omittable[Reading] = None

    def read_options(self) -> ReadOptions:
        return ReadOptions.from_dict(self.reading.arguments() if self.reading else {})

    def upload_ids(self) -> dict[str, str]:
        """By what each file holds. A copy's `labels` is a flag, and names no file."""
        purposes = (*uploads.PURPOSES, "answers", "suggestions")
        return {key: id_ for key in purposes if isinstance(id_ := getattr(self, key, None), str)}


class DryRun(Input):
    dry_run: bool = False
    """Change nothing: the job's result says what would be done."""


class Importing(WithFiles, DryRun):
    pass


class Matching(Importing):
    skip_unmatched: bool = False
    """Leave out the rows that name no item."""


class ItemFiles(WithFiles):
    table: Omittable[str] = None
    """An upload that describes the files of a zip."""
    embeddings: Omittable[str] = None
    """An upload of features, matched by id."""


class MoreItems(ItemFiles, Importing):
    pool: str
    """The upload that holds the items."""
    batch: Omittable[str] = None
    """The name of a closed batch that they form, which gets a guarantee of its own."""


class ColumnRoles(DryRun):
    roles: dict[str, Role]
    """The new roles, by column. `label` imports that one's labels."""
    label_map: Omittable[dict[str, str]] = None
    """As in `reading`."""


class PoolFiles(ItemFiles):
    pool: str
    """The upload that holds the items."""
    truth_column: Omittable[str] = None
    """Of the truth file or, without one, of the pool."""
    labels: Omittable[str] = None
    """An upload of labels that were given already."""
    truth: Omittable[str] = None
    """An upload of every true label, to measure the estimates by."""
    multilabel: bool = False
    """Whether the classes are tags, of which an item may have any number."""


class NewProject(PoolFiles, Settings):
    name: str
    classes: list[str]
    budget: Annotated[int, declared(SETTINGS["budget"])]
    graph: Omittable[Graph] = None


class Copy(ItemFiles, DryRun):
    name: str
    """Of the new project."""
    labels: Omittable[bool] = None
    """Copy the answers too. True, unless there is a `pool`."""
    pool: Omittable[str] = None
    """An upload of other items, in place of the project's."""


class MoreLabels(Matching):
    labels: str
    """The upload that holds them."""
    gold: bool = False
    """Make them gold questions, which overrule answers."""


class Answers(Matching):
    answers: str
    """The upload that holds them, with the columns item, worker and answer."""


class Truth(Importing):
    truth: str
    """The upload that holds every true label."""


class Features(Importing):
    """Give a graph, an embeddings file, or a model under `reading`."""

    embeddings: Omittable[str] = None
    """An upload of features, matched by id."""
    graph: Omittable[Graph] = None


class NewSuggestions(Importing):
    suggestions: str
    """The upload that holds them."""
    source: Omittable[str] = None
    """Their source's name, by default the file's."""


class SourceName(Input):
    source: str


class SuggestionSource(Output):
    name: str
    items: int
    """How many it has a guess for."""


class Column(Output):
    name: str
    role: Role


class PreviewColumn(Column):
    missing: int
    examples: list[str]
    values: list[str] | None
    """Where they are few enough to be classes."""


class UnknownLabel(Output):
    label: str
    rows: int
    closest: str | None
    """The class that it may be a slip for."""


class Preview(Output):
    kind: str
    rows: int
    header_row: int | None
    separator: str | None
    encoding: str | None
    sheet: str | None
    sheets: list[str]
    columns: list[PreviewColumn]
    duplicates: int
    """How many items measure the same as an earlier one."""
    notes: list[Message]
    first_item: list[str]
    """Its cells, in the columns' order."""
    picture: str | None
    """The first item's, as a data URL."""
    problem: Message | None
    """Why the files cannot be imported like this."""
    classes: list[str]
    """Suggested from the labels, if there are any."""
    label_like: str | None
    """A column that seems to hold labels."""
    unknown_labels: list[UnknownLabel]
    """The rare labels that were taken for slips, and are not among the `classes`."""


class Pool(Output):
    kind: str
    items: int = Field(validation_alias="present_count")
    dimensions: int
    """Of the features."""
    columns: list[Column]
    graph: GraphSpec
    report: Report
    """The graph's figures, and the reader's notes on the files."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def has_pictures(self) -> bool:
        return self.kind == "image"


@section.operation("POST /uploads", Upload, status=201)
@takes_files
@any_manager
def upload(body: NewUpload) -> models.Upload:
    """Upload a file: a pool, labels, a truth, embeddings or predictions."""
    return uploads.save_upload(site(), actor(), body.file.filename or "", body.file.stream)


@section.operation("POST /previews", Preview)
@any_manager
def preview(body: PoolFiles) -> Document:
    """See what is understood of uploaded files, before anything is created."""
    files, reading = body.upload_ids(), replace(body.read_options(), multilabel=body.multilabel)
    seen = previews.preview_upload(site(), actor(), files, reading, body.truth_column)
    picture = seen.pool.parts.get(SCREEN)
    return vars(seen.pool) | vars(seen) | {"picture": picture and picture.data_url}


@section.operation("POST /projects", Job, status=202)
@managers
def create_project(body: NewProject) -> Document:
    """Create a project. It can be labeled once the job is done."""
    chosen = body.arguments("name", *PoolFiles.model_fields)
    chosen |= {"classes": without_none(body.classes), "multilabel": body.multilabel}
    chosen["graph"] = body.graph.spec() if body.graph else GraphSpec()
    chosen["topology"] = TopologySettings(**body.topology.arguments() if body.topology else {})
    request = Request("import", body.read_options(), {"truth_column": body.truth_column})
    name, settings = body.name.strip(), ProjectSettings(**chosen)
    job = lifecycle.submit_project(site(), actor(), name, settings, request, body.upload_ids())
    return job_document(name, job)


@section.operation("POST /projects/<name>/copies", Job, status=202)
@site_managers
def copy_project(name: str, body: Copy) -> Document:
    """Start a project with this one's classes, guidelines, settings and members."""
    new, reading = body.name.strip(), body.read_options()
    new_pool = None if body.pool is None else reading
    settings, request = copy_of(site(), actor(), name, body.labels, new_pool)
    if body.dry_run:
        return start_job(name, request.as_dry_run(), body.upload_ids())
    if new_pool:
        reading = replace(request.reading, classes=tuple(settings.classes))
        previews.check_upload(site(), actor(), body.upload_ids(), reading)
    job = lifecycle.submit_project(site(), actor(), new, settings, request, body.upload_ids())
    return job_document(new, job)


@section.operation("GET /projects/<name>/pool", Pool)
@managers
def get_pool(name: str) -> models.Pool:
    """Describe a project's columns, features and graph."""
    return managing.get_project(site(), actor(), name).pool


@section.operation("POST /projects/<name>/items", Job, status=202)
@managers
def add_items(name: str, body: MoreItems) -> Document:
    """Add items. Those that the project has already are left out."""
    batch = None if body.batch is None else checked_name(body.batch)
    return _submit(name, "add-items", body, batch=batch)


@section.operation("POST /projects/<name>/labels", Job, status=202)
@managers
def import_labels(name: str, body: MoreLabels) -> Document:
    """Import labels that were given elsewhere. They cost no budget."""
    return _submit(name, "import-labels", body, gold=body.gold)


@section.operation("POST /projects/<name>/imported-answers", Job, status=202)
@managers
def import_answers(name: str, body: Answers) -> Document:
    """Import workers' answers, any number to an item, and label each item by their vote."""
    return _submit(name, "import-answers", body)


@section.operation("POST /projects/<name>/truth", Job, status=202)
@managers
def import_truth(name: str, body: Truth) -> Document:
    """Give the true labels, to measure the estimates by."""
    return _submit(name, "import-truth", body)


@section.operation("POST /projects/<name>/features", Job, status=202)
@managers
def switch_features(name: str, body: Features) -> Document:
    """Switch to other features or another graph. Every answer stays."""
    return _submit(name, "rebuild", body, graph=body.graph and vars(body.graph.spec()))


@section.operation("POST /projects/<name>/columns", Job, status=202)
@managers
def change_roles(name: str, body: ColumnRoles) -> Document:
    """Give columns other roles. Every answer stays."""
    reading = ReadOptions(roles=body.roles, label_map=body.label_map or {})
    request = Request("change-roles", reading, {"dry_run": body.dry_run})
    return start_job(name, request, {})


@sources.operation("POST /projects/<name>/suggestions", Job, status=202)
@managers
def import_suggestions(name: str, body: NewSuggestions) -> Document:
    """Import suggestions, in place of any from a source of the same name."""
    return _submit(name, "import-suggestions", body, source=body.source)


@sources.operation("GET /projects/<name>/suggestions", [SuggestionSource])
@managers
def list_suggestion_sources(name: str, query: Paging) -> Document:
    """List the sources of suggestions."""
    return page_from(managing.get_project(site(), actor(), name).question.guesses, query)


@sources.operation("DELETE /projects/<name>/suggestions")
@managers
def remove_suggestions(name: str, query: SourceName) -> None:
    """Remove one source's suggestions."""
    guesses.remove_source(site(), actor(), name, query.source)


def _submit(name: str, kind: str, body: Importing, **options: object) -> Document:
    options |= body.model_dump(include={"dry_run", "skip_unmatched"})
    return start_job(name, Request(kind, body.read_options(), options), body.upload_ids())
