"""The history is filled in last, and what goes without it says so."""

import json

import pytest

from labeler.loop.steps import compute_here
from labeler.service.dispatch import drain
from labeler.service.jobs import claims, kinds
from labeler.service.projects import exports
from labeler.service.projects.managing import get_project
from labeler.service.results import published, refresh
from labeler.service.results.awaiting import NotCurrentError
from labeler.service.versions import reading, saving
from labeler.web.app import create_app
from labeler.web.dashboard.report import report_of_version


@pytest.fixture
def behind(site, open_desk, manager):
    """Five checkpoints have passed, and only the newest is drawn."""
    desk = open_desk(strategy="s2")
    for _ in range(21):
        desk.reply(manager)
    drain(site, get_project(site, manager, "disc").id, kinds.CURRENT)


def drawn(site, manager):
    estimates = published.current_estimates(site, manager, "disc")
    counts = [one["count"] for one in published.history(site, manager, "disc")]
    assert [point["count"] for point in estimates["convergence"]] == [*counts, 21]
    return counts, estimates["missing_checkpoints"]


def test_the_newest_checkpoint_comes_first_and_the_others_halve_the_gaps(
    site, manager, behind, monkeypatch
):
    monkeypatch.setattr("labeler.service.results.history._TURN_SECONDS", -1)
    states = [drawn(site, manager)]
    while due := claims.due_jobs(site):
        assert [job.kind for job in due] == [kinds.HISTORY]
        refresh.run_standing(site, claims.claim_job(site, due[0]), compute_here)
        states.append(drawn(site, manager))
    assert states == [
        ([20], 4),
        ([4, 20], 3),
        ([4, 12, 20], 2),
        ([4, 12, 16, 20], 1),
        ([4, 8, 12, 16, 20], 0),
    ]


@pytest.mark.slow
def test_a_large_pools_version_goes_without_the_history_and_says_so(
    site, manager, behind, monkeypatch
):
    with pytest.raises(NotCurrentError):
        exports.await_current(site, manager, "disc", "report", patience=0)
    monkeypatch.setattr(exports, "WHOLE_HISTORY_UP_TO", 10)
    with pytest.raises(NotCurrentError):
        exports.export(site, manager, "disc", "convergence", patience=0)
    with create_app(site).app_context():
        saving.save_version(site, manager, "disc", "early", report_of_version, patience=0)

    def kept(content, format):
        return b"".join(
            reading.export_version(site, manager, "disc", "early", content, format).chunks
        )

    assert b"The history lacks 4 earlier checkpoints" in kept("report", "html")
    assert b"without 4 earlier checkpoints" in kept("convergence", "svg")
    assert json.loads(kept("diagrams", "json"))["missing_checkpoints"] == 4


def test_the_history_is_not_awaited_behind_a_failed_estimate(site, open_desk, manager):
    open_desk(strategy="s2").reply(manager)
    drain(site, get_project(site, manager, "disc").id, kinds.QUICK)
    (job,) = claims.due_jobs(site)
    claims.fail(site, claims.claim_job(site, job), "Out of memory.")
    found = exports.export(site, manager, "disc", "diagrams", "json", patience=0)
    failures = json.loads(b"".join(found.chunks))["failures"]
    assert failures == [{"job": "completed", "reason": "Out of memory."}]
