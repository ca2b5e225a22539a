"""Each event is sent once for each time that it happens."""

import pytest

from labeler.errors import InputError
from labeler.service.access import OPERATOR, managed_project
from labeler.service.dispatch import drain, run_now
from labeler.service.jobs import requests
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.people import accounts, members
from labeler.service.projects import managing as projects
from labeler.service.quality import curation
from labeler.service.results.verdict import note_verdict
from labeler.service.webhooks import managing
from labeler.service.webhooks.watching import Watcher
from labeler.worker.background import background_duties
from tests.processes import wait_for


@pytest.fixture
def told(site, receiver):
    """Adds a webhook. What it returns gives the events that were stored since its last call."""

    def add(*events):
        managing.add_webhook(site, OPERATOR, "disc", receiver.url, events)
        watcher, seen = Watcher(site), set()

        def news(watching=True):
            for project_id in watcher.changed_projects() if watching else []:
                watcher.report(project_id)
            logged = managing.list_deliveries(site, OPERATOR, "disc").entries
            new = [one for one in reversed(logged) if one.id not in seen]
            seen.update(one.id for one in new)
            return [(one.event, one.body["data"]) for one in new]

        return news

    return add


def test_the_last_answer_stores_that_the_budget_is_spent(site, open_desk, make_annotator, told):
    desk, ann = open_desk(budget=2), make_annotator("ann", "disc")
    news = told()
    desk.reply(ann)
    assert news() == []
    last = desk.reply(ann)
    assert news(watching=False) == [("budget.spent", {"project": "disc", "budget": 2, "spent": 2})]
    answers.undo(site, ann, last.id)
    assert news() == []
    desk.reply(ann)
    assert news() == []
    projects.update_settings(site, OPERATOR, "disc", budget=3)
    desk.reply(ann)
    assert [data["budget"] for _, data in news()] == [3]


def test_a_budget_that_cannot_buy_another_item_is_spent(open_desk, pair, told):
    desk = open_desk(budget=3, answers_per_item=2)
    people, news = pair(), told()
    desk.finish(*people)
    assert news() == [("budget.spent", {"project": "disc", "budget": 3, "spent": 2})]


def test_a_team_is_stuck_once_for_each_time(site, open_desk, pair, told):
    desk = open_desk(answers_per_item=2)
    (first, _), news = pair(), told()
    desk.reply(first)
    for _ in range(2):
        assert news() == []
        accounts.update_user(site, OPERATOR, "second", active=False)
        members.remove_member(site, OPERATOR, "disc", "first")
        ((event, data),) = news()
        assert (event, data["cause"]) == ("team.stuck", "too-few-people")
        assert "add-people" in data["remedies"]
        for status in ("paused", "active"):
            projects.set_status(site, OPERATOR, "disc", status)
            assert news() == []
        accounts.update_user(site, OPERATOR, "second", active=True)


def test_the_end_of_a_lease_can_leave_a_team_stuck(site, open_desk, pair, told, clock):
    desk = open_desk(items=4, budget=4)
    (first, second), news = pair(), told()
    while question := desk.ask(first):
        answers.skip(site, first, question.id)
    for _ in range(3):
        answers.skip(site, second, desk.ask(second).id)
    assert news() == []
    answers.skip(site, second, desk.ask(second).id)
    manager = accounts.add_user(site, OPERATOR, "visitor", "manager")
    held = desk.ask(manager)
    assert news() == []
    clock.now = held.expires_at + 1
    assert [data["cause"] for _, data in news()] == ["skips"]


def test_a_project_is_done_and_its_guarantee_withdrawn(site, make_project, pair, told, tmp_path):
    truth = make_project(items=20)
    pair()
    news, project = told(), projects.get_project(site, OPERATOR, "disc")
    (path := tmp_path / "l.csv").write_text("id,label\n" + "\n".join(map(",".join, truth.items())))
    run_now(site, OPERATOR, "disc", Request("import-labels"), {"labels": path})
    for _ in range(2):
        for vouched, event, details in [
            (True, "project.done", {"spent": 0}),
            (False, "guarantee.withdrawn", {"question": project.question.name}),
        ]:
            curation.vouch_for_imports(site, OPERATOR, "disc", vouched=vouched)
            note_verdict(site, project.id)
            assert news(watching=False) == [(event, {"project": "disc"} | details)]
            assert news() == []


def test_a_worker_tells_a_new_webhook_of_a_state_that_holds(site, make_project, receiver):
    make_project(items=12)
    for path, events in [("/budget", ["budget.spent"]), ("/all", [])]:
        managing.add_webhook(site, OPERATOR, "disc", receiver.url + path, events)
    with background_duties(site):
        wait_for(lambda: receiver.requests, "the event")
    drain(site)
    assert [(sent.path, sent.event["type"]) for sent in receiver.requests] == [
        ("/hooks/all", "team.stuck")
    ]


def test_a_failed_import_is_reported_without_what_it_held(
    site, make_project, told, tmp_path, clock
):
    make_project(items=12)
    news, request = told("import.failed"), Request("import-labels")
    (path := tmp_path / "labels.csv").write_text("id,label\np1,confidential\n")
    for attempt in (request.as_dry_run(), request):
        assert news() == []
        with pytest.raises(InputError):
            run_now(site, OPERATOR, "disc", attempt, {"labels": tmp_path / "missing.csv"})
    news()
    with pytest.raises(InputError, match="confidential"):
        run_now(site, OPERATOR, "disc", request, {"labels": path})
    ((event, data),) = news()
    assert (event, data) == ("import.failed", data | {"kind": "import-labels"})
    assert data.keys() == {"project", "job", "kind"}

    def claim():
        with site.database.write() as session:
            project = managed_project(session, OPERATOR, "disc", lock=True)
            return requests.claim_inline(session, site, project, OPERATOR, request, {})

    killed = claim()
    clock.advance(requests.INLINE_CLAIM_SECONDS)
    claim()
    assert [data["job"] for _, data in news()] == [killed.job_id]
