import io

import pytest

from labeler.service.jobs import uploads
from labeler.service.jobs.work import Request
from labeler.service.projects.lifecycle import submit_project
from labeler.service.projects.settings import ProjectSettings


@pytest.fixture
def submit(site, manager):
    """Leaves the import of a small project to a worker, and returns its job."""

    def submit(name):
        table = "x,y\n" + "".join(f"{row / 7},{row % 5}\n" for row in range(30))
        pool = uploads.save_upload(site, manager, "pool.csv", io.BytesIO(table.encode()))
        settings = ProjectSettings(["a", "b"], 10)
        return submit_project(site, manager, name, settings, Request("import"), {"pool": pool.id})

    return submit
