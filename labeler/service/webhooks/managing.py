"""What a manager does with webhooks: add and remove them, test them, and read their log."""

import base64
import json
import secrets
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from labeler import documents
from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import audit_log, outbox
from labeler.service.access import MAX_ID, Person, managed_project
from labeler.service.events import Action
from labeler.service.installation import Installation, OtherKeyError
from labeler.service.outbound import AllowedAddresses, Destination
from labeler.service.paging import DEFAULT_LIMIT, Page, checked_stretch
from labeler.store.models import Delivery, Project, Webhook
from labeler.store.states import DeliveryState, EventType
from labeler.wording import listing

MAX_WEBHOOKS = 10
SECRET_PREFIX = "whsec_"

EVENTS: dict[str, str] = {
    EventType.PROJECT_DONE: "The project has met its goal",
    EventType.BATCH_DONE: "A batch is done",
    EventType.SOMETHING_NEW: "New items hold something new",
    EventType.GUARANTEE_WITHDRAWN: "A guarantee is withdrawn",
    EventType.BUDGET_SPENT: "The budget is spent",
    EventType.TEAM_STUCK: "The team is stuck until a manager acts",
    EventType.IMPORT_FAILED: "An import has failed",
}
"""Those that a webhook can choose from."""


def allowed_addresses() -> AllowedAddresses:
    return AllowedAddresses.from_settings("LABELER_WEBHOOK_URLS")


def add_webhook(
    site: Installation, actor: Person, name: str, url: str, events: Sequence[str] = ()
) -> documents.NewWebhook:
    """With no `events` it gets all. Only this call gives its secret."""
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        destination = allowed_addresses().destination(url.strip())
        if unknown := [event for event in events if event not in EVENTS]:
            raise InputError(f"There is no event {listing(unknown, 3)}. Use {', '.join(EVENTS)}.")
        if len(outbox.webhooks_of(session, project)) >= MAX_WEBHOOKS:
            raise ConflictError(f"A project can have {MAX_WEBHOOKS} webhooks. Remove one first.")
        webhook = Webhook(
            project_id=project.id,
            origin=destination.origin,
            encrypted_url=site.encrypt(destination.url),
            encrypted_secret=site.encrypt(secret),
            events=[str(event) for event in EVENTS if event in events],
            created_at=site.now(),
        )
        session.add(webhook)
        session.flush()
        audit_log.record(session, site.now(), actor, Action.WEBHOOK_ADDED, webhook.origin, project)
        return documents.NewWebhook(**vars(_described(site, webhook)), secret=secret)


def list_webhooks(site: Installation, actor: Person, name: str) -> list[documents.Webhook]:
    with site.database.read() as session:
        found = outbox.webhooks_of(session, managed_project(session, actor, name))
        return [_described(site, webhook) for webhook in found]


def remove_webhook(site: Installation, actor: Person, name: str, webhook_id: int) -> None:
    """Its log goes with it, and so do the events that it has yet to get."""
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        session.delete(webhook := _webhook(session, project, webhook_id))
        audit_log.record(
            session, site.now(), actor, Action.WEBHOOK_REMOVED, webhook.origin, project
        )


def send_test(site: Installation, actor: Person, name: str, webhook_id: int) -> documents.Delivery:
    """The event takes the same way as any other, so it tests the worker too."""
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        webhook = _webhook(session, project, webhook_id)
        delivery = outbox.enqueue(session, site.now(), project, webhook, EventType.TEST, {})
        session.flush()
        return _logged(delivery)


def send_again(
    site: Installation, actor: Person, name: str, delivery_id: int
) -> documents.Delivery:
    """It is due at once, with the same id and body, and has all its retries again."""
    with site.database.write() as session:
        project = managed_project(session, actor, name, lock=True)
        delivery = _delivery(session, project, delivery_id, lock=True)
        delivery.state, delivery.failures = DeliveryState.PENDING, 0
        if delivery.claim is None:  # Otherwise an attempt is under way.
            delivery.due_at = site.now()
        return _logged(delivery)


def get_delivery(
    site: Installation, actor: Person, name: str, delivery_id: int
) -> documents.Delivery:
    with site.database.read() as session:
        return _logged(_delivery(session, managed_project(session, actor, name), delivery_id))


def list_deliveries(
    site: Installation, actor: Person, name: str, offset: int = 0, limit: int = DEFAULT_LIMIT
) -> Page[documents.Delivery]:
    """Newest first."""
    checked_stretch(offset, limit)
    with site.database.read() as session:
        project = managed_project(session, actor, name)
        own = select(Delivery).join(Webhook).where(Webhook.project_id == project.id)
        total = session.execute(select(func.count()).select_from(own.subquery())).scalar_one()
        found = session.scalars(own.order_by(Delivery.id.desc()).offset(offset).limit(limit))
        return Page([_logged(delivery) for delivery in found], total, offset, limit)


def _webhook(session: Session, project: Project, webhook_id: int) -> Webhook:
    webhook = session.get(Webhook, webhook_id) if 0 < webhook_id <= MAX_ID else None
    if webhook is None or webhook.project_id != project.id:
        raise NotFoundError(f"{project.name!r} has no webhook with the id {webhook_id}.")
    return webhook


def _delivery(session: Session, project: Project, delivery_id: int, lock: bool = False) -> Delivery:
    is_id = 0 < delivery_id <= MAX_ID
    delivery = session.get(Delivery, delivery_id, with_for_update=lock or None) if is_id else None
    if delivery is None or session.get_one(Webhook, delivery.webhook_id).project_id != project.id:
        raise NotFoundError(f"{project.name!r} has no delivery with the id {delivery_id}.")
    return delivery


def _described(site: Installation, webhook: Webhook) -> documents.Webhook:
    address = webhook.origin
    with suppress(OtherKeyError):  # Each attempt then says so in the log.
        address = Destination(site.decrypt(webhook.encrypted_url)).address
    return documents.Webhook(webhook.id, address, webhook.events, webhook.created_at)


def _logged(delivery: Delivery) -> documents.Delivery:
    return documents.Delivery(
        id=delivery.id,
        webhook=delivery.webhook_id,
        message_id=delivery.message_id,
        event=delivery.event,
        body=json.loads(delivery.body),
        state=delivery.state,
        created_at=delivery.created_at,
        next_attempt_at=delivery.due_at,
        attempts=[documents.Attempt(**attempt) for attempt in delivery.attempts],
    )
