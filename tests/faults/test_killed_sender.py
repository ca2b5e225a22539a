"""A real worker is killed while a receiver holds its request."""

import time

import pytest
from standardwebhooks import Webhook

from labeler.service.access import OPERATOR
from labeler.service.dispatch import drain
from labeler.service.webhooks import managing, sending
from tests.processes import LABELER, environment, running, wait_for


@pytest.mark.slow
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_an_event_outlasts_a_failing_receiver_and_a_kill(site, make_project, receiver):
    def respond(_):
        if len(receiver.requests) == 2:
            receiver.closing.wait(600)
        return 500 if len(receiver.requests) == 1 else 204

    receiver.respond = respond
    make_project(items=12)
    hook = managing.add_webhook(site, OPERATOR, "disc", receiver.url, ["batch.done"])
    event = managing.send_test(site, OPERATOR, "disc", hook.id)
    with running([*LABELER, "worker", "--lanes", 1], environment(site)) as worker:
        wait_for(lambda: len(receiver.requests) >= 2, "the second attempt")
        worker.kill()
    assert managing.get_delivery(site, OPERATOR, "disc", event.id).state == "pending"

    site.now = lambda: time.time() + sending.CLAIM_SECONDS
    drain(site)
    logged = managing.get_delivery(site, OPERATOR, "disc", event.id)
    assert [attempt.status for attempt in logged.attempts] == [500, 204]
    assert [sent.headers["webhook-id"] for sent in receiver.requests] == [event.message_id] * 3
    last = receiver.requests[-1]
    assert Webhook(hook.secret).verify(last.body, last.headers) == event.body
