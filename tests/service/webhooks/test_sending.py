import threading
import time
from contextlib import closing

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service import audit_log, outbox
from labeler.service.access import OPERATOR, managed_project
from labeler.service.dispatch import drain
from labeler.service.installation import Installation
from labeler.service.outbound import Destination
from labeler.service.projects import lifecycle
from labeler.service.webhooks import managing, sending
from labeler.store.backup import back_up, restore
from labeler.store.states import EventType
from labeler.worker.background import background_duties
from tests.processes import free_port, wait_for
from tests.receiver import receiving

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
PRIVATE = "/path-5f1c?key=query-77ab"


@pytest.fixture
def hook(site, make_project, receiver, clock):
    clock.now = time.time()  # The library refuses a signature that is not recent.
    make_project(items=12, budget=5)
    return managing.add_webhook(site, OPERATOR, "disc", receiver.url + PRIVATE)


@pytest.fixture
def delivery(site, hook):
    return managing.send_test(site, OPERATOR, "disc", hook.id)


def send(site):
    for webhook_id in sending.due_webhooks(site):
        sending.send_due(site, webhook_id)


def log(site):
    return managing.list_deliveries(site, OPERATOR, "disc").entries


def test_an_independent_library_accepts_the_signature_and_no_other(site, hook, delivery, receiver):
    drain(site)
    request = receiver.requests[0]
    event = Webhook(hook.secret).verify(request.body, request.headers)
    assert (event["type"], event["data"]) == ("webhook.test", {"project": "disc"})
    assert request.path == "/hooks" + PRIVATE
    other = managing.add_webhook(site, OPERATOR, "disc", receiver.url)
    for secret, body in [(other.secret, request.body), (hook.secret, request.body + b" ")]:
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(body, request.headers)
    assert managing.get_delivery(site, OPERATOR, "disc", delivery.id).state == "delivered"


def test_pauses_grow_until_it_is_given_up_and_a_manager_can_send_it_again(
    site, delivery, receiver, clock
):
    receiver.respond, began, pauses = lambda _: 500, clock.now, []
    send(site)
    while due := log(site)[0].next_attempt_at:
        pauses.append(round(due - clock.now))
        clock.now = due - 0.5
        assert sending.due_webhooks(site) == []
        clock.now = due
        send(site)
    assert pauses[:3] == [2, 10, 60] and pauses == sorted(pauses)
    assert round((clock.now - began) / 86_400) == 3
    assert log(site)[0].state == "failed"
    receiver.respond = lambda _: 200
    managing.send_again(site, OPERATOR, "disc", delivery.id)
    send(site)
    assert [attempt.status for attempt in log(site)[0].attempts] == [500] * 11 + [200]
    assert len({(sent.headers["webhook-id"], sent.body) for sent in receiver.requests}) == 1


@on_sqlite
def test_a_receiver_may_ask_for_a_longer_pause(site, delivery, receiver, clock):
    receiver.respond = lambda _: (429, {"Retry-After": "90"})
    send(site)
    assert log(site)[0].next_attempt_at == clock.now + 90


@on_sqlite
def test_a_redirect_is_a_failure(site, delivery, receiver):
    receiver.respond = lambda _: (307, {"Location": receiver.url + "/moved"})
    send(site)
    assert len(receiver.requests) == 1
    assert "redirects are not followed" in log(site)[0].attempts[0].error


@on_sqlite
def test_a_receiver_that_has_answered_2xx_need_not_finish_its_reply(site, delivery, receiver):
    receiver.respond = lambda _: (200, {"Content-Length": "5"})
    send(site)
    assert log(site)[0].state == "delivered"


def test_an_attempt_that_a_crash_cuts_short_is_made_again(
    site, delivery, receiver, clock, monkeypatch
):
    def crash(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Destination, "notify", crash)
        send(site)
    send(site)
    assert receiver.requests == []
    clock.advance(sending.CLAIM_SECONDS)
    send(site)
    assert [sent.headers["webhook-id"] for sent in receiver.requests] == [delivery.message_id]


def test_an_event_is_stored_only_with_its_transaction(site, hook):
    with pytest.raises(ZeroDivisionError), site.database.write() as session:
        project = managed_project(session, OPERATOR, "disc", lock=True)
        outbox.emit(session, site.now(), project, EventType.BATCH_DONE)
        session.flush()
        raise ZeroDivisionError
    assert log(site) == []


