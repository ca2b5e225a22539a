"""Several leases a person, replies in batches, and requests that share a commit."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError

from labeler.errors import ConflictError, InputError, NotFoundError
from labeler.service.answer_log.cache import ProjectCaches
from labeler.service.labeling import answers, asking, locked_project
from labeler.service.labeling.replies import Given, Receipt
from labeler.service.projects import managing
from labeler.service.quality import curation
from labeler.store.database import LockWaits
from labeler.store.models import Assignment, Entry


@pytest.fixture
def commits(site):
    made = []
    event.listen(site.database.engine, "commit", made.append)
    return made


def stored(site, column):
    with site.database.read() as session:
        return session.scalars(select(column)).all()


def together(site, project_id, *calls):
    """Let the calls queue up in order behind the cache's lock. Gives each result or error."""
    with ThreadPoolExecutor(len(calls)) as threads:
        with site.caches.hold(project_id) as cache:
            futures = []
            for call in calls:
                futures.append(threads.submit(call))
                while len(cache.waiting) < len(futures):
                    time.sleep(0.001)
        return [future.exception() or future.result() for future in futures]


def test_an_answer_brings_the_item_that_asking_would_in_one_commit(
    site, open_desk, manager, commits
):
    apart, joined = open_desk("apart"), open_desk("joined")
    expected = [apart.reply(manager).item.id for _ in range(20)]
    question, asked = joined.ask(manager), []
    commits.clear()
    for _ in range(20):
        asked.append(question.item.id)
        label = joined.truth[question.item.id]
        question = answers.answer(site, manager, question.id, label, hold=1).holding.question
    assert (asked, len(commits), joined.labels) == (expected, 20, apart.labels)


def test_a_batch_sent_twice_costs_once_and_gives_the_same_queries(site, open_desk, manager):
    desk = open_desk(budget=7)
    held = asking.ask(site, manager, "disc", hold=5).questions
    replies = [Given(one.id, desk.truth[one.item.id]) for one in held[:3]]
    first, again = (answers.reply(site, manager, "disc", replies, hold=5) for _ in range(2))
    assert (first.spent, again.spent, len(desk.labels)) == (3, 3, 3)
    assert first.holding.questions == again.holding.questions
    assert first.holding.questions[:2] == held[3:]
    assert len({one.item.id for one in (*held, *first.holding.questions)}) == 7


def test_a_refused_reply_leaves_the_rest_of_its_batch_standing(site, open_desk, pair):
    desk = open_desk()
    first, second = pair()
    anothers = desk.ask(second)
    a, b, c = asking.ask(site, first, "disc", hold=3).questions
    replies = [Given(a.id, "maybe"), Given(anothers.id, "in"), Given(b.id, "in"), Given(c.id, None)]
    batch = answers.reply(site, first, "disc", [*replies, Given(b.id, "out")])
    kinds = [InputError, NotFoundError, Receipt, Receipt, ConflictError]
    assert list(map(type, batch.outcomes)) == kinds
    assert (desk.labels, desk.spent, desk.ask(first).id) == ({b.item.id: "in"}, 1, a.id)


def test_an_items_time_starts_when_the_one_before_is_answered(site, open_desk, manager, clock):
    open_desk()
    held = asking.ask(site, manager, "disc", hold=4).questions
    for seconds, replied in [(5, held[:1]), (2, held[1:2]), (8, held[2:])]:
        clock.advance(seconds)
        answers.reply(site, manager, "disc", [Given(one.id, "in") for one in replied])
    assert sorted(filter(None, stored(site, Entry.seconds))) == [2, 4, 4, 5]


def test_gold_keeps_its_rate_among_many_leases(site, open_desk, manager):
    desk = open_desk(items=80, gold_rate=0.25, strategy="s2")
    curation.make_gold(site, manager, "disc", dict(list(desk.truth.items())[:20]))
    asking.ask(site, manager, "disc", hold=20)
    assert stored(site, Assignment.phase).count("gold") == 5


def test_waiting_requests_share_a_commit_and_a_faulty_one_fails_alone(
    site, open_desk, pair, commits
):
    desk = open_desk()
    first, second = pair()
    a, b = desk.ask(first), desk.ask(second)
    project_id = desk.turn(first).project.id

    def faulty(locked):
        asking.hold_queries(locked, first, hold=9)
        raise ZeroDivisionError

    commits.clear()
    results = together(
        *(site, project_id),
        lambda: answers.answer(site, first, a.id, "in", hold=1),
        lambda: locked_project.run_locked(site, project_id, faulty, proposes=True),
        lambda: answers.answer(site, second, b.id, "maybe"),
        lambda: answers.answer(site, second, b.id, "out", hold=1),
    )
    assert list(map(type, results)) == [
        Receipt,
        ZeroDivisionError,
        InputError,
        Receipt,
    ]
    assert len(commits) <= 2  # one may be empty, as the cache is filled again
    assert desk.labels == {a.item.id: "in", b.item.id: "out"}
    assert stored(site, Assignment.state).count("open") == 2


def test_nothing_is_acknowledged_or_remembered_of_a_commit_that_failed(site, open_desk, pair):
    desk = open_desk()
    first, second = pair()
    a, b = desk.ask(first), desk.ask(second)
    project_id, failed = desk.turn(first).project.id, threading.Event()

    @event.listens_for(site.database.engine, "commit")
    def fail_once(_):
        if not failed.is_set():
            failed.set()
            raise OperationalError(None, None, OSError("disk is full"))

    results = together(
        *(site, project_id),
        lambda: answers.answer(site, first, a.id, "in", hold=1),
        lambda: answers.answer(site, second, b.id, "in", hold=1),
    )
    assert list(map(type, results)) == [OperationalError] * 2
    assert (desk.labels, desk.spent, desk.ask(first).id) == ({}, 0, a.id)
    assert answers.answer(site, second, b.id, "out").spent == 1
    assert desk.labels == {b.item.id: "out"}


def test_a_process_sees_what_another_did(site, open_desk, pair, manager):
    desk = open_desk(budget=2)
    first, second = pair()
    here, there = site.caches, ProjectCaches(LockWaits())
    held = desk.ask(first)
    site.caches = there
    other = desk.ask(second)
    site.caches = here
    assert other.item.id != held.item.id
    assert desk.ask(manager) is None
    managing.update_settings(site, manager, "disc", budget=3)
    assert desk.ask(manager).item.id not in (held.item.id, other.item.id)
