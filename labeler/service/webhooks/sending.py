"""Sending stored events, signed as Standard Webhooks, until each is taken or given up.

An attempt is claimed before the request leaves and recorded after the reply. If the process is
killed in between, the claim lapses and the event is sent again, so it arrives at least once.
"""

import base64
import hmac
import logging
import secrets
from dataclasses import dataclass

from sqlalchemy import select

from labeler.errors import InputError
from labeler.service.installation import Installation
from labeler.service.outbound import NoReplyError, NotSentError
from labeler.service.webhooks.managing import SECRET_PREFIX, allowed_addresses
from labeler.store.models import Delivery, Webhook
from labeler.store.states import DeliveryState

logger = logging.getLogger(__name__)

REPLY_SECONDS = 10
CLAIM_SECONDS = 25
"""Longer than connecting and replying may take together."""
_HOUR = 3600
RETRY_SECONDS = (2, 10, 60, 300, 1800, 2 * _HOUR, 5 * _HOUR, 16 * _HOUR, 24 * _HOUR, 24 * _HOUR)
"""The pause after each failure: three days in all, which outlasts a weekend."""
_ATTEMPTS_KEPT = 30


@dataclass(frozen=True)
class _Outcome:
    status: int | None = None
    error: str | None = None
    retry_after: float = 0


def due_webhooks(site: Installation) -> list[int]:
    due = select(Delivery.webhook_id).where(Delivery.due_at <= site.now()).distinct()
    with site.database.read() as session:
        return list(session.scalars(due))


def send_due(site: Installation, webhook_id: int) -> None:
    """Make one attempt at each of a webhook's events that is due now, oldest first."""
    started = site.now()
    while claimed := _claim(site, webhook_id, started):
        at = site.now()
        _record(site, claimed[1], at, _attempt(site, *claimed, at))


def signature(secret: str, message_id: str, timestamp: int, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signed = f"{message_id}.{timestamp}.".encode() + body
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


def _claim(site: Installation, webhook_id: int, due_by: float) -> tuple[Webhook, Delivery] | None:
    due = select(Delivery).where(Delivery.webhook_id == webhook_id, Delivery.due_at <= due_by)
    oldest = due.order_by(Delivery.id).limit(1).with_for_update(skip_locked=True)
    with site.database.write(durable=False) as session:
        if (delivery := session.scalar(oldest)) is None:
            return None
        delivery.claim, delivery.due_at = secrets.token_hex(8), site.now() + CLAIM_SECONDS
        return session.get_one(Webhook, webhook_id), delivery


def _attempt(site: Installation, webhook: Webhook, delivery: Delivery, at: float) -> _Outcome:
    """Of the reply only the status is kept, so nobody can read another service through the log."""
    body, timestamp = delivery.body.encode(), int(at)
    try:
        # The operator's list may have changed since the webhook was added.
        destination = allowed_addresses().destination(site.decrypt(webhook.encrypted_url))
        secret = site.decrypt(webhook.encrypted_secret)
        headers = {
            "webhook-id": delivery.message_id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(secret, delivery.message_id, timestamp, body),
        }
        reply = destination.notify(body, REPLY_SECONDS, headers)
    except (InputError, NotSentError, NoReplyError) as error:
        return _Outcome(error=str(error))
    if 200 <= reply.status < 300:
        return _Outcome(reply.status)
    why = ", and redirects are not followed" if 300 <= reply.status < 400 else ""
    problem = f"The receiver answered {reply.status}{why}."
    return _Outcome(reply.status, problem, min(reply.retry_after or 0, RETRY_SECONDS[-1]))


def _record(site: Installation, claimed: Delivery, at: float, outcome: _Outcome) -> None:
    own = select(Delivery).filter_by(id=claimed.id, claim=claimed.claim).with_for_update()
    with site.database.write() as session:
        if (delivery := session.scalar(own)) is None:
            return  # The webhook was removed, or another worker has taken over.
        attempt = {"at": at, "status": outcome.status, "error": outcome.error}
        delivery.attempts = [*delivery.attempts, attempt][-_ATTEMPTS_KEPT:]
        delivery.claim = delivery.due_at = None
        if outcome.error is None:
            delivery.state = DeliveryState.DELIVERED
        elif delivery.failures < len(RETRY_SECONDS):
            pause = max(RETRY_SECONDS[delivery.failures], outcome.retry_after)
            delivery.due_at = site.now() + pause
            delivery.failures += 1
        else:
            delivery.state = DeliveryState.FAILED
    if outcome.error:
        logger.warning("an event was not delivered: %s", outcome.error, extra={"id": claimed.id})