def test_several_workers_send_each_event_once(site, hook, receiver):
    sent = {managing.send_test(site, OPERATOR, "disc", hook.id).message_id for _ in range(8)}
    workers = [threading.Thread(target=send, args=[site]) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert sorted(request.headers["webhook-id"] for request in receiver.requests) == sorted(sent)


def test_a_receiver_that_hangs_holds_up_no_answer_no_fit_and_no_other_receiver(
    site, open_desk, make_annotator, receiver, monkeypatch
):
    monkeypatch.setattr(sending, "REPLY_SECONDS", 600)
    desk, released = open_desk(items=12, budget=5), threading.Event()
    person = make_annotator("ann", "disc")
    receiver.respond = lambda _: released.wait(600) and 204
    with receiving() as other, background_duties(site):
        monkeypatch.setenv("LABELER_WEBHOOK_URLS", f"{receiver.url}, {other.url}")
        try:
            for server in (receiver, other):
                added = managing.add_webhook(site, OPERATOR, "disc", server.url)
                managing.send_test(site, OPERATOR, "disc", added.id)
                wait_for(lambda server=server: server.requests, "the event")
            desk.reply(person)
            drain(site)
            assert desk.spent == 1 and log(site)[-1].attempts == []
        finally:
            released.set()
        wait_for(lambda: log(site)[-1].state == "delivered", "the slow receiver")


@on_sqlite
def test_an_address_that_is_no_longer_allowed_gets_nothing(site, delivery, receiver, monkeypatch):
    monkeypatch.setenv("LABELER_WEBHOOK_URLS", receiver.url + "/other")
    send(site)
    assert receiver.requests == []
    assert "does not allow" in log(site)[0].attempts[0].error


@on_sqlite
def test_no_secret_is_in_a_backup_and_only_the_same_key_sends_from_one(
    site, hook, delivery, receiver, tmp_path, clock, monkeypatch
):
    unreachable = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("LABELER_WEBHOOK_URLS", f"{receiver.url} {unreachable}")
    dead = managing.add_webhook(site, OPERATOR, "disc", unreachable + PRIVATE)
    managing.send_test(site, OPERATOR, "disc", dead.id)
    sending.send_due(site, dead.id)
    assert log(site)[0].attempts[0].error == f"{unreachable} cannot be reached."
    back_up(site.database, backup := tmp_path / "backup")
    for secret in (hook.secret.removeprefix("whsec_"), "path-5f1c", "query-77ab"):
        assert secret.encode() not in backup.read_bytes()
    assert "query-77ab" not in repr(managing.list_webhooks(site, OPERATOR, "disc"))
    with closing(Installation(tmp_path / "elsewhere", None, clock)) as restored:
        restore(backup, restored.database)
        sending.send_due(restored, hook.id)
        assert receiver.requests == []
        assert "LABELER_SECRET_KEY" in log(restored)[-1].attempts[0].error
        assert managing.list_webhooks(restored, OPERATOR, "disc")[1].address == unreachable
        monkeypatch.setenv("LABELER_SECRET_KEY", site.secret_key())
        clock.advance(2)
        sending.send_due(restored, hook.id)
    Webhook(hook.secret).verify(receiver.requests[0].body, receiver.requests[0].headers)


@on_sqlite
def test_a_restored_backup_sends_recent_events_and_gives_old_ones_up(
    site, hook, delivery, receiver, tmp_path, clock, monkeypatch
):
    clock.advance(-4 * 86_400)
    old = managing.send_test(site, OPERATOR, "disc", hook.id)
    clock.advance(4 * 86_400 + 1)
    back_up(site.database, backup := tmp_path / "backup")
    monkeypatch.setenv("LABELER_SECRET_KEY", site.secret_key())
    with closing(Installation(tmp_path / "elsewhere", None, clock)) as restored:
        restore(backup, restored.database)
        send(restored)
        assert [sent.headers["webhook-id"] for sent in receiver.requests] == [delivery.message_id]
        assert log(restored)[0].state == "failed"
        assert "old backup" in log(restored)[0].attempts[0].error
        managing.send_again(restored, OPERATOR, "disc", old.id)
        send(restored)
        assert log(restored)[0].state == "delivered"


@on_sqlite
def test_without_webhooks_a_worker_needs_no_secret_key(site, make_project, monkeypatch):
    make_project(items=12, budget=5)
    monkeypatch.setattr(Installation, "secret_key", lambda _: pytest.fail("It read the key."))
    drain(site)


def test_webhooks_belong_to_one_project_and_go_with_it(site, hook, delivery, make_project):
    make_project("other", items=12, budget=5)
    for use, id_ in [
        (managing.send_test, hook.id),
        (managing.remove_webhook, hook.id),
        (managing.send_again, delivery.id),
    ]:
        with pytest.raises(NotFoundError):
            use(site, OPERATOR, "other", id_)
    assert managing.list_deliveries(site, OPERATOR, "other").total == 0
    assert audit_log.list_events(site, OPERATOR, "disc").entries[0].action == "added a webhook"
    lifecycle.delete_project(site, OPERATOR, "disc", "disc")
    assert sending.due_webhooks(site) == []


@on_sqlite
def test_unknown_events_and_too_many_webhooks_are_refused(site, hook, receiver):
    with pytest.raises(InputError, match=r"no event 'done'\. Use project\.done"):
        managing.add_webhook(site, OPERATOR, "disc", receiver.url, ["done"])
    for _ in range(managing.MAX_WEBHOOKS - 1):
        managing.add_webhook(site, OPERATOR, "disc", receiver.url)
    with pytest.raises(ConflictError):
        managing.add_webhook(site, OPERATOR, "disc", receiver.url)
