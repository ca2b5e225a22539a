"""A manager's view of items. Ids may hold any character, so they never travel in a path."""

from functools import partial

from apiflask import Schema

from labeler.service.items import browsing, item_history
from labeler.service.items.item_status import ItemStatus
from labeler.service.quality import review
from labeler.web.api.conventions.fields import choice, flag, many, number, text, time, whole
from labeler.web.api.conventions.paging import Document, Paging, paged
from labeler.web.api.conventions.section import Section
from labeler.web.api.labels.labeling import Item, item_document
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("items", "Search the items, read their history, and find those to review.")


class LabeledItem(Item):
    row = whole("Its position in the pool, from 0.")
    label = text(null=True)
    source = text("`answered`, `imported`, `inferred` or `simulated`.", null=True)
    confidence = number(null=True)
    answers = whole("How many count toward its label.")
    flags = many(text(), "Any of ruled, gold, tied, unsettled, disputed, skipped, suggested, test.")


class Happening(Schema):
    at = time()
    kind = text("As in the answer log, or `asked` for a query that is open now.")
    person = text()
    simulated = flag()
    label = text(null=True)
    phase = text(null=True)
    reason = text("Why the item was asked.", null=True)
    seconds = number(null=True)
    note = text()
    unsure = flag()
    suggested = flag("Whether the answer took a suggestion.")
    void = text("Why a reply no longer counts: `undone` or `set aside`.", null=True)
    answered_as = text("What the label was called when it was given.", null=True)
    guidelines = whole("The version that a reply was given under.", null=True)


class ItemHistory(LabeledItem):
    history = many(Happening, "Oldest first.")


class Said(Schema):
    person = text()
    simulated = flag()
    label = text("Null for a skip.", null=True)
    note = text()


class Case(LabeledItem):
    replies = many(Said)
    likelier = text("For a doubted imported label, the class that the others speak for.", null=True)


class OfLabel(Paging):
    label = text(optional=True)


class ItemFilter(OfLabel):
    search = text("A handle, or part of an id or of a cell, in any letter case.", optional=True)
    status = choice(browsing.STATUSES, optional=True)
    annotator = text("Someone who answered the item.", optional=True)


class ItemId(Schema):
    id = text()


class OfQueue(Paging):
    queue = choice(review.QUEUES, "`doubted`: the neighbours contradict it.", load_default="tied")


def _labeled(name: str, standing: ItemStatus) -> Document:
    return vars(standing) | item_document(name, standing.item) | {"row": standing.item.row}


@section.operation("GET /projects/<name>/items", [LabeledItem], query=ItemFilter)
@managers
def list_items(name: str, query: Document) -> Document:
    """List the items that meet every condition given, in the pool's order."""
    offset, limit = query.pop("offset"), query.pop("limit")
    found = browsing.list_items(site(), actor(), name, browsing.Filter(**query), offset, limit)
    return paged(found, partial(_labeled, name))


@section.operation("GET /projects/<name>/item", ItemHistory, query=ItemId)
@managers
def get_item(name: str, query: Document) -> Document:
    """Get one item, with everything that has happened to it."""
    history = item_history.item_history(site(), actor(), name, query["id"])
    return _labeled(name, history.standing) | {"history": history.happenings}


@section.operation("GET /projects/<name>/inferred", [LabeledItem], query=OfLabel)
@managers
def list_inferred(name: str, query: Document) -> Document:
    """List the items whose label is only inferred, least sure first."""
    return paged(browsing.least_sure(site(), actor(), name, **query), partial(_labeled, name))


@section.operation("GET /projects/<name>/review", [Case], query=OfQueue)
@managers
def list_review(name: str, query: Document) -> Document:
    """List the items that wait for a manager's ruling."""
    cases = review.review_queue(site(), actor(), name, **query)
    return paged(cases, lambda case: _labeled(name, case.standing) | vars(case))
