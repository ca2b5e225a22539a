"""A project with three questions, whose answers an item's text gives away by its words."""

import csv
import random

from labeler.pools.options import ReadOptions
from labeler.service.access import OPERATOR
from labeler.service.dispatch import create_project
from labeler.service.jobs.work import Request
from labeler.service.projects import questions
from labeler.service.projects.settings import ProjectSettings
from tests.tagged import tag_names

TOPICS, URGENCY = ["loan", "savings", "travel"], ["calm", "urgent"]


def write_questioned(folder, items=60):
    """Returns the file of the items, and each id's answers. `truth.csv` lies beside it."""
    chance = random.Random(0)
    truth = {
        f"t{n}": {
            "topic": chance.choice(TOPICS),
            "tags": [tag for tag in tag_names(3) if chance.random() < 0.4],
            "urgency": chance.choice(URGENCY),
        }
        for n in range(items)
    }
    pool, answers = [["id", "text"]], [["id", "topic", "tags", "urgency"]]
    for id_, own in truth.items():
        pool.append([id_, f"{own['urgency']} {own['topic']} {' '.join(own['tags'])} no{id_}"])
        answers.append([id_, own["topic"], "|".join(own["tags"]) or "[]", own["urgency"]])
    for name, rows in [("pool.csv", pool), ("truth.csv", answers)]:
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder / "pool.csv", truth


def make_questioned(site, folder, name="desk", tags=3, items=60, budget=200, **chosen):
    path, truth = write_questioned(folder, items)
    settings = ProjectSettings(TOPICS, budget, **{"show_ids": True} | chosen)
    create_project(site, OPERATOR, name, settings, Request("import", ReadOptions()), {"pool": path})
    own = {"target_accuracy": settings.target_accuracy}
    questions.rename_question(site, OPERATOR, name, "label", "topic")
    questions.add_question(site, OPERATOR, name, "tags", tag_names(tags), multilabel=True, **own)
    questions.add_question(site, OPERATOR, name, "urgency", URGENCY, **own)
    return truth
