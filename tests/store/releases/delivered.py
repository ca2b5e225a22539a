"""The sample's projects that hold what came after the second format.

One has tags as a second question, two sealed batches, an open one and a webhook. The others hold
sounds and documents.
"""

import hashlib
import os
from unittest.mock import patch

from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project, drain
from labeler.service.items.browsing import Filter, list_items
from labeler.service.items.views import media_part
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings
from labeler.service.simulated.annotator import SimulatedAnnotator
from labeler.service.webhooks.watching import Watcher
from tests.combined import Combined
from tests.pools.kinds.samples import CLASSES, SAMPLES
from tests.receiver import receiving

SECRET_KEY = "only for this sample"
"""It encrypts the webhook's address and secret."""
SEALED, OPEN = ("initial", "w1"), "w2"
FILE_PROJECTS, FILES = ("sound", "document"), 6
PROJECTS = (Combined.name, *FILE_PROJECTS)


def fill(site, manager, folder):
    """Returns what a later release must know of it."""
    for kind in FILE_PROJECTS:
        name, content = SAMPLES[kind](range(FILES))
        (path := folder / name).write_bytes(content)
        settings = ProjectSettings(CLASSES, FILES)
        create_project(site, manager, kind, settings, Request("import"), {"pool": path})
        truth = {row: 2 * row // FILES for row in range(FILES)}
        annotator = SimulatedAnnotator.join(site, manager, kind, truth=truth)
        for _ in range(3):
            annotator.step()

    with receiving() as receiver, patch.dict(os.environ, LABELER_WEBHOOK_URLS=receiver.url):
        desk = Combined(site, folder, receiver, 40)
        desk.add("w1", 30)
        desk.label()
        desk.add(OPEN, 30)
        spent = desk.project.spent
        desk.label(until=lambda: desk.project.spent >= spent + 4)
        drain(site)
        events = desk.events()
    return {
        "truth": desk.truth,
        "webhook": {"address": receiver.url, "secret": desk.webhook.secret},
        "events": events,
        "digests": digests(desk),
    }


class Reopened(Combined):
    """The project with batches, in a restored sample."""

    def __init__(self, site, folder, truth):
        self.site, self.folder, self.truth, self._watcher = site, folder, truth, Watcher(site)


def digests(desk):
    """Of the sealed batches' exports and of the items' files, none of which may ever change."""
    files = {
        f"{batch} {question} {content}.{format}": desk.export(batch, content, format, question)
        for batch in SEALED
        for question, content, format in [
            (None, "labels", "csv"),
            ("topic", "labels", "jsonl"),
            ("tags", "labels", "jsonl"),
            ("tags", "guarantee", "json"),
        ]
    }
    for kind in FILE_PROJECTS:
        for item in (one.item for one in list_items(desk.site, OPERATOR, kind, Filter()).entries):
            for part in item.part_names:
                found = media_part(desk.site, OPERATOR, kind, str(item.row), part)
                files[f"{kind} {item.row} {part}"] = found.content
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
