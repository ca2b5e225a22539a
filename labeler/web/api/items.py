"""A manager's view of items. Ids may hold any character, so they never travel in a path."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from labeler.documents import Label, LabeledItem
from labeler.service.items import browsing, item_history
from labeler.service.items.item_status import ItemStatus
from labeler.service.quality import review
from labeler.web.api.conventions.fields import Document, Input, Omittable, Paging, one_of, paged
from labeler.web.api.conventions.section import Section
from labeler.web.api.labeling import item_document
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("items", "Search the items, read their history, and find those to review.")


@dataclass(frozen=True)
class ItemHistory(LabeledItem):
    history: list[item_history.Happening]
    """Oldest first."""


@dataclass(frozen=True)
class Case(LabeledItem):
    replies: list[review.Said]
    likelier: Label | None
    """For a doubted imported label, the class that the others speak for."""


class OfLabel(Paging):
    label: Omittable[str] = None


class ItemFilter(OfLabel):
    search: Omittable[str] = None
    """A handle, or part of an id or of a cell, in any letter case."""
    status: Omittable[Annotated[str, one_of(browsing.STATUSES)]] = None
    annotator: Omittable[str] = None
    """Someone who answered the item."""


class ItemId(Input):
    id: str


class OfQueue(Paging):
    queue: Annotated[str, one_of(review.QUEUES)] = "tied"
    """`doubted`: the neighbours contradict it."""


def _labeled(name: str, status: ItemStatus) -> Document:
    return vars(status) | item_document(name, status.item) | {"row": status.item.row}


@section.operation("GET /projects/<name>/items", [LabeledItem])
@managers
def list_items(name: str, query: ItemFilter) -> Document:
    """List the items that meet every condition given, in the pool's order."""
    conditions = browsing.Filter(**query.arguments("offset", "limit"))
    found = browsing.list_items(site(), actor(), name, conditions, query.offset, query.limit)
    return paged(found, partial(_labeled, name))


@section.operation("GET /projects/<name>/item", ItemHistory)
@managers
def get_item(name: str, query: ItemId) -> Document:
    """Get one item, with everything that has happened to it."""
    history = item_history.item_history(site(), actor(), name, query.id)
    return _labeled(name, history.standing) | {"history": history.happenings}


@section.operation("GET /projects/<name>/inferred", [LabeledItem])
@managers
def list_inferred(name: str, query: OfLabel) -> Document:
    """List the items whose label is only inferred, least sure first."""
    found = browsing.least_sure(site(), actor(), name, **query.arguments())
    return paged(found, partial(_labeled, name))


@section.operation("GET /projects/<name>/review", [Case])
@managers
def list_review(name: str, query: OfQueue) -> Document:
    """List the items that wait for a manager's ruling."""
    cases = review.review_queue(site(), actor(), name, **query.arguments())
    return paged(cases, lambda case: _labeled(name, case.standing) | vars(case))
