"""Stores an installation as this release writes it: `python -m tests.store.releases.sample NAME`.

Add a sample before releasing a change to anything stored, and never rewrite an earlier one.
"""

import hashlib
import json
import os
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.installation import Installation
from labeler.service.items.item_history import ids_at
from labeler.service.jobs.work import Request
from labeler.service.labeling import answers
from labeler.service.people import accounts
from labeler.service.projects import exports
from labeler.service.projects.settings import ProjectSettings
from labeler.service.quality import curation
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.service.studies import ordering
from labeler.store.backup import back_up
from tests.pools.files import delimited, picture, zipped
from tests.store.releases import delivered, evolved

PROJECTS = ("table", "text", "pictures")
EXPORTS = ("labels", "answers")
PASSWORD = "only for this sample"
_SETTINGS = {
    "LABELER_TEXT_MODEL": "words",
    "LABELER_PICTURE_MODEL": "pixels",
    "LABELER_SOUND_MODEL": "spectra",
    "LABELER_SECRET_KEY": delivered.SECRET_KEY,
}


def write_pool(folder, project, numbers):
    """Returns the file, how to read it, and each row's class. An item depends on its number."""
    points = {n: np.random.default_rng(n).uniform(-1, 1, 2).round(3) for n in numbers}
    inside = {n: int(np.hypot(*point) < 0.7) for n, point in points.items()}
    path, reading = folder / f"{project}.csv", ReadOptions(id_column="id")
    if project == "table":
        rows = [(f"p{n}", x, y, "ab"[n % 2]) for n, (x, y) in points.items()]
        path.write_text(delimited([("id", "x", "y", "batch"), *rows]))
    elif project == "text":
        places = ("far outside the ring", "well within the disc")
        rows = [(f"p{n}", f"{places[inside[n]]}, lot{n % 7} row{n % 5}") for n in numbers]
        path.write_text(delimited([("id", "note"), *rows]))
        reading = ReadOptions(id_column="id", text_column="note")
    else:
        path, reading = folder / "pictures.zip", ReadOptions()
        path.write_bytes(zipped({f"{n}.png": picture((200 * inside[n], n, 0)) for n in numbers}))
    return path, reading, dict(enumerate(inside.values()))


def exported(site, project, content):
    return b"".join(exports.export(site, OPERATOR, project, content).chunks)


def _fill(site, folder):
    manager = accounts.add_user(site, OPERATOR, "manager", "manager")
    accounts.set_password(site, manager, PASSWORD)
    for project, size in zip(PROJECTS, (60, 40, 16), strict=True):
        path, reading, truth = write_pool(folder, project, range(100, 100 + size))
        settings = ProjectSettings(["out", "in"], size)
        create_project(site, manager, project, settings, Request("import", reading), {"pool": path})
        del truth[3]  # so that it is skipped
        annotator = SimulatedAnnotator.join(site, manager, project, truth=truth)
        asked = [annotator.step().question for _ in range(size // 3)]
        answers.undo(site, annotator.person, asked[-1].id)
        curation.make_gold(
            site, manager, project, {ids_at(site, manager, project, [asked[0].item.row])[0]: "in"}
        )
    ordering.choose_kernel(site, manager, "table")
    drain(site)
    evolved.fill(site, manager, folder)
    return delivered.fill(site, manager, folder)


def version_digests(site):
    files = evolved.saved_files(site)
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def write_sample(path):
    with (
        patch.dict(os.environ, _SETTINGS),
        tempfile.TemporaryDirectory() as home,
        closing(Installation(Path(home))) as site,
        zipfile.ZipFile(path, "x", zipfile.ZIP_LZMA) as sample,
    ):
        sample.writestr("delivered.json", json.dumps(_fill(site, site.home)))
        back_up(site.database, site.home / "backup")
        sample.write(site.home / "backup", "backup")
        for project in (*PROJECTS, evolved.NAME, *delivered.PROJECTS):
            for content in EXPORTS:
                sample.writestr(f"{project}-{content}.csv", exported(site, project, content))
        sample.writestr("guarantee.json", exported(site, evolved.NAME, "guarantee"))
        study = ordering.latest_study(site, OPERATOR, "table", ordering.KERNEL)[1]
        sample.writestr("kernel.json", json.dumps(study.result))
        sample.writestr("version.json", json.dumps(version_digests(site)))


if __name__ == "__main__":
    write_sample(Path(__file__).with_name(f"{sys.argv[1]}.zip"))
