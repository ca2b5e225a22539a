"""Projects: their status, progress and classes, and the changes that can be made and undone."""

from dataclasses import dataclass
from typing import Annotated

from labeler.documents import AskedQuestion, ProjectStatus, QuestionStanding
from labeler.service.changing import regrouping, taking_back
from labeler.service.labeling.project_state import ProjectState
from labeler.service.projects import guidelines, lifecycle, managing, overview, questions, summaries
from labeler.store import models
from labeler.store.states import Status
from labeler.web.api.conventions.fields import Document, Input, Paging, one_of, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.api.jobs import Job, start_job
from labeler.web.api.quality import Ids
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, signed_in, viewers

section = Section("projects", "Create, set up, pause, archive and delete projects.")
asked = Section("questions", "What is asked about each item. One reply answers all of it.")
changes = Section("changes", "Split and merge classes, remove items and undo imports.")


@dataclass(frozen=True)
class ProjectNow(ProjectStatus):
    state: ProjectState
    """What can happen next or, if nothing can, why and what a manager can do."""


@dataclass(frozen=True)
class ListedProject(ProjectNow):
    verdict: str | None
    """The advice's, but not for an annotator: `keep going` or `stable`."""


class NewStatus(Input):
    status: Annotated[str, one_of([Status.ACTIVE, Status.PAUSED, Status.ARCHIVED])]


class NewClass(Input):
    name: str


class ClassRenaming(Input):
    old: str
    new: str


class ClassSplit(Input):
    old: str
    into: list[str]


class ClassMerge(Input):
    old: list[str]
    into: str


class ClassFromNone(NewClass):
    only_some: bool = False
    """Whether others among them still fit no class."""


class NewQuestion(Input):
    name: str
    classes: list[str]
    multilabel: bool = False
    """Whether the classes are tags, of which an item may have any number."""


class QuestionRenaming(Input):
    name: str


class Deletion(Input):
    confirm: str
    """The project's name again."""


def _described(project: models.Project) -> Document:
    each = [AskedQuestion(one.name, one.classes, one.multilabel) for one in project.questions]
    own = None if project.needs_question else project.question
    return vars(project.whole) | {
        "kind": project.pool.kind,
        "items": project.pool.present_count,
        "unprepared": project.pool.unmeasured_count,
        "classes": own.classes if own else [],
        "multilabel": own is not None and own.multilabel,
        "questions": each,
    }


def _listed(summary: summaries.Summary) -> Document:
    return _described(summary.project) | {"state": summary.state, "verdict": summary.verdict}


@section.operation("GET /projects", [ListedProject])
@signed_in
def list_projects(query: Paging) -> Document:
    """List the caller's projects, newest first."""
    return page_from(summaries.project_summaries(site(), actor()), query, _listed)


@section.operation("GET /projects/<name>", ProjectNow)
@signed_in
def get_project(name: str) -> Document:
    """Get a project, and what can happen next in it."""
    project = managing.get_project(site(), actor(), name)
    return _described(project) | {"state": summaries.state_of(site(), actor(), project)}


@section.operation("DELETE /projects/<name>")
@managers
def delete_project(name: str, query: Deletion) -> None:
    """Delete a project and every answer in it, for good."""
    lifecycle.delete_project(site(), actor(), name, query.confirm)


@section.operation("GET /projects/<name>/progress", overview.Overview)
@viewers
def get_progress(name: str) -> overview.Overview:
    """Count the project's labels and open work."""
    return overview.overview(site(), actor(), name)


@section.operation("PUT /projects/<name>/status", ProjectStatus)
@managers
def set_status(name: str, body: NewStatus) -> Document:
    """Pause, resume or archive a project."""
    return _described(managing.set_status(site(), actor(), name, body.status))


@asked.operation("GET /projects/<name>/questions", [QuestionStanding])
@viewers
def list_questions(name: str, query: Paging) -> Document:
    """List the questions, each with its verdict."""
    return page_from([one.document for one in questions.standings(site(), actor(), name)], query)


@asked.operation("POST /projects/<name>/questions", ProjectStatus, status=201)
@managers
def add_question(name: str, body: NewQuestion) -> Document:
    """Add a question. Items that were answered before lack its answer."""
    about = site(), actor(), name, body.name
    return _described(questions.add_question(*about, body.classes, multilabel=body.multilabel))


