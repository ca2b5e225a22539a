"""Batches: sending items as JSON, and each batch's verdict."""

from typing import Any

from pydantic import Field

from labeler.batch import MOST_SENT, BatchReport, SentItems
from labeler.service.batches import reports, sealing, sending
from labeler.web.api.conventions.fields import Document, Input, Omittable, Paging, page_from
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers, viewers

section = Section("batches", "Items that keep arriving. Each batch has a guarantee of its own.")


class ItemsToSend(Input):
    items: list[dict[str, Any]] = Field(min_length=1, max_length=MOST_SENT)
    """Objects that name the pool's columns. Each has an id, in the id column or else as `id`."""
    batch: Omittable[str] = None
    """An open batch, or a new one. Otherwise the newest open one, or one named after the day."""
    size: Omittable[int] = Field(None, ge=1, le=10**7)
    """The batch closes once it has so many. With no `batch`, those left over start the next."""


@section.operation("POST /projects/<name>/sent-items", SentItems)
@managers
def send_items(name: str, body: ItemsToSend) -> SentItems:
    """Put items into an open batch. Those that the project has already are passed over."""
    return sending.send_items(site(), actor(), name, body.items, body.batch, body.size)


@section.operation("GET /projects/<name>/batches", [BatchReport])
@viewers
def list_batches(name: str, query: Paging) -> Document:
    """List the batches, oldest first."""
    return page_from(reports.list_batches(site(), actor(), name), query)


@section.operation("GET /projects/<name>/batches/<batch>", BatchReport)
@viewers
def get_batch(name: str, batch: str) -> BatchReport:
    """Get a batch's state, verdicts, cost and alerts."""
    return reports.get_batch(site(), actor(), name, batch)


@section.operation("POST /projects/<name>/batches/<batch>/close", BatchReport)
@managers
def close_batch(name: str, batch: str) -> BatchReport:
    """Close an open batch, and have its items imported. It is safe twice."""
    sending.close_batch(site(), actor(), name, batch)
    return reports.get_batch(site(), actor(), name, batch)


@section.operation("POST /projects/<name>/batches/<batch>/seal", BatchReport)
@managers
def seal_batch(name: str, batch: str) -> BatchReport:
    """Seal the batch that is being checked as it stands, even with no guarantee."""
    sealing.seal_batch(site(), actor(), name, batch)
    return reports.get_batch(site(), actor(), name, batch)


@section.operation("DELETE /projects/<name>/batches/<batch>")
@managers
def discard_batch(name: str, batch: str) -> None:
    """Delete a batch that is open or could not be imported, with its items."""
    sending.discard_batch(site(), actor(), name, batch)
