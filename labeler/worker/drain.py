"""Doing all due work in this process, then stopping."""

from labeler.service import jobs, refresh, requests
from labeler.service.installation import Installation
from labeler.service.refresh_run import compute_here


def drain(site: Installation) -> None:
    """With no caps and no child process: for `labeler worker --once`."""
    while claim := next(filter(None, (jobs.claim_job(site, j) for j in jobs.due_jobs(site))), None):
        with jobs.renewing(site, claim):
            if claim.kind in jobs.STANDING:
                refresh.run_standing(site, claim, compute_here)
            else:
                requests.run_submitted(site, claim)
