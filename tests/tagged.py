"""A project with tags, each of which an item's text gives away by a word."""

import csv
import random

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.projects.settings import ProjectSettings

WIDE = 70
"""More tags than a machine integer has bits."""


def tag_names(count):
    """Only the first two and the last are ever true."""
    return ["card", "fee", *(f"rare {n}" for n in range(count - 3)), "late"]


def write_tagged(folder, items=60):
    """Returns the file, and each id's tags. Some have none."""
    chance = random.Random(0)
    truth = {f"t{n}": [t for t in tag_names(3) if chance.random() < 0.4] for n in range(items)}
    with (path := folder / "tagged.csv").open("w", newline="") as file:
        rows = (
            [id_, f"about {' '.join(own)} no{id_}", "|".join(own)] for id_, own in truth.items()
        )
        csv.writer(file).writerows([["id", "text", "tags"], *rows])
    return path, truth


def make_tagged(site, folder, name="desk", tags=None, items=60, budget=200, **chosen):
    path, truth = write_tagged(folder, items)
    chosen = {"show_ids": True, "multilabel": True} | chosen
    settings = ProjectSettings(tags or tag_names(3), budget, **chosen)
    request = Request("import", ReadOptions(), {"truth_column": "tags"})
    create_project(site, OPERATOR, name, settings, request, {"pool": path})
    return truth
