"""Caps and fallbacks, in real child processes."""

import inspect
import logging
import os
import sys
import time
from functools import partial

import numpy as np
import pytest

from labeler.loop import shape_steps, steps
from labeler.service import arrays
from labeler.service.jobs import claims, kinds
from labeler.service.projects import lifecycle
from labeler.service.results import published
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.store import chunks
from labeler.worker.executors import run_capped
from labeler.worker.lane import Lane, PastCapError
from labeler.worker.runners import open_runner
from labeler.worker.settings import Caps
from tests.processes import wait_for

pytestmark = pytest.mark.slow
_real_diagram = shape_steps.diagrams


def greedy_at_full_effort(*arguments, effort):
    if effort == 1:
        np.ones(2**31, np.uint8)
    return [one and one | {"max_scale": effort} for one in _real_diagram(*arguments, effort=effort)]


def endless(*arguments, effort):
    time.sleep(3600)


def crashing(*arguments, effort):
    os._exit(1)


@pytest.fixture
def outcome_with(site, manager, make_project, monkeypatch):
    """The estimates after one job whose diagram comes from the function given."""

    def outcome(function, caps):
        make_project()
        annotator = SimulatedAnnotator.join(site, manager, "disc")
        annotator.step()
        monkeypatch.setattr(shape_steps, "diagrams", function)
        lane = Lane(site, caps, None)
        job = next(job for job in claims.due_jobs(site) if job.kind == kinds.ANSWERED)
        try:
            lane.start(claims.claim_job(site, job))
            assert annotator.step().question
            wait_for(lambda: not lane.busy, "the job")
        finally:
            lane.stop()
        return published.current_estimates(site, manager, "disc")

    return outcome


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_past_the_memory_cap_the_effort_is_lowered(outcome_with):
    found = outcome_with(greedy_at_full_effort, Caps(megabytes=1024))
    assert (found["answered"]["max_scale"], found["failures"]) == (0.2, [])


@pytest.mark.parametrize(
    ("function", "reason"), [(endless, "longer than its 0.5 seconds"), (crashing, "ended")]
)
def test_what_no_lower_effort_cures_is_reported(outcome_with, function, reason):
    found = outcome_with(function, Caps(seconds=0.5 if function is endless else 300))
    assert found["answered"] is None
    assert reason in found["failures"][0]["reason"]


def fit_of_a_gigabyte(*arguments):
    np.ones(2**30, np.uint8)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_a_fit_past_its_cap_is_not_repeated_unchanged(site, caplog):
    assert "effort" not in inspect.signature(steps.fit).parameters
    lane = Lane(site, Caps(megabytes=100), None)
    try:
        with pytest.raises(PastCapError):
            lane._compute(claims.Claim(1, 1, kinds.FIT, ""), fit_of_a_gigabyte)
    finally:
        lane.stop()
    assert "Trying again" not in caplog.text


def test_deleting_a_project_during_its_import_is_no_crash(site, manager, submit, caplog):
    caplog.set_level(logging.INFO)
    claim = claims.claim_job(site, submit("doomed"))
    lifecycle.delete_project(site, manager, "doomed", "doomed")
    arrays.save(site.database, claim.project_id, arrays.MAP, 1, {"late": np.zeros(3)})
    lane = Lane(site, Caps(), None)
    try:
        lane.start(claim)
        wait_for(lambda: not lane.busy, "the job")
    finally:
        lane.stop()
    assert [r.levelname for r in caplog.records if r.name.startswith("labeler")] == ["INFO"]
    with pytest.raises(claims.ClaimLostError):
        claims.report_progress(site, claim, "Reading", 0.5)
    lifecycle.finish_deletions(site)
    assert not chunks.names(site.database, arrays.owner(claim.project_id))
    assert chunks.names(site.database, "uploads")


def multiply():
    from scipy.linalg import cholesky

    return cholesky(np.eye(300) @ np.eye(300)).trace()


def test_linear_algebra_does_not_hang_near_the_memory_cap():
    with open_runner(None) as runner:
        assert runner.run(partial(run_capped, Caps(60, megabytes=20), multiply), None) == 300
