"""Background work: who may do it, and that its results follow the answers."""

import numpy as np
import pytest

import labeler
from labeler.loop.steps import compute_here
from labeler.service.dispatch import drain
from labeler.service.jobs import claims, kinds, requests
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.project_view import manager_view
from labeler.service.projects import managing
from labeler.service.quality import curation
from labeler.service.results import published, refresh, refresh_run


def due(site, kind):
    return [job for job in claims.due_jobs(site) if job.kind == kind]


def answered(site, manager):
    return published.current_estimates(site, manager, "disc")["answered"]


def refresh_answered(site):
    (job,) = due(site, kinds.ANSWERED)
    refresh.run_standing(site, claims.claim_job(site, job), compute_here)


def test_a_burst_of_answers_costs_one_run_and_the_lag_is_told(site, open_desk, manager):
    desk = open_desk(items=150, budget=100, strategy="s2")
    assert answered(site, manager) is None
    for _ in range(70):
        desk.reply(manager)
    refresh_answered(site)
    assert not due(site, kinds.ANSWERED)

    rows = sorted(int(id_[1:]) for id_ in desk.labels)
    with manager_view(site, manager, "disc") as seen:
        points = seen.cache.geometry(seen.session, seen.project).features[rows]
    offline = labeler.persistence(points, [desk.labels[f"p{row}"] for row in rows])
    assert len(offline.h1)
    assert labeler.bottleneck(np.array(answered(site, manager)["h1"]), offline.h1) < 1e-5

    for _ in range(3):
        desk.reply(manager)
    assert (answered(site, manager)["labels"], answered(site, manager)["lag"]) == (70, 3)


@pytest.mark.parametrize(("arriving", "rests"), [(9, False), (10, True)])
def test_an_estimate_rests_only_while_a_crowd_answers(
    site, open_desk, manager, clock, arriving, rests
):
    desk = open_desk(strategy="s2")
    desk.reply(manager)

    def compute_for_a_second(function, *arguments):
        for _ in range(arriving):
            desk.reply(manager)
        clock.advance(1)
        return function(*arguments)

    (job,) = due(site, kinds.ANSWERED)
    refresh.run_standing(site, claims.claim_job(site, job), compute_for_a_second)
    assert bool(due(site, kinds.ANSWERED)) != rests
    clock.advance(2)
    refresh_answered(site)
    assert answered(site, manager)["lag"] == 0


def test_estimates_follow_an_undo_and_answers_set_aside(site, open_desk, pair, manager):
    desk = open_desk(strategy="s2")
    first, second = pair()
    *_, last = [desk.reply(person) for person in (second, second, first, first)]
    counts = []
    for act in (
        lambda: None,
        lambda: answers.undo(site, first, last.id),
        lambda: curation.set_aside(site, manager, "disc", "second"),
        lambda: curation.set_aside(site, manager, "disc", "second", aside=False),
    ):
        act()
        refresh_answered(site)
        counts.append(answered(site, manager)["labels"])
    assert counts == [4, 3, 1, 3]


def test_a_lapsed_claim_goes_to_another_worker_and_the_first_writes_nothing(
    site, open_desk, manager, clock
):
    open_desk().reply(manager)
    (job,) = due(site, kinds.ANSWERED)
    lapsed = claims.claim_job(site, job)
    assert claims.claim_job(site, job) is None
    clock.advance(claims.CLAIM_SECONDS + 1)
    assert claims.claim_job(site, job)
    with pytest.raises(claims.ClaimLostError):
        refresh.run_standing(site, lapsed, compute_here)
    assert answered(site, manager) is None


def test_a_failure_is_shown_and_tried_again_later(site, open_desk, manager, clock):
    desk = open_desk()
    desk.reply(manager)
    claims.fail(site, claims.claim_job(site, due(site, kinds.ANSWERED)[0]), "It ran out of time.")
    failures = published.current_estimates(site, manager, "disc")["failures"]
    assert failures == [{"job": "answered", "reason": "It ran out of time."}]
    assert desk.reply(manager)
    assert not due(site, kinds.ANSWERED)
    clock.advance(3)
    refresh_answered(site)
    assert published.current_estimates(site, manager, "disc")["failures"] == []


@pytest.mark.slow
def test_the_history_does_not_depend_on_when_the_worker_ran(site, open_desk, manager):
    found = []
    for name, every in (("often", 7), ("once", 30)):
        desk = open_desk(name=name, strategy="s2")
        for count in range(1, 31):
            desk.reply(manager)
            if count % every == 0:
                drain(site)
        drain(site)
        advice = published.current_estimates(site, manager, name)["advice"]
        history = published.history(site, manager, name)
        found.append(([(x["answered"]["h1"], x["completed"]["h1"]) for x in history], advice))
    assert found[0] == found[1]
    assert len(found[0][0]) > 3


@pytest.mark.slow
def test_a_project_pauses_itself_once_and_only_if_told_to(site, open_desk, manager):
    desk = open_desk(items=400, budget=600)
    managing.update_settings(site, manager, "disc", target_accuracy=0.9)

    def advice():
        advice = published.current_estimates(site, manager, "disc")["advice"]
        return advice and advice.verdict

    while advice() != "stable":
        for _ in range(10):
            desk.reply(manager)
        drain(site)
    assert desk.ask(manager)
    managing.update_settings(site, manager, "disc", pause_when_stable=True)
    drain(site)
    assert managing.get_project(site, manager, "disc").status == "paused"
    managing.set_status(site, manager, "disc", "active")
    desk.reply(manager)
    drain(site)
    assert desk.ask(manager)


def test_an_import_starts_beside_the_diagrams_and_they_then_wait_for_it(site, open_desk, manager):
    desk = open_desk()
    desk.reply(manager)
    drain(site, 1, [kinds.FIT, kinds.COMPLETED])
    (history,) = due(site, kinds.HISTORY)
    drawing = claims.claim_job(site, history)
    first, second = (requests.submit(site, manager, "disc", Request("rebuild"), {}) for _ in "12")
    assert claims.claim_job(site, first) and not claims.claim_job(site, second)
    claims.release(site, drawing)
    assert not claims.claim_job(site, history)


def test_fits_are_rougher_only_while_many_people_answer(
    site, open_desk, make_annotator, clock, monkeypatch
):
    monkeypatch.setattr(refresh_run, "CROWD", 3)
    desk, efforts = open_desk(), []
    people = [make_annotator(name, "disc") for name in "abc"]

    def noting(function, problem, *arguments):
        efforts.append(problem.effort)
        return function(problem, *arguments)

    for answering, pause in ([people[0]] * 3, 0), (people, 0), (people, 2):
        for person in answering:
            desk.reply(person)
        clock.advance(pause)
        (job,) = due(site, kinds.FIT)
        refresh.run_standing(site, claims.claim_job(site, job), noting)
    assert efforts == [1, refresh_run.EFFORT_IN_A_CROWD, 1]
