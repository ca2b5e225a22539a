import io

from labeler.service.access import OPERATOR
from labeler.service.dispatch import run_claimed
from labeler.service.jobs import claims, kinds, uploads
from labeler.service.jobs.work import Request
from labeler.service.projects import lifecycle
from labeler.service.projects.settings import ProjectSettings
from tests.pools.kinds.samples import CLASSES

SETTINGS = ProjectSettings(list(CLASSES), 100)
IMPORT = Request("import")


def step(site):
    """One turn of the job that a worker would take next, other than a fit."""
    job = next(job for job in claims.due_jobs(site) if job.kind not in kinds.STANDING)
    run_claimed(site, claims.claim_job(site, job))


def submit(site, filename, content):
    upload = uploads.save_upload(site, OPERATOR, filename, io.BytesIO(content))
    lifecycle.submit_project(site, OPERATOR, "large", SETTINGS, IMPORT, {"pool": upload.id})
    step(site)
