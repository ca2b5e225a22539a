"""A project's webhooks, and the log of what was sent to them."""

from typing import Annotated

from labeler.documents import Delivery, NewWebhook, Webhook
from labeler.service.webhooks import managing
from labeler.web.api.conventions.fields import (
    Document,
    Input,
    Omittable,
    Paging,
    one_of,
    page_from,
    paged,
)
from labeler.web.api.conventions.section import Section
from labeler.web.context import actor, site
from labeler.web.guards.rules import managers

section = Section("webhooks", "Signed events, sent to addresses that the operator allows.")


class WebhookOrder(Input):
    url: str
    events: Omittable[list[Annotated[str, one_of(managing.EVENTS)]]] = None
    """By default all, those of later releases included."""


@section.operation("GET /projects/<name>/webhooks", [Webhook])
@managers
def list_webhooks(name: str, query: Paging) -> Document:
    """List a project's webhooks."""
    return page_from(managing.list_webhooks(site(), actor(), name), query)


@section.operation("POST /projects/<name>/webhooks", NewWebhook, status=201)
@managers
def add_webhook(name: str, body: WebhookOrder) -> NewWebhook:
    """Add a webhook, and get the secret that signs its events."""
    return managing.add_webhook(site(), actor(), name, **body.arguments())


@section.operation("DELETE /projects/<name>/webhooks/<int:id>")
@managers
def remove_webhook(name: str, id: int) -> None:
    """Remove a webhook, with its log and the events that it has yet to get."""
    managing.remove_webhook(site(), actor(), name, id)


@section.operation("POST /projects/<name>/webhooks/<int:id>/test", Delivery, status=201)
@managers
def test_webhook(name: str, id: int) -> Delivery:
    """Have a test event sent."""
    return managing.send_test(site(), actor(), name, id)


@section.operation("GET /projects/<name>/deliveries", [Delivery])
@managers
def list_deliveries(name: str, query: Paging) -> Document:
    """List the events for the project's webhooks, newest first, with every attempt."""
    return paged(managing.list_deliveries(site(), actor(), name, **query.arguments()))


@section.operation("POST /projects/<name>/deliveries/<int:id>/resend", Delivery)
@managers
def resend_delivery(name: str, id: int) -> Delivery:
    """Have an event sent again, with the same id and body."""
    return managing.send_again(site(), actor(), name, id)
