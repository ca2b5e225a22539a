"""Changing one's mind: classes split and merged, items removed, and imports undone."""

from apiflask import Schema

from labeler.service.changing import regrouping, taking_back
from labeler.service.jobs import requests
from labeler.service.jobs.work import Request
from labeler.service.projects import guidelines
from labeler.store import models
from labeler.web.api.conventions.fields import flag, many, text, time, whole
from labeler.web.api.conventions.paging import Document, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.api.setup.jobs import Accepted, Job, accepted
from labeler.web.api.setup.projects import Project
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, signed_in

section = Section("changes", "Split and merge classes, remove items and undo imports.")


class ClassSplit(Schema):
    old = text()
    into = many(text())


class ClassMerge(Schema):
    old = many(text())
    into = text()


class NameForUnfit(Schema):
    name = text()
    only_some = flag("Whether others among them still fit no class.", load_default=False)


class ClassChange(Schema):
    id = whole()
    at = time()
    person = text()
    old = many(text())
    new = many(text())
    undone = flag()
    can_undo = flag("Not while a class that it made has been split or merged in turn.")


class GuidelineVersion(Schema):
    version = whole()
    since = time()
    text = text()


class Import(Schema):
    id = whole("Its job's.")
    kind = text()
    at = time()
    person = text()
    brought = text()
    undone = flag()
    obstacle = text("Why it cannot be undone now.", null=True)


class ItemsToMove(Schema):
    ids = many(text())


@section.operation("POST /projects/<name>/classes/split", Project, body=ClassSplit)
@managers
def split_class(name: str, body: Document) -> models.Project:
    """Split a class. Its answers allow each part, and still rule out every other class."""
    return regrouping.split_class(site(), actor(), name, body["old"], body["into"])


@section.operation("POST /projects/<name>/classes/merge", Project, body=ClassMerge)
@managers
def merge_classes(name: str, body: Document) -> models.Project:
    """Merge classes. Their answers count for the new one."""
    return regrouping.merge_classes(site(), actor(), name, body["old"], body["into"])


@section.operation("POST /projects/<name>/classes/from-none", Project, body=NameForUnfit)
@managers
def name_the_unfit(name: str, body: Document) -> models.Project:
    """Make a class of the items that were answered `none of these`."""
    return regrouping.name_the_unfit(site(), actor(), name, body["name"], body["only_some"])


@section.operation("GET /projects/<name>/classes/changes", [ClassChange])
@managers
def list_class_changes(name: str, query: Document) -> Document:
    """List the splits and merges, newest first."""
    return page_from(regrouping.regroupings(site(), actor(), name), query)


@section.operation("POST /projects/<name>/classes/changes/<int:id>/undo", Project)
@managers
def undo_class_change(name: str, id: int) -> models.Project:
    """Undo a split or a merge. Answers given since are kept."""
    return regrouping.undo_regrouping(site(), actor(), name, id)


@section.operation("GET /projects/<name>/guidelines", [GuidelineVersion])
@signed_in
def list_guidelines(name: str, query: Document) -> Document:
    """List every version of the guidelines, newest first."""
    return page_from(guidelines.guideline_versions(site(), actor(), name), query)


@section.operation("GET /projects/<name>/imports", [Import])
@managers
def list_imports(name: str, query: Document) -> Document:
    """List the imports that changed something, newest first."""
    return page_from(taking_back.imports(site(), actor(), name), query)


@section.operation("POST /projects/<name>/imports/<int:id>/undo", Job, status=202)
@managers
def undo_import(name: str, id: int) -> Accepted:
    """Undo an import. Annotators' answers are kept."""
    return _start(name, taking_back.undoing(site(), actor(), name, id))


@section.operation("POST /projects/<name>/items/remove", Job, body=ItemsToMove, status=202)
@managers
def remove_items(name: str, body: Document) -> Accepted:
    """Take items out of the questions, the estimates and the export. Their answers are kept."""
    return _start(name, taking_back.removing(site(), actor(), name, body["ids"]))


@section.operation("POST /projects/<name>/items/restore", Job, body=ItemsToMove, status=202)
@managers
def restore_items(name: str, body: Document) -> Accepted:
    """Bring removed items back, with their answers."""
    return _start(name, taking_back.removing(site(), actor(), name, body["ids"], restore=True))


def _start(name: str, request: Request) -> Accepted:
    return accepted(name, requests.submit(site(), actor(), name, request, {}))
