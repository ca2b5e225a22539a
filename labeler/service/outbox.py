"""Events for webhooks. Each is stored in the transaction that causes it, and the worker sends it.

An event's details are ids, names and counts. They never hold an item's content, nor a message
that might quote it.
"""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from labeler.store.models import Delivery, Project, Webhook
from labeler.store.states import DeliveryState, EventType


def emit(
    session: Session, now: float, project: Project, event: EventType, **details: object
) -> None:
    """Tell the project's webhooks that something has happened. The caller holds its lock."""
    for webhook in webhooks_of(session, project):
        if webhook.wants(event):
            enqueue(session, now, project, webhook, event, details)


@dataclass(frozen=True)
class State:
    """Something that lasts, and so is noticed more than once."""

    event: EventType
    occurrence: str | None
    """It tells one spell of the state from the next, and is None while the state does not hold."""
    details: Mapping[str, object] = field(default_factory=dict)

    def is_news_to(self, webhook: Webhook) -> bool:
        return webhook.wants(self.event) and webhook.reported.get(self.event) != self.occurrence


def emit_once(session: Session, now: float, project: Project, state: State) -> None:
    """As `emit`, but once for each occurrence."""
    for webhook in filter(state.is_news_to, webhooks_of(session, project)):
        webhook.reported = webhook.reported | {state.event: state.occurrence}
        if state.occurrence is not None:
            enqueue(session, now, project, webhook, state.event, state.details)


def budget_spent(project: Project) -> State:
    """An undo, and the answer that follows it, do not spend the same budget twice."""
    details = {"budget": project.budget, "spent": project.spent}
    return State(EventType.BUDGET_SPENT, str(project.budget), details)


def webhooks_of(session: Session, project: Project) -> list[Webhook]:
    own = select(Webhook).filter_by(project_id=project.id).order_by(Webhook.id)
    return list(session.scalars(own))


def enqueue(
    session: Session,
    now: float,
    project: Project,
    webhook: Webhook,
    event: EventType,
    details: Mapping[str, object],
) -> Delivery:
    document = {
        "type": event,
        "timestamp": datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds"),
        "data": {"project": project.name, **details},
    }
    delivery = Delivery(
        webhook_id=webhook.id,
        message_id=f"msg_{secrets.token_hex(16)}",
        event=event,
        body=json.dumps(document, allow_nan=False),
        state=DeliveryState.PENDING,
        created_at=now,
        due_at=now,
    )
    session.add(delivery)
    return delivery