@asked.operation("PATCH /projects/<name>/questions/<question>", ProjectStatus)
@managers
def rename_question(name: str, question: str, body: QuestionRenaming) -> Document:
    """Rename a question."""
    return _described(questions.rename_question(site(), actor(), name, question, body.name))


@asked.operation("DELETE /projects/<name>/questions/<question>")
@managers
def remove_question(name: str, question: str) -> None:
    """Stop asking and exporting a question. Its answers are kept."""
    questions.remove_question(site(), actor(), name, question)


@asked.operation("POST /projects/<name>/questions/<question>/restore")
@managers
def restore_question(name: str, question: str) -> None:
    """Ask a removed question again, with its answers."""
    questions.restore_question(site(), actor(), name, question)


@section.operation("POST /projects/<name>/classes", ProjectStatus)
@managers
def add_class(name: str, body: NewClass) -> Document:
    """Add a class."""
    return _described(managing.add_class(site(), actor(), name, body.name))


@section.operation("PATCH /projects/<name>/classes", ProjectStatus)
@managers
def rename_class(name: str, body: ClassRenaming) -> Document:
    """Rename a class. Its labels follow."""
    return _described(managing.rename_class(site(), actor(), name, body.old, body.new))


@changes.operation("POST /projects/<name>/classes/split", ProjectStatus)
@managers
def split_class(name: str, body: ClassSplit) -> Document:
    """Split a class. Its answers allow each part, and still rule out every other class."""
    return _described(regrouping.split_class(site(), actor(), name, body.old, body.into))


@changes.operation("POST /projects/<name>/classes/merge", ProjectStatus)
@managers
def merge_classes(name: str, body: ClassMerge) -> Document:
    """Merge classes. Their answers count for the new one."""
    return _described(regrouping.merge_classes(site(), actor(), name, body.old, body.into))


@changes.operation("POST /projects/<name>/classes/from-none", ProjectStatus)
@managers
def name_the_unfit(name: str, body: ClassFromNone) -> Document:
    """Make a class of the items that were answered `none of these`."""
    return _described(regrouping.name_the_unfit(site(), actor(), name, body.name, body.only_some))


@changes.operation("GET /projects/<name>/classes/changes", [regrouping.Regrouping])
@managers
def list_class_changes(name: str, query: Paging) -> Document:
    """List the splits and merges, newest first."""
    return page_from(regrouping.regroupings(site(), actor(), name), query)


@changes.operation("POST /projects/<name>/classes/changes/<int:id>/undo", ProjectStatus)
@managers
def undo_class_change(name: str, id: int) -> Document:
    """Undo a split or a merge. Answers given since are kept."""
    return _described(regrouping.undo_regrouping(site(), actor(), name, id))


@changes.operation("GET /projects/<name>/guidelines", [guidelines.GuidelineVersion])
@signed_in
def list_guidelines(name: str, query: Paging) -> Document:
    """List every version of the guidelines, newest first."""
    return page_from(guidelines.guideline_versions(site(), actor(), name), query)


@changes.operation("GET /projects/<name>/imports", [taking_back.Import])
@managers
def list_imports(name: str, query: Paging) -> Document:
    """List the imports that changed something, newest first."""
    return page_from(taking_back.imports(site(), actor(), name), query)


@changes.operation("POST /projects/<name>/imports/<int:id>/undo", Job, status=202)
@managers
def undo_import(name: str, id: int) -> Document:
    """Undo an import. Annotators' answers are kept."""
    return start_job(name, taking_back.undoing(site(), actor(), name, id), {})


@changes.operation("POST /projects/<name>/items/remove", Job, status=202)
@managers
def remove_items(name: str, body: Ids) -> Document:
    """Take items out of the questions, the estimates and the export. Their answers are kept."""
    return start_job(name, taking_back.removing(site(), actor(), name, body.ids), {})


@changes.operation("POST /projects/<name>/items/restore", Job, status=202)
@managers
def restore_items(name: str, body: Ids) -> Document:
    """Bring removed items back, with their answers."""
    return start_job(name, taking_back.removing(site(), actor(), name, body.ids, restore=True), {})
